/* What a program can ask of a compute device. The numbers are stored in captures. */
#pragma once
#include <stdbool.h>

enum device_operation_kind {
    OPERATION_NONE,
    OPERATION_KERNEL,
    OPERATION_UPLOAD,
    OPERATION_DOWNLOAD,
    OPERATION_MAP,     /* its bytes go to the host, unless the two share memory */
    OPERATION_UNMAP,   /* and these back */
    OPERATION_COPY,    /* or a fill, within the device */
    OPERATION_UNSIZED, /* any other command, such as a migration */
    /* These take no time on the device. */
    OPERATION_BUILD,
    OPERATION_WAIT,
    OPERATION_MARKER,
    OPERATION_STALL, /* GL's waits, which are not traced to commands */
    OPERATION_SWAP,
    OPERATION_KIND_COUNT,
};

static inline bool is_transfer(enum device_operation_kind kind) {
    return kind >= OPERATION_UPLOAD && kind <= OPERATION_UNMAP;
}

static inline bool goes_to_device(enum device_operation_kind kind) {
    return kind == OPERATION_UPLOAD || kind == OPERATION_UNMAP;
}

enum device_api { API_OPENCL, API_GLES };
enum queue_flag { QUEUE_IS_OUT_OF_ORDER = 1, QUEUE_IS_ON_CPU = 2 };
