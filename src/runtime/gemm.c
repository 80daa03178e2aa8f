#include "runtime/gemm.h"

#include <clblast_c.h>
#include <math.h>

#include "base/arith.h"
#include "runtime/cache.h"

extern const cla_source cla_transpose_cl;

/* On a CPU, a product is summed in slices of this many terms, whose operands stay in the L2 cache.
 */
#define SLICE_TERMS 384

static const char *xgemm_names[] = {"GEMMK", "KREG", "KWG", "KWI", "MDIMA", "MDIMC", "MWG", "NDIMB",
                                    "NDIMC", "NWG",  "SA",  "SB",  "STRM",  "STRN",  "VWM", "VWN"};

typedef struct parameters {
    size_t values[CLA_COUNT(xgemm_names)];
} parameters;

/* On a CPU, an item holds a register tile of six broadcasts by two or four vectors, and there is no
 * local memory. CLBlast's own choice runs twenty times slower there. */
static parameters cpu_parameters(const cla_device *device) {
    const size_t width = (size_t)device->vector_width;
    const size_t columns = width * (size_t)device->vector_registers / 8, items = CLA_GEMM_ROWS / 6;
    return (parameters){
        {0, 1, 32, 1, 1, 1, columns, items, items, CLA_GEMM_ROWS, 0, 0, 0, 0, width, 1}};
}

static const parameters nvidia_parameters = {
    {0, 1, 16, 2, 16, 16, 128, 8, 8, 64, 1, 1, 1, 1, 4, 4}};

/* An override cannot be undone, so this replaces one that fails its check. */
static const parameters plain_parameters = {{0, 1, 16, 1, 4, 4, 16, 4, 4, 16, 0, 0, 0, 0, 1, 1}};

static clattn_status blast_status(CLBlastStatusCode code, const char *action) {
    if (code == CLBlastSuccess)
        return CLATTN_OK;
    const bool memory =
        code == CLBlastOpenCLOutOfHostMemory || code == CLBlastTempBufferAllocFailure;
    return CLA_FAIL(memory ? CLATTN_ERROR_MEMORY : CLATTN_ERROR_DEVICE,
                    "CLBlast cannot %s: status %d", action, (int)code);
}

static clattn_status override(const cla_device *device, const parameters *chosen) {
    const char *threshold_name = "XGEMM_MIN_INDIRECT_SIZE";
    const size_t threshold = 1; /* Below it, CLBlast would use another kernel. */
    CLA_TRY(
        blast_status(CLBlastOverrideParameters(device->id, "Xgemm", CLBlastPrecisionSingle,
                                               CLA_COUNT(xgemm_names), xgemm_names, chosen->values),
                     "take parameters"));
    return blast_status(CLBlastOverrideParameters(device->id, "GemmRoutine", CLBlastPrecisionSingle,
                                                  1, &threshold_name, &threshold),
                        "take parameters");
}

void cla_workspace_release(cla_workspace *workspace) {
    clattn_buffer_destroy(workspace->temporary);
    clattn_buffer_destroy(workspace->turned);
    cla_kernel_release(&workspace->transpose);
}

static clattn_status reserve(clattn_context *context, clattn_buffer **buffer, int64_t floats) {
    CLA_CHECK(floats <= INT32_MAX, CLATTN_ERROR_UNSUPPORTED,
              "a matrix product needs more workspace than CLBlast can index; split the batch");
    if (*buffer && (*buffer)->bytes >= (size_t)floats * sizeof(float))
        return CLATTN_OK;
    clattn_buffer_destroy(*buffer);
    *buffer = NULL;
    return cla_buffer_zeros(context, floats, buffer);
}

/* c = a b + beta c. CLBlast's kernel wants column-major output, which is ours transposed: it
 * computes c' = b' a'. */
static clattn_status enqueue(const cla_product *p, float beta, cla_workspace *workspace) {
    clattn_context *context = p->c.buffer->context;
    const CLBlastTranspose a_form = p->a_transposed ? CLBlastTransposeYes : CLBlastTransposeNo;
    const CLBlastTranspose b_form = p->b_transposed ? CLBlastTransposeYes : CLBlastTransposeNo;
    const size_t m = (size_t)p->columns, n = (size_t)p->rows, k = (size_t)p->terms;
    size_t bytes = 0;
#define PLACE(matrix) (size_t)(matrix).at.start, (size_t)(matrix).at.pitch
    CLA_TRY(blast_status(CLBlastSGemmTempBufferSize(CLBlastLayoutColMajor, b_form, a_form, m, n, k,
                                                    PLACE(p->b), PLACE(p->a), PLACE(p->c),
                                                    &context->queue, &bytes),
                         "size its workspace"));
    CLA_TRY(reserve(context, &workspace->temporary, (int64_t)(bytes / sizeof(float))));
    return blast_status(
        CLBlastSgemmWithTempBuffer(CLBlastLayoutColMajor, b_form, a_form, m, n, k, 1,
                                   p->b.buffer->memory, PLACE(p->b), p->a.buffer->memory,
                                   PLACE(p->a), beta, p->c.buffer->memory, PLACE(p->c),
                                   &context->queue, NULL, workspace->temporary->memory),
        "multiply");
}

