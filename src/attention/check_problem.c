#include "attention/check_problem.h"

#include <math.h>

#include "attention/call.h"
#include "base/arith.h"
#include "base/dtype.h"

enum {
    OFFSET = 23,
    TABLE_ROWS = 57, /* Fewer than the window's distances, so that both ends are clamped. */
    PAGE = 7,        /* Rows. With a block table, the pages are stored last first. */
    EDGES_PER_QUERY = 8,
    HUB = 7,
    HUB_EDGES = 600 /* Two segments. */
};

const clattn_tensor *cla_part_tensor(const cla_check_problem *problem, int part) {
    return problem->host.parts[part].data ? &problem->tensors[part] : NULL;
}

clattn_status cla_part_upload(const cla_check_problem *problem, int part, bool poison) {
    const cla_host_rows host = problem->host.parts[part];
    const clattn_tensor *tensor = &problem->tensors[part];
    const bool is_paged =
        problem->spec.uses & CLATTN_USE_BLOCK_TABLE && (part == PART_KEY || part == PART_VALUE);
    float *stored;
    CLA_NEW(stored, host.rows * host.columns);
    for (int64_t row = 0; row < host.rows; row++) {
        const int64_t place = is_paged ? host.rows - (row / PAGE + 1) * PAGE + row % PAGE : row;
        for (int64_t c = 0; c < host.columns; c++)
            stored[place * host.columns + c] = poison ? NAN : host.data[row * host.pitch + c];
    }
    cla_narrow(tensor->dtype, stored, stored, (size_t)(host.rows * host.columns));
    const clattn_status status =
        clattn_buffer_upload(tensor->buffer, 0, tensor->buffer->bytes, stored);
    free(stored);
    return status;
}

static clattn_status add_part(cla_check_problem *p, int part, clattn_dtype dtype, int64_t rows,
                              int64_t columns) {
    cla_host_rows *host = &p->host.parts[part];
    uint64_t seed = (uint64_t)part + 1;
    *host = (cla_host_rows){NULL, rows, columns, columns};
    p->tensors[part] = clattn_tensor_dense(NULL, dtype, 1, 1, rows, columns);
    CLA_NEW(host->data, rows * columns);
    /* Scores stay near 1, and a slope small. */
    const float size = part == PART_SLOPES ? 0.02F : part == PART_SCORE_VECTOR ? 1 : 2;
    const float mean = part == PART_SINKS ? 4 : 0; /* Enough to count beside a window's keys. */
    for (int64_t i = 0; i < rows * columns && part < PART_OUTPUT; i++) {
        float value = mean + size * cla_random(&seed), stored;
        cla_narrow(dtype, &value, &stored, 1);
        cla_widen(dtype, &stored, &host->data[i], 1);
    }
    CLA_TRY(clattn_buffer_create(p->spec.context, (size_t)(rows * columns) * cla_dtype_bytes(dtype),
                                 NULL, &p->tensors[part].buffer));
    return cla_part_upload(p, part, part >= PART_OUTPUT);
}

/* Most edges lead to key 0, which is then a hub too. */
static clattn_status add_graph(cla_check_problem *p) {
    const int64_t queries = p->spec.query_count, keys = p->spec.key_count;
    CLA_NEW(p->row_starts, queries + 1);
    CLA_NEW(p->edge_keys, queries * EDGES_PER_QUERY + HUB_EDGES);
    int64_t edge = 0;
    for (int64_t i = 0; i < queries; p->row_starts[++i] = edge)
        for (int n = 0; n < (i == HUB ? HUB_EDGES : EDGES_PER_QUERY); n++, edge++)
            p->edge_keys[edge] = i != HUB && n >= 2 ? 0 : edge * 37 % keys;
    CLA_TRY(clattn_graph_create_csr(p->spec.context, queries, keys, p->row_starts, p->edge_keys,
                                    &p->graph));
    p->spec.graph = p->graph;
    return add_part(p, PART_EDGE_BIAS, CLATTN_F32, edge, 1);
}

static clattn_status add_inputs(cla_check_problem *p) {
    const cla_spec *spec = &p->spec;
    CLA_TRY(add_part(p, PART_QUERY, spec->dtype, spec->query_count, spec->key_dim));
    CLA_TRY(add_part(p, PART_KEY, spec->dtype, spec->key_count, spec->key_dim));
    CLA_TRY(add_part(p, PART_VALUE, spec->dtype, spec->key_count, spec->value_dim));
    if (spec->score.kind != CLATTN_SCORE_DOT)
        CLA_TRY(add_part(p, PART_SCORE_VECTOR, CLATTN_F32, 1, spec->key_dim));
    if (spec->uses & CLATTN_USE_DISTANCE_KEYS)
        CLA_TRY(add_part(p, PART_DISTANCE_KEYS, CLATTN_F32, TABLE_ROWS, spec->key_dim));
    if (spec->uses & CLATTN_USE_SINKS)
        CLA_TRY(add_part(p, PART_SINKS, CLATTN_F32, 1, 1));
    if (!(spec->uses & CLATTN_USE_BIAS))
        return CLATTN_OK;
    CLA_TRY(add_part(p, PART_BIAS, CLATTN_F32, 1, spec->key_count));
    CLA_TRY(add_part(p, PART_SLOPES, CLATTN_F32, 1, 1));
    return add_part(p, PART_DISTANCE_BIAS, CLATTN_F32, TABLE_ROWS, 1);
}

