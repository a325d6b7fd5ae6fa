/* launches COUNT STEPS: queues that many kernels, and prints what a call took and what the device says they
 * took. They wait behind an event until each batch is queued, so that no driver thread competes with the
 * calls. */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <time.h>

enum { BATCH = 200, ITEMS = 64 };

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static double device_seconds(cl_event event) {
    cl_ulong start = 0, end = 0;
    clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_START, sizeof start, &start, NULL);
    clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, sizeof end, &end, NULL);
    clReleaseEvent(event);
    return (double)(end - start) / 1e9;
}

int main(int count, char **words) {
    const char *source = "kernel void work(global float *x, int steps) { for (int i = 0; i < steps; i++) "
                         "x[get_global_id(0)] += i; }";
    long launches = count > 2 ? strtol(words[1], NULL, 10) : 0;
    int steps = count > 2 ? (int)strtol(words[2], NULL, 10) : 0;
    cl_platform_id platform;
    cl_device_id device;
    if (!launches || clGetPlatformIDs(1, &platform, NULL) ||
        clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL))
        return 1;
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    cl_command_queue queue =
        clCreateCommandQueue(context, device, steps ? CL_QUEUE_PROFILING_ENABLE : 0, NULL);
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    if (clBuildProgram(program, 0, NULL, NULL, NULL, NULL))
        return 1;
    cl_kernel kernel = clCreateKernel(program, "work", NULL);
    cl_mem buffer = clCreateBuffer(context, CL_MEM_READ_WRITE, ITEMS * sizeof(float), NULL, NULL);
    clSetKernelArg(kernel, 0, sizeof(cl_mem), &buffer);
    clSetKernelArg(kernel, 1, sizeof steps, &steps);
    double calls_s = 0, finish_s = 0, device_s = 0;
    for (long done = 0; done < launches; done += BATCH) {
        cl_event gate = clCreateUserEvent(context, NULL), events[BATCH];
        double start = now();
        for (int i = 0; i < BATCH; i++)
            clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &(size_t){ITEMS}, NULL, !i, i ? NULL : &gate,
                                   steps ? &events[i] : NULL);
        double queued = now();
        clSetUserEventStatus(gate, CL_COMPLETE);
        clFinish(queue);
        calls_s += queued - start;
        finish_s += done ? now() - queued : 0;
        clReleaseEvent(gate);
        for (int i = 0; steps && i < BATCH; i++)
            device_s += device_seconds(events[i]);
    }
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    printf("%.4f %.4f %.9f %ld\n", 1e6 * calls_s / (double)launches, 1e6 * finish_s / (double)launches,
           device_s, usage.ru_maxrss);
    return 0;
}
