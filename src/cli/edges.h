/* Graph files, and the options that change their edges. */
#ifndef CLI_EDGES_H
#define CLI_EDGES_H

#include "cli/cli.h"

/* Query `targets[e]` attends to key `sources[e]`. Start from zeros. */
typedef struct edge_list {
    int64_t *sources, *targets;
    int64_t count;
} edge_list;

clattn_status edges_add(edge_list *edges, int64_t source, int64_t target);
void edges_free(edge_list *edges);

/* Reads a file in any supported format. Ids must be below these counts. */
clattn_status edges_read_file(edge_list *edges, const char *path, int64_t query_count,
                              int64_t key_count);

/* Reads --graph, and applies --relabel, --undirected and --self-loops in that order. */
clattn_status edges_load(edge_list *edges, const arguments *args, int64_t query_count,
                         int64_t key_count);

#endif
