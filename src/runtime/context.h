/* What a context and a buffer hold. */
#ifndef CLA_CONTEXT_H
#define CLA_CONTEXT_H

#include "base/os.h"
#include "runtime/device.h"

/* Something that a context works out once and keeps: a program, a self-check's verdict. */
typedef struct cla_memo {
    struct cla_memo *next;
    uint64_t key;
    cl_program program;
    char *failure; /* Why a self-check failed, or NULL. */
} cla_memo;

struct clattn_context {
    cla_device device;
    cl_context cl;
    cl_command_queue queue;
    clattn_context_desc desc;       /* Its strings are not kept. */
    char cache_dir[CLA_PATH_BYTES]; /* Empty when there is no cache. */
    cla_memo *memos;                /* Guarded by cla_lock(). */
    bool gemm_ready;                /* Likewise. */
};

struct clattn_buffer {
    clattn_context *context;
    cl_mem memory;
    size_t bytes;
};

CLA_PRIVATE void cla_log(const clattn_context *context, clattn_log_level level, const char *format,
                         ...) CLA_PRINTF(3, 4);

/* Both need cla_lock(). The context owns what a memo that it took points to. */
const cla_memo *cla_memo_find(const clattn_context *context, uint64_t key);
clattn_status cla_memo_add(clattn_context *context, cla_memo memo);

/* A buffer of `count` floats, set to zero so that all of its memory is taken at once. */
CLA_PRIVATE clattn_status cla_buffer_zeros(clattn_context *context, int64_t count,
                                           clattn_buffer **buffer);

/* Enqueues a fill with zeros. */
CLA_PRIVATE clattn_status cla_buffer_clear(clattn_buffer *buffer, size_t offset, size_t bytes);

static inline cl_mem cla_memory(const clattn_buffer *buffer) {
    return buffer ? buffer->memory : NULL;
}

#endif
