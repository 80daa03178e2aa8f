/* A thread that decodes recordings in order, a bounded way ahead of their use. */
#ifndef CLI_FEEDER_H
#define CLI_FEEDER_H

#include "cli/audio.h"

#define FEEDER_SAMPLES 16384

typedef struct sample_block {
    float samples[FEEDER_SAMPLES];
    int64_t count;
    double expected;      /* The recording's length in seconds, or 0. */
    bool last;            /* Of its recording. */
    clattn_status status; /* If it is the last, with a message for a failure. */
    char message[CLA_MESSAGE_BYTES];
} sample_block;

typedef struct feeder feeder;

/* The recordings must outlive the feeder. */
clattn_status feeder_start(const recording *recordings, int64_t count, int64_t channel,
                           feeder **started);

/* Waits for the next block, which is valid until the next call. */
const sample_block *feeder_next(feeder *self);

void feeder_stop(feeder *self);

#endif
