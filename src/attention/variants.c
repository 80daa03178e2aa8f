#include "attention/variants.h"

#include <inttypes.h>
#include <math.h>

#include "base/arith.h"
#include "base/dtype.h"

extern const cla_source cla_tile_bf16_cl, cla_tile_cpu_cl, cla_tile_gpu_cl, cla_tile_mma_cl;
extern const cla_source cla_tile_int16_cl, cla_row_cpu_cl, cla_row_gpu_cl, cla_row_plain_cl;

/* Few sizes mean few programs to compile. */
static int padded(int64_t dim, int multiple) {
    return (int)cla_round_up(cla_round_up(dim, dim <= 128 ? 16 : 64), multiple);
}

cla_tile cla_tile_of(const cla_spec *spec, int queries, int keys, int group_size) {
    return (cla_tile){
        queries, keys, group_size, padded(spec->key_dim, 1), padded(spec->value_dim, 1), 0};
}

clattn_status cla_check_fit(const cla_device *device, const cla_spec *spec, const cla_tile *tile,
                            int64_t local_bytes) {
    CLA_DECLINE_UNLESS(tile->group_size <= device->max_group && local_bytes <= device->local_bytes,
                       "no tile for head sizes %" PRId64 " and %" PRId64
                       " fits in %d work-items and %" PRId64 " bytes of local memory",
                       spec->key_dim, spec->value_dim, device->max_group, device->local_bytes);
    return CLATTN_OK;
}

static const cla_tile_shape cpu_shapes[] = {{256, 128, 1}, {512, 64, 1}, {128, 64, 1},
                                            {256, 64, 1},  {256, 32, 1}, {512, 128, 1},
                                            {64, 64, 1},   {0}};
static const cla_tile_shape row_cpu_shapes[] = {{64, 0, 1}, {0}};

static clattn_status fit_cpu(const cla_device *device, const cla_spec *spec, cla_tile *tile) {
    (void)spec, (void)tile;
    CLA_DECLINE_UNLESS(device->is_cpu, "it needs a CPU device");
    return CLATTN_OK;
}

/* Its strips are three vectors wide. */
static clattn_status fit_tile_cpu(const cla_device *device, const cla_spec *spec, cla_tile *tile) {
    tile->queries = (int)cla_round_up(tile->queries, INT64_C(3) * device->vector_width);
    return fit_cpu(device, spec, tile);
}

static clattn_status fit_bf16(const cla_device *device, const cla_spec *spec, cla_tile *tile) {
    CLA_DECLINE_UNLESS(device->cpu_features & CLA_CPU_AVX512_BF16,
                       "it needs a CPU with AVX512-BF16");
    CLA_DECLINE_UNLESS(device->driver == CLA_DRIVER_POCL,
                       "it needs a driver that takes its assembly, as PoCL does");
    CLA_DECLINE_UNLESS(spec->dtype == CLATTN_BF16, "it takes bf16 only");
    tile->key_dim = padded(spec->key_dim, 32);
    return CLATTN_OK;
}

/* A block's weights share 15 bits, which more than 64 keys would spread too thin for a precision
 * of 16. */
static const cla_tile_shape int16_shapes[] = {{384, 64, 1}, {256, 64, 1}, {128, 64, 1}, {0}};

static const cla_tile_shape int8_shapes[] = {{512, 128, 1}, {384, 64, 1}, {128, 64, 1}, {0}};

static clattn_status fit_int16(const cla_device *device, const cla_spec *spec, cla_tile *tile) {
    CLA_TRY(fit_cpu(device, spec, tile));
    CLA_DECLINE_UNLESS(spec->precision < 32 && spec->dtype == CLATTN_F32,
                       "it takes f32 at a precision below 32, with no weights or gradients");
    tile->key_dim = padded(spec->key_dim, 2 * device->vector_width);
    return CLATTN_OK;
}

/* Without its assembly it is no faster than f32. */
static bool int16_suits(const cla_spec *spec) {
    const cla_device *device = &spec->context->device;
    return spec->precision < 32 && spec->dtype == CLATTN_F32 && device->driver == CLA_DRIVER_POCL &&
           device->cpu_features & CLA_CPU_SSSE3;
}

static void define_int16(const cla_device *device, const cla_spec *spec, cla_tile tile,
                         cla_options *options) {
    (void)spec;
    cla_define(options, "KEY_LIMIT", (int64_t)sqrt((double)INT32_MAX / tile.key_dim));
    cla_define(options, "VNNI",
               device->cpu_features & CLA_CPU_AVX512_VNNI                             ? 512
               : device->cpu_features & CLA_CPU_AVX_VNNI && device->vector_width == 8 ? 256
                                                                                      : 0);
}

static clattn_status fit_int8(const cla_device *device, const cla_spec *spec, cla_tile *tile) {
    CLA_TRY(fit_int16(device, spec, tile));
    CLA_DECLINE_UNLESS(spec->precision == 8, "it takes a precision of 8");
    return CLATTN_OK;
}

