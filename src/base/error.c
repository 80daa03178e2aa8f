#include "base/error.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

/* No struct of the API comes near this, so a larger size is a field that was never set. */
#define MAX_STRUCT_BYTES 4096

static _Thread_local char last_error[CLA_MESSAGE_BYTES];

const char *clattn_last_error(void) {
    return last_error;
}

const char *clattn_version(void) {
    return CLATTN_VERSION;
}

void cla_set_error(const char *format, ...) {
    char message[CLA_MESSAGE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    memcpy(last_error, message, strlen(message) + 1);
}

static clattn_status read_size(const void *object, const char *name, size_t *size) {
    memcpy(size, object, sizeof *size);
    CLA_REQUIRE(*size >= sizeof *size && *size <= MAX_STRUCT_BYTES,
                "%s: struct_size is %zu; set it to the struct's sizeof", name, *size);
    return CLATTN_OK;
}

clattn_status cla_read_struct(void *to, size_t bytes, const void *from, const char *name) {
    memset(to, 0, bytes);
    memcpy(to, &bytes, sizeof bytes);
    if (!from)
        return CLATTN_OK;
    size_t given;
    CLA_TRY(read_size(from, name, &given));
    for (size_t i = bytes; i < given; i++)
        CLA_CHECK(((const char *)from)[i] == 0, CLATTN_ERROR_UNSUPPORTED,
                  "%s sets a field at byte %zu, which clattn %s does not know", name, i,
                  CLATTN_VERSION);
    memcpy(to, from, given < bytes ? given : bytes);
    memcpy(to, &bytes, sizeof bytes);
    return CLATTN_OK;
}

clattn_status cla_write_struct(void *to, const void *from, size_t bytes, const char *name) {
    CLA_REQUIRE(to, "%s is NULL", name);
    size_t given;
    CLA_TRY(read_size(to, name, &given));
    memset(to, 0, given);
    memcpy(to, from, given < bytes ? given : bytes);
    memcpy(to, &given, sizeof given);
    return CLATTN_OK;
}

clattn_status cla_check_range(const char *name, int64_t value, int64_t least, int64_t most) {
    CLA_REQUIRE(value >= least && value <= most,
                "%s is %" PRId64 "; it must be from %" PRId64 " to %" PRId64, name, value, least,
                most);
    return CLATTN_OK;
}
