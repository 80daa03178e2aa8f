/* A row's mean and spread, for kernels that give each row to a work-group. */
#ifndef CLA_CL_MOMENTS_H
#define CLA_CL_MOMENTS_H

#include "cl/common/group.h"
#include "cl/ops/mixed.h"

typedef struct {
    float mean;
    float squares; /* The sum of the squared distances from the mean. */
} Moments;

/* In two passes, since one would lose a small spread beside a large mean. */
INLINE Moments row_moments(local float *scratch, MixedRow row) {
    Lanes total = 0, squares = 0;
    FOR_CHANNELS (c, row.count)
        total += load_mixed(row, c);
    const float mean = group_total(scratch, total) / row.count;
    FOR_CHANNELS (c, row.count) {
        const Lanes x = inside_row(load_mixed(row, c) - mean, c, row.count, 0);
        squares += x * x;
    }
    const Moments moments = {mean, group_total(scratch, squares)};
    return moments;
}

#endif
