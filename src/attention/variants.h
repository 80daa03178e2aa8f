/* The table of attention kernels. */
#ifndef CLA_VARIANTS_H
#define CLA_VARIANTS_H

#include "attention/spec.h"

/* The sizes that a kernel is compiled for. */
typedef struct cla_tile {
    int queries, keys;
    int group_size;
    int key_dim, value_dim; /* Padded. */
} cla_tile;

/* Queries, keys and work-items. A list of them ends with zeros. */
typedef int cla_tile_shape[3];

typedef struct cla_variant {
    const char *name;
    const cla_source *source;
    const cla_tile_shape
        *shapes; /* The first that fits is the default; the tuner tries them all. */
    /* Finishes a tile of one of the shapes, or declines it with a reason. */
    clattn_status (*fit)(const cla_device *device, const cla_spec *spec, cla_tile *tile);
    int least_queries; /* With fewer, the next variant is faster. */
    bool gpu_shape;
    bool by_rows;     /* It walks edges and offers every score. */
    bool splits_keys; /* It can leave partial results for merge.cl. */
    bool emulated;    /* For tests: never chosen unless forced. */
} cla_variant;

/* Fastest first. It ends with a row whose name is NULL. */
extern const cla_variant cla_variants[];

/* The variant's tile of this shape, and its name in a tuning file; or the reason that it has none.
 */
clattn_status cla_variant_tile(const cla_variant *variant, const cla_device *device,
                               const cla_spec *spec, const cla_tile_shape shape, cla_tile *tile,
                               cla_setting *setting);

/* The tile that was tuned for the spec's type and head sizes, else the default. */
clattn_status cla_variant_fit(const cla_variant *variant, const cla_device *device,
                              const cla_spec *spec, cla_tile *tile);

/* The options with which every attention program is compiled. */
cla_options cla_score_options(const cla_device *device, const cla_spec *spec, bool gpu_shape);

/* A tile for the spec's head sizes, and its definitions added to `options`. */
cla_tile cla_tile_of(const cla_spec *spec, int queries, int keys, int group_size);
cla_options cla_tile_options(cla_options options, cla_tile tile);

#endif