static clattn_status add_answers(cla_check_problem *p) {
    const cla_spec *spec = &p->spec;
    CLA_TRY(add_part(p, PART_OUTPUT, spec->dtype, spec->query_count, spec->value_dim));
    CLA_TRY(add_part(p, PART_LOG_SUM_EXP, CLATTN_F32, spec->query_count, 1));
    if (spec->uses & CLATTN_USE_WEIGHTS) {
        CLA_TRY(add_part(p, PART_WEIGHTS, CLATTN_F32, spec->query_count, spec->key_count));
        CLA_TRY(add_part(p, PART_EDGE_WEIGHTS, CLATTN_F32, p->host.parts[PART_EDGE_BIAS].rows, 1));
    }
    if (!(spec->uses & CLATTN_USE_BACKWARD))
        return CLATTN_OK;
    for (int i = 0; i < PART_D_OUTPUT; i++) {
        const clattn_tensor *input = cla_part_tensor(p, i);
        if (input)
            CLA_TRY(
                add_part(p, PART_GRADIENTS + i, input->dtype, input->shape[2], input->shape[3]));
    }
    return add_part(p, PART_D_OUTPUT, spec->dtype, spec->query_count, spec->value_dim);
}

static clattn_tensor pool_of(const clattn_tensor *rows) {
    return clattn_tensor_dense(rows->buffer, rows->dtype, rows->shape[2] / PAGE, 1, PAGE,
                               rows->shape[3]);
}

static clattn_status add_pages(cla_check_problem *p) {
    const int32_t pages = (int32_t)(p->spec.key_count / PAGE);
    int32_t *entries;
    CLA_NEW(entries, pages);
    for (int32_t i = 0; i < pages; i++)
        entries[i] = pages - 1 - i;
    p->block_table = clattn_tensor_dense(NULL, CLATTN_I32, 1, 1, pages, 1);
    p->key_pool = pool_of(&p->tensors[PART_KEY]);
    p->value_pool = pool_of(&p->tensors[PART_VALUE]);
    p->terms.block_table = &p->block_table;
    p->args.key = &p->key_pool;
    p->args.value = &p->value_pool;
    const clattn_status status = clattn_buffer_create(
        p->spec.context, (size_t)pages * sizeof *entries, entries, &p->block_table.buffer);
    free(entries);
    return status;
}

/* A tile kernel's window is wide enough for blocks that need no masking. A graph's leaves many keys
 * to its edges. */
static cla_spec spec_like(const cla_spec *like, int tile, bool has_graph, uint32_t uses) {
    const bool has_biases = cla_spec_has_biases(like);
    const int64_t queries = 2 * cla_max(tile, 32) + 37;
    const uint32_t biases = CLATTN_USE_BIAS | CLATTN_USE_SLOPES | CLATTN_USE_DISTANCE_BIAS;
    const uint32_t compiled =
        CLATTN_USE_DISTANCE_KEYS | CLATTN_USE_SINKS | CLATTN_USE_BLOCK_TABLE | CLATTN_USE_DROPOUT;
    const int64_t page = like->uses & CLATTN_USE_BLOCK_TABLE ? PAGE : 1;
    return (cla_spec){
        .context = like->context,
        .batch = 1,
        .heads = 1,
        .key_heads = 1,
        .query_count = queries,
        .key_count = cla_round_up(queries + OFFSET + 18, page),
        .key_dim = like->key_dim,
        .value_dim = like->value_dim,
        .dtype = like->dtype,
        .precision = like->precision,
        .uses = uses | (has_biases ? biases : 0) | (like->uses & compiled),
        .mask = {.has_local = true, .left = has_graph ? 41 : 100, .right = has_graph ? 30 : 45},
        .score = {.kind = like->score.kind,
                  /* tile_int8 takes only small scores in 8 bits. */
                  .scale = (like->precision == 8 ? 0.5F : 1) / sqrtf((float)like->key_dim),
                  .soft_cap = has_biases ? 5 : 0,
                  .negative_slope = 0.2F}};
}

