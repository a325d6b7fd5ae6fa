/* Launches, markers and waits. */
#include "agent/opencl/layer.h"

cl_int watched_clEnqueueNDRangeKernel(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions,
                                      const size_t *offset, const size_t *global, const size_t *local,
                                      WAITING_PARAMETERS) {
    ENQUEUE(clEnqueueNDRangeKernel, 0,
            operation_of_kernel(kernel, (struct work_sizes){dimensions, global, local}), 0, queue, kernel,
            dimensions, offset, global, local);
}

cl_int watched_clEnqueueTask(cl_command_queue queue, cl_kernel kernel, WAITING_PARAMETERS) {
    ENQUEUE(clEnqueueTask, 0, operation_of_kernel(kernel, (struct work_sizes){1, &(size_t){1}}), 0, queue,
            kernel);
}

cl_int watched_clEnqueueNativeKernel(cl_command_queue queue, void(CL_CALLBACK *function)(void *),
                                     void *arguments, size_t size, cl_uint count, const cl_mem *buffers,
                                     const void **places, WAITING_PARAMETERS) {
    ENQUEUE(clEnqueueNativeKernel, 0, operation_named(OPERATION_KERNEL, "[native kernel]"), 0, queue,
            function, arguments, size, count, buffers, places);
}

cl_int watched_clEnqueueAcquireGLObjects(cl_command_queue queue, cl_uint count, const cl_mem *objects,
                                         WAITING_PARAMETERS) {
    ENQUEUE(clEnqueueAcquireGLObjects, 0, OWN_NAME(OPERATION_UNSIZED), 0, queue, count, objects);
}

cl_int watched_clEnqueueReleaseGLObjects(cl_command_queue queue, cl_uint count, const cl_mem *objects,
                                         WAITING_PARAMETERS) {
    ENQUEUE(clEnqueueReleaseGLObjects, 0, OWN_NAME(OPERATION_UNSIZED), 0, queue, count, objects);
}

cl_int watched_clEnqueueMigrateMemObjects(cl_command_queue queue, cl_uint count, const cl_mem *objects,
                                          cl_mem_migration_flags flags, WAITING_PARAMETERS) {
    ENQUEUE(clEnqueueMigrateMemObjects, 0, OWN_NAME(OPERATION_UNSIZED), 0, queue, count, objects, flags);
}

cl_int watched_clEnqueueSVMMigrateMem(cl_command_queue queue, cl_uint count, const void **pointers,
                                      const size_t *sizes, cl_mem_migration_flags flags, WAITING_PARAMETERS) {
    ENQUEUE(clEnqueueSVMMigrateMem, 0, OWN_NAME(OPERATION_UNSIZED), 0, queue, count, pointers, sizes, flags);
}

cl_int watched_clEnqueueMarkerWithWaitList(cl_command_queue queue, WAITING_PARAMETERS) {
    ENQUEUE(clEnqueueMarkerWithWaitList, wait_count ? 0 : DEVICE_NEEDS_QUEUE, OWN_NAME(OPERATION_MARKER), 0,
            queue);
}

cl_int watched_clEnqueueBarrierWithWaitList(cl_command_queue queue, WAITING_PARAMETERS) {
    ENQUEUE(clEnqueueBarrierWithWaitList, DEVICE_IS_BARRIER | (wait_count ? 0 : DEVICE_NEEDS_QUEUE),
            OWN_NAME(OPERATION_MARKER), 0, queue);
}

/* Here the event is not optional. */
cl_int watched_clEnqueueMarker(cl_command_queue queue, cl_event *event) {
    struct call call;
    call_begin_command(&call, API_FRAME("clEnqueueMarker"), queue, (struct waiting_list){0}, event);
    call.flags = DEVICE_NEEDS_QUEUE;
    cl_int status = driver.clEnqueueMarker(queue, event);
    if (call_has_succeeded(&call, status))
        call_report_command(&call, OWN_NAME(OPERATION_MARKER), 0);
    return status;
}

static void report_wait(struct call *call, cl_int status) {
    call->flags |= DEVICE_BLOCKS;
    bool has_waited = call_has_succeeded(
        call, status == CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST ? CL_SUCCESS : status);
    harvest_all();
    if (has_waited)
        call_report(call, operation_named(OPERATION_WAIT, call->frame.name), 0, CL_SUCCESS);
}

cl_int watched_clFinish(cl_command_queue queue) {
    struct call call;
    call_begin_command(&call, API_FRAME("clFinish"), queue, (struct waiting_list){0}, NULL);
    call.flags = DEVICE_NEEDS_QUEUE;
    cl_int status = driver.clFinish(queue);
    report_wait(&call, status);
    return status;
}

cl_int watched_clWaitForEvents(cl_uint count, const cl_event *events) {
    struct call call;
    call_begin_command(&call, API_FRAME("clWaitForEvents"), NULL, (struct waiting_list){count, events}, NULL);
    cl_int status = driver.clWaitForEvents(count, events);
    report_wait(&call, status);
    return status;
}
