/* Attention on host arrays, in one call. */
#include "attention/plan.h"
#include "base/arith.h"
#include "base/dtype.h"

static clattn_status upload(const cla_spec *spec, int64_t heads, int64_t time, int64_t dim,
                            const void *data, clattn_tensor *tensor) {
    const int64_t bytes =
        cla_times(spec->batch * heads * time, dim * (int64_t)cla_dtype_bytes(spec->dtype));
    clattn_buffer *buffer;
    CLA_TRY(clattn_buffer_create(spec->context, (size_t)bytes, data, &buffer));
    *tensor = clattn_tensor_dense(buffer, spec->dtype, spec->batch, heads, time, dim);
    return CLATTN_OK;
}

static clattn_status run(clattn_plan *plan, const void *const inputs[3], void *output,
                         clattn_tensor t[4]) {
    const cla_spec *s = &plan->spec;
    CLA_TRY(upload(s, s->heads, s->query_count, s->key_dim, inputs[0], &t[0]));
    CLA_TRY(upload(s, s->key_heads, s->key_count, s->key_dim, inputs[1], &t[1]));
    CLA_TRY(upload(s, s->key_heads, s->key_count, s->value_dim, inputs[2], &t[2]));
    CLA_TRY(upload(s, s->heads, s->query_count, s->value_dim, NULL, &t[3]));
    const clattn_attention_args args = {
        .struct_size = sizeof args, .query = &t[0], .key = &t[1], .value = &t[2], .output = &t[3]};
    CLA_TRY(clattn_plan_run(plan, &args));
    return clattn_buffer_download(t[3].buffer, 0, t[3].buffer->bytes, output);
}

clattn_status clattn_attend(clattn_context *context, const clattn_attention_desc *desc,
                            const void *query, const void *key, const void *value, void *output) {
    CLA_NOT_NULL(query);
    CLA_NOT_NULL(key);
    CLA_NOT_NULL(value);
    CLA_NOT_NULL(output);
    clattn_plan *plan;
    clattn_tensor tensors[4] = {0};
    CLA_TRY(clattn_plan_create(context, desc, &plan));
    const clattn_status status = run(plan, (const void *[]){query, key, value}, output, tensors);
    for (size_t i = 0; i < CLA_COUNT(tensors); i++)
        clattn_buffer_destroy(tensors[i].buffer);
    clattn_plan_destroy(plan);
    return status;
}
