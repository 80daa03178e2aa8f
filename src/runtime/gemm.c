#include "runtime/gemm.h"

#include <clblast_c.h>
#include <math.h>

#include "base/arith.h"
#include "runtime/cache.h"
#include "runtime/gemm_settings.h"

extern const cla_source cla_transpose_cl;

static clattn_status blast_status(CLBlastStatusCode code, const char *action) {
    if (code == CLBlastSuccess)
        return CLATTN_OK;
    const bool memory =
        code == CLBlastOpenCLOutOfHostMemory || code == CLBlastTempBufferAllocFailure;
    return CLA_FAIL(memory ? CLATTN_ERROR_MEMORY : CLATTN_ERROR_DEVICE,
                    "CLBlast cannot %s: status %d", action, (int)code);
}

static clattn_status set(const cla_device *device, const char *kernel, size_t count,
                         const char **names, const size_t *values) {
    return blast_status(
        CLBlastOverrideParameters(device->id, kernel, CLBlastPrecisionSingle, count, names, values),
        "take parameters");
}

#define SET(kernel, names, ...)                                                                    \
    CLA_TRY(                                                                                       \
        set(device, kernel, CLA_COUNT(((size_t[]){__VA_ARGS__})), names, (size_t[]){__VA_ARGS__}))
#define NAMES(...) ((const char *[]){__VA_ARGS__})
#define AS_NAME(name) #name,
#define AS_VALUE(name) (size_t) setting->values[CLA_GEMM_##name],

static clattn_status override(const cla_device *device, const cla_setting *setting) {
    SET("Xgemm", NAMES(CLA_EACH_XGEMM_PARAMETER(AS_NAME)), CLA_EACH_XGEMM_PARAMETER(AS_VALUE));
    SET("GemmRoutine", NAMES("XGEMM_MIN_INDIRECT_SIZE"), 1); /* Below it, another kernel runs. */
    if (device->max_group >= 64)
        return CLATTN_OK;
    /* The kernels that lay out the operands would want groups of 8 x 8. */
    SET("Copy", NAMES("COPY_DIMX", "COPY_DIMY", "COPY_VW", "COPY_WPT"), 4, 4, 1, 1);
    SET("Pad", NAMES("PAD_DIMX", "PAD_DIMY", "PAD_WPTX", "PAD_WPTY"), 4, 4, 1, 1);
    SET("Transpose", NAMES("TRA_DIM", "TRA_PAD", "TRA_SHUFFLE", "TRA_WPT"), 4, 0, 0, 1);
    SET("Padtranspose", NAMES("PADTRA_PAD", "PADTRA_TILE", "PADTRA_WPT"), 0, 4, 1);
    return CLATTN_OK;
}

/* An odd number of strips spreads a strip's rows over all sets of a CPU's caches. */
int64_t cla_gemm_pitch(const cla_device *device, int64_t columns) {
    const int64_t strip = device->vector_width * device->vector_registers / 8;
    return device->is_cpu ? (cla_ceil_div(columns, strip) | 1) * strip
                          : cla_round_up(columns, columns < 512 ? 16 : 128);
}

void cla_workspace_release(cla_workspace *workspace) {
    clattn_buffer_destroy(workspace->temporary);
    clattn_buffer_destroy(workspace->turned);
    clattn_buffer_destroy(workspace->product);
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
    cl_command_queue queue = cla_queue(context);
    size_t bytes = 0;
#define PLACE(matrix) (size_t)(matrix).at.start, (size_t)(matrix).at.pitch
    CLA_TRY(blast_status(CLBlastSGemmTempBufferSize(CLBlastLayoutColMajor, b_form, a_form, m, n, k,
                                                    PLACE(p->b), PLACE(p->a), PLACE(p->c), &queue,
                                                    &bytes),
                         "size its workspace"));
    CLA_TRY(reserve(context, &workspace->temporary, (int64_t)(bytes / sizeof(float))));
    return blast_status(CLBlastSgemmWithTempBuffer(CLBlastLayoutColMajor, b_form, a_form, m, n, k,
                                                   1, p->b.buffer->memory, PLACE(p->b),
                                                   p->a.buffer->memory, PLACE(p->a), beta,
                                                   p->c.buffer->memory, PLACE(p->c), &queue, NULL,
                                                   workspace->temporary->memory),
                        "multiply");
}

/* CLBlast reads a matrix in place only from the start of a buffer, so a slice is a sub-buffer. */
static clattn_status slice(cla_matrix matrix, int64_t first, int64_t rows, clattn_buffer *part) {
    const size_t row_bytes = (size_t)matrix.at.pitch * sizeof(float);
    const cl_buffer_region region = {(size_t)first * row_bytes, (size_t)rows * row_bytes};
    cl_int error;
    part->memory = clCreateSubBuffer(cla_memory(matrix.buffer), 0, CL_BUFFER_CREATE_TYPE_REGION,
                                     &region, &error);
    return cla_cl_status(error, "slice a matrix");
}

