/* What the CPU and GPU convolutions share: their parameters and their last step. */
#ifndef CLA_CL_CONV_STORE_H
#define CLA_CL_CONV_STORE_H

#include "common/conv.h"
#include "common/dtype.h"
#include "common/gelu.h"

#define CONVOLUTION                                                                                \
    LAUNCH, const Conv conv, global const float *input, global const float *weights,               \
        global const float *scales, global const float *shifts, global float *output

/* Stores the lanes from `channel` of one group's part of a row. */
INLINE void conv_store(Conv conv, global const float *scales, global const float *shifts,
                       global float *output, int row, int group, int channel, Lanes sums) {
    Offset at = group * conv.outputs;
    global float *out = output + conv.output.start + row * conv.output.pitch + at;
    if (scales) {
        at += (Offset)(row / conv.block_rows) * conv.groups * conv.outputs;
        sums *= load_lanes(row_of(scales + at, 1, conv.outputs), channel);
    }
    if (shifts)
        sums += load_lanes(row_of(shifts + at, 1, conv.outputs), channel);
    store_lanes(row_of(out, 1, conv.outputs), channel, conv.activate ? gelu(sums) : sums);
}

#endif
