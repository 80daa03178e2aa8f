/* clattn-bench: checks and times attention shapes, and prints a JSON line for each. */
#include <getopt.h>
#include <stdio.h>
#include <string.h>

#include "measure.h"

static const char usage[] =
    "Usage: clattn-bench [options] BATCHxHEADSxQUERIESxDIM...\n"
    "Checks and times attention on each shape, with the options that come before it.\n"
    "  --dtype f32|f16|bf16\n"
    "  --keys N          keys, if not as many as queries\n"
    "  --causal\n"
    "  --window N        keys on each side; -1 for all\n"
    "  --edges N         a random graph with N edges; 0 for none\n"
    "  --power-law       draw the edges' queries from a power law\n"
    "  --backward        time the forward and the backward pass together\n"
    "  --kernel NAME     force a variant\n"
    "  --tile Q,K,ITEMS  force its tile: queries, keys and work-items\n"
    "  --repeat N        timed runs (default 9)\n"
    "The device is CLATTN_DEVICE, else the best one.\n";

static bool read_option(int option, workload *w) {
    switch (option) {
    case 'd':
        w->dtype = strcmp(optarg, "f16") == 0    ? CLATTN_F16
                   : strcmp(optarg, "bf16") == 0 ? CLATTN_BF16
                                                 : CLATTN_F32;
        return w->dtype != CLATTN_F32 || strcmp(optarg, "f32") == 0;
    case 'c':
        return w->causal = true;
    case 'b':
        return w->backward = true;
    case 'p':
        return w->power_law = true;
    case 'k':
        w->kernel = optarg;
        return true;
    case 'n':
        return sscanf(optarg, "%d", &w->keys) == 1;
    case 'w':
        return sscanf(optarg, "%d", &w->window) == 1;
    case 'e':
        return sscanf(optarg, "%d", &w->edges) == 1 && w->edges >= 0;
    case 'r':
        return sscanf(optarg, "%d", &w->repeats) == 1 && w->repeats > 0;
    case 't':
        return sscanf(optarg, "%d,%d,%d", &w->tile.queries, &w->tile.keys, &w->tile.group_size) ==
               3;
    case 1:
        return sscanf(optarg, "%dx%dx%dx%d", &w->batch, &w->heads, &w->queries, &w->dim) == 4;
    default:
        return false;
    }
}

static bool report(clattn_context *context, const workload *w, const char *shape) {
    measurement m;
    if (measure(context, w, &m) != CLATTN_OK) {
        fprintf(stderr, "clattn-bench: %s: %s\n", shape, clattn_last_error());
        return false;
    }
    printf("{\"shape\": \"%s\", \"kernel\": \"%s\", \"tile\": [%d, %d, %d], \"ms\": %.4f, "
           "\"least_ms\": %.4f, \"gflops\": %.1f, \"error\": %.1e}\n",
           shape, m.kernel, m.tile.queries, m.tile.keys, m.tile.group_size, 1e3 * m.median,
           1e3 * m.least, 1e-9 * m.flops / m.median, m.error);
    return fflush(stdout) == 0;
}

int main(int argc, char **argv) {
    static const struct option options[] = {
        {"dtype", 1, NULL, 'd'},    {"keys", 1, NULL, 'n'},  {"causal", 0, NULL, 'c'},
        {"window", 1, NULL, 'w'},   {"edges", 1, NULL, 'e'}, {"power-law", 0, NULL, 'p'},
        {"kernel", 1, NULL, 'k'},   {"tile", 1, NULL, 't'},  {"repeat", 1, NULL, 'r'},
        {"backward", 0, NULL, 'b'}, {"help", 0, NULL, 'h'},  {0}};
    workload w = {.window = CLATTN_UNBOUNDED, .repeats = 9};
    clattn_context *context = NULL;
    int status = 0;
    for (int option; status != 2 && (option = getopt_long(argc, argv, "-", options, NULL)) != -1;) {
        if (option == 'h') {
            fputs(usage, stdout);
            clattn_context_destroy(context);
            return 0;
        }
        if (!read_option(option, &w)) {
            status = 2;
        } else if (option == 1 && !context && clattn_context_create(NULL, &context) != CLATTN_OK) {
            fprintf(stderr, "clattn-bench: %s\n", clattn_last_error());
            return 1;
        } else if (option == 1 && !report(context, &w, optarg)) {
            status = 1;
        }
    }
    if (status == 2 || !context)
        fputs(usage, stderr);
    status = context ? status : 2;
    clattn_context_destroy(context);
    return status;
}
