/* One query and one key at a time, for the backward kernels in which an item works alone. Lanes run
 * across channels, four of them on a GPU. */
#ifndef CLA_CL_PAIR_H
#define CLA_CL_PAIR_H

#include "common/backward.h"

#if GROUP_SIZE > 1 /* Unrolled, a whole row would want registers. */
#define FOR_VECTORS(c, dim)                                                                        \
    ROLLED                                                                                         \
    for (int c = 0; c < (dim); c += LANES)
#else
#define FOR_VECTORS(c, dim) _Pragma("unroll 8") for (int c = 0; c < (dim); c += LANES)
#endif

#define item_number() (group_index() * GROUP_SIZE + item_index())

typedef struct {
    float weight;
    float by_bias;  /* The gradient of any term that is added to the score. */
    float by_score; /* The gradient of the unscaled sum over channels. */
} Pair;

INLINE Lanes score_vector_lanes(const Task *t, int channel) {
    SplitLanes w = {(Lanes)0};
    for (int i = 0; i < (SCORE_KIND == DOT ? 0 : LANES); i++)
        w.each[i] = score_vector_at(t, channel + i);
    return w.all;
}

INLINE bool sees(const Task *t, int query, int key, int edge) {
    return (edge == NO_EDGE ? mask_bits(t->p.mask, query, key) & 1
                            : mask_keeps_edge(t->p.mask, query, key)) &&
           caller_allows(t, query, key);
}

/* For a pair that sees(). */
INLINE Pair pair_of(const Task *t, const Gradients *d, int query, int key, int edge) {
    const Row q = query_rows(t, just(query)).first, k = key_rows(t, just(key)).first;
    const Row d_out = d_output_rows(t, d, just(query)).first, v = value_rows(t, just(key)).first;
    Lanes score = 0, product = 0;
    FOR_VECTORS (c, KEY_DIM) {
        const Lanes q_c = load_lanes(q, c), k_c = load_lanes(k, c);
        score += CHANNEL_SCORE(q_c, k_c, score_vector_lanes(t, c), t->p.negative_slope);
    }
    FOR_VECTORS (c, VALUE_DIM)
        product += load_lanes(d_out, c) * load_lanes(v, c);
    const float2 summary = summary_of(t, d, query);
    const Lanes capped = score_cap(t, (Lanes)(lanes_total(score) * t->p.scale));
    Pair pair;
    pair.weight = lanes_exp2(capped + score_row_bias(t, query, key, edge) - summary.x).s0;
    pair.by_bias = pair.weight * (lanes_total(product) - summary.y);
    pair.by_score = pair.by_bias * score_cap_slope(t, capped).s0 * natural_scale(t);
    return pair;
}

/* Runs VISIT(key, edge) for the keys in `within` that a query may see: through the mask if
 * `spans`, and along the edges if `row_starts` is given. */
#define VISIT_KEYS(task, query, within, spans, row_starts, VISIT)                                  \
    do {                                                                                           \
        for (Span s = mask_next_keys((task)->p.mask, just(query), within); (spans) && span_any(s); \
             s = mask_next_keys((task)->p.mask, just(query), span(s.end, (within).end)))           \
            for (int j = s.begin; j < s.end; j++)                                                  \
                VISIT(j, NO_EDGE);                                                                 \
        for (int e = row_starts ? row_starts[query] : 0; row_starts && e < row_starts[query + 1];  \
             e++)                                                                                  \
            if (span_any(span_meet(within, just((task)->b.edge_keys[e]))))                         \
                VISIT((task)->b.edge_keys[e], e);                                                  \
    } while (0)

#endif