static bool int8_suits(const cla_spec *spec) {
    return spec->precision == 8 && int16_suits(spec);
}

static void define_int8(const cla_device *device, const cla_spec *spec, cla_tile tile,
                        cla_options *options) {
    define_int16(device, spec, tile, options);
    cla_define(options, "BYTE_SCORES", 1);
}

static void define_mma(const cla_device *device, const cla_spec *spec, cla_tile tile,
                       cla_options *options) {
    (void)device, (void)tile;
    cla_define(options, "ROUNDED", spec->precision < 32);
}

static const cla_tile_shape row_gpu_shapes[] = {
    {1, 32, 32}, {1, 16, 16}, {1, 4, 4}, {1, 1, 1}, {0}};

static const cla_tile_shape plain_shapes[] = {{32, 32, 32}, {1, 32, 1}, {0}};

static clattn_status fit_row_gpu(const cla_device *device, const cla_spec *spec, cla_tile *tile) {
    return cla_check_fit(device, spec, tile, 0);
}

static const cla_tile_shape gpu_shapes[] = {
    {64, 32, 128}, {48, 32, 96},  {32, 32, 64},  {32, 32, 128},  {32, 16, 64}, {32, 16, 32},
    {16, 16, 32},  {16, 16, 64},  {8, 16, 32},   {16, 8, 32},    {8, 8, 16},   {4, 4, 4},
    {64, 32, 64},  {64, 32, 256}, {64, 64, 256}, {128, 32, 256}, {0}};

/* The size of `Shared` in tile_gpu.cl. */
static int64_t tile_gpu_bytes(const cla_spec *spec, cla_tile t) {
    const int64_t queries = t.queries, keys = t.keys;
    const int64_t slices = spec->uses & CLATTN_USE_DISTANCE_KEYS ? (2 * queries + keys) * 20 : 0;
    return 4 * (slices + queries * (t.key_dim + 4) +
                cla_max(keys * (t.key_dim + 4), queries * (keys + 4)) + keys * (t.value_dim + 4) +
                queries * keys / 4);
}

static clattn_status fit_tile_gpu(const cla_device *device, const cla_spec *spec, cla_tile *tile) {
    /* An item's outputs and scores, to stay in registers; the smallest shape may spill. */
    const int most_sums = spec->uses & CLATTN_USE_DISTANCE_KEYS ? 40 : device->nvidia_sm ? 72 : 48;
    tile->value_dim = padded(spec->value_dim, tile->keys);
    CLA_DECLINE_UNLESS(tile->queries * (tile->value_dim + tile->keys) <=
                               most_sums * tile->group_size ||
                           tile->queries == 4,
                       "no tile for the value size %" PRId64 " fits the device", spec->value_dim);
    return cla_check_fit(device, spec, tile, tile_gpu_bytes(spec, *tile));
}

static const cla_tile_shape mma_shapes[] = {{128, 64, 128}, {128, 32, 128}, {64, 64, 128},
                                            {64, 32, 128},  {64, 16, 128},  {128, 64, 256},
                                            {128, 32, 256}, {256, 64, 256}, {0}};

#define MOST_PARKED                                                                                \
    15 /* With a block of 17 KB, this fills the 48 KB that NVIDIA gives a kernel.                  \
        */

/* Whether the program has more to keep in registers than a tile and its softmax. */
static bool has_extras(const cla_spec *spec) {
    return cla_spec_has_biases(spec) ||
           spec->uses & (CLATTN_USE_DROPOUT | CLATTN_USE_BLOCK_TABLE | CLATTN_USE_SINKS);
}

/* The limits are those below which NVIDIA's assembler spills nothing, as check_offline.py finds.
 * Two fragments of queries halve the loads from local memory, so they come first. */
static bool fits_registers(const cla_device *device, const cla_spec *spec, cla_tile *tile) {
    const int size = (int)cla_dtype_bytes(spec->dtype);
    /* A lane's registers for each fragment of 16 queries. */
    const int query_words = tile->key_dim * size / 8, words = query_words + tile->value_dim / 2;
    const bool has_distances = spec->uses & CLATTN_USE_DISTANCE_KEYS;
    const bool takes_64_keys = size == 2 && words <= 96 && !cla_spec_has_biases(spec);
    if (tile->queries != tile->group_size) {
        const bool is_crowded = words > 96 && (has_distances || has_extras(spec));
        tile->parked = words <= 96 ? 0 : lesser(query_words / (is_crowded ? 4 : 8), MOST_PARKED);
        return words <= 128 && tile->keys <= (takes_64_keys ? 64 : is_crowded ? 16 : 32);
    }
    if (size == 4 || has_distances)
        return false;
    if (words <= 48)
        return tile->keys < 64 || (takes_64_keys && device->nvidia_sm / 10 != 8);
    tile->parked = lesser(query_words / 2, MOST_PARKED);
    return query_words <= 32 && tile->value_dim <= 128 && tile->keys < 64 && !has_extras(spec);
}

