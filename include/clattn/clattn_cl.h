/** @file
 * clattn inside an application that has its own OpenCL objects. Nothing here copies or waits. */
#ifndef CLATTN_CL_H
#define CLATTN_CL_H

#ifdef __APPLE__
#include <OpenCL/opencl.h>
#else
#include <CL/cl.h>
#endif

#include "clattn/clattn.h"

#ifdef __cplusplus
extern "C" {
#endif

/* OpenCL interop */

/** A context that enqueues on the application's in-order queue, which it retains. `desc` may be
 * NULL, and its `device` is ignored. A layer or an encoder makes CLBlast keep the queue's
 * cl_context until CLBlastClearCache(). */
CLATTN_API clattn_status clattn_cl_context_create(cl_command_queue queue,
                                                  const clattn_context_desc *desc,
                                                  clattn_context **context);

/** A buffer that is the application's `memory`, which it retains. */
CLATTN_API clattn_status clattn_cl_buffer_create(clattn_context *context, cl_mem memory,
                                                 clattn_buffer **buffer);

/** The queue of any context. It is not retained for the caller. */
CLATTN_API cl_command_queue clattn_cl_queue(const clattn_context *context);

/** The memory of any buffer. It is not retained for the caller. */
CLATTN_API cl_mem clattn_cl_memory(const clattn_buffer *buffer);

/** Makes all work that is enqueued after this call wait for `events`, on the device. */
CLATTN_API clattn_status clattn_cl_wait_for(clattn_context *context, cl_uint count,
                                            const cl_event *events);

/** Gives an event that completes with all work enqueued so far, and flushes the queue so that other
 * queues may wait for it. The caller releases it. */
CLATTN_API clattn_status clattn_cl_record(clattn_context *context, cl_event *event);

#ifdef __cplusplus
}
#endif

#endif
