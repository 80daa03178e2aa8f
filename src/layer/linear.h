/* Linear layers, and the bias, residual, norm and activation that follow them. */
#ifndef CLA_LINEAR_H
#define CLA_LINEAR_H

#include "runtime/gemm.h"

typedef struct cla_linear {
    clattn_buffer *weight; /* [inputs][pitch], which CLBlast's kernel reads in place. */
    clattn_buffer *bias;
    int64_t inputs, outputs, pitch;
} cla_linear;

/* Joins `count` projections of one input into one, their outputs side by side. */
CLA_PRIVATE clattn_status cla_linear_init(cla_linear *linear, clattn_context *context,
                                          int64_t inputs, const clattn_linear *parts,
                                          const int64_t *outputs, int count, bool stored_in_out);
CLA_PRIVATE void cla_linear_release(cla_linear *linear);

typedef struct cla_norm {
    clattn_buffer *gain, *shift;
    float epsilon;
} cla_norm;

/* sum = input + bias + residual; output = gelu(norm(sum)). Only the output is required. */
typedef struct cla_epilogue {
    cla_matrix output;
    cla_matrix residual, sum;
    const cla_norm *norm;
    bool gelu;
} cla_epilogue;

/* The kernel and scratch that one thread's linear layers share. */
typedef struct cla_toolkit {
    cla_kernel epilogue;
    cla_workspace workspace;
} cla_toolkit;

CLA_PRIVATE clattn_status cla_toolkit_init(cla_toolkit *toolkit, clattn_context *context);
CLA_PRIVATE void cla_toolkit_release(cla_toolkit *toolkit);

CLA_PRIVATE clattn_status cla_epilogue_run(const cla_toolkit *toolkit, cla_matrix input,
                                           int64_t rows, int64_t width, const clattn_buffer *bias,
                                           cla_epilogue then);

/* Multiplies `rows` of `input`, adds the bias and applies `then`. */
CLA_PRIVATE clattn_status cla_linear_run(cla_toolkit *toolkit, const cla_linear *linear,
                                         cla_matrix input, int64_t rows, cla_epilogue then);

#endif
