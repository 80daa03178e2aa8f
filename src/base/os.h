/* Every call of the libraries that differs between operating systems. */
#ifndef CLA_OS_H
#define CLA_OS_H

#include <stdbool.h>
#include <stdio.h>

#include "base/private.h"

#define CLA_PATH_BYTES 4096

/* One process-wide lock that its holder may take again. It guards the contexts' program lists and
 * CLBlast's global state. */
void cla_lock(void);
void cla_unlock(void);

/* Seconds on a clock that never steps back. */
CLA_PRIVATE double cla_seconds(void);

/* Instructions of the host's CPU that OpenCL has no query for. */
enum {
    CLA_CPU_SSSE3 = 1,
    CLA_CPU_AVX2 = 2,
    CLA_CPU_AVX512 = 4, /* With its instructions on bytes and on narrower vectors. */
    CLA_CPU_AVX_VNNI = 8,
    CLA_CPU_AVX512_VNNI = 16,
    CLA_CPU_AVX512_BF16 = 32,
    CLA_CPU_ARM_DOT = 64 /* NEON's dot products of bytes. */
};

unsigned cla_cpu_features(void);

#define CLA_HUGE_PAGE (2 << 20)

/* Memory in huge pages where the system has them, or NULL. Free it with cla_free_pages(). */
void *cla_allocate_pages(size_t bytes);
void cla_free_pages(void *memory);

/* A private view of some of a file's bytes, from an offset that is a multiple of CLA_MAPPING_STEP.
 * NULL where the system or the file has no such thing. */
#define CLA_MAPPING_STEP (64 << 10)
void *cla_map_file(const char *path, int64_t offset, size_t bytes);
void cla_unmap_file(void *memory, size_t bytes);

/* The user's folder for caches, or false if the environment names none. */
bool cla_user_cache_folder(char path[CLA_PATH_BYTES]);

/* Creates a folder and its parents. On failure, errno says why. */
CLA_PRIVATE bool cla_make_folders(const char *path);

/* Replaces the file at `path` in one step, with `head` and then `body`. A `durable` file is on the
 * disk when this returns. On failure, errno says why. */
CLA_PRIVATE bool cla_write_file(const char *path, const void *head, size_t head_bytes,
                                const void *body, size_t body_bytes, bool durable);

/* A regular file's bytes and a zero after them, for the caller to free. NULL if it cannot be read
 * or has more than `most`. */
CLA_PRIVATE char *cla_read_file(const char *path, size_t most, size_t *bytes);

void cla_remove_file(const char *path);

/* A small count in a file, with a lock that ends with its process. The count is the file's length,
 * so one call changes it, even in a signal handler. */
typedef struct cla_tally {
    bool is_open;
    int file, count; /* The count is what it was on opening. */
    double age;      /* Seconds from the last change to the opening. */
} cla_tally;

/* False if it is held by a writer, if it is missing and not `to_write`, or if there are no locks.
 */
bool cla_tally_open(cla_tally *tally, const char *path, bool to_write);

/* These two do nothing to a tally that is not open. A count survives a reset of the machine. */
void cla_tally_set(const cla_tally *tally, int count);
void cla_tally_close(cla_tally *tally);

/* fopen() for reading, with a path in UTF-8 on every system. */
CLA_PRIVATE FILE *cla_open(const char *path);

/* The size of an open regular file, or -1 for anything else. */
CLA_PRIVATE int64_t cla_file_size(FILE *file);
CLA_PRIVATE bool cla_seek(FILE *file, int64_t offset);

#endif
