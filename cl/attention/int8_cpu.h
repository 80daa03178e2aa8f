/* Scores from queries and keys in 8 bits, four channels to a word, for cl/attention/tile_int16.cl.
 *
 * Rounding to 8 bits moves a score by about 1.4% of its usual size, and the output by as much as
 * the score moved. Most heads of a model have small scores, but a few have scores in the hundreds.
 * So a strip takes a block in 8 bits only if the scales of both predict a small error, and else
 * in 16.
 *
 * The arithmetic is that of cl/ops/short_sums.h, with queries as inputs and keys as weights. With
 * no VNNI, each half of a word keeps a 16-bit sum over a group of 64 channels. */
#ifndef CLA_CL_INT8_CPU_H
#define CLA_CL_INT8_CPU_H

#include "cl/attention/int16_cpu.h"

#define BYTE_WORDS (KEY_DIM / 4)
#define GROUP_WORDS 16
#define GROUP_END(g) lesser(((g) + 1) * GROUP_WORDS, BYTE_WORDS)
#define QUERY_NORM 162
#define KEY_NORM 195

/* The most that rounding may move a score, as a root mean square, in units of log 2. */
#define MOST_SCORE_ERROR (0.018f * LOG2_E)

/* With fewer keys, a query's errors do not average out, and there is little time to save. */
#define LEAST_BYTE_KEYS 16

#if VNNI == 512 && defined(__AVX512F__)
#define BYTE_PRODUCTS "vpdpbusd %3, %2, %0"
#elif VNNI == 256 && defined(__AVX2__)
#define BYTE_PRODUCTS "%{vex%} vpdpbusd %3, %2, %0"
#elif defined(__AVX512BW__) || (defined(__AVX2__) && LANES <= 8)
#define BYTE_PRODUCTS "vpmaddubsw %3, %2, %1\n\tvpaddw %1, %0, %0"
#define ADD_HALVES "vpmaddwd %1, %0, %0"
#elif defined(__SSSE3__) && LANES == 4
#define BYTE_PRODUCTS "movdqa %2, %1\n\tpmaddubsw %3, %1\n\tpaddw %1, %0"
#define ADD_HALVES "pmaddwd %1, %0"
#endif

/* A key's bytes are unsigned, and a query's signed. */
INLINE IntLanes add_byte_products(IntLanes sums, IntLanes key, IntLanes query) {
#ifdef BYTE_PRODUCTS
    IntLanes products;
    __asm__ volatile(BYTE_PRODUCTS : "+v"(sums), "=&v"(products) : "v"(key), "v"(query));
#else
    UNROLL
    for (int bit = 0; bit < 32; bit += 8)
        sums += (key >> bit & 255) * (WIDE(as_int)(WIDE(as_uint)(query) << (24 - bit)) >> 24);
#endif
    return sums;
}

INLINE Lanes byte_sum_value(IntLanes sums) {
#ifdef ADD_HALVES
    __asm__(ADD_HALVES : "+v"(sums) : "v"((IntLanes)0x10001));
#endif
    return WIDE(convert_float)(sums);
}

/* The sums, before any product, that stand for these in their two halves. */
INLINE IntLanes byte_sums(UintLanes low, UintLanes high) {
#ifdef ADD_HALVES
    return WIDE(as_int)((low & 0xffffU) | high << 16);
#else
    return WIDE(as_int)(low + high);
#endif
}

/* One scale that stands for `count`: their root mean square, unless one is far larger. It is not
 * finite if one of them is not. */
INLINE float usual_scale(const Lanes *scales, int count) {
    Lanes largest = 0, squares = 0;
    for (int v = 0; v * LANES < count; v++) {
        const Lanes scale = lane_numbers() < count - v * LANES ? scales[v] : 0;
        largest = lanes_max(largest, scale);
        squares += scale * scale;
    }
    return first_lane(
        lanes_max((Lanes)(lanes_largest(largest) / 2), (Lanes)sqrt(lanes_total(squares) / count)));
}

/* Only a block that all of `queries` see whole is taken in 8 bits. Otherwise an unseen key would
 * have a part in the choice. */
INLINE bool bytes_suffice(const Task *t, Span queries, int first, const ByteKeys *keys,
                          const ByteQueries *bytes) {
    const float spread = sqrt(BYTE_GROUPS * (QUERY_NORM * QUERY_NORM + KEY_NORM * KEY_NORM) / 6.0f);
    return bytes->usual_scale * keys->usual_scale * spread <= MOST_SCORE_ERROR &&
           keys->count >= LEAST_BYTE_KEYS &&
           mask_sees_all(t->p.mask, queries, span(first, first + keys->count)) &&
           !HAS(t, visible) && !HAS(t, bias);
}

