#include "attention/self_check.h"

#include "attention/backward.h"
#include "attention/check_problem.h"
#include "attention/weights.h"

#define SPLITS 3

static int larger_side(cla_tile tile) {
    return greater(tile.queries, tile.keys);
}

/* Spans whole, and then split and merged. Any edges resume from each. */
static clattn_status run_forward(const cla_check_problem *p, cla_pass *pass,
                                 clattn_buffer **summaries) {
    const int most = pass->variant->splits_keys ? SPLITS : 1;
    cla_call call;
    CLA_TRY(cla_call_bind(&call, &p->spec, &p->args));
    CLA_TRY(cla_pass_reserve(pass, &p->spec, most > 1 ? p->spec.query_count * most : 0));
    if (p->graph)
        CLA_TRY(cla_spec_scratch(&p->spec, p->spec.query_count * CLA_SUMMARY_FLOATS, summaries));
    call.buffers[ARG(summaries)] = *summaries;
    for (int splits = 1; splits <= most; splits += SPLITS - 1) {
        cla_call resumed = call;
        resumed.problem.resumes = true;
        CLA_TRY(cla_pass_run_split(pass, call, splits));
        if (p->graph)
            CLA_TRY(cla_pass_run(pass, resumed));
        for (int part = PART_OUTPUT; part <= PART_LOG_SUM_EXP; part++) {
            CLA_TRY(cla_part_compare(p, part));
            CLA_TRY(cla_part_upload(p, part, true));
        }
    }
    return CLATTN_OK;
}

clattn_status cla_check_forward(const cla_pass *pass, const cla_spec *spec) {
    cla_check_problem problem;
    cla_pass own = {pass->variant, NULL, pass->tile, pass->attend, pass->merge, NULL};
    clattn_buffer *summaries = NULL;
    cla_spec like =
        *spec; /* The verdict holds for the program, whatever precision was asked for. */
    like.precision = pass->variant->rounds_to_8 ? 8 : greater(spec->precision, 16);
    clattn_status status =
        cla_check_problem_init(&problem, &like, larger_side(pass->tile), pass->variant->by_rows, 0);
    own.graph = problem.graph;
    if (status == CLATTN_OK)
        status = run_forward(&problem, &own, &summaries);
    clattn_buffer_destroy(summaries);
    clattn_buffer_destroy(own.partials);
    cla_check_problem_release(&problem);
    return status;
}

static clattn_status run_backward(const cla_check_problem *p, cla_backward *backward) {
    const int checked = backward->terms.variant ? PART_D_OUTPUT : PART_BIAS;
    const clattn_tensor *d[PART_D_OUTPUT] = {0};
    for (int i = 0; i < checked; i++)
        d[i] = cla_part_tensor(p, PART_GRADIENTS + i);
    const clattn_gradients gradients = {.output = cla_part_tensor(p, PART_D_OUTPUT),
                                        .query = d[PART_QUERY],
                                        .key = d[PART_KEY],
                                        .value = d[PART_VALUE],
                                        .bias = d[PART_BIAS],
                                        .slopes = d[PART_SLOPES],
                                        .distance_bias = d[PART_DISTANCE_BIAS],
                                        .distance_keys = d[PART_DISTANCE_KEYS],
                                        .score_vector = d[PART_SCORE_VECTOR],
                                        .edge_bias = d[PART_EDGE_BIAS],
                                        .sinks = d[PART_SINKS]};
    CLA_TRY(cla_part_upload(p, PART_OUTPUT, false));
    CLA_TRY(cla_part_upload(p, PART_LOG_SUM_EXP, false));
    CLA_TRY(cla_backward_reserve(backward, &p->spec));
    CLA_TRY(cla_backward_run(backward, &p->spec, &p->args, &gradients));
    for (int i = 0; i < checked; i++)
        CLA_TRY(cla_part_compare(p, PART_GRADIENTS + i));
    return CLATTN_OK;
}

clattn_status cla_check_backward(const void *backward, const cla_spec *spec) {
    const cla_backward *given = backward;
    const bool of_tiles = given->tiles.variant;
    cla_backward own = {.rows = given->rows, .tiles = given->tiles};
    if (!of_tiles)
        own.terms = given->terms;
    cla_check_problem problem;
    clattn_status status = cla_check_problem_init(&problem, spec, larger_side(given->tiles.tile),
                                                  !of_tiles, CLATTN_USE_BACKWARD);
    if (status == CLATTN_OK)
        status = run_backward(&problem, &own);
    cla_backward_unreserve(&own);
    cla_check_problem_release(&problem);
    return status;
}

static clattn_status run_weights(const cla_check_problem *p, const cla_kernel_set *set) {
    cla_call call;
    cla_weights_request request;
    CLA_TRY(cla_part_upload(p, PART_LOG_SUM_EXP, false));
    CLA_TRY(cla_call_bind(&call, &p->spec, &p->args));
    CLA_TRY(cla_weights_bind(&p->spec, &call.problem, &p->args, &request));
    CLA_TRY(cla_weights_write(set, p->graph, call, &request));
    CLA_TRY(cla_part_compare(p, PART_WEIGHTS));
    return cla_part_compare(p, PART_EDGE_WEIGHTS);
}

clattn_status cla_check_weights(const void *set, const cla_spec *spec) {
    cla_check_problem problem;
    clattn_status status = cla_check_problem_init(&problem, spec, 1, true, CLATTN_USE_WEIGHTS);
    if (status == CLATTN_OK)
        status = run_weights(&problem, set);
    cla_check_problem_release(&problem);
    return status;
}
