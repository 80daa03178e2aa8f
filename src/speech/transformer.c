/* The transformer blocks that all encoders share. A streamed block is a stage of its own. A segment
 * that attends as a whole goes through all blocks in one stage, which then needs only one set of
 * queries, keys and values. */
#include "base/arith.h"
#include "speech/chain.h"

/* Kernels and scratch rows, which the first of these stages owns for all. */
enum {
    EXPAND,
    CONTRACT
};

enum {
    PACKED,   /* Queries, keys and values. */
    ATTENDED, /* The heads' outputs. Before attention, the normalised input. */
    HIDDEN,   /* Between the block's two halves. */
    NORMED,
    INNER
};

typedef struct block_stage {
    cla_stage stage;
    const cla_stage *owner;
    int64_t index; /* The block; for a segment, the next to run. */
    int64_t taken; /* Input rows in the stream; for a segment, rows handed on. */
    clattn_stream *stream;
    clattn_plan *plan;
} block_stage;

static cla_matrix scratch_rows(const block_stage *self, int which) {
    const clattn_model *model = self->stage.chain->model;
    return cla_matrix_of(self->owner->buffers[which], which == INNER    ? model->inner_width
                                                      : which == PACKED ? 3 * model->width
                                                                        : model->width);
}

static clattn_tensor attended_heads(const block_stage *self, int64_t rows) {
    const clattn_model *model = self->stage.chain->model;
    return cla_matrix_heads(scratch_rows(self, ATTENDED), 1, model->heads, rows,
                            model->width / model->heads);
}

/* From the block's input to its queries, keys and values. */
static clattn_status before_attention(const block_stage *self, cla_matrix x, int64_t rows,
                                      clattn_tensor parts[3]) {
    cla_chain *chain = self->stage.chain;
    const cla_block *block = &chain->model->blocks[self->index];
    if (chain->model->pre_norm) {
        const cla_epilogue norm = {scratch_rows(self, ATTENDED), .norm = &block->attention_norm};
        CLA_TRY(cla_epilogue_run(&chain->toolkit, x, rows, chain->model->width, NULL, norm));
        x = norm.output;
    }
    cla_projections_split(&block->attention, self->owner->buffers[PACKED], 1, rows, parts);
    CLA_TRY(cla_linear_run(&chain->toolkit, &block->attention.in, x, rows,
                           (cla_epilogue){.output = scratch_rows(self, PACKED)}));
    cla_trace(chain->context, "projections");
    return CLATTN_OK;
}

/* Post-norm:  h = norm(x + out(attended));  y = norm(h + feed_forward(h))
 * Pre-norm:   h = x + out(attended);        y = h + feed_forward(norm(h)) */
static clattn_status after_attention(const block_stage *self, cla_matrix attended, cla_matrix x,
                                     int64_t rows, cla_matrix y) {
    cla_chain *chain = self->stage.chain;
    cla_toolkit *toolkit = &chain->toolkit;
    const cla_block *block = &chain->model->blocks[self->index];
    const bool pre_norm = chain->model->pre_norm;
    const cla_matrix h = scratch_rows(self, HIDDEN), inner = scratch_rows(self, INNER);
    const cla_epilogue middle = pre_norm ? (cla_epilogue){scratch_rows(self, NORMED), x, .sum = h,
                                                          .norm = &block->feed_norm}
                                         : (cla_epilogue){h, x, .norm = &block->attention_norm};
    chain->frames_done += (double)rows / (double)chain->geometry.block_count;
    cla_trace(chain->context, "attention");
    CLA_TRY(cla_linear_run(toolkit, &block->attention.out, attended, rows, middle));
    cla_trace(chain->context, "projections");
    CLA_TRY(cla_conv_run(&self->owner->kernels[EXPAND], &block->expand,
                         (cla_conv_args){middle.output, inner, rows, .gelu = true}));
    CLA_TRY(cla_conv_run(&self->owner->kernels[CONTRACT], &block->contract,
                         (cla_conv_args){inner, y, .rows = rows}));
    CLA_TRY(cla_epilogue_run(toolkit, y, rows, chain->model->width, NULL,
                             (cla_epilogue){y, h, .norm = pre_norm ? NULL : &block->feed_norm}));
    cla_trace(chain->context, "feed-forward");
    return CLATTN_OK;
}

/* Input rows wait in the queue, as residuals, until their attention is complete. */
static clattn_status advance_stream(cla_stage *stage, bool *moved) {
    block_stage *self = (block_stage *)stage;
    const cla_geometry *geometry = &stage->chain->geometry;
    const int64_t fresh = cla_min(stage->input.count - self->taken, geometry->piece);
    const clattn_tensor attended = attended_heads(self, geometry->piece);
    int64_t ready;
    if (stage->input.ended && !fresh)
        CLA_TRY(clattn_stream_finish(self->stream));
    CLA_TRY(clattn_stream_pull(self->stream, &attended, &ready));
    *moved = ready > 0 || fresh >= (stage->input.ended ? 1 : geometry->least_piece);
    if (ready > 0) {
        const cla_matrix x = cla_fifo_rows(&stage->input, 0);
        cla_matrix y;
        CLA_TRY(cla_fifo_append(stage->output, ready, &y));
        cla_fifo_drop(&stage->input, ready);
        self->taken -= ready;
        return after_attention(self, scratch_rows(self, ATTENDED), x, ready, y);
    }
    if (!*moved)
        return CLATTN_OK;
    clattn_tensor parts[3];
    CLA_TRY(before_attention(self, cla_fifo_rows(&stage->input, self->taken), fresh, parts));
    self->taken += fresh;
    return clattn_stream_push(self->stream, &parts[0], &parts[1], &parts[2]);
}

