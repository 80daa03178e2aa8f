#include "trial/trial.h"

#include <math.h>

#include "base/arith.h"
#include "base/dtype.h"

/* Short runs are timed several at once, so that the wait for the device does not dominate. */
#define LEAST_SAMPLE_SECONDS 0.005

timing timing_of(double *samples, int count) {
    const double median = cla_sorted_median(samples, count);
    return (timing){samples[0], median, samples[count - 1]};
}

double marker_seconds(cl_event marker) {
    cl_ulong end = 0;
    if (!marker)
        return 0;
    clWaitForEvents(1, &marker);
    clGetEventProfilingInfo(marker, CL_PROFILING_COMMAND_END, sizeof end, &end, NULL);
    clReleaseEvent(marker);
    return 1e-9 * (double)end;
}

static clattn_status sample(clattn_context *context, task work, int runs, double *wall,
                            double *device) {
    cl_event before, after = NULL;
    const double start = cla_seconds();
    clattn_status status = clattn_cl_record(context, &before);
    for (int i = 0; i < runs && status == CLATTN_OK; i++)
        status = work.enqueue(work.user);
    if (status == CLATTN_OK)
        status = clattn_cl_record(context, &after);
    const double end = marker_seconds(after);
    *wall = (cla_seconds() - start) / runs;
    *device = (end - marker_seconds(before)) / runs;
    return status;
}

clattn_status trial_time(clattn_context *context, task work, int repeats, measurement *result) {
    double *samples;
    CLA_NEW(samples, 2 * (size_t)repeats);
    double *wall = samples, *device = samples + repeats;
    clattn_status status = sample(context, work, 1, wall, device);
    const int runs = (int)(LEAST_SAMPLE_SECONDS / fmax(*wall, 1e-6)) + 1;
    for (int i = 0; i < repeats && status == CLATTN_OK; i++)
        status = sample(context, work, runs, &wall[i], &device[i]);
    result->wall = timing_of(wall, repeats);
    result->device = timing_of(device, repeats);
    free(samples);
    return status;
}

clattn_status operand_init(operand *o, clattn_context *context, clattn_tensor shape,
                           uint64_t seed) {
    const int64_t count = cla_times(shape.shape[0], shape.stride[0]);
    const size_t bytes = (size_t)cla_times(count, (int64_t)cla_dtype_bytes(shape.dtype));
    float *values;
    o->tensor = shape;
    CLA_TRY(clattn_buffer_create(context, bytes, NULL, &o->tensor.buffer));
    CLA_NEW(values, count);
    o->host = values;
    for (int64_t i = 0; i < count; i++)
        values[i] = sqrtf(3) * cla_random(&seed);
    cla_narrow(shape.dtype, values, values, (size_t)count);
    return clattn_buffer_upload(o->tensor.buffer, 0, bytes, values);
}

clattn_status operand_download(operand *o) {
    return clattn_buffer_download(o->tensor.buffer, 0, o->tensor.buffer->bytes, o->host);
}

void operand_release(operand *o) {
    free(o->host);
    clattn_buffer_destroy(o->tensor.buffer);
}

clattn_status compare_finish(comparison c, double tolerance, measurement *result) {
    const double error = c.wrong == 0 ? 0 : sqrt(c.wrong / c.total);
    CLA_CHECK(error <= tolerance, CLATTN_ERROR_DEVICE, "the result has the relative error %.1e",
              error);
    result->error = fmax(result->error, error);
    return CLATTN_OK;
}
