#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "problems.h"

clattn_attention_desc describe(problem *p, const char *kernel) {
    const array *in = p->in;
    const uint32_t uses =
        (in[BIAS].data ? CLATTN_USE_BIAS : 0) | (in[VISIBLE].data ? CLATTN_USE_VISIBLE : 0) |
        (in[SLOPES].data ? CLATTN_USE_SLOPES : 0) |
        (in[DISTANCE_BIAS].data ? CLATTN_USE_DISTANCE_BIAS : 0) |
        (in[DISTANCE_KEYS].data ? CLATTN_USE_DISTANCE_KEYS : 0) |
        (in[SINKS].data ? CLATTN_USE_SINKS : 0) | (p->page_size ? CLATTN_USE_BLOCK_TABLE : 0) |
        (p->dropout > 0 ? CLATTN_USE_DROPOUT : 0) |
        (in[OUTPUT_GRADIENT].data ? CLATTN_USE_BACKWARD : 0) | p->spare_uses;
    return (clattn_attention_desc){.struct_size = sizeof(clattn_attention_desc),
                                   .batch = in[QUERY].shape[0],
                                   .heads = in[QUERY].shape[1],
                                   .key_heads = in[KEY].shape[1],
                                   .query_count = in[QUERY].shape[2],
                                   .key_count = in[KEY].shape[2],
                                   .key_dim = in[KEY].shape[3],
                                   .value_dim = in[VALUE].shape[3],
                                   .dtype = in[QUERY].dtype,
                                   .uses = uses,
                                   .mask = &p->mask,
                                   .score = &p->score,
                                   .kernel = kernel,
                                   .precision = p->precision};
}

/* `layouts` is how many of them to choose from. */
static const clattn_tensor *place(array *a, int layouts, bool poison) {
    return a->data ? array_upload(a, (layout)random_below(layouts), poison) : NULL;
}

typedef struct pages {
    array table, pools[2];
} pages;

/* In a random order, among rows of NaN. Entries past an item's length name no page. */
static pages scatter(const problem *p) {
    const int64_t *shape = p->in[KEY].shape, size = p->page_size,
                  entries = (shape[2] + size - 1) / size;
    const int64_t used = shape[0] * entries;
    pages made = {.table = array_zeros(CLATTN_I32, shape[0], 1, entries, 1)};
    for (int64_t i = 0; i < used; i++) {
        const int other = random_below((int)i + 1);
        made.table.data[i] = made.table.data[other];
        made.table.data[other] = (double)i + 1;
    }
    for (int side = 0; side < 2; side++) {
        const array *from = &p->in[KEY + side];
        array *pool = &made.pools[side];
        *pool = array_zeros(from->dtype, used + 2, shape[1], size, from->shape[3]);
        for (int64_t i = 0; i < array_count(pool); i++)
            pool->data[i] = NAN;
        for (int64_t row = 0; row < shape[0] * shape[1] * shape[2]; row++) {
            const int64_t key = row % shape[2], head = row / shape[2] % shape[1],
                          item = row / shape[2] / shape[1];
            const int64_t page = (int64_t)*at(&made.table, item, 0, key / size, 0);
            memcpy(at(pool, page, head, key % size, 0), at(from, item, head, key, 0),
                   (size_t)from->shape[3] * sizeof(double));
        }
    }
    for (int64_t i = 0; i < used && p->in[KEY_LENGTHS].data; i++)
        if (i % entries * size >= (int64_t)p->in[KEY_LENGTHS].data[i / entries])
            made.table.data[i] = PICK(-1, 1 << 30);
    return made;
}

static clattn_status run_plan(clattn_plan *plan, problem *p, pages *paged, run_options options,
                              array *results) {
    /* One odd layout takes a whole call off the aligned path, so most calls have none. */
    const int layouts = options.random_layouts ? PICK(RAGGED, RAGGED, LAYOUTS) : 1;
    const clattn_tensor *in[INPUTS];
    for (input i = 0; i < INPUTS; i++)
        in[i] = place(&p->in[i], p->in[i].dtype == CLATTN_I32 || i == SINKS ? 1 : layouts, false);
    for (int side = 0; side < 2 && p->page_size; side++)
        in[KEY + side] = place(&paged->pools[side], layouts, false);
    const clattn_terms terms = {.struct_size = sizeof terms,
                                .query_offset = p->offset,
                                .key_lengths = in[KEY_LENGTHS],
                                .query_starts = in[QUERY_STARTS],
                                .key_starts = in[KEY_STARTS],
                                .bias = in[BIAS],
                                .visible = in[VISIBLE],
                                .slopes = in[SLOPES],
                                .distance_bias = in[DISTANCE_BIAS],
                                .distance_keys = in[DISTANCE_KEYS],
                                .distance_query = in[DISTANCE_QUERY],
                                .distance_origin = p->distance_origin,
                                .score_vector = in[SCORE_VECTOR],
                                .edge_bias = in[EDGE_BIAS],
                                .query_offsets = in[QUERY_OFFSETS],
                                .sinks = in[SINKS],
                                .block_table = place(&paged->table, 1, false),
                                .dropout = p->dropout,
                                .dropout_seed = p->seed,
                                .dropout_counter = p->counter};
    clattn_attention_args args = {.struct_size = sizeof args,
                                  .query = in[QUERY],
                                  .key = in[KEY],
                                  .value = in[VALUE],
                                  .output = place(&results[OUTPUT], layouts, true),
                                  .terms = &terms};
    if (!options.random_layouts || in[OUTPUT_GRADIENT] || random_below(4))
        args.log_sum_exp = place(&results[LOG_SUM_EXP], layouts, true);
    if (options.weights)
        args.weights = place(&results[WEIGHTS], layouts, true);
    if (options.weights && p->sources)
        args.edge_weights = place(&results[EDGE_WEIGHTS], layouts, true);
    const clattn_status status = clattn_plan_run(plan, &args);
    if (status != CLATTN_OK || !in[OUTPUT_GRADIENT])
        return status;
    const clattn_tensor *d[LEARNED];
    for (input i = 0; i < LEARNED; i++)
        d[i] = place(&results[GRADIENTS + i], layouts, true);
    const clattn_gradients gradients = {.struct_size = sizeof gradients,
                                        .output = in[OUTPUT_GRADIENT],
                                        .query = d[QUERY],
                                        .key = d[KEY],
                                        .value = d[VALUE],
                                        .bias = d[BIAS],
                                        .slopes = d[SLOPES],
                                        .distance_bias = d[DISTANCE_BIAS],
                                        .distance_keys = d[DISTANCE_KEYS],
                                        .distance_query = d[DISTANCE_QUERY],
                                        .score_vector = d[SCORE_VECTOR],
                                        .edge_bias = d[EDGE_BIAS],
                                        .sinks = d[SINKS]};
    return clattn_plan_backward(plan, &args, &gradients);
}

