/* A layer of the OpenCL loader. It turns profiling on in every queue, keeps an event for each command, and
 * hides both from the program. It never waits or flushes: events are read when a later call finds them
 * complete. */
#pragma once
#include "agent/device/call_sites.h"
#include "agent/device/watch.h"

#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_icd.h>

// clang-format off
#define EACH_WATCHED(DO) \
    DO(clCreateCommandQueue) DO(clCreateCommandQueueWithProperties) DO(clRetainCommandQueue) \
    DO(clReleaseCommandQueue) DO(clGetCommandQueueInfo) DO(clSetCommandQueueProperty) DO(clGetContextInfo) \
    DO(clGetEventInfo) DO(clGetEventProfilingInfo) DO(clFinish) DO(clWaitForEvents) DO(clBuildProgram) \
    DO(clCompileProgram) DO(clLinkProgram) DO(clCreateProgramWithBinary) DO(clCreateProgramWithIL) \
    DO(clGetProgramInfo) DO(clCreateKernel) DO(clCreateKernelsInProgram) DO(clEnqueueNDRangeKernel) \
    DO(clEnqueueTask) DO(clEnqueueNativeKernel) DO(clEnqueueMarker) DO(clEnqueueMarkerWithWaitList) \
    DO(clEnqueueBarrierWithWaitList) DO(clEnqueueAcquireGLObjects) DO(clEnqueueReleaseGLObjects) \
    DO(clEnqueueMigrateMemObjects) DO(clEnqueueSVMMigrateMem) DO(clCreateBuffer) \
    DO(clCreateBufferWithProperties) DO(clCreateImage) DO(clEnqueueReadBuffer) DO(clEnqueueWriteBuffer) \
    DO(clEnqueueReadBufferRect) DO(clEnqueueWriteBufferRect) DO(clEnqueueReadImage) \
    DO(clEnqueueWriteImage) DO(clEnqueueCopyBuffer) DO(clEnqueueCopyBufferRect) DO(clEnqueueCopyImage) \
    DO(clEnqueueCopyImageToBuffer) DO(clEnqueueCopyBufferToImage) DO(clEnqueueFillBuffer) \
    DO(clEnqueueFillImage) DO(clEnqueueMapBuffer) DO(clEnqueueMapImage) DO(clEnqueueUnmapMemObject) \
    DO(clEnqueueSVMMemcpy) DO(clEnqueueSVMMemFill) DO(clEnqueueSVMMap) DO(clEnqueueSVMUnmap) \
    DO(clCreateImage2D) DO(clCreateImage3D) DO(clCreateImageWithProperties) DO(clSetEventCallback) \
    DO(clSetMemObjectDestructorCallback)
// clang-format on

/* A report shows `watched_clFinish` as `clFinish`, and the time of all our other functions as overhead. So
 * these are exported, which keeps their names, and each calls the driver itself. */
#define DECLARE_WATCHED(name) EXPORTED __typeof__(*((cl_icd_dispatch *)0)->name) watched_##name;
EACH_WATCHED(DECLARE_WATCHED)

extern cl_icd_dispatch driver;

/* queues.c */

struct queue {
    struct entry entry;
    uint32_t id, generation; /* the latter as of its description */
    uint32_t references;     /* the program's own */
    bool hides_profiling, is_out_of_order, is_being_harvested, is_listed;
    size_t properties_size; /* in bytes, as the program gave them */
    cl_queue_properties properties[32];
    struct pending *first, *last;
    struct queue *next_listed; /* among those that have had commands pending */
};

/* For a queue that a command has just been accepted by. NULL if there is no memory or no id left. */
struct queue *queue_in_use(cl_command_queue handle);

/* pending.c */

/* Takes over a reference to the event. `is_shared` if the program has one too. */
void pending_add(struct queue *queue, uint64_t command, cl_event event, bool is_shared);
/* The command that an event of the program's stands for; 0 unless it is pending. */
uint64_t pending_command(cl_event event);
/* Reports the commands that are complete, and lets their events go. */
void harvest(struct queue *queue, unsigned most_misses);
void harvest_all(void);
/* For a queue that the program has let go, which our events would keep alive. */
void harvest_by_callbacks(struct queue *queue);

/* callbacks.c */

bool is_in_callback(void);

/* operations.c */

struct work_sizes {
    cl_uint dimensions;
    const size_t *global, *local;
};

/* An id, or 0. */
uint32_t operation_of_kernel(cl_kernel kernel, struct work_sizes sizes);
/* Its kernels count as new from now on. */
void operations_on_build(cl_program program);

/* calls.c */

struct waiting_list {
    cl_uint count;
    const cl_event *events;
};

struct call {
    struct api_frame frame;
    bool is_watched;
    uint16_t flags;
    uint64_t command, start_ns, end_ns;
    cl_command_queue queue;
    cl_event *event, own_event;  /* the first is for the driver */
    struct waiting_list foreign; /* its list, if that has events which are not pending */
    uint32_t need_count;
    uint64_t needs[MOST_NEEDS];
};

void call_begin(struct call *call, struct api_frame frame);
void call_begin_command(struct call *call, struct api_frame frame, cl_command_queue queue,
                        struct waiting_list list, cl_event *event);
/* Whether there is anything to report. Until then the program's arguments may be invalid. */
bool call_has_succeeded(struct call *call, cl_int status);
/* For a call that has done all its work by itself. */
void call_report(struct call *call, uint32_t operation, uint64_t bytes, cl_int status);
void call_report_command(struct call *call, uint32_t operation, uint64_t bytes);

#define WAITING_PARAMETERS cl_uint wait_count, const cl_event *wait_list, cl_event *event
#define WAITING_ARGUMENTS wait_count, wait_list, call.event

#define BEGIN_COMMAND(name, call_flags)                                                                      \
    struct call call;                                                                                        \
    call_begin_command(&call, API_FRAME(#name), queue, (struct waiting_list){wait_count, wait_list}, event); \
    call.flags |= (uint16_t)(call_flags)

/* The whole body of a function whose last parameters are WAITING_PARAMETERS. */
#define ENQUEUE(name, call_flags, operation, bytes, ...)                                                     \
    BEGIN_COMMAND(name, call_flags);                                                                         \
    cl_int status = driver.name(__VA_ARGS__, WAITING_ARGUMENTS);                                             \
    if (call_has_succeeded(&call, status))                                                                   \
        call_report_command(&call, operation, bytes);                                                        \
    return status

/* An operation that is named after its function. */
#define OWN_NAME(kind) operation_named(kind, call.frame.name)
