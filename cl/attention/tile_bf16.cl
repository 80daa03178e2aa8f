/* Attention for CPUs with AVX512-BF16, whose multiply-add takes two bf16 numbers in each 32-bit
 * word: two channels in the first product, and two keys in the second. Sums stay in f32.
 * cl/attention/strips_cpu.h has the loops around these steps. */
#define PER_WORD 2
#include "cl/attention/strips_cpu.h"

#define KEY_WORDS (KEY_DIM / 2)

INLINE Lanes multiply_add(Lanes sums, float scalar, Lanes lanes) {
    __asm__("vdpbf16ps %2, %1, %0" : "+v"(sums) : "v"((Lanes)scalar), "v"(lanes));
    return sums;
}

INLINE Lanes sum_value(Lanes sums) {
    return sums;
}

/* The upper halves of two vectors, those of `even` in the low bits. */
INLINE Lanes pair_up(UintLanes even, UintLanes odd) {
    return as_float16(even >> 16 | (odd & 0xffff0000U));
}

/* Thirty-two channels as they are stored. */
INLINE Lanes load_words(Row row, int channel) {
    if (row.stride == 1 && channel + 2 * LANES <= row.count) {
        const ushort16 low = vload16(0, row.data + channel), high = vload16(1, row.data + channel);
        return (Lanes)(as_float8(low), as_float8(high));
    }
    const UintLanes low = as_uint16(load_lanes(row, channel));
    const UintLanes high = as_uint16(load_lanes(row, channel + LANES));
    return pair_up((UintLanes)(low.even, high.even), (UintLanes)(low.odd, high.odd));
}

/* Scaling them here would round them again. */
INLINE void load_queries(const Task *t, Span queries, State *state) {
    for (int v = 0; v < VECTORS; v++)
        for (int word = 0; word < KEY_WORDS; word += LANES) {
            Lanes tile[LANES];
            ROLLED
            for (int i = 0; i < LANES; i++)
                tile[i] = load_words(rows_at(query_rows(t, queries), v * LANES + i), 2 * word);
            lanes_transpose(tile);
            UNROLL
            for (int i = 0; i < LANES; i++)
                state->query[word + i][v] = tile[i];
        }
}

INLINE void pack(const Task *t, Span keys, Block *block) {
    const Rows k = key_rows(t, keys), v = value_rows(t, keys);
    for (int j = 0; j < k.count || j % STEP; j++)
        for (int word = 0; word < KEY_WORDS; word += LANES)
            block->keys[(j * KEY_WORDS + word) / LANES] = load_words(rows_at(k, j), 2 * word);
    for (int j = 0; j < v.count; j += 2)
        for (int c = 0; c < VALUE_DIM; c += LANES)
            block->values[(j / 2 * VALUE_DIM + c) / LANES] =
                pair_up(as_uint16(load_lanes(rows_at(v, j), c)),
                        as_uint16(load_lanes(rows_at(v, j + 1), c)));
}

/* A weight, rounded in its upper half. `sum` gets it unrounded, which keeps the log-sum-exp exact.
 * The quartic is within 3e-6 of 2^f. */
INLINE UintLanes rounded_weight(Lanes x, Lanes dropout, Lanes *sum) {
    Lanes whole;
    const Lanes f = lanes_split(x, &whole);
    Lanes p = 9.57010197e-3f * f + 5.59178614e-2f;
    p = p * f + 2.40247448e-1f;
    p = p * f + 6.93121815e-1f;
    p = lanes_scale(p * f + 9.99999261e-1f, whole);
    *sum += p;
    return as_uint16(p * dropout) + 0x8000U;
}

/* Turns the scores of keys 2j and 2j + 1 into weights[j]. */
INLINE void exponentiate(const Task *t, Span queries, int first, Span pairs, const Strip *scores,
                         float scale, Softmax *softmax, Strip *weights) {
    Strip even = {0, 0}, odd = {0, 0};
    _Pragma("unroll 2") for (int j = pairs.begin; j < pairs.end; j++) {
        UNROLL
        for (int v = 0; v < VECTORS; v++)
            weights[j][v] =
                pair_up(rounded_weight(scores[2 * j][v] * scale - softmax[v].shift,
                                       strip_dropout(t, queries, v, first + 2 * j), &even[v]),
                        rounded_weight(scores[2 * j + 1][v] * scale - softmax[v].shift,
                                       strip_dropout(t, queries, v, first + 2 * j + 1), &odd[v]));
    }
    UNROLL
    for (int v = 0; v < VECTORS; v++)
        softmax[v].sum += even[v] + odd[v];
}

INLINE void attend_block(const Task *t, Span queries, int first, Span rows, const Block *block,
                         State *state, Prefetcher *prefetcher) {
    const float late_scale = TERMS ? 1 : t->p.scale;
    Strip scores[TILE_KEYS], weights[TILE_KEYS / 2], factor;
    dot_rows(scores, packed(block->keys, KEY_WORDS, (t->p.key_dim + 1) / 2), state->query,
             flat_stairs(rows), prefetcher);
    finish_scores(t, queries, first, rows, state, t->p.scale, scores);
    const Span pairs = whole_pairs(rows, scores);
    raise_strip(rows, scores, late_scale, state->softmax, factor);
    exponentiate(t, queries, first, pairs, scores, late_scale, state->softmax, weights);
    add_rows(state->output, factor, packed(block->values, VALUE_DIM, t->p.value_dim), weights,
             flat_stairs(pairs), prefetcher);
}
