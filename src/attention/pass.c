#include "attention/pass.h"

#include <string.h>

#include "attention/graph.h"
#include "base/arith.h"
#include "runtime/cache.h"

extern const cla_source cla_merge_cl;

/* With fewer keys than this, a split costs more to merge than it saves. */
#define KEYS_PER_SPLIT 512
#define MAX_SPLITS 128

static int64_t groups_to_fill(const cla_pass *pass, const cla_device *device) {
    const int per_unit = !pass->variant->gpu_shape ? 1 : pass->variant->by_rows ? 32 : 2;
    return (int64_t)device->info.compute_units * per_unit;
}

static int64_t most_splits(const cla_pass *pass, Mask mask) {
    const int64_t splits = cla_keys_per_tile(mask, pass->tile.queries) / KEYS_PER_SPLIT;
    return pass->variant->splits_keys ? cla_min(splits, MAX_SPLITS) : 1;
}

/* Slots for all heads together, enough for any run of the spec. */
static int64_t slots_needed(const cla_pass *pass, const cla_spec *spec) {
    const int64_t heads = spec->batch * spec->heads, splits = most_splits(pass, spec->mask);
    if (pass->graph)
        return heads * pass->graph->slot_count;
    const int64_t rows = cla_min(pass->tile.queries, spec->query_count);
    return splits <= 1 ? 0
                       : cla_min(cla_times(heads * spec->query_count, splits),
                                 groups_to_fill(pass, &spec->context->device) * rows);
}

static clattn_status prepare_merge(cla_pass *pass, const cla_spec *spec) {
    const int64_t slots = slots_needed(pass, spec);
    const cla_device *device = &spec->context->device;
    if (!slots)
        return CLATTN_OK;
    CLA_TRY(cla_spec_scratch(spec, cla_times(slots, spec->value_dim + 1), &pass->partials));
    return cla_kernel_init(&pass->merge, spec->context, &cla_merge_cl, "merge",
                           cla_lane_options(device, true, spec->dtype), cla_group_size(device, 64));
}

typedef struct candidate {
    const cla_pass *pass;
    const cla_spec *spec;
} candidate;

static clattn_status check_candidate(const void *subject) {
    const candidate *c = subject;
    return cla_self_check(c->pass, c->spec);
}

/* A driver may run a compiled kernel in smaller groups than the device's limit: then fit again. */
static clattn_status compile(cla_pass *pass, const cla_spec *spec, cla_options *options) {
    const cla_variant *variant = pass->variant;
    cla_device device = spec->context->device;
    for (;;) {
        CLA_TRY(cla_variant_fit(variant, &device, spec, &pass->tile));
        *options =
            cla_tile_options(cla_score_options(&device, spec, variant->gpu_shape), pass->tile);
        cla_define(options, "EMULATED", variant->emulated);
        const clattn_status status = cla_kernel_init(&pass->attend, spec->context, variant->source,
                                                     "attend", *options, pass->tile.group_size);
        if (status != CLATTN_ERROR_UNSUPPORTED || !pass->attend.cl || pass->tile.group_size == 1)
            return status;
        cla_kernel_release(&pass->attend);
        device.max_group = pass->tile.group_size / 2;
    }
}

static clattn_status offers(const cla_variant *variant, const cla_spec *spec,
                            const clattn_graph *graph) {
    const char *lacks = variant->by_rows                        ? NULL
                        : graph                                 ? "a graph's edges"
                        : spec->score.kind != CLATTN_SCORE_DOT  ? "additive scores"
                        : spec->uses & CLATTN_USE_DISTANCE_KEYS ? "distance keys"
                                                                : NULL;
    CLA_CHECK(!lacks, CLATTN_ERROR_UNSUPPORTED, "only row kernels offer %s", lacks);
    cla_tile tile;
    return cla_variant_fit(variant, &spec->context->device, spec, &tile);
}

