/* The application's own OpenCL objects. */
#include "clattn/clattn_cl.h"
#include "runtime/context.h"

#define QUERY(get, object, name, into)                                                             \
    CLA_TRY(cla_cl_status(get(object, name, sizeof(into), into, NULL), "read " #name))

static clattn_status adopt_queue(clattn_context *context, cl_command_queue queue,
                                 const clattn_context_desc *desc) {
    cl_command_queue_properties properties[1];
    cl_device_id id[1];
    cl_context cl[1];
    QUERY(clGetCommandQueueInfo, queue, CL_QUEUE_PROPERTIES, properties);
    QUERY(clGetCommandQueueInfo, queue, CL_QUEUE_DEVICE, id);
    QUERY(clGetCommandQueueInfo, queue, CL_QUEUE_CONTEXT, cl);
    CLA_REQUIRE(!(*properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE),
                "the queue runs out of order; give an in-order one");
    CLA_TRY(cla_context_configure(context, desc));
    CLA_TRY(cla_context_learn(context, *id));
    CLA_TRY(cla_cl_status(clRetainContext(*cl), "retain the context"));
    context->cl = *cl;
    CLA_TRY(cla_cl_status(clRetainCommandQueue(queue), "retain the queue"));
    context->queue = queue;
    context->is_guest = true;
    return CLATTN_OK;
}

clattn_status clattn_cl_context_create(cl_command_queue queue, const clattn_context_desc *desc,
                                       clattn_context **context) {
    CLA_NOT_NULL(context);
    *context = NULL;
    CLA_NOT_NULL(queue);
    clattn_context *self;
    CLA_NEW(self, 1);
    CLA_RETURN_NEW(context, self, adopt_queue(self, queue, desc), clattn_context_destroy);
}

static clattn_status adopt_memory(clattn_buffer *buffer, cl_mem memory) {
    cl_mem_object_type type[1];
    cl_context owner[1];
    size_t bytes[1];
    QUERY(clGetMemObjectInfo, memory, CL_MEM_TYPE, type);
    QUERY(clGetMemObjectInfo, memory, CL_MEM_CONTEXT, owner);
    QUERY(clGetMemObjectInfo, memory, CL_MEM_SIZE, bytes);
    CLA_REQUIRE(*type == CL_MEM_OBJECT_BUFFER, "the cl_mem is not a buffer");
    CLA_REQUIRE(*owner == buffer->context->cl, "the cl_mem belongs to another cl_context");
    CLA_TRY(cla_cl_status(clRetainMemObject(memory), "retain the buffer"));
    buffer->memory = memory;
    buffer->bytes = *bytes;
    return CLATTN_OK;
}

clattn_status clattn_cl_buffer_create(clattn_context *context, cl_mem memory,
                                      clattn_buffer **buffer) {
    CLA_NOT_NULL(buffer);
    *buffer = NULL;
    CLA_NOT_NULL(context);
    CLA_NOT_NULL(memory);
    clattn_buffer *self;
    CLA_NEW(self, 1);
    self->context = context;
    CLA_RETURN_NEW(buffer, self, adopt_memory(self, memory), clattn_buffer_destroy);
}

cl_command_queue clattn_cl_queue(const clattn_context *context) {
    return context ? context->queue : NULL;
}

cl_mem clattn_cl_memory(const clattn_buffer *buffer) {
    return cla_memory(buffer);
}

clattn_status clattn_cl_wait_for(clattn_context *context, cl_uint count, const cl_event *events) {
    CLA_NOT_NULL(context);
    if (!count)
        return CLATTN_OK;
    CLA_NOT_NULL(events);
    return cla_cl_status(clEnqueueBarrierWithWaitList(context->queue, count, events, NULL),
                         "wait for the events");
}

clattn_status clattn_cl_record(clattn_context *context, cl_event *event) {
    CLA_NOT_NULL(event);
    *event = NULL;
    CLA_NOT_NULL(context);
    cl_event marker;
    CLA_TRY(cla_cl_status(clEnqueueMarkerWithWaitList(context->queue, 0, NULL, &marker),
                          "record an event"));
    CLA_RETURN_NEW(event, marker, cla_cl_status(clFlush(context->queue), "flush the queue"),
                   clReleaseEvent);
}
