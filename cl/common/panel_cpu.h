/* The matrix products of the CPU tile kernels.
 *
 * A panel holds STRIP rows of a tensor transposed: panel[channel] has one lane per row. The other
 * operand is a packed block of plain rows, whose elements are broadcast. A product is then only
 * multiply-adds between whole vectors, and a sum over a row's keys is a vertical operation. */
#ifndef CLA_CL_PANEL_CPU_H
#define CLA_CL_PANEL_CPU_H

#include "common/task.h"

#define VECTORS 2
#define STRIP (VECTORS * LANES)

/* The register tile is STEP broadcasts by VECTORS vectors: half of the CPU's registers. */
#define STEP (REGISTERS / 4)

typedef Lanes Strip[VECTORS];

/* The numbers in each 32-bit word of a product's operands. */
#ifndef PER_WORD
#define PER_WORD 1
#endif

INLINE Lanes multiply_add(Lanes sums, float scalar, Lanes lanes) {
#if PER_WORD == 2
    __asm__("vdpbf16ps %2, %1, %0" : "+v"(sums) : "v"((Lanes)scalar), "v"(lanes));
    return sums;
#else
    return sums + scalar * lanes;
#endif
}

/* sums[i] += scalars[i * across + k * along] * panel[k], for i below STEP and k in `terms`. */
INLINE void multiply(Strip *sums, const float *scalars, int across, int along, const Strip *panel,
                     Span terms) {
    _Pragma("unroll 2") for (long k = terms.begin; k < terms.end; k++) {
        UNROLL
        for (int i = 0; i < STEP; i++) {
            UNROLL
            for (int v = 0; v < VECTORS; v++)
                sums[i][v] = multiply_add(sums[i][v], scalars[i * across + k * along], panel[k][v]);
        }
    }
}

#define FOR_TILE(i, v)                                                                             \
    UNROLL                                                                                         \
    for (int i = 0; i < STEP; i++)                                                                 \
        UNROLL                                                                                     \
    for (int v = 0; v < VECTORS; v++)

/* products[i] = the dot product of packed row i and each of the panel's rows, for i in `rows`. */
INLINE void dot_rows(Strip *products, const Lanes *block, int dim, const Strip *panel, Span rows) {
    for (int first = rows.begin; first < rows.end; first += STEP) {
        Strip sums[STEP];
        FOR_TILE (i, v)
            sums[i][v] = 0;
        multiply(sums, (const float *)block + first * dim, dim, 1, panel, span(0, dim));
        FOR_TILE (i, v)
            products[first + i][v] = sums[i][v];
    }
}

/* panel = panel * factor + the packed `rows`, each weighted lane by lane. The block is summed on
 * its own first, so that rounding errors do not grow with the number of keys. */
INLINE void add_rows(Strip *panel, const Lanes *factor, const Lanes *block, int dim,
                     const Strip *weights, Span rows) {
    for (int channel = 0; channel < dim; channel += STEP) {
        Strip sums[STEP];
        FOR_TILE (i, v)
            sums[i][v] = 0;
        multiply(sums, (const float *)block + channel, 1, dim, weights, rows);
        FOR_TILE (i, v)
            panel[channel + i][v] = panel[channel + i][v] * factor[v] + sums[i][v];
    }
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

INLINE void load_panel(Strip *panel, Rows rows, int dim, float scale) {
    for (int square = 0; square < VECTORS * dim / LANES; square++) {
        const int v = square / (dim / LANES), channel = square % (dim / LANES) * LANES;
        Lanes tile[LANES];
        ROLLED
        for (int i = 0; i < LANES; i++)
            tile[i] = load_lanes(rows_at(rows, v * LANES + i), channel);
        lanes_transpose(tile);
        UNROLL
        for (int i = 0; i < LANES; i++)
            panel[channel + i][v] = tile[i] * scale;
    }
}

INLINE void store_panel(Rows rows, const Strip *panel, int dim, const Lanes *factor) {
    for (int square = 0; square < VECTORS * dim / LANES; square++) {
        const int v = square / (dim / LANES), channel = square % (dim / LANES) * LANES;
        Lanes tile[LANES];
        UNROLL
        for (int i = 0; i < LANES; i++)
            tile[i] = panel[channel + i][v] * factor[v];
        lanes_transpose(tile);
        ROLLED
        for (int i = 0; i < LANES; i++)
            store_lanes(rows_at(rows, v * LANES + i), channel, tile[i]);
    }
}

INLINE void clear_panel(Strip *panel, int dim) {
    for (int channel = 0; channel < dim; channel++) {
        UNROLL
        for (int v = 0; v < VECTORS; v++)
            panel[channel][v] = 0;
    }
}

/* Strip number `s` of a tile's rows. */
INLINE Span strip_of(Span tile, int s) {
    return span(tile.begin + s * STRIP, lesser(tile.end, tile.begin + (s + 1) * STRIP));
}

#endif
