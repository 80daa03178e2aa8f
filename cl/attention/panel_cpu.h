/* The matrix products of the CPU tile kernels.
 *
 * A panel holds STRIP rows of a tensor transposed: panel[channel] has one lane per row. The other
 * operand is a packed block of plain rows, whose elements are broadcast. A product is then only
 * multiply-adds between whole vectors, and a sum over a row's keys is a vertical operation. */
#ifndef CLA_CL_PANEL_CPU_H
#define CLA_CL_PANEL_CPU_H

#include "cl/attention/prefetch_cpu.h"

/* A strip's vectors. With more than two, it pays to skip those that lie outside a band. */
#ifndef VECTORS
#define VECTORS 2
#endif
#define TRIMS (VECTORS > 2)
#define STRIP (VECTORS * LANES)

/* A register tile is STEP broadcasts by VECTORS vectors: with three vectors, three quarters of the
 * CPU's registers. Eight sums barely cover the latency of a multiply-add, so two vectors in 16
 * registers take TALL broadcasts where they can. */
#define STEP (REGISTERS / 4)
#define TALL (STEP * VECTORS == 8 ? 6 : STEP)

/* Terms in one turn of a product's loop. A compiler does not unroll one with assembly in it. */
#define TURN (TRIMS ? 4 : 2)

/* Runs TILE(first, height) to cover `rows`, and less than STEP more. */
#define COVER(rows, TILE)                                                                          \
    do {                                                                                           \
        int next = (rows).begin;                                                                   \
        for (int n = TALL > STEP ? ((rows).end - next) / (2 * TALL) * 2 : 0; n > 0; n--) {         \
            TILE(next, TALL);                                                                      \
            next += TALL;                                                                          \
        }                                                                                          \
        for (; next < (rows).end; next += STEP)                                                    \
            TILE(next, STEP);                                                                      \
    } while (0)

#define FOR_STRIP(v)                                                                               \
    UNROLL                                                                                         \
    for (int v = 0; v < VECTORS; v++)

#define FOR_TILE(i, v, height)                                                                     \
    UNROLL                                                                                         \
    for (int i = 0; i < TALL; i++)                                                                 \
        if (i < (height))                                                                          \
            FOR_STRIP (v)

typedef Lanes Strip[VECTORS];

/* Along the edges of a band, only some of a strip's vectors have a use for a row. Vector `v` takes
 * the rows from at[v] to at[v + VECTORS], so between two of these the same vectors are at work. */
typedef struct {
    int at[2 * VECTORS];
} Stairs;

INLINE Stairs flat_stairs(Span rows) {
    Stairs stairs;
    FOR_STRIP (v) {
        stairs.at[v] = rows.begin;
        stairs.at[v + VECTORS] = rows.end;
    }
    return stairs;
}

INLINE Span stairs_rows(Stairs stairs) {
    return span(stairs.at[0], stairs.at[2 * VECTORS - 1]);
}

/* All of `terms`, for each vector that takes some of `rows`. */
INLINE Stairs stairs_over(Stairs stairs, Span rows, Span terms) {
    Stairs over = flat_stairs(terms);
    UNROLL
    for (int v = 1; TRIMS && v < VECTORS; v++) {
        if (rows.end <= stairs.at[v])
            over.at[v] = terms.end;
        if (rows.begin >= stairs.at[v - 1 + VECTORS])
            over.at[v - 1 + VECTORS] = terms.begin;
    }
    return over;
}

INLINE void fill_strip(Lanes *strip, float value) {
    FOR_STRIP (v)
        strip[v] = value;
}

/* A kernel may keep two numbers in each 32-bit word of an operand. It then defines PER_WORD, and
 * says how words are multiplied, and how a sum of their products becomes a float. */
#ifdef PER_WORD
INLINE Lanes multiply_add(Lanes sums, float scalar, Lanes lanes);
INLINE Lanes sum_value(Lanes sums);
#else
#define PER_WORD 1
#define multiply_add(sums, scalar, lanes) ((sums) + (scalar) * (lanes))
#define sum_value(sums) (sums)
#endif

