/* Rounding inputs to words of the format WORD. Each format has round_span(), which stores `count`
 * runs, at most SPAN_RUNS, and the scale and the offset of their blocks. Zeros follow the runs, up
 * to their block's end. */
#ifndef CLA_CL_ROUNDING_H
#define CLA_CL_ROUNDING_H

#include "cl/ops/runs.h"
#include "cl/ops/short_sums.h"

/* The scale of terms with no zero point. 16-bit integers get a norm under 2^15, so a block's sum of
 * products cannot overflow. */
#define SYMMETRIC_SCALE(norm, size)                                                                \
    (WORD == WORD_I16 ? (norm) / 32000 : (size) / (PER_WORD == 4 ? 127 : 1024))

/* The number to which WORD_I8 rounds a block's least input. Arm's sdot takes signed bytes only. */
#define LEAST_INPUT (INSTRUCTIONS == ARM_DOT ? -128 : 0)

#if WORD != WORD_U8 && WORD != WORD_F32

/* Of terms that are in the format's range. */
INLINE void store_run(global uint *to, float16 terms) {
#if WORD == WORD_F16
    uint8 halves;
    vstore_half16_rte(terms, 0, (half *)&halves);
    *(global uint8 *)to = halves;
#elif WORD == WORD_I16
    *(global uint8 *)to = as_uint8(convert_ushort16(as_uint16(terms + ROUNDER)));
#else
    *(global uint4 *)to = as_uint4(convert_uchar16(as_uint16(terms + ROUNDER)));
#endif
}

typedef struct {
    float16 low, high, squares;
} Measure;

INLINE void measure_run(Measure *m, float16 x) {
    m->low = SMALLER(x, m->low);
    m->high = LARGER(x, m->high);
    m->squares += x * x;
}

typedef struct {
    float low, high; /* They include zero. */
    float squares;
} Bounds;

INLINE Bounds bounds_of(const Measure *m) {
    const Bounds b = {FOLD_16(m->low, SMALLER), FOLD_16(m->high, LARGER),
                      FOLD_16(m->squares, PLUS)};
    return b;
}

/* An input becomes `term * factor + zero`, and is then its number times `scale.x`, plus `scale.y`.
 */
typedef struct {
    float factor, zero;
    float2 scale;
} Rounding;

INLINE Rounding rounding_of(Bounds b, float negligible) {
    const float size = LARGER(b.high, -b.low);
    const float needed = WORD == WORD_I8 ? b.high / 254 - b.low / 254
                                         : SYMMETRIC_SCALE(NORM_OF(b.squares, size), size);
    const float scale =
        b.squares < negligible * negligible ? 0 : needed + poison_of(b.squares, size);
    const float factor = RECIPROCAL(scale);
    /* A whole zero point keeps zeros exact. */
    const float zero = WORD == WORD_I8 ? ROUNDER - b.low * factor - ROUNDER + LEAST_INPUT : 0;
    const Rounding made = {factor, zero, (float2)(scale, -zero * scale)};
    return made;
}

INLINE void round_span(const float16 *runs, int count, float negligible, global uint *to,
                       global float2 *scales) {
    Measure m = {0};
    for (int run = 0; run < count; run++)
        measure_run(&m, runs[run]);
    const Rounding r = rounding_of(bounds_of(&m), negligible);
    for (int run = 0; run < count; run++)
        store_run(to + run * RUN_WORDS, runs[run] * r.factor + r.zero);
    *scales = r.scale;
}

#endif

#endif
