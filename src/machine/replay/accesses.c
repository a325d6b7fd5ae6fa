#include "machine/replay/accesses.h"

enum { CACHE_LINE = 64, MAX_LINES_OF_STRING = 16 };

/* So that sums and extents cannot overflow, whatever a wrong guess has made of a count. */
#define MAX_ELEMENTS ((uint64_t)1 << 40)

void access_log_reset(struct access_log *log) {
    log->accesses.count = log->touches.count = 0;
    map_empty(&log->positions);
    log->next_source = 1;
}

void access_log_deinit(struct access_log *log) {
    ARRAY_FREE(log->accesses);
    ARRAY_FREE(log->touches);
    map_deinit(&log->positions);
    map_deinit(&log->lines);
    map_deinit(&log->strides);
}

static uint32_t position_of(struct access_log *log, const struct call_site *site, const struct touch *touch) {
    uint64_t key = hash_bytes(touch->operand, site, sizeof *site);
    uint32_t position = map_id(&log->positions, key);
    if (position)
        return position - 1;
    struct traced_access access = {.summary = {.flags = touch->flags, .size = touch->size},
                                   .site = *site,
                                   .form = *touch->form,
                                   .rank = UINT32_MAX + (uint64_t)log->accesses.count};
    if (touch->flags & ACCESS_READS) {
        access.source = log->next_source;
        log->next_source <<= 1;
    }
    ARRAY_PUSH(log->accesses, access);
    map_put_id(&log->positions, key, (uint32_t)log->accesses.count);
    return (uint32_t)log->accesses.count - 1;
}

uint64_t access_log_add(struct access_log *log, const struct call_site *site, size_t step,
                        const struct touch *touch) {
    uint32_t position = position_of(log, site, touch);
    struct traced_access *access = &log->accesses.items[position];
    uint64_t count = LESSER(touch->count, MAX_ELEMENTS);
    access->summary.executions += count;
    access->address_sources |= touch->address.sources;
    ARRAY_PUSH(log->touches, (struct logged_touch){touch->address.bits, count, position, (uint32_t)step,
                                                   .is_known = !touch->address.unknown});
    if (!touch->address.unknown) {
        uint32_t *link =
            access->last_touch ? &log->touches.items[access->last_touch - 1].next : &access->first_touch;
        access->last_touch = *link = (uint32_t)log->touches.count;
    }
    return access->source;
}

static void follow_addresses(struct access_log *log, struct traced_access *access) {
    struct replayed_access *summary = &access->summary;
    uint64_t previous = 0, inner_steps = 0;
    map_empty(&log->strides);
    for (uint32_t at = access->first_touch; at; at = log->touches.items[at - 1].next) {
        const struct logged_touch *touch = &log->touches.items[at - 1];
        uint64_t last = touch->address + (touch->count - 1) * summary->size;
        if (summary->known) {
            uint64_t step = touch->address - previous;
            uint32_t times = map_id(&log->strides, step) + 1;
            map_put_id(&log->strides, step, times);
            if (times > summary->stride_steps) {
                summary->stride = (int64_t)step;
                summary->stride_steps = times;
            }
            summary->near_steps += LESSER(step, -step) <= CACHE_LINE;
        } else {
            summary->first = summary->lowest = summary->highest = touch->address;
        }
        summary->known += touch->count;
        summary->lowest = LESSER(summary->lowest, touch->address);
        summary->highest = GREATER(summary->highest, GREATER(last, touch->address));
        inner_steps += touch->count - 1;
        previous = last;
    }
    summary->near_steps += inner_steps;
    uint64_t sequential = inner_steps + map_id(&log->strides, summary->size);
    if (sequential > summary->stride_steps) {
        summary->stride = (int64_t)summary->size;
        summary->stride_steps = sequential;
    }
}

/* Of a long string only the start is looked at, and the rest is taken to be like it. */
static uint64_t count_new_lines(struct access_log *log, const struct logged_touch *touch, uint64_t size) {
    uint64_t lines = (touch->address % CACHE_LINE + (touch->count - 1) * size) / CACHE_LINE + 1;
    uint64_t looked_at = LESSER(lines, MAX_LINES_OF_STRING), new_lines = 0;
    for (uint64_t i = 0; i < looked_at; i++) {
        size_t before = log->lines.count;
        map_put_id(&log->lines, touch->address / CACHE_LINE + i, 1);
        new_lines += log->lines.count - before;
    }
    return lines > MAX_LINES_OF_STRING ? lines * new_lines / MAX_LINES_OF_STRING : new_lines;
}

static void count_later_lines(struct access_log *log, size_t steps) {
    map_empty(&log->lines);
    ARRAY_EACH (touch, log->touches) {
        if (!touch->is_known)
            continue;
        struct replayed_access *summary = &log->accesses.items[touch->access].summary;
        uint64_t new_lines = count_new_lines(log, touch, summary->size);
        if (touch->step >= steps / 2) {
            summary->later += touch->count;
            summary->later_new_lines += new_lines;
        }
    }
}

static void find_dependences(struct access_log *log) {
    uint64_t changing = 0, chasing = 0;
    ARRAY_EACH (access, log->accesses)
        if (access->summary.lowest != access->summary.highest ||
            (access->summary.flags & ACCESS_FOLLOWS_DATA))
            changing |= access->source;
    /* An address that could not be worked out changes if what it comes from does. */
    ARRAY_EACH (access, log->accesses)
        if (access->summary.known < access->summary.executions && (access->address_sources & changing))
            changing |= access->source;
    ARRAY_EACH (access, log->accesses)
        chasing |= access->source & access->address_sources & changing;
    ARRAY_EACH (access, log->accesses)
        access->summary.flags |= (access->address_sources & changing ? ACCESS_FOLLOWS_DATA : 0U) |
                                 (access->address_sources & chasing ? ACCESS_CHASES : 0U);
}

static int compare_ranks(const void *left, const void *right) {
    return ORDER(((const struct traced_access *)left)->rank, ((const struct traced_access *)right)->rank);
}

void access_log_sum_up(struct access_log *log, size_t steps) {
    ARRAY_EACH (access, log->accesses)
        follow_addresses(log, access);
    count_later_lines(log, steps);
    find_dependences(log);
    ARRAY_SORT(log->accesses, compare_ranks);
    log->accesses.count = LESSER(log->accesses.count, MAX_REPLAYED_ACCESSES);
}
