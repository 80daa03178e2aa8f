/* How a row kernel walks one query's keys: along spans of the mask, or along the graph's edges. */
#ifndef CLA_CL_WALK_H
#define CLA_CL_WALK_H

#include "common/result.h"
#include "common/score.h"
#include "common/softmax.h"

#define NO_KEY (-1)

typedef struct {
    int query;
    int slot;
    Span steps;   /* Edges, or keys. */
    bool resumes; /* Whether it starts from the result of an earlier pass. */
} Walk;

/* Gives the task a tile of queries, or of segments when there are edges, and returns that tile. */
INLINE Span select_walks(Task *t, long group, int tile_size) {
    if (t->b.segments)
        return tile_span(task_select(t, group), tile_size, t->p.segment_count);
    task_select_queries(t, group, tile_size);
    return t->queries;
}

INLINE Walk walk_of(const Task *t, int index, int block) {
    if (t->b.segments) {
        const Segment segment = t->b.segments[index];
        const bool first = index == 0 || t->b.segments[index - 1].query != segment.query;
        const Walk walk = {segment.query, segment.slot, segment.edges, t->p.resumes && first};
        return walk;
    }
    const Walk walk = {index, split_slot(t, index), task_keys(t, just(index), block), false};
    return walk;
}

/* The next at most `block` steps, from `from` on. */
INLINE Span walk_next(const Task *t, Walk walk, int from, int block) {
    Span steps = span(from, walk.steps.end);
    if (!t->b.segments)
        steps = mask_next_keys(t->p.mask, just(walk.query), steps);
    return span(steps.begin, lesser(steps.end, steps.begin + block));
}

#define FOR_EACH_STEPS(steps, task, walk, block)                                                   \
    for (Span steps = walk_next(task, walk, walk.steps.begin, block); span_any(steps);             \
         steps = walk_next(task, walk, steps.end, block))

INLINE int walk_edge(const Task *t, int step) {
    return t->b.segments ? step : NO_EDGE;
}

/* The key at one of `steps`, or NO_KEY if it is hidden. `bits` is walk_bits() of those steps. */
INLINE int walk_key(const Task *t, Walk walk, Span steps, uint bits, int i) {
    if (!(bits >> i & 1))
        return NO_KEY;
    const int key = t->b.segments ? t->b.edge_keys[steps.begin + i] : steps.begin + i;
    const bool kept = !t->b.segments || mask_keeps_edge(t->p.mask, walk.query, key);
    return kept && caller_allows(t, walk.query, key) ? key : NO_KEY;
}

/* For at most 32 steps. */
INLINE uint walk_bits(const Task *t, Walk walk, Span steps) {
    const uint inside = span_bits(steps, steps.begin);
    return t->b.segments ? inside : inside & mask_bits(t->p.mask, walk.query, steps.begin);
}

/* An earlier pass's result counts as one key, whose score is its log-sum. */
INLINE float walk_earlier_score(const Task *t, Walk walk) {
    return walk.resumes ? t->b.log_sum_exp[query_at(t, t->p.log_sum_exp, walk.query)] * LOG2_E
                        : -INFINITY;
}

INLINE Row walk_earlier_output(const Task *t, Walk walk) {
    return rows_at(output_rows(t, span(walk.query, walk.query + walk.resumes)), 0);
}

#endif