static clattn_status prepare(cla_pass *pass, const cla_spec *spec, const clattn_graph *graph) {
    cla_options options;
    CLA_TRY(compile(pass, spec, &options));
    cla_define(&options, "CHECKED_GROUP_SIZE", pass->tile.group_size);
    const uint64_t key = cla_cache_key(spec->context, pass->variant->source->text, options.text);
    CLA_TRY(cla_cache_verdict(spec->context, key, check_candidate, &(candidate){pass, spec}));
    pass->graph = graph;
    return prepare_merge(pass, spec);
}

static bool is_wanted(const cla_variant *variant, const cla_spec *spec) {
    if (spec->kernel)
        return strcmp(variant->name, spec->kernel) == 0;
    return !variant->emulated && (variant->gpu_shape || !spec->context->device.gpu_shapes) &&
           spec->query_count >= variant->least_queries;
}

clattn_status cla_pass_choose(cla_pass *pass, const cla_variant *variants, const cla_spec *spec,
                              const clattn_graph *graph) {
    clattn_status status = CLA_FAIL(CLATTN_ERROR_ARGUMENT,
                                    "there is no kernel named '%s'; `clattn devices` lists them",
                                    spec->kernel ? spec->kernel : "");
    for (const cla_variant *variant = variants; variant->name; variant++) {
        if (!is_wanted(variant, spec))
            continue;
        *pass = (cla_pass){.variant = variant};
        status = offers(variant, spec, graph);
        const bool offered = status == CLATTN_OK;
        if (offered)
            status = prepare(pass, spec, graph);
        if (status != CLATTN_ERROR_UNSUPPORTED)
            return status;
        cla_pass_release(pass);
        cla_set_error("%s is passed over: %s", variant->name, clattn_last_error());
        if (offered && !spec->kernel)
            cla_log(spec->context, CLATTN_LOG_WARNING, "%s", clattn_last_error());
    }
    return status;
}

void cla_pass_release(cla_pass *pass) {
    cla_kernel_release(&pass->attend);
    cla_kernel_release(&pass->merge);
    clattn_buffer_destroy(pass->partials);
    *pass = (cla_pass){0};
}

clattn_status cla_pass_run(const cla_pass *pass, cla_call call) {
    Problem *p = &call.problem;
    const clattn_graph *graph = pass->graph;
    const int64_t heads = (int64_t)p->batch * p->heads, queries = p->mask.query_count;
    int64_t merges = 0;
    double pairs;
    call.buffers[CLA_PARTIALS] = pass->partials;
    if (graph) {
        cla_call_walk_edges(&call, graph);
        p->tiles = (int)cla_ceil_div(graph->segment_count, pass->tile.queries);
        p->slots = (int)graph->slot_count;
        merges = graph->merge_count;
        pairs = (double)graph->edge_count;
    } else {
        p->tiles = (int)cla_ceil_div(queries, pass->tile.queries) + p->sequence_count;
        const int64_t splits =
            cla_min(most_splits(pass, p->mask),
                    groups_to_fill(pass, &pass->attend.context->device) / (heads * p->tiles));
        if (splits > 1 && pass->partials && !p->sequence_count) {
            p->splits = (int)splits;
            p->slots = (int)(queries * splits);
            merges = queries;
        }
        pairs = (double)queries * (double)cla_keys_per_tile(p->mask, pass->tile.queries) +
                (double)p->mask.global_count * p->mask.key_count;
    }
    /* A row kernel reuses nothing that it loads, so it runs far below a tile kernel's rate. */
    const double cost = cla_call_flops(&call, pairs) * (pass->variant->by_rows ? 8 : 1);
    CLA_TRY(cla_call_launch(&call, &pass->attend, heads * p->tiles * p->splits, cost, NULL, 0));
    return !merges ? CLATTN_OK
                   : CLA_CALL_LAUNCH(&call, &pass->merge, heads * merges, 0,
                                     CLA_BUFFER(graph ? graph->merges : NULL), CLA_INT(merges));
}