/* CLBlast reads a matrix in place only from the start of a buffer, so a slice is a sub-buffer. */
static clattn_status slice(cla_matrix *matrix, int64_t first, int64_t rows, clattn_buffer *part) {
    const size_t row_bytes = (size_t)matrix->at.pitch * sizeof(float);
    const cl_buffer_region region = {(size_t)first * row_bytes, (size_t)rows * row_bytes};
    cl_int error;
    part->memory =
        clCreateSubBuffer(matrix->buffer->memory, 0, CL_BUFFER_CREATE_TYPE_REGION, &region, &error);
    matrix->buffer = part;
    return cla_cl_status(error, "slice a matrix");
}

static clattn_status enqueue_slice(cla_product p, int64_t first, cla_workspace *workspace) {
    clattn_buffer a = {0}, b = {0};
    p.terms = cla_min(SLICE_TERMS, p.terms - first);
    clattn_status status = slice(&p.a, first, p.terms, &a);
    if (status == CLATTN_OK)
        status = slice(&p.b, first, p.terms, &b);
    if (status == CLATTN_OK)
        status = enqueue(&p, first ? 1 : 0, workspace);
    if (a.memory)
        clReleaseMemObject(a.memory);
    if (b.memory)
        clReleaseMemObject(b.memory);
    return status;
}

static clattn_status multiply(cla_product p, cla_workspace *workspace) {
    clattn_context *context = p.c.buffer->context;
    const cla_device *device = &context->device;
    const int64_t padded = cla_round_up(p.rows, CLA_GEMM_ROWS);
    const bool has_room =
        padded == p.rows ||
        (p.may_pad && (size_t)(padded * p.columns) * sizeof(float) <= p.c.buffer->bytes);
    if (!device->is_cpu || p.a_transposed || p.b_transposed || p.b.at.start || p.c.at.start ||
        p.b.at.pitch != p.columns || p.c.at.pitch != p.columns || !has_room)
        return enqueue(&p, 0, workspace);
    if (!workspace->transpose.cl)
        CLA_TRY(cla_kernel_init(&workspace->transpose, context, &cla_transpose_cl, "transpose",
                                cla_lane_options(device, false, CLATTN_F32), 1));
    CLA_TRY(reserve(context, &workspace->turned, padded * p.terms));
    CLA_TRY(CLA_LAUNCH(&workspace->transpose, cla_ceil_div(p.terms, device->vector_width), 0,
                       CLA_MATRIX(p.a), CLA_INT(p.rows), CLA_INT(p.terms),
                       CLA_BUFFER(workspace->turned), CLA_INT(padded)));
    p.a = cla_matrix_of(workspace->turned, padded);
    p.a_transposed = true;
    p.rows = padded;
    for (int64_t first = 0; first < p.terms; first += SLICE_TERMS)
        CLA_TRY(enqueue_slice(p, first, workspace));
    return CLATTN_OK;
}

static bool indexable(cla_matrix matrix, int64_t rows) {
    return cla_times(rows, matrix.at.pitch) <= INT32_MAX - matrix.at.start;
}

clattn_status cla_gemm(cla_product product, cla_workspace *workspace) {
    const int64_t rows = product.rows, terms = product.terms;
    CLA_CHECK(indexable(product.a, product.a_transposed ? terms : rows) &&
                  indexable(product.b, product.b_transposed ? product.columns : terms) &&
                  indexable(product.c, rows),
              CLATTN_ERROR_UNSUPPORTED,
              "a matrix of a projection passes 2^31 elements, more than CLBlast can index; "
              "split the batch");
    const double row_flops = 2.0 * (double)product.columns * (double)terms;
    const int64_t step = cla_round_up(
        (int64_t)(product.c.buffer->context->device.launch_flops / row_flops) + 1, CLA_GEMM_ROWS);
    clattn_status status = CLATTN_OK;
    cla_lock();
    for (int64_t first = 0; first < rows && status == CLATTN_OK; first += step) {
        cla_product part = product;
        part.rows = cla_min(step, rows - first);
        part.a = product.a_transposed ? cla_matrix_from(product.a, 0, first)
                                      : cla_matrix_from(product.a, first, 0);
        part.c = cla_matrix_from(product.c, first, 0);
        status = multiply(part, workspace);
    }
    cla_unlock();
    return status;
}

