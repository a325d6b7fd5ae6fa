/* The events of commands that have not been seen to end. */
#include "agent/opencl/layer.h"
#include "base/clock.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdlib.h>

enum { MISSES_AFTER_WAIT = 64 };

struct pending {
    struct entry entry;      /* in the table only if the program has the event too */
    bool is_shared, is_held; /* the latter while we have a reference to the event */
    cl_event event;
    uint64_t command;
    struct pending *next;
};

static struct queue *listed;

static void append(struct queue *queue, struct pending *pending) {
    pending->next = NULL;
    *(queue->first ? &queue->last->next : &queue->first) = pending;
    queue->last = pending;
}

/* The loader may have been closed since. */
static void harvest_at_exit(void) {
    if (!watch_is_locked_by_this_thread() && dladdr((void *)driver.clGetEventInfo, &(Dl_info){0}))
        for (struct queue *queue = __atomic_load_n(&listed, __ATOMIC_ACQUIRE); queue;
             queue = queue->next_listed)
            harvest(queue, UINT_MAX);
}

void pending_add(struct queue *queue, uint64_t command, cl_event event, bool is_shared) {
    static bool has_exit_handler;
    /* Later than the driver's own, and so run before those. */
    if (!__atomic_load_n(&has_exit_handler, __ATOMIC_RELAXED) &&
        !__atomic_exchange_n(&has_exit_handler, true, __ATOMIC_RELAXED))
        atexit(harvest_at_exit);
    struct pending *pending = malloc(sizeof *pending);
    if (!pending) {
        driver.clReleaseEvent(event);
        return;
    }
    *pending = (struct pending){.is_shared = is_shared, .is_held = true, event, command};
    LOCKED;
    if (is_shared)
        table_add(&pending->entry, ENTRY_EVENT, (uintptr_t)event);
    append(queue, pending);
    if (!queue->is_listed) {
        queue->is_listed = true;
        queue->next_listed = listed;
        __atomic_store_n(&listed, queue, __ATOMIC_RELEASE);
    }
}

uint64_t pending_command(cl_event event) {
    LOCKED;
    const struct pending *pending = table_find(ENTRY_EVENT, (uintptr_t)event);
    return pending ? pending->command : 0;
}

static bool holds(cl_event event) {
    LOCKED;
    const struct pending *pending = table_find(ENTRY_EVENT, (uintptr_t)event);
    return pending && pending->is_held;
}

static uint64_t stamp_of(cl_event event, cl_profiling_info which) {
    cl_ulong stamp = 0;
    return driver.clGetEventProfilingInfo(event, which, sizeof stamp, &stamp, NULL) ? 0 : stamp;
}

static void forget(struct pending *pending) {
    if (pending->is_shared)
        table_remove(&pending->entry);
    free(pending);
}

static void CL_CALLBACK report_end(cl_event event, cl_int status, void *argument) {
    KEEP_ERRNO;
    struct pending *pending = argument;
    struct device_note note = {now_ns(), pending->command, DEVICE_FINISHED, .status = status};
    if (status == CL_COMPLETE) {
        note.stamps.queued = stamp_of(event, CL_PROFILING_COMMAND_QUEUED);
        note.stamps.submitted = stamp_of(event, CL_PROFILING_COMMAND_SUBMIT);
        note.stamps.started = stamp_of(event, CL_PROFILING_COMMAND_START);
        note.stamps.ended = stamp_of(event, CL_PROFILING_COMMAND_END);
    }
    LOCKED;
    watch_write(&note);
    forget(pending);
}

/* Whoever gets one has the queue's first to itself until it calls `pass_first`. */
static struct pending *claim_first(struct queue *queue) {
    LOCKED;
    if (queue->is_being_harvested || !queue->first || is_in_callback() ||
        queue->generation != watch_generation())
        return NULL;
    queue->is_being_harvested = true;
    return queue->first;
}

enum fate { FATE_STAYS, FATE_GOES_LAST, FATE_LEAVES };

/* Returns the next, which is then the caller's likewise. */
static struct pending *pass_first(struct queue *queue, enum fate fate, bool goes_on) {
    LOCKED;
    struct pending *first = queue->first;
    if (fate != FATE_STAYS)
        queue->first = first->next;
    if (fate == FATE_GOES_LAST)
        append(queue, first);
    queue->is_being_harvested = goes_on && queue->first;
    return queue->is_being_harvested ? queue->first : NULL;
}

/* Out of order, one that is late must not hide the others. */
void harvest(struct queue *queue, unsigned most_misses) {
    KEEP_ERRNO;
    const struct pending *first_miss = NULL;
    for (struct pending *pending = claim_first(queue); pending;) {
        cl_event event = pending->event;
        cl_int status = CL_QUEUED;
        if (pending != first_miss)
            driver.clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, NULL);
        if (status > CL_COMPLETE) {
            bool goes_on = queue->is_out_of_order && pending != first_miss && --most_misses;
            first_miss = first_miss ? first_miss : pending;
            pending = pass_first(queue, queue->is_out_of_order ? FATE_GOES_LAST : FATE_STAYS, goes_on);
            continue;
        }
        struct pending *complete = pending;
        pending = pass_first(queue, FATE_LEAVES, true);
        report_end(event, status, complete);
        driver.clReleaseEvent(event);
    }
}

void harvest_all(void) {
    for (struct queue *queue = __atomic_load_n(&listed, __ATOMIC_ACQUIRE); queue; queue = queue->next_listed)
        if (__atomic_load_n(&queue->first, __ATOMIC_RELAXED))
            harvest(queue, MISSES_AFTER_WAIT);
}

/* An event lasts until its callbacks have run. */
void harvest_by_callbacks(struct queue *queue) {
    KEEP_ERRNO;
    harvest(queue, UINT_MAX);
    for (struct pending *next = claim_first(queue), *pending; (pending = next);) {
        cl_event event = pending->event;
        next = pass_first(queue, FATE_LEAVES, true);
        {
            LOCKED;
            pending->is_held = false;
        }
        if (driver.clSetEventCallback(event, CL_COMPLETE, report_end, pending)) {
            LOCKED;
            forget(pending);
        }
        driver.clReleaseEvent(event);
    }
}

cl_int watched_clGetEventInfo(cl_event event, cl_event_info what, size_t room, void *value, size_t *size) {
    cl_int status = driver.clGetEventInfo(event, what, room, value, size);
    if (status || !value)
        return status;
    if (what == CL_EVENT_REFERENCE_COUNT && holds(event))
        --*(cl_uint *)value;
    if (what == CL_EVENT_COMMAND_EXECUTION_STATUS && *(cl_int *)value <= CL_COMPLETE &&
        pending_command(event))
        harvest_all();
    return status;
}

cl_int watched_clGetContextInfo(cl_context context, cl_context_info what, size_t room, void *value,
                                size_t *size) {
    if (what == CL_CONTEXT_REFERENCE_COUNT)
        harvest_all();
    return driver.clGetContextInfo(context, what, room, value, size);
}
