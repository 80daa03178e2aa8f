/* A picture of the first batch item's attention weights, averaged over its heads. */
#ifndef CLI_HEATMAP_H
#define CLI_HEATMAP_H

#include "cli/operands.h"

/* Asks a run for the rows to draw: all, or evenly spaced ones if there are too many. */
clattn_status heatmap_request(operands *o, clattn_attention_args *run);

clattn_status heatmap_write(FILE *file, const clattn_attention_args *run);

#endif
