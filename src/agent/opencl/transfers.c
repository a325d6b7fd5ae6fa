/* The calls that move or map memory, and how many bytes each is about. */
#include "agent/opencl/layer.h"

#include <stdlib.h>

#define BLOCKS_IF(blocks) ((blocks) ? DEVICE_BLOCKS : 0)

struct mapping {
    struct entry entry;
    uint64_t written_bytes;
};

static uint64_t volume_of(const size_t *region) {
    return (uint64_t)region[0] * region[1] * region[2];
}

static uint64_t image_bytes(cl_mem image, const size_t *region) {
    size_t element = 0;
    driver.clGetImageInfo(image, CL_IMAGE_ELEMENT_SIZE, sizeof element, &element, NULL);
    return element * volume_of(region);
}

static void report_filled(struct call *call, cl_mem memory, cl_mem_flags flags) {
    size_t size = 0;
    if (!memory || !(flags & CL_MEM_COPY_HOST_PTR) || !call_has_succeeded(call, CL_SUCCESS))
        return;
    driver.clGetMemObjectInfo(memory, CL_MEM_SIZE, sizeof size, &size, NULL);
    call_report(call, operation_named(OPERATION_UPLOAD, call->frame.name), size, CL_SUCCESS);
}

#define CREATE(name, ...)                                                                                    \
    struct call call;                                                                                        \
    call_begin(&call, API_FRAME(#name));                                                                     \
    cl_mem memory = driver.name(__VA_ARGS__);                                                                \
    report_filled(&call, memory, flags);                                                                     \
    return memory

cl_mem watched_clCreateBuffer(cl_context context, cl_mem_flags flags, size_t size, void *host,
                              cl_int *status) {
    CREATE(clCreateBuffer, context, flags, size, host, status);
}

cl_mem watched_clCreateBufferWithProperties(cl_context context, const cl_mem_properties *properties,
                                            cl_mem_flags flags, size_t size, void *host, cl_int *status) {
    CREATE(clCreateBufferWithProperties, context, properties, flags, size, host, status);
}

cl_mem watched_clCreateImage(cl_context context, cl_mem_flags flags, const cl_image_format *format,
                             const cl_image_desc *description, void *host, cl_int *status) {
    CREATE(clCreateImage, context, flags, format, description, host, status);
}

cl_mem watched_clCreateImageWithProperties(cl_context context, const cl_mem_properties *properties,
                                           cl_mem_flags flags, const cl_image_format *format,
                                           const cl_image_desc *description, void *host, cl_int *status) {
    CREATE(clCreateImageWithProperties, context, properties, flags, format, description, host, status);
}

cl_mem watched_clCreateImage2D(cl_context context, cl_mem_flags flags, const cl_image_format *format,
                               size_t width, size_t height, size_t row, void *host, cl_int *status) {
    CREATE(clCreateImage2D, context, flags, format, width, height, row, host, status);
}

cl_mem watched_clCreateImage3D(cl_context context, cl_mem_flags flags, const cl_image_format *format,
                               size_t width, size_t height, size_t depth, size_t row, size_t slice,
                               void *host, cl_int *status) {
    CREATE(clCreateImage3D, context, flags, format, width, height, depth, row, slice, host, status);
}

cl_int watched_clEnqueueReadBuffer(cl_command_queue queue, cl_mem buffer, cl_bool blocks, size_t offset,
                                   size_t size, void *host, WAITING_PARAMETERS) {
    ENQUEUE(clEnqueueReadBuffer, BLOCKS_IF(blocks), OWN_NAME(OPERATION_DOWNLOAD), size, queue, buffer, blocks,
            offset, size, host);
}

cl_int watched_clEnqueueWriteBuffer(cl_command_queue queue, cl_mem buffer, cl_bool blocks, size_t offset,
                                    size_t size, const void *host, WAITING_PARAMETERS) {
    ENQUEUE(clEnqueueWriteBuffer, BLOCKS_IF(blocks), OWN_NAME(OPERATION_UPLOAD), size, queue, buffer, blocks,
            offset, size, host);
}

cl_int watched_clEnqueueReadBufferRect(cl_command_queue queue, cl_mem buffer, cl_bool blocks,
                                       const size_t *origin, const size_t *host_origin, const size_t *region,
                                       size_t row, size_t slice, size_t host_row, size_t host_slice,
                                       void *host, WAITING_PARAMETERS) {
    ENQUEUE(clEnqueueReadBufferRect, BLOCKS_IF(blocks), OWN_NAME(OPERATION_DOWNLOAD), volume_of(region),
            queue, buffer, blocks, origin, host_origin, region, row, slice, host_row, host_slice, host);
}

cl_int watched_clEnqueueWriteBufferRect(cl_command_queue queue, cl_mem buffer, cl_bool blocks,
                                        const size_t *origin, const size_t *host_origin, const size_t *region,
                                        size_t row, size_t slice, size_t host_row, size_t host_slice,
                                        const void *host, WAITING_PARAMETERS) {
    ENQUEUE(clEnqueueWriteBufferRect, BLOCKS_IF(blocks), OWN_NAME(OPERATION_UPLOAD), volume_of(region), queue,
            buffer, blocks, origin, host_origin, region, row, slice, host_row, host_slice, host);
}

cl_int watched_clEnqueueReadImage(cl_command_queue queue, cl_mem image, cl_bool blocks, const size_t *origin,
                                  const size_t *region, size_t row, size_t slice, void *host,
                                  WAITING_PARAMETERS) {
    ENQUEUE(clEnqueueReadImage, BLOCKS_IF(blocks), OWN_NAME(OPERATION_DOWNLOAD), image_bytes(image, region),
            queue, image, blocks, origin, region, row, slice, host);
}

cl_int watched_clEnqueueWriteImage(cl_command_queue queue, cl_mem image, cl_bool blocks, const size_t *origin,
                                   const size_t *region, size_t row, size_t slice, const void *host,
                                   WAITING_PARAMETERS) {
    ENQUEUE(clEnqueueWriteImage, BLOCKS_IF(blocks), OWN_NAME(OPERATION_UPLOAD), image_bytes(image, region),
            queue, image, blocks, origin, region, row, slice, host);
}

cl_int watched_clEnqueueCopyBuffer(cl_command_queue queue, cl_mem from, cl_mem to, size_t from_offset,
                                   size_t to_offset, size_t size, WAITING_PARAMETERS) {
    ENQUEUE(clEnqueueCopyBuffer, 0, OWN_NAME(OPERATION_COPY), size, queue, from, to, from_offset, to_offset,
            size);
}

cl_int watched_clEnqueueCopyBufferRect(cl_command_queue queue, cl_mem from, cl_mem to,
                                       const size_t *from_origin, const size_t *to_origin,
                                       const size_t *region, size_t from_row, size_t from_slice,
                                       size_t to_row, size_t to_slice, WAITING_PARAMETERS) {
    ENQUEUE(clEnqueueCopyBufferRect, 0, OWN_NAME(OPERATION_COPY), volume_of(region), queue, from, to,
            from_origin, to_origin, region, from_row, from_slice, to_row, to_slice);
}

cl_int watched_clEnqueueCopyImage(cl_command_queue queue, cl_mem from, cl_mem to, const size_t *from_origin,
                                  const size_t *to_origin, const size_t *region, WAITING_PARAMETERS) {
    ENQUEUE(clEnqueueCopyImage, 0, OWN_NAME(OPERATION_COPY), image_bytes(from, region), queue, from, to,
            from_origin, to_origin, region);
}

cl_int watched_clEnqueueCopyImageToBuffer(cl_command_queue queue, cl_mem image, cl_mem buffer,
                                          const size_t *origin, const size_t *region, size_t offset,
                                          WAITING_PARAMETERS) {
    ENQUEUE(clEnqueueCopyImageToBuffer, 0, OWN_NAME(OPERATION_COPY), image_bytes(image, region), queue, image,
            buffer, origin, region, offset);
}

cl_int watched_clEnqueueCopyBufferToImage(cl_command_queue queue, cl_mem buffer, cl_mem image, size_t offset,
                                          const size_t *origin, const size_t *region, WAITING_PARAMETERS) {
    ENQUEUE(clEnqueueCopyBufferToImage, 0, OWN_NAME(OPERATION_COPY), image_bytes(image, region), queue,
            buffer, image, offset, origin, region);
}

cl_int watched_clEnqueueFillBuffer(cl_command_queue queue, cl_mem buffer, const void *pattern,
                                   size_t pattern_size, size_t offset, size_t size, WAITING_PARAMETERS) {
    ENQUEUE(clEnqueueFillBuffer, 0, OWN_NAME(OPERATION_COPY), size, queue, buffer, pattern, pattern_size,
            offset, size);
}

cl_int watched_clEnqueueFillImage(cl_command_queue queue, cl_mem image, const void *colour,
                                  const size_t origin[3], const size_t region[3], WAITING_PARAMETERS) {
    ENQUEUE(clEnqueueFillImage, 0, OWN_NAME(OPERATION_COPY), image_bytes(image, region), queue, image, colour,
            origin, region);
}

/* Nothing says on which side shared memory lies. */
cl_int watched_clEnqueueSVMMemcpy(cl_command_queue queue, cl_bool blocks, void *to, const void *from,
                                  size_t size, WAITING_PARAMETERS) {
    ENQUEUE(clEnqueueSVMMemcpy, BLOCKS_IF(blocks), OWN_NAME(OPERATION_COPY), size, queue, blocks, to, from,
            size);
}

cl_int watched_clEnqueueSVMMemFill(cl_command_queue queue, void *to, const void *pattern, size_t pattern_size,
                                   size_t size, WAITING_PARAMETERS) {
    ENQUEUE(clEnqueueSVMMemFill, 0, OWN_NAME(OPERATION_COPY), size, queue, to, pattern, pattern_size, size);
}

/* Returns the bytes that the host is to see. */
static uint64_t note_mapping(const void *pointer, cl_map_flags flags, uint64_t size) {
    struct mapping *mapping = malloc(sizeof *mapping);
    LOCKED;
    if (mapping) {
        mapping->written_bytes = flags == CL_MAP_READ ? 0 : size;
        table_add(&mapping->entry, ENTRY_MAPPING, (uintptr_t)pointer);
    }
    return flags & CL_MAP_WRITE_INVALIDATE_REGION ? 0 : size;
}

/* Returns those that the device is to see. */
static uint64_t end_mapping(const void *pointer) {
    LOCKED;
    struct mapping *mapping = table_find(ENTRY_MAPPING, (uintptr_t)pointer);
    if (!mapping)
        return 0;
    uint64_t size = mapping->written_bytes;
    table_remove(&mapping->entry);
    free(mapping);
    return size;
}

#define MAP(name, size, ...)                                                                                 \
    cl_int own_status = CL_SUCCESS;                                                                          \
    status = status ? status : &own_status;                                                                  \
    BEGIN_COMMAND(name, BLOCKS_IF(blocks));                                                                  \
    void *pointer = driver.name(__VA_ARGS__, WAITING_ARGUMENTS, status);                                     \
    if (call_has_succeeded(&call, *status))                                                                  \
        call_report_command(&call, OWN_NAME(OPERATION_MAP), note_mapping(pointer, flags, size));             \
    return pointer

void *watched_clEnqueueMapBuffer(cl_command_queue queue, cl_mem buffer, cl_bool blocks, cl_map_flags flags,
                                 size_t offset, size_t size, WAITING_PARAMETERS, cl_int *status) {
    MAP(clEnqueueMapBuffer, size, queue, buffer, blocks, flags, offset, size);
}

void *watched_clEnqueueMapImage(cl_command_queue queue, cl_mem image, cl_bool blocks, cl_map_flags flags,
                                const size_t *origin, const size_t *region, size_t *row, size_t *slice,
                                WAITING_PARAMETERS, cl_int *status) {
    MAP(clEnqueueMapImage, image_bytes(image, region), queue, image, blocks, flags, origin, region, row,
        slice);
}

cl_int watched_clEnqueueSVMMap(cl_command_queue queue, cl_bool blocks, cl_map_flags flags, void *pointer,
                               size_t size, WAITING_PARAMETERS) {
    ENQUEUE(clEnqueueSVMMap, BLOCKS_IF(blocks), OWN_NAME(OPERATION_MAP), note_mapping(pointer, flags, size),
            queue, blocks, flags, pointer, size);
}

cl_int watched_clEnqueueUnmapMemObject(cl_command_queue queue, cl_mem memory, void *pointer,
                                       WAITING_PARAMETERS) {
    ENQUEUE(clEnqueueUnmapMemObject, 0, OWN_NAME(OPERATION_UNMAP), end_mapping(pointer), queue, memory,
            pointer);
}

cl_int watched_clEnqueueSVMUnmap(cl_command_queue queue, void *pointer, WAITING_PARAMETERS) {
    ENQUEUE(clEnqueueSVMUnmap, 0, OWN_NAME(OPERATION_UNMAP), end_mapping(pointer), queue, pointer);
}
