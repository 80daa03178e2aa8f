#include <math.h>

#include "problems.h"

clattn_attention_desc describe(problem *p, const char *kernel) {
    const array *in = p->in;
    const uint32_t uses = (in[BIAS].data ? CLATTN_USE_BIAS : 0) |
                          (in[VISIBLE].data ? CLATTN_USE_VISIBLE : 0) |
                          (in[SLOPES].data ? CLATTN_USE_SLOPES : 0) |
                          (in[DISTANCE_BIAS].data ? CLATTN_USE_DISTANCE_BIAS : 0) |
                          (in[DISTANCE_KEYS].data ? CLATTN_USE_DISTANCE_KEYS : 0) |
                          (in[OUTPUT_GRADIENT].data ? CLATTN_USE_BACKWARD : 0);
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
                                   .kernel = kernel};
}

/* `layouts` is how many of them to choose from. */
static const clattn_tensor *place(array *a, int layouts, bool poison) {
    return a->data ? array_upload(a, (layout)random_below(layouts), poison) : NULL;
}

static clattn_status run_plan(clattn_plan *plan, problem *p, run_options options, array *results) {
    /* One odd layout takes a whole call off the aligned path, so most calls have none. */
    const int layouts = options.random_layouts ? PICK(RAGGED, RAGGED, LAYOUTS) : 1;
    const clattn_tensor *in[INPUTS];
    for (input i = 0; i < INPUTS; i++)
        in[i] = place(&p->in[i], p->in[i].dtype == CLATTN_I32 ? 1 : layouts, false);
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
                                .edge_bias = in[EDGE_BIAS]};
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
    return clattn_plan_run(plan, &args);
}

clattn_status run_problem(problem *p, run_options options, array results[RESULTS]) {
    clattn_attention_desc desc = describe(p, options.kernel);
    clattn_graph *graph = NULL;
    clattn_plan *plan;
    results_allocate(p, results);
    if (p->sources)
        assert_ok(clattn_graph_create_edges(context, desc.query_count, desc.key_count, p->edge_count,
                                            p->sources, p->targets, &graph));
    p->mask.graph = graph;
    desc.uses |= options.weights ? CLATTN_USE_WEIGHTS : 0;
    clattn_status status = clattn_plan_create(context, &desc, &plan);
    if (status == CLATTN_OK)
        status = run_plan(plan, p, options, results);
    for (int i = 0; i < RESULTS && status == CLATTN_OK; i++)
        if (results[i].tensor.buffer)
            array_download(&results[i]);
    clattn_plan_destroy(plan);
    clattn_graph_destroy(graph);
    p->mask.graph = NULL;
    return status;
}

void check_results(const problem *p, const array results[RESULTS], const char *label) {
    array wanted[RESULTS];
    reference_attention(p, wanted);
    for (int i = 0; i < RESULTS; i++) {
        if (!results[i].tensor.buffer)
            continue;
        /* A log-sum-exp near 0 is still only as exact as scores of about 1. */
        const double error = relative_error(&results[i], &wanted[i], i == LOG_SUM_EXP ? 1 : 0);
        const double allowed = tolerance(i == OUTPUT ? p->in[QUERY].dtype : CLATTN_F32);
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
