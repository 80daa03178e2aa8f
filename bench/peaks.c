#include "base/arith.h"
#include "bench.h"

extern const cla_source cla_peaks_cl;

#define CHAINS 12             /* As in peaks.cl. */
#define GROUP_BYTES (1 << 20) /* That one work-group reads. */
#define REPEATS 15

typedef struct probe {
    cla_kernel arithmetic, bandwidth;
    clattn_buffer *data, *results;
    int64_t groups, steps, reading_groups;
} probe;

static clattn_status compute(void *user) {
    const probe *p = user;
    return CLA_LAUNCH(&p->arithmetic, p->groups, 0, CLA_INT(p->steps), CLA_FLOAT(0.5),
                      CLA_BUFFER(p->results));
}

static clattn_status read_data(void *user) {
    const probe *p = user;
    return CLA_LAUNCH(&p->bandwidth, p->reading_groups, 0, CLA_INT(GROUP_BYTES / 16),
                      CLA_BUFFER(p->data), CLA_BUFFER(p->results));
}

static clattn_status run(probe *p, clattn_context *context, peaks *found) {
    const cla_device *device = &context->device;
    const cla_options options = cla_lane_options(device, device->gpu_shapes, CLATTN_F32);
    const int64_t items = cla_group_size(device, 256);
    const int64_t lanes = device->gpu_shapes ? items : device->vector_width;
    measurement m;
    p->groups = 32 * (int64_t)device->info.compute_units;
    p->steps = (1 << 21) / lanes;
    p->reading_groups =
        cla_min((int64_t)device->info.max_buffer_bytes / GROUP_BYTES, device->is_cpu ? 512 : 2048);
    CLA_TRY(
        cla_kernel_init(&p->arithmetic, context, &cla_peaks_cl, "arithmetic", options, (int)items));
    CLA_TRY(
        cla_kernel_init(&p->bandwidth, context, &cla_peaks_cl, "bandwidth", options, (int)items));
    CLA_TRY(cla_buffer_zeros(context, cla_max(p->groups, p->reading_groups) * items, &p->results));
    CLA_TRY(cla_buffer_zeros(context, p->reading_groups * GROUP_BYTES / 4, &p->data));
    CLA_TRY(trial_time(context, (task){read_data, p}, REPEATS / 3, &m));
    found->bytes = (double)p->data->bytes / m.wall.least;
    CLA_TRY(trial_time(context, (task){compute, p}, 4 * REPEATS, &m));
    found->flops = 2.0 * CHAINS * (double)(p->groups * p->steps * lanes) / m.wall.least;
    return CLATTN_OK;
}

clattn_status measure_peaks(clattn_context *context, peaks *found) {
    probe p = {0};
    const clattn_status status = run(&p, context, found);
    cla_kernel_release(&p.arithmetic);
    cla_kernel_release(&p.bandwidth);
    clattn_buffer_destroy(p.data);
    clattn_buffer_destroy(p.results);
    return status;
}
