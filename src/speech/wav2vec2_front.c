/* wav2vec2 up to its transformer: convolutions, the feature projection, and positions. */
#include "base/arith.h"
#include "speech/chain.h"

typedef struct conv_stage {
    cla_stage stage;
    int index;
} conv_stage;

static clattn_status advance_conv(cla_stage *stage, bool *moved) {
    const int index = ((conv_stage *)stage)->index;
    const cla_conv *conv = &stage->chain->model->convs[index];
    const cla_norm *norm = &stage->chain->model->conv_norms[index];
    cla_conv_args args = {.input = cla_fifo_rows(&stage->input, 0),
                          .rows = cla_conv_rows(conv, stage->input.count),
                          .gelu = !norm->gain};
    *moved = args.rows > 0;
    if (!*moved)
        return CLATTN_OK;
    CLA_TRY(cla_fifo_append(stage->output, args.rows, &args.output));
    CLA_TRY(cla_conv_run(&stage->kernels[0], conv, args));
    cla_fifo_drop(&stage->input, args.rows * conv->shape.stride);
    return !norm->gain ? CLATTN_OK
                       : cla_epilogue_run(&stage->chain->toolkit, args.output, args.rows,
                                          conv->shape.outputs, NULL,
                                          (cla_epilogue){args.output, .norm = norm, .gelu = true});
}

static clattn_status add_conv(cla_chain *chain, int index) {
    const cla_conv *conv = &chain->model->convs[index];
    cla_stage *stage;
    CLA_TRY(cla_chain_add(chain,
                          (cla_stage_kind){"convolutions", sizeof(conv_stage), advance_conv, NULL},
                          conv->shape.taps - 1, conv->shape.outputs,
                          cla_ceil_div(chain->most_rows, conv->shape.stride), &stage));
    ((conv_stage *)stage)->index = index;
    return cla_conv_kernel(&stage->kernels[0], conv);
}

/* Here the convolutions' small pieces gather into the transformer's large ones. Live input does not
 * wait: its blocks gather their own chunks. */
static clattn_status advance_projection(cla_stage *stage, bool *moved) {
    cla_chain *chain = stage->chain;
    const clattn_model *model = chain->model;
    const int64_t rows = cla_min(stage->input.count, chain->geometry.piece);
    const cla_matrix features = cla_fifo_rows(&stage->input, 0);
    const bool live = chain->geometry.mask.flags & CLATTN_MASK_CHUNK;
    *moved = rows == chain->geometry.piece || (rows > 0 && (live || stage->input.ended));
    if (!*moved)
        return CLATTN_OK;
    if (model->projection_norm.gain)
        CLA_TRY(cla_epilogue_run(&chain->toolkit, features, rows, model->projection.inputs, NULL,
                                 (cla_epilogue){features, .norm = &model->projection_norm}));
    cla_epilogue then = {0};
    CLA_TRY(cla_fifo_append(stage->output, rows, &then.output));
    cla_fifo_drop(&stage->input, rows);
    return cla_linear_run(&chain->toolkit, &model->projection, features, rows, then);
}

static clattn_status add_projection(cla_chain *chain) {
    const int64_t piece = chain->geometry.piece, width = chain->model->width;
    cla_stage *stage;
    return cla_chain_add(chain,
                         (cla_stage_kind){"projections", sizeof *stage, advance_projection, NULL},
                         piece, width, piece, &stage);
}

typedef struct position_stage {
    cla_stage stage;
    bool padded_end;
} position_stage;

static clattn_status pad(cla_fifo *queue, int64_t rows) {
    cla_matrix zeros;
    CLA_TRY(cla_fifo_append(queue, rows, &zeros));
    return cla_buffer_clear(zeros.buffer, (size_t)zeros.at.start * sizeof(float),
                            (size_t)(rows * queue->row_bytes));
}

/* x + gelu(conv(x)), and in a post-norm model the first norm. */
static clattn_status advance_positions(cla_stage *stage, bool *moved) {
    position_stage *self = (position_stage *)stage;
    const clattn_model *model = stage->chain->model;
    const cla_conv *conv = &model->position_conv;
    if (stage->input.ended && !self->padded_end) {
        self->padded_end = true;
        CLA_TRY(pad(&stage->input, (conv->shape.taps - 1) / 2));
    }
    const int64_t rows =
        cla_min(cla_conv_rows(conv, stage->input.count), stage->chain->geometry.piece);
    cla_conv_args args = {.input = cla_fifo_rows(&stage->input, 0), .rows = rows, .gelu = true};
    *moved = rows > 0;
    if (!*moved)
        return CLATTN_OK;
    CLA_TRY(cla_fifo_append(stage->output, rows, &args.output));
    CLA_TRY(cla_conv_run(&stage->kernels[0], conv, args));
    const cla_epilogue then = {.output = args.output,
                               .residual = cla_fifo_rows(&stage->input, conv->shape.taps / 2),
                               .norm = model->pre_norm ? NULL : &model->outer_norm};
    cla_fifo_drop(&stage->input, rows);
    return cla_epilogue_run(&stage->chain->toolkit, args.output, rows, model->width, NULL, then);
}

static clattn_status add_positions(cla_chain *chain) {
    const cla_conv *conv = &chain->model->position_conv;
    cla_stage *stage;
    CLA_TRY(cla_chain_add(
        chain, (cla_stage_kind){"positions", sizeof(position_stage), advance_positions, NULL},
        2 * (int64_t)conv->shape.taps, chain->width, chain->geometry.piece, &stage));
    CLA_TRY(pad(&stage->input, conv->shape.taps / 2));
    return cla_conv_kernel(&stage->kernels[0], conv);
}

clattn_status cla_add_wav2vec2_front(cla_chain *chain) {
    CLA_TRY(cla_add_waveform(chain));
    for (int i = 1; i < chain->model->conv_count; i++)
        CLA_TRY(add_conv(chain, i));
    CLA_TRY(add_projection(chain));
    return add_positions(chain);
}
