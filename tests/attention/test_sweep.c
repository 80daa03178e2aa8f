/* One variant against the reference, on seeded random shapes, layouts, masks and terms.
 *
 * Usage: test_sweep KERNEL [quick|wide|full|simulator] [FAMILY]. Each family is a program to
 * compile. So `quick` covers each type, score and term once, `wide` adds other pairings and head
 * sizes, `full` is their whole product, and `simulator` is what Oclgrind can finish. FAMILY picks
 * one, from 0. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/context.h"
#include "support/problems.h"

static const char *kernel, *extent;
static bool by_rows;
static int only_family = -1, families_seen, problems_checked;

static bool is(const char *text, const char *part) {
    return strstr(text, part);
}

/* Only a tile kernel may decline, and only at large head sizes. */
static bool may_decline(family f) {
    const char *reason = clattn_last_error();
    return !by_rows && !is(reason, "self-check") && !is(reason, "compile") &&
           f.key_dim + f.value_dim > 256;
}

static void sweep_problem(family f, int number, bool gradients) {
    const int seed = (((f.key_dim * 512 + f.value_dim) * 3 + (int)f.dtype) * 3 + (int)f.terms) * 99;
    char label[128];
    snprintf(
        label, sizeof label,
        "%s, dtype %d, sizes %d and %d, terms %d, kind %d, precision %d, extras %d, problem %d",
        kernel, f.dtype, f.key_dim, f.value_dim, f.terms, f.kind, f.precision, f.extras, number);
    seed_random((uint64_t)seed + (uint64_t)number);
    problem p = random_problem(f, by_rows, is(extent, "simulator"));
    const bool weights = by_rows && f.terms && !p.in[QUERY_STARTS].data && number % 2 == 0;
    if (gradients && number % 2)
        add_output_gradient(&p);
    array results[RESULTS];
    const clattn_status status = run_problem(&p, (run_options){kernel, true, weights}, results);
    if (status != CLATTN_ERROR_UNSUPPORTED || !may_decline(f)) {
        assert_ok(status);
        check_results(&p, results, label);
        problems_checked++;
    } else if (number == 0) {
        print_message("declined: %s\n", clattn_last_error());
    }
    results_free(results);
    problem_free(&p);
}

static void sweep_family(family f, int problems, bool gradients) {
    if (is(kernel, "bf16"))
        f = (family){CLATTN_BF16, f.key_dim, f.value_dim, f.terms, f.kind, 0, f.extras};
    if (is(kernel, "tile_int"))
        f = (family){CLATTN_F32, f.key_dim, f.value_dim,
                     f.terms,    f.kind,    is(kernel, "int8") ? 8 : 16,
                     f.extras};
    else if (f.precision && !is(kernel, "mma"))
        return;
    if ((f.kind && !by_rows) || (families_seen++ != only_family && only_family >= 0))
        return;
    for (int i = 0; i < problems; i++)
        sweep_problem(f, i, gradients && !f.precision);
}

static void sweep_all_families(void) {
    static const int dims[][2] = {{16, 16},  {32, 80},   {48, 32},   {64, 64},
                                  {112, 96}, {128, 128}, {256, 192}, {512, 512}};
    static const family options[] = {{.terms = NO_TERMS},
                                     {.terms = BIASES},
                                     {.terms = ALL_TERMS},
                                     {.terms = DISTANCE_ONLY},
                                     {.terms = BIASES, .extras = true},
                                     {.kind = CLATTN_SCORE_ADDITIVE},
                                     {.terms = ALL_TERMS, .kind = CLATTN_SCORE_GATV2}};
    for (clattn_dtype dtype = CLATTN_F32; dtype <= CLATTN_BF16; dtype++)
        for (int d = 0; d < COUNT(dims); d++)
            for (int i = 0; i < COUNT(options); i++)
                sweep_family((family){dtype, dims[d][0], dims[d][1], options[i].terms,
                                      options[i].kind, 0, options[i].extras},
                             40, true);
}

