/* multiply_words(sums, x, w) adds, in each lane, the dot product of the terms of an input's word
 * and a weight's. INSTRUCTIONS names the hardware that does it. */
#ifndef CLA_CL_WORDS_H
#define CLA_CL_WORDS_H

#include "cl/ops/product_steps.h"

#if INSTRUCTIONS == X86 || INSTRUCTIONS == X86_VNNI || INSTRUCTIONS == X86_AVX_VNNI
#include "cl/ops/x86_dots.h"
#elif INSTRUCTIONS == ARM_DOT
#include "cl/ops/arm_dots.h"
#endif

/* Term `i` of a word of integers. */
#define SIGNED_TERM(word, i)                                                                       \
    (WIDE(as_int)((word) << (32 - 32 / PER_WORD * ((i) + 1))) >> (32 - 32 / PER_WORD))

#if WORD == WORD_U8
/* What x86 does to the low halves of the words, with its saturation. */
INLINE IntLanes add_pair(IntLanes sums, uint x, UintLanes w) {
    const IntLanes pair = WIDE(as_int)(w & 255) * (int)as_char4(x).x +
                          WIDE(as_int)(w >> 8 & 255) * (int)as_char4(x).y;
    return (sums & 0xffff) + clamp(pair, -32768, 32767);
}

/* Adds the two 16-bit sums in each lane. */
INLINE IntLanes widen_sums(IntLanes sums) {
#if INSTRUCTIONS == X86
    return dot_shorts(sums, (IntLanes)0x10001);
#else
    return (sums << 16 >> 16) + (sums >> 16);
#endif
}
#endif

INLINE Sums multiply_words(Sums sums, uint x, UintLanes w) {
#if WORD == WORD_F32
    return as_float(x) * WIDE(as_float)(w) + sums;
#elif WORD == WORD_F16
    const float2 a = vload_half2(0, (const half *)&x), b = vload_half2(0, (const half *)&w);
    return a.y * b.y + (a.x * b.x + sums);
#elif INSTRUCTIONS == X86_VNNI || INSTRUCTIONS == X86_AVX_VNNI
    return add_dot(sums, (IntLanes)as_int(x), WIDE(as_int)(w));
#elif INSTRUCTIONS == X86 && WORD == WORD_I16
    return add_dot_shorts(sums, (IntLanes)as_int(x), WIDE(as_int)(w));
#elif INSTRUCTIONS == X86 && WORD == WORD_U8
    return add_dot_bytes(sums, WIDE(as_int)(w), (IntLanes)as_int(x));
#elif INSTRUCTIONS == ARM_DOT
    return add_signed_dot(sums, x, w);
#elif WORD == WORD_U8
    return (add_pair(sums, x, w) & 0xffff) | add_pair(sums >> 16, x >> 16, w >> 16) << 16;
#elif INSTRUCTIONS == INTEGER_DOT
    return sums + dot_4x8packed_ss_int(x, w);
#else
    UNROLL
    for (int i = 0; i < PER_WORD; i++)
        sums +=
            (WORD == WORD_I8 ? (IntLanes)(int)(x >> 8 * i & 255) : SIGNED_TERM((UintLanes)x, i)) *
            SIGNED_TERM(w, i);
    return sums;
#endif
}

#endif
