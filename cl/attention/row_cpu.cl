/* One query at a time for CPUs, along spans or edges. Vector lanes run across channels in the two
 * products, and across LANES keys in the softmax between them. */
#include "cl/attention/walk.h"

#define KEY_VECTORS (KEY_DIM / LANES)
#define VALUE_VECTORS (VALUE_DIM / LANES)

/* Unrolled, a row of up to eight vectors stays in registers. */
#define FOR_VECTORS(v, count) _Pragma("unroll 8") for (int v = 0; v < (count); v++)

/* In steps: enough to cover the latency of main memory. Rows are prefetched between the
 * multiplications, since a burst would stall the core and then leave memory idle. */
#define PREFETCH_DISTANCE 24

typedef struct {
    int count;
    int keys[LANES], later_keys[LANES];
    SplitLanes biases, dropout; /* Each key's bias, and its factor from dropout. */
} Gathered;

/* `whole` promises contiguous rows with no padding. */
INLINE Lanes load_vector(Row row, int v, bool whole) {
    return whole ? load_whole_lanes(row.data + v * LANES) : load_lanes(row, v * LANES);
}

/* Lists the keys of `steps` that count. */
INLINE void gather_keys(const Task *t, Walk walk, Span steps, int last_edge, Gathered *g) {
    const uint bits = walk_bits(t, walk, steps);
    int count = 0;
    g->biases.all = 0;
    g->dropout.all = 1;
    for (int i = 0; i < steps.end - steps.begin; i++) {
        const int step = steps.begin + i, key = walk_key(t, walk, steps, bits, i);
        if (key == NO_KEY)
            continue;
        if (TERMS || HAS(t, edge_bias))
            g->biases.each[count] = score_row_bias(t, walk.query, key, walk_edge(t, step));
        if (has_dropout(t))
            g->dropout.each[count] = dropout_factor(t, walk.query, key, walk_edge(t, step));
        g->later_keys[count] = HAS(t, segments)
                                   ? t->b.edge_keys[lesser(step + PREFETCH_DISTANCE, last_edge)]
                                   : lesser(step + PREFETCH_DISTANCE, walk.steps.end - 1);
        g->keys[count++] = key;
    }
    g->count = count;
}

INLINE Lanes score_keys(const Task *t, const Lanes *query, const Lanes *vector, const Gathered *g,
                        bool whole) {
    Lanes parts[LANES];
    UNROLL
    for (int i = 0; i < LANES; i++)
        parts[i] = 0;
    for (int i = 0; i < g->count; i++) {
        const Row key = key_rows(t, just(g->keys[i])).first;
        Lanes sum = 0;
        prefetch_rows(key_rows(t, just(g->later_keys[i])), KEY_DIM);
        FOR_VECTORS (v, KEY_VECTORS) {
            const Lanes k = load_vector(key, v, whole);
            sum += CHANNEL_SCORE(query[v], k, vector[v], t->p.negative_slope);
        }
        parts[i] = sum;
    }
    return score_cap(t, lanes_sums(parts) * t->p.scale);
}

INLINE void add_values(const Task *t, const Gathered *g, SplitLanes weights, Lanes factor,
                       Lanes *output, bool whole) {
    Lanes sums[VALUE_VECTORS];
    FOR_VECTORS (v, VALUE_VECTORS)
        sums[v] = 0;
    for (int i = 0; i < g->count; i++) {
        const Row value = value_rows(t, just(g->keys[i])).first;
        prefetch_rows(value_rows(t, just(g->later_keys[i])), VALUE_DIM);
        FOR_VECTORS (v, VALUE_VECTORS)
            sums[v] += weights.each[i] * load_vector(value, v, whole);
    }
    FOR_VECTORS (v, VALUE_VECTORS)
        output[v] = output[v] * factor + sums[v];
}

INLINE void finish_walk(const Task *t, Walk walk, Softmax softmax, const Lanes *output) {
    softmax.sum = lanes_total(softmax.sum);
    const Lanes normaliser = finish_softmax(t, walk.slot, &softmax);
    const Row row = output_rows(t, just(walk.query)).first;
    Lanes result[VALUE_VECTORS];
    FOR_VECTORS (v, VALUE_VECTORS)
        result[v] = output[v] * normaliser;
    if (walk.slot == NO_SLOT) {
        FOR_VECTORS (v, VALUE_VECTORS)
            store_lanes(row, v * LANES, result[v]);
    } else {
        for (int c = 0; c < VALUE_DIM; c++)
            store_result(t, walk.query, walk.slot, c, ((float *)result)[c]);
    }
    store_softmax(t, walk.query, walk.slot, softmax.shift.s0, softmax.sum.s0);
}

/* All lanes of the softmax share one shift, and each sums its own keys' weights. */
INLINE void attend_row(const Task *t, Walk walk, const Lanes *vector, int last_edge, bool whole) {
    Lanes query[KEY_VECTORS], output[VALUE_VECTORS];
    Softmax softmax = walk_start(t, walk);
    FOR_VECTORS (v, KEY_VECTORS)
        query[v] = load_vector(query_rows(t, just(walk.query)).first, v, whole);
    FOR_VECTORS (v, VALUE_VECTORS)
        output[v] =
            walk.resumes ? load_lanes(walk_earlier_output(t, walk), v * LANES) * softmax.sum : 0;
    softmax.sum = lane_numbers() == 0 ? softmax.sum : 0;
    FOR_EACH_STEPS (steps, t, walk, LANES) {
        Gathered g;
        gather_keys(t, walk, steps, last_edge, &g);
        Lanes scores = score_keys(t, query, vector, &g, whole) + g.biases.all;
        scores = lane_numbers() < g.count ? scores : -INFINITY;
        const Lanes factor = softmax_raise(&softmax, (Lanes)lanes_largest(scores));
        const SplitLanes weights = {softmax_add(&softmax, scores) * g.dropout.all};
        add_values(t, &g, weights, factor, output, whole);
    }
    finish_walk(t, walk, softmax, output);
}

OUTLINED void attend_rows(const Task *start, long group) {
    Task task = *start;
    const Span walks = select_walks(&task, group, TILE_QUERIES);
    const int last_edge =
        HAS(&task, segments) ? task.b.segments[task.p.segment_count - 1].edges.end - 1 : 0;
    const bool whole = task.p.aligned && task.p.key_dim == KEY_DIM && task.p.value_dim == VALUE_DIM;
    Lanes vector[KEY_VECTORS];
    for (int c = 0; c < (SCORE_KIND == DOT ? 0 : KEY_DIM); c++)
        ((float *)vector)[c] = score_vector_at(&task, c);
    for (int i = walks.begin; i < walks.end; i++) {
        const Walk walk = walk_of(&task, i, LANES);
        prefetch_rows(query_rows(&task, just(walk.query + 2)), KEY_DIM);
        prefetch_rows(output_rows(&task, just(walk.query + 2)), VALUE_DIM);
        if (whole)
            attend_row(&task, walk, vector, last_edge, true);
        else
            attend_row(&task, walk, vector, last_edge, false);
    }
}

KERNEL attend(ATTENTION) {
    START_TASK(start);
    attend_rows(&start, group_index());
}