static clattn_status run_block_in_place(const block_stage *self, cla_matrix x, int64_t rows) {
    const int64_t piece = self->stage.chain->geometry.piece;
    clattn_tensor parts[3];
    const clattn_tensor attended = attended_heads(self, rows);
    const clattn_attention_args args = {.struct_size = sizeof args,
                                        .query = &parts[0],
                                        .key = &parts[1],
                                        .value = &parts[2],
                                        .output = &attended};
    CLA_TRY(before_attention(self, x, rows, parts));
    CLA_TRY(clattn_plan_run(self->plan, &args));
    for (int64_t first = 0; first < rows; first += piece) {
        const cla_matrix part = cla_matrix_from(x, first, 0);
        CLA_TRY(after_attention(self, cla_matrix_from(scratch_rows(self, ATTENDED), first, 0), part,
                                cla_min(piece, rows - first), part));
    }
    return CLATTN_OK;
}

/* Hands on one piece of the input, perhaps normalised. */
static clattn_status hand_on(cla_stage *stage, int64_t most, const cla_norm *norm, int64_t *rows) {
    const cla_matrix x = cla_fifo_rows(&stage->input, 0);
    cla_epilogue then = {.norm = norm};
    *rows = cla_min(most, stage->chain->geometry.piece);
    CLA_TRY(cla_fifo_append(stage->output, *rows, &then.output));
    cla_fifo_drop(&stage->input, *rows);
    return cla_epilogue_run(&stage->chain->toolkit, x, *rows, stage->chain->model->width, NULL,
                            then);
}

static clattn_status advance_segment(cla_stage *stage, bool *moved) {
    block_stage *self = (block_stage *)stage;
    const cla_geometry *geometry = &stage->chain->geometry;
    int64_t rows;
    *moved = self->taken + stage->input.count >= geometry->segment;
    if (!*moved)
        return CLATTN_OK;
    if (self->index < geometry->block_count) {
        CLA_TRY(run_block_in_place(self, cla_fifo_rows(&stage->input, 0), geometry->segment));
        self->index++;
        return CLATTN_OK;
    }
    CLA_TRY(hand_on(stage, geometry->segment - self->taken, NULL, &rows));
    self->taken += rows;
    if (self->taken == geometry->segment)
        self->taken = self->index = 0;
    return CLATTN_OK;
}

static clattn_status advance_final_norm(cla_stage *stage, bool *moved) {
    int64_t rows;
    *moved = stage->input.count > 0;
    return *moved ? hand_on(stage, stage->input.count, &stage->chain->model->outer_norm, &rows)
                  : CLATTN_OK;
}

static void release(cla_stage *stage) {
    clattn_stream_destroy(((block_stage *)stage)->stream);
    clattn_plan_destroy(((block_stage *)stage)->plan);
}

static clattn_status prepare_shared(cla_stage *stage) {
    const cla_geometry *geometry = &stage->chain->geometry;
    for (int which = PACKED; which <= INNER; which++) {
        const int64_t rows =
            which <= ATTENDED && geometry->segment ? geometry->segment : geometry->piece;
        CLA_TRY(cla_buffer_zeros(stage->chain->context,
                                 rows * scratch_rows((block_stage *)stage, which).at.pitch,
                                 &stage->buffers[which]));
    }
    CLA_TRY(cla_conv_kernel(&stage->kernels[EXPAND], &stage->chain->model->blocks->expand));
    return cla_conv_kernel(&stage->kernels[CONTRACT], &stage->chain->model->blocks->contract);
}

static clattn_status add_blocks(cla_chain *chain) {
    const clattn_model *model = chain->model;
    const cla_geometry *g = &chain->geometry;
    const clattn_attention_desc desc = {.struct_size = sizeof desc,
                                        .heads = model->heads,
                                        .query_count = g->segment ? g->segment : g->piece,
                                        .key_dim = model->width / model->heads,
                                        .mask = &g->mask};
    const cla_stage_kind kind = {"attention", sizeof(block_stage),
                                 g->segment ? advance_segment : advance_stream, release};
    const int64_t carry =
        g->segment ? g->segment : g->mask.window_right + g->mask.chunk_size + g->least_piece;
    const cla_stage *owner = NULL;
    for (int64_t i = 0; i < (g->segment ? 1 : g->block_count); i++) {
        cla_stage *stage;
        CLA_TRY(cla_chain_add(chain, kind, carry, model->width, g->piece, &stage));
        block_stage *self = (block_stage *)stage;
        self->index = i;
        self->owner = owner = owner ? owner : stage;
        if (i == 0)
            CLA_TRY(prepare_shared(stage));
        CLA_TRY(g->segment ? clattn_plan_create(chain->context, &desc, &self->plan)
                           : clattn_stream_create(chain->context, &desc, &self->stream));
    }
    return CLATTN_OK;
}

clattn_status cla_add_transformer(cla_chain *chain, bool final_norm) {
    cla_stage *stage;
    if (chain->geometry.block_count)
        CLA_TRY(add_blocks(chain));
    return !final_norm
               ? CLATTN_OK
               : cla_chain_add(
                     chain, (cla_stage_kind){"final norm", sizeof *stage, advance_final_norm, NULL},
                     0, chain->width, chain->geometry.piece, &stage);
}
