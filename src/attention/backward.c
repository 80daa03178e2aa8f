#include "attention/backward.h"

#include <string.h>

#include "attention/graph.h"
#include "base/arith.h"
#include "common/gradients.h"

/* Of one pair in a row kernel, beside a tile kernel. */
#define ROW_SLOWNESS 32

typedef struct sweep {
    const cla_backward *backward;
    const cla_spec *spec;
    cla_call call;
    cla_tensor output, query, key, value, distance_query, terms[TERM_COUNT];
    bool shares_query; /* The distance query is the query. */
    double flops;
} sweep;

/* A gradient has the shape and type of its input. */
static clattn_status bind(const sweep *s, const char *name, const clattn_tensor *gradient,
                          const clattn_tensor *input, cla_role role, cla_tensor *bound) {
    char label[64];
    snprintf(label, sizeof label, "the gradient of %s", name);
    CLA_REQUIRE(input, "%s is asked for, but the run has no such input", label);
    cla_rule rule = {.name = label, .role = role, .dtype = input->dtype};
    memcpy(rule.shape, input->shape, sizeof rule.shape);
    return cla_tensor_check(s->spec->context, gradient, rule, bound);
}

static clattn_status bind_terms(sweep *s, const clattn_terms *given, const clattn_gradients *g) {
    clattn_terms t;
    CLA_TRY(cla_read_struct(&t, sizeof t, given, "the terms"));
#define LEARNED(field)                                                                             \
    { #field, g->field, t.field }
    const struct {
        const char *name;
        const clattn_tensor *gradient, *input;
    } learned[TERM_COUNT] = {LEARNED(bias),          LEARNED(slopes),       LEARNED(distance_bias),
                             LEARNED(distance_keys), LEARNED(score_vector), LEARNED(edge_bias)};
    for (int i = 0; i < TERM_COUNT; i++) {
        if (!learned[i].gradient)
            continue;
        CLA_TRY(bind(s, learned[i].name, learned[i].gradient, learned[i].input, CLA_OUTPUT,
                     &s->terms[i]));
        const bool by_channel = i == TERM_DISTANCE_KEYS || i == TERM_SCORE_VECTOR;
        CLA_CHECK((!by_channel || s->terms[i].shape[3] == s->spec->key_dim) &&
                      (i != TERM_EDGE_BIAS || s->terms[i].shape[2] == s->spec->graph->edge_count),
                  CLATTN_ERROR_UNSUPPORTED, "%s has no gradient when it is broadcast along %s",
                  learned[i].name, by_channel ? "channels" : "edges");
    }
    s->shares_query = !t.distance_query;
    return !g->distance_query ? CLATTN_OK
                              : bind(s, "distance_query", g->distance_query, t.distance_query,
                                     CLA_OUTPUT, &s->distance_query);
}

static clattn_status launch(const sweep *s, int kernel, int64_t groups, double flops,
                            const cla_argument *extra, size_t extra_count) {
    const GradientViews views = {s->output.view, s->query.view, s->key.view, s->value.view};
    cla_argument arguments[12] = {CLA_VALUE(views),
                                  CLA_BUFFER(s->output.buffer),
                                  CLA_BUFFER(s->query.buffer),
                                  CLA_BUFFER(s->key.buffer),
                                  CLA_BUFFER(s->value.buffer),
                                  CLA_BUFFER(s->backward->summaries)};
    size_t count = 6;
    for (size_t i = 0; i < extra_count; i++)
        arguments[count++] = extra[i];
    return cla_call_launch(&s->call, &s->backward->kernels[kernel], groups, flops, arguments,
                           count);
}

#define LAUNCH(s, kernel, groups, flops, ...)                                                      \
    launch(s, kernel, groups, flops, (const cla_argument[]){__VA_ARGS__},                          \
           CLA_COUNT(((const cla_argument[]){__VA_ARGS__})))

/* The groups of a kernel in which each item works alone. */
static int64_t groups_for(const sweep *s, int64_t items) {
    return cla_ceil_div(items, (int64_t)s->backward->kernels[CLA_SUMMARISE].group_size);
}

/* Sets the tiles of one head, and returns those of all heads. */
static int64_t cut(sweep *s, bool keys, int64_t tile_size) {
    Problem *p = &s->call.problem;
    p->tiles = (int)cla_ceil_div(keys ? p->mask.key_count : p->mask.query_count, tile_size) +
               p->sequence_count;
    return (int64_t)p->batch * (keys ? s->spec->key_heads : p->heads) * p->tiles;
}

static clattn_status sweep_tiles(sweep *s, int64_t rows) {
    const cla_backward *b = s->backward;
    if (b->kernels[CLA_GPU_KEYS].cl) {
        CLA_TRY(
            launch(s, CLA_GPU_QUERIES, cut(s, false, b->tile.queries), 1.5 * s->flops, NULL, 0));
        return launch(s, CLA_GPU_KEYS, cut(s, true, b->tile.queries), 2 * s->flops, NULL, 0);
    }
    cut(s, true, b->tile.keys);
    CLA_TRY(LAUNCH(s, CLA_CPU_TILES, s->call.problem.batch * s->spec->key_heads * b->parts, 0,
                   CLA_BUFFER(b->query_sums), CLA_INT(b->parts)));
    return LAUNCH(s, CLA_JOIN_PARTS, groups_for(s, rows), 0, CLA_BUFFER(b->query_sums),
                  CLA_INT(b->parts), CLA_INT(b->tile.key_dim));
}

static clattn_status sweep_rows(sweep *s, bool spans) {
    const clattn_graph *graph = s->spec->graph;
    const double flops = ROW_SLOWNESS * s->flops;
    CLA_TRY(LAUNCH(s, CLA_ROW_QUERIES, groups_for(s, cut(s, false, 1)), flops, CLA_INT(spans),
                   CLA_BUFFER(graph ? graph->row_starts : NULL), CLA_INT(s->shares_query),
                   CLA_BUFFER(s->distance_query.buffer), CLA_VALUE(s->distance_query.view)));
    return LAUNCH(s, CLA_ROW_KEYS, groups_for(s, cut(s, true, 1)), flops, CLA_INT(spans),
                  CLA_BUFFER(graph ? graph->column_starts : NULL),
                  CLA_BUFFER(graph ? graph->incoming : NULL));
}

static clattn_status sum_term(const sweep *s, int term) {
    const cla_tensor *t = &s->terms[term];
    const clattn_graph *graph = s->spec->graph;
    const cl_int4 owners = {
        {(int)t->shape[0], (int)t->shape[1],
         term == TERM_EDGE_BIAS ? s->call.problem.mask.query_count : (int)t->shape[2],
         term == TERM_BIAS ? (int)t->shape[3] : 1}};
    return LAUNCH(s, CLA_TERM_GRADIENT,
                  groups_for(s, (int64_t)owners.s[0] * owners.s[1] * owners.s[2] * owners.s[3]),
                  ROW_SLOWNESS * s->flops, CLA_INT(term),
                  CLA_BUFFER(graph ? graph->row_starts : NULL), CLA_VALUE(owners),
                  CLA_BUFFER(t->buffer), CLA_VALUE(t->view));
}

clattn_status cla_backward_run(const cla_backward *backward, const cla_spec *spec,
                               const clattn_attention_args *args,
                               const clattn_gradients *gradients) {
    sweep s = {.backward = backward, .spec = spec};
    Problem *p = &s.call.problem;
    CLA_REQUIRE(spec->uses & CLATTN_USE_BACKWARD,
                "gradients need a plan made with CLATTN_USE_BACKWARD");
    CLA_REQUIRE(args->log_sum_exp, "gradients need the log-sum-exp of the run");
    CLA_TRY(cla_call_bind(&s.call, spec, args));
    CLA_TRY(bind(&s, "the output", gradients->output, args->output, CLA_INPUT, &s.output));
    CLA_TRY(bind(&s, "the query", gradients->query, args->query, CLA_OUTPUT, &s.query));
    CLA_TRY(bind(&s, "the key", gradients->key, args->key, CLA_OUTPUT, &s.key));
    CLA_TRY(bind(&s, "the value", gradients->value, args->value, CLA_OUTPUT, &s.value));
    CLA_TRY(bind_terms(&s, args->terms, gradients));
    p->aligned &= cla_is_aligned(s.output.view, p->value_dim, spec->dtype);
    if (spec->graph)
        cla_call_walk_edges(&s.call, spec->graph);
    s.flops = cla_call_flops(&s.call,
                             (double)p->mask.query_count * (double)cla_keys_per_tile(p->mask, 1) +
                                 (double)(spec->graph ? spec->graph->edge_count : 0));

    const int64_t rows = (int64_t)p->batch * p->heads * p->mask.query_count;
    const bool tiled = backward->kernels[CLA_CPU_TILES].cl || backward->kernels[CLA_GPU_KEYS].cl;
    CLA_TRY(launch(&s, CLA_SUMMARISE, groups_for(&s, rows), 0, NULL, 0));
    if (tiled)
        CLA_TRY(sweep_tiles(&s, rows));
    if (!tiled || spec->graph)
        CLA_TRY(sweep_rows(&s, !tiled));
    for (int term = 0; term < TERM_COUNT; term++)
        if (s.terms[term].buffer)
            CLA_TRY(sum_term(&s, term));
    return CLATTN_OK;
}
