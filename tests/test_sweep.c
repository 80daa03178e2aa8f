/* One variant against the reference, on seeded random shapes, layouts, masks and terms.
 *
 * Usage: test_sweep KERNEL [quick|full|simulator]. Each family is a program to compile, so `quick`
 * covers each type, score and term, `full` their product, and `simulator` what Oclgrind can finish.
 */
#include <stdio.h>
#include <string.h>

#include "support/problems.h"

#define SKIPPED 77

static const char *kernel, *extent;
static bool by_rows;

static void sweep_family(family f, int problems, bool gradients) {
    const bool small = strcmp(extent, "simulator") == 0;
    if (strcmp(kernel, "tile_bf16") == 0)
        f.dtype = CLATTN_BF16;
    for (int i = 0; i < problems && (by_rows || !f.kind); i++) {
        const int seed =
            (((f.key_dim * 512 + f.value_dim) * 3 + (int)f.dtype) * 2 + f.terms) * 99 + i;
        char label[128];
        snprintf(label, sizeof label,
                 "%s, dtype %d, sizes %d and %d, terms %d, kind %d, problem %d", kernel, f.dtype,
                 f.key_dim, f.value_dim, f.terms, f.kind, i);
        seed_random((uint64_t)seed);
        problem p = random_problem(f, by_rows, small);
        const bool weights = by_rows && f.terms && !p.in[QUERY_STARTS].data && i % 2 == 0;
        if (gradients && i % 2)
            add_output_gradient(&p);
        array results[RESULTS];
        const clattn_status status = run_problem(&p, (run_options){kernel, true, weights}, results);
        /* Only a tile kernel, and only at large head sizes, may decline. */
        if (status != CLATTN_ERROR_UNSUPPORTED || by_rows || f.key_dim + f.value_dim <= 160 ||
            strstr(clattn_last_error(), "self-check") || strstr(clattn_last_error(), "compile")) {
            assert_ok(status);
            check_results(&p, results, label);
        } else if (i == 0) {
            print_message("declined: %s\n", clattn_last_error());
        }
        results_free(results);
        problem_free(&p);
    }
}

static void sweep_all_families(void) {
    static const int dims[][2] = {{16, 16},  {32, 80},   {48, 32},   {64, 64},
                                  {112, 96}, {128, 128}, {256, 192}, {512, 512}};
    for (clattn_dtype dtype = CLATTN_F32; dtype <= CLATTN_BF16; dtype++)
        for (int d = 0; d < COUNT(dims); d++)
            for (int option = 0; option < 4; option++)
                sweep_family((family){dtype, dims[d][0], dims[d][1], option % 2,
                                      (clattn_score_kind)(option < 2 ? 0 : option - 1)},
                             40, true);
}

static void matches_the_reference(void **state) {
    (void)state;
    static const family tiles[] = {{CLATTN_F32, 64, 64, false, CLATTN_SCORE_DOT},
                                   {CLATTN_F32, 16, 48, true, CLATTN_SCORE_DOT},
                                   {CLATTN_BF16, 48, 32, false, CLATTN_SCORE_DOT},
                                   {CLATTN_F16, 128, 128, false, CLATTN_SCORE_DOT}};
    static const family rows[] = {{CLATTN_F32, 64, 64, false, CLATTN_SCORE_DOT},
                                  {CLATTN_F32, 32, 16, true, CLATTN_SCORE_ADDITIVE},
                                  {CLATTN_BF16, 48, 32, true, CLATTN_SCORE_DOT},
                                  {CLATTN_F16, 16, 32, false, CLATTN_SCORE_GATV2}};
    static const family simulator[] = {{CLATTN_F32, 16, 32, true, CLATTN_SCORE_DOT},
                                       {CLATTN_F16, 16, 16, false, CLATTN_SCORE_DOT},
                                       {CLATTN_BF16, 16, 16, true, CLATTN_SCORE_GATV2}};
    /* The emulation is slow, and its backward pass is that of tile_gpu. */
    const bool emulated = strstr(kernel, "emulated");
    const family *quick = by_rows ? rows : tiles;
    const int count = by_rows ? COUNT(rows) : COUNT(tiles);
    if (strcmp(extent, "full") == 0)
        sweep_all_families();
    for (int i = 0; i < count && strcmp(extent, "simulator") != 0; i++)
        sweep_family(quick[i], emulated ? 20 : 50, !emulated && quick[i].key_dim < 128);
    for (int i = 0; i < COUNT(simulator) && strcmp(extent, "simulator") == 0; i++)
        sweep_family(simulator[i], emulated ? 2 : 4, !emulated);
}

/* A variant for another kind of device is skipped; any other refusal fails in the sweep. */
static bool device_suits_kernel(void) {
    const clattn_attention_desc desc = {.struct_size = sizeof desc,
                                        .query_count = 1,
                                        .key_dim = 16,
                                        .dtype = CLATTN_BF16,
                                        .kernel = kernel};
    clattn_plan *plan = NULL;
    const bool suits = clattn_plan_create(context, &desc, &plan) == CLATTN_OK ||
                       !strstr(clattn_last_error(), "it needs a");
    clattn_plan_destroy(plan);
    return suits;
}

int main(int argc, char **argv) {
    if (argc < 2)
        return 2;
    kernel = argv[1];
    by_rows = strncmp(kernel, "row", 3) == 0;
    extent = argc > 2 ? argv[2] : "quick";
    open_context(NULL);
    if (!device_suits_kernel()) {
        printf("skipped: %s\n", clattn_last_error());
        close_context(NULL);
        return SKIPPED;
    }
    const struct CMUnitTest tests[] = {cmocka_unit_test(matches_the_reference)};
    return cmocka_run_group_tests(tests, NULL, close_context);
}
