#include "layer/linear.h"

#include <string.h>

#include "base/arith.h"

extern const cla_source cla_epilogue_cl;

/* Transposes in strips whose lines stay in the cache. */
static void place_weight(float *to, int64_t pitch, const float *from, int64_t inputs,
                         int64_t outputs, bool stored_in_out) {
    const int64_t strip = stored_in_out ? outputs : 16;
    const int64_t in_step = stored_in_out ? outputs : 1, out_step = stored_in_out ? 1 : inputs;
    for (int64_t first = 0; first < outputs; first += strip)
        for (int64_t in = 0; in < inputs; in++)
            for (int64_t out = first; out < cla_min(first + strip, outputs); out++)
                to[in * pitch + out] = from[in * in_step + out * out_step];
}

clattn_status cla_linear_init(cla_linear *linear, clattn_context *context, int64_t inputs,
                              const clattn_linear *parts, const int64_t *outputs, int count,
                              bool stored_in_out) {
    *linear = (cla_linear){.inputs = inputs};
    for (int i = 0; i < count; i++)
        linear->outputs += outputs[i];
    linear->pitch = cla_gemm_pitch(&context->device, linear->outputs);
    const int64_t size = cla_times(inputs, linear->pitch);
    CLA_TRY(cla_check_range("the number of weights in a projection", size, 1, INT32_MAX));
    float *weight;
    CLA_NEW(weight, size + linear->outputs);
    float *bias = weight + size;
    for (int64_t i = 0, first = 0; i < count; first += outputs[i++]) {
        place_weight(weight + first, linear->pitch, parts[i].weight, inputs, outputs[i],
                     stored_in_out);
        if (parts[i].bias)
            memcpy(bias + first, parts[i].bias, (size_t)outputs[i] * sizeof *bias);
    }
    clattn_status status =
        clattn_buffer_create(context, (size_t)size * sizeof *weight, weight, &linear->weight);
    if (status == CLATTN_OK)
        status = clattn_buffer_create(context, (size_t)linear->outputs * sizeof *bias, bias,
                                      &linear->bias);
    free(weight);
    return status;
}

void cla_linear_release(cla_linear *linear) {
    clattn_buffer_destroy(linear->weight);
    clattn_buffer_destroy(linear->bias);
}

clattn_status cla_toolkit_init(cla_toolkit *toolkit, clattn_context *context) {
    const cla_device *device = &context->device;
    CLA_TRY(cla_gemm_prepare(context));
    return cla_kernel_init(&toolkit->epilogue, context, &cla_epilogue_cl, "epilogue",
                           cla_lane_options(device, device->gpu_shapes, CLATTN_F32),
                           cla_group_size(device, 128));
}

void cla_toolkit_release(cla_toolkit *toolkit) {
    cla_kernel_release(&toolkit->epilogue);
    cla_workspace_release(&toolkit->workspace);
}

clattn_status cla_epilogue_run(const cla_toolkit *toolkit, cla_matrix input, int64_t rows,
                               int64_t width, const clattn_buffer *bias, cla_epilogue then) {
    const cla_norm norm = then.norm ? *then.norm : (cla_norm){0};
    return CLA_LAUNCH(&toolkit->epilogue, rows, 0, CLA_INT(width), CLA_MATRIX(input),
                      CLA_BUFFER(bias), CLA_MATRIX(then.residual), CLA_MATRIX(then.sum),
                      CLA_BUFFER(norm.gain), CLA_BUFFER(norm.shift), CLA_FLOAT(norm.epsilon),
                      CLA_INT(then.gelu), CLA_MATRIX(then.output));
}

clattn_status cla_linear_run(cla_toolkit *toolkit, const cla_linear *linear, cla_matrix input,
                             int64_t rows, cla_epilogue then) {
    cla_product p = {.b = cla_matrix_of(linear->weight, linear->pitch),
                     .columns = linear->outputs,
                     .terms = linear->inputs};
    const int64_t step = cla_gemm_most_rows(&linear->weight->context->device, &p);
    for (int64_t first = 0; first < rows; first += step) {
        p.a = cla_matrix_from(input, first, 0);
        p.rows = cla_min(step, rows - first);
        CLA_TRY(cla_gemm_weights(&p, &toolkit->workspace));
        CLA_TRY(cla_epilogue_run(toolkit, p.c, p.rows, linear->outputs, linear->bias, then));
        then.output = cla_matrix_from(then.output, step, 0);
        then.residual = cla_matrix_from(then.residual, step, 0);
        then.sum = cla_matrix_from(then.sum, step, 0);
    }
    return CLATTN_OK;
}
