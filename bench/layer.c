/* The self-attention layer, with all four projections as wide as its heads together. */
#include <math.h>

#include "bench.h"

enum {
    QUERY,
    KEY,
    VALUE,
    OUT,
    X,
    Y,
    D_X,
    OPERANDS
};

typedef struct trial {
    const workload *w;
    int64_t width;
    operand operands[OPERANDS];
    clattn_layer *layer;
    double *rows; /* Four of the width, for the check. */
} trial;

/* The output stands in for its own gradient. */
static clattn_status enqueue(void *user) {
    const trial *t = user;
    const operand *o = t->operands;
    const clattn_layer_weights weights = {
        sizeof weights,
        .weight = {&o[QUERY].tensor, &o[KEY].tensor, &o[VALUE].tensor, &o[OUT].tensor}};
    const clattn_layer_gradients gradients = {sizeof gradients, &o[Y].tensor, &o[D_X].tensor,
                                              .weights = &weights};
    CLA_TRY(clattn_layer_run(t->layer, &o[X].tensor, NULL, &o[Y].tensor));
    return t->w->backward ? clattn_layer_backward(t->layer, NULL, &gradients) : CLATTN_OK;
}

static double dot_row(const trial *t, int which, int64_t row, const double *other) {
    const float *values = (const float *)t->operands[which].host + row * t->width;
    double sum = 0;
    for (int64_t i = 0; i < t->width; i++)
        sum += values[i] * other[i];
    return sum;
}

static void add_row(const trial *t, int which, int64_t row, double factor, double *sums) {
    const float *values = (const float *)t->operands[which].host + row * t->width;
    for (int64_t i = 0; i < t->width; i++)
        sums[i] += factor * values[i];
}

/* One output row. The key projection moves to the query's side, and the value projection behind the
 * weighted sum, so that no other frame needs projecting. */
static clattn_status check(const trial *t, measurement *result) {
    const workload *w = t->w;
    const int query = w->queries / 2;
    const Span keys = workload_keys(w, query);
    double *x = t->rows, *probe = x + t->width, *mean = probe + t->width, *heads = mean + t->width;
    comparison c = {0};
    add_row(t, X, query, 1, x);
    for (int64_t first = 0; first < t->width; first += w->dim) {
        double total = 0;
        for (int64_t i = 0; i < t->width; i++)
            probe[i] = mean[i] = 0;
        for (int64_t i = first; i < first + w->dim; i++)
            add_row(t, KEY, i, dot_row(t, QUERY, i, x), probe);
        for (int key = keys.begin; key < keys.end; key++) {
            const double weight = exp(dot_row(t, X, key, probe) / sqrt(w->dim));
            add_row(t, X, key, weight, mean);
            total += weight;
        }
        for (int64_t i = first; i < first + w->dim; i++)
            heads[i] = dot_row(t, VALUE, i, mean) / total;
    }
    for (int64_t i = 0; i < t->width; i++)
        compare_value(&c, ((const float *)t->operands[Y].host)[query * t->width + i],
                      dot_row(t, OUT, i, heads));
    return compare_finish(c, 1e-5, result);
}

static clattn_status run(trial *t, clattn_context *context, measurement *result) {
    const workload *w = t->w;
    clattn_linear linears[X];
    clattn_mask mask;
    const clattn_attention_desc attention = workload_describe(w, &mask);
    CLA_REQUIRE(!w->edges, "the layer is timed with no graph");
    *result = (measurement){.kernel = "layer"};
    for (int i = 0; i < (w->backward ? OPERANDS : D_X); i++) {
        CLA_TRY(operand_init(&t->operands[i], context,
                             clattn_tensor_dense(NULL, CLATTN_F32, i < X ? 1 : w->batch, 1,
                                                 i < X ? t->width : w->queries, t->width),
                             (uint64_t)i + 1));
        result->traffic += (double)t->operands[i].tensor.buffer->bytes;
    }
    for (int i = 0; i < X; i++) {
        linears[i] = (clattn_linear){sizeof *linears, t->operands[i].host, NULL};
        for (int64_t n = 0; n < t->width * t->width; n++)
            ((float *)t->operands[i].host)[n] /= sqrtf((float)t->width);
    }
    const clattn_layer_desc desc = {
        sizeof desc,     &attention,    t->width,        0,
        &linears[QUERY], &linears[KEY], &linears[VALUE], .output = &linears[OUT]};
    const double channels = (double)w->batch * (double)t->width;
    result->flops = channels * ((w->backward ? 14 : 4) * workload_pairs(w) +
                                (w->backward ? 24.0 : 8.0) * w->queries * (double)t->width);
    result->memory = result->traffic + (w->backward ? 44 : 24) * channels * w->queries;
    CLA_TRY(clattn_layer_create(context, &desc, &t->layer));
    CLA_TRY(enqueue(t));
    CLA_TRY(operand_download(&t->operands[Y]));
    CLA_NEW(t->rows, 4 * t->width);
    CLA_TRY(check(t, result));
    return trial_time(context, (task){enqueue, t}, w->repeats, result);
}

clattn_status measure_layer(clattn_context *context, const workload *w, measurement *result) {
    trial t = {.w = w, .width = (int64_t)w->heads * w->dim};
    const clattn_status status = run(&t, context, result);
    clattn_layer_destroy(t.layer);
    for (int i = 0; i < OPERANDS; i++)
        operand_release(&t.operands[i]);
    free(t.rows);
    return status;
}
