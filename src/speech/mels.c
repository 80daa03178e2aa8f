/* Log-mel frames. Kaldi's run on through the recording. Whisper's come in chunks of 30 s, each
 * padded and limited in range on its own, which is what its encoder was trained on. */
#include <float.h>
#include <math.h>

#include "base/arith.h"
#include "speech/chain.h"
#include "speech/mel_filters.h"

extern const cla_source cla_mel_cl;

#define MARGIN (CLA_MEL_WINDOW / 2)
#define LIMIT_STEP 100 /* Frames for one work-group. */

enum {
    TRANSFORM,
    LOG_MEL,
    PAD_CHUNK,
    LIMIT_RANGE
};

enum {
    FILTERS,
    BANDS,
    SPECTRA,
    PADDED,
    LOGS,
    PEAKS
};

typedef struct mel_stage {
    cla_stage stage;
    cla_conv transform;
    int64_t mels;
    bool kaldi, whole_chunks;
} mel_stage;

static clattn_status log_mels(const mel_stage *self, cla_matrix samples, int64_t frames,
                              cla_matrix output) {
    const cla_stage *stage = &self->stage;
    const int64_t bins = cla_mel_bins(self->kaldi);
    const cla_conv_args args = {samples, cla_matrix_of(stage->buffers[SPECTRA], 2 * bins),
                                .rows = frames};
    CLA_TRY(cla_conv_run(&stage->kernels[TRANSFORM], &self->transform, args));
    return CLA_LAUNCH(
        &stage->kernels[LOG_MEL], frames, 0, CLA_BUFFER(stage->buffers[SPECTRA]), CLA_INT(bins),
        CLA_INT(self->mels), CLA_BUFFER(stage->buffers[FILTERS]), CLA_BUFFER(stage->buffers[BANDS]),
        CLA_FLOAT(self->kaldi ? FLT_EPSILON : 1e-10), CLA_FLOAT(self->kaldi ? 1 : 1 / log(10)),
        CLA_MATRIX(output), CLA_BUFFER(stage->buffers[PEAKS]));
}

static clattn_status advance_kaldi(cla_stage *stage, bool *moved) {
    const mel_stage *self = (mel_stage *)stage;
    const int64_t frames = cla_conv_rows(&self->transform, stage->input.count);
    const cla_matrix samples = cla_fifo_rows(&stage->input, 0);
    cla_matrix output;
    *moved = frames > 0;
    CLA_TRY(cla_fifo_append(stage->output, frames, &output));
    cla_fifo_drop(&stage->input, frames * CLA_MEL_HOP);
    return *moved ? log_mels(self, samples, frames, output) : CLATTN_OK;
}

/* Each piece of samples is one chunk. */
static clattn_status advance_whisper(cla_stage *stage, bool *moved) {
    const mel_stage *self = (mel_stage *)stage;
    const int64_t count = stage->input.count;
    *moved = count >= CLA_MEL_HOP;
    if (!*moved)
        return CLATTN_OK;
    const int64_t computed =
        cla_min(cla_ceil_div(count + MARGIN, CLA_MEL_HOP), CLA_WHISPER_MEL_FRAMES);
    const int64_t frames = self->whole_chunks ? CLA_WHISPER_MEL_FRAMES : count / CLA_MEL_HOP;
    cla_matrix output;
    CLA_TRY(CLA_LAUNCH(&stage->kernels[PAD_CHUNK], CLA_WHISPER_SAMPLES / MARGIN + 2, 0,
                       CLA_BUFFER(stage->input.buffer), CLA_LONG(stage->input.first),
                       CLA_INT(count), CLA_INT(CLA_WHISPER_SAMPLES), CLA_INT(MARGIN),
                       CLA_BUFFER(stage->buffers[PADDED])));
    cla_fifo_drop(&stage->input, count);
    CLA_TRY(log_mels(self, cla_matrix_of(stage->buffers[PADDED], 1), computed,
                     cla_matrix_of(stage->buffers[LOGS], self->mels)));
    CLA_TRY(cla_fifo_append(stage->output, frames, &output));
    return CLA_LAUNCH(&stage->kernels[LIMIT_RANGE], cla_ceil_div(frames, LIMIT_STEP), 0,
                      CLA_BUFFER(stage->buffers[LOGS]), CLA_BUFFER(stage->buffers[PEAKS]),
                      CLA_INT(computed), CLA_INT(self->mels), CLA_INT(frames), CLA_INT(LIMIT_STEP),
                      CLA_MATRIX(output));
}

