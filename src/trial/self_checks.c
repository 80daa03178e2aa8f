#include "trial/self_checks.h"

#include "clattn/clattn_layer.h"
#include "net/kernels.h"
#include "ops/product.h"
#include "runtime/choice.h"

#define HEAD 64

static clattn_status plan(clattn_context *context, clattn_attention_desc desc) {
    clattn_plan *made;
    desc.struct_size = sizeof desc;
    desc.key_dim = HEAD;
    const clattn_status status = clattn_plan_create(context, &desc, &made);
    clattn_plan_destroy(made);
    return status;
}

static clattn_status attend_in(clattn_context *context, int dtype) {
    return plan(context,
                (clattn_attention_desc){.query_count = 1024, .dtype = (clattn_dtype)dtype});
}

static clattn_status attend_at(clattn_context *context, int precision) {
    return plan(context, (clattn_attention_desc){.query_count = 1024, .precision = precision});
}

static clattn_status attend_with(clattn_context *context, int uses) {
    return plan(context, (clattn_attention_desc){.query_count = 1024, .uses = (uint32_t)uses});
}

static clattn_status attend_from_few(clattn_context *context, int queries) {
    return plan(context, (clattn_attention_desc){.query_count = queries, .key_count = 1 << 16});
}

static clattn_status make_layer(clattn_context *context, int flags) {
    static const float zeros[HEAD * HEAD];
    const clattn_linear linear = {sizeof linear, zeros, zeros};
    const clattn_attention_desc attention = {.struct_size = sizeof attention,
                                             .query_count = 1024,
                                             .key_dim = HEAD,
                                             .uses = CLATTN_USE_BACKWARD};
    const clattn_layer_desc desc = {sizeof desc, &attention, HEAD,
                                    HEAD,        &linear,    &linear,
                                    &linear,     &linear,    .flags = (uint64_t)flags};
    clattn_layer *layer;
    const clattn_status status = clattn_layer_create(context, &desc, &layer);
    clattn_layer_destroy(layer);
    return status;
}

static clattn_status make_product_plan(clattn_context *context, int precision) {
    cla_product_plan product = {.context = context, .precision = precision};
    const clattn_status status = cla_product_plan_init(&product, NULL);
    cla_product_plan_release(&product);
    return status;
}

static clattn_status make_speech_kernels(clattn_context *context, int unused) {
    (void)unused;
    return cla_check_row_programs(context);
}

static clattn_status check_loops(clattn_context *context, int unused) {
    (void)unused;
    return cla_check_loops(context);
}

const report_step self_checks[] = {
    {"long loops", check_loops, 0},
    {"attention in f32", attend_in, CLATTN_F32},
    {"attention in f16", attend_in, CLATTN_F16},
    {"attention in bf16", attend_in, CLATTN_BF16},
    {"attention at 16 bits", attend_at, 16},
    {"attention at 8 bits", attend_at, 8},
    {"attention from one query", attend_from_few, 1},
    {"attention's weights", attend_with, CLATTN_USE_WEIGHTS},
    {"gradients", attend_with, CLATTN_USE_BACKWARD},
    {"gradients with score terms", attend_with, CLATTN_USE_BACKWARD | CLATTN_USE_SLOPES},
    {"the matrix product", make_product_plan, 8},
    {"the layer", make_layer, CLATTN_LAYER_ROTARY | CLATTN_LAYER_MEAN_POOL},
    {"the speech kernels", make_speech_kernels, 0},
    {0}};
