/* The matrix product for CPUs. A work-item computes up to TILE_ROWS rows of a few panels, a slice
 * of the terms at a time: the slice's weights in one panel stay in the first cache, and its inputs
 * in the second. The register tile is STEP broadcast inputs by VECTORS of weights. */
#include "cl/ops/quantise.h"
#include "cl/ops/words.h"

#define VECTORS (PANEL / LANES)

/* The rows of a second register tile, for a few rows in all or the last few of many. */
#define SHORT_STEP 2

/* Of one panel: half of the first cache. */
#define SLICE_BYTES 16384
#define SLICE_BLOCKS LARGER(1, SLICE_BYTES / (4 * BLOCK_WORDS * PANEL))

/* A tile that rounds its results holds whole blocks of them. */
#define MOST_PANELS LARGER(TILE_PANELS, WORD == WORD_F32 ? 1 : BLOCK_TERMS / PANEL)

typedef Lanes Totals[VECTORS];

#define FOR_TILE(i, v)                                                                             \
    UNROLL                                                                                         \
    for (int i = 0; i < STEP; i++)                                                                 \
        UNROLL                                                                                     \
    for (int v = 0; v < VECTORS; v++)                                                              \
        if (i < step)

/* Hides an index from the compiler, which would else give each row's pointer a copy for each index,
 * and run out of registers. */
INLINE long opaque(long index) {
#if defined(__x86_64__) || defined(__aarch64__)
    __asm__("" : "+r"(index));
#endif
    return index;
}

INLINE void multiply_word(global const uint *const *x, int step, long k, global const UintLanes *w,
                          Sums sums[STEP][VECTORS]) {
    UintLanes weights[VECTORS];
    UNROLL
    for (int v = 0; v < VECTORS; v++) {
        if (v * LANES % LINE_WORDS == 0) /* With few rows, weights come straight from memory. */
            prefetch_line(w + v + 512 / LANES);
        weights[v] = w[v];
    }
    UNROLL
    for (int i = 0; i < STEP; i++) {
        const uint word = i < step ? x[i][k] : 0;
        UNROLL
        for (int v = 0; v < VECTORS; v++)
            if (i < step)
                sums[i][v] = multiply_words(sums[i][v], word, weights[v]);
    }
}

/* Adds one block of `step` rows to their totals. Its words are `x[i][k]` up to before `end`. */
INLINE void multiply_block(global const uint *const *x, int step, long k, long end, long scale_at,
                           global const UintLanes *w, const Lanes *weight_sums, Totals *totals) {
    Sums sums[STEP][VECTORS];
    FOR_TILE (i, v)
        sums[i][v] = WORD == WORD_U8 ? as_int(x[i][scale_at + 1]) : 0;
#if WORD == WORD_F32
    _Pragma("unroll 4") for (; k < end; k++, w += VECTORS) {
        multiply_word(x, step, k, w, sums);
    }
#else /* A compiler does not unroll a loop with assembly in it. */
    ROLLED
    do {
        UNROLL
        for (int j = 0; j < RUN_WORDS; j++, w += VECTORS)
            multiply_word(x, step, k + j, w, sums);
        k = opaque(k + RUN_WORDS);
    } while (k < end);
#endif
    FOR_TILE (i, v) {
        global const float *scale = (global const float *)x[i] + scale_at;
#if WORD == WORD_U8
        sums[i][v] = widen_sums(sums[i][v]);
#endif
        totals[i][v] =
            add_block(totals[i][v], sums[i][v],
                      WORD == WORD_F32 ? 0 : (float2)(scale[0], WORD == WORD_I8 ? scale[1] : 0),
                      weight_sums[v]);
    }
}

INLINE bool all_zeros(global const uint *const *x, int step, long scale_at) {
    uint scales = 0;
    UNROLL
    for (int i = 0; i < STEP; i++)
        scales |= i < step ? x[i][scale_at] : 0;
    return !scales;
}