/* Ends a turn of an unrolled loop. The compiler would load for the next one early, and spill. */
INLINE void keep_order(void) {
#if (defined(__x86_64__) && REGISTERS == 16) || defined(__aarch64__)
    __asm__ volatile("" ::: "memory");
#endif
}

INLINE void multiply_once(Strip *sums, int height, const float *scalars, int across,
                          const Lanes *lanes, int stair) {
    FOR_TILE (i, v, height)
        if (v <= stair && stair < v + VECTORS)
            sums[i][v] = multiply_add(sums[i][v], scalars[i * across], lanes[v]);
    keep_order();
}

/* sums[i] = the sum of scalars[i * across + k * along] * panel[k] over `terms`. */
INLINE void multiply(Strip *sums, int height, const float *scalars, int across, int along,
                     const Strip *panel, Stairs terms) {
    FOR_TILE (i, v, height)
        sums[i][v] = 0;
    UNROLL
    for (int stair = 0; stair < 2 * VECTORS - 1; stair++) {
        const long end = terms.at[stair + 1];
        long k = terms.at[stair];
        ROLLED
        for (; stair == VECTORS - 1 && k + TURN <= end; k += TURN) {
            UNROLL
            for (int n = 0; n < TURN; n++)
                multiply_once(sums, height, scalars + (k + n) * along, across, panel[k + n], stair);
        }
        ROLLED
        for (; (TRIMS || stair == VECTORS - 1) && k < end; k++)
            multiply_once(sums, height, scalars + k * along, across, panel[k], stair);
    }
    FOR_TILE (i, v, height)
        sums[i][v] = sum_value(sums[i][v]);
}

INLINE void dot_tile(Strip *products, int height, const float *rows, int dim, const Strip *panel,
                     Stairs channels) {
    Strip sums[TALL];
    multiply(sums, height, rows, dim, 1, panel, channels);
    FOR_TILE (i, v, height)
        products[i][v] = sums[i][v];
}

/* Rows of `pitch` words. Only the first `used` are multiplied, since the others are padding. */
typedef struct {
    const float *words;
    int pitch, used;
} Packed;

INLINE Packed packed(const Lanes *block, int pitch, int used) {
    const Packed made = {(const float *)block, pitch, used};
    return made;
}

/* products[i] = the dot product of packed row i and each of the panel's rows, for i in `rows`. */
INLINE void dot_rows(Strip *products, Packed block, const Strip *panel, Stairs rows,
                     Prefetcher *prefetcher) {
#define DOT_TILE(i, height)                                                                        \
    prefetch_some(prefetcher),                                                                     \
        dot_tile(products + i, height, block.words + i * block.pitch, block.pitch, panel,          \
                 stairs_over(rows, span(i, i + height), span(0, block.used)))
    COVER(span(stairs_rows(rows).begin / STEP * STEP, stairs_rows(rows).end), DOT_TILE);
}

INLINE void add_tile(Strip *panel, int height, const Lanes *factor, const Lanes *scale,
                     const float *columns, int dim, const Strip *weights, Stairs rows) {
    Strip sums[TALL];
    multiply(sums, height, columns, 1, dim, weights, rows);
    FOR_TILE (i, v, height)
        panel[i][v] = panel[i][v] * factor[v] + sums[i][v] * scale[v];
}

/* panel = panel * factor + the packed `rows`, each weighted lane by lane, * scale. The block is
 * summed on its own first, so that rounding errors do not grow with the number of keys. */
INLINE void add_scaled_rows(Strip *panel, const Lanes *factor, const Lanes *scale, Packed block,
                            const Strip *weights, Stairs rows, Prefetcher *prefetcher) {
#define ADD_TILE(c, height)                                                                        \
    prefetch_some(prefetcher),                                                                     \
        add_tile(panel + c, height, factor, scale, block.words + c, block.pitch, weights, rows)
    COVER(span(0, block.used), ADD_TILE);
}

