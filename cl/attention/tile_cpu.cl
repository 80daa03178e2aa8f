/* Attention for CPUs. One work-item owns TILE_QUERIES queries of one head, as strips whose vector
 * lanes run across queries. It packs each block of keys and values once for all of its strips, and
 * each strip computes only the part of the block that it can see. */
#include "common/panel_cpu.h"
#include "common/result.h"
#include "common/score.h"
#include "common/softmax.h"

#define STRIPS (TILE_QUERIES / STRIP)

typedef struct {
    Strip query[KEY_DIM];
    Strip output[VALUE_DIM];
    Softmax softmax[VECTORS];
} State;

typedef struct {
    Lanes keys[TILE_KEYS * KEY_DIM / LANES];
    Lanes values[TILE_KEYS * VALUE_DIM / LANES];
} Block;

INLINE void start_strip(const Task *t, Span queries, State *state) {
    load_panel(state->query, query_rows(t, queries), KEY_DIM, t->p.scale);
    clear_panel(state->output, VALUE_DIM);
    for (int v = 0; v < VECTORS; v++)
        state->softmax[v] = softmax_start();
}

/* In this and the next two, `rows` are the block's rows in use, and row 0 is key `first`. */
INLINE void add_terms(const Task *t, Span queries, int first, Span rows, Strip *scores) {
    for (int j = rows.begin; j < rows.end; j++) {
        for (int v = 0; v < VECTORS; v++)
            scores[j][v] = score_cap(t, scores[j][v]);
        float *each = (float *)scores[j];
        for (int i = 0; i < queries.end - queries.begin; i++)
            each[i] = score_with_bias(t, each[i], queries.begin + i, first + j);
    }
}

INLINE void hide_keys(const Task *t, Span queries, int first, Span rows, Strip *scores) {
    for (int from = rows.begin; from < rows.end; from += 32) {
        const int to = lesser(from + 32, rows.end);
        if (mask_sees_all(t->p.mask, queries, span(first + from, first + to)))
            continue;
        UintLanes bits[VECTORS];
        for (int i = 0; i < STRIP; i++)
            ((uint *)bits)[i] = mask_bits(t->p.mask, queries.begin + i, first + from);
        for (int j = from; j < to; j++) {
            UNROLL
            for (int v = 0; v < VECTORS; v++)
                scores[j][v] = (bits[v] & 1U << (j - from)) != 0 ? scores[j][v] : -INFINITY;
        }
    }
}

/* Turns scores into weights, and gives the factor for the output so far. */
INLINE void weigh(Span rows, Strip *scores, Softmax *kept, Lanes *factor) {
    Softmax softmax[VECTORS];
    Lanes peak[VECTORS];
    UNROLL
    for (int v = 0; v < VECTORS; v++)
        peak[v] = -INFINITY;
    for (int j = rows.begin; j < rows.end; j++) {
        UNROLL
        for (int v = 0; v < VECTORS; v++)
            peak[v] = lanes_max(peak[v], scores[j][v]);
    }
    UNROLL
    for (int v = 0; v < VECTORS; v++) {
        factor[v] = softmax_raise(&kept[v], peak[v]);
        softmax[v].shift = kept[v].shift;
        softmax[v].sum = 0;
    }
    _Pragma("unroll 2") for (int j = rows.begin; j < rows.end; j++) {
        UNROLL
        for (int v = 0; v < VECTORS; v++)
            scores[j][v] = softmax_weigh(&softmax[v], scores[j][v]);
    }
    UNROLL
    for (int v = 0; v < VECTORS; v++)
        kept[v].sum += softmax[v].sum;
}

INLINE void attend_block(const Task *t, Span queries, Span keys, const Block *block, State *state) {
    const Span next = mask_next_keys(t->p.mask, queries, keys);
    if (!span_any(next))
        return;
    const Span rows = span(next.begin - keys.begin,
                           lesser(keys.end, mask_key_hull(t->p.mask, queries).end) - keys.begin);
    Strip scores[TILE_KEYS], factor;
    dot_rows(scores, block->keys, KEY_DIM, state->query, span(rows.begin / STEP * STEP, rows.end));
    if (TERMS)
        add_terms(t, queries, keys.begin, rows, scores);
    hide_keys(t, queries, keys.begin, rows, scores);
    weigh(rows, scores, state->softmax, factor);
    add_rows(state->output, factor, block->values, VALUE_DIM, scores, rows);
}

INLINE void finish_strip(const Task *t, Span queries, const State *state) {
    Strip normaliser, log_sum;
    for (int v = 0; v < VECTORS; v++)
        normaliser[v] = softmax_normaliser(state->softmax[v]);
    store_panel(output_rows(t, queries), state->output, VALUE_DIM, normaliser);
    if (!t->b.log_sum_exp)
        return;
    for (int v = 0; v < VECTORS; v++)
        log_sum[v] = softmax_log_sum(state->softmax[v]);
    for (int i = 0; i < queries.end - queries.begin; i++)
        store_log_sum(t, queries.begin + i, NO_SLOT, ((float *)log_sum)[i]);
}

KERNEL attend(ATTENTION) {
    START_TASK(task);
    task_select_queries(&task, group_index(), TILE_QUERIES);
    if (!span_any(task.queries))
        return;
    const int strips = (task.queries.end - task.queries.begin + STRIP - 1) / STRIP;
    State states[STRIPS];
    Block block;

    for (int s = 0; s < strips; s++)
        start_strip(&task, strip_of(task.queries, s), &states[s]);
    const Span all = task_keys(&task, task.queries, TILE_KEYS);
    FOR_EACH_BLOCK (keys, &task, all, TILE_KEYS) {
        pack_block(block.keys, key_rows(&task, keys), KEY_DIM);
        pack_block(block.values, value_rows(&task, keys), VALUE_DIM);
        for (int s = 0; s < strips; s++)
            attend_block(&task, strip_of(task.queries, s), keys, &block, &states[s]);
    }
    for (int s = 0; s < strips; s++)
        finish_strip(&task, strip_of(task.queries, s), &states[s]);
}
