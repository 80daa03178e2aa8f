#include "runtime/cache.h"

#include <inttypes.h>
#include <string.h>

#include "base/arith.h"

#define MAX_ENTRY_BYTES (256 << 20)

uint64_t cla_cache_key(const clattn_context *context, const char *subject, const char *detail) {
    const clattn_device_info *info = &context->device.info;
    const char *const parts[] = {CLATTN_VERSION, info->platform, info->name,
                                 info->driver,   subject,        detail};
    uint64_t key = CLA_HASH_START;
    for (size_t i = 0; i < CLA_COUNT(parts); i++)
        key = cla_hash(key, parts[i], strlen(parts[i]) + 1);
    return key;
}

static bool entry_path(const clattn_context *context, uint64_t key, char path[CLA_PATH_BYTES]) {
    return context->cache_dir[0] && snprintf(path, CLA_PATH_BYTES, "%s/%016" PRIx64 ".cache",
                                             context->cache_dir, key) < CLA_PATH_BYTES;
}

/* An entry is a checksum and the data. The checksum starts from the key, so that a file under
 * another's name does not pass. */
char *cla_cache_read(const clattn_context *context, uint64_t key, size_t *bytes) {
    char path[CLA_PATH_BYTES];
    uint64_t checksum;
    char *entry =
        entry_path(context, key, path) ? cla_read_file(path, MAX_ENTRY_BYTES, bytes) : NULL;
    if (entry && *bytes >= sizeof checksum) {
        *bytes -= sizeof checksum;
        memcpy(&checksum, entry, sizeof checksum);
        memmove(entry, entry + sizeof checksum, *bytes + 1);
        if (cla_hash(key, entry, *bytes) == checksum)
            return entry;
    }
    free(entry);
    return NULL;
}

void cla_cache_write(const clattn_context *context, uint64_t key, const void *data, size_t bytes) {
    char path[CLA_PATH_BYTES];
    const uint64_t checksum = cla_hash(key, data, bytes);
    if (entry_path(context, key, path) && cla_make_folders(context->cache_dir))
        cla_write_file(path, &checksum, sizeof checksum, data, bytes, false);
}

/* A stored verdict is the failure's message, or empty for a pass. */
static clattn_status learn_verdict(clattn_context *context, uint64_t key,
                                   clattn_status (*check)(const void *subject),
                                   const void *subject) {
    size_t bytes;
    char *failure = cla_cache_read(context, key, &bytes);
    if (!failure) {
        const clattn_status status = cla_on_own_queue(context, check, subject);
        if (status != CLATTN_OK && status != CLATTN_ERROR_UNSUPPORTED)
            return status;
        bytes = status == CLATTN_OK ? 0 : strlen(clattn_last_error());
        CLA_NEW(failure, bytes + 1);
        memcpy(failure, clattn_last_error(), bytes);
        cla_cache_write(context, key, failure, bytes);
    }
    const clattn_status status = cla_memo_add(context, (cla_memo){.key = key, .failure = failure});
    if (status != CLATTN_OK)
        free(failure);
    return status;
}

clattn_status cla_cache_verdict(clattn_context *context, uint64_t key,
                                clattn_status (*check)(const void *subject), const void *subject) {
    if (context->skips_checks)
        return CLATTN_OK;
    cla_lock();
    const clattn_status status =
        cla_memo_find(context, key) ? CLATTN_OK : learn_verdict(context, key, check, subject);
    const cla_memo *memo = cla_memo_find(context, key);
    cla_unlock();
    CLA_TRY(status);
    CLA_CHECK(!memo->failure[0], CLATTN_ERROR_UNSUPPORTED, "%s", memo->failure);
    return CLATTN_OK;
}
