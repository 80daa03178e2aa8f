/* A grouped convolution along time, on rows of channels. Compiled as C and as OpenCL C.
 *
 * It is a matrix product whose left rows overlap, so nothing is unfolded. Weights are packed in
 * panels of PANEL output channels: [group][panel][tap][input channel][PANEL], padded with zeros.
 * The result is `sum * scale + shift`, then GELU if asked for. Scales are optional; with them, each
 * run of `block_rows` output rows has its own row of scales and of shifts. */
#ifndef CLA_CL_CONV_H
#define CLA_CL_CONV_H

#include "common/portable.h"

typedef struct {
    Layout input, output;
    int rows; /* Of the output. */
    int taps, stride;
    int groups;
    int inputs, outputs; /* Channels in one group. */
    int panels;          /* In one group. */
    int block_rows;
    int activate;
} Conv;

#endif
