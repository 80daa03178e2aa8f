/* The gradient of one learned term. A work-item owns one entry, one table row or one query's edges,
 * and visits every pair that it enters. It is written to be right and repeatable, not fast. */
#include "common/pair.h"

/* One query's sums for a slope. Its pairs' gradients would add up to 0 but for the rounding of the
 * stored output, which distances magnify. So each distance counts from the query's mean one. */
typedef struct {
    float gradient, gradient_by_distance, mean_distance;
} SlopeSums;

INLINE void add_pair(const Task *t, const Gradients *d, int term, int query, int key, int edge,
                     global float *out, View view, SlopeSums *slope) {
    if (!sees(t, query, key, edge))
        return;
    const Pair pair = pair_of(t, d, query, key, edge);
    if (term == TERM_BIAS || term == TERM_DISTANCE_BIAS)
        *out += pair.by_bias;
    if (term == TERM_SLOPES) {
        const float distance = abs(score_distance(t, query, key));
        slope->gradient += pair.by_bias;
        slope->gradient_by_distance += pair.by_bias * distance;
        slope->mean_distance += pair.weight * distance;
    }
    if (term == TERM_EDGE_BIAS)
        out[t->b.edge_ids[edge] * view.time] += pair.by_bias;
    for (int c = 0; term == TERM_DISTANCE_KEYS && c < t->p.key_dim; c++)
        out[c * view.channel] += pair.by_bias * natural_scale(t) * distance_query_at(t, query, c);
#if SCORE_KIND != DOT
    for (int c = 0; term == TERM_SCORE_VECTOR && c < t->p.key_dim; c++) {
        const float q = load_one(query_rows(t, just(query)).first, c),
                    k = load_one(key_rows(t, just(key)).first, c);
        out[c * view.channel] += pair.by_score * CHANNEL_BY_VECTOR(q, k, t->p.negative_slope);
    }
#endif
}

/* The indices that an entry stands for: its own, or all on an axis that is broadcast. */
INLINE Span covered(int index, int size, int all) {
    return size == 1 ? span(0, all) : just(index);
}

/* The keys whose distance from `query` falls in a table's row. The end rows take all beyond. */
INLINE Span keys_of_row(const Task *t, int query, int row, int rows) {
    const int key = row - t->p.distance_origin + query + t->p.mask.offset;
    return span(row == 0 ? 0 : key, row == rows - 1 ? MASK_FAR : key + 1);
}

/* `owners` counts the items along each of the gradient's axes. */
KERNEL term_gradient(BACKWARD, int term, global const int *row_starts, const int4 owners,
                     global float *gradient, const View view) {
    START_TASK(start);
    START_GRADIENTS(d);
    const long n = item_number();
    if (n / owners.w / owners.z / owners.y >= owners.x)
        return;
    const int4 my =
        (int4)((int)(n / owners.w / owners.z / owners.y), (int)(n / owners.w / owners.z % owners.y),
               (int)(n / owners.w % owners.z), (int)(n % owners.w));
    const bool is_table = term == TERM_DISTANCE_BIAS || term == TERM_DISTANCE_KEYS,
               of_edges = term == TERM_EDGE_BIAS;
    const int width = term == TERM_DISTANCE_KEYS || term == TERM_SCORE_VECTOR ? problem.key_dim : 1;
    global float *out =
        gradient + view_at(view, my.x, my.y, of_edges ? 0 : my.z) + my.w * view.channel;
    for (int c = 0; c < width && !of_edges; c++)
        out[c * view.channel] = 0;
    for (int e = of_edges ? row_starts[my.z] : 0; of_edges && e < row_starts[my.z + 1]; e++)
        out[start.b.edge_ids[e] * view.time] = 0;

    const Span batches = covered(my.x, owners.x, problem.batch),
               heads = covered(my.y, owners.y, problem.heads);
    for (int batch = batches.begin; batch < batches.end; batch++)
        for (int head = heads.begin; head < heads.end; head++)
            for (int sequence = 0; sequence < greater(problem.sequence_count, 1); sequence++) {
                Task task = start;
                task_select_head(&task, batch, head);
                if (problem.sequence_count)
                    task_enter_sequence(&task, sequence);
                const Span queries =
                    covered(my.z, is_table ? 1 : owners.z, task.p.mask.query_count);
                for (int query = queries.begin; query < queries.end; query++) {
                    const Span keys = is_table ? keys_of_row(&task, query, my.z, owners.z)
                                               : covered(my.w, owners.w, MASK_FAR);
                    SlopeSums slope = {0, 0, 0};
#define VISIT(key, edge) add_pair(&task, &d, term, query, key, edge, out, view, &slope)
                    VISIT_KEYS(&task, query, keys, !of_edges, row_starts, VISIT);
                    if (term == TERM_SLOPES)
                        *out += slope.gradient * slope.mean_distance - slope.gradient_by_distance;
                }
            }
}
