#include "base/dtype.h"

#include <math.h>
#include <string.h>

const char *cla_dtype_name(clattn_dtype dtype) {
    static const char *const names[] = {"f32", "f16", "bf16", "i32", "bool"};
    return (unsigned)dtype <= CLATTN_BOOL ? names[dtype] : "an unknown type";
}

static float from_bits(uint32_t bits) {
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static uint32_t to_bits(float value) {
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static float widen_f16(uint16_t half) {
    const uint32_t magnitude = half & 0x7fffU;
    const float value = magnitude >= 0x7c00U  ? from_bits(0x7f800000U | magnitude << 13)
                        : magnitude < 0x0400U ? (float)magnitude * 0x1p-24F
                                              : from_bits((magnitude << 13) + (112U << 23));
    return half >> 15 ? -value : value;
}

/* Drops `count` low bits, to nearest with ties to even. */
static uint32_t round_off(uint32_t bits, int count) {
    return (bits + (1U << (count - 1)) - 1 + (bits >> count & 1)) >> count;
}

static uint16_t narrow_f16(float value) {
    const float size = fabsf(value);
    const uint32_t magnitude = isnan(value)      ? 0x7e00U
                               : size >= 65520   ? 0x7c00U
                               : size < 0x1p-14F ? (uint32_t)lrintf(size * 0x1p24F)
                                                 : round_off(to_bits(size) - (112U << 23), 13);
    return (uint16_t)(magnitude | (to_bits(value) >> 16 & 0x8000U));
}

static uint16_t narrow_bf16(float value) {
    return (uint16_t)(isnan(value) ? 0x7fc0U : round_off(to_bits(value), 16));
}

void cla_widen(clattn_dtype dtype, const void *from, float *to, size_t count) {
    if (dtype == CLATTN_F32) {
        memmove(to, from, count * sizeof *to);
        return;
    }
    for (size_t i = 0; i < count; i++) {
        uint16_t bits;
        memcpy(&bits, (const char *)from + i * sizeof bits, sizeof bits);
        to[i] = dtype == CLATTN_F16 ? widen_f16(bits) : from_bits((uint32_t)bits << 16);
    }
}

void cla_narrow(clattn_dtype dtype, const float *from, void *to, size_t count) {
    if (dtype == CLATTN_F32) {
        memmove(to, from, count * sizeof *from);
        return;
    }
    for (size_t i = 0; i < count; i++) {
        const uint16_t bits = dtype == CLATTN_F16 ? narrow_f16(from[i]) : narrow_bf16(from[i]);
        memcpy((char *)to + i * sizeof bits, &bits, sizeof bits);
    }
}
