#include "measure.h"

#include <math.h>
#include <string.h>

#include "base/arith.h"
#include "base/dtype.h"

#define CHECKED_ROWS 16

/* Short runs are timed several at once, so that the wait for the device does not dominate. */
#define LEAST_SAMPLE_SECONDS 0.005

enum {
    QUERY,
    KEY,
    VALUE,
    OUTPUT,
    GRADIENTS, /* Plus one of the above. */
    TENSORS = 2 * GRADIENTS
};

typedef struct trial {
    workload w;
    void *host[TENSORS];
    clattn_tensor tensors[TENSORS];
    clattn_tensor log_sum_exp;
    int64_t *sources, *targets;
    clattn_graph *graph;
    clattn_plan *plan;
    double *samples;
} trial;

static clattn_status make_tensor(clattn_context *context, trial *t, int which) {
    const workload *w = &t->w;
    const int64_t time =
        which % GRADIENTS == KEY || which % GRADIENTS == VALUE ? w->keys : w->queries;
    const size_t count = (size_t)((int64_t)w->batch * w->heads * time * w->dim);
    uint64_t seed = (uint64_t)which + 1;
    float *values;
    CLA_NEW(values, count);
    t->host[which] = values;
    for (size_t i = 0; i < count; i++)
        values[i] = sqrtf(3) * cla_random(&seed);
    cla_narrow(w->dtype, values, values, count);
    t->tensors[which] = clattn_tensor_dense(NULL, w->dtype, w->batch, w->heads, time, w->dim);
    return clattn_buffer_create(context, count * cla_dtype_bytes(w->dtype), values,
                                &t->tensors[which].buffer);
}

/* Under the power law, the first of 100,000 queries gets a twentieth of all edges. */
static clattn_status make_graph(clattn_context *context, trial *t) {
    const workload *w = &t->w;
    uint64_t seed = 99;
    CLA_REQUIRE(w->window < 0 && !w->causal, "a graph is timed without other masks");
    CLA_NEW(t->sources, w->edges);
    CLA_NEW(t->targets, w->edges);
    for (int e = 0; e < w->edges; e++) {
        t->sources[e] = (int64_t)((cla_random(&seed) + 1.0) / 2 * w->keys);
        t->targets[e] =
            (int64_t)(pow((cla_random(&seed) + 1.0) / 2, w->power_law ? 4 : 1) * w->queries);
    }
    return clattn_graph_create_edges(context, w->queries, w->keys, w->edges, t->sources, t->targets,
                                     &t->graph);
}

static cla_tile forced_tile;
static const cla_variant *forced_variant;

static clattn_status fit_forced(const cla_device *device, const cla_spec *spec, cla_tile *tile) {
    CLA_TRY(forced_variant->fit(device, spec, tile));
    CLA_REQUIRE(forced_tile.group_size <= device->max_group, "the tile has too many work-items");
    tile->queries = forced_tile.queries;
    tile->keys = forced_tile.keys;
    tile->group_size = forced_tile.group_size;
    return CLATTN_OK;
}

static clattn_status make_plan(clattn_context *context, trial *t) {
    const workload *w = &t->w;
    clattn_mask mask = {
        .struct_size = sizeof mask, .flags = w->causal ? CLATTN_MASK_CAUSAL : 0, .graph = t->graph};
    if (w->window >= 0) {
        mask.flags |= CLATTN_MASK_WINDOW;
        mask.window_left = mask.window_right = w->window;
    }
    const clattn_attention_desc desc = {.struct_size = sizeof desc,
                                        .batch = w->batch,
                                        .heads = w->heads,
                                        .query_count = w->queries,
                                        .key_count = w->keys,
                                        .key_dim = w->dim,
                                        .dtype = w->dtype,
                                        .uses = w->backward ? CLATTN_USE_BACKWARD : 0,
                                        .mask = &mask,
                                        .kernel = w->kernel};
    cla_spec spec;
    CLA_TRY(cla_spec_read(context, &desc, &spec));
    if (!w->tile.queries)
        return cla_plan_create(&spec, cla_variants, &t->plan);
    static cla_variant variants[2];
    forced_variant = cla_variants;
    while (forced_variant->name && !(w->kernel && strcmp(forced_variant->name, w->kernel) == 0))
        forced_variant++;
    CLA_REQUIRE(forced_variant->name, "--tile needs --kernel and the name of a variant");
    forced_tile = w->tile;
    variants[0] = *forced_variant;
    variants[0].fit = fit_forced;
    return cla_plan_create(&spec, variants, &t->plan);
}

static Span visible_keys(const workload *w, int query) {
    const Span near =
        w->window < 0 ? span(0, w->keys) : span(query - w->window, query + w->window + 1);
    return span_meet(near, span(0, w->causal ? lesser(query + 1, w->keys) : w->keys));
}

static void read_row(const trial *t, int which, int64_t head, int64_t time, float *row) {
    const int64_t first = (head * t->tensors[which].shape[2] + time) * t->w.dim;
    cla_widen(t->w.dtype, (char *)t->host[which] + (size_t)first * cla_dtype_bytes(t->w.dtype), row,
              (size_t)t->w.dim);
}