/* The least scale that keeps a half's norm and a pair's size within their limits. The small
 * term stands in for squares that underflow. */
INLINE Lanes byte_scale(Lanes squares, float norm, Lanes size) {
    return lanes_max(sqrt(squares + 1e-30f) * (1 / norm), scale_of(size, 127));
}

INLINE Lanes query_byte_scale(const Strip *panel, int v) {
    Lanes most = 0, size = 0;
    for (int g = 0; g < BYTE_GROUPS; g++)
        for (int side = 0; side < 2; side++) {
            Lanes squares = 0;
            for (int c = 4 * g * GROUP_WORDS + 2 * side; c < 4 * GROUP_END(g); c += 4) {
                squares += panel[c][v] * panel[c][v] + panel[c + 1][v] * panel[c + 1][v];
                size = larger_size(size,
                                   larger_size(0, panel[c][v]) + larger_size(0, panel[c + 1][v]));
            }
            most = larger_size(most, squares);
        }
    return byte_scale(most, QUERY_NORM, size);
}

INLINE void round_byte_queries(const Strip *panel, int count, ByteQueries *to) {
    ROLLED
    for (int v = 0; v < VECTORS; v++) {
        to->scale[v] = query_byte_scale(panel, v);
        const Lanes inverse = 1 / to->scale[v];
        for (int g = 0; g < BYTE_GROUPS; g++) {
            UintLanes totals[2] = {0, 0};
            for (int w = g * GROUP_WORDS; w < GROUP_END(g); w++) {
                UintLanes word = 0;
                UNROLL
                for (int n = 0; n < 4; n++) {
                    const UintLanes number =
                        rounded(panel[4 * w + n][v], inverse) - as_uint(ROUNDER);
                    totals[n / 2] += number;
                    word |= (number & 255) << 8 * n;
                }
                to->words[w][v] = WIDE(as_int)(word);
            }
            to->starts[g][v] = byte_sums(totals[0] * (uint)-128, totals[1] * (uint)-128);
        }
    }
    to->usual_scale = usual_scale(to->scale, count);
}

#define FOURS_4(x) (x)
#define FOURS_8(x) FOURS_4((x).lo + (x).hi)
#define FOURS_16(x) FOURS_8((x).lo + (x).hi)

/* `size` is the row's largest magnitude. */
INLINE float key_byte_scale(const Lanes *row, float size) {
    float most = 0;
    UNROLL
    for (int g = 0; g < BYTE_GROUPS; g++) {
        Lanes squares = 0;
        UNROLL
        for (int v = 4 * g * GROUP_WORDS / LANES; v < 4 * GROUP_END(g) / LANES; v++)
            squares += row[v] * row[v];
        const float4 fours = GLUE(FOURS_, LANES)(squares);
        most = LARGER(most, LARGER(fours.x + fours.y, fours.z + fours.w));
    }
    return first_lane(byte_scale((Lanes)most, KEY_NORM, (Lanes)size));
}

INLINE void round_byte_key(const Lanes *row, float scale, int *words) {
    _Pragma("unroll 8") for (int v = 0; v < KEY_DIM / LANES; v++) {
        ((WIDE(uchar) *)words)[v] = WIDE(convert_uchar)(rounded(row[v], (Lanes)(1 / scale)) + 128);
    }
}

INLINE void byte_score_tile(Strip *scores, int first, int height, const ByteKeys *keys,
                            const ByteQueries *queries) {
    UNROLL
    for (int g = 0; g < BYTE_GROUPS; g++) {
        IntLanes sums[TALL][VECTORS];
        FOR_TILE (i, v, height)
            sums[i][v] = queries->starts[g][v];
        ROLLED
        for (long w = g * GROUP_WORDS; w < GROUP_END(g); w += 2) {
            UNROLL
            for (int n = 0; n < 2; n++) {
                const IntLanes query[] = {queries->words[w + n][0], queries->words[w + n][1]};
                UNROLL
                for (int i = 0; i < TALL; i++) {
                    const IntLanes key = keys->words[first + lesser(i, height - 1)][w + n];
                    FOR_STRIP (v)
                        if (i < height)
                            sums[i][v] = add_byte_products(sums[i][v], key, query[v]);
                }
            }
        }
        FOR_TILE (i, v, height) {
            const Lanes sum = byte_sum_value(sums[i][v]) * queries->scale[v];
            const float scale = ((const float *)keys->scales)[first + i];
            scores[first + i][v] = g ? sum * scale + scores[first + i][v] : sum * scale;
        }
    }
}

#endif
