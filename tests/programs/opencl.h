/* What the OpenCL test programs share. One source and few work sizes keep the driver's cache small. */
#pragma once
#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_1_APIS
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include "work.h"

#include <CL/cl_icd.h>

enum { ITEMS = 1 << 14, BYTES = ITEMS * sizeof(float), GROUP = 64 };

#define MUST(call) must(call, __LINE__)

static inline void must(cl_int status, int line) {
    if (status) {
        fprintf(stderr, "OpenCL error %d at line %d\n", status, line);
        exit(1);
    }
}

static cl_context context;
static cl_device_id devices[2];
static cl_program program;
static float host[ITEMS];

static inline cl_program program_from(const char *source) {
    return clCreateProgramWithSource(context, 1, &source, NULL, NULL);
}

static inline void set_up(cl_uint device_count) {
    cl_platform_id platform;
    MUST(clGetPlatformIDs(1, &platform, NULL));
    MUST(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, device_count, devices, NULL));
    context = clCreateContext(NULL, device_count, devices, NULL, NULL, NULL);
    program = program_from("#define BODY { float v = x[get_global_id(0)];"
                           " for (int i = 0; i < steps; i++) v = v * 0.5f + 1; x[get_global_id(0)] = v; }\n"
                           "kernel void first(global float *x, int steps) BODY\n"
                           "kernel void second(global float *x, int steps) BODY");
    double start = seconds_by(CLOCK_MONOTONIC);
    MUST(clBuildProgram(program, 0, NULL, NULL, NULL, NULL)); /* builds */
    tell_truth("build", seconds_by(CLOCK_MONOTONIC) - start);
}

static inline cl_mem new_buffer(void) {
    return clCreateBuffer(context, CL_MEM_READ_WRITE, BYTES, NULL, NULL);
}

/* A thousand steps take about 10 ms. */
static inline cl_kernel kernel_on(const char *name, cl_mem buffer, int steps) {
    cl_kernel kernel = clCreateKernel(program, name, NULL);
    MUST(clSetKernelArg(kernel, 0, sizeof(cl_mem), &buffer));
    MUST(clSetKernelArg(kernel, 1, sizeof steps, &steps));
    return kernel;
}

#define LAUNCH(queue, kernel, ...)                                                                           \
    MUST(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &(size_t){ITEMS}, &(size_t){GROUP}, __VA_ARGS__))

/* Releases the event. */
static inline void tell_device_time(const char *name, cl_event event) {
    cl_ulong start, end;
    MUST(clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_START, sizeof start, &start, NULL));
    MUST(clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, sizeof end, &end, NULL));
    printf("truth %s %.9f\n", name, (double)(end - start) / 1e9);
    clReleaseEvent(event);
}
