/* The host time of a tiny plan's run beyond its OpenCL calls, which the linker lets this program
 * turn into nothing. The target is 20 microseconds. */
#include "trial/trial.h"

#define RUNS 100000

static bool muted;
static long calls;

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker's names. */
__typeof__(clSetKernelArg) __real_clSetKernelArg;
__typeof__(clEnqueueNDRangeKernel) __real_clEnqueueNDRangeKernel;

cl_int __wrap_clSetKernelArg(cl_kernel kernel, cl_uint index, size_t bytes, const void *value) {
    calls += muted;
    return muted ? CL_SUCCESS : __real_clSetKernelArg(kernel, index, bytes, value);
}

cl_int __wrap_clEnqueueNDRangeKernel(cl_command_queue queue, cl_kernel kernel, cl_uint axes,
                                     const size_t *offset, const size_t *items, const size_t *group,
                                     cl_uint count, const cl_event *events, cl_event *event) {
    calls += muted;
    return muted ? CL_SUCCESS
                 : __real_clEnqueueNDRangeKernel(queue, kernel, axes, offset, items, group, count,
                                                 events, event);
}
/* NOLINTEND(bugprone-reserved-identifier) */

static clattn_status time_runs(clattn_context *context, clattn_plan **plan, operand x[2]) {
    const clattn_attention_desc desc = {sizeof desc, .query_count = 16, .key_dim = 16};
    const clattn_attention_args args = {sizeof args, &x[0].tensor, &x[0].tensor, &x[0].tensor,
                                        .output = &x[1].tensor};
    for (int i = 0; i < 2; i++)
        CLA_TRY(
            operand_init(&x[i], context, clattn_tensor_dense(NULL, CLATTN_F32, 1, 1, 16, 16), 1));
    CLA_TRY(clattn_plan_create(context, &desc, plan));
    muted = true;
    const double start = cla_seconds();
    for (int i = 0; i < RUNS; i++)
        CLA_TRY(clattn_plan_run(*plan, &args));
    printf("%.2f microseconds for each run, beside %ld OpenCL calls\n",
           1e6 * (cla_seconds() - start) / RUNS, calls / RUNS);
    return CLATTN_OK;
}

int main(void) {
    clattn_context *context;
    clattn_plan *plan = NULL;
    operand x[2] = {0};
    const bool failed = clattn_context_create(NULL, &context) || time_runs(context, &plan, x);
    if (failed)
        fprintf(stderr, "%s\n", clattn_last_error());
    clattn_plan_destroy(plan);
    operand_release(&x[0]);
    operand_release(&x[1]);
    clattn_context_destroy(context);
    return failed;
}
