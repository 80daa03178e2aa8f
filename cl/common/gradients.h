/* The views of a backward pass. Compiled as C and as OpenCL C. */
#ifndef CLA_CL_GRADIENTS_H
#define CLA_CL_GRADIENTS_H

#include "common/portable.h"

typedef struct {
    View output, query, key, value;
} GradientViews;

/* The learned terms whose gradients backward_terms.cl sums. */
enum {
    TERM_BIAS,
    TERM_SLOPES,
    TERM_DISTANCE_BIAS,
    TERM_DISTANCE_KEYS,
    TERM_SCORE_VECTOR,
    TERM_EDGE_BIAS,
    TERM_COUNT
};

/* An edge as its key sees it. */
typedef struct {
    int query, edge;
} Incoming;

#endif
