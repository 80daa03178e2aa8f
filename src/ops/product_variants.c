#include "ops/product_variants.h"

#include <string.h>

#include "base/arith.h"

extern const cla_source cla_product_cpu_cl, cla_product_gpu_cl, cla_product_mma_cl;
extern const cla_source cla_product_plain_cl, cla_product_clblast_cl;

static const cla_product_variant *variant_of(const cla_candidate *candidate) {
    return (const cla_product_variant *)candidate->variant;
}

static int least_word_step(const cla_product_variant *variant) {
    return variant->word == WORD_F32 ? 1 : RUN_TERMS / TERMS_PER_WORD(variant->word);
}

static clattn_status find_instructions(const cla_device *device, int wanted, int *found) {
    const unsigned has = device->cpu_features;
    const unsigned vectors = device->vector_width == 16  ? CLA_CPU_AVX512
                             : device->vector_width == 8 ? CLA_CPU_AVX2
                                                         : CLA_CPU_SSSE3;
    *found = wanted == X86_VNNI && !(has & CLA_CPU_AVX512_VNNI) ? X86_AVX_VNNI : wanted;
    if (wanted == PLAIN)
        return CLATTN_OK;
    if (wanted == ARM_DOT) {
        CLA_DECLINE_UNLESS(has & CLA_CPU_ARM_DOT && device->vector_width == 4,
                           "it needs an Arm CPU with NEON's dot products");
        CLA_DECLINE_UNLESS(device->driver == CLA_DRIVER_POCL,
                           "it needs a driver that takes its assembly, as PoCL does");
        return CLATTN_OK;
    }
    CLA_DECLINE_UNLESS(has & vectors, "it needs an x86 CPU with SSSE3, AVX2 or AVX-512");
    CLA_DECLINE_UNLESS(wanted == X86 || has & CLA_CPU_AVX512_VNNI ||
                           (has & CLA_CPU_AVX_VNNI && device->vector_width == 8),
                       "it needs a CPU with VNNI");
    CLA_DECLINE_UNLESS(device->driver != CLA_DRIVER_OTHER,
                       "only PoCL and Intel's runtime are known to give it its instructions");
    /* The intrinsics' types have changed, and a wrong one aborts the process. */
    CLA_DECLINE_UNLESS(wanted == X86 || device->driver == CLA_DRIVER_POCL ||
                           strcmp(device->info.driver, "2026.22") >= 0,
                       "it needs Intel's runtime 2026.22 or later");
    return CLATTN_OK;
}

/* The register tile's rows and vectors, then a work-item's rows and vectors. */
static const cla_tile_shape cpu_shapes[] = {{6, 4, 96, 16},  {4, 4, 96, 16},
                                            {8, 2, 96, 16},  {6, 2, 96, 16},
                                            {4, 2, 96, 16},  {6, 2, 192, 16},
                                            {4, 2, 192, 16}, {6, 2, 48, 32},
                                            {4, 2, 48, 32},  {4, 3, 96, 18},
                                            {8, 3, 96, 12},  {6, 4, 48, 16},
                                            {6, 4, 192, 8},  {0}};

static clattn_status fit_cpu(const cla_device *device, cla_candidate *c, cla_product_tile *tile) {
    const cla_product_variant *variant = variant_of(c);
    const int step = c->shape[0], vectors = c->shape[1];
    const int spare =
        variant->instructions == X86 || variant->word == WORD_U8 ? vectors + 2 : vectors + 1;
    int instructions;
    CLA_DECLINE_UNLESS(device->is_cpu, "it needs a CPU device");
    CLA_TRY(find_instructions(device, variant->instructions, &instructions));
    CLA_DECLINE_UNLESS(step * vectors + spare <= device->vector_registers,
                       "its tile overflows the registers");
    *tile =
        (cla_product_tile){c->shape[2], c->shape[3] / vectors,    vectors * device->vector_width,
                           step,        least_word_step(variant), .lanes = device->vector_width};
    c->group_size = 1;
    c->options = cla_lane_options(device, false, CLATTN_F32);
    cla_define(&c->options, "INSTRUCTIONS", instructions);
    cla_define(&c->options, "STEP", step);
    cla_define(&c->options, "TILE_PANELS", tile->panels);
    return CLATTN_OK;
}

