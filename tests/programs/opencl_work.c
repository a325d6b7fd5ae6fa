/* OpenCL work whose times, bytes and waits are known. */
#include "opencl.h"

#include <pthread.h>
#include <semaphore.h>
#include <whyslow.h>

static cl_command_queue timed_queue(size_t device, cl_command_queue_properties more) {
    return clCreateCommandQueue(context, devices[device], CL_QUEUE_PROFILING_ENABLE | more, NULL);
}

/* The two stages' calls differ only in a frame further out. */
APART static cl_event queue_up(cl_command_queue queue, cl_kernel kernel) {
    cl_event event;
    LAUNCH(queue, kernel, 0, NULL, &event); /* queues */
    return event;
}

APART static cl_event pass_on(cl_command_queue queue, cl_kernel kernel) {
    cl_event event = queue_up(queue, kernel);
    STAY();
    return event;
}

SCENE(pipeline) {
    set_up(1);
    cl_command_queue queue = timed_queue(0, 0);
    cl_mem buffer = new_buffer();
    cl_kernel heavy = kernel_on("first", buffer, 3000), light = kernel_on("first", buffer, 1000);
    for (int frame = 0; frame < 8; frame++) {
        cl_event events[2];
        MUST(clEnqueueWriteBuffer(queue, buffer, CL_TRUE, 0, BYTES, host, 0, NULL, NULL));
        {
            WHYSLOW_STAGE("blur");
            events[0] = pass_on(queue, heavy); /* blurs */
        }
        {
            WHYSLOW_STAGE("sharpen");
            events[1] = pass_on(queue, light); /* sharpens */
        }
        {
            WHYSLOW_STAGE("fetch");
            MUST(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, BYTES, host, 0, NULL, NULL)); /* fetches */
        }
        tell_device_time("blur", events[0]);
        tell_device_time("sharpen", events[1]);
    }
}

static void *keep_other_device_busy(void *unused) {
    cl_command_queue queue = timed_queue(0, 0);
    cl_kernel kernel = kernel_on("second", new_buffer(), 500);
    for (int round = 0; round < 20; round++) {
        cl_event event;
        LAUNCH(queue, kernel, 0, NULL, &event);
        MUST(clFinish(queue)); /* waits beside */
        tell_device_time("second", event);
    }
    return unused;
}

/* The wait reaches its kernel through a barrier, out of order, and then through another queue's event. */
SCENE(queues) {
    set_up(2);
    pthread_t thread;
    pthread_create(&thread, NULL, keep_other_device_busy, NULL);
    cl_command_queue working = timed_queue(1, 0),
                     reading = timed_queue(1, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
    cl_mem buffer = new_buffer();
    cl_kernel kernel = kernel_on("first", buffer, 2000);
    for (int round = 0; round < 5; round++) {
        cl_event done, fetched;
        LAUNCH(working, kernel, 0, NULL, &done);
        MUST(clFlush(working));
        MUST(clEnqueueBarrierWithWaitList(reading, 1, &done, NULL));
        MUST(clEnqueueReadBuffer(reading, buffer, CL_FALSE, 0, BYTES, host, 0, NULL, &fetched));
        MUST(clWaitForEvents(1, &fetched)); /* waits across */
        clReleaseEvent(fetched);
        tell_device_time("first", done);
    }
    pthread_join(thread, NULL);
}

/* Each size is a power of two of its own, so a sum shows which are in it. */
SCENE(transfers) {
    set_up(1);
    cl_command_queue queue = timed_queue(0, 0);
    cl_mem buffer = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, 1 << 15, host, NULL), other = new_buffer();
    cl_mem image = clCreateImage(context, CL_MEM_READ_WRITE, &(cl_image_format){CL_RGBA, CL_UNORM_INT8},
                                 &(cl_image_desc){CL_MEM_OBJECT_IMAGE2D, 64, 64}, NULL, NULL);
    const size_t zero[3] = {0};
    MUST(clEnqueueWriteBuffer(queue, buffer, CL_FALSE, 0, 1, host, 0, NULL, NULL));
    MUST(clEnqueueWriteBufferRect(queue, buffer, CL_TRUE, zero, zero, (size_t[]){2, 2, 1}, 0, 0, 0, 0, host,
                                  0, NULL, NULL));
    MUST(clEnqueueWriteImage(queue, image, CL_TRUE, zero, (size_t[]){2, 2, 1}, 0, 0, host, 0, NULL, NULL));
    MUST(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, 2, host, 0, NULL, NULL));
    MUST(clEnqueueReadBufferRect(queue, buffer, CL_TRUE, zero, zero, (size_t[]){2, 2, 2}, 0, 0, 0, 0, host, 0,
                                 NULL, NULL));
    MUST(clEnqueueReadImage(queue, image, CL_TRUE, zero, (size_t[]){4, 2, 1}, 0, 0, host, 0, NULL, NULL));
    const cl_map_flags ways[] = {CL_MAP_READ, CL_MAP_WRITE, CL_MAP_WRITE_INVALIDATE_REGION};
    for (size_t i = 0; i < 3; i++) {
        void *mapped =
            clEnqueueMapBuffer(queue, buffer, CL_TRUE, ways[i], 0, (size_t)64 << i, 0, NULL, NULL, NULL);
        MUST(clEnqueueUnmapMemObject(queue, buffer, mapped, 0, NULL, NULL));
    }
    MUST(clEnqueueCopyBuffer(queue, buffer, other, 0, 0, 512, 0, NULL, NULL));
    MUST(clEnqueueFillBuffer(queue, other, host, 4, 0, 1024, 0, NULL, NULL));
    MUST(clFinish(queue));
}

