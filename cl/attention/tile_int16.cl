/* Attention on f32 tensors for CPUs, with both products in 16-bit integers, two to a word: two
 * channels in the first product, and two keys in the second. Each query, key and value has a scale
 * of its own, so a key that a query does not see has no part in its rounding.
 * cl/attention/strips_cpu.h has the loops around these steps. With BYTE_SCORES this is tile_int8,
 * whose first product is in 8 bits where that is accurate enough.
 *
 * No 32-bit sum can overflow. Queries and keys stay within KEY_LIMIT, whose square times KEY_DIM is
 * below 2^31. Values stay within WORD_LIMIT, and a block's weights add up to that. */
#include "cl/attention/int16_cpu.h"
#include "cl/attention/int8_cpu.h"

#define KEY_WORDS (KEY_DIM / 2)
#define WORD_LIMIT 32767

#define LARGER_BITS(a, b) max(a, b)

INLINE float row_size(const Lanes *row, int dim) {
    Lanes size = 0;
    _Pragma("unroll 8") for (int v = 0; v < dim / LANES; v++) size = larger_size(size, row[v]);
    return as_float(GLUE(FOLD_, LANES)(WIDE(as_int)(size), LARGER_BITS));
}

/* A word holds the channels `c` and `c + KEY_WORDS`, which spares a shuffle. */
INLINE void load_queries(const Task *t, Span queries, State *state) {
    Strip panel[KEY_DIM];
    load_panel(panel, query_rows(t, queries), KEY_DIM, t->p.scale);
    if (BYTE_SCORES)
        round_byte_queries(panel, queries.end - queries.begin, &state->bytes);
    for (int v = 0; v < VECTORS; v++) {
        Lanes size = 0;
        for (int c = 0; c < KEY_DIM; c++)
            size = larger_size(size, panel[c][v]);
        state->query_scale[v] = scale_of(size, KEY_LIMIT);
        const Lanes inverse = 1 / state->query_scale[v];
        for (int c = 0; c < KEY_WORDS; c++)
            state->query[c][v] = pair_up(panel[c][v], inverse, panel[c + KEY_WORDS][v], inverse);
    }
}

/* STEP rows at a time, from row `first` of the block. */
INLINE void pack_keys(Rows rows, int first, Block *block) {
    const int vectors = KEY_WORDS / LANES;
    float *byte_scales = (float *)block->bytes.scales + first;
    Lanes given[STEP][KEY_DIM / LANES];
    pack_block(given[0], rows, KEY_DIM);
    for (int i = 0; i < STEP; i++) {
        const float size = row_size(given[i], KEY_DIM);
        if (BYTE_SCORES)
            byte_scales[i] = key_byte_scale(given[i], size);
        block->key_scales[first + i] = first_lane(scale_of((Lanes)size, KEY_LIMIT));
    }
    for (int i = 0; i < STEP; i++) {
        if (BYTE_SCORES)
            round_byte_key(given[i], byte_scales[i], block->bytes.words[first + i]);
        const Lanes inverse = 1 / block->key_scales[first + i];
        for (int v = 0; v < vectors; v++)
            block->keys[(first + i) * vectors + v] =
                pair_up(given[i][v], inverse, given[i][v + vectors], inverse);
    }
}

INLINE void pack_values(Rows rows, int first, Block *block) {
    const int vectors = VALUE_DIM / LANES;
    float *scales = block->value_scales + first;
    Lanes given[STEP][VALUE_DIM / LANES];
    pack_block(given[0], rows, VALUE_DIM);
    for (int i = 0; i < STEP; i++)
        scales[i] = first_lane(scale_of((Lanes)row_size(given[i], VALUE_DIM), WORD_LIMIT));
    for (int i = 0; i < STEP; i += 2) {
        const Lanes even = 1 / scales[i], odd = 1 / scales[i + 1];
        for (int v = 0; v < vectors; v++)
            block->values[(first + i) / 2 * vectors + v] =
                pair_up(given[i][v], even, given[i + 1][v], odd);
    }
}

