/* Attention weights on request, recomputed from the finished log-sum-exp. */
#include "common/score.h"
#include "common/softmax.h"

INLINE float weight_of(const Task *t, int query, int key, int edge) {
    const bool seen = edge == NO_EDGE ? mask_bits(t->p.mask, query, key) & 1
                                      : mask_keeps_edge(t->p.mask, query, key);
    if (!seen || !caller_allows(t, query, key))
        return 0;
    const float shift = softmax_final_shift(t->b.log_sum_exp[query_at(t, t->p.log_sum_exp, query)]);
    return lanes_exp2(score_pair(t, query, key) + score_row_bias(t, query, key, edge) - shift);
}

/* A work-group fills one row. A row number that is no query gives zeros. */
KERNEL row_weights(ATTENTION, global float *weights, const View view, int row_count,
                   global const int *rows, long first_row, global const int *row_starts) {
    START_TASK(task);
    const int row = group_index() % row_count, head = group_index() / row_count;
    task_select_head(&task, head / problem.heads, head % problem.heads);
    const int i = rows ? rows[first_row + row] : row;
    const bool exists = i >= 0 && i < problem.mask.query_count;
    global float *out = weights + view_at(view, task.batch, task.head, row);

    for (int j = item_index(); j < problem.mask.key_count; j += GROUP_SIZE)
        out[j * view.channel] = exists ? weight_of(&task, i, j, NO_EDGE) : 0;
    /* The item that wrote a key's weight also adds its edges, so repeats cannot race. */
    if (exists && row_starts)
        for (int edge = row_starts[i]; edge < row_starts[i + 1]; edge++)
            if (task.b.edge_keys[edge] % GROUP_SIZE == item_index())
                out[task.b.edge_keys[edge] * view.channel] +=
                    weight_of(&task, i, task.b.edge_keys[edge], edge);
}

/* A work-group takes one segment. */
KERNEL edge_weights(ATTENTION, global float *weights, const View view) {
    START_TASK(task);
    const int head = group_index() / problem.segment_count;
    task_select_head(&task, head / problem.heads, head % problem.heads);
    const Segment segment = task.b.segments[group_index() % problem.segment_count];
    for (int edge = segment.edges.begin + item_index(); edge < segment.edges.end;
         edge += GROUP_SIZE)
        weights[view_at(view, task.batch, task.head, task.b.edge_ids[edge])] =
            weight_of(&task, segment.query, task.b.edge_keys[edge], edge);
}