SCENE(round_trips) {
    enum { LARGE = 32 << 20 };
    set_up(1);
    cl_command_queue queue = timed_queue(0, 0);
    char *bytes = calloc(LARGE, 1);
    cl_mem buffer = clCreateBuffer(context, CL_MEM_READ_WRITE, LARGE, NULL, NULL);
    for (int round = 0; round < 25; round++) {
        MUST(clEnqueueWriteBuffer(queue, buffer, CL_TRUE, 0, LARGE, bytes, 0, NULL, NULL)); /* sends */
        MUST(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, LARGE, bytes, 0, NULL, NULL));  /* takes back */
    }
    free(bytes);
}

SCENE(many) {
    set_up(1);
    cl_command_queue queue = timed_queue(0, 0);
    cl_kernel kernel = kernel_on("second", new_buffer(), 0);
    cl_event events[500];
    double seconds = 0;
    for (int batch = 0; batch < 80; batch++) {
        WHYSLOW_STAGE("batch");
        for (size_t i = 0; i < 500; i++)
            MUST(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &(size_t){GROUP}, &(size_t){GROUP}, 0, NULL,
                                        &events[i]));
        MUST(clFinish(queue));
        for (size_t i = 0; i < 500; i++) {
            cl_ulong start, end;
            clGetEventProfilingInfo(events[i], CL_PROFILING_COMMAND_START, sizeof start, &start, NULL);
            clGetEventProfilingInfo(events[i], CL_PROFILING_COMMAND_END, sizeof end, &end, NULL);
            clReleaseEvent(events[i]);
            seconds += (double)(end - start) / 1e9;
        }
    }
    tell_truth("second", seconds);
}

static void CL_CALLBACK wake(cl_event event, cl_int status, void *semaphore) {
    (void)event, (void)status;
    sem_post(semaphore);
}

SCENE(calls_back) {
    set_up(1);
    cl_command_queue queue = timed_queue(0, 0);
    cl_kernel kernel = kernel_on("first", new_buffer(), 8000);
    sem_t semaphore;
    sem_init(&semaphore, 0, 0);
    for (int round = 0; round < 5; round++) {
        cl_event event;
        LAUNCH(queue, kernel, 0, NULL, &event); /* launches unawaited */
        MUST(clSetEventCallback(event, CL_COMPLETE, wake, &semaphore));
        MUST(clFlush(queue));
        sem_wait(&semaphore);
        clReleaseEvent(event);
    }
}

SCENE(first_launches) {
    set_up(1);
    cl_command_queue queue = timed_queue(0, 0);
    for (int round = 0; round < 3; round++) {
        double start = seconds_by(CLOCK_MONOTONIC);
        LAUNCH(queue, kernel_on("first", new_buffer(), 0), 0, NULL, NULL);
        MUST(clFinish(queue));
        if (!round)
            tell_truth("first_launch", seconds_by(CLOCK_MONOTONIC) - start);
    }
    /* This delay of a first launch is no compiling. */
    cl_event gate = clCreateUserEvent(context, NULL);
    LAUNCH(queue, kernel_on("second", new_buffer(), 0), 1, &gate, NULL);
    WORK(0.05);
    MUST(clSetUserEventStatus(gate, CL_COMPLETE));
    MUST(clFinish(queue));
}

int main(int count, char **words) {
    static const struct scene scenes[] = {{"pipeline", pipeline},
                                          {"queues", queues},
                                          {"transfers", transfers},
                                          {"round_trips", round_trips},
                                          {"many", many},
                                          {"calls_back", calls_back},
                                          {"first_launches", first_launches},
                                          {NULL}};
    return play_scene(scenes, count, words);
}
