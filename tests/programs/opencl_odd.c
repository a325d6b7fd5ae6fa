/* What an OpenCL program can see of a profiler, and what can go wrong. */
#include "opencl.h"

#include <dlfcn.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#define SHOW(value) printf("%s = %ld\n", #value, (long)(value))

static cl_command_queue plain_queue(void) {
    return clCreateCommandQueue(context, devices[0], 0, NULL);
}

/* The driver lets go of its own references a moment after a command is complete. */
static cl_uint references_to(cl_event event, cl_command_queue queue) {
    cl_uint count = 0;
    usleep(30000);
    if (event)
        MUST(clGetEventInfo(event, CL_EVENT_REFERENCE_COUNT, sizeof count, &count, NULL));
    else
        MUST(clGetCommandQueueInfo(queue, CL_QUEUE_REFERENCE_COUNT, sizeof count, &count, NULL));
    return count;
}

static void show_queue(cl_command_queue queue) {
    cl_command_queue_properties flags = 99;
    cl_queue_properties list[8] = {0};
    size_t size = 99;
    cl_event event;
    SHOW(clGetCommandQueueInfo(queue, CL_QUEUE_PROPERTIES, sizeof flags, &flags, NULL));
    SHOW(clGetCommandQueueInfo(queue, CL_QUEUE_PROPERTIES, 1, &flags, NULL));
    SHOW(clGetCommandQueueInfo(queue, CL_QUEUE_PROPERTIES_ARRAY, sizeof list, list, &size));
    printf("flags %lu, %zu bytes: %lu %lu %lu\n", flags, size, list[0], list[1], list[2]);
    MUST(clEnqueueMarkerWithWaitList(queue, 0, NULL, &event));
    MUST(clFinish(queue));
    MUST(clReleaseCommandQueue(queue));
    SHOW(clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, sizeof(cl_ulong), &(cl_ulong){0}, NULL));
    clReleaseEvent(event);
}

static sem_t called;

static void CL_CALLBACK on_event(cl_event event, cl_int status, void *text) {
    (void)event;
    printf("%s %d\n", (char *)text, status);
    sem_post(&called);
}

static void CL_CALLBACK on_build(cl_program built, void *expected) {
    SHOW(built == expected);
    sem_post(&called);
}

static void CL_CALLBACK on_context_gone(cl_context gone, void *unused) {
    (void)gone, (void)unused;
    sem_post(&called);
}

static void show_errors(cl_command_queue queue, cl_kernel kernel, cl_mem buffer) {
    cl_int status = 0;
    cl_event untouched = (cl_event)host;
    SHOW(clEnqueueNDRangeKernel(queue, kernel, 99, NULL, NULL, NULL, 0, NULL, &untouched));
    SHOW(untouched == (cl_event)host);
    SHOW(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &(size_t){ITEMS}, &(size_t){3}, 0, NULL, NULL));
    SHOW(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 1, BYTES, host, 0, NULL, NULL));
    SHOW(clEnqueueReadBufferRect(queue, buffer, CL_TRUE, NULL, NULL, NULL, 0, 0, 0, 0, host, 0, NULL, NULL));
    SHOW(!clEnqueueMapBuffer(queue, buffer, CL_TRUE, CL_MAP_READ, 1, BYTES, 0, NULL, NULL, &status));
    SHOW(status);
    SHOW(clEnqueueMarker(queue, NULL));
    SHOW(clFinish(NULL));
    SHOW(clWaitForEvents(0, NULL));
    SHOW(clGetEventProfilingInfo(NULL, CL_PROFILING_COMMAND_END, 0, NULL, NULL));
    SHOW(!clCreateCommandQueue(context, devices[0], 1 << 20, &status));
    SHOW(status);
}

