/* Self-attention, within an operation's own chunks or within the executor's context. */
#include <inttypes.h>

#include "net/node.h"

enum {
    QUERY,
    KEY,
    VALUE,
    DISTANCE_QUERY
};

static clattn_status declare(cla_node *node) {
    const cla_op *op = &node->op;
    const int64_t heads = op->attention.heads, distances = 2 * op->attention.distance_origin + 1;
    CLA_REQUIRE(heads >= 1 && node->width % heads == 0,
                "%" PRId64 " heads do not divide the width %" PRId64, heads, node->width);
    CLA_REQUIRE(op->inputs[KEY].width == node->width && op->inputs[VALUE].width == node->width,
                "attention's queries, keys and values differ in width");
    CLA_REQUIRE(!op->attention.distance_projection.op ||
                    op->attention.distance_projection.width == node->width,
                "attention's distance keys differ from its queries in width");
    CLA_REQUIRE(!op->constant_count || op->constant_count == distances * node->width ||
                    op->constant_count == distances * node->width / heads,
                "attention needs keys for %" PRId64 " distances", distances);
    return CLATTN_OK;
}

static clattn_mask mask_of(const cla_node *node, const clattn_mask *context) {
    const int64_t chunk = node->op.attention.chunk;
    return chunk ? (clattn_mask){sizeof(clattn_mask), CLATTN_MASK_CHUNK, .chunk_size = chunk}
                 : *context;
}

static void adapt(cla_node *node, const clattn_mask *context, int64_t history) {
    const clattn_mask mask = mask_of(node, context);
    const int64_t chunk = mask.chunk_size;
    cla_reach keys = {1, 1, CLA_ENDLESS, CLA_ENDLESS};
    (void)history;
    if (mask.flags & CLATTN_MASK_CHUNK)
        keys = (cla_reach){chunk, chunk, mask.chunk_left * chunk, chunk - 1};
    else if (mask.flags && !mask.graph)
        keys = (cla_reach){1, 1, mask.window_left, mask.window_right};
    node->reach[KEY] = node->reach[VALUE] = keys;
    node->row_flops = 4.0 * (double)(node->width * cla_min(keys.left + keys.right + 1, 1500));
}

/* Packed clips lie in the same rows of all the tensors. */
static clattn_status post_starts(const cla_run *run, clattn_tensor *tensor) {
    int32_t starts[CLA_MAX_CLIPS + 1];
    const clattn_buffer *buffer;
    for (int i = 0; i < run->part_count; i++)
        starts[i] = (int32_t)run->parts[i].output.origin;
    starts[run->part_count] = (int32_t)run->rows;
    CLA_TRY(cla_kernels_post(run->kernels, CLA_POSTED_STARTS, starts,
                             (size_t)(run->part_count + 1) * sizeof *starts, &buffer));
    *tensor =
        clattn_tensor_dense((clattn_buffer *)buffer, CLATTN_I32, run->part_count + 1, 1, 1, 1);
    return CLATTN_OK;
}

static bool has_distance_keys(const cla_node *node) {
    return node->constants || node->op.attention.distance_projection.op;
}

/* The constants, or else projected keys for every distance that this run's queries can see. */
static clattn_status find_distance_keys(const cla_run *run, cla_distance_table *table,
                                        int64_t *width) {
    const cla_node *node = run->node;
    const cla_reach keys = node->reach[KEY];
    cla_product_plan *product;
    int64_t longest = 0;
    *table = (cla_distance_table){node->constants, .origin = node->op.attention.distance_origin};
    *width = node->op.constant_count / (2 * table->origin + 1);
    if (!node->op.attention.distance_projection.op)
        return CLATTN_OK;
    for (int i = 0; i < run->part_count; i++)
        longest = cla_max(longest, run->parts[i].inputs[KEY].end);
    *width = node->width;
    CLA_TRY(cla_kernels_product(run->kernels, node->weights.precision, &product));
    return cla_project_distances(
        &run->kernels->distance_keys, &node->weights, product,
        cla_min(longest - 1, cla_max(keys.left + keys.hold - 1, keys.right)), table);
}

static clattn_status find_plan(const cla_run *run, clattn_plan **plan) {
    const cla_node *node = run->node;
    const clattn_mask mask = mask_of(node, run->mask);
    const cla_reach keys = node->reach[KEY];
    const clattn_attention_desc desc = {
        .struct_size = sizeof desc,
        .heads = node->op.attention.heads,
        .query_count = run->most_rows,
        .key_count =
            run->most_rows + (run->most_sequences ? 0 : keys.left + keys.right + 1 - keys.hold),
        .key_dim = node->width / node->op.attention.heads,
        .dtype = run->output.dtype,
        .uses = has_distance_keys(node) ? CLATTN_USE_DISTANCE_KEYS : 0,
        .mask = &mask,
        /* A model's scores are too often too large for 8 bits to save time. */
        .precision = greater(run->kernels->precision, 16)};
    return cla_kernels_plan(run->kernels, &desc, plan);
}

static clattn_status run_attention(const cla_run *run) {
    const cla_node *node = run->node;
    const int64_t heads = node->op.attention.heads, dim = node->width / heads;
    const bool is_packed = run->most_sequences > 1;
    const cla_part *part = run->parts;
    /* A stream's positions count from the first key that it still needs, where a chunk starts. */
    const int64_t first_key = cla_first_read(node->reach[KEY], part->output.begin);
    const int64_t key_end =
        cla_min(cla_read_end(node->reach[KEY], part->output.end), part->inputs[KEY].end);
    clattn_tensor tensors[CLA_MAX_INPUTS], starts;
    for (int i = 0; i < CLA_MAX_INPUTS; i++) {
        const bool is_keyed = i == KEY || i == VALUE;
        const int64_t row = part->inputs[i].origin + (is_keyed ? first_key : part->output.begin);
        tensors[i] =
            cla_matrix_heads(cla_matrix_from(run->inputs[i], row, 0), 1, heads,
                             is_keyed && !is_packed ? key_end - first_key : run->rows, dim);
    }
    cla_distance_table distances;
    int64_t pitch;
    CLA_TRY(find_distance_keys(run, &distances, &pitch));
    const clattn_tensor table = cla_matrix_heads(cla_matrix_of(distances.buffer, pitch), 1,
                                                 pitch / dim, 2 * distances.origin + 1, dim);
    const clattn_tensor output = cla_matrix_heads(run->output, 1, heads, run->rows, dim);
    const clattn_terms terms = {
        .struct_size = sizeof terms,
        .query_offset = part->output.begin - first_key,
        .query_starts = is_packed ? &starts : NULL,
        .distance_keys = distances.buffer ? &table : NULL,
        .distance_query = run->inputs[DISTANCE_QUERY].buffer ? &tensors[DISTANCE_QUERY] : NULL,
        .distance_origin = distances.origin};
    clattn_plan *plan;
    CLA_TRY(find_plan(run, &plan));
    if (is_packed)
        CLA_TRY(post_starts(run, &starts));
    return clattn_plan_run(
        plan, &(clattn_attention_args){sizeof(clattn_attention_args), &tensors[QUERY],
                                       &tensors[KEY], &tensors[VALUE], &output, .terms = &terms});
}

const cla_kind cla_attention_kind = {"attention",
                                     3,
                                     declare,
                                     adapt,
                                     .run = run_attention,
                                     .reads_parts = true,
                                     .runs_whole = true,
                                     .takes_f16 = true,
                                     .has_one_type = true};
