/* Rounding to 16-bit integers, two to a word, and their products, for cl/attention/tile_int16.cl.
 */
#ifndef CLA_CL_INT16_CPU_H
#define CLA_CL_INT16_CPU_H

#define PER_WORD 2
#include "cl/attention/strips_cpu.h"

/* In the form from which compilers make one instruction. */
#define WORD_PRODUCTS(words, halves)                                                               \
    INLINE int##words word_products##words(float##words a, float##words b) {                       \
        const int##halves products =                                                               \
            convert_int##halves(as_short##halves(a)) * convert_int##halves(as_short##halves(b));   \
        return products.even + products.odd;                                                       \
    }

WORD_PRODUCTS(4, 8)
WORD_PRODUCTS(8, 16)

INLINE int16 word_products16(float16 a, float16 b) {
    return (int16)(word_products8(a.lo, b.lo), word_products8(a.hi, b.hi));
}

/* VNNI is 512 for AVX512-VNNI, 256 for AVX-VNNI, or 0. A driver that does not tell its compiler the
 * CPU takes no assembly either. */
INLINE Lanes multiply_add(Lanes sums, float scalar, Lanes lanes) {
#if VNNI == 512 && defined(__AVX512F__)
    __asm__("vpdpwssd %2, %1, %0" : "+v"(sums) : "v"((Lanes)scalar), "v"(lanes));
#elif VNNI == 256 && defined(__AVX2__)
    __asm__("%{vex%} vpdpwssd %2, %1, %0" : "+x"(sums) : "x"((Lanes)scalar), "x"(lanes));
#elif defined(__AVX512BW__) || (defined(__AVX2__) && LANES <= 8)
    Lanes products;
    __asm__ volatile("vpmaddwd %3, %2, %1\n\tvpaddd %1, %0, %0"
                     : "+v"(sums), "=&v"(products)
                     : "v"((Lanes)scalar), "v"(lanes));
#elif defined(__SSE2__) && LANES == 4
    __asm__("pmaddwd %2, %1\n\tpaddd %1, %0" : "+x"(sums), "+&x"(lanes) : "x"((Lanes)scalar));
#else
    sums = WIDE(as_float)(WIDE(as_int)(sums) + WIDE(word_products)((Lanes)scalar, lanes));
#endif
    return sums;
}

INLINE Lanes sum_value(Lanes sums) {
    return WIDE(convert_float)(WIDE(as_int)(sums));
}

/* The nearest whole number to x * inverse, in the low bits. */
INLINE UintLanes rounded(Lanes x, Lanes inverse) {
    return WIDE(as_uint)(x * inverse + ROUNDER);
}

/* Rounds two vectors into words, `even` in the low halves. */
INLINE Lanes pair_up(Lanes even, Lanes even_inverse, Lanes odd, Lanes odd_inverse) {
    return WIDE(as_float)((rounded(even, even_inverse) & 0xffffU) | rounded(odd, odd_inverse)
                                                                        << 16);
}

/* The larger magnitude. Compared as integers, a NaN is the largest, and so reaches the scale. */
INLINE Lanes larger_size(Lanes size, Lanes x) {
    return WIDE(as_float)(max(WIDE(as_int)(size), WIDE(as_int)(x) & INT_MAX));
}

/* The scale that brings `size` to `limit`. Its reciprocal is finite. */
INLINE Lanes scale_of(Lanes size, float limit) {
    return lanes_max((Lanes)FLT_MIN, size * (1 / limit));
}

#endif
