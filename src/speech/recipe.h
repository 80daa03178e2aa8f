/* What an encoder's options mean: its frames, and the chain that makes them. */
#ifndef CLA_RECIPE_H
#define CLA_RECIPE_H

#include "speech/chain.h"

/* `n` samples give `(n - least) / hop + 1` frames. */
typedef struct cla_framing {
    int64_t width, least, hop;
} cla_framing;

static inline int64_t cla_frame_count(cla_framing framing, int64_t samples) {
    return samples < framing.least ? 0 : (samples - framing.least) / framing.hop + 1;
}

/* Checks the options and fills in their defaults. */
clattn_status cla_recipe_check(const clattn_context *context, clattn_encoder_desc *desc,
                               cla_framing *framing);

/* Whether the chain can be built once this many samples are known, before the recording's end. */
bool cla_recipe_can_start(const clattn_encoder_desc *desc, int64_t samples);

/* `samples` is the whole length, or else any count that lets it start. `links` may be NULL. */
clattn_status cla_recipe_build(cla_chain *chain, const clattn_encoder_desc *desc,
                               cla_framing framing, int64_t samples, const clattn_graph *links);

#endif
