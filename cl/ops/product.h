/* The one matrix product: output = activation(input W' + bias) + residual. Compiled as C and as
 * OpenCL C.
 *
 * It is also a grouped convolution along time: output row `r` takes `taps` input rows from row
 * `r * stride` on, so nothing is unfolded.
 *
 * Both operands are 32-bit words of one, two or four terms. Weights are packed once, in panels of
 * output channels: [group][panel][tap][word][channel]. Below 32 bits, each output channel has a
 * scale, and each input row is rounded to [group][word], then a scale and an offset for each
 * [group][block] of terms. At 8 bits, both are first rotated; see cl/ops/runs.h. */
#ifndef CLA_CL_PRODUCT_H
#define CLA_CL_PRODUCT_H

#include "cl/common/portable.h"

#define RUN_TERMS 16 /* Terms that are rounded and packed at a time. */

/* What a word holds. */
#define WORD_F32 0
#define WORD_F16 1
#define WORD_I16 2
#define WORD_I8 3 /* Signed weights, and inputs with a zero point: unsigned, but for ARM_DOT. */
#define WORD_U8 4 /* Unsigned weights and signed inputs; see cl/ops/short_sums.h. */
#define WORD_S8 5 /* Both signed. */

#define TERMS_PER_WORD(format) ((format) == WORD_F32 ? 1 : (format) >= WORD_I8 ? 4 : 2)

/* Inputs that share a scale. Tensor cores are so fast that scaling their sums takes long blocks,
 * and the range of f16 lets a whole row be one. */
#define TERMS_PER_BLOCK(format)                                                                    \
    ((format) == WORD_U8 ? 64 : (format) == WORD_S8 ? 512 : (format) == WORD_F16 ? 1 << 30 : 256)

/* The output channels of a GPU's work-group, in a product for few rows. */
#define FEW_CHANNELS 16

/* What multiplies words. */
#define PLAIN 0
#define X86 1 /* SSSE3, AVX2 or AVX-512, by the vectors' width. */
#define X86_VNNI 2
#define X86_AVX_VNNI 3
#define INTEGER_DOT 4 /* cl_khr_integer_dot_product */
#define ARM_DOT 5     /* NEON's sdot. */

#define NO_ACTIVATION 0
#define GELU 1
#define SILU 2
#define RELU 3

/* What a matrix holds. The first two are values of clattn_dtype. */
#define FLOATS_OF_32 0
#define FLOATS_OF_16 1
#define ROUNDED_ROWS 2 /* The next product's input. */
#define ABSENT 3

typedef struct {
    Layout input, residual, output;
    int rows; /* Of the output. */
    int taps, stride;
    int groups;
    int inputs, outputs;        /* Channels in one group. */
    int words, blocks;          /* In one group of one input row. Words are padded with zeros. */
    int panel, panels;          /* Channels in a panel, and panels in a group. */
    int tile_rows, tile_panels; /* That one work-group takes. */
    int activation;
    int residual_type, output_type; /* Such as FLOATS_OF_32. */
    int skips_zeros;                /* Whether blocks of zeros are common enough to look for. */
    int has_scales;                 /* Or else the input is a matrix of the caller's. */
    int output_words;               /* In a row of ROUNDED_ROWS. */
} Product;

SHARED_STRUCT(Product, 120, output_words);

/* Weights are packed in bundles of `lanes` output channels of one group. This is an output's. */
INLINE int bundle_of(Product p, int output, int lanes) {
    return output / p.outputs * ((p.outputs + lanes - 1) / lanes) + output % p.outputs / lanes;
}

/* Rows on their way to being rounded. */
typedef struct {
    Layout at;
    int type; /* FLOATS_OF_32 or FLOATS_OF_16. */
    int rows;
    int has_norm;
    float epsilon;
    float negligible; /* A block with a smaller norm becomes zeros. */
    int team;         /* On a GPU, the work-items that share one group of one row. */
} Unrounded;

SHARED_STRUCT(Unrounded, 40, team);

#endif