/* Adds the slice that starts at `part` to the totals of `step` rows. */
INLINE void multiply_slice(const Operands *o, Part part, int panel, int row, int step,
                           Totals *totals) {
    global const UintLanes *w = (global const UintLanes *)weight_words(o, part, panel);
    const long words = lesser(SLICE_BLOCKS * BLOCK_WORDS, o->p.words - part.block * BLOCK_WORDS);
    long scale_at = words_to_scale(o, part);
    global const uint *x[STEP] = {input_words(o, part, row)};
    UNROLL
    for (int i = 1; i < STEP; i++)
        x[i] = x[i - 1] + (row + i < o->p.rows ? o->p.stride * o->p.input.pitch : 0);
    for (long k = 0; k < words; part.block++) {
        const long end = SMALLER(k + BLOCK_WORDS, words);
        Lanes sums[VECTORS];
        UNROLL
        for (int v = 0; v < VECTORS; v++)
            sums[v] = weight_sum(o, part, panel, v * LANES);
        if (WORD == WORD_F32 || !o->p.skips_zeros || !all_zeros(x, step, scale_at))
            multiply_block(x, step, k, end, scale_at, w, sums, totals);
        w += BLOCK_WORDS * VECTORS;
        k = opaque(end);
        scale_at = opaque(scale_at + 2);
    }
}

/* The rows and the panels of one group that a work-item computes. */
typedef struct {
    int group, first_row, rows, first_panel, panels;
} Tile;

INLINE Tile select_tile(const Operands *o, long index) {
    const int row_tiles = (o->p.rows - 1) / o->p.tile_rows + 1;
    const int panel_tiles = (o->p.panels - 1) / o->p.tile_panels + 1;
    const int first_row = index % row_tiles * o->p.tile_rows;
    const int first_panel = index / row_tiles % panel_tiles * o->p.tile_panels;
    const Tile tile = {index / row_tiles / panel_tiles, first_row,
                       lesser(o->p.tile_rows, o->p.rows - first_row), first_panel,
                       lesser(o->p.tile_panels, o->p.panels - first_panel)};
    return tile;
}

INLINE void prefetch_words(global const void *words, int count) {
    ROLLED
    for (int i = 0; i < count; i += LINE_WORDS)
        prefetch_later((global const uint *)words + i);
}

INLINE void prefetch_panel(global const float *matrix, Layout at, int row, int rows, int channel) {
    matrix += at.start + row * at.pitch + channel;
    ROLLED
    for (int i = 0; i < rows; i++, matrix += at.pitch)
        prefetch_words(matrix, PANEL);
}

/* A loop for each activation keeps its constants in registers. */
INLINE void activate_all(Lanes *x, int count, int activation) {
    UNROLL
    for (int kind = GELU; kind <= RELU; kind++) {
        ROLLED
        for (int i = 0; i < (kind == activation ? count : 0); i++)
            x[i] = activated(x[i], kind);
    }
}

/* Activates a register tile's totals, and stores them unless they are to be rounded. */
INLINE void finish_rows(const Operands *o, int group, int panel, int row, int rows,
                        Totals *totals) {
    UNROLL
    for (int v = 0; v < VECTORS; v++) {
        const int channel = panel * PANEL + v * LANES, at = group * o->p.outputs + channel;
        const Lanes scale = WORD == WORD_F32 ? 1 : load_floats(o->weight_scales + at);
        const Lanes bias = load_floats(o->bias + at);
        UNROLL
        for (int i = 0; i < STEP; i++)
            totals[i][v] = totals[i][v] * scale + bias;
    }
    activate_all(*totals, rows * VECTORS, o->p.activation);
    ROLLED
    for (int i = 0; i < rows && o->p.output_type != ROUNDED_ROWS; i++) {
        UNROLL
        for (int v = 0; v < VECTORS; v++)
            store_output(o, row + i, group, panel * PANEL + v * LANES, totals[i][v]);
    }
}

/* Meanwhile, each register tile prefetches its share of the weights that come next. With few rows,
 * a share would be a burst that stalls the core. */