static clattn_status upload_filters(mel_stage *self, float *filters) {
    clattn_context *context = self->stage.chain->context;
    const int bins = cla_mel_bins(self->kaldi);
    Span bands[CLA_MAX_MELS];
    self->transform.shape = (Conv){.taps = CLA_MEL_WINDOW,
                                   .stride = CLA_MEL_HOP,
                                   .groups = 1,
                                   .inputs = 1,
                                   .outputs = 2 * bins};
    cla_spectrum_filters(self->kaldi, filters);
    CLA_TRY(cla_conv_init(&self->transform, context, filters));
    cla_mel_filters(self->kaldi, (int)self->mels, filters, bands);
    CLA_TRY(clattn_buffer_create(context, (size_t)(self->mels * bins) * sizeof *filters, filters,
                                 &self->stage.buffers[FILTERS]));
    return clattn_buffer_create(context, (size_t)self->mels * sizeof *bands, bands,
                                &self->stage.buffers[BANDS]);
}

static void release(cla_stage *stage) {
    cla_conv_release(&((mel_stage *)stage)->transform);
}

clattn_status cla_add_mels(cla_chain *chain, clattn_output kind, int64_t mels, bool whole_chunks) {
    const bool kaldi = kind == CLATTN_OUTPUT_KALDI_MELS;
    const int64_t frames =
        whole_chunks ? CLA_WHISPER_MEL_FRAMES
                     : cla_min(chain->most_rows / CLA_MEL_HOP + 3, CLA_WHISPER_MEL_FRAMES);
    const int64_t parts = 2 * (int64_t)cla_mel_bins(kaldi);
    cla_stage *stage;
    float *filters;
    CLA_TRY(cla_check_range("the number of mels", mels, 1, CLA_MAX_MELS));
    CLA_TRY(cla_chain_add(chain,
                          (cla_stage_kind){"log-mel", sizeof(mel_stage),
                                           kaldi ? advance_kaldi : advance_whisper, release},
                          kaldi ? CLA_MEL_WINDOW : 0, mels, frames, &stage));
    mel_stage *self = (mel_stage *)stage;
    self->mels = mels;
    self->kaldi = kaldi;
    self->whole_chunks = whole_chunks;
    CLA_NEW(filters, parts * CLA_MEL_WINDOW);
    const clattn_status status = upload_filters(self, filters);
    free(filters);
    CLA_TRY(status);
    CLA_TRY(cla_buffer_zeros(chain->context, frames * parts, &stage->buffers[SPECTRA]));
    CLA_TRY(cla_conv_kernel(&stage->kernels[TRANSFORM], &self->transform));
    CLA_TRY(cla_stage_kernel(stage, LOG_MEL, &cla_mel_cl, "log_mel", 0));
    if (kaldi)
        return CLATTN_OK;
    CLA_TRY(cla_buffer_zeros(chain->context, CLA_WHISPER_SAMPLES + 2 * MARGIN,
                             &stage->buffers[PADDED]));
    CLA_TRY(cla_buffer_zeros(chain->context, frames * mels, &stage->buffers[LOGS]));
    CLA_TRY(cla_buffer_zeros(chain->context, frames, &stage->buffers[PEAKS]));
    CLA_TRY(cla_stage_kernel(stage, PAD_CHUNK, &cla_mel_cl, "pad_chunk", 0));
    return cla_stage_kernel(stage, LIMIT_RANGE, &cla_mel_cl, "limit_range", 0);
}
