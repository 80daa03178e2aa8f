/* Matrix products in f32. The only place that calls CLBlast. */
#ifndef CLA_GEMM_H
#define CLA_GEMM_H

#include "runtime/tensor.h"

/* Row counts that are multiples of this need no padding. */
#define CLA_GEMM_ROWS 96

/* c[rows, columns] = a[rows, terms] b[terms, columns]. The fastest case has `b` and `c` dense and
 * at the start of their buffers. */
typedef struct cla_product {
    cla_matrix a, b, c;
    int64_t rows, columns, terms;
    bool a_transposed, b_transposed; /* How they are stored. */
    bool may_pad;                    /* What follows c in its buffer may be overwritten. */
} cla_product;

/* Gives CLBlast parameters that suit the device, and checks its results with them. */
clattn_status cla_gemm_prepare(clattn_context *context);

/* One thread's scratch. Start from zeros; it grows to what the products need. */
typedef struct cla_workspace {
    clattn_buffer *temporary; /* CLBlast's own. */
    clattn_buffer *turned;    /* The left operand, transposed. */
    cla_kernel transpose;
} cla_workspace;

void cla_workspace_release(cla_workspace *workspace);

clattn_status cla_gemm(cla_product product, cla_workspace *workspace);

#endif
