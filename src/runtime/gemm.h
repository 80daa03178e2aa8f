/* Matrix products in f32. The only place that calls CLBlast. */
#ifndef CLA_GEMM_H
#define CLA_GEMM_H

#include "runtime/tensor.h"

/* Row counts that are multiples of this need no padding. */
#define CLA_GEMM_ROWS 192

/* c[rows, columns] = a[rows, terms] b[terms, columns]. The fastest case has `b` and `c` dense and at
 * the start of their buffers. */
typedef struct cla_product {
    cla_matrix a, b, c;
    int64_t rows, columns, terms;
    bool a_transposed, b_transposed; /* How they are stored. */
} cla_product;

/* Gives CLBlast parameters that suit the device, and checks its results with them. */
clattn_status cla_gemm_prepare(clattn_context *context);

/* `workspace` starts as NULL, grows to what the products need, and belongs to the caller. */
clattn_status cla_gemm(cla_product product, clattn_buffer **workspace);

#endif
