/* What the CPU tile kernels share. One work-item owns TILE_QUERIES queries of one head, as strips
 * whose vector lanes run across queries. It packs each block of keys and values once for all of its
 * strips, and each strip computes only the part of the block that it can see.
 *
 * `rows` are a block's rows in use, and its row 0 is the key `first`. */
#ifndef CLA_CL_STRIPS_CPU_H
#define CLA_CL_STRIPS_CPU_H

#include "cl/attention/result.h"
#include "cl/attention/softmax.h"
#include "cl/attention/terms_cpu.h"

#define STRIPS (TILE_QUERIES / STRIP)

/* For tile_int8; see cl/attention/int8_cpu.h. In the other kernels, these take next to no room. */
#ifndef BYTE_SCORES
#define BYTE_SCORES 0
#endif
#define BYTE_GROUPS ((KEY_DIM + 63) / 64)

typedef struct {
    IntLanes words[BYTE_SCORES ? KEY_DIM / 4 : 1][VECTORS];
    IntLanes starts[BYTE_GROUPS][VECTORS]; /* Of the sums. They cancel the 128 in a key's bytes. */
    Strip scale;
    float usual_scale;
} ByteQueries;

typedef struct {
    Lanes scales[TILE_KEYS / LANES];
    int words[BYTE_SCORES ? TILE_KEYS : 1][KEY_DIM / 4];
    int count;
    float usual_scale;
} ByteKeys;

typedef struct {
    Strip query[KEY_DIM / PER_WORD];
    Strip distance_query[DISTANCE_KEYS ? KEY_DIM : 1];
    Strip output[VALUE_DIM];
    Strip query_scale; /* For tile_int16: what an integer 1 stands for. */
    Softmax softmax[VECTORS];
    IntLanes begins[VECTORS], ends[VECTORS]; /* Of the keys that each query sees in a band. */
    ByteQueries bytes;
} State;

typedef struct {
    Lanes keys[TILE_KEYS * KEY_DIM / PER_WORD / LANES];
    Lanes values[TILE_KEYS / PER_WORD * VALUE_DIM / LANES];
    float key_scales[TILE_KEYS], value_scales[TILE_KEYS]; /* As State.query_scale. */
    ByteKeys bytes;
} Block;

/* The steps that each kernel defines. */
INLINE void load_queries(const Task *t, Span queries, State *state);
INLINE void pack(const Task *t, Span keys, Block *block);
INLINE void attend_block(const Task *t, Span queries, int first, Span rows, const Block *block,
                         State *state, Prefetcher *prefetcher);

INLINE void hide_beside_band(const Task *t, Span queries, int first, Span rows, const State *state,
                             Strip *scores) {
    const Span common = mask_common_keys(t->p.mask, queries);
    for (int j = rows.begin; j < lesser(rows.end, common.begin - first); j++)
        FOR_STRIP (v)
            scores[j][v] = first + j >= state->begins[v] ? scores[j][v] : -INFINITY;
    for (int j = greater(rows.begin, common.end - first); j < rows.end; j++)
        FOR_STRIP (v)
            scores[j][v] = first + j < state->ends[v] ? scores[j][v] : -INFINITY;
}

INLINE void hide_by_bits(const Task *t, Span queries, int first, Span rows, Strip *scores) {
    for (int from = rows.begin; from < rows.end; from += 32) {
        const int to = lesser(from + 32, rows.end);
        if (mask_sees_all(t->p.mask, queries, span(first + from, first + to)))
            continue;
        UintLanes bits[VECTORS];
        ROLLED
        for (int i = 0; i < STRIP; i++)
            ((uint *)bits)[i] = mask_bits(t->p.mask, queries.begin + i, first + from);
        for (int j = from; j < to; j++) {
            UNROLL
            for (int v = 0; v < VECTORS; v++)
                scores[j][v] = (bits[v] & 1U << (j - from)) != 0 ? scores[j][v] : -INFINITY;
        }
    }
}

/* From dot products to what the softmax takes. Only with TERMS is `scale` applied here. */
INLINE void finish_scores(const Task *t, Span queries, int first, Span rows, const State *state,
                          float scale, Strip *scores) {
    if (TERMS)
        add_terms(t, queries, span(first + rows.begin, first + rows.end), state->distance_query,
                  scale, scores + rows.begin);
    if (mask_is_band(t->p.mask))
        hide_beside_band(t, queries, first, rows, state, scores);
    else
        hide_by_bits(t, queries, first, rows, scores);
}

/* The part of `rows` that each vector needs. One with no queries needs none. */
INLINE Stairs needed_rows(const Task *t, Span queries, int first, Span rows, const State *state) {
    Stairs stairs = flat_stairs(rows);
    const bool is_band = mask_is_band(t->p.mask);
    UNROLL
    for (int v = VECTORS - 2; v >= 0; v--) {
        const int end = ((const int *)&state->ends[v])[LANES - 1] - first;
        if (is_band && queries.begin + (v + 1) * LANES < queries.end)
            stairs.at[v + VECTORS] = clamp(end, rows.begin, rows.end);
    }
    UNROLL
    for (int v = 1; v < VECTORS; v++) {
        const int begin = queries.begin + v * LANES >= queries.end ? rows.end
                          : is_band                                ? state->begins[v].s0 - first
                                                                   : rows.begin;
        stairs.at[v] = clamp(begin, rows.begin, stairs.at[VECTORS]);
    }
    return stairs;
}

