/* An encoder keeps pushed samples on the host, and runs its chain when frames are asked for. */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/arith.h"
#include "speech/recipe.h"

#define TOKEN_FRAMES 1024

/* Squares of larger samples would overflow in the statistics. */
#define MAX_SAMPLE 1e12F

struct clattn_encoder {
    clattn_encoder_desc desc;
    cla_framing framing;
    int64_t *links; /* Sources, then targets. */
    clattn_graph *graph;
    cla_chain chain; /* Built once enough of the recording is known. */
    bool finished, failed;

    float *samples; /* Those from `first` to `end` wait for the device. */
    int64_t first, end, capacity;
    int64_t samples_pushed, frames_read;

    float tokens[TOKEN_FRAMES][2]; /* Frames that have been read but not spelled. */
    int64_t token_count, next_token;
    cla_speller speller;
};

static clattn_status prepare(clattn_encoder *self, const clattn_encoder_desc *desc) {
    CLA_TRY(cla_read_struct(&self->desc, sizeof self->desc, desc, "the encoder descriptor"));
    CLA_TRY(cla_recipe_check(self->chain.context, &self->desc, &self->framing));
    const size_t count = (size_t)self->desc.link_count;
    if (!count)
        return CLATTN_OK;
    CLA_NEW(self->links, 2 * count);
    memcpy(self->links, self->desc.link_sources, count * sizeof *self->links);
    memcpy(self->links + count, self->desc.link_targets, count * sizeof *self->links);
    return CLATTN_OK;
}

clattn_status clattn_encoder_create(clattn_context *context, const clattn_encoder_desc *desc,
                                    clattn_encoder **encoder) {
    CLA_NOT_NULL(encoder);
    *encoder = NULL;
    CLA_NOT_NULL(context);
    clattn_encoder *self;
    CLA_NEW(self, 1);
    self->chain.context = context;
    CLA_RETURN_NEW(encoder, self, prepare(self, desc), clattn_encoder_destroy);
}

void clattn_encoder_destroy(clattn_encoder *encoder) {
    if (!encoder)
        return;
    cla_chain_release(&encoder->chain);
    clattn_graph_destroy(encoder->graph);
    free(encoder->links);
    free(encoder->samples);
    free(encoder->speller.text);
    free(encoder);
}

static double samples_done(const clattn_encoder *self) {
    const double frames = fmax(self->chain.frames_done, (double)self->frames_read);
    return fmin(frames * (double)self->framing.hop, (double)self->samples_pushed);
}

clattn_status clattn_encoder_get_info(const clattn_encoder *encoder, clattn_encoder_info *info) {
    CLA_NOT_NULL(encoder);
    const clattn_encoder_info known = {sizeof known, encoder->framing.width, encoder->framing.hop,
                                       encoder->frames_read,
                                       samples_done(encoder) / CLATTN_SAMPLE_RATE};
    return cla_write_struct(info, &known, sizeof known, "the encoder info");
}

static clattn_status make_room(clattn_encoder *self, int64_t count) {
    const int64_t waiting = self->end - self->first;
    if (self->end + count <= self->capacity)
        return CLATTN_OK;
    if (2 * (waiting + count) > self->capacity) {
        const int64_t capacity = 2 * (waiting + count);
        float *grown = realloc(self->samples, (size_t)capacity * sizeof *grown);
        CLA_CHECK(grown, CLATTN_ERROR_MEMORY, "out of memory for %" PRId64 " samples",
                  waiting + count);
        self->samples = grown;
        self->capacity = capacity;
    }
    memmove(self->samples, self->samples + self->first, (size_t)waiting * sizeof *self->samples);
    self->first = 0;
    self->end = waiting;
    return CLATTN_OK;
}

clattn_status clattn_encoder_push(clattn_encoder *encoder, const float *samples, int64_t count) {
    CLA_NOT_NULL(encoder);
    CLA_REQUIRE(!encoder->finished, "the recording is finished and takes no more samples");
    CLA_TRY(cla_check_range("the number of samples", count, 0, INT64_C(1) << 40));
    if (!count)
        return CLATTN_OK;
    CLA_NOT_NULL(samples);
    for (int64_t i = 0; i < count; i++)
        CLA_REQUIRE(fabsf(samples[i]) <= MAX_SAMPLE,
                    "sample %" PRId64 " is %g; samples must be finite, with full scale at 1",
                    encoder->samples_pushed + i, samples[i]);
    CLA_TRY(make_room(encoder, count));
    memcpy(encoder->samples + encoder->end, samples, (size_t)count * sizeof *samples);
    encoder->end += count;
    encoder->samples_pushed += count;
    return CLATTN_OK;
}

