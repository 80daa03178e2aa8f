/* Attention for CPUs, with products in f32; cl/attention/strips_cpu.h has the loops around these
 * steps. Strips of three vectors need the fewest loads for each multiply-add, with 16 registers
 * or 32. */
#define VECTORS 3
#include "cl/attention/strips_cpu.h"

INLINE void load_queries(const Task *t, Span queries, State *state) {
    load_panel(state->query, query_rows(t, queries), KEY_DIM, t->p.scale);
}

INLINE void pack(const Task *t, Span keys, Block *block) {
    pack_block(block->keys, key_rows(t, keys), KEY_DIM);
    pack_block(block->values, value_rows(t, keys), VALUE_DIM);
}

/* Turns scores into weights. */
INLINE void exponentiate(Stairs needed, Strip *scores, Softmax *running) {
    FOR_STRIP (v) {
        Softmax softmax = {running[v].shift, 0};
        for (long j = needed.at[v]; j < needed.at[v + VECTORS]; j++)
            scores[j][v] = softmax_add(&softmax, scores[j][v]);
        running[v].sum += softmax.sum;
    }
}

INLINE void attend_block(const Task *t, Span queries, int first, Span rows, const Block *block,
                         State *state, Prefetcher *prefetcher) {
    Strip scores[TILE_KEYS], factor;
    const Stairs needed = needed_rows(t, queries, first, rows, state);
    dot_rows(scores, packed(block->keys, KEY_DIM, t->p.key_dim), state->query, needed, prefetcher);
    finish_scores(t, queries, first, rows, state, 1, scores);
    raise_strip(rows, scores, 1, state->softmax, factor);
    exponentiate(needed, scores, state->softmax);
    for (int j = rows.begin; has_dropout(t) && j < rows.end; j++)
        FOR_STRIP (v)
            scores[j][v] *= strip_dropout(t, queries, v, first + j);
    add_rows(state->output, factor, packed(block->values, VALUE_DIM, t->p.value_dim), scores,
             needed, prefetcher);
}
