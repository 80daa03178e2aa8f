/* Output files that appear whole or not at all. Each is written beside its place, under a hidden
 * name that depends only on its own, so a later run reuses what a killed one left. */
#ifndef CLI_OUTPUT_H
#define CLI_OUTPUT_H

#include "cli/cli.h"

/* Makes a closed pipe and a size limit errors, and removes unfinished files on Ctrl-C. */
void output_handle_signals(void);

/* The file stays open until one of the next two. It waits for another process that writes `path`.
 */
clattn_status output_open(const char *path, FILE **file);

/* Moves all open outputs into place, once all are safely written. */
clattn_status outputs_commit(void);
void outputs_discard(void);

/* Fails, naming the output, if a write to it has failed. */
clattn_status output_check(FILE *file);

#endif
