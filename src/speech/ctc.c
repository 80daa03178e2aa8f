/* The CTC head: each frame's log-probabilities, or its best token and that one's probability. */
#include "speech/chain.h"

extern const cla_source cla_ctc_cl;

typedef struct ctc_stage {
    cla_stage stage;
    bool best_only;
} ctc_stage;

static clattn_status advance(cla_stage *stage, bool *moved) {
    const cla_linear *head = &stage->chain->model->ctc_head;
    const int64_t rows = stage->input.count;
    cla_matrix output;
    *moved = rows > 0;
    if (!*moved)
        return CLATTN_OK;
    CLA_TRY(
        cla_linear_run(&stage->chain->toolkit, head, cla_fifo_rows(&stage->input, 0), rows,
                       (cla_epilogue){.output = cla_matrix_of(stage->buffers[0], head->outputs)}));
    cla_fifo_drop(&stage->input, rows);
    CLA_TRY(cla_fifo_append(stage->output, rows, &output));
    return CLA_LAUNCH(&stage->kernels[0], rows, 0, CLA_INT(head->outputs),
                      CLA_BUFFER(stage->buffers[0]), CLA_INT(((ctc_stage *)stage)->best_only),
                      CLA_MATRIX(output));
}

clattn_status cla_add_ctc(cla_chain *chain, bool best_only) {
    const int64_t tokens = chain->model->ctc_head.outputs, rows = chain->most_rows;
    cla_stage *stage;
    CLA_TRY(cla_chain_add(chain, (cla_stage_kind){"CTC", sizeof(ctc_stage), advance, NULL}, 0,
                          best_only ? 2 : tokens, rows, &stage));
    ((ctc_stage *)stage)->best_only = best_only;
    CLA_TRY(cla_buffer_zeros(chain->context, rows * tokens, &stage->buffers[0]));
    return cla_stage_kernel(stage, 0, &cla_ctc_cl, "ctc", 0);
}