SCENE(looks) {
    set_up(1);
    sem_init(&called, 0, 0);
    printf("layers %s\n", getenv("OPENCL_LAYERS") ? "are set" : "are not set");
    show_queue(plain_queue());
    show_queue(clCreateCommandQueue(context, devices[0], CL_QUEUE_PROFILING_ENABLE, NULL));
    const cl_queue_properties lists[][3] = {{0},
                                            {CL_QUEUE_PROPERTIES, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE},
                                            {CL_QUEUE_PROPERTIES, CL_QUEUE_PROFILING_ENABLE}};
    for (size_t i = 0; i <= 3; i++)
        show_queue(clCreateCommandQueueWithProperties(context, devices[0], i < 3 ? lists[i] : NULL, NULL));

    cl_command_queue queue = plain_queue();
    cl_mem buffer = new_buffer();
    cl_kernel kernel = kernel_on("first", buffer, 3);
    cl_event gate = clCreateUserEvent(context, NULL), event;
    MUST(clEnqueueWriteBuffer(queue, buffer, CL_TRUE, 0, BYTES, host, 0, NULL, NULL));
    LAUNCH(queue, kernel, 1, &gate, &event);
    MUST(clSetEventCallback(event, CL_COMPLETE, on_event, "complete"));
    SHOW(references_to(event, NULL));
    MUST(clSetUserEventStatus(gate, CL_COMPLETE));
    sem_wait(&called);
    SHOW(references_to(event, NULL));
    clReleaseEvent(event);
    SHOW(references_to(NULL, queue));
    MUST(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, BYTES, host, 0, NULL, NULL));
    SHOW(host[5] * 100);
    show_errors(queue, kernel, buffer);
    clReleaseKernel(kernel);
    MUST(clBuildProgram(program, 0, NULL, NULL, on_build, program));
    sem_wait(&called);

    /* With work in flight, everything is let go, and the context goes when that work is done. */
    context = clCreateContext(NULL, 1, devices, NULL, NULL, NULL);
    MUST(clSetContextDestructorCallback(context, on_context_gone, NULL));
    queue = plain_queue();
    gate = clCreateUserEvent(context, NULL);
    MUST(clEnqueueMarkerWithWaitList(queue, 1, &gate, NULL));
    MUST(clReleaseCommandQueue(queue));
    MUST(clReleaseContext(context));
    MUST(clSetUserEventStatus(gate, CL_COMPLETE));
    clReleaseEvent(gate);
    SHOW(sem_timedwait(&called, &(struct timespec){time(NULL) + 5}));
}

static void work_soundly(cl_command_queue queue) {
    for (int round = 0; round < 3; round++)
        LAUNCH(queue, kernel_on("first", new_buffer(), 1000), 0, NULL, NULL);
    MUST(clFinish(queue));
}

SCENE(goes_wrong) {
    set_up(1);
    SHOW(clBuildProgram(program_from("kernel void broken("), 0, NULL, NULL, NULL, NULL)); /* fails */
    cl_command_queue queue =
        clCreateCommandQueue(context, devices[0], CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, NULL);
    cl_event never = clCreateUserEvent(context, NULL), event;
    LAUNCH(queue, kernel_on("second", new_buffer(), 1), 1, &never, NULL);
    for (int round = 0; round < 3; round++) {
        LAUNCH(queue, kernel_on("first", new_buffer(), 1000), 0, NULL, &event);
        MUST(clWaitForEvents(1, &event));
    }
    if (arguments[0])
        raise(SIGKILL);
}

SCENE(leaves_early) {
    set_up(1);
    cl_command_queue queue = plain_queue();
    work_soundly(queue);
    LAUNCH(queue, kernel_on("second", new_buffer(), 1000000), 0, NULL, NULL);
    MUST(clFlush(queue));
    _exit(0);
}

static cl_icd_dispatch honest;
static const char *lie;

static cl_int lying_stamps(cl_event event, cl_profiling_info what, size_t room, void *value, size_t *size) {
    cl_int status = honest.clGetEventProfilingInfo(event, what, room, value, size);
    cl_ulong *stamp = value;
    *stamp = !strcmp(lie, "zero")        ? 0
             : !strcmp(lie, "made-up")   ? what - CL_PROFILING_COMMAND_QUEUED
             : !strcmp(lie, "backwards") ? ~*stamp
             : !strcmp(lie, "fast")      ? *stamp * 1000
                                         : *stamp + (1UL << 63);
    return status;
}

