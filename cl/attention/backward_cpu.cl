/* The backward pass over spans for CPUs, in one sweep of five products.
 *
 * Vector lanes run across keys. A work-item takes every `parts`-th tile of one key head's keys, so
 * it owns their dK and dV, and it adds its share of dQ into sums of its own, which join_parts()
 * adds up: [part][batch][head][query][KEY_DIM]. KEY_DIM is a multiple of STRIP. */
#include "cl/attention/backward.h"
#include "cl/attention/panel_cpu.h"

#define STRIPS (TILE_KEYS / STRIP)
#define KEY_SLICES (KEY_DIM / STRIP)

typedef struct {
    Strip keys[KEY_DIM], values[VALUE_DIM], d_keys[KEY_DIM], d_values[VALUE_DIM];
    Strip key_slices[KEY_SLICES][STRIP]; /* The keys again, with lanes across channels. */
} State;

typedef struct {
    Lanes queries[TILE_QUERIES * KEY_DIM / LANES], d_outputs[TILE_QUERIES * VALUE_DIM / LANES];
    Strip d_queries[TILE_QUERIES][KEY_SLICES];
} Block;

INLINE void start_strip(const Task *t, Span keys, State *state) {
    const Rows rows = key_rows(t, keys);
    load_panel(state->keys, rows, KEY_DIM, t->p.scale);
    load_panel(state->values, value_rows(t, keys), VALUE_DIM, 1);
    clear_panel(state->d_keys, KEY_DIM);
    clear_panel(state->d_values, VALUE_DIM);
    for (int j = 0; j < STRIP; j++)
        for (int v = 0; v < KEY_DIM / LANES; v++)
            state->key_slices[v / VECTORS][j][v % VECTORS] =
                load_lanes(rows_at(rows, j), v * LANES);
}

/* Turns one query's scores into weights, and its dO . V into the gradients of the raw scores. */
INLINE void exponentiate(const Task *t, int query, Span keys, bool masked, Lanes *scores,
                         Lanes *products) {
    const Summary summary = summary_of(t, query);
    Strip slopes;
    UNROLL
    for (int v = 0; v < VECTORS; v++) {
        scores[v] = score_cap(t, scores[v]);
        slopes[v] = score_cap_slope(t, scores[v]);
    }
    for (int j = 0; TERMS && j < keys.end - keys.begin; j++)
        ((float *)scores)[j] = score_with_bias(t, ((float *)scores)[j], query, keys.begin + j, 0);
    const uint bits = masked ? mask_bits(t->p.mask, query, keys.begin) : ~0U;
    UNROLL
    for (int v = 0; v < VECTORS; v++) {
        const IntLanes seen =
            (((UintLanes)bits >> WIDE(as_uint)(lane_numbers() + v * LANES)) & 1) != 0;
        const Lanes weight = lanes_exp2(seen ? scores[v] - summary.tile_shift : -INFINITY);
        const Lanes dropout = dropout_factors(t, query, keys.begin + v * LANES, false);
        scores[v] = weight * dropout;
        products[v] = weight * (products[v] * dropout - summary.product) * slopes[v];
    }
}

INLINE void visit(const Task *t, Span queries, Span keys, Block *block, State *state,
                  Prefetcher *prefetcher) {
    Span seen = span_any(keys) ? mask_next_queries(t->p.mask, keys, queries) : keys;
    if (!span_any(seen))
        return;
    if (!mask_is_solid(t->p.mask))
        seen.end = queries.end;
    const Span rows = span((seen.begin - queries.begin) / STEP * STEP, seen.end - queries.begin);
    const bool masked = !mask_sees_all(t->p.mask, span(queries.begin + rows.begin, seen.end),
                                       span(keys.begin, keys.begin + STRIP));
    const Strip one = {1, 1};
    Strip weights[TILE_QUERIES], d_scores[TILE_QUERIES];
    dot_rows(weights, packed(block->queries, KEY_DIM, t->p.key_dim), state->keys, flat_stairs(rows),
             prefetcher);
    dot_rows(d_scores, packed(block->d_outputs, VALUE_DIM, t->p.value_dim), state->values,
             flat_stairs(rows), prefetcher);
    for (int i = rows.begin; i < rows.end; i++)
        exponentiate(t, queries.begin + i, keys, masked, weights[i], d_scores[i]);
    clear_panel(d_scores + rows.end, -rows.end & (STEP - 1)); /* dQ takes whole steps of rows. */
    add_rows(state->d_values, one, packed(block->d_outputs, VALUE_DIM, t->p.value_dim), weights,
             flat_stairs(rows), prefetcher);
    add_rows(state->d_keys, one, packed(block->queries, KEY_DIM, t->p.key_dim), d_scores,
             flat_stairs(rows), prefetcher);
    for (int first = rows.begin; first < rows.end; first += STEP)
        for (int slice = 0; slice < KEY_SLICES; slice++) {
            Strip sums[TALL];
            multiply(sums, STEP, (const float *)d_scores[first], STRIP, 1, state->key_slices[slice],
                     flat_stairs(span(0, STRIP)));
            FOR_TILE (i, v, STEP)
                block->d_queries[first + i][slice][v] += sums[i][v];
        }
}

