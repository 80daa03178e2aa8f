/* Attention in 16-bit and 8-bit integers, on the inputs that a careless scale would get wrong. */
#include <math.h>
#include <string.h>

#include "runtime/context.h"
#include "support/problems.h"

static const run_options in_integers = {.kernel = "tile_int16"}, in_bytes = {.kernel = "tile_int8"};

static problem rounded_problem(int rows, int dim) {
    problem p = plain_problem(CLATTN_F32, 1, 1, 1, rows, rows, dim, dim);
    p.precision = 16;
    return p;
}

static void check_and_free(problem *p, const char *label) {
    check_problem(p, in_integers, label);
    problem_free(p);
}

static void multiply(array *a, double factor) {
    for (int64_t i = 0; i < array_count(a); i++)
        a->data[i] *= factor;
}

/* Every integer is at its limit, and a row's products all have one sign. */
static void the_largest_sums_do_not_overflow(void **state) {
    (void)state;
    for (int dim = 64; dim <= 128; dim *= 2) {
        problem p = rounded_problem(130, dim);
        for (input i = QUERY; i <= VALUE; i++)
            for (int n = 0; n < 130 * dim; n++)
                p.in[i].data[n] = (i == VALUE ? n % 2 : n / dim % 3 == 0) ? -0.5 : 0.5;
        check_and_free(&p, "all at the limit");
    }
}

static void zeros_and_far_sizes_keep_their_meaning(void **state) {
    (void)state;
    problem p = rounded_problem(100, 64);
    for (input i = QUERY; i <= VALUE; i++)
        memset(at(&p.in[i], 0, 0, (int64_t)i * 10, 0), 0, sizeof(double[20][64]));
    multiply(&p.in[QUERY], 0x1p-70);
    multiply(&p.in[KEY], 0x1p70);
    multiply(&p.in[VALUE], 0x1p-60);
    check_and_free(&p, "zeros and far sizes");
    p = rounded_problem(100, 64);
    *at(&p.in[KEY], 0, 0, 40, 5) = *at(&p.in[VALUE], 0, 0, 70, 9) = 1024;
    check_and_free(&p, "an outlier in a row");
}

/* The first `rows` rows keep their bits when all later ones become huge. */
static void expect_unmoved(problem *p, int rows) {
    array before[RESULTS], after[RESULTS];
    assert_ok(run_problem(p, in_integers, before));
    check_results(p, before, "before the change");
    for (input i = QUERY; i <= VALUE; i++)
        for (int64_t n = (int64_t)rows * 64; n < array_count(&p->in[i]); n++)
            p->in[i].data[n] *= 0x1p30;
    assert_ok(run_problem(p, in_integers, after));
    assert_memory_equal(before[OUTPUT].data, after[OUTPUT].data, (size_t)rows * sizeof(double[64]));
    results_free(before);
    results_free(after);
    problem_free(p);
}

static void unseen_rows_have_no_part_in_the_rounding(void **state) {
    (void)state;
    problem causal = rounded_problem(100, 64), packed = rounded_problem(100, 64);
    causal.mask.flags = CLATTN_MASK_CAUSAL;
    expect_unmoved(&causal, 37);
    for (input i = QUERY_STARTS; i <= KEY_STARTS; i++) {
        packed.in[i] = array_zeros(CLATTN_I32, 3, 1, 1, 1);
        memcpy(packed.in[i].data, (double[]){0, 37, 100}, sizeof(double[3]));
    }
    expect_unmoved(&packed, 37);
}

static void a_nan_is_not_rounded_to_a_number(void **state) {
    (void)state;
    for (int n = 0; n < 6; n++) {
        const input i = (input)(QUERY + n / 2);
        problem p = rounded_problem(20, 64);
        p.precision = 8;
        array results[RESULTS];
        *at(&p.in[i], 0, 0, 3, 17) = NAN;
        assert_ok(run_problem(&p, n % 2 ? in_bytes : in_integers, results));
        assert_true(isnan(*at(&results[OUTPUT], 0, 0, 3, 17)));
        results_free(results);
        problem_free(&p);
    }
}

static problem byte_problem(int rows, int dim) {
    problem p = rounded_problem(rows, dim);
    p.precision = 8;
    return p;
}

/* Checks the results, and gives the log-sum-exp's largest distance from that with 16-bit scores.
 * The exponential accounts for up to 2e-3 of it. */
static double byte_rounding(problem *p, const char *label) {
    array bytes[RESULTS], shorts[RESULTS];
    double distance = 0;
    assert_ok(run_problem(p, in_bytes, bytes));
    assert_ok(run_problem(p, in_integers, shorts));
    check_results(p, bytes, label);
    for (int64_t i = 0; i < array_count(&bytes[LOG_SUM_EXP]); i++)
        distance = fmax(distance, fabs(bytes[LOG_SUM_EXP].data[i] - shorts[LOG_SUM_EXP].data[i]));
    results_free(bytes);
    results_free(shorts);
    problem_free(p);
    return distance;
}