static clattn_status solve(cla_check_problem *p) {
    cla_reference *host = &p->host;
    host->window = (cla_window){OFFSET, p->spec.mask.left, p->spec.mask.right,
                                .length = (int)p->spec.key_count};
    host->row_starts = p->row_starts;
    host->edge_keys = p->edge_keys;
    host->score = p->spec.score;
    host->distance_origin = p->terms.distance_origin;
    host->dropout_share = p->terms.dropout;
    host->dropout = cla_dropout_of(&p->terms);
    host->squares = p->squares;
    return cla_reference_solve(host, span(0, (int)p->spec.query_count));
}

clattn_status cla_check_problem_init(cla_check_problem *p, const cla_spec *like, int tile,
                                     bool has_graph, uint32_t uses) {
    *p = (cla_check_problem){.spec = spec_like(like, tile, has_graph, uses)};
    if (has_graph)
        CLA_TRY(add_graph(p));
    CLA_TRY(add_inputs(p));
    CLA_TRY(add_answers(p));
    p->terms = (clattn_terms){.struct_size = sizeof p->terms,
                              .query_offset = OFFSET,
                              .bias = cla_part_tensor(p, PART_BIAS),
                              .slopes = cla_part_tensor(p, PART_SLOPES),
                              .distance_bias = cla_part_tensor(p, PART_DISTANCE_BIAS),
                              .distance_keys = cla_part_tensor(p, PART_DISTANCE_KEYS),
                              .distance_origin = TABLE_ROWS / 2,
                              .score_vector = cla_part_tensor(p, PART_SCORE_VECTOR),
                              .edge_bias = cla_part_tensor(p, PART_EDGE_BIAS),
                              .sinks = cla_part_tensor(p, PART_SINKS),
                              .dropout = p->spec.uses & CLATTN_USE_DROPOUT ? 0.25 : 0};
    p->args = (clattn_attention_args){.query = cla_part_tensor(p, PART_QUERY),
                                      .key = cla_part_tensor(p, PART_KEY),
                                      .value = cla_part_tensor(p, PART_VALUE),
                                      .output = cla_part_tensor(p, PART_OUTPUT),
                                      .log_sum_exp = cla_part_tensor(p, PART_LOG_SUM_EXP),
                                      .terms = &p->terms,
                                      .weights = cla_part_tensor(p, PART_WEIGHTS),
                                      .edge_weights = cla_part_tensor(p, PART_EDGE_WEIGHTS)};
    if (p->spec.uses & CLATTN_USE_BLOCK_TABLE)
        CLA_TRY(add_pages(p));
    return solve(p);
}

void cla_check_problem_release(cla_check_problem *problem) {
    for (int i = 0; i < PART_COUNT; i++) {
        free(problem->host.parts[i].data);
        clattn_buffer_destroy(problem->tensors[i].buffer);
    }
    clattn_buffer_destroy(problem->block_table.buffer);
    clattn_graph_destroy(problem->graph);
    free(problem->row_starts);
    free(problem->edge_keys);
}

static double relative_error(const cla_check_problem *p, int part, const float *got) {
    const cla_host_rows host = p->host.parts[part];
    double wrong = 0, total = 0;
    for (int64_t i = 0; i < host.rows * host.columns; i++) {
        const double wanted = host.data[i];
        wrong += (got[i] - wanted) * (got[i] - wanted);
        total += wanted * wanted;
    }
    return sqrt(wrong / fmax(total, part < PART_GRADIENTS ? 0 : p->squares[part - PART_GRADIENTS]));
}

static double tolerance(const cla_spec *spec, int part) {
    const bool is_rounded = spec->precision < 32 && spec->dtype == CLATTN_F32;
    if (spec->precision == 8)
        return 2e-2;
    return fmax(cla_dtype_tolerance(is_rounded ? CLATTN_F16 : spec->dtype),
                part >= PART_GRADIENTS ? 1e-4 : 0);
}

clattn_status cla_part_compare(const cla_check_problem *problem, int part) {
    const clattn_tensor *tensor = cla_part_tensor(problem, part);
    if (!tensor)
        return CLATTN_OK;
    const size_t count = (size_t)(tensor->shape[2] * tensor->shape[3]);
    float *got;
    CLA_NEW(got, 2 * count);
    const clattn_status status =
        clattn_buffer_download(tensor->buffer, 0, tensor->buffer->bytes, got + count);
    cla_widen(tensor->dtype, got + count, got, count);
    const double error = relative_error(problem, part, got),
                 allowed = tolerance(&problem->spec, part);
    free(got);
    CLA_TRY(status);
    CLA_CHECK(error <= allowed, CLATTN_ERROR_UNSUPPORTED,
              "its self-check has the relative error %.2g, above %.2g", error, allowed);
    return CLATTN_OK;
}
