#include "speech/chain.h"

static clattn_status init_queue(const cla_chain *chain, cla_fifo *queue, int64_t carry) {
    if (chain->last)
        chain->last->output = queue;
    return cla_fifo_init(queue, chain->context, chain->width * (int64_t)sizeof(float), carry,
                         chain->most_rows);
}

clattn_status cla_chain_add(cla_chain *chain, cla_stage_kind kind, int64_t carry, int64_t width,
                            int64_t most_rows, cla_stage **stage) {
    cla_stage *added = *stage = calloc(1, kind.bytes);
    CLA_CHECK(added, CLATTN_ERROR_MEMORY, "out of memory for an encoder's stage");
    *added = (cla_stage){.kind = kind, .chain = chain, .previous = chain->last};
    const clattn_status status = init_queue(chain, &added->input, carry);
    if (!chain->first)
        chain->first = added;
    chain->last = added;
    chain->width = width;
    chain->most_rows = most_rows;
    return status;
}

clattn_status cla_chain_close(cla_chain *chain) {
    return init_queue(chain, &chain->output, 0);
}

/* A stage that cannot move although its input has ended is done. */
clattn_status cla_chain_advance(cla_chain *chain, bool *moved) {
    *moved = false;
    for (cla_stage *stage = chain->last; stage && !*moved; stage = stage->previous) {
        if (stage->output->ended)
            break;
        CLA_TRY(stage->kind.advance(stage, moved));
        if (*moved)
            cla_trace(chain->context, stage->kind.name);
        if (!*moved && stage->input.ended)
            *moved = stage->output->ended = true;
    }
    return CLATTN_OK;
}

void cla_chain_release(cla_chain *chain) {
    for (cla_stage *stage = chain->last, *previous; stage; stage = previous) {
        previous = stage->previous;
        if (stage->kind.release)
            stage->kind.release(stage);
        for (int i = 0; i < CLA_STAGE_KERNELS; i++)
            cla_kernel_release(&stage->kernels[i]);
        for (int i = 0; i < CLA_STAGE_BUFFERS; i++)
            clattn_buffer_destroy(stage->buffers[i]);
        clattn_buffer_destroy(stage->input.buffer);
        free(stage);
    }
    clattn_buffer_destroy(chain->output.buffer);
    cla_toolkit_release(&chain->toolkit);
}

clattn_status cla_stage_kernel(cla_stage *stage, int index, const cla_source *source,
                               const char *name, int taps) {
    clattn_context *context = stage->chain->context;
    cla_options options =
        cla_lane_options(&context->device, context->device.gpu_shapes, CLATTN_F32);
    cla_define(&options, "TAPS", taps);
    return cla_kernel_init(&stage->kernels[index], context, source, name, options,
                           cla_group_size(&context->device, 128));
}