OUTLINED void sweep_tile(const Task *task, Span tile, global Lanes *sums, Rows d_keys,
                         Rows d_values) {
    Task t = *task;
    const Span keys = span_meet(tile, span(0, t.p.mask.key_count));
    const int strips = (tile.end - tile.begin + STRIP - 1) / STRIP;
    const Strip one = {1, 1}, scale = {natural_scale(&t), natural_scale(&t)};
    State states[STRIPS];
    Block block;
    for (int s = 0; s < strips; s++)
        start_strip(&t, strip_of(keys, s), &states[s]);
    for (int h = 0; h < t.p.heads_per_key; h++, t.head++)
        FOR_EACH_QUERIES (queries, &t, keys, all_queries(&t), TILE_QUERIES) {
            global Lanes *dropout = sums + query_number(&t, queries.begin) * (KEY_DIM / LANES);
            const int vectors = (queries.end - queries.begin) * (KEY_DIM / LANES);
            pack_block(block.queries, query_rows(&t, queries), KEY_DIM);
            pack_block(block.d_outputs, d_output_rows(&t, queries), VALUE_DIM);
            const Span next =
                next_queries(&t, keys, span(queries.end, t.p.mask.query_count), TILE_QUERIES);
            Prefetcher prefetcher = {.queries = row_queue(query_rows(&t, next)),
                                     .outputs = row_queue(d_output_rows(&t, next))};
            clear_panel(block.d_queries[0], TILE_QUERIES * KEY_SLICES);
            for (int s = 0; s < strips; s++)
                visit(&t, queries, strip_of(keys, s), &block, &states[s], &prefetcher);
            for (int i = 0; i < vectors; i++)
                dropout[i] += ((Lanes *)block.d_queries)[i];
        }
    for (int s = 0; s < strips; s++) {
        store_panel(rows_from(d_keys, s * STRIP), states[s].d_keys, KEY_DIM, scale);
        store_panel(rows_from(d_values, s * STRIP), states[s].d_values, VALUE_DIM, one);
    }
}

KERNEL gradients(ATTENTION, GRADIENT(d_key), GRADIENT(d_value), int parts) {
    START_TASK(start);
    const int part = group_index() % parts;
    const long key_head = group_index() / parts,
               per_head = (long)problem.query_total * (KEY_DIM / LANES);
    global Lanes *sums =
        (global Lanes *)start.b.partials + (long)part * problem.batch * problem.heads * per_head;
    for (long i = 0; i < problem.heads_per_key * per_head; i++)
        sums[key_head * problem.heads_per_key * per_head + i] = 0;
    for (int number = part; number < problem.tiles; number += parts) {
        Task task = start;
        const Span tile = task_select_keys(&task, key_head * problem.tiles + number, TILE_KEYS);
        if (span_any(tile))
            sweep_tile(&task, tile, sums, KEY_ROWS(d_key, &task, tile),
                       KEY_ROWS(d_value, &task, tile));
    }
}

/* An item for each query. */
KERNEL join_parts(ATTENTION, GRADIENT(d_query), int parts) {
    START_TASK(task);
    if (!task_select_query(&task, item_number()))
        return;
    const long per_part =
        (long)problem.batch * problem.heads * problem.query_total * (KEY_DIM / LANES);
    global const Lanes *sums = (global Lanes *)task.b.partials +
                               query_number(&task, task.queries.begin) * (KEY_DIM / LANES);
    for (int v = 0; v < KEY_DIM / LANES; v++) {
        Lanes sum = 0;
        for (int part = 0; part < parts; part++)
            sum += sums[part * per_part + v];
        store_lanes(QUERY_ROWS(d_query, &task, task.queries).first, v * LANES,
                    sum * natural_scale(&task));
    }
}