/* A tile's rows and channels, its work-items, and each one's runs of four channels. */
static const cla_tile_shape gpu_shapes[] = {{128, 128, 256, 2}, {128, 64, 256, 1}, {64, 64, 128, 1},
                                            {64, 64, 256, 1},   {64, 64, 64, 2},   {32, 32, 32, 1},
                                            {32, 32, 64, 1},    {16, 16, 16, 1},   {0}};

static clattn_status fit_slices(const cla_device *device, cla_candidate *c, cla_product_tile *tile,
                                int depth, int few_rows, int64_t local_bytes) {
    CLA_DECLINE_UNLESS(local_bytes <= device->local_bytes, "no tile fits in local memory");
    CLA_DECLINE_UNLESS(variant_of(c)->word != WORD_S8 ||
                           c->shape[2] * RUN_TERMS >= TERMS_PER_BLOCK(WORD_S8),
                       "its work-groups are too small to round a block");
    *tile = (cla_product_tile){c->shape[0], 1, c->shape[1], c->shape[0], depth, 1, few_rows};
    c->group_size = c->shape[2];
    c->options =
        cla_lane_options(device, true, variant_of(c)->word == WORD_F32 ? CLATTN_F32 : CLATTN_F16);
    cla_define(&c->options, "INSTRUCTIONS", variant_of(c)->instructions);
    cla_define(&c->options, "DEPTH", depth);
    cla_define(&c->options, "FEW_ROWS", few_rows);
    return CLATTN_OK;
}

static clattn_status fit_gpu(const cla_device *device, cla_candidate *c, cla_product_tile *tile) {
    const cla_product_variant *variant = variant_of(c);
    const int depth = 8, few_rows = 4, rows = c->shape[0], channels = c->shape[1];
    CLA_DECLINE_UNLESS(variant->instructions != INTEGER_DOT || device->has_integer_dot,
                       "it needs cl_khr_integer_dot_product");
    /* In 8 bits, an item holds a total beside each sum. */
    CLA_DECLINE_UNLESS(rows * channels <= (variant->word == WORD_S8 ? 32 : 64) * c->shape[2],
                       "its tile overflows the registers");
    const int64_t stage_words = INT64_C(2) * depth * (rows + 4 + channels);
    const int64_t share_words = INT64_C(4) * few_rows * c->shape[2];
    CLA_TRY(fit_slices(device, c, tile, depth, few_rows, 4 * cla_max(stage_words, share_words)));
    cla_define(&c->options, "CHANNEL_RUNS", c->shape[3]);
    if (variant->instructions == INTEGER_DOT)
        cla_define(&c->options, CLA_OPENCL_3, 1);
    return CLATTN_OK;
}

/* A tile's rows and channels, and its work-items. Three stages of 128 x 128 would take all of the
 * 48 KB that NVIDIA's OpenCL gives, and its driver needs a few bytes of that. */
static const cla_tile_shape mma_shapes[] = {{96, 128, 128}, {128, 128, 256}, {64, 128, 128},
                                            {128, 64, 128}, {64, 64, 128},   {0}};
static const cla_tile_shape emulated_mma_shapes[] = {{96, 64, 128}, {0}};

static clattn_status fit_mma(const cla_device *device, cla_candidate *c, cla_product_tile *tile) {
    const int depth = 16, mailbox_bytes = c->variant->emulated ? 24 * c->shape[2] : 0;
    const int64_t stage_bytes = INT64_C(4) * depth * (c->shape[0] + c->shape[1]);
    const int64_t stages = cla_max(
        cla_min((device->local_bytes - mailbox_bytes) / stage_bytes, c->variant->emulated ? 3 : 4),
        2);
    CLA_DECLINE_UNLESS(device->nvidia_sm >= 80 || c->variant->emulated,
                       "it needs an NVIDIA GPU of compute capability 8.0 or more");
    CLA_TRY(fit_slices(device, c, tile, depth, 16, stages * stage_bytes + mailbox_bytes));
    cla_define(&c->options, "STAGES", stages);
    cla_define(&c->options, "EMULATED", c->variant->emulated);
    return CLATTN_OK;
}

