#include "layer/linear.h"
#include "trial/trial.h"

#define CHECKED_ROWS 8

typedef struct trial {
    operand input, weight, output;
    cla_linear linear;
    cla_toolkit toolkit;
} trial;

static clattn_status enqueue(void *user) {
    trial *t = user;
    const cla_epilogue then = {.output = cla_matrix_of(t->output.tensor.buffer, t->linear.outputs)};
    return cla_linear_run(&t->toolkit, &t->linear,
                          cla_matrix_of(t->input.tensor.buffer, t->linear.inputs),
                          t->input.tensor.shape[2], then);
}

static clattn_status check(const trial *t, const float *bias, measurement *result) {
    const float *x = t->input.host, *w = t->weight.host, *y = t->output.host;
    const int64_t inputs = t->linear.inputs, outputs = t->linear.outputs;
    comparison c = {0};
    for (int64_t i = 0; i < CHECKED_ROWS; i++)
        for (int64_t out = 0; out < outputs; out++) {
            const int64_t row = i * (t->input.tensor.shape[2] - 1) / (CHECKED_ROWS - 1);
            double sum = bias[out];
            for (int64_t in = 0; in < inputs; in++)
                sum += (double)x[row * inputs + in] * w[out * inputs + in];
            compare_value(&c, y[row * outputs + out], sum);
        }
    return compare_finish(c, 1e-5, result);
}

static clattn_status run(trial *t, clattn_context *context, int64_t rows, int64_t outputs,
                         int64_t inputs, int repeats, measurement *result) {
#define MATRIX(down, across) clattn_tensor_dense(NULL, CLATTN_F32, 1, 1, down, across)
    CLA_TRY(operand_init(&t->input, context, MATRIX(rows, inputs), 1));
    CLA_TRY(operand_init(&t->weight, context, MATRIX(outputs, inputs), 2));
    CLA_TRY(operand_init(&t->output, context, MATRIX(rows, outputs), 3));
    const clattn_linear host = {sizeof host, t->weight.host, .bias = t->weight.host};
    CLA_TRY(cla_toolkit_init(&t->toolkit, context));
    CLA_TRY(cla_linear_init(&t->linear, context, inputs, &host, &outputs, 1, false));
    CLA_TRY(enqueue(t));
    CLA_TRY(operand_download(&t->output));
    *result =
        (measurement){"CLBlast", .flops = 2.0 * (double)rows * (double)(outputs * inputs),
                      .traffic = 4.0 * (double)(rows * (inputs + outputs) + inputs * outputs)};
    result->memory = result->traffic + (double)t->toolkit.workspace.product->bytes;
    CLA_TRY(check(t, host.bias, result));
    return trial_time(context, (task){enqueue, t}, repeats, result);
}

clattn_status trial_linear(clattn_context *context, int rows, int outputs, int inputs, int repeats,
                           measurement *result) {
    trial t = {0};
    const clattn_status status = run(&t, context, rows, outputs, inputs, repeats, result);
    cla_toolkit_release(&t.toolkit);
    cla_linear_release(&t.linear);
    operand_release(&t.input);
    operand_release(&t.weight);
    operand_release(&t.output);
    return status;
}