INLINE void add_rows(Strip *panel, const Lanes *factor, Packed block, const Strip *weights,
                     Stairs rows, Prefetcher *prefetcher) {
    Strip one;
    fill_strip(one, 1);
    add_scaled_rows(panel, factor, one, block, weights, rows, prefetcher);
}

INLINE bool is_whole(Rows rows, int dim) {
    return rows.first.stride == 1 && rows.first.count == dim;
}

/* Converts rows to contiguous f32, with zeros up to `dim` channels and a multiple of STEP rows. */
INLINE void pack_block(Lanes *block, Rows rows, int dim) {
    const int vectors = dim / LANES;
    int i = 0;
    if (is_whole(rows, dim))
        for (; i < rows.count; i++) {
            UNROLL
            for (int v = 0; v < vectors; v++)
                block[i * vectors + v] = load_whole_lanes(rows_at(rows, i).data + v * LANES);
        }
    for (; i < rows.count || i % STEP; i++) {
        ROLLED
        for (int v = 0; v < vectors; v++)
            block[i * vectors + v] = load_lanes(rows_at(rows, i), v * LANES);
    }
}

/* Whether the square of LANES rows and channels from these on needs no care at any edge. */
INLINE bool is_whole_square(Rows rows, int row, int channel) {
    return rows.first.stride == 1 && row + LANES <= rows.count &&
           channel + LANES <= rows.first.count;
}

INLINE void load_panel(Strip *panel, Rows rows, int dim, float scale) {
    for (int square = 0; square < VECTORS * dim / LANES; square++) {
        const int v = square / (dim / LANES), channel = square % (dim / LANES) * LANES;
        Lanes tile[LANES], ragged[LANES];
        if (is_whole_square(rows, v * LANES, channel)) {
            UNROLL
            for (int i = 0; i < LANES; i++)
                tile[i] = load_whole_lanes(row_data(rows, v * LANES + i) + channel);
        } else {
            ROLLED
            for (int i = 0; i < LANES; i++)
                ragged[i] = v * LANES + i < rows.count
                                ? load_lanes(rows_at(rows, v * LANES + i), channel)
                                : (Lanes)0;
            UNROLL
            for (int i = 0; i < LANES; i++)
                tile[i] = ragged[i];
        }
        lanes_transpose(tile);
        UNROLL
        for (int i = 0; i < LANES; i++)
            panel[channel + i][v] = tile[i] * scale;
    }
}

INLINE void store_panel(Rows rows, const Strip *panel, int dim, const Lanes *factor) {
    const int vectors = lesser(VECTORS, (rows.count + LANES - 1) / LANES);
    for (int square = 0; square < vectors * (dim / LANES); square++) {
        const int v = square / (dim / LANES), channel = square % (dim / LANES) * LANES;
        Lanes tile[LANES], ragged[LANES];
        UNROLL
        for (int i = 0; i < LANES; i++)
            tile[i] = panel[channel + i][v] * factor[v];
        lanes_transpose(tile);
        if (is_whole_square(rows, v * LANES, channel)) {
            UNROLL
            for (int i = 0; i < LANES; i++)
                store_whole_lanes(rows_at(rows, v * LANES + i).data + channel, tile[i]);
            continue;
        }
        UNROLL
        for (int i = 0; i < LANES; i++)
            ragged[i] = tile[i];
        ROLLED
        for (int i = 0; i < lesser(LANES, rows.count - v * LANES); i++)
            store_lanes(rows_at(rows, v * LANES + i), channel, ragged[i]);
    }
}

INLINE void clear_panel(Strip *panel, int dim) {
    for (int channel = 0; channel < dim; channel++)
        fill_strip(panel[channel], 0);
}

/* Strip number `s` of a tile's rows. */
INLINE Span strip_of(Span tile, int s) {
    return span(tile.begin + s * STRIP, lesser(tile.end, tile.begin + (s + 1) * STRIP));
}

#endif
