/* A stream is a plan over three queues. Positions are counted from the oldest key that is kept, so
 * they stay small however long it runs. */
#include <inttypes.h>

#include "attention/plan.h"
#include "base/arith.h"
#include "base/dtype.h"
#include "runtime/fifo.h"

enum {
    QUERIES,
    KEYS,
    VALUES,
    QUEUES
};

struct clattn_stream {
    clattn_plan *plan;
    cla_kernel copy;
    cla_fifo queues[QUEUES]; /* A row is one frame: [batch][head][channel]. */
    int64_t heads[QUEUES], dims[QUEUES];
    int64_t most_pushed;
};

/* The most keys that a query sees before and after its own position. */
static clattn_status measure_reach(const cla_spec *spec, int64_t *before, int64_t *after) {
    const Mask m = spec->mask;
    const char *clash = spec->graph                            ? "a graph"
                        : m.grid_width                         ? "a grid"
                        : m.global_count                       ? "global positions"
                        : spec->score.kind != CLATTN_SCORE_DOT ? "additive scores"
                        : spec->uses                           ? "the options of `uses`"
                                                               : NULL;
    CLA_CHECK(!clash, CLATTN_ERROR_UNSUPPORTED, "streams do not combine with %s", clash);
    /* A chunk's last position looks furthest back, and its first furthest ahead. */
    const int last = m.chunk ? m.chunk - 1 : 0;
    *before = last - (int64_t)mask_local_keys(m, last).begin;
    *after = m.causal ? 0 : mask_local_keys(m, 0).end - 1;
    CLA_REQUIRE(*before + *after + spec->query_count <= CLA_MAX_COUNT,
                "a stream needs a mask that bounds the keys %s a query: give a window or chunks",
                *before >= *after ? "before" : "after");
    return CLATTN_OK;
}

static clattn_status prepare(clattn_stream *stream, cla_spec spec) {
    int64_t before, after;
    CLA_TRY(measure_reach(&spec, &before, &after));
    stream->most_pushed = spec.query_count;
    for (int i = 0; i < QUEUES; i++) {
        stream->heads[i] = i == QUERIES ? spec.heads : spec.key_heads;
        stream->dims[i] = i == VALUES ? spec.value_dim : spec.key_dim;
        const int64_t row_bytes =
            spec.batch * stream->heads[i] * stream->dims[i] * (int64_t)cla_dtype_bytes(spec.dtype);
        CLA_TRY(cla_fifo_init(&stream->queues[i], spec.context, row_bytes,
                              after + (i == QUERIES ? 0 : before), stream->most_pushed));
    }
    spec.query_count = spec.mask.query_count = (int)stream->queues[QUERIES].limit;
    spec.key_count = spec.mask.key_count = (int)stream->queues[KEYS].limit;
    CLA_TRY(cla_copy_init(&stream->copy, spec.context, spec.dtype));
    return cla_plan_create(&spec, cla_variants, &stream->plan);
}

clattn_status clattn_stream_create(clattn_context *context, const clattn_attention_desc *desc,
                                   clattn_stream **stream) {
    CLA_NOT_NULL(stream);
    *stream = NULL;
    cla_spec spec;
    clattn_stream *self;
    CLA_TRY(cla_spec_read(context, desc, &spec));
    CLA_NEW(self, 1);
    CLA_RETURN_NEW(stream, self, prepare(self, spec), clattn_stream_destroy);
}

void clattn_stream_destroy(clattn_stream *stream) {
    if (!stream)
        return;
    for (int i = 0; i < QUEUES; i++)
        clattn_buffer_destroy(stream->queues[i].buffer);
    cla_kernel_release(&stream->copy);
    clattn_plan_destroy(stream->plan);
    free(stream);
}

/* A queue's frames from its oldest plus `row` on. */
static View frames_at(const clattn_stream *stream, int queue, int64_t row) {
    const int64_t dim = stream->dims[queue], item = stream->heads[queue] * dim;
    const int64_t frame = stream->plan->spec.batch * item;
    return (View){(stream->queues[queue].first + row) * frame, item, dim, frame, 1};
}

static clattn_tensor oldest_frames(const clattn_stream *stream, int queue, int64_t count) {
    const cla_spec *spec = &stream->plan->spec;
    const View view = frames_at(stream, queue, 0);
    return (clattn_tensor){sizeof(clattn_tensor),
                           stream->queues[queue].buffer,
                           (size_t)view.start * cla_dtype_bytes(spec->dtype),
                           spec->dtype,
                           {spec->batch, stream->heads[queue], count, stream->dims[queue]},
                           {view.batch, view.head, view.time, view.channel}};
}

