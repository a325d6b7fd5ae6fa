/* What happens before and after each call that is watched. */
#include "agent/opencl/layer.h"
#include "base/clock.h"

enum { MISSES_AFTER_ENQUEUE = 2, MOST_EVENTS_LOOKED_AT = 4 * MOST_NEEDS };

void call_begin(struct call *call, struct api_frame frame) {
    static uint64_t latest_command;
    call->frame = frame;
    call->is_watched = watch_is_on();
    call->flags = 0;
    call->need_count = 0;
    call->queue = NULL;
    call->foreign.count = 0;
    call->command = __atomic_add_fetch(&latest_command, 1, __ATOMIC_RELAXED);
    call->start_ns = now_ns();
}

/* Before the call, since other threads may harvest those commands while it blocks. */
void call_begin_command(struct call *call, struct api_frame frame, cl_command_queue queue,
                        struct waiting_list list, cl_event *event) {
    call_begin(call, frame);
    call->queue = queue;
    call->own_event = NULL;
    call->event = event || !call->is_watched ? event : &call->own_event;
    for (cl_uint i = 0; call->is_watched && list.events && i < list.count && i < MOST_EVENTS_LOOKED_AT &&
                        call->need_count < MOST_NEEDS;
         i++) {
        uint64_t needed = pending_command(list.events[list.count - 1 - i]);
        if (needed)
            call->needs[call->need_count++] = needed;
        else
            call->foreign = list;
    }
}

static bool has_user_event(struct waiting_list list) {
    cl_command_type type = 0;
    for (cl_uint i = 0; i < list.count && i < MOST_EVENTS_LOOKED_AT && type != CL_COMMAND_USER; i++)
        driver.clGetEventInfo(list.events[i], CL_EVENT_COMMAND_TYPE, sizeof type, &type, NULL);
    return type == CL_COMMAND_USER;
}

bool call_has_succeeded(struct call *call, cl_int status) {
    call->end_ns = now_ns();
    /* A blocking call fails so after it has made its event. */
    if (status == CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST && call->queue && call->own_event)
        driver.clReleaseEvent(call->own_event);
    if (!call->is_watched || status != CL_SUCCESS)
        return false;
    call->flags |= has_user_event(call->foreign) ? DEVICE_NEEDS_HOST : 0;
    return true;
}

/* Its time is read only now, so that the recorder has the descriptions by then. */
static void write_call(const struct call *call, uint32_t queue, uint32_t operation, uint64_t bytes,
                       cl_int status) {
    LOCKED;
    uint32_t site = call_site_of(call->frame);
    struct device_note note = {
        now_ns(),
        call->command,
        DEVICE_CALLED,
        call->flags,
        status,
        .call = {call->start_ns, call->end_ns, bytes, (uint32_t)watch_tid(), site, operation, queue}};
    watch_write(&note);
    for (uint32_t i = 0; i < call->need_count; i++)
        watch_write(
            &(struct device_note){note.time_ns, call->command, DEVICE_NEEDS, .needed = call->needs[i]});
}

void call_report(struct call *call, uint32_t operation, uint64_t bytes, cl_int status) {
    KEEP_ERRNO;
    const struct queue *queue = call->queue ? queue_in_use(call->queue) : NULL;
    write_call(call, queue ? queue->id : 0, operation, bytes, status);
}

void call_report_command(struct call *call, uint32_t operation, uint64_t bytes) {
    KEEP_ERRNO;
    bool is_shared = call->event != &call->own_event;
    struct queue *queue = queue_in_use(call->queue);
    if (!*call->event || (is_shared && (!queue || driver.clRetainEvent(*call->event))))
        return;
    if (!queue) {
        driver.clReleaseEvent(call->own_event);
        return;
    }
    if (call->flags & DEVICE_BLOCKS)
        harvest_all();
    write_call(call, queue->id, operation, bytes, CL_SUCCESS);
    pending_add(queue, call->command, *call->event, is_shared);
    harvest(queue, MISSES_AFTER_ENQUEUE);
}