/* For kernels that sum keys in pairs: hides the odd ones out, and returns the pairs. */
INLINE Span whole_pairs(Span rows, Strip *scores) {
    FOR_STRIP (v) {
        if (rows.begin % 2)
            scores[rows.begin - 1][v] = -INFINITY;
        if (rows.end % 2)
            scores[rows.end][v] = -INFINITY;
    }
    return span(rows.begin / 2, (rows.end + 1) / 2);
}

/* Makes room in the softmax for scores that are still to be multiplied by a positive `scale`, and
 * gives the factor for the output so far. */
INLINE void raise_strip(Span rows, const Strip *scores, float scale, Softmax *softmax,
                        Lanes *factor) {
    Strip peak, other;
    fill_strip(peak, -INFINITY);
    fill_strip(other, -INFINITY);
    /* From both ends, so that an odd row in the middle needs no care. */
    for (long j = rows.begin, k = rows.end - 1; j <= k; j++, k--)
        FOR_STRIP (v) {
            peak[v] = lanes_max(peak[v], scores[j][v]);
            other[v] = lanes_max(other[v], scores[k][v]);
        }
    UNROLL
    for (int v = 0; v < VECTORS; v++)
        factor[v] = softmax_raise(&softmax[v], lanes_max(peak[v], other[v]) * scale);
}

/* Dropout's factors for vector `v` of a strip. */
INLINE Lanes strip_dropout(const Task *t, Span queries, int v, int key) {
    return dropout_factors(t, queries.begin + v * LANES, key, true);
}

INLINE void start_strip(const Task *t, Span queries, State *state) {
    load_queries(t, queries, state);
    if (has_distance_keys(t))
        load_panel(state->distance_query, distance_query_rows(t, queries), KEY_DIM,
                   natural_scale(t));
    clear_panel(state->output, VALUE_DIM);
    for (int v = 0; v < VECTORS; v++)
        state->softmax[v] = softmax_start();
    ROLLED
    for (int i = 0; i < STRIP; i++) {
        const Span keys = mask_common_keys(t->p.mask, just(queries.begin + i));
        ((int *)state->begins)[i] = keys.begin;
        ((int *)state->ends)[i] = keys.end;
    }
}

INLINE void finish_strip(const Task *t, Span queries, State *state) {
    Strip normaliser;
    for (int v = 0; v < VECTORS; v++)
        normaliser[v] = finish_softmax(t, NO_SLOT, &state->softmax[v]);
    store_panel(output_rows(t, queries), state->output, VALUE_DIM, normaliser);
    if (!HAS(t, log_sum_exp) && !HAS(t, summaries))
        return;
    for (int i = 0; i < queries.end - queries.begin; i++) {
        const Softmax *softmax = &state->softmax[i / LANES];
        store_softmax(t, queries.begin + i, NO_SLOT, ((const float *)&softmax->shift)[i % LANES],
                      ((const float *)&softmax->sum)[i % LANES]);
    }
}

typedef enum {
    WAITING,
    STARTED,
    FINISHED
} Phase;

/* A strip starts at the first block that it sees and finishes at the last, so along a window its
 * loads and stores lie between products. One that sees nothing does both at the last block. */
INLINE void visit_block(const Task *t, int strip, Span keys, bool is_last, const Block *block,
                        State *state, Phase *phase, Prefetcher *prefetcher) {
    const Span queries = strip_of(t->queries, strip), after = strip_of(t->queries, strip + 1);
    const Span next = mask_next_keys(t->p.mask, queries, keys);
    if (*phase == FINISHED || !(span_any(next) || is_last))
        return;
    const int end = mask_key_hull(t->p.mask, queries).end;
    if (*phase == WAITING) {
        *phase = STARTED;
        start_strip(t, queries, state);
        prefetcher->queries = row_queue(query_rows(t, after));
    }
    if (BIASES && HAS(t, bias) && !is_last)
        queue_biases(prefetcher, t, queries, keys.end);
    if (span_any(next))
        attend_block(t, queries, keys.begin,
                     span(next.begin - keys.begin, lesser(keys.end, end) - keys.begin), block,
                     state, prefetcher);
    if (is_last || end <= keys.end) {
        *phase = FINISHED;
        finish_strip(t, queries, state);
        prefetcher->outputs = row_queue(output_rows(t, after));
    }
}

OUTLINED void attend_tile(const Task *start, long group) {
    Task task = *start, *const t = &task;
    task_select_queries(t, group, TILE_QUERIES);
    if (!span_any(t->queries))
        return;
    const int strips = (t->queries.end - t->queries.begin + STRIP - 1) / STRIP;
    State states[STRIPS];
    Phase phases[STRIPS] = {WAITING};
    Block block;
    Prefetcher prefetcher = {.outputs = row_queue(output_rows(t, strip_of(t->queries, 0)))};

    const Span all = task_keys(t, t->queries, TILE_KEYS);
    Span keys = task_next_block(t, all, TILE_KEYS);
    do {
        const Span next = span_any(keys) ? task_block_after(t, all, keys, TILE_KEYS) : keys;
        pack(t, keys, &block);
        prefetcher.keys = row_queue(key_rows(t, next));
        prefetcher.values = row_queue(value_rows(t, next));
        for (int s = 0; s < strips; s++)
            visit_block(t, s, keys, !span_any(next), &block, &states[s], &phases[s], &prefetcher);
        keys = next;
    } while (span_any(keys));
}

KERNEL attend(ATTENTION, TICKETS) {
    START_TASK(start);
    FOR_EACH_TICKET (number)
        attend_tile(&start, number);
}

#endif
