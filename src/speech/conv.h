/* Convolutions along time; cl/common/conv.h has the layout. */
#ifndef CLA_CONV_H
#define CLA_CONV_H

#include "common/conv.h"
#include "runtime/tensor.h"

/* Set `shape`'s taps, stride, groups, inputs and outputs before cla_conv_init(). */
typedef struct cla_conv {
    Conv shape;
    int panel;
    clattn_buffer *weights;
    clattn_buffer *bias; /* Or NULL. */
} cla_conv;

/* `weights` is [output][input of its group][tap], as in PyTorch. */
clattn_status cla_conv_init(cla_conv *conv, clattn_context *context, const float *weights);
void cla_conv_release(cla_conv *conv);

static inline int64_t cla_conv_width(const cla_conv *conv) {
    return (int64_t)conv->shape.groups * conv->shape.outputs;
}

/* The output rows that `count` input rows give. */
static inline int64_t cla_conv_rows(const cla_conv *conv, int64_t count) {
    return count < conv->shape.taps ? 0 : (count - conv->shape.taps) / conv->shape.stride + 1;
}

clattn_status cla_conv_kernel(cla_kernel *kernel, const cla_conv *conv);

typedef struct cla_conv_args {
    cla_matrix input, output;
    int64_t rows;
    bool gelu;
    const clattn_buffer *scales, *shifts; /* Optional, in place of the bias. */
    int64_t block_rows;
} cla_conv_args;

clattn_status cla_conv_run(const cla_kernel *kernel, const cla_conv *conv, cla_conv_args args);

#endif