clattn_status clattn_stream_push(clattn_stream *stream, const clattn_tensor *query,
                                 const clattn_tensor *key, const clattn_tensor *value) {
    CLA_NOT_NULL(stream);
    CLA_REQUIRE(!stream->queues[KEYS].ended, "the stream is finished and takes no more frames");
    const cla_spec *spec = &stream->plan->spec;
    const clattn_tensor *const given[] = {query, key, value};
    const char *const names[] = {"the query", "the key", "the value"};
    cla_tensor frames[QUEUES];
    int64_t count = CLA_ANY;
    for (int i = 0; i < QUEUES; i++) {
        const cla_rule rule = {names[i],
                               CLA_INPUT,
                               spec->dtype,
                               {spec->batch, stream->heads[i], count, stream->dims[i]}};
        CLA_TRY(cla_tensor_check(spec->context, given[i], rule, &frames[i]));
        count = frames[i].shape[2];
    }
    CLA_TRY(cla_check_range("the number of frames in a push", count, 0, stream->most_pushed));
    for (int i = 0; i < QUEUES; i++) {
        cla_fifo *queue = &stream->queues[i];
        CLA_REQUIRE(queue->count + count <= queue->limit,
                    "the stream has no room for %" PRId64 " frames; pull its ready rows first",
                    count);
        CLA_TRY(cla_fifo_reserve(queue, count));
        CLA_TRY(
            cla_copy(&stream->copy, &frames[i], queue->buffer, frames_at(stream, i, queue->count)));
    }
    for (int i = 0; i < QUEUES; i++)
        stream->queues[i].count += count;
    return CLATTN_OK;
}

clattn_status clattn_stream_finish(clattn_stream *stream) {
    CLA_NOT_NULL(stream);
    stream->queues[KEYS].ended = true;
    return CLATTN_OK;
}

/* The waiting queries before the first one that sees a key still to come. */
static int64_t count_ready(const clattn_stream *stream, Mask mask) {
    const int keys = (int)stream->queues[KEYS].count, waiting = (int)stream->queues[QUERIES].count;
    const Span blocked = mask_next_queries(mask, span(keys, keys + 1), span(0, waiting));
    return stream->queues[KEYS].ended || !span_any(blocked) ? waiting : blocked.begin;
}

clattn_status clattn_stream_pull(clattn_stream *stream, const clattn_tensor *output,
                                 int64_t *count) {
    CLA_NOT_NULL(stream);
    CLA_NOT_NULL(count);
    *count = 0;
    cla_spec *spec = &stream->plan->spec;
    cla_fifo *queues = stream->queues;
    clattn_tensor rows;
    CLA_TRY(cla_read_struct(&rows, sizeof rows, output, "the output"));
    CLA_TRY(cla_check_range("the output's time axis", rows.shape[2], 1, CLA_MAX_COUNT));
    Mask mask = spec->mask;
    mask.offset = (int)(queues[KEYS].count - queues[QUERIES].count);
    const int64_t ready = rows.shape[2] = cla_min(rows.shape[2], count_ready(stream, mask));

    const clattn_tensor query = oldest_frames(stream, QUERIES, ready);
    const clattn_tensor key = oldest_frames(stream, KEYS, queues[KEYS].count);
    const clattn_tensor value = oldest_frames(stream, VALUES, queues[KEYS].count);
    const clattn_terms terms = {.struct_size = sizeof terms, .query_offset = mask.offset};
    const clattn_attention_args args = {.struct_size = sizeof args,
                                        .query = &query,
                                        .key = &key,
                                        .value = &value,
                                        .output = &rows,
                                        .terms = &terms};
    CLA_TRY(clattn_plan_run(stream->plan, &args));

    const int unneeded = greater(0, mask_local_keys(mask, mask.offset + (int)ready).begin);
    cla_fifo_drop(&queues[QUERIES], ready);
    cla_fifo_drop(&queues[KEYS], unneeded);
    cla_fifo_drop(&queues[VALUES], unneeded);
    if (mask.chunk)
        spec->mask.chunk_phase = (mask.chunk_phase + unneeded) % mask.chunk;
    *count = ready;
    return CLATTN_OK;
}
