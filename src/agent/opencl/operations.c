/* A kernel has an id for each build and each set of work sizes, since a driver may compile it again for any
 * of them. */
#include "agent/opencl/layer.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static size_t put_sizes(char *text, size_t room, const char *lead, cl_uint count, const size_t *sizes) {
    size_t length = 0;
    for (cl_uint i = 0; sizes && i < count && length < room; i++)
        length += (size_t)snprintf(text + length, room - length, "%s%zu", i ? "x" : lead, sizes[i]);
    return length < room ? length : room - 1;
}

static uint32_t define(uint64_t key, const char *name, struct work_sizes sizes) {
    struct operation_description description = {OPERATION_KERNEL};
    snprintf(description.name, sizeof description.name, "%s", name);
    size_t length =
        put_sizes(description.shape, sizeof description.shape, "", sizes.dimensions, sizes.global);
    put_sizes(description.shape + length, sizeof description.shape - length, " by ", sizes.dimensions,
              sizes.local);
    return operation_define(key, &description);
}

static void read_name(cl_kernel kernel, char *name, size_t room) {
    size_t size = 0;
    if (!driver.clGetKernelInfo(kernel, CL_KERNEL_FUNCTION_NAME, room, name, NULL))
        return;
    driver.clGetKernelInfo(kernel, CL_KERNEL_FUNCTION_NAME, 0, NULL, &size);
    char *whole = calloc(size + 1, 1);
    if (whole)
        driver.clGetKernelInfo(kernel, CL_KERNEL_FUNCTION_NAME, size, whole, NULL);
    snprintf(name, room, "%s", whole && *whole ? whole : "[unknown]");
    free(whole);
}

uint32_t operation_of_kernel(cl_kernel kernel, struct work_sizes sizes) {
    char name[sizeof((struct operation_description *)0)->name];
    cl_program program = NULL;
    read_name(kernel, name, sizeof name);
    driver.clGetKernelInfo(kernel, CL_KERNEL_PROGRAM, sizeof(cl_program), &program, NULL);
    uint64_t key = operation_key(OPERATION_KERNEL, name);
    for (cl_uint i = 0; i < sizes.dimensions; i++)
        key = mix_word(mix_word(key, sizes.global ? sizes.global[i] : 0), sizes.local ? sizes.local[i] : 0);
    {
        LOCKED;
        key = mix_word(key, table_number(ENTRY_PROGRAM, (uintptr_t)program));
        uint32_t id = table_number(ENTRY_OPERATION, key);
        if (id || (id = define(key, name, sizes)))
            return id;
    }
    return operation_named(OPERATION_KERNEL, name);
}

void operations_on_build(cl_program program) {
    static uint32_t builds;
    LOCKED;
    table_set_number(ENTRY_PROGRAM, (uintptr_t)program, ++builds);
}