#define IN_16_BITS 2e-3

static void only_small_scores_are_taken_in_8_bits(void **state) {
    (void)state;
    for (int dim = 64; dim <= 128; dim *= 2)
        for (int gain = 1; gain <= 64; gain *= 4) {
            problem p = byte_problem(200, dim);
            multiply(&p.in[QUERY], gain);
            assert_true((byte_rounding(&p, "scores of one size") > IN_16_BITS) == (gain == 1));
        }
    problem p = byte_problem(100, 64);
    for (int c = 0; c < 64; c++)
        *at(&p.in[KEY], 0, 0, 40, c) *= 6;
    assert_true(byte_rounding(&p, "one loud key") <= IN_16_BITS);
}

/* Queries and keys are parallel, so their products reach the bounds that the scales allow for: over
 * all channels, or in one pair. Powers of two move their squares out of the range of f32. */
static void the_largest_byte_sums_do_not_overflow(void **state) {
    (void)state;
    for (int dim = 64; dim <= 128; dim *= 2)
        for (int kind = 0; kind < 4; kind++) {
            problem p = byte_problem(130, dim);
            for (input i = QUERY; i <= KEY; i++)
                for (int n = 0; n < 130 * dim; n++)
                    p.in[i].data[n] =
                        (n / dim % 3 ? 0.5 : -0.5) * (kind == 1 && n % dim >= 2 ? 0 : 1);
            multiply(&p.in[QUERY], kind == 2 ? 0x1p-76 : kind == 3 ? 0x1p60 : 1);
            multiply(&p.in[KEY], kind == 2 ? 0x1p60 : kind == 3 ? 0x1p-76 : 1);
            assert_true(byte_rounding(&p, "all at the limit") < 0.05);
        }
}

static void an_unseen_key_does_not_choose_the_bits(void **state) {
    (void)state;
    problem p = byte_problem(300, 64);
    array before[RESULTS], after[RESULTS];
    p.mask.flags = CLATTN_MASK_CAUSAL;
    assert_ok(run_problem(&p, in_bytes, before));
    *at(&p.in[KEY], 0, 0, 250, 3) = 0x1p30;
    assert_ok(run_problem(&p, in_bytes, after));
    assert_memory_equal(before[OUTPUT].data, after[OUTPUT].data, sizeof(double[250][64]));
    results_free(before);
    results_free(after);
    problem_free(&p);
}

static bool chooses(int64_t precision, run_options variant) {
    const clattn_attention_desc desc = {
        .struct_size = sizeof desc, .query_count = 100, .key_dim = 64, .precision = precision};
    clattn_plan *plan;
    assert_ok(clattn_plan_create(context, &desc, &plan));
    const bool chosen = strcmp(clattn_plan_kernel(plan), variant.kernel) == 0;
    clattn_plan_destroy(plan);
    return chosen;
}

static void only_a_lower_precision_rounds(void **state) {
    (void)state;
    const bool gains =
        context->device.driver == CLA_DRIVER_POCL && context->device.cpu_features & CLA_CPU_SSSE3;
    for (int bits = 0; bits <= 32; bits += bits < 16 ? 8 : 16) {
        assert_true(chooses(bits, in_integers) == (gains && bits == 16));
        assert_true(chooses(bits, in_bytes) == (gains && bits == 8));
    }
    clattn_attention_desc desc = {
        .struct_size = sizeof desc, .query_count = 100, .key_dim = 64, .precision = 12};
    clattn_plan *plan;
    assert_refused(clattn_plan_create(context, &desc, &plan), CLATTN_ERROR_ARGUMENT, "32, 16 or 8");
    desc.precision = 16;
    desc.kernel = in_integers.kernel;
    desc.uses = CLATTN_USE_BACKWARD;
    assert_refused(clattn_plan_create(context, &desc, &plan), CLATTN_ERROR_UNSUPPORTED,
                   "no weights or gradients");
    desc.kernel = in_bytes.kernel;
    desc.uses = 0;
    assert_refused(clattn_plan_create(context, &desc, &plan), CLATTN_ERROR_UNSUPPORTED,
                   "a precision of 8");
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_largest_sums_do_not_overflow),
                                       cmocka_unit_test(zeros_and_far_sizes_keep_their_meaning),
                                       cmocka_unit_test(unseen_rows_have_no_part_in_the_rounding),
                                       cmocka_unit_test(a_nan_is_not_rounded_to_a_number),
                                       cmocka_unit_test(only_small_scores_are_taken_in_8_bits),
                                       cmocka_unit_test(the_largest_byte_sums_do_not_overflow),
                                       cmocka_unit_test(an_unseen_key_does_not_choose_the_bits),
                                       cmocka_unit_test(only_a_lower_precision_rounds)};
    open_context(NULL);
    if (!context->device.is_cpu) {
        print_message("skipped: it needs a CPU device\n");
        close_context(NULL);
        return SKIPPED;
    }
    return cmocka_run_group_tests(tests, NULL, close_context);
}
