#include "attention/spec.h"

#include <inttypes.h>
#include <math.h>

#include "attention/graph.h"
#include "base/arith.h"
#include "base/dtype.h"

/* A reach of `count` runs of `size` positions. */
static clattn_status read_reach(const char *name, int64_t count, int64_t size, int *reach) {
    CLA_REQUIRE(count >= CLATTN_UNBOUNDED,
                "%s is %" PRId64 "; it must be 0 or more, or %d for no limit", name, count,
                CLATTN_UNBOUNDED);
    const int64_t most = MASK_FAR / size;
    *reach = (int)((count == CLATTN_UNBOUNDED ? most : cla_min(count, most)) * size);
    return CLATTN_OK;
}

static clattn_status read_window(const clattn_mask *given, Mask *mask) {
    const int64_t step = given->window_dilation ? given->window_dilation : 1;
    CLA_TRY(cla_check_range("the window's dilation", step, 1, CLA_MAX_COUNT));
    mask->dilation = step > 1 ? (int)step : 0;
    CLA_TRY(read_reach("the window's left side", given->window_left, step, &mask->left));
    return read_reach("the window's right side", given->window_right, step, &mask->right);
}

static clattn_status read_grid(const clattn_mask *given, cla_spec *spec) {
    CLA_TRY(cla_check_range("the grid's height", given->grid_height, 1, CLA_MAX_COUNT));
    CLA_TRY(cla_check_range("the grid's width", given->grid_width, 1, CLA_MAX_COUNT));
    CLA_TRY(cla_check_range("the grid's radius", given->grid_radius, 0, CLA_MAX_COUNT));
    CLA_REQUIRE(given->grid_height * given->grid_width == spec->key_count,
                "a grid of %" PRId64 " x %" PRId64 " pixels does not match %" PRId64 " keys",
                given->grid_height, given->grid_width, spec->key_count);
    spec->mask.grid_width = (int)given->grid_width;
    spec->mask.grid_radius = (int)cla_min(given->grid_radius, given->grid_width);
    return read_reach("the grid's radius", given->grid_radius, given->grid_width,
                      &spec->mask.grid_reach);
}

static clattn_status read_graph(const clattn_graph *graph, cla_spec *spec) {
    CLA_REQUIRE(graph->context == spec->context, "the graph belongs to another context");
    CLA_REQUIRE(graph->query_count == spec->query_count && graph->key_count == spec->key_count,
                "the graph has %" PRId64 " queries and %" PRId64
                " keys, but the attention has %" PRId64 " and %" PRId64,
                graph->query_count, graph->key_count, spec->query_count, spec->key_count);
    spec->graph = graph;
    return CLATTN_OK;
}

static clattn_status read_mask(const clattn_mask *from, cla_spec *spec) {
    clattn_mask given;
    CLA_TRY(cla_read_struct(&given, sizeof given, from, "the mask"));
    CLA_TRY(cla_check_range("the mask's flags", (int64_t)given.flags, 0, 2 * CLATTN_MASK_GRID - 1));
    CLA_TRY(cla_check_range("global_count", given.global_count, 0, CLA_MAX_COUNT));
    /* A size without its flag would silently give dense attention. */
    CLA_REQUIRE(given.flags & CLATTN_MASK_WINDOW || !(given.window_left | given.window_right),
                "the mask has a window's size, but not the flag CLATTN_MASK_WINDOW");
    CLA_REQUIRE(given.flags & CLATTN_MASK_CHUNK || !(given.chunk_size | given.chunk_left),
                "the mask has a chunk's size, but not the flag CLATTN_MASK_CHUNK");
    CLA_REQUIRE(given.flags & CLATTN_MASK_GRID || !(given.grid_height | given.grid_width),
                "the mask has a grid's size, but not the flag CLATTN_MASK_GRID");
    CLA_REQUIRE(given.flags & CLATTN_MASK_WINDOW || !given.window_dilation ||
                    given.window_dilation == 1,
                "the mask has a window's dilation, but not the flag CLATTN_MASK_WINDOW");
    Mask *mask = &spec->mask;
    *mask = (Mask){.query_count = (int)spec->query_count,
                   .key_count = (int)spec->key_count,
                   .causal = (given.flags & CLATTN_MASK_CAUSAL) != 0,
                   .has_local = !given.graph || given.flags & ~(uint64_t)CLATTN_MASK_CAUSAL,
                   .left = MASK_FAR,
                   .right = MASK_FAR,
                   .global_count = (int)given.global_count};
    if (given.flags & CLATTN_MASK_WINDOW)
        CLA_TRY(read_window(&given, mask));
    if (given.flags & CLATTN_MASK_CHUNK) {
        CLA_TRY(cla_check_range("the chunk size", given.chunk_size, 1, CLA_MAX_COUNT));
        mask->chunk = (int)given.chunk_size;
        CLA_TRY(read_reach("the count of left chunks", given.chunk_left, given.chunk_size,
                           &mask->chunk_reach));
    }
    if (given.flags & CLATTN_MASK_GRID)
        CLA_TRY(read_grid(&given, spec));
    return given.graph ? read_graph(given.graph, spec) : CLATTN_OK;
}

