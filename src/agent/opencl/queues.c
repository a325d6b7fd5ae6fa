/* Turns profiling on in each queue, and answers the program as if it were off. */
#include "agent/opencl/layer.h"

#include <stdlib.h>
#include <string.h>

/* An entry outlasts its queue, whose events may still be asked about. The next at that address takes it over.
 */
static struct queue *find_queue(cl_command_queue handle) {
    LOCKED;
    return table_find(ENTRY_QUEUE, (uintptr_t)handle);
}

static struct queue *start_queue(cl_command_queue handle, bool hides_profiling) {
    KEEP_ERRNO;
    LOCKED;
    struct queue *queue = table_find(ENTRY_QUEUE, (uintptr_t)handle);
    if (!queue && (queue = calloc(1, sizeof *queue)))
        table_add(&queue->entry, ENTRY_QUEUE, (uintptr_t)handle);
    if (!queue)
        return NULL;
    queue->id = 0;
    queue->references = 1;
    queue->hides_profiling = hides_profiling;
    queue->properties_size = 0;
    return queue;
}

static void describe(struct queue *queue, cl_command_queue handle) {
    static uint32_t latest_id;
    cl_device_id device = NULL;
    cl_device_type type = 0;
    cl_command_queue_properties properties = 0;
    struct queue_description description = {0};
    driver.clGetCommandQueueInfo(handle, CL_QUEUE_DEVICE, sizeof(cl_device_id), &device, NULL);
    driver.clGetCommandQueueInfo(handle, CL_QUEUE_PROPERTIES, sizeof properties, &properties, NULL);
    driver.clGetDeviceInfo(device, CL_DEVICE_TYPE, sizeof type, &type, NULL);
    driver.clGetDeviceInfo(device, CL_DEVICE_NAME, sizeof description.device_name, description.device_name,
                           NULL);
    description.device = (uintptr_t)device;
    description.flags = (properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE ? QUEUE_IS_OUT_OF_ORDER : 0) |
                        (type & CL_DEVICE_TYPE_CPU ? QUEUE_IS_ON_CPU : 0);
    LOCKED;
    if (queue->generation != watch_generation()) {
        queue->first = queue->last = NULL;
        queue->is_being_harvested = false;
        queue->generation = watch_generation();
        queue->id = 0;
    }
    queue->is_out_of_order = description.flags & QUEUE_IS_OUT_OF_ORDER;
    if (!queue->id && watch_describe(MESSAGE_DEVICE_QUEUE, latest_id + 1, &description, sizeof description))
        queue->id = ++latest_id;
}

/* One that an extension made has not come past us. */
struct queue *queue_in_use(cl_command_queue handle) {
    struct queue *queue = find_queue(handle);
    if (!queue || !__atomic_load_n(&queue->references, __ATOMIC_RELAXED))
        queue = start_queue(handle, false);
    if (queue && (!queue->id || queue->generation != watch_generation()))
        describe(queue, handle);
    return queue && queue->id ? queue : NULL;
}

cl_command_queue watched_clCreateCommandQueue(cl_context context, cl_device_id device,
                                              cl_command_queue_properties properties, cl_int *status) {
    cl_command_queue handle =
        driver.clCreateCommandQueue(context, device, properties | CL_QUEUE_PROFILING_ENABLE, status);
    bool hides = handle && !(properties & CL_QUEUE_PROFILING_ENABLE);
    if (!handle && !(properties & CL_QUEUE_PROFILING_ENABLE))
        handle = driver.clCreateCommandQueue(context, device, properties, status);
    if (handle)
        start_queue(handle, hides);
    return handle;
}

/* False if the list has profiling already, is too long, or is for a queue that only kernels use. */
static bool add_profiling(const cl_queue_properties *given, cl_queue_properties *changed, size_t room,
                          size_t *given_size) {
    size_t count = 0;
    cl_queue_properties *flags = NULL;
    for (; given && given[count]; count += 2) {
        if (count + 5 > room)
            return false;
        memcpy(changed + count, given + count, 2 * sizeof *given);
        flags = given[count] == CL_QUEUE_PROPERTIES ? changed + count + 1 : flags;
    }
    if (flags && *flags & (CL_QUEUE_PROFILING_ENABLE | CL_QUEUE_ON_DEVICE))
        return false;
    *given_size = given ? (count + 1) * sizeof *given : 0;
    if (!flags) {
        changed[count] = CL_QUEUE_PROPERTIES;
        *(flags = changed + count + 1) = 0;
        count += 2;
    }
    *flags |= CL_QUEUE_PROFILING_ENABLE;
    changed[count] = 0;
    return true;
}

