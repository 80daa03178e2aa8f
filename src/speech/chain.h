/* An encoder's stages, each with a queue of fixed size in front of it.
 *
 * The last stage that can move always moves first, and samples enter in fixed pieces only when none
 * can. So a queue holds at most its stage's carry and one piece from the stage before, and the
 * sequence of launches depends on the recording alone. */
#ifndef CLA_CHAIN_H
#define CLA_CHAIN_H

#include "runtime/fifo.h"
#include "speech/model.h"

/* How a recording is cut up. Sizes are in frames unless they say otherwise. */
typedef struct cla_geometry {
    int64_t feed_samples;
    int64_t norm_block;              /* Frames that share their normalisation statistics... */
    int64_t norm_before, norm_after; /* ...which come from this many more blocks on each side. */
    int64_t piece;                   /* The most that go through a transformer block at once. */
    int64_t least_piece;             /* The fewest that start one, before the end. */
    int64_t segment;                 /* Frames that attend together as a whole; 0 for a stream. */
    int64_t block_count;             /* Transformer blocks to run. */
    clattn_mask mask;
} cla_geometry;

typedef struct cla_chain cla_chain;
typedef struct cla_stage cla_stage;

/* What a stage is. Its own struct begins with a cla_stage. */
typedef struct cla_stage_kind {
    const char *name;
    size_t bytes;
    /* Enqueues one piece of work if it can, and says so. */
    clattn_status (*advance)(cla_stage *stage, bool *moved);
    void (*release)(cla_stage *stage); /* Optional. */
} cla_stage_kind;

#define CLA_STAGE_KERNELS 4
#define CLA_STAGE_BUFFERS 6

struct cla_stage {
    cla_stage_kind kind;
    cla_chain *chain;
    cla_stage *previous;
    cla_fifo input;
    cla_fifo *output; /* The next stage's input, or the chain's output. */
    /* The chain frees these. */
    cla_kernel kernels[CLA_STAGE_KERNELS];
    clattn_buffer *buffers[CLA_STAGE_BUFFERS];
};

struct cla_chain {
    clattn_context *context;
    const clattn_model *model;
    cla_geometry geometry;
    cla_toolkit toolkit;
    cla_stage *first, *last;
    int64_t width, most_rows; /* Of what the last stage so far gives in one step. */
    cla_fifo output;
    double frames_done; /* Transformer blocks add their share of each frame. */
};

/* Appends a stage that keeps up to `carry` rows of its input between steps, and gives up to
 * `most_rows` of `width` floats in one. */
clattn_status cla_chain_add(cla_chain *chain, cla_stage_kind kind, int64_t carry, int64_t width,
                            int64_t most_rows, cla_stage **stage);

/* Call after the last stage is added. */
clattn_status cla_chain_close(cla_chain *chain);

clattn_status cla_chain_advance(cla_chain *chain, bool *moved);
void cla_chain_release(cla_chain *chain);

/* Kernel `index` of a stage, in the device's shape. */
clattn_status cla_stage_kernel(cla_stage *stage, int index, const cla_source *source,
                               const char *name, int taps);

/* The stages, in the order of the models. */
clattn_status cla_add_mels(cla_chain *chain, clattn_output kind, int64_t mels, bool whole_chunks);
clattn_status cla_add_whisper_front(cla_chain *chain);
clattn_status cla_add_waveform(cla_chain *chain);
clattn_status cla_add_wav2vec2_front(cla_chain *chain);
clattn_status cla_add_transformer(cla_chain *chain, bool final_norm);
clattn_status cla_add_ctc(cla_chain *chain, bool best_only);

#endif
