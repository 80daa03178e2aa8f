/* `Lanes`: LANES floats that are computed together. A CPU's register, or one float on a GPU. */
#ifndef CLA_CL_LANES_H
#define CLA_CL_LANES_H

#include "cl/common/launch.h"

#define GLUE_NOW(a, b) a##b
#define GLUE(a, b) GLUE_NOW(a, b)
#if LANES == 1
#define WIDE(name) name
#else
#define WIDE(name) GLUE(name, LANES)
#endif

typedef WIDE(float) Lanes;
typedef WIDE(int) IntLanes;
typedef WIDE(uint) UintLanes;

/* Lanes that can also be reached one by one. */
typedef union {
    Lanes all;
    float each[LANES];
} SplitLanes;

/* Adding this rounds to a whole number, and leaves that in the low bits. */
#define ROUNDER 0x1.8p23f

#if LANES == 1

INLINE Lanes lanes_max(Lanes a, Lanes b) {
    return fmax(a, b);
}

INLINE Lanes lanes_min(Lanes a, Lanes b) {
    return fmin(a, b);
}

INLINE Lanes lanes_exp2(Lanes x) {
#if NVIDIA
    float power;
    __asm__("ex2.approx.ftz.f32 %0, %1;" : "=f"(power) : "f"(x));
    return power;
#else
    return exp2(x); /* OpenCL promises no accuracy for native_exp2. */
#endif
}

#else

/* One instruction, where fmax() takes three. A NaN in `b` comes through. */
INLINE Lanes lanes_max(Lanes a, Lanes b) {
    return a > b ? a : b;
}

INLINE Lanes lanes_min(Lanes a, Lanes b) {
    return a < b ? a : b;
}

/* 2^x is lanes_scale(2^f, whole), where this gives f in [-0.5, 0.5] and `whole`, for x < 128. */
#if LANES == 16 && defined(__AVX512DQ__)

INLINE Lanes lanes_split(Lanes x, Lanes *whole) {
    Lanes f;
    __asm__("vreduceps $8, %1, %0" : "=v"(f) : "v"(x)); /* 0 for an infinity. */
    *whole = x - f;
    return f;
}

INLINE Lanes lanes_scale(Lanes x, Lanes whole) {
    __asm__("vscalefps %2, %1, %0" : "=v"(x) : "v"(x), "v"(whole));
    return x;
}

#else

/* Adding `magic` rounds x to a whole number and leaves that, with the exponent's bias, in the low
 * bits. Here `whole` is already a power of two, and exactly 0 from -126.5 down. */
INLINE Lanes lanes_split(Lanes x, Lanes *whole) {
    const float magic = ROUNDER + 127;
    x = lanes_max((Lanes)-127.0f, x);
    const Lanes shifted = x + magic;
    *whole = WIDE(as_float)(WIDE(as_uint)(shifted) << 23);
    return x - (shifted - magic);
}

INLINE Lanes lanes_scale(Lanes x, Lanes whole) {
    return x * whole;
}

#endif

/* The polynomial is a minimax fit of 2^f with relative error 1e-7. */
INLINE Lanes lanes_exp2(Lanes x) {
    Lanes whole;
    const Lanes f = lanes_split(x, &whole);
    Lanes p = 1.326472721e-3f * f + 9.671512812e-3f;
    p = p * f + 5.550733745e-2f;
    p = p * f + 2.402224208e-1f;
    p = p * f + 6.931469776e-1f;
    p = p * f + 1.0f;
    return lanes_scale(p, whole);
}

#endif

/* The even (`odd` is 0) or the odd parts of two vectors, in one instruction: of the floats within
 * each 128 bits, or of those 128 bits as wholes. From swizzles, LLVM makes four. */
#define FLOATS(odd, at) at + odd, at + odd + 2, LANES + at + odd, LANES + at + odd + 2
#define FOUR(odd, at) at + 4 * odd, at + 4 * odd + 1, at + 4 * odd + 2, at + 4 * odd + 3
#if LANES == 4
#define DEAL_FLOATS(a, b, is_odd) (is_odd ? (Lanes)(a.odd, b.odd) : (Lanes)(a.even, b.even))
#define DEAL_FOURS DEAL_FLOATS
#elif LANES == 8
#define DEAL_FLOATS(a, b, odd) __builtin_shufflevector(a, b, FLOATS(odd, 0), FLOATS(odd, 4))
#define DEAL_FOURS(a, b, odd) __builtin_shufflevector(a, b, FOUR(odd, 0), FOUR(odd, 8))
#elif LANES == 16
#define DEAL_FLOATS(a, b, odd)                                                                     \
    __builtin_shufflevector(a, b, FLOATS(odd, 0), FLOATS(odd, 4), FLOATS(odd, 8), FLOATS(odd, 12))
