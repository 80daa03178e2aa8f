/* What all C tests share: cmocka, one context, seeded numbers and arrays on the device. */
#ifndef TEST_HARNESS_H
#define TEST_HARNESS_H

#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "clattn/clattn.h"

#define COUNT(array) ((int)(sizeof(array) / sizeof((array)[0])))
#define PICK(...) ((const int[]){__VA_ARGS__})[random_below(COUNT(((const int[]){__VA_ARGS__})))]

#define assert_ok(call) expect_status(call, CLATTN_OK, "", #call)
#define assert_refused(call, status, words) expect_status(call, status, words, #call)
void expect_status(clattn_status got, clattn_status wanted, const char *words, const char *call);

/* For cmocka_run_group_tests(). */
extern clattn_context *context;
int open_context(void **state);
int close_context(void **state);

void seed_random(uint64_t seed);
int random_below(int limit);
double random_normal(void);

/* Zeroed memory, or a failed test. */
void *allocate(int64_t count, size_t size);

/* A row-major float64 array on the host, and perhaps its copy on the device. */
typedef struct array {
    int64_t shape[4];
    double *data;
    clattn_dtype dtype;
    clattn_tensor tensor;
} array;

array array_zeros(clattn_dtype dtype, int64_t batch, int64_t heads, int64_t time, int64_t channels);

/* Normal values times `size`, which the array's type holds exactly. */
void array_randomise(array *a, double size);

int64_t array_count(const array *a);

/* An axis of size 1 is broadcast. */
double *at(const array *a, int64_t batch, int64_t head, int64_t time, int64_t channel);

typedef enum layout {
    DENSE,
    TIME_MAJOR, /* [batch][time][head][channel] with aligned gaps, as in a packed projection. */
    RAGGED,     /* Odd gaps and an odd start. */
    TRANSPOSED, /* Channels are not contiguous. */
    LAYOUTS
} layout;

/* Puts the array on the device. The gaps, and with `poison` the elements too, hold NaN. */
const clattn_tensor *array_upload(array *a, layout how, bool poison);

/* Replaces the host's values with the device's, and checks that the gaps are untouched. */
void array_download(array *a);

void array_free(array *a);

/* Relative L2 error. Infinities must match exactly, and a NaN gives NaN. `floor` is the least root
 * mean square that the error is measured against, for results that cancel to zero. */
double relative_error(const array *got, const array *wanted, double floor);

/* The most relative error allowed for a type. */
double tolerance(clattn_dtype dtype);

#endif
