/* The online softmax, in units of log 2. Each lane is a query.
 *
 * A weight is 2^(score - shift). The shift follows the largest score so far; when it rises, all
 * that was summed before shrinks by one factor. A hidden key has the score -INFINITY. The shift
 * starts finite, so that a query which has seen only hidden keys needs no special case. */
#ifndef CLA_CL_SOFTMAX_H
#define CLA_CL_SOFTMAX_H

#include "common/lanes.h"
#include "common/problem.h"

typedef struct {
    Lanes shift, sum;
} Softmax;

INLINE Softmax softmax_start(void) {
    const Softmax softmax = {(Lanes)-FLT_MAX, (Lanes)0};
    return softmax;
}

/* Makes room for scores up to `peak`. Returns the factor for the caller's own sums. */
INLINE Lanes softmax_raise(Softmax *softmax, Lanes peak) {
    const Lanes shift = lanes_max(peak, softmax->shift);
    const Lanes factor = lanes_exp2(softmax->shift - shift);
    softmax->shift = shift;
    softmax->sum *= factor;
    return factor;
}

INLINE Lanes softmax_weigh_scaled(Softmax *softmax, Lanes score, float scale) {
    const Lanes weight = lanes_exp2(score * scale - softmax->shift);
    softmax->sum += weight;
    return weight;
}

INLINE Lanes softmax_weigh(Softmax *softmax, Lanes score) {
    return softmax_weigh_scaled(softmax, score, 1);
}

/* What turns weighted sums into the output: 0 for a query that saw no key. */
INLINE Lanes softmax_normaliser(Softmax softmax) {
    return softmax.sum == 0 ? (Lanes)0 : 1 / softmax.sum;
}

/* -INFINITY for a query that saw no key. */
INLINE Lanes softmax_log_sum(Softmax softmax) {
    return softmax.shift + log2(softmax.sum);
}

/* The shift that makes a finished query's weights sum to 1, from its stored log-sum-exp. */
INLINE float softmax_final_shift(float log_sum_exp) {
    return log_sum_exp == -INFINITY ? FLT_MAX : fmax(log_sum_exp * LOG2_E, -FLT_MAX);
}

#endif
