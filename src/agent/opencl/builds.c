/* The calls in which a driver compiles: those that say so, and those to which drivers put the work off. */
#include "agent/opencl/layer.h"
#include "base/clock.h"

#include <stdlib.h>

#define LONGEST_LOOKUP (MILLISECOND) /* a call that need not compile, and takes longer, is taken to have */

typedef void(CL_CALLBACK *build_callback)(cl_program program, void *argument);

/* With a callback, the call may return before the build is done. Whichever of the two comes last frees this.
 */
struct notified_build {
    build_callback callback;
    void *argument;
    bool is_half_over;
    struct device_note rest; /* of the build, from the call's return */
};

static void report_build(struct call *call, cl_program program, cl_int status) {
    bool has_failed = status == CL_BUILD_PROGRAM_FAILURE || status == CL_COMPILE_PROGRAM_FAILURE ||
                      status == CL_LINK_PROGRAM_FAILURE || status == CL_INVALID_BUILD_OPTIONS ||
                      status == CL_INVALID_COMPILER_OPTIONS || status == CL_INVALID_LINKER_OPTIONS ||
                      status == CL_COMPILER_NOT_AVAILABLE || status == CL_LINKER_NOT_AVAILABLE;
    if (!call_has_succeeded(call, has_failed ? CL_SUCCESS : status))
        return;
    operations_on_build(program);
    call_report(call, operation_named(OPERATION_BUILD, call->frame.name), 0, status);
}

static bool has_failed_for_some_device(cl_program program) {
    cl_device_id devices[64];
    size_t size = 0;
    if (driver.clGetProgramInfo(program, CL_PROGRAM_DEVICES, sizeof devices, devices, &size))
        return false;
    for (size_t i = 0; i < size / sizeof(cl_device_id); i++) {
        cl_build_status status = CL_BUILD_NONE;
        driver.clGetProgramBuildInfo(program, devices[i], CL_PROGRAM_BUILD_STATUS, sizeof status, &status,
                                     NULL);
        if (status == CL_BUILD_ERROR)
            return true;
    }
    return false;
}

EXPORTED void CL_CALLBACK passed_on_build_callback(cl_program program, void *argument);

void CL_CALLBACK passed_on_build_callback(cl_program program, void *argument) {
    struct notified_build *build = argument;
    build_callback callback = build->callback;
    void *programs_argument = build->argument;
    if (__atomic_exchange_n(&build->is_half_over, true, __ATOMIC_ACQ_REL)) {
        build->rest.status = has_failed_for_some_device(program) ? CL_BUILD_PROGRAM_FAILURE : CL_SUCCESS;
        LOCKED;
        build->rest.time_ns = build->rest.call.end_ns = now_ns();
        if (build->rest.call.operation)
            watch_write(&build->rest);
        free(build);
    }
    callback(program, programs_argument);
}

/* Puts ours in place of the program's callback. NULL if it has none. */
static struct notified_build *await_callback(const struct call *call, build_callback *callback,
                                             void **argument) {
    struct notified_build *build = *callback && call->is_watched ? malloc(sizeof *build) : NULL;
    if (!build)
        return NULL;
    *build = (struct notified_build){*callback, *argument};
    *callback = passed_on_build_callback;
    *argument = build;
    return build;
}

/* After an error the callback may never come, and then a few bytes are lost. */
static void end_build(struct call *call, struct notified_build *build, cl_program program, cl_int status) {
    KEEP_ERRNO;
    report_build(call, program, status);
    if (!build)
        return;
    uint32_t operation = status ? 0 : operation_named(OPERATION_BUILD, call->frame.name);
    LOCKED;
    build->rest = (struct device_note){
        0, call->command, DEVICE_CALLED, DEVICE_IN_BACKGROUND,
        .call = {call->end_ns, .tid = (uint32_t)watch_tid(), call_site_of(call->frame), operation}};
    if (__atomic_exchange_n(&build->is_half_over, true, __ATOMIC_ACQ_REL))
        free(build);
}

cl_int watched_clBuildProgram(cl_program program, cl_uint count, const cl_device_id *devices,
                              const char *options, build_callback callback, void *argument) {
    struct call call;
    call_begin(&call, API_FRAME("clBuildProgram"));
    struct notified_build *build = await_callback(&call, &callback, &argument);
    cl_int status = driver.clBuildProgram(program, count, devices, options, callback, argument);
    end_build(&call, build, program, status);
    return status;
}

cl_int watched_clCompileProgram(cl_program program, cl_uint count, const cl_device_id *devices,
                                const char *options, cl_uint header_count, const cl_program *headers,
                                const char **header_names, build_callback callback, void *argument) {
    struct call call;
    call_begin(&call, API_FRAME("clCompileProgram"));
    struct notified_build *build = await_callback(&call, &callback, &argument);
    cl_int status = driver.clCompileProgram(program, count, devices, options, header_count, headers,
                                            header_names, callback, argument);
    end_build(&call, build, program, status);
    return status;
}

cl_program watched_clLinkProgram(cl_context context, cl_uint count, const cl_device_id *devices,
                                 const char *options, cl_uint part_count, const cl_program *parts,
                                 build_callback callback, void *argument, cl_int *status) {
    struct call call;
    cl_int own_status = CL_SUCCESS;
    status = status ? status : &own_status;
    call_begin(&call, API_FRAME("clLinkProgram"));
    struct notified_build *build = await_callback(&call, &callback, &argument);
    cl_program program =
        driver.clLinkProgram(context, count, devices, options, part_count, parts, callback, argument, status);
    end_build(&call, build, program, *status);
    return program;
}

static void report_if_slow(struct call *call) {
    if (call_has_succeeded(call, CL_SUCCESS) && call->end_ns - call->start_ns > LONGEST_LOOKUP)
        call_report(call, operation_named(OPERATION_BUILD, call->frame.name), 0, CL_SUCCESS);
}

#define MAY_COMPILE(name, ...)                                                                               \
    struct call call;                                                                                        \
    call_begin(&call, API_FRAME(#name));                                                                     \
    __auto_type result = driver.name(__VA_ARGS__);                                                           \
    report_if_slow(&call);                                                                                   \
    return result

cl_program watched_clCreateProgramWithBinary(cl_context context, cl_uint count, const cl_device_id *devices,
                                             const size_t *sizes, const unsigned char **binaries,
                                             cl_int *statuses, cl_int *status) {
    MAY_COMPILE(clCreateProgramWithBinary, context, count, devices, sizes, binaries, statuses, status);
}

cl_program watched_clCreateProgramWithIL(cl_context context, const void *code, size_t size, cl_int *status) {
    MAY_COMPILE(clCreateProgramWithIL, context, code, size, status);
}

cl_int watched_clGetProgramInfo(cl_program program, cl_program_info what, size_t room, void *value,
                                size_t *size) {
    MAY_COMPILE(clGetProgramInfo, program, what, room, value, size);
}

cl_kernel watched_clCreateKernel(cl_program program, const char *name, cl_int *status) {
    MAY_COMPILE(clCreateKernel, program, name, status);
}

cl_int watched_clCreateKernelsInProgram(cl_program program, cl_uint room, cl_kernel *kernels,
                                        cl_uint *count) {
    MAY_COMPILE(clCreateKernelsInProgram, program, room, kernels, count);
}
