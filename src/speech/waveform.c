/* wav2vec2's first convolution, with the two normalisations over time that surround it. Their
 * statistics come from a bounded neighbourhood of each block; see cl/nn/moments.cl. */
#include "base/arith.h"
#include "speech/chain.h"

extern const cla_source cla_moments_cl;

#define SLICE_FRAMES 4
#define HEADER_FLOATS 4

enum {
    MEASURE,
    FOLD,
    CONVOLVE
};

enum {
    SCALES,
    SHIFTS,
    MOMENTS
};

/* Rows are those of the convolution's output, counted from the oldest sample in the queue. */
typedef struct waveform {
    cla_stage stage;
    cla_fifo moments;
    int64_t slice_rows, block_slices, most_blocks;
    int64_t measured_rows;
    int64_t slices_behind; /* Moments of blocks that have been convolved. */
} waveform;

static clattn_status measure(waveform *self, bool *moved) {
    const cla_stage *stage = &self->stage;
    const clattn_model *model = stage->chain->model;
    const Conv *shape = &model->convs[0].shape;
    const int64_t fresh = cla_conv_rows(&model->convs[0], stage->input.count) - self->measured_rows;
    /* A row is always held back for the end, whose slice takes the samples that no row starts at.
     */
    const int64_t rows =
        stage->input.ended ? fresh : (fresh - 1) / self->slice_rows * self->slice_rows;
    *moved = rows > 0;
    if (!*moved)
        return CLATTN_OK;
    const int64_t slices = cla_ceil_div(rows, self->slice_rows);
    const int64_t first = self->measured_rows * shape->stride;
    const int64_t samples = stage->input.ended ? stage->input.count - first : rows * shape->stride;
    cla_matrix moments;
    CLA_TRY(cla_fifo_append(&self->moments, slices, &moments));
    self->measured_rows += rows;
    return CLA_LAUNCH(&stage->kernels[MEASURE], slices, 0, CLA_BUFFER(stage->input.buffer),
                      CLA_LONG(stage->input.first + first), CLA_LONG(samples), CLA_LONG(rows),
                      CLA_INT(slices), CLA_INT(self->slice_rows), CLA_INT(shape->stride),
                      CLA_INT(shape->outputs), CLA_BUFFER(model->first_filters),
                      CLA_MATRIX(moments));
}

static clattn_status convolve(waveform *self, int64_t blocks) {
    cla_stage *stage = &self->stage;
    const clattn_model *model = stage->chain->model;
    const cla_geometry *geometry = &stage->chain->geometry;
    const cla_conv *conv = &model->convs[0];
    const cla_norm *layer_norm = model->conv_norms[0].gain ? &model->conv_norms[0] : NULL;
    const int64_t block_rows = self->block_slices * self->slice_rows;
    const int64_t rows = cla_min(blocks * block_rows, self->measured_rows);
    const int64_t before = geometry->norm_before * self->block_slices;
    const cla_matrix moments = cla_fifo_rows(&self->moments, 0);
    CLA_TRY(CLA_LAUNCH(&stage->kernels[FOLD], blocks, 0, CLA_MATRIX(moments),
                       CLA_INT(self->moments.count), CLA_INT(self->slices_behind),
                       CLA_INT(self->block_slices), CLA_INT(before),
                       CLA_INT(geometry->norm_after * self->block_slices),
                       CLA_INT(conv->shape.outputs), CLA_INT(model->normalises_samples),
                       CLA_BUFFER(model->first_filters), CLA_BUFFER(conv->bias),
                       CLA_BUFFER(model->group_norm.gain), CLA_BUFFER(model->group_norm.shift),
                       CLA_BUFFER(stage->buffers[SCALES]), CLA_BUFFER(stage->buffers[SHIFTS])));
    cla_conv_args args = {.input = cla_fifo_rows(&stage->input, 0),
                          .rows = rows,
                          .gelu = !layer_norm,
                          .scales = stage->buffers[SCALES],
                          .shifts = stage->buffers[SHIFTS],
                          .block_rows = block_rows};
    CLA_TRY(cla_fifo_append(stage->output, rows, &args.output));
    CLA_TRY(cla_conv_run(&stage->kernels[CONVOLVE], conv, args));

    cla_fifo_drop(&stage->input, rows * conv->shape.stride);
    self->measured_rows -= rows;
    self->slices_behind += cla_ceil_div(rows, self->slice_rows);
    cla_fifo_drop(&self->moments, cla_max(0, self->slices_behind - before));
    self->slices_behind = cla_min(self->slices_behind, before);
    return !layer_norm
               ? CLATTN_OK
               : cla_epilogue_run(&stage->chain->toolkit, args.output, rows, conv->shape.outputs,
                                  NULL,
                                  (cla_epilogue){args.output, .norm = layer_norm, .gelu = true});
}

static clattn_status advance(cla_stage *stage, bool *moved) {
    waveform *self = (waveform *)stage;
    const int64_t block_rows = self->block_slices * self->slice_rows;
    CLA_TRY(measure(self, moved));
    const int64_t ready =
        stage->input.ended ? cla_ceil_div(self->measured_rows, block_rows)
                           : self->measured_rows / block_rows - stage->chain->geometry.norm_after;
    *moved |= ready > 0;
    return ready > 0 ? convolve(self, cla_min(ready, self->most_blocks)) : CLATTN_OK;
}

clattn_status cla_add_waveform(cla_chain *chain) {
    const cla_geometry *g = &chain->geometry;
    const cla_conv *conv = &chain->model->convs[0];
    const int64_t channels = conv->shape.outputs, block_slices = g->norm_block / SLICE_FRAMES;
    int64_t slice_rows = SLICE_FRAMES;
    for (int i = 1; i < chain->model->conv_count; i++)
        slice_rows *= chain->model->convs[i].shape.stride;
    const int64_t block_samples = block_slices * slice_rows * conv->shape.stride;
    const int64_t blocks = cla_ceil_div(g->feed_samples, block_samples);

    cla_stage *stage;
    CLA_TRY(cla_chain_add(chain,
                          (cla_stage_kind){"first convolution", sizeof(waveform), advance, NULL},
                          (g->norm_after + 1) * block_samples + conv->shape.taps, channels,
                          blocks * block_slices * slice_rows, &stage));
    waveform *self = (waveform *)stage;
    self->slice_rows = slice_rows;
    self->block_slices = block_slices;
    self->most_blocks = blocks;
    const clattn_status status = cla_fifo_init(
        &self->moments, chain->context, (HEADER_FLOATS + 2 * channels) * (int64_t)sizeof(float),
        (g->norm_before + g->norm_after + 2) * block_slices, blocks * block_slices);
    stage->buffers[MOMENTS] = self->moments.buffer;
    CLA_TRY(status);
    CLA_TRY(cla_buffer_zeros(chain->context, blocks * channels, &stage->buffers[SCALES]));
    CLA_TRY(cla_buffer_zeros(chain->context, blocks * channels, &stage->buffers[SHIFTS]));
    CLA_TRY(cla_stage_kernel(stage, MEASURE, &cla_moments_cl, "measure", conv->shape.taps));
    CLA_TRY(cla_stage_kernel(stage, FOLD, &cla_moments_cl, "fold", conv->shape.taps));
    return cla_conv_kernel(&stage->kernels[CONVOLVE], conv);
}