INLINE void multiply_panel(const Operands *o, Tile tile, Part part, int panel, bool is_last,
                           global const uint *next, Totals *totals) {
    const int steps = (tile.rows + STEP - 1) / STEP,
              channel = tile.group * o->p.outputs + panel * PANEL;
    const int lines = lesser(SLICE_BLOCKS * BLOCK_WORDS, o->p.words) * PANEL / LINE_WORDS;
    const int share = steps > 3 && !o->p.skips_zeros ? (lines + steps - 1) / steps * LINE_WORDS : 0;
    for (int i = 0; i < tile.rows; i += STEP, next += share) {
        const int row = tile.first_row + i, rows = lesser(STEP, tile.rows - i);
        prefetch_words(next, share);
        if (part.tap == 0 && part.block == 0) {
            const int step = STEP;
            FOR_TILE (n, v)
                totals[i + n][v] = 0;
        }
        if (is_last && o->p.output_type != ROUNDED_ROWS) {
            prefetch_panel(o->output, o->p.output, row, rows, channel);
            if (o->p.residual_type != ABSENT)
                prefetch_panel(o->residual, o->p.residual, row, rows, channel);
        }
        if (rows <= SHORT_STEP)
            multiply_slice(o, part, panel, row, SHORT_STEP, totals + i);
        else
            multiply_slice(o, part, panel, row, STEP, totals + i);
        if (is_last)
            finish_rows(o, tile.group, panel, row, rows, totals + i);
    }
}

#if WORD != WORD_F32
/* Rounds one row of `panels` panels, at most a span, into the next product's input. */
INLINE void round_results(const Operands *o, int row, int first_panel, int panels,
                          const Totals *totals) {
    const int first = first_panel * PANEL, left = lesser(o->p.outputs - first, panels * PANEL);
    const int count = (left + RUN_TERMS - 1) / RUN_TERMS;
    global uint *to = (global uint *)o->output + row * o->p.output.pitch;
    union {
        Totals panels[SPAN_TERMS / PANEL + 1];
        float16 runs[SPAN_RUNS];
    } x;
    ROLLED
    for (int panel = 0; panel < panels; panel++)
        UNROLL
    for (int v = 0; v < VECTORS; v++)
        x.panels[panel][v] = totals[panel * TILE_ROWS][v];
    ROLLED
    for (int run = 0; run < left / RUN_TERMS; run++)
        x.runs[run] = in_basis(x.runs[run], RUN_TERMS);
    ROLLED
    for (int run = left / RUN_TERMS; run < count || run % BLOCK_RUNS; run++)
        x.runs[run] = first_terms(x.runs[run], left - run * RUN_TERMS);
    round_span(x.runs, count, 0, to + first / PER_WORD,
               (global float2 *)(to + o->p.output_words) + first / BLOCK_TERMS);
}
#endif

OUTLINED void compute_tile(const Operands *given, long number) {
    const Operands operands = *given, *const o = &operands;
    const Tile tile = select_tile(o, number);
    Totals totals[MOST_PANELS][TILE_ROWS];
    for (Part part = {tile.group, 0, 0}, later = part; part.tap < o->p.taps; part = later) {
        later.block = part.block + SLICE_BLOCKS < o->p.blocks ? part.block + SLICE_BLOCKS : 0;
        later.tap += later.block == 0;
        const bool is_last = later.tap == o->p.taps;
        for (int n = 0, panel = tile.first_panel; n < tile.panels; n++, panel++) {
            const Part first = {tile.group, 0, 0};
            multiply_panel(o, tile, part, panel, is_last,
                           n + 1 < tile.panels ? weight_words(o, part, panel + 1)
                           : is_last           ? weight_words(o, first, panel + 1)
                                               : weight_words(o, later, tile.first_panel),
                           totals[n]);
        }
    }
#if WORD != WORD_F32
    for (int n = 0; n < tile.panels && o->p.output_type == ROUNDED_ROWS; n += SPAN_TERMS / PANEL)
        for (int i = 0; i < tile.rows; i++)
            round_results(o, tile.first_row + i, tile.first_panel + n,
                          lesser(SPAN_TERMS / PANEL, tile.panels - n), &totals[n][i]);
#endif
}

KERNEL multiply(PRODUCT, TICKETS) {
    START_PRODUCT(o);
    FOR_EACH_TICKET (number)
        compute_tile(&o, number);
}
