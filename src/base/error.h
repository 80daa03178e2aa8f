/* Statuses with a per-thread message, and the checks that every entry point shares. */
#ifndef CLA_ERROR_H
#define CLA_ERROR_H

#include <stdbool.h>
#include <stdlib.h>

#include "base/private.h"

#ifdef __MINGW32__
#define CLA_PRINTF(format_at, first_at) __attribute__((format(gnu_printf, format_at, first_at)))
#else
#define CLA_PRINTF(format_at, first_at) __attribute__((format(printf, format_at, first_at)))
#endif

#define CLA_MESSAGE_BYTES 2048
#define CLA_COUNT(array) (sizeof(array) / sizeof((array)[0]))

/* An argument may be clattn_last_error() itself, to put context around it. */
CLA_PRIVATE void cla_set_error(const char *format, ...) CLA_PRINTF(1, 2);

#define CLA_FAIL(status, ...) (cla_set_error(__VA_ARGS__), (status))

#define CLA_TRY(call)                                                                              \
    do {                                                                                           \
        const clattn_status tried = (call);                                                        \
        if (tried != CLATTN_OK)                                                                    \
            return tried;                                                                          \
    } while (0)

#define CLA_CHECK(condition, status, ...)                                                          \
    do {                                                                                           \
        if (!(condition))                                                                          \
            return CLA_FAIL(status, __VA_ARGS__);                                                  \
    } while (0)

#define CLA_REQUIRE(condition, ...) CLA_CHECK(condition, CLATTN_ERROR_ARGUMENT, __VA_ARGS__)
#define CLA_NOT_NULL(pointer) CLA_REQUIRE((pointer) != NULL, "%s: %s is NULL", __func__, #pointer)

/* Points `pointer` at `count` zeroed elements, or returns from the caller. */
#define CLA_NEW(pointer, count)                                                                    \
    do {                                                                                           \
        const size_t wanted = (size_t)(count);                                                     \
        (pointer) = calloc(wanted ? wanted : 1, sizeof *(pointer));                                \
        CLA_CHECK(pointer, CLATTN_ERROR_MEMORY, "out of memory for %zu items of %zu bytes",        \
                  wanted, sizeof *(pointer));                                                      \
    } while (0)

/* The one exit of a constructor: hands `object` to `*out` if `init` succeeds, else destroys it. */
#define CLA_RETURN_NEW(out, object, init, destroy)                                                 \
    do {                                                                                           \
        const clattn_status made = (init);                                                         \
        if (made != CLATTN_OK)                                                                     \
            destroy(object);                                                                       \
        *(out) = made == CLATTN_OK ? (object) : NULL;                                              \
        return made;                                                                               \
    } while (0)

/* Copies a caller's struct that begins with its size. Fields that the caller's header lacks, or
 * all of them if `from` is NULL, become zero. Fields that our header lacks must be zero. */
CLA_PRIVATE clattn_status cla_read_struct(void *to, size_t bytes, const void *from,
                                          const char *name);

/* Fills as much of a caller's struct as its size field allows. */
CLA_PRIVATE clattn_status cla_write_struct(void *to, const void *from, size_t bytes,
                                           const char *name);

CLA_PRIVATE clattn_status cla_check_range(const char *name, int64_t value, int64_t least,
                                          int64_t most);

#endif
