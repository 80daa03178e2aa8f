/* One run's tensors, checked against a spec and laid out as the kernels take them. */
#ifndef CLA_CALL_H
#define CLA_CALL_H

#include "attention/spec.h"
#include "common/problem.h"

/* In the order of EACH_BUFFER in cl/common/task.h. */
typedef enum cla_slot {
    CLA_QUERY,
    CLA_KEY,
    CLA_VALUE,
    CLA_RESULT,
    CLA_LOG_SUM_EXP,
    CLA_BIAS,
    CLA_VISIBLE,
    CLA_SLOPES,
    CLA_DISTANCE_BIAS,
    CLA_DISTANCE_KEYS,
    CLA_DISTANCE_QUERY,
    CLA_SCORE_VECTOR,
    CLA_EDGE_BIAS,
    CLA_KEY_LENGTHS,
    CLA_QUERY_STARTS,
    CLA_KEY_STARTS,
    CLA_PARTIALS,
    CLA_SEGMENTS,
    CLA_EDGE_KEYS,
    CLA_EDGE_IDS,
    CLA_SLOT_COUNT
} cla_slot;

typedef struct cla_call {
    Problem problem;
    const clattn_buffer *buffers[CLA_SLOT_COUNT];
} cla_call;

/* `args` has been through cla_read_struct(). The graph is left for cla_call_walk_edges(). */
clattn_status cla_call_bind(cla_call *call, const cla_spec *spec,
                            const clattn_attention_args *args);

/* Whether all rows of a view are whole, contiguous, aligned chunks of 16 bytes. */
bool cla_is_aligned(View view, int dim, clattn_dtype dtype);

void cla_call_walk_edges(cla_call *call, const clattn_graph *graph);

/* Launches a kernel whose parameters are ATTENTION and then `extra`. */
clattn_status cla_call_launch(const cla_call *call, const cla_kernel *kernel, int64_t groups,
                              double flops, const cla_argument *extra, size_t extra_count);

#define CLA_CALL_LAUNCH(call, kernel, groups, flops, ...)                                          \
    cla_call_launch(call, kernel, groups, flops, (const cla_argument[]){__VA_ARGS__},              \
                    CLA_COUNT(((const cla_argument[]){__VA_ARGS__})))

/* The arithmetic of the two products, for this many query-key pairs in each head. */
static inline double cla_call_flops(const cla_call *call, double pairs) {
    const Problem *p = &call->problem;
    return 2 * pairs * p->batch * p->heads * (p->key_dim + p->value_dim);
}

#endif