/* Adds one row's squared error and squared size to `sums`. */
static void check_row(const trial *t, int64_t head, int query, double sums[2]) {
    const workload *w = &t->w;
    const Span steps = w->edges ? span(0, w->edges) : visible_keys(w, query);
    float q[CLA_MAX_DIM], other[CLA_MAX_DIM];
    double row[CLA_MAX_DIM] = {0}, total = 0;
    read_row(t, QUERY, head, query, q);
    for (int step = steps.begin; step < steps.end; step++) {
        if (w->edges && t->targets[step] != query)
            continue;
        const int64_t key = w->edges ? t->sources[step] : step;
        double score = 0;
        read_row(t, KEY, head, key, other);
        for (int c = 0; c < w->dim; c++)
            score += (double)q[c] * other[c];
        const double weight = exp(score / sqrt(w->dim));
        read_row(t, VALUE, head, key, other);
        for (int c = 0; c < w->dim; c++)
            row[c] += weight * other[c];
        total += weight;
    }
    read_row(t, OUTPUT, head, query, other);
    for (int c = 0; c < w->dim; c++) {
        const double wanted = total > 0 ? row[c] / total : 0;
        sums[0] += pow(wanted - other[c], 2);
        sums[1] += pow(wanted, 2);
    }
}

static clattn_status check(const trial *t, double *error) {
    const clattn_buffer *output = t->tensors[OUTPUT].buffer;
    double sums[2] = {0};
    CLA_TRY(clattn_buffer_download(output, 0, output->bytes, t->host[OUTPUT]));
    for (int64_t i = 0; i < CHECKED_ROWS; i++)
        check_row(t, i * (t->w.batch * t->w.heads - 1) / (CHECKED_ROWS - 1),
                  (int)(i * (t->w.queries - 1) / (CHECKED_ROWS - 1)), sums);
    *error = sums[0] == 0 ? 0 : sqrt(sums[0] / sums[1]);
    CLA_CHECK(*error <= cla_dtype_tolerance(t->w.dtype), CLATTN_ERROR_DEVICE,
              "the result has the relative error %.1e", *error);
    return CLATTN_OK;
}

static clattn_status time_runs(clattn_context *context, const trial *t, int runs, double *seconds) {
    const clattn_attention_args args = {.struct_size = sizeof args,
                                        .query = &t->tensors[QUERY],
                                        .key = &t->tensors[KEY],
                                        .value = &t->tensors[VALUE],
                                        .output = &t->tensors[OUTPUT],
                                        .log_sum_exp = t->w.backward ? &t->log_sum_exp : NULL};
    const clattn_tensor *d = t->tensors + GRADIENTS;
    const clattn_gradients gradients = {.struct_size = sizeof gradients,
                                        .output = &d[OUTPUT],
                                        .query = &d[QUERY],
                                        .key = &d[KEY],
                                        .value = &d[VALUE]};
    const double start = cla_seconds();
    for (int i = 0; i < runs; i++) {
        CLA_TRY(clattn_plan_run(t->plan, &args));
        if (t->w.backward)
            CLA_TRY(clattn_plan_backward(t->plan, &args, &gradients));
    }
    CLA_TRY(clattn_context_finish(context));
    *seconds = (cla_seconds() - start) / runs;
    return CLATTN_OK;
}

static clattn_status run_trial(clattn_context *context, trial *t, measurement *result) {
    const workload *w = &t->w;
    double once, pairs = w->edges;
    if (w->edges)
        CLA_TRY(make_graph(context, t));
    CLA_TRY(make_plan(context, t));
    for (int i = 0; i < (w->backward ? TENSORS : GRADIENTS); i++)
        CLA_TRY(make_tensor(context, t, i));
    t->log_sum_exp = clattn_tensor_dense(NULL, CLATTN_F32, w->batch, w->heads, w->queries, 1);
    CLA_TRY(cla_buffer_zeros(context, w->batch * t->log_sum_exp.stride[0], &t->log_sum_exp.buffer));
    CLA_TRY(time_runs(context, t, 1, &once));
    CLA_TRY(check(t, &result->error));
    CLA_TRY(time_runs(context, t, 1, &once));
    CLA_NEW(t->samples, w->repeats);
    for (int i = 0; i < w->repeats; i++)
        CLA_TRY(time_runs(context, t, (int)(LEAST_SAMPLE_SECONDS / once) + 1, &t->samples[i]));
    for (int i = 0; i < w->queries && !w->edges; i++)
        pairs += greater(0, visible_keys(w, i).end - visible_keys(w, i).begin);
    result->median = cla_sorted_median(t->samples, w->repeats);
    result->least = t->samples[0];
    result->flops = (w->backward ? 14 : 4) * pairs * w->batch * w->heads * w->dim;
    result->kernel = clattn_plan_kernel(t->plan);
    result->tile = w->edges ? t->plan->edges.tile : t->plan->spans.tile;
    return CLATTN_OK;
}

clattn_status measure(clattn_context *context, const workload *w, measurement *result) {
    trial t = {.w = *w};
    if (!t.w.keys)
        t.w.keys = w->queries;
    const clattn_status status = run_trial(context, &t, result);
    clattn_plan_destroy(t.plan);
    clattn_graph_destroy(t.graph);
    for (int i = 0; i < TENSORS; i++) {
        free(t.host[i]);
        clattn_buffer_destroy(t.tensors[i].buffer);
    }
    clattn_buffer_destroy(t.log_sum_exp.buffer);
    free(t.sources);
    free(t.targets);
    free(t.samples);
    return status;
}
