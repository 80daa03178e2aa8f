/* Decoding a local file, or standard input, to mono samples at 16 kHz. */
#ifndef CLI_AUDIO_H
#define CLI_AUDIO_H

#include "cli/cli.h"

typedef struct recording {
    char *id, *path;         /* A NULL path is standard input. */
    double offset, duration; /* Seconds. A duration of 0 is all the rest. */
    const char *refusal;     /* Why it must not be opened, or NULL. */
} recording;

typedef struct audio_sink {
    /* `expected` is the recording's length in seconds as its header gives it, or 0. */
    clattn_status (*take)(void *user, const float *samples, int64_t count, double expected);
    void *user;
} audio_sink;

/* `channel` is -1 for the mean of all. */
clattn_status audio_decode(const recording *source, int64_t channel, audio_sink sink);

#endif