cl_command_queue watched_clCreateCommandQueueWithProperties(cl_context context, cl_device_id device,
                                                            const cl_queue_properties *properties,
                                                            cl_int *status) {
    struct queue *queue = NULL;
    cl_queue_properties changed[sizeof queue->properties / sizeof *queue->properties];
    size_t size = 0;
    cl_command_queue handle =
        add_profiling(properties, changed, sizeof changed / sizeof *changed - 2, &size)
            ? driver.clCreateCommandQueueWithProperties(context, device, changed, status)
            : NULL;
    bool hides = handle;
    if (!handle)
        handle = driver.clCreateCommandQueueWithProperties(context, device, properties, status);
    if (handle && (queue = start_queue(handle, hides)) && hides && size)
        memcpy(queue->properties, properties, queue->properties_size = size);
    return handle;
}

cl_int watched_clRetainCommandQueue(cl_command_queue handle) {
    cl_int status = driver.clRetainCommandQueue(handle);
    struct queue *queue = status ? NULL : find_queue(handle);
    if (queue)
        __atomic_add_fetch(&queue->references, 1, __ATOMIC_RELAXED);
    return status;
}

cl_int watched_clReleaseCommandQueue(cl_command_queue handle) {
    struct queue *queue = find_queue(handle);
    if (queue && __atomic_load_n(&queue->references, __ATOMIC_RELAXED) &&
        !__atomic_sub_fetch(&queue->references, 1, __ATOMIC_RELAXED))
        harvest_by_callbacks(queue);
    return driver.clReleaseCommandQueue(handle);
}

cl_int watched_clGetCommandQueueInfo(cl_command_queue handle, cl_command_queue_info what, size_t room,
                                     void *value, size_t *size) {
    const struct queue *queue = find_queue(handle);
    bool hides = queue && queue->hides_profiling;
    if (what == CL_QUEUE_REFERENCE_COUNT)
        harvest_all();
    if (what == CL_QUEUE_PROPERTIES_ARRAY && hides &&
        !driver.clGetCommandQueueInfo(handle, what, 0, NULL, &(size_t){0})) {
        if (value && room < queue->properties_size)
            return CL_INVALID_VALUE;
        if (value)
            memcpy(value, queue->properties, queue->properties_size);
        if (size)
            *size = queue->properties_size;
        return CL_SUCCESS;
    }
    cl_int status = driver.clGetCommandQueueInfo(handle, what, room, value, size);
    if (what == CL_QUEUE_PROPERTIES && hides && !status && value)
        *(cl_command_queue_properties *)value &= ~(cl_command_queue_properties)CL_QUEUE_PROFILING_ENABLE;
    return status;
}

/* Only OpenCL 1.0 has it. */
cl_int watched_clSetCommandQueueProperty(cl_command_queue handle, cl_command_queue_properties properties,
                                         cl_bool is_on, cl_command_queue_properties *before) {
    const cl_command_queue_properties profiling = CL_QUEUE_PROFILING_ENABLE;
    struct queue *queue = find_queue(handle);
    cl_int status = driver.clSetCommandQueueProperty(
        handle, queue && !is_on ? properties & ~profiling : properties, is_on, before);
    if (status || !queue)
        return status;
    if (before && queue->hides_profiling)
        *before &= ~profiling;
    if (properties & profiling)
        queue->hides_profiling = !is_on;
    return status;
}

cl_int watched_clGetEventProfilingInfo(cl_event event, cl_profiling_info what, size_t room, void *value,
                                       size_t *size) {
    cl_command_queue handle = NULL;
    driver.clGetEventInfo(event, CL_EVENT_COMMAND_QUEUE, sizeof(cl_command_queue), &handle, NULL);
    const struct queue *queue = handle ? find_queue(handle) : NULL;
    return queue && queue->hides_profiling ? CL_PROFILING_INFO_NOT_AVAILABLE
                                           : driver.clGetEventProfilingInfo(event, what, room, value, size);
}