/* The first QUICK of each list are the quick sweep. */
#define QUICK 4
static const family tiles[] = {{CLATTN_F32, 64, 64, .terms = NO_TERMS},
                               {CLATTN_F32, 32, 48, .terms = ALL_TERMS, .extras = true},
                               {CLATTN_BF16, 48, 32, .terms = BIASES, .extras = true},
                               {CLATTN_F16, 128, 128, .terms = NO_TERMS},
                               {CLATTN_F16, 128, 128, DISTANCE_ONLY, .precision = 16},
                               {CLATTN_F32, 64, 64, .precision = 16},
                               {CLATTN_F32, 128, 128, .terms = DISTANCE_ONLY},
                               {CLATTN_BF16, 32, 32, .terms = DISTANCE_ONLY},
                               {CLATTN_F32, 128, 128, .terms = ALL_TERMS, .precision = 16},
                               {CLATTN_F32, 16, 48, .terms = BIASES},
                               {CLATTN_F16, 64, 64, .terms = ALL_TERMS},
                               {CLATTN_BF16, 112, 80, .terms = NO_TERMS},
                               {CLATTN_F32, 256, 192, .terms = NO_TERMS},
                               {CLATTN_F32, 64, 64, .terms = NO_TERMS, .extras = true},
                               {CLATTN_F16, 64, 64, .terms = NO_TERMS, .extras = true}};
static const family rows[] = {
    {CLATTN_F32, 64, 64, .terms = NO_TERMS},
    {CLATTN_F32, 32, 16, BIASES, .kind = CLATTN_SCORE_ADDITIVE, .extras = true},
    {CLATTN_BF16, 48, 32, .terms = ALL_TERMS},
    {CLATTN_F16, 16, 32, NO_TERMS, .kind = CLATTN_SCORE_GATV2},
    {CLATTN_F32, 16, 48, .terms = ALL_TERMS},
    {CLATTN_F32, 64, 64, ALL_TERMS, .kind = CLATTN_SCORE_GATV2},
    {CLATTN_F16, 128, 128, .terms = NO_TERMS},
    {CLATTN_F32, 256, 192, .terms = BIASES},
    {CLATTN_F32, 64, 64, .terms = NO_TERMS, .extras = true}};
static const family simulator[] = {{CLATTN_F32, 16, 32, .terms = ALL_TERMS, .extras = true},
                                   {CLATTN_F16, 16, 16, .terms = NO_TERMS, .extras = true},
                                   {CLATTN_BF16, 16, 16, BIASES, .kind = CLATTN_SCORE_GATV2},
                                   {CLATTN_F16, 16, 16, DISTANCE_ONLY, .precision = 16}};

static void matches_the_reference(void **state) {
    (void)state;
    const bool emulated = is(kernel, "emulated"), quick = is(extent, "quick");
    const family *list = by_rows ? rows : tiles;
    const int count = quick ? QUICK + emulated : by_rows ? COUNT(rows) : COUNT(tiles);
    if (is(extent, "full"))
        sweep_all_families();
    for (int i = 0; i < count && !is(extent, "simulator"); i++)
        sweep_family(list[i], quick && emulated ? 20 : 50, !quick || list[i].key_dim < 128);
    for (int i = 0; i < COUNT(simulator) && is(extent, "simulator"); i++)
        if (emulated || simulator[i].terms != DISTANCE_ONLY) /* Only there is it other code. */
            sweep_family(simulator[i], 6, true);
    assert_true(problems_checked > 0);
}

/* A variant for another kind of device is skipped; any other refusal fails in the sweep. */
static bool device_suits_kernel(void) {
    /* The others decline this before it compiles anything. */
    const clattn_attention_desc desc = {.struct_size = sizeof desc,
                                        .query_count = 1,
                                        .key_dim = 512,
                                        .dtype = CLATTN_F16,
                                        .kernel = kernel};
    clattn_plan *plan = NULL;
    if (is(kernel, "gpu") || is(kernel, "emulated") ||
        (context->device.is_cpu && is(kernel, "cpu")))
        return true;
    const bool suits = clattn_plan_create(context, &desc, &plan) == CLATTN_OK ||
                       !is(clattn_last_error(), "it needs a");
    clattn_plan_destroy(plan);
    return suits;
}

int main(int argc, char **argv) {
    if (argc < 2)
        return 2;
    kernel = argv[1];
    by_rows = is(kernel, "row");
    extent = argc > 2 ? argv[2] : "quick";
    only_family = argc > 3 ? (int)strtol(argv[3], NULL, 10) : -1;
    open_context(NULL);
    if (getenv("CLATTN_TEST_16_LANES")) { /* AVX-512's shapes, which any CPU can run slowly. */
        context->device.vector_width = 16;
        context->device.vector_registers = 32;
    }
    if (!device_suits_kernel()) {
        printf("skipped: %s\n", clattn_last_error());
        close_context(NULL);
        return SKIPPED;
    }
    const struct CMUnitTest tests[] = {cmocka_unit_test(matches_the_reference)};
    return cmocka_run_group_tests(tests, NULL, close_context);
}