/* More than one tile each way, and no multiple of any. */
enum {
    CHECK_ROWS = 203,
    CHECK_COLUMNS = 137,
    CHECK_TERMS = 70
};

typedef struct check_data {
    float a[CHECK_ROWS][CHECK_TERMS], b[CHECK_TERMS][CHECK_COLUMNS], c[CHECK_ROWS][CHECK_COLUMNS];
} check_data;

static clattn_status compare_product(clattn_context *context, check_data *data,
                                     clattn_buffer *buffers[3], cla_workspace *workspace) {
    uint64_t seed = 1;
    for (int k = 0; k < CHECK_TERMS; k++) {
        for (int i = 0; i < CHECK_ROWS; i++)
            data->a[i][k] = cla_random(&seed);
        for (int j = 0; j < CHECK_COLUMNS; j++)
            data->b[k][j] = cla_random(&seed);
    }
    CLA_TRY(clattn_buffer_create(context, sizeof data->a, data->a, &buffers[0]));
    CLA_TRY(clattn_buffer_create(context, sizeof data->b, data->b, &buffers[1]));
    CLA_TRY(clattn_buffer_create(context, sizeof data->c, data->c, &buffers[2]));
    CLA_TRY(cla_gemm((cla_product){.a = cla_matrix_of(buffers[0], CHECK_TERMS),
                                   .b = cla_matrix_of(buffers[1], CHECK_COLUMNS),
                                   .c = cla_matrix_of(buffers[2], CHECK_COLUMNS),
                                   .rows = CHECK_ROWS,
                                   .columns = CHECK_COLUMNS,
                                   .terms = CHECK_TERMS},
                     workspace));
    CLA_TRY(clattn_buffer_download(buffers[2], 0, sizeof data->c, data->c));
    for (int i = 0; i < CHECK_ROWS; i++)
        for (int j = 0; j < CHECK_COLUMNS; j++) {
            double sum = 0;
            for (int k = 0; k < CHECK_TERMS; k++)
                sum += (double)data->a[i][k] * data->b[k][j];
            CLA_CHECK(fabs(sum - data->c[i][j]) < 1e-4, CLATTN_ERROR_UNSUPPORTED,
                      "CLBlast gives %g in place of %g on this device", data->c[i][j], sum);
        }
    return CLATTN_OK;
}

static clattn_status check_product(const void *subject) {
    clattn_context *context = (clattn_context *)subject;
    clattn_buffer *buffers[3] = {0};
    cla_workspace workspace = {0};
    check_data *data;
    CLA_NEW(data, 1);
    cla_log(context, CLATTN_LOG_INFO, "compiling CLBlast's matrix product for its first use");
    const clattn_status status = compare_product(context, data, buffers, &workspace);
    cla_workspace_release(&workspace);
    for (size_t i = 0; i < CLA_COUNT(buffers); i++)
        clattn_buffer_destroy(buffers[i]);
    free(data);
    return status;
}

/* NULL keeps CLBlast's own parameters. */
static clattn_status try_parameters(clattn_context *context, const parameters *chosen) {
    uint64_t key = cla_cache_key(context, "CLBlast", "Xgemm");
    if (chosen) {
        CLA_TRY(override(&context->device, chosen));
        key = cla_hash(key, chosen, sizeof *chosen);
    }
    return cla_cache_verdict(context, key, check_product, context);
}

static clattn_status choose_parameters(clattn_context *context) {
    const cla_device *device = &context->device;
    const parameters for_cpu = cpu_parameters(device);
    if (context->desc.flags & CLATTN_CONTEXT_KEEP_CLBLAST)
        return try_parameters(context, NULL);
    const clattn_status status =
        try_parameters(context, device->is_cpu            ? &for_cpu
                                : device->nvidia_sm >= 80 ? &nvidia_parameters
                                                          : NULL);
    if (status != CLATTN_ERROR_UNSUPPORTED)
        return status;
    cla_log(context, CLATTN_LOG_WARNING, "%s; using slower parameters", clattn_last_error());
    return try_parameters(context, &plain_parameters);
}

clattn_status cla_gemm_prepare(clattn_context *context) {
    cla_lock();
    const clattn_status status = context->gemm_ready ? CLATTN_OK : choose_parameters(context);
    context->gemm_ready = status == CLATTN_OK;
    cla_unlock();
    return status;
}
