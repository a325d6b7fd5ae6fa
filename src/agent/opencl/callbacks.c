/* A driver may hold an event's lock while it calls the program. If the program then calls OpenCL, we must not
 * ask about that event. */
#include "agent/opencl/layer.h"

#include <stdlib.h>

typedef void(CL_CALLBACK *event_callback)(cl_event event, cl_int status, void *argument);
typedef void(CL_CALLBACK *memory_callback)(cl_mem memory, void *argument);

struct passed_callback {
    union {
        event_callback of_event;
        memory_callback of_memory;
    };
    void *argument;
};

static __thread unsigned depth;

bool is_in_callback(void) {
    return depth;
}

static struct passed_callback *keep(struct passed_callback callback) {
    KEEP_ERRNO;
    struct passed_callback *kept = callback.of_event ? malloc(sizeof *kept) : NULL;
    if (kept)
        *kept = callback;
    return kept;
}

static struct passed_callback enter(void *kept) {
    struct passed_callback callback = *(struct passed_callback *)kept;
    free(kept);
    depth++;
    return callback;
}

EXPORTED void CL_CALLBACK passed_on_event_callback(cl_event event, cl_int status, void *kept);
EXPORTED void CL_CALLBACK passed_on_memory_callback(cl_mem memory, void *kept);

void CL_CALLBACK passed_on_event_callback(cl_event event, cl_int status, void *kept) {
    struct passed_callback callback = enter(kept);
    callback.of_event(event, status, callback.argument);
    depth--;
}

void CL_CALLBACK passed_on_memory_callback(cl_mem memory, void *kept) {
    struct passed_callback callback = enter(kept);
    callback.of_memory(memory, callback.argument);
    depth--;
}

cl_int watched_clSetEventCallback(cl_event event, cl_int when, event_callback callback, void *argument) {
    struct passed_callback *kept = keep((struct passed_callback){.of_event = callback, argument});
    cl_int status = kept ? driver.clSetEventCallback(event, when, passed_on_event_callback, kept)
                         : driver.clSetEventCallback(event, when, callback, argument);
    if (status)
        free(kept);
    return status;
}

cl_int watched_clSetMemObjectDestructorCallback(cl_mem memory, memory_callback callback, void *argument) {
    struct passed_callback *kept = keep((struct passed_callback){.of_memory = callback, argument});
    cl_int status = kept ? driver.clSetMemObjectDestructorCallback(memory, passed_on_memory_callback, kept)
                         : driver.clSetMemObjectDestructorCallback(memory, callback, argument);
    if (status)
        free(kept);
    return status;
}