/* Work-items, each with one output channel. */
static const cla_tile_shape plain_shapes[] = {{32}, {8}, {1}, {0}};

static clattn_status fit_plain(const cla_device *device, cla_candidate *c, cla_product_tile *tile) {
    *tile = (cla_product_tile){1, 1, c->shape[0], 1, least_word_step(variant_of(c)), .lanes = 1};
    c->group_size = c->shape[0];
    c->options = cla_lane_options(device, true, CLATTN_F32);
    cla_define(&c->options, "INSTRUCTIONS", PLAIN);
    return CLATTN_OK;
}

static clattn_status fit_clblast(const cla_device *device, cla_candidate *c,
                                 cla_product_tile *tile) {
    *tile = (cla_product_tile){.rows = 1,
                               .panels = 1,
                               .row_step = 1,
                               .word_step = 1,
                               .lanes = device->is_cpu ? device->vector_width : 1};
    c->group_size = device->is_cpu ? 1 : cla_group_size(device, 128);
    c->options = cla_lane_options(device, !device->is_cpu, CLATTN_F32);
    return cla_clblast_fit(device, c);
}

static const cla_product_family cpu = {fit_cpu, .rounds_results = true},
                                gpu = {fit_gpu, .rounds_in_teams = true},
                                mma = {fit_mma, .rounds_in_teams = true},
                                plain = {.fit = fit_plain},
                                clblast = {fit_clblast, .is_clblast = true};

#define CPU(name, emulated) {name, &cla_product_cpu_cl, cpu_shapes, false, emulated}, &cpu
#define GPU(name, emulated) {name, &cla_product_gpu_cl, gpu_shapes, true, emulated}, &gpu
#define MMA(name, shapes, emulated) {name, &cla_product_mma_cl, shapes, true, emulated}, &mma
#define ANY(name) {name, &cla_product_plain_cl, plain_shapes, true, false}, &plain
#define CLBLAST(shapes) {"clblast", &cla_product_clblast_cl, shapes, true, false}, &clblast

/* A narrow format with no instructions of its own is slower than f32, and comes after it. */
/* clang-format off */
const cla_product_variant cla_product_variants[] = {
    {CPU("int8_vnni", false),           WORD_I8,  X86_VNNI},
    {CPU("int8_x86", false),            WORD_U8,  X86},
    {CPU("int8_arm", false),            WORD_I8,  ARM_DOT},
    {MMA("int8_mma", mma_shapes, false), WORD_S8, PLAIN},
    {GPU("int8_gpu", false),            WORD_S8,  INTEGER_DOT},
    {CPU("int16_vnni", false),          WORD_I16, X86_VNNI},
    {CPU("int16_x86", false),           WORD_I16, X86},
    {MMA("f16_mma", mma_shapes, false), WORD_F16, PLAIN},
    {GPU("f16_gpu", false),             WORD_F16, PLAIN},
    {CPU("f32_cpu", false),             WORD_F32, PLAIN},
    {CLBLAST(cla_clblast_cpu_shapes),   WORD_F32, PLAIN},
    {CLBLAST(cla_clblast_gpu_shapes),   WORD_F32, PLAIN},
    {CLBLAST(cla_clblast_plain_shapes), WORD_F32, PLAIN},
    {GPU("f32_gpu", false),             WORD_F32, PLAIN},
    {ANY("int8_plain"),                 WORD_I8,  PLAIN},
    {ANY("int16_plain"),                WORD_I16, PLAIN},
    {ANY("f32_plain"),                  WORD_F32, PLAIN},
    {CPU("int8_cpu_emulated", true),    WORD_I8,  PLAIN},
    {CPU("int8_x86_emulated", true),    WORD_U8,  PLAIN},
    {CPU("int16_cpu_emulated", true),   WORD_I16, PLAIN},
    {GPU("int8_gpu_emulated", true),    WORD_S8,  PLAIN},
    {MMA("int8_mma_emulated", emulated_mma_shapes, true), WORD_S8,  PLAIN},
    {MMA("f16_mma_emulated", emulated_mma_shapes, true),  WORD_F16, PLAIN},
    {.base = {0}}};
/* clang-format on */

/* A CPU that has tiles of its own gains nothing from a GPU's. A driver may offer integer dot
 * products that it only emulates. */
