/* A caller's descriptor, checked and with its defaults filled in. */
#ifndef CLA_SPEC_H
#define CLA_SPEC_H

#include "cl/attention/mask.h"
#include "runtime/tensor.h"

#define CLA_MAX_DIM 512

typedef struct cla_spec {
    clattn_context *context;
    int64_t batch, heads, key_heads, query_count, key_count, key_dim, value_dim;
    clattn_dtype dtype;
    int precision; /* The bits that the products may round f32 operands, or distance keys, to. */
    uint32_t uses;
    Mask mask;
    const clattn_graph *graph;
    clattn_score score;
    const char *kernel; /* The caller's string: valid only while a plan is being made. */
    uint64_t *tally;    /* If set, scratch is counted here and not allocated. */
} cla_spec;

clattn_status cla_spec_read(clattn_context *context, const clattn_attention_desc *desc,
                            cla_spec *spec);

/* A plan's buffer of `count` floats. */
clattn_status cla_spec_scratch(const cla_spec *spec, int64_t count, clattn_buffer **buffer);

/* BIASES of cl/attention/score.h. */
bool cla_spec_has_biases(const cla_spec *spec);

/* An upper bound on the keys that a tile of queries visits, apart from the global queries. */
int64_t cla_keys_per_tile(Mask mask, int64_t tile_queries);

#endif
