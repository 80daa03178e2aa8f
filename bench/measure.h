/* Checking and timing one attention workload. */
#ifndef BENCH_MEASURE_H
#define BENCH_MEASURE_H

#include "attention/plan.h"

typedef struct workload {
    int batch, heads, queries, dim;
    int keys;   /* 0: as many as queries. */
    int window; /* On each side, or CLATTN_UNBOUNDED. */
    int edges;
    bool causal, power_law, backward;
    clattn_dtype dtype;
    const char *kernel;
    cla_tile tile; /* With no queries: the variant's own choice. */
    int repeats;
} workload;

typedef struct measurement {
    const char *kernel;
    cla_tile tile;
    double median, least; /* Seconds per run, by the wall clock. */
    double flops;         /* Over visible pairs only. */
    double error;         /* Relative, of sampled rows against float64. */
} measurement;

clattn_status measure(clattn_context *context, const workload *w, measurement *result);

#endif