INLINE void pack(const Task *t, Span keys, Block *block) {
    for (int j = keys.begin; j < keys.end; j += STEP) {
        const Span some = span(j, lesser(j + STEP, keys.end));
        pack_keys(key_rows(t, some), j - keys.begin, block);
        pack_values(value_rows(t, some), j - keys.begin, block);
    }
    if (BYTE_SCORES) {
        block->bytes.count = keys.end - keys.begin;
        block->bytes.usual_scale = usual_scale(block->bytes.scales, block->bytes.count);
    }
}

INLINE void score_tile(Strip *scores, int first, int height, const Block *block,
                       const State *state) {
    Strip sums[TALL];
    multiply(sums, height, (const float *)block->keys + first * KEY_WORDS, KEY_WORDS, 1,
             state->query, flat_stairs(span(0, KEY_WORDS)));
    FOR_TILE (i, v, height)
        scores[first + i][v] = sums[i][v] * state->query_scale[v] * block->key_scales[first + i];
}

/* The cubic is within 8e-5 of 2^f, and the quadratic within 2e-3. */
INLINE Lanes rough_exp2(Lanes x) {
    Lanes whole;
    const Lanes f = lanes_split(x, &whole);
    return lanes_scale(BYTE_SCORES ? (2.384290e-1f * f + 7.034480e-1f) * f + 1.000443f
                                   : ((5.517167e-2f * f + 2.426111e-1f) * f + 6.932610e-1f) * f +
                                         9.999281e-1f,
                       whole);
}

/* Turns the scores of keys 2j and 2j + 1 into weights[j], which take in their values' scales, and
 * gives the scale of the product. */
INLINE void exponentiate(const Task *t, Span queries, int first, Span pairs, Strip *scores,
                         const float *value_scales, Softmax *softmax, Strip *weights,
                         Lanes *scale) {
    Strip sum = {0, 0}, total = {0, 0}, inverse;
    ROLLED
    for (long j = 2 * pairs.begin; j < 2 * pairs.end; j++)
        FOR_STRIP (v) {
            const Lanes weight = rough_exp2(scores[j][v] - softmax[v].shift);
            sum[v] += weight;
            scores[j][v] = weight * strip_dropout(t, queries, v, first + j) * value_scales[j];
            total[v] += scores[j][v];
        }
    FOR_STRIP (v) {
        softmax[v].sum += sum[v];
        scale[v] = scale_of(total[v], WORD_LIMIT);
        inverse[v] = 1 / scale[v];
    }
    for (long j = pairs.begin; j < pairs.end; j++)
        FOR_STRIP (v)
            weights[j][v] = pair_up(scores[2 * j][v], inverse[v], scores[2 * j + 1][v], inverse[v]);
}

INLINE void attend_block(const Task *t, Span queries, int first, Span rows, const Block *block,
                         State *state, Prefetcher *prefetcher) {
    Strip scores[TILE_KEYS], weights[TILE_KEYS / 2], factor, scale;
#define SCORE_TILE(j, height) prefetch_some(prefetcher), score_tile(scores, j, height, block, state)
#define BYTE_TILE(j, height)                                                                       \
    prefetch_some(prefetcher), byte_score_tile(scores, j, height, &block->bytes, &state->bytes)
    if (BYTE_SCORES && bytes_suffice(t, queries, first, &block->bytes, &state->bytes))
        COVER(rows, BYTE_TILE);
    else
        COVER(span(rows.begin / STEP * STEP, rows.end), SCORE_TILE);
    finish_scores(t, queries, first, rows, state, 1, scores);
    const Span pairs = whole_pairs(rows, scores);
    raise_strip(rows, scores, 1, state->softmax, factor);
    exponentiate(t, queries, first, pairs, scores, block->value_scales, state->softmax, weights,
                 scale);
    add_scaled_rows(state->output, factor, scale, packed(block->values, VALUE_DIM, t->p.value_dim),
                    weights, flat_stairs(pairs), prefetcher);
}
