/* What an encoder holds. encoder.c has its samples and frames, and words.c its words. */
#ifndef CLA_ENCODER_H
#define CLA_ENCODER_H

#include "align/refiner.h"
#include "speech/flow.h"

#define CLA_CHECK_USABLE(encoder)                                                                  \
    CLA_NOT_NULL(encoder);                                                                         \
    CLA_REQUIRE(!(encoder)->failed, "the encoder has failed before; reset it, or make a new one")

/* Hidden states that are kept beside the output. */
typedef struct cla_kept_layer {
    int64_t layer;
    cla_backlog frames;
} cla_kept_layer;

/* How far the current recording has been read. */
typedef struct cla_reading {
    int64_t frames;
    int64_t piece_frames; /* Of the oldest piece. */
    int64_t settled;      /* All words of so many samples have been completed. */
    int words;            /* Of the run whose confidence is being judged. */
    double confidence_sum, run_start;
    const char *language; /* As the decoder told it. */
    bool has_sound;       /* Some clip was neither silence nor steady noise. */
    bool has_words;
} cla_reading;

struct clattn_encoder {
    clattn_encoder_desc desc; /* What it points to is the encoder's own copy. */
    clattn_model *mels;       /* The model, for log-mel frames. */
    int64_t *links;           /* Sources, then targets. */
    char language[CLA_LANGUAGE_BYTES];
    cla_framing framing;
    bool failed;

    cla_recordings recordings;
    cla_first_pass first_pass;
    cla_flow flow;
    /* Kept layers are the model's own numbers, so beside words from cuts at pauses they need a flow
     * of their own. Otherwise this has no outputs. */
    cla_flow layer_flow;
    cla_kept_layer *kept;
    cla_reading reading;

    cla_hotwords *hotwords;
    cla_refiner refiner;
    char warning[CLA_MESSAGE_BYTES];
};

/* The oldest piece that has not been read, as cla_flow_peek() gives it. */
clattn_status cla_encoder_peek(clattn_encoder *encoder, cla_piece **piece);

/* Moves that piece's layers to the kept ones, and lets go of it and of its samples. */
clattn_status cla_encoder_pop(clattn_encoder *encoder);

/* After a failure on the device, the flow's state is unknown. */
static inline clattn_status cla_encoder_note(clattn_encoder *encoder, clattn_status status) {
    encoder->failed = status != CLATTN_OK;
    return status;
}

#endif