int64_t cla_mma_block_bytes(const cla_spec *spec, const cla_tile *tile) {
    const int64_t size = (int64_t)cla_dtype_bytes(spec->dtype);
    return tile->keys * ((tile->key_dim + tile->value_dim) * size + 32);
}

static clattn_status fit_mma(const cla_device *device, const cla_spec *spec, int item_bytes,
                             cla_tile *tile) {
    CLA_DECLINE_UNLESS(fits_registers(device, spec, tile),
                       "head sizes %" PRId64 " and %" PRId64
                       " overflow its registers or local memory",
                       spec->key_dim, spec->value_dim);
    const int64_t own_bytes = (int64_t)(16 * tile->parked + item_bytes) * tile->group_size;
    return cla_check_fit(device, spec, tile, cla_mma_block_bytes(spec, tile) + own_bytes);
}

static clattn_status fit_tile_mma(const cla_device *device, const cla_spec *spec, cla_tile *tile) {
    CLA_DECLINE_UNLESS(device->nvidia_sm >= 80,
                       "it needs an NVIDIA GPU of compute capability 8.0 or more");
    return fit_mma(device, spec, 0, tile);
}

static clattn_status fit_emulated(const cla_device *device, const cla_spec *spec, cla_tile *tile) {
    return fit_mma(device, spec, CLA_MAILBOX_BYTES, tile);
}

const cla_attention_variant cla_variants[] = {
    {{"tile_bf16", &cla_tile_bf16_cl, .shapes = cpu_shapes},
     fit_bf16,
     .least_queries = 8,
     .draws_tickets = true},
    {{"tile_int8", &cla_tile_int16_cl, .shapes = int8_shapes},
     fit_int8,
     define_int8,
     int8_suits,
     .least_queries = 8,
     .draws_tickets = true,
     .rounds_to_8 = true},
    {{"tile_int16", &cla_tile_int16_cl, .shapes = int16_shapes},
     fit_int16,
     define_int16,
     int16_suits,
     .least_queries = 8,
     .draws_tickets = true},
    {{"tile_cpu", &cla_tile_cpu_cl, .shapes = cpu_shapes},
     fit_tile_cpu,
     .least_queries = 8,
     .draws_tickets = true},
    {{"row_cpu", &cla_row_cpu_cl, .shapes = row_cpu_shapes},
     fit_cpu,
     .by_rows = true,
     .splits_keys = true},
    {{"tile_mma", &cla_tile_mma_cl, mma_shapes, .gpu_shape = true},
     fit_tile_mma,
     define_mma,
     .splits_keys = true},
    {{"tile_gpu", &cla_tile_gpu_cl, gpu_shapes, .gpu_shape = true},
     fit_tile_gpu,
     .least_queries = 4,
     .splits_keys = true},
    {{"row_gpu", &cla_row_gpu_cl, row_gpu_shapes, .gpu_shape = true},
     fit_row_gpu,
     .by_rows = true,
     .splits_keys = true},
    {{"row_plain", &cla_row_plain_cl, plain_shapes, .gpu_shape = true},
     fit_row_gpu,
     .by_rows = true,
     .plain = true,
     .splits_keys = true},
    {{"tile_mma_emulated", &cla_tile_mma_cl, mma_shapes, .gpu_shape = true, .emulated = true},
     fit_emulated,
     define_mma,
     .splits_keys = true},
    {.base = {0}}};

const char *clattn_kernel_name(int32_t index) {
    for (const cla_attention_variant *variant = cla_variants; variant->base.name; variant++)
        if (index >= 0 && !variant->base.emulated && index-- == 0)
            return variant->base.name;
    return NULL;
}

cla_options cla_score_options(const cla_device *device, const cla_spec *spec, bool gpu_shape) {
    cla_options options = cla_lane_options(device, gpu_shape, spec->dtype);
    cla_define(&options, "SCORE_KIND", spec->score.kind);
    cla_define(&options, "BIASES", cla_spec_has_biases(spec));
    cla_define(&options, "DISTANCE_KEYS", (spec->uses & CLATTN_USE_DISTANCE_KEYS) != 0);
    cla_define(&options, "SINKS", (spec->uses & CLATTN_USE_SINKS) != 0);
    cla_define(&options, "PAGED", (spec->uses & CLATTN_USE_BLOCK_TABLE) != 0);
    cla_define(&options, "DROPOUT", (spec->uses & CLATTN_USE_DROPOUT) != 0);
    return options;
}

cla_options cla_tile_options(cla_options options, cla_tile tile) {
    cla_define(&options, "KEY_DIM", tile.key_dim);
    cla_define(&options, "VALUE_DIM", tile.value_dim);
    cla_define(&options, "TILE_QUERIES", tile.queries);
    cla_define(&options, "TILE_KEYS", tile.keys);
    cla_define(&options, "PARKED", tile.parked);
    return options;
}