clattn_status clattn_encoder_finish(clattn_encoder *encoder) {
    CLA_NOT_NULL(encoder);
    const int64_t least = encoder->framing.least;
    CLA_REQUIRE(encoder->samples_pushed >= least,
                "the audio is too short: it has %" PRId64
                " samples at %d Hz, and the minimum is %" PRId64
                " samples (%g ms); give a longer recording",
                encoder->samples_pushed, CLATTN_SAMPLE_RATE, least,
                1e3 * (double)least / CLATTN_SAMPLE_RATE);
    encoder->finished = true;
    return CLATTN_OK;
}

static clattn_status build_chain(clattn_encoder *self) {
    const int64_t frames = cla_frame_count(self->framing, self->samples_pushed);
    const int64_t links = self->desc.link_count;
    if (links)
        CLA_TRY(clattn_graph_create_edges(self->chain.context, frames, frames, links, self->links,
                                          self->links + links, &self->graph));
    return cla_recipe_build(&self->chain, &self->desc, self->framing, self->samples_pushed,
                            self->graph);
}

/* Moves one piece of samples, or what is left at the end, or else the end itself. */
static clattn_status feed(clattn_encoder *self, bool *moved) {
    cla_fifo *queue = &self->chain.first->input;
    const int64_t piece = self->chain.geometry.feed_samples;
    const int64_t count = cla_min(self->end - self->first, piece);
    cla_matrix place;
    *moved = count == piece || (self->finished && !queue->ended);
    if (!*moved)
        return CLATTN_OK;
    queue->ended = count == 0;
    CLA_TRY(cla_fifo_append(queue, count, &place));
    self->first += count;
    return clattn_buffer_upload(place.buffer, (size_t)place.at.start * sizeof(float),
                                (size_t)count * sizeof(float), self->samples + self->first - count);
}

static clattn_status compute(clattn_encoder *self, float *frames, int64_t capacity,
                             int64_t *count) {
    cla_fifo *output = &self->chain.output;
    /* Whisper's last chunk also gives frames for its padding, which this leaves out. */
    const int64_t left = cla_frame_count(self->framing, self->samples_pushed) - self->frames_read;
    if (!left || (!self->finished && !cla_recipe_can_start(&self->desc, self->samples_pushed)))
        return CLATTN_OK;
    if (!self->chain.first)
        CLA_TRY(build_chain(self));
    for (bool moved = true; moved && !output->count;) {
        CLA_TRY(cla_chain_advance(&self->chain, &moved));
        if (moved)
            CLA_TRY(cla_progress(self->chain.context, "encoding the pushed samples",
                                 samples_done(self) / (double)self->samples_pushed));
        else
            CLA_TRY(feed(self, &moved));
    }
    const int64_t rows = cla_min(cla_min(output->count, capacity), left);
    CLA_TRY(clattn_buffer_download(output->buffer, (size_t)(output->first * output->row_bytes),
                                   (size_t)(rows * output->row_bytes), frames));
    cla_fifo_drop(output, rows);
    self->frames_read += *count = rows;
    return CLATTN_OK;
}

static clattn_status read_frames(clattn_encoder *self, float *frames, int64_t capacity,
                                 int64_t *count) {
    *count = 0;
    CLA_REQUIRE(!self->failed, "the encoder has failed before; make a new one");
    const clattn_status status = compute(self, frames, capacity, count);
    self->failed = status != CLATTN_OK;
    return status;
}

clattn_status clattn_encoder_read(clattn_encoder *encoder, float *frames, int64_t capacity,
                                  int64_t *count) {
    CLA_NOT_NULL(encoder);
    CLA_NOT_NULL(frames);
    CLA_NOT_NULL(count);
    CLA_REQUIRE(encoder->desc.output != CLATTN_OUTPUT_WORDS,
                "this encoder gives words, not frames");
    CLA_TRY(cla_check_range("the capacity", capacity, 1, INT64_MAX));
    return read_frames(encoder, frames, capacity, count);
}

clattn_status clattn_encoder_read_word(clattn_encoder *encoder, clattn_word *word) {
    CLA_NOT_NULL(encoder);
    CLA_REQUIRE(encoder->desc.output == CLATTN_OUTPUT_WORDS,
                "this encoder gives frames, not words");
    clattn_word found = {.struct_size = sizeof found};
    CLA_TRY(cla_write_struct(word, &found, sizeof found, "the word"));
    for (bool complete = false; !complete;) {
        if (encoder->next_token == encoder->token_count) {
            encoder->next_token = 0;
            CLA_TRY(read_frames(encoder, encoder->tokens[0], TOKEN_FRAMES, &encoder->token_count));
        }
        if (!encoder->token_count && !encoder->finished)
            return CLATTN_OK;
        if (!encoder->token_count)
            break;
        const int64_t frame = encoder->frames_read - encoder->token_count + encoder->next_token;
        const float *best = encoder->tokens[encoder->next_token++];
        CLA_TRY(cla_speller_add(&encoder->speller, &encoder->desc.model->vocabulary, frame,
                                (int64_t)best[0], best[1], &complete));
    }
    found = cla_speller_take(&encoder->speller, encoder->framing.hop);
    return cla_write_struct(word, &found, sizeof found, "the word");
}