static clattn_status read_score(const clattn_score *from, cla_spec *spec) {
    clattn_score *score = &spec->score;
    CLA_TRY(cla_read_struct(score, sizeof *score, from, "the score"));
    CLA_TRY(cla_check_range("the score's kind", score->kind, 0, CLATTN_SCORE_GATV2));
    CLA_TRY(cla_check_range("the score's flags", (int64_t)score->flags, 0,
                            2 * CLATTN_SCORE_NEGATIVE_SLOPE - 1));
    /* The flags are needed only to ask for zero. */
    if (!(score->flags & CLATTN_SCORE_SCALE) && score->scale == 0)
        score->scale = score->kind == CLATTN_SCORE_DOT ? 1 / sqrtf((float)spec->key_dim) : 1;
    if (!(score->flags & CLATTN_SCORE_NEGATIVE_SLOPE) && score->negative_slope == 0)
        score->negative_slope = 0.2F;
    CLA_REQUIRE(isfinite(score->scale), "the scale is %g; it must be finite", score->scale);
    CLA_REQUIRE(isfinite(score->negative_slope), "the negative slope is %g; it must be finite",
                score->negative_slope);
    CLA_REQUIRE(isfinite(score->soft_cap * 2) && score->soft_cap >= 0,
                "the soft cap is %g; it must be finite and positive, or 0 for none",
                score->soft_cap);
    return CLATTN_OK;
}

static clattn_status read_precision(int64_t bits, cla_spec *spec) {
    CLA_REQUIRE(bits == 0 || bits == 32 || bits == 16 || bits == 8,
                "the precision is %" PRId64 " bits; it must be 32, 16 or 8", bits);
    /* Weights and gradients come from scores that are computed again, and must be the same. */
    const bool has_f32 = spec->dtype == CLATTN_F32 || spec->uses & CLATTN_USE_DISTANCE_KEYS;
    const bool may_round = has_f32 && !(spec->uses & (CLATTN_USE_WEIGHTS | CLATTN_USE_BACKWARD));
    spec->precision = bits && may_round ? (int)bits : 32;
    return CLATTN_OK;
}

static clattn_status check_sizes(const cla_spec *spec) {
    CLA_TRY(cla_check_range("the batch size", spec->batch, 1, CLA_MAX_COUNT));
    CLA_TRY(cla_check_range("the number of heads", spec->heads, 1, CLA_MAX_COUNT / spec->batch));
    CLA_TRY(cla_check_range("the number of key heads", spec->key_heads, 1, spec->heads));
    CLA_REQUIRE(spec->heads % spec->key_heads == 0,
                "%" PRId64 " key heads do not divide %" PRId64 " query heads", spec->key_heads,
                spec->heads);
    CLA_TRY(cla_check_range("the number of queries", spec->query_count, 1, CLA_MAX_COUNT));
    CLA_TRY(cla_check_range("the number of keys", spec->key_count, 1, CLA_MAX_COUNT));
    CLA_TRY(cla_check_range("the key size", spec->key_dim, 1, CLA_MAX_DIM));
    return cla_check_range("the value size", spec->value_dim, 1, CLA_MAX_DIM);
}

clattn_status cla_spec_read(clattn_context *context, const clattn_attention_desc *desc,
                            cla_spec *spec) {
    clattn_attention_desc d;
    CLA_REQUIRE(context && desc, "the %s is NULL", context ? "attention descriptor" : "context");
    CLA_TRY(cla_read_struct(&d, sizeof d, desc, "the attention descriptor"));
    const int64_t heads = d.heads ? d.heads : 1;
    *spec = (cla_spec){.context = context,
                       .batch = d.batch ? d.batch : 1,
                       .heads = heads,
                       .key_heads = d.key_heads ? d.key_heads : heads,
                       .query_count = d.query_count,
                       .key_count = d.key_count ? d.key_count : d.query_count,
                       .key_dim = d.key_dim,
                       .value_dim = d.value_dim ? d.value_dim : d.key_dim,
                       .dtype = d.dtype,
                       .uses = d.uses,
                       .kernel = d.kernel};
    CLA_TRY(check_sizes(spec));
    CLA_REQUIRE((unsigned)d.dtype <= CLATTN_BF16, "attention takes f32, f16 or bf16, not %s",
                cla_dtype_name(d.dtype));
    CLA_TRY(cla_check_range("uses", d.uses, 0, 2 * CLATTN_USE_DROPOUT - 1));
    CLA_TRY(read_precision(d.precision, spec));
    CLA_TRY(read_mask(d.mask, spec));
    return read_score(d.score, spec);
}

clattn_status cla_spec_scratch(const cla_spec *spec, int64_t count, clattn_buffer **buffer) {
    if (!spec->tally)
        return cla_buffer_zeros(spec->context, count, buffer);
    const uint64_t bytes = (uint64_t)cla_times(count, sizeof(float));
    *spec->tally = bytes > UINT64_MAX - *spec->tally ? UINT64_MAX : *spec->tally + bytes;
    return CLATTN_OK;
}

bool cla_spec_has_biases(const cla_spec *spec) {
    const uint32_t biases =
        CLATTN_USE_BIAS | CLATTN_USE_VISIBLE | CLATTN_USE_SLOPES | CLATTN_USE_DISTANCE_BIAS;
    /* Tensor cores scale a row's largest score after finding it, which needs a positive scale. */
    return spec->uses & biases || spec->score.soft_cap > 0 || spec->score.scale <= 0;
}

int64_t cla_keys_per_tile(Mask mask, int64_t tile_queries) {
    int64_t local = mask.has_local ? (int64_t)mask.left + mask.right : 0;
    if (mask.chunk)
        local = cla_min(local, (int64_t)mask.chunk_reach + 2 * (int64_t)mask.chunk);
    if (mask.grid_width)
        local = cla_min(local, 2 * ((int64_t)mask.grid_reach + mask.grid_width));
    return cla_min(mask.key_count, local + tile_queries + mask.global_count);
}
