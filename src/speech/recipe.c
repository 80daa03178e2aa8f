#include "speech/recipe.h"

#include <math.h>

#include "base/arith.h"
#include "speech/mel_filters.h"

/* docs/speech.md has the word errors from which these two follow. */
#define DEFAULT_CONTEXT_SECONDS 10
#define LIVE_HISTORY_SECONDS 15

#define SHORT_SAMPLES (30 * CLATTN_SAMPLE_RATE) /* Up to here, full context is the default. */
#define MAX_SECONDS 3600                        /* Of a context or a delay. */
#define NORM_BLOCK 64
#define LIVE_NORM_BLOCK 8

static bool wants_mels(const clattn_encoder_desc *desc) {
    return desc->output == CLATTN_OUTPUT_WHISPER_MELS || desc->output == CLATTN_OUTPUT_KALDI_MELS;
}

static cla_framing framing_of(const clattn_encoder_desc *desc) {
    const clattn_model *model = desc->model;
    if (wants_mels(desc))
        return (cla_framing){
            desc->mel_count,
            desc->output == CLATTN_OUTPUT_KALDI_MELS ? CLA_MEL_WINDOW : CLA_MEL_HOP, CLA_MEL_HOP};
    if (model->is_whisper)
        return (cla_framing){model->width, CLA_MEL_HOP, CLA_WHISPER_SAMPLES / CLA_WHISPER_FRAMES};
    cla_framing framing = {
        desc->output == CLATTN_OUTPUT_HIDDEN ? model->width : model->ctc_head.outputs, 1, 1};
    for (int i = 0; i < model->conv_count; i++) {
        framing.least += (model->convs[i].shape.taps - 1) * framing.hop;
        framing.hop *= model->convs[i].shape.stride;
    }
    return framing;
}

static int64_t frames_in(double seconds, cla_framing framing) {
    return (int64_t)(seconds * CLATTN_SAMPLE_RATE / (double)framing.hop + 1e-6);
}

/* Frames that live input waits for beyond its chunk: the position convolution's reach, the block
 * that completes the last frame's samples, and the next block, whose arrival releases that one. */
static int64_t live_overhead(const clattn_model *model) {
    return model->position_conv.shape.taps / 2 + 2 * LIVE_NORM_BLOCK;
}

static clattn_status check_context(const clattn_encoder_desc *desc, cla_framing framing) {
    const double context = desc->context_seconds, delay = desc->delay_seconds;
    const bool full = desc->flags & CLATTN_ENCODER_FULL_CONTEXT;
    CLA_REQUIRE(context >= 0 && context <= MAX_SECONDS && delay >= 0 && delay <= MAX_SECONDS,
                "the context is %g s and the delay %g s; each may be up to %d s", context, delay,
                MAX_SECONDS);
    CLA_REQUIRE(full + (context > 0) + (delay > 0) <= 1,
                "a delay and a context exclude each other");
    CLA_TRY(cla_check_range("the number of links", desc->link_count, 0, CLA_MAX_COUNT));
    CLA_REQUIRE(!desc->link_count || (desc->link_sources && desc->link_targets),
                "the links are NULL");
    CLA_CHECK(!desc->model->is_whisper || (!desc->link_count && delay == 0),
              CLATTN_ERROR_UNSUPPORTED,
              "Whisper works in chunks of 30 s, and takes neither links nor a delay");
    if (delay == 0)
        return CLATTN_OK;
    const double least =
        (double)((live_overhead(desc->model) + LIVE_NORM_BLOCK) * framing.hop) / CLATTN_SAMPLE_RATE;
    CLA_REQUIRE(delay >= least, "the delay is %g s, but this model needs at least %g s", delay,
                least);
    CLA_CHECK(!desc->link_count, CLATTN_ERROR_UNSUPPORTED, "links do not combine with a delay");
    return CLATTN_OK;
}

static clattn_status check_model(const clattn_context *context, clattn_encoder_desc *desc) {
    const clattn_model *model = desc->model;
    CLA_REQUIRE(model && model->context == context,
                "this output needs a model of the same context");
    CLA_REQUIRE(!desc->mel_count, "a model takes no count of mels");
    CLA_REQUIRE(desc->flags & CLATTN_ENCODER_LAYER || !desc->layer,
                "the encoder has a layer, but not the flag CLATTN_ENCODER_LAYER");
    if (!(desc->flags & CLATTN_ENCODER_LAYER))
        desc->layer = model->block_count;
    CLA_TRY(cla_check_range("the layer", desc->layer, 0, model->block_count));
    if (desc->output == CLATTN_OUTPUT_HIDDEN)
        return CLATTN_OK;
    CLA_CHECK(
        model->ctc_head.weight, CLATTN_ERROR_UNSUPPORTED,
        "text and log-probabilities need a CTC model, such as facebook/wav2vec2-base-960h; %s",
        model->is_whisper ? "of Whisper, only the encoder runs here" : "this one has no CTC head");
    CLA_REQUIRE(!(desc->flags & CLATTN_ENCODER_LAYER), "only hidden states can stop at a layer");
    CLA_CHECK(desc->output != CLATTN_OUTPUT_WORDS || model->vocabulary.tokens, CLATTN_ERROR_FILE,
              "the model's folder has no vocab.json that maps tokens to numbers; download it");
    return CLATTN_OK;
}

