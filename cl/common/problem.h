/* One attention call, as the host hands it to every kernel. Compiled as C and as OpenCL C. */
#ifndef CLA_CL_PROBLEM_H
#define CLA_CL_PROBLEM_H

#include "common/mask.h"

/* Kernels keep scores in units of log 2, where the exponential is cheapest. */
#define LOG2_E 1.442695041F
#define LN_2 0.693147181F

typedef struct {
    View query, key, value, output, log_sum_exp;
    View bias, visible, slopes, distance_bias, distance_keys, distance_query;
    View score_vector, edge_bias;
    Offset key_lengths, query_starts, key_starts; /* Their first elements. */
    Mask mask;
    int batch, heads;
    int heads_per_key; /* Query heads that share a key head. */
    int key_dim, value_dim;
    int sequence_count; /* Of packed sequences, or 0. */
    int tiles;          /* Work-groups for one split of one head. */
    int splits;         /* Parts into which each tile's keys are divided. */
    int slots;          /* Rows of partial results for one head. */
    int segment_count;  /* Of the graph. */
    int resumes;        /* Whether the output and log-sum-exp hold an earlier pass's result. */
    int aligned;        /* Whether all rows are whole, contiguous, aligned 16-byte chunks. */
    int distance_origin, distance_bias_rows, distance_key_rows;
    float scale;    /* Times LOG2_E. */
    float soft_cap; /* Times LOG2_E; 0 for none. */
    float negative_slope;
} Problem;

/* A run of one query's edges. A query with many has several, each with a slot for its result. */
typedef struct {
    int query;
    Span edges;
    int slot; /* -1 if these are all of the query's edges. */
} Segment;

/* The partial results that make up one query's output. */
typedef struct {
    int query;
    Span slots;
} Merge;

#endif