static bool suits(const void *job, const cla_variant *base) {
    const cla_product_plan *plan = job;
    const cla_product_variant *variant = (const cla_product_variant *)base;
    if (variant->family == &gpu && !plan->context->device.gpu_shapes)
        return false;
    if (variant->instructions == INTEGER_DOT && !plan->context->device.fast_signed_dot)
        return false;
    return cla_product_bits(variant) >= plan->precision &&
           !(plan->prefers_clblast && variant->family == &cpu && variant->word == WORD_F32);
}

static clattn_status fit_tile(const cla_device *device, cla_candidate *c, cla_product_tile *tile) {
    const cla_product_variant *variant = variant_of(c);
    snprintf(c->setting.subject, sizeof c->setting.subject, "%s/%d", variant->base.name,
             variant->family == &cpu ? 32 * device->vector_width : 32);
    CLA_TRY(variant->family->fit(device, c, tile));
    cla_define(&c->options, "WORD", variant->word);
    cla_define(&c->options, "TILE_ROWS", tile->rows);
    cla_define(&c->options, "PANEL", tile->panel);
    return CLATTN_OK;
}

static clattn_status fit(const void *job, const cla_device *device, cla_candidate *candidate) {
    (void)job;
    return fit_tile(device, candidate, &(cla_product_tile){0});
}

static clattn_status build(void *job, cla_candidate *c) {
    cla_product_plan *plan = job;
    plan->variant = variant_of(c);
    plan->setting = c->setting;
    CLA_TRY(fit_tile(&plan->context->device,
                     &(cla_candidate){c->context, c->variant, .shape = c->shape}, &plan->tile));
    CLA_TRY(cla_candidate_kernel(c, "pack", &plan->kernels[CLA_PACK]));
    if (plan->variant->word != WORD_F32)
        CLA_TRY(cla_candidate_kernel(c, "quantise", &plan->kernels[CLA_QUANTISE]));
    if (!plan->variant->family->is_clblast) {
        cla_kernel *multiply = &plan->kernels[CLA_MULTIPLY];
        CLA_TRY(cla_candidate_kernel(c, "multiply", multiply));
        if (plan->tile.few_rows)
            CLA_TRY(cla_candidate_kernel(c, "few_rows_multiply", &plan->kernels[CLA_MULTIPLY_FEW]));
        return plan->variant->family == &cpu ? cla_kernel_use_tickets(multiply) : CLATTN_OK;
    }
    CLA_TRY(cla_candidate_kernel(c, "unfold", &plan->kernels[CLA_UNFOLD]));
    CLA_TRY(cla_candidate_kernel(c, "finish_rows", &plan->kernels[CLA_FINISH_ROWS]));
    return cla_clblast_build(&plan->workspace, c);
}

static void release(void *job) {
    cla_product_plan_release(job);
}

const cla_operation cla_product = {.row_bytes = sizeof(cla_product_variant),
                                   .suits = suits,
                                   .fit = fit,
                                   .build = build,
                                   .check = cla_product_check,
                                   .release = release};

clattn_status cla_product_plan_init(cla_product_plan *plan, const char *forced) {
    const char *named = getenv("CLATTN_PRODUCT");
    if (!forced && named && *named) {
        const cla_product_variant *variant = cla_product_variants;
        while (variant->base.name && strcmp(variant->base.name, named) != 0)
            variant++;
        CLA_REQUIRE(variant->base.name,
                    "CLATTN_PRODUCT is '%s', which is no variant; `clattn devices` lists them",
                    named);
        forced = cla_product_bits(variant) >= plan->precision ? named : NULL;
    }
    return cla_choose(plan->context, &cla_product, cla_product_variants, forced, plan);
}

void cla_product_plan_release(cla_product_plan *plan) {
    for (int i = 0; i < CLA_PRODUCT_KERNELS; i++)
        cla_kernel_release(&plan->kernels[i]);
    clattn_buffer_destroy(plan->words);
    clattn_buffer_destroy(plan->hidden);
    cla_workspace_release(&plan->workspace);
    *plan = (cla_product_plan){plan->context, plan->precision,
                               .prefers_clblast = plan->prefers_clblast};
}
