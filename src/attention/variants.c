#include "attention/variants.h"

#include <inttypes.h>

#include "base/arith.h"
#include "base/dtype.h"

extern const cla_source cla_tile_cpu_cl, cla_tile_gpu_cl, cla_tile_mma_cl;
extern const cla_source cla_row_cpu_cl, cla_row_gpu_cl;

#define DECLINE_UNLESS(condition, ...) CLA_CHECK(condition, CLATTN_ERROR_UNSUPPORTED, __VA_ARGS__)

/* Few sizes mean few programs to compile. */
static int padded(int64_t dim, int multiple) {
    return (int)cla_round_up(cla_round_up(dim, dim <= 128 ? 16 : 64), multiple);
}

cla_tile cla_tile_of(const cla_spec *spec, int queries, int keys, int group_size) {
    return (cla_tile){queries, keys, group_size, padded(spec->key_dim, 1),
                      padded(spec->value_dim, 1)};
}

static clattn_status no_tile_fits(const cla_device *device, const cla_spec *spec) {
    return CLA_FAIL(CLATTN_ERROR_UNSUPPORTED,
                    "no tile for head sizes %" PRId64 " and %" PRId64
                    " fits in %d work-items and %" PRId64 " bytes of local memory",
                    spec->key_dim, spec->value_dim, device->max_group, device->local_bytes);
}

static clattn_status fit_tile_cpu(const cla_device *device, const cla_spec *spec, cla_tile *tile) {
    DECLINE_UNLESS(device->is_cpu, "it needs a CPU device");
    *tile = cla_tile_of(spec, 256, 64, 1);
    return CLATTN_OK;
}

static clattn_status fit_row_cpu(const cla_device *device, const cla_spec *spec, cla_tile *tile) {
    DECLINE_UNLESS(device->is_cpu, "it needs a CPU device");
    *tile = cla_tile_of(spec, 64, device->vector_width, 1);
    return CLATTN_OK;
}

static clattn_status fit_row_gpu(const cla_device *device, const cla_spec *spec, cla_tile *tile) {
    const int items = (int)cla_min(32, device->max_group);
    *tile = cla_tile_of(spec, 1, items, items);
    return CLATTN_OK;
}

/* The size of `Shared` in tile_gpu.cl. */
static int64_t tile_gpu_bytes(cla_tile t) {
    const int64_t queries = t.queries, keys = t.keys;
    return 4 * (queries * (t.key_dim + 4) + cla_max(keys * (t.key_dim + 4), queries * (keys + 4)) +
                keys * (t.value_dim + 4) + queries * keys / 4);
}

static clattn_status fit_tile_gpu(const cla_device *device, const cla_spec *spec, cla_tile *tile) {
    /* Queries, keys and work-items, fastest first. */
    static const int shapes[][3] = {{64, 32, 128}, {48, 32, 96}, {32, 32, 64}, {32, 16, 64},
                                    {32, 16, 32},  {16, 16, 32}, {16, 16, 64}, {8, 16, 32},
                                    {16, 8, 32},   {8, 8, 16},   {4, 4, 4}};
    const int most_sums = 64; /* Per item, to stay in registers; the last shape may spill. */
    for (size_t i = 0; i < CLA_COUNT(shapes); i++) {
        *tile = cla_tile_of(spec, shapes[i][0], shapes[i][1], shapes[i][2]);
        tile->value_dim = padded(spec->value_dim, tile->keys);
        if (tile->group_size <= device->max_group && tile_gpu_bytes(*tile) <= device->local_bytes &&
            (tile->queries * tile->value_dim <= most_sums * tile->group_size ||
             i + 1 == CLA_COUNT(shapes)))
            return CLATTN_OK;
    }
    return no_tile_fits(device, spec);
}

static clattn_status fit_mma(const cla_device *device, const cla_spec *spec, int64_t other_bytes,
                             cla_tile *tile) {
    const int64_t size = (int64_t)cla_dtype_bytes(spec->dtype);
    *tile = cla_tile_of(spec, 64, 64, 128);
    /* A lane holds, for each band of 16 queries, this many words of them and of their outputs. */
    const int64_t band_words = tile->key_dim * size / 8 + tile->value_dim / 2;
    const int64_t row_bytes = (tile->key_dim + tile->value_dim) * size + 32;
    DECLINE_UNLESS(band_words <= 128,
                   "head sizes %" PRId64 " and %" PRId64 " overflow its registers", spec->key_dim,
                   spec->value_dim);
    if (band_words <= 48 && size == 2)
        tile->queries = 128;
    /* Each of these would spill registers with 64 keys. */
    if (size == 4 || cla_spec_has_terms(spec) ||
        (tile->queries == 128 && device->nvidia_sm / 10 == 8))
        tile->keys = 32;
    while (tile->keys >= 16 && 2 * row_bytes * tile->keys + other_bytes > device->local_bytes)
        tile->keys /= 2;
    return tile->keys >= 16 && tile->group_size <= device->max_group ? CLATTN_OK
                                                                     : no_tile_fits(device, spec);
}

static clattn_status fit_tile_mma(const cla_device *device, const cla_spec *spec, cla_tile *tile) {
    DECLINE_UNLESS(device->nvidia_sm >= 80,
                   "it needs an NVIDIA GPU of compute capability 8.0 or more");
    return fit_mma(device, spec, 0, tile);
}

static clattn_status fit_emulated(const cla_device *device, const cla_spec *spec, cla_tile *tile) {
    const int64_t mailboxes = INT64_C(128) * 6 * 4;
    return fit_mma(device, spec, mailboxes, tile);
}

const cla_variant cla_variants[] = {
    {"tile_cpu", &cla_tile_cpu_cl, fit_tile_cpu, .least_queries = 8},
    {"row_cpu", &cla_row_cpu_cl, fit_row_cpu, .by_rows = true, .splits_keys = true},
    {"tile_mma", &cla_tile_mma_cl, fit_tile_mma, .gpu_shape = true, .splits_keys = true},
    {"tile_gpu", &cla_tile_gpu_cl, fit_tile_gpu, .least_queries = 4, .gpu_shape = true,
     .splits_keys = true},
    {"row_gpu", &cla_row_gpu_cl, fit_row_gpu, .gpu_shape = true, .by_rows = true,
     .splits_keys = true},
    {"tile_mma_emulated", &cla_tile_mma_cl, fit_emulated, .gpu_shape = true, .splits_keys = true,
     .emulated = true},
    {0}};

const char *clattn_kernel_name(int32_t index) {
    return index >= 0 && (size_t)index < CLA_COUNT(cla_variants) ? cla_variants[index].name : NULL;
}

cla_options cla_score_options(const cla_device *device, const cla_spec *spec, bool gpu_shape) {
    cla_options options = cla_lane_options(device, gpu_shape, spec->dtype);
    cla_define(&options, "SCORE_KIND", spec->score.kind);
    cla_define(&options, "TERMS", cla_spec_has_terms(spec));
    return options;
}

cla_options cla_tile_options(cla_options options, cla_tile tile) {
    cla_define(&options, "KEY_DIM", tile.key_dim);
    cla_define(&options, "VALUE_DIM", tile.value_dim);
    cla_define(&options, "TILE_QUERIES", tile.queries);
    cla_define(&options, "TILE_KEYS", tile.keys);
    return options;
}
