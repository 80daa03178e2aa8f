/* Reading a product's operands in runs of 16 terms, on their way to being rounded. */
#ifndef CLA_CL_RUNS_H
#define CLA_CL_RUNS_H

#include "cl/common/lanes.h"
#include "cl/ops/product.h"

#define PER_WORD TERMS_PER_WORD(WORD)
#define BLOCK_TERMS TERMS_PER_BLOCK(WORD)
#define BLOCK_WORDS (BLOCK_TERMS / PER_WORD)
#define RUN_WORDS (RUN_TERMS / PER_WORD)
#define BLOCK_RUNS (BLOCK_TERMS / RUN_TERMS)

/* A span is the whole blocks that a CPU rounds together. */
#define SPAN_TERMS 256
#define SPAN_RUNS (SPAN_TERMS / RUN_TERMS)

#define SMALLER(a, b) ((a) < (b) ? (a) : (b))

/* Terms in memory. Those from `count` on read as zero. */
typedef struct {
    global const void *data;
    int dtype; /* A clattn_dtype. */
    Offset start, step;
    int count;
} Terms;

INLINE float load_term(Terms t, int i) {
    const Offset at = t.start + i * t.step;
    return i >= t.count   ? 0
           : t.dtype == 0 ? ((global const float *)t.data)[at]
           : t.dtype == 1 ? vload_half(at, (global const half *)t.data)
                          : as_float((uint)((global const ushort *)t.data)[at] << 16);
}

/* Hadamard's matrix of 16, over 4. It is orthogonal, so a dot product of rotated terms is that of
 * the terms. But it spreads a loud channel over all 16, which leaves the others more of 8 bits. */
INLINE float16 rotated(float16 x) {
    const float2 a = (float2)(1, -1);
    const float4 b = a.s0011;
    const float8 c = b.s00002222;
    x = x * a.s0101010101010101 + x.s1032547698badcfe;
    x = x * b.s0123012301230123 + x.s23016745ab89efcd;
    x = x * c.s0123456701234567 + x.s45670123cdef89ab;
    return (x * a.s0000000011111111 + x.s89abcdef01234567) * 0.25f;
}

#if LANES == RUN_TERMS
#define load_float_run load_floats
#elif LANES == 8
#define load_float_run(from) ((float16)(load_floats(from), load_floats((from) + 8)))
#else
#define load_float_run(from) vload16(0, from)
#endif

/* Of adjacent terms. */
INLINE float16 load_whole_run(Terms t, int i) {
    const Offset at = t.start + i;
    global const ushort *shorts = (global const ushort *)t.data + at;
    return t.dtype == 0   ? load_float_run((global const float *)t.data + at)
           : t.dtype == 1 ? vload_half16(0, (global const half *)shorts)
                          : as_float16(convert_uint16(vload16(0, shorts)) << 16);
}

INLINE float16 gather_terms(Terms t, int i) {
    float16 terms = 0;
    ROLLED
    for (int j = 0; j < RUN_TERMS; j++)
        terms = (float16)(terms.s12345678, terms.s9abc, terms.sdef, load_term(t, i + j));
    return terms;
}

INLINE float16 load_terms(Terms t, int i) {
    return t.step == 1 && i + RUN_TERMS <= t.count ? load_whole_run(t, i) : gather_terms(t, i);
}

/* In 8 bits, a run is rotated unless the row ends within it. `left` counts from its first term. */
INLINE float16 in_basis(float16 run, int left) {
    return PER_WORD == 4 && left >= RUN_TERMS ? rotated(run) : run;
}

/* Zeros in place of the terms from `left` on. */
INLINE float16 first_terms(float16 run, int left) {
    return (int16)(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15) < left ? run : (float16)0;
}

/* The norm of up to 256 terms, of which none is larger than `size`. Where their squares leave the
 * range of f32, its upper bound stands in. */
#define NORM_OF(squares, size) ((size) > 1e-15f && (size) < 1e15f ? sqrt(squares) : 16 * (size))

/* NaN if a term is not finite, else 0. */
INLINE float poison_of(float squares, float size) {
    return squares == squares ? 0 * size : NAN;
}

#define RECIPROCAL(scale) ((scale) > 1e-37f ? 1 / (scale) : 0)

#endif
