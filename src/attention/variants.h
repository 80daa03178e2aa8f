/* The table of attention kernels. */
#ifndef CLA_VARIANTS_H
#define CLA_VARIANTS_H

#include "attention/spec.h"
#include "runtime/choice.h"

/* The sizes that a kernel is compiled for. */
typedef struct cla_tile {
    int queries, keys;
    int group_size;
    int key_dim, value_dim; /* Padded. */
    int parked;             /* Of an Operand in cl/attention/panel_mma.h. */
} cla_tile;

typedef struct cla_attention_variant {
    cla_variant base; /* A shape is queries, keys and work-items. */
    /* Finishes a tile of one of the shapes, or declines it with a reason. */
    clattn_status (*fit)(const cla_device *device, const cla_spec *spec, cla_tile *tile);
    /* Optional: its own compiler options, and whether it is worth choosing unless forced. */
    void (*define)(const cla_device *device, const cla_spec *spec, cla_tile tile,
                   cla_options *options);
    bool (*suits)(const cla_spec *spec);
    int least_queries;  /* With fewer, the next variant is faster. */
    bool by_rows;       /* It walks edges and offers every score. */
    bool plain;         /* For any driver, and so are the backward kernels that go with it. */
    bool splits_keys;   /* It can leave partial results for cl/attention/merge.h. */
    bool draws_tickets; /* See common/launch.h. */
    bool rounds_to_8;   /* The others keep 16 bits at a precision of 8. */
} cla_attention_variant;

/* Fastest first. It ends with a row whose name is NULL. */
extern const cla_attention_variant cla_variants[];

/* The options with which every attention program is compiled. */
cla_options cla_score_options(const cla_device *device, const cla_spec *spec, bool gpu_shape);

/* A tile for the spec's head sizes, and its definitions added to `options`. */
cla_tile cla_tile_of(const cla_spec *spec, int queries, int keys, int group_size);
cla_options cla_tile_options(cla_options options, cla_tile tile);

/* Declines a tile whose group or local memory the device cannot hold. */
clattn_status cla_check_fit(const cla_device *device, const cla_spec *spec, const cla_tile *tile,
                            int64_t local_bytes);

/* The local memory of tensor-core kernels: a Block, and what the emulation adds for each item. */
int64_t cla_mma_block_bytes(const cla_spec *spec, const cla_tile *tile);
#define CLA_MAILBOX_BYTES 24

#endif
