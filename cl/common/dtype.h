/* Loads and stores for the storage type DTYPE, a clattn_dtype. Arithmetic is always f32, and half
 * is only ever a storage format, so no extension is needed. */
#ifndef CLA_CL_DTYPE_H
#define CLA_CL_DTYPE_H

#include "cl/common/lanes.h"

#define F32 0
#define F16 1
#define BF16 2

/* NAME(n) forms work on vectors of n elements; n may be empty. */
#if DTYPE == F32
typedef float Element;
#define WIDEN(n, bits) (bits)
#define NARROW(n, values, into) into = (values)
#define ELEMENTS(n) GLUE(float, n)
#elif DTYPE == F16
typedef ushort Element;
#define WIDEN(n, bits) GLUE(vload_half, n)(0, (const half *)&(bits))
#define NARROW(n, values, into) GLUE(GLUE(vstore_half, n), _rte)(values, 0, (half *)&(into))
#define ELEMENTS(n) GLUE(ushort, n)
#else
typedef ushort Element;
#define WIDEN(n, bits) GLUE(as_float, n)(GLUE(convert_uint, n)(bits) << 16)
/* To nearest, ties to even. The carry would turn some NaNs into zero, so they go around it. */
#define ROUND_BF16(bits) (((bits) + 0x7fffU + ((bits) >> 16 & 1U)) >> 16)
#define NARROW(n, values, into)                                                                    \
    into = GLUE(convert_ushort, n)((values) == (values) ? ROUND_BF16(GLUE(as_uint, n)(values))     \
                                                        : (GLUE(uint, n))0x7fc0U)
#define ELEMENTS(n) GLUE(ushort, n)
#endif

INLINE float widen(Element bits) {
    return WIDEN(, bits);
}

INLINE Element narrow(float value) {
    Element bits;
    NARROW(, value, bits);
    return bits;
}

/* A row of a tensor. Channels from `count` on read as zero and are not written. */
typedef struct {
    global Element *data;
    Offset stride;
    int count;
} Row;

INLINE Row row_of(global const Element *data, Offset stride, int count) {
    const Row row = {(global Element *)data, stride, count};
    return row;
}

INLINE float load_one(Row row, int channel) {
    return channel < row.count ? widen(row.data[channel * row.stride]) : 0;
}

INLINE void store_one(Row row, int channel, float value) {
    if (channel < row.count)
        row.data[channel * row.stride] = narrow(value);
}

/* `aligned` promises a stride of 1, and a start and a count that are multiples of four. */
INLINE float4 load_four(Row row, int channel, bool aligned) {
    if (aligned) {
        const ELEMENTS(4) bits = channel < row.count
                                     ? *(global const ELEMENTS(4) *)(row.data + channel)
                                     : (ELEMENTS(4))0;
        return WIDEN(4, bits);
    }
    return (float4)(load_one(row, channel), load_one(row, channel + 1), load_one(row, channel + 2),
                    load_one(row, channel + 3));
}

#if LANES == 1

#define load_lanes load_one
#define store_lanes store_one

#else

typedef ELEMENTS(LANES) ElementLanes;

#if defined(__x86_64__) || defined(__aarch64__) /* As load_floats(). */
typedef ElementLanes __attribute__((aligned(sizeof(Element)))) Unaligned;
#define LOAD_ELEMENTS(from) (*(global const Unaligned *)(from))
#define STORE_ELEMENTS(bits, to) (*(global Unaligned *)(to) = (bits))
#else
#define LOAD_ELEMENTS(from) WIDE(vload)(0, from)
#define STORE_ELEMENTS(bits, to) WIDE(vstore)(bits, 0, to)
#endif

/* For rows known to be contiguous and long enough. */
INLINE Lanes load_whole_lanes(global const Element *from) {
    const ElementLanes bits = LOAD_ELEMENTS(from);
    return WIDEN(LANES, bits);
}

INLINE void store_whole_lanes(global Element *to, Lanes values) {
    ElementLanes bits;
    NARROW(LANES, values, bits);
    STORE_ELEMENTS(bits, to);
}

INLINE Lanes load_lanes(Row row, int channel) {
    if (row.stride == 1 && channel + LANES <= row.count)
        return load_whole_lanes(row.data + channel);
    if (channel >= row.count)
        return 0;
    SplitLanes values;
    ROLLED
    for (int i = 0; i < LANES; i++)
        values.each[i] = load_one(row, channel + i);
    return values.all;
}

INLINE void store_lanes(Row row, int channel, Lanes values) {
    if (row.stride == 1 && channel + LANES <= row.count) {
        store_whole_lanes(row.data + channel, values);
        return;
    }
    const SplitLanes split = {values};
    ROLLED
    for (int i = 0; i < lesser(LANES, row.count - channel); i++)
        store_one(row, channel + i, split.each[i]);
}

#endif

#endif