/* The loader reaches the driver through a table at the start of each object. */
SCENE(lies) {
    set_up(1);
    cl_icd_dispatch *table = *(cl_icd_dispatch **)context;
    char *entry = (char *)&table->clGetEventProfilingInfo;
    honest = *table;
    lie = arguments[0];
    mprotect(entry - (uintptr_t)entry % 4096, 4096, PROT_READ | PROT_WRITE);
    table->clGetEventProfilingInfo = lying_stamps;
    work_soundly(plain_queue());
}

/* As a loader with no layers does. */
SCENE(passes_the_loader_by) {
    SHOW(!dlopen("libpocl.so.2", RTLD_NOW));
    usleep(50000);
}

static void CL_CALLBACK queue_more(cl_event event, cl_int status, void *queue) {
    (void)event, (void)status;
    MUST(clEnqueueWriteBuffer(queue, new_buffer(), CL_FALSE, 0, 4, host, 0, NULL, NULL));
    sem_post(&called);
}

/* PoCL makes this callback with the event's lock held. */
SCENE(queues_from_a_callback) {
    set_up(1);
    sem_init(&called, 0, 0);
    cl_command_queue queue = plain_queue();
    cl_event second;
    for (int round = 0; round < 3; round++)
        LAUNCH(queue, kernel_on("first", new_buffer(), 4000), 0, NULL, round == 1 ? &second : NULL);
    MUST(clSetEventCallback(second, CL_SUBMITTED, queue_more, queue));
    MUST(sem_timedwait(&called, &(struct timespec){time(NULL) + 10}));
    MUST(clFinish(queue));
}

SCENE(lets_queues_go) {
    set_up(1);
    for (int round = 0; round < 3; round++) {
        cl_command_queue queue = plain_queue();
        cl_event event;
        LAUNCH(queue, kernel_on("first", new_buffer(), 8000), 0, NULL, &event);
        MUST(clReleaseCommandQueue(queue));
        MUST(clWaitForEvents(1, &event));
        usleep(2000);
    }
}

static void *open_late(void *gate) {
    usleep(400000);
    MUST(clSetUserEventStatus(gate, CL_COMPLETE));
    return NULL;
}

SCENE(stands_at_a_gate) {
    set_up(1);
    cl_command_queue queue = plain_queue();
    cl_event gate = clCreateUserEvent(context, NULL);
    pthread_t opener;
    pthread_create(&opener, NULL, open_late, gate);
    MUST(clEnqueueBarrierWithWaitList(queue, 1, &gate, NULL));
    work_soundly(queue);
    pthread_join(opener, NULL);
}

static void work_in_coroutine(void) {
    work_soundly(plain_queue());
}

SCENE(wanders) {
    static ucontext_t home, coroutine;
    static char stack[1 << 20];
    set_up(1);
    getcontext(&coroutine);
    coroutine.uc_stack = (stack_t){stack, .ss_size = sizeof stack};
    coroutine.uc_link = &home;
    makecontext(&coroutine, work_in_coroutine, 0);
    swapcontext(&home, &coroutine);
    if (!fork())
        exit(0);
    wait(NULL);
}

int main(int count, char **words) {
    static const struct scene scenes[] = {{"looks", looks},
                                          {"goes_wrong", goes_wrong},
                                          {"leaves_early", leaves_early},
                                          {"lies", lies},
                                          {"passes_the_loader_by", passes_the_loader_by},
                                          {"wanders", wanders},
                                          {"queues_from_a_callback", queues_from_a_callback},
                                          {"lets_queues_go", lets_queues_go},
                                          {"stands_at_a_gate", stands_at_a_gate},
                                          {NULL}};
    return play_scene(scenes, count, words);
}