clattn_status run_problem(problem *p, run_options options, array results[RESULTS]) {
    clattn_attention_desc desc = describe(p, options.kernel);
    clattn_graph *graph = NULL;
    clattn_plan *plan;
    results_allocate(p, results);
    if (p->sources)
        assert_ok(clattn_graph_create_edges(context, desc.query_count, desc.key_count,
                                            p->edge_count, p->sources, p->targets, &graph));
    p->mask.graph = graph;
    desc.uses |= options.weights ? CLATTN_USE_WEIGHTS : 0;
    pages paged = p->page_size ? scatter(p) : (pages){0};
    clattn_status status = clattn_plan_create(context, &desc, &plan);
    if (status == CLATTN_OK)
        status = run_plan(plan, p, &paged, options, results);
    for (int i = 0; i < RESULTS && status == CLATTN_OK; i++)
        if (results[i].tensor.buffer)
            array_download(&results[i]);
    clattn_plan_destroy(plan);
    array_free(&paged.table);
    array_free(&paged.pools[0]);
    array_free(&paged.pools[1]);
    clattn_graph_destroy(graph);
    p->mask.graph = NULL;
    return status;
}

/* The size that a result's error is measured against where the result itself cancels. A log-sum-exp
 * is as exact as scores of about 1. The gradient of a score is a difference of terms of size
 * sqrt(value size), exactly 0 for a query with one key; a learned term sums those of many queries.
 */
static double least_size(const problem *p, const array *wanted, int which) {
    const int64_t *shape = p->in[QUERY].shape;
    const double queries = (double)(shape[0] * shape[1] * shape[2]),
                 entries = (double)array_count(wanted);
    const double channels = (double)(shape[3] * p->in[VALUE].shape[3]),
                 scale = fabs((double)p->score.scale);
    if (which < GRADIENTS || which == GRADIENTS + VALUE)
        return which == LOG_SUM_EXP;
    switch (which - GRADIENTS) {
    case BIAS:
    case DISTANCE_BIAS:
    case EDGE_BIAS:
    case SINKS:
        return sqrt(queries * (double)p->in[VALUE].shape[3] / entries) / 2;
    case SLOPES: /* Each is weighted by a distance. */
        return sqrt(queries * (double)p->in[VALUE].shape[3] / entries) *
               (double)(p->in[KEY].shape[2] + llabs(p->offset)) / 4;
    default:
        return sqrt(queries * channels / entries) * scale / 2;
    }
}

/* A query that sees no key, and a key that no query sees, get zeros and nothing near them. */
static void check_exact_zeros(const array *got, const array *wanted, int which) {
    const int64_t width = got->shape[3];
    const array *d_value = &wanted[GRADIENTS + VALUE];
    for (int64_t i = 0; i < array_count(got); i++)
        if (which == QUERY ? wanted[LOG_SUM_EXP].data[i / width] == -INFINITY
                           : d_value->data[i / width * d_value->shape[3]] == 0)
            assert_true(got->data[i] == 0);
}

void check_results(const problem *p, const array results[RESULTS], const char *label) {
    array wanted[RESULTS];
    reference_attention(p, wanted);
    for (int i = 0; i < RESULTS; i++) {
        if (!results[i].tensor.buffer)
            continue;
        const clattn_dtype dtype = p->in[QUERY].dtype;
        const double error = relative_error(&results[i], &wanted[i], least_size(p, &wanted[i], i));
        const double allowed = i >= GRADIENTS      ? fmax(tolerance(dtype), 1e-4)
                               : p->precision == 8 ? 2e-2
                               : p->precision      ? tolerance(CLATTN_F16)
                                                   : tolerance(i == OUTPUT ? dtype : CLATTN_F32);
        /* A key that dropout took from every query has no dV, but still has a dK. */
        if (i >= GRADIENTS && i <= GRADIENTS + VALUE && !(i == GRADIENTS + KEY && p->dropout > 0))
            check_exact_zeros(&results[i], wanted, i - GRADIENTS);
        if (!(error <= allowed))
            fail_msg("%s: result %d has the error %g, above %g", label, i, error, allowed);
    }
    results_free(wanted);
}

void check_problem(problem *p, run_options options, const char *label) {
    array results[RESULTS];
    assert_ok(run_problem(p, options, results));
    check_results(p, results, label);
    results_free(results);
}
