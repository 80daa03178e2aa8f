/* Matrix products in f32. The only place that calls CLBlast. */
#ifndef CLA_GEMM_H
#define CLA_GEMM_H

#include "runtime/tensor.h"

/* Row counts that are multiples of this need no padding on a CPU, under any setting. */
#define CLA_GEMM_ROWS 576

/* Gives CLBlast parameters that suit the device, and checks its results with them. */
clattn_status cla_gemm_prepare(clattn_context *context);

/* The row length at which CLBlast's kernel reads a matrix of weights in place, and fastest. */
int64_t cla_gemm_pitch(const cla_device *device, int64_t columns);

/* One thread's scratch. Start from zeros; it grows to what the products need. */
typedef struct cla_workspace {
    clattn_buffer *temporary; /* CLBlast's own. */
    clattn_buffer *turned;    /* The left operand, transposed. */
    clattn_buffer *product;
    cla_kernel transpose;
} cla_workspace;

void cla_workspace_release(cla_workspace *workspace);

/* c[rows, columns] = a[rows, terms] b[terms, columns]. */
typedef struct cla_product {
    cla_matrix a, b, c;
    int64_t rows, columns, terms;
    bool a_transposed, b_transposed; /* How they are stored. */
} cla_product;

clattn_status cla_gemm(cla_product product, cla_workspace *workspace);

/* The fast case: `b` fills its buffer at cla_gemm_pitch(), nothing is transposed, and the rows are
 * few enough for one launch. It sets `c` to the result, which lies in the workspace. */
clattn_status cla_gemm_weights(cla_product *product, cla_workspace *workspace);

/* The most rows for one such call. */
int64_t cla_gemm_most_rows(const cla_device *device, const cla_product *product);

#endif
