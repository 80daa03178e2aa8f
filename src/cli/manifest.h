/* The recordings of a corpus: a folder, a list or table of paths, a wav.scp, or JSON lines. */
#ifndef CLI_MANIFEST_H
#define CLI_MANIFEST_H

#include "cli/audio.h"

/* Start from zeros. */
typedef struct manifest {
    recording *items;
    int64_t count;
} manifest;

/* Fails if two entries have the same id. An entry that must not be run gets a refusal. */
clattn_status manifest_read(manifest *list, const char *path);

void manifest_free(manifest *list);

#endif