static clattn_status enqueue_slice(cla_product p, int64_t first, int64_t terms,
                                   cla_workspace *workspace) {
    clattn_buffer a = {0}, b = {0};
    clattn_status status = slice(p.a, first, terms, &a);
    if (status == CLATTN_OK)
        status = slice(p.b, first, terms, &b);
    p.a.buffer = &a;
    p.b.buffer = &b;
    p.terms = terms;
    if (status == CLATTN_OK)
        status = enqueue(&p, first ? 1 : 0, workspace);
    if (a.memory)
        clReleaseMemObject(a.memory);
    if (b.memory)
        clReleaseMemObject(b.memory);
    return status;
}

/* On a CPU, our own transposition leaves CLBlast nothing to lay out. */
static clattn_status multiply_turned(cla_product p, int64_t padded, cla_workspace *workspace) {
    clattn_context *context = p.b.buffer->context;
    const cla_device *device = &context->device;
    const int64_t step = context->gemm.values[CLA_GEMM_SLICE];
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
    for (int64_t first = 0; first < p.terms; first += step)
        CLA_TRY(enqueue_slice(p, first, cla_min(step, p.terms - first), workspace));
    return CLATTN_OK;
}

static bool indexable(cla_matrix matrix, int64_t rows) {
    return cla_times(rows, matrix.at.pitch) <= INT32_MAX - matrix.at.start;
}

static clattn_status check_size(const cla_product *p) {
    CLA_CHECK(indexable(p->a, p->a_transposed ? p->terms : p->rows) &&
                  indexable(p->b, p->b_transposed ? p->columns : p->terms) &&
                  indexable(p->c, p->rows),
              CLATTN_ERROR_UNSUPPORTED,
              "a matrix of a projection passes 2^31 elements, more than CLBlast can index; "
              "split the batch");
    return CLATTN_OK;
}

static int64_t rows_per_launch(const cla_device *device, const cla_product *p) {
    const double row_flops = 2.0 * (double)p->columns * (double)p->terms;
    return cla_round_up((int64_t)(device->launch_flops / row_flops) + 1, 64);
}

clattn_status cla_gemm(cla_product product, cla_workspace *workspace) {
    const int64_t step = rows_per_launch(&product.c.buffer->context->device, &product);
    clattn_status status = check_size(&product);
    cla_lock();
    for (int64_t first = 0; first < product.rows && status == CLATTN_OK; first += step) {
        cla_product part = product;
        part.rows = cla_min(step, product.rows - first);
        part.a = product.a_transposed ? cla_matrix_from(product.a, 0, first)
                                      : cla_matrix_from(product.a, first, 0);
        part.c = cla_matrix_from(product.c, first, 0);
        status = enqueue(&part, 0, workspace);
    }
    cla_unlock();
    return status;
}

/* A CPU's transposed rows should stay near its caches. */
int64_t cla_gemm_most_rows(const cla_device *device, const cla_product *product) {
    return device->is_cpu ? CLA_GEMM_ROWS * cla_ceil_div(device->info.compute_units, 8)
                          : cla_min(rows_per_launch(device, product), 16384);
}

clattn_status cla_gemm_weights(cla_product *product, cla_workspace *workspace) {
    clattn_context *context = product->b.buffer->context;
    const bool turns = context->gemm.values[CLA_GEMM_SLICE];
    const int64_t padded =
        cla_round_up(product->rows, turns ? context->gemm.values[CLA_GEMM_NWG] : 1);
    product->columns = product->b.at.pitch;
    CLA_TRY(reserve(context, &workspace->product, padded * product->columns));
    product->c = cla_matrix_of(workspace->product, product->columns);
    CLA_TRY(check_size(product));
    cla_lock();
    const clattn_status status =
        turns ? multiply_turned(*product, padded, workspace) : enqueue(product, 0, workspace);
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

static clattn_status try_setting(clattn_context *context, const cla_setting *setting) {
    const uint64_t key = cla_hash(cla_cache_key(context, "CLBlast", "Xgemm"), setting->values,
                                  sizeof setting->values);
    if (setting->values[CLA_GEMM_MWG])
        CLA_TRY(override(&context->device, setting));
    CLA_TRY(cla_cache_verdict(context, key, check_product, context));
    context->gemm = *setting;
    return CLATTN_OK;
}

static clattn_status choose_setting(clattn_context *context) {
    cla_setting chosen = {"CLBlast's own", {0}, false}, other;
    if (context->desc.flags & CLATTN_CONTEXT_KEEP_CLBLAST)
        return try_setting(context, &chosen);
    for (int i = 0; cla_gemm_setting(&context->device, i, &other); i++)
        if (i == 0 || cla_tuning_has(&context->tuning, &other))
            chosen = other;
    const clattn_status status = try_setting(context, &chosen);
    if (status != CLATTN_ERROR_UNSUPPORTED)
        return status;
    cla_log(context, CLATTN_LOG_WARNING, "%s; using slower parameters", clattn_last_error());
    return try_setting(context, &cla_gemm_plain_setting);
}

clattn_status cla_gemm_prepare(clattn_context *context) {
    cla_lock();
    const clattn_status status = context->gemm.subject[0] ? CLATTN_OK : choose_setting(context);
    cla_unlock();
    return status;
}
