#include "capture/replays.h"

void replayed_access_encode(const struct replayed_access *access, struct buffer *body) {
    const uint64_t counts[] = {access->site,
                               access->flags,
                               access->size,
                               access->executions,
                               access->known,
                               access->stride_steps,
                               access->near_steps,
                               access->later,
                               access->later_new_lines,
                               access->lowest,
                               access->highest - access->lowest,
                               access->first - access->lowest};
    for (size_t i = 0; i < COUNT_OF(counts); i++)
        buffer_uleb(body, counts[i]);
    buffer_sleb(body, access->stride);
    buffer_sleb(body, access->seen ? (int64_t)((access->seen - access->lowest) << 1 | 1) : 0);
}

struct replayed_access replayed_access_decode(struct cursor *body) {
    struct replayed_access access;
    uint64_t *counts[] = {&access.site,       &access.flags,   &access.size,
                          &access.executions, &access.known,   &access.stride_steps,
                          &access.near_steps, &access.later,   &access.later_new_lines,
                          &access.lowest,     &access.highest, &access.first};
    for (size_t i = 0; i < COUNT_OF(counts); i++)
        *counts[i] = cursor_uleb(body);
    access.highest += access.lowest;
    access.first += access.lowest;
    access.stride = cursor_sleb(body);
    int64_t seen = cursor_sleb(body);
    access.seen = seen ? access.lowest + (uint64_t)(seen >> 1) : 0;
    return access;
}

void replayed_run_encode(const struct replayed_run *run, struct buffer *body) {
    const uint64_t numbers[] = {run->module, run->address, run->size, run->executions};
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        buffer_uleb(body, numbers[i]);
}

struct replayed_run replayed_run_decode(struct cursor *body) {
    struct replayed_run run;
    uint64_t *numbers[] = {&run.module, &run.address, &run.size, &run.executions};
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        *numbers[i] = cursor_uleb(body);
    return run;
}