#define DEAL_FOURS(a, b, odd)                                                                      \
    __builtin_shufflevector(a, b, FOUR(odd, 0), FOUR(odd, 8), FOUR(odd, 16), FOUR(odd, 24))
#endif

INLINE void lanes_deal(Lanes a, Lanes b, int round, Lanes *even, Lanes *odd) {
#if LANES > 1
    *even = round < 4 ? DEAL_FLOATS(a, b, 0) : DEAL_FOURS(a, b, 0);
    *odd = round < 4 ? DEAL_FLOATS(a, b, 1) : DEAL_FOURS(a, b, 1);
#endif
}

/* Transposes a square in log2(LANES) rounds. */
INLINE void lanes_transpose(Lanes *rows) {
#if LANES > 1
    UNROLL
    for (int round = 1; round < LANES; round *= 2) {
        Lanes next[LANES];
        UNROLL
        for (int i = 0; i < LANES / 2; i++)
            lanes_deal(rows[2 * i], rows[2 * i + 1], round, &next[i], &next[i + LANES / 2]);
        UNROLL
        for (int i = 0; i < LANES; i++)
            rows[i] = next[i];
    }
#endif
}

/* Lane `i` of the result is the sum across `rows[i]`. The rows are overwritten. */
INLINE Lanes lanes_sums(Lanes *rows) {
#if LANES > 1
    UNROLL
    for (int round = 1; round < LANES; round *= 2) {
        UNROLL
        for (int i = 0; i < LANES / 2; i++)
            if (i * round < LANES / 2) {
                Lanes even, odd;
                lanes_deal(rows[2 * i], rows[2 * i + 1], round, &even, &odd);
                rows[i] = even + odd;
            }
    }
#endif
    return rows[0];
}

#define FOLD_1(x, join) (x)
#define FOLD_2(x, join) join((x).lo, (x).hi)
#define FOLD_4(x, join) FOLD_2(join((x).lo, (x).hi), join)
#define FOLD_8(x, join) FOLD_4(join((x).lo, (x).hi), join)
#define FOLD_16(x, join) FOLD_8(join((x).lo, (x).hi), join)
#define PLUS(a, b) ((a) + (b))

INLINE float lanes_total(Lanes x) {
    return GLUE(FOLD_, LANES)(x, PLUS);
}

INLINE float lanes_largest(Lanes x) {
    return GLUE(FOLD_, LANES)(x, LARGER);
}

INLINE float first_lane(Lanes x) {
    const SplitLanes split = {x};
    return split.each[0];
}

INLINE IntLanes lane_numbers(void) {
    union {
        IntLanes all;
        int each[LANES];
    } numbers;
    UNROLL
    for (int i = 0; i < LANES; i++)
        numbers.each[i] = i;
    return numbers.all;
}

/* Vectors at any float's address. PoCL's vload and vstore take a register in parts. */
#if LANES > 1 && (defined(__x86_64__) || defined(__aarch64__))
typedef Lanes __attribute__((aligned(sizeof(float)))) UnalignedLanes;
#define load_floats(from) (*(global const UnalignedLanes *)(from))
#define load_own_floats(from) (*(const UnalignedLanes *)(from))
#define store_floats(to, values) (*(global UnalignedLanes *)(to) = (values))
#elif LANES > 1
#define load_floats(from) WIDE(vload)(0, from)
#define load_own_floats load_floats
#define store_floats(to, values) WIDE(vstore)(values, 0, to)
#else
#define load_floats(from) (*(from))
#define store_floats(to, values) (*(to) = (values))
#endif

#define LINE_WORDS 16 /* Of 32 bits, in a cache line. */

/* Prefetches a cache line on a CPU: into its first cache or, for later, into its second. OpenCL's
 * own prefetch() does nothing on PoCL. */
INLINE void prefetch_line(global const void *address) {
#if defined(__x86_64__) || defined(__aarch64__)
    __builtin_prefetch((const void *)(size_t)address);
#endif
}

INLINE void prefetch_later(global const void *address) {
#if defined(__x86_64__) || defined(__aarch64__)
    __builtin_prefetch((const void *)(size_t)address, 0, 2);
#endif
}

#endif