clattn_status cla_recipe_check(const clattn_context *context, clattn_encoder_desc *desc,
                               cla_framing *framing) {
    CLA_TRY(cla_check_range("the encoder's output", desc->output, 0, CLATTN_OUTPUT_KALDI_MELS));
    CLA_TRY(cla_check_range("the encoder's flags", desc->flags, 0, 2 * CLATTN_ENCODER_LAYER - 1));
    if (!wants_mels(desc)) {
        CLA_TRY(check_model(context, desc));
        *framing = framing_of(desc);
        return check_context(desc, *framing);
    }
    CLA_REQUIRE(!desc->model && !desc->flags && !desc->link_count && desc->context_seconds == 0 &&
                    desc->delay_seconds == 0,
                "log-mel frames take no model, layer, context, delay or links");
    if (!desc->mel_count)
        desc->mel_count = 80;
    *framing = framing_of(desc);
    return cla_check_range("the number of mels", desc->mel_count, 1, CLA_MAX_MELS);
}

static bool has_full_context(const clattn_encoder_desc *desc, int64_t samples) {
    const bool chosen = desc->context_seconds > 0 || desc->delay_seconds > 0;
    return desc->flags & CLATTN_ENCODER_FULL_CONTEXT ||
           (!chosen && (desc->model->is_whisper || samples <= (int64_t)SHORT_SAMPLES));
}

bool cla_recipe_can_start(const clattn_encoder_desc *desc, int64_t samples) {
    if (wants_mels(desc) || desc->model->is_whisper)
        return samples >= CLA_WHISPER_SAMPLES;
    /* A context may turn out longer than the recording, which then needs less memory. */
    return !has_full_context(desc, samples) && !desc->link_count &&
           (double)samples > desc->context_seconds * CLATTN_SAMPLE_RATE;
}

static void plan_live(cla_geometry *g, const clattn_encoder_desc *desc, cla_framing framing) {
    const int64_t chunk = (frames_in(desc->delay_seconds, framing) - live_overhead(desc->model)) /
                          LIVE_NORM_BLOCK * LIVE_NORM_BLOCK;
    const int64_t history = frames_in(LIVE_HISTORY_SECONDS, framing);
    g->norm_block = LIVE_NORM_BLOCK;
    g->norm_before = history / LIVE_NORM_BLOCK;
    g->feed_samples = LIVE_NORM_BLOCK * framing.hop;
    g->piece = g->least_piece = chunk;
    g->mask.flags = CLATTN_MASK_CHUNK;
    g->mask.chunk_size = chunk;
    g->mask.chunk_left = cla_ceil_div(history, chunk);
}

static cla_geometry plan(const cla_device *device, const clattn_encoder_desc *desc,
                         cla_framing framing, int64_t samples) {
    /* Pieces grow with the device. A CPU's convolutions stay near its caches. */
    const int64_t scale =
        cla_min(cla_ceil_div(device->info.compute_units, device->is_cpu ? 8 : 16), 8);
    const int64_t frames = cla_frame_count(framing, samples);
    cla_geometry g = {.feed_samples =
                          NORM_BLOCK * framing.hop * (device->is_cpu ? scale : 2 * scale),
                      .norm_block = NORM_BLOCK,
                      .piece = scale * CLA_GEMM_ROWS,
                      .least_piece = scale * CLA_GEMM_ROWS,
                      .block_count = desc->layer,
                      .mask = {.struct_size = sizeof g.mask}};
    if (desc->delay_seconds > 0) {
        plan_live(&g, desc, framing);
        return g;
    }
    int64_t reach = frames + 1;
    if (!has_full_context(desc, samples)) {
        reach = frames_in(
            desc->context_seconds > 0 ? desc->context_seconds : DEFAULT_CONTEXT_SECONDS, framing);
        g.mask.flags = CLATTN_MASK_WINDOW;
        g.mask.window_left = g.mask.window_right = reach;
    }
    if (desc->model->is_whisper) {
        g.feed_samples = CLA_WHISPER_SAMPLES;
        g.segment = g.piece = CLA_WHISPER_FRAMES;
    } else if (!cla_recipe_can_start(desc, samples)) {
        reach = cla_min(reach, frames + 1);
        g.segment = frames;
        g.piece = cla_min(g.piece, frames);
    }
    g.norm_before = g.norm_after = cla_ceil_div(reach, NORM_BLOCK);
    return g;
}

clattn_status cla_recipe_build(cla_chain *chain, const clattn_encoder_desc *desc,
                               cla_framing framing, int64_t samples, const clattn_graph *links) {
    const clattn_model *model = chain->model = desc->model;
    chain->width = 1;
    if (wants_mels(desc)) {
        chain->most_rows = chain->geometry.feed_samples = cla_min(samples, CLA_WHISPER_SAMPLES);
        CLA_TRY(cla_add_mels(chain, desc->output, desc->mel_count, false));
        return cla_chain_close(chain);
    }
    chain->geometry = plan(&chain->context->device, desc, framing, samples);
    if (chain->geometry.mask.flags) /* With full context, every link is there already. */
        chain->geometry.mask.graph = links;
    chain->most_rows = chain->geometry.feed_samples;
    CLA_TRY(cla_toolkit_init(&chain->toolkit, chain->context));
    CLA_TRY(model->is_whisper ? cla_add_whisper_front(chain) : cla_add_wav2vec2_front(chain));
    CLA_TRY(cla_add_transformer(chain, model->pre_norm && desc->layer == model->block_count));
    if (desc->output != CLATTN_OUTPUT_HIDDEN)
        CLA_TRY(cla_add_ctc(chain, desc->output == CLATTN_OUTPUT_WORDS));
    return cla_chain_close(chain);
}
