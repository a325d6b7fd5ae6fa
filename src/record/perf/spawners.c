#include "record/perf/spawners.h"

#include "record/perf/events.h"

#include <unistd.h>

enum { TELLING_SPAWNS = 3, MAX_OWN_EVENTS = 64 };

void spawners_on_spawn(struct spawners *spawners, pid_t spawner) {
    if (!spawners->has_seen_exit) /* a pool of lasting threads does no harm */
        return;
    uint32_t count = map_id(&spawners->spawn_counts, (uint64_t)spawner) + 1;
    map_put_id(&spawners->spawn_counts, (uint64_t)spawner, LESSER(count, TELLING_SPAWNS));
    if (count != TELLING_SPAWNS || spawners->own_events.count >= MAX_OWN_EVENTS)
        return;
    struct perf_event_attr attributes = {.type = PERF_TYPE_SOFTWARE,
                                         .size = sizeof attributes,
                                         .config = PERF_COUNT_SW_DUMMY,
                                         .disabled = 1,
                                         .exclude_kernel = 1,
                                         .exclude_hv = 1};
    int fd = perf_event_open(&attributes, spawner, -1);
    if (fd >= 0)
        map_put_id(&spawners->own_events, (uint64_t)spawner, (uint32_t)fd + 1);
}

void spawners_on_exit(struct spawners *spawners, pid_t tid) {
    spawners->has_seen_exit = true;
    uint32_t event = map_id(&spawners->own_events, (uint64_t)tid);
    if (event)
        close((int)event - 1);
    map_remove(&spawners->own_events, (uint64_t)tid);
    map_remove(&spawners->spawn_counts, (uint64_t)tid);
}

void spawners_deinit(struct spawners *spawners) {
    for (size_t i = 0; i < spawners->own_events.capacity; i++)
        if (spawners->own_events.slots[i].value)
            close((int)spawners->own_events.slots[i].value - 1);
    map_deinit(&spawners->own_events);
    map_deinit(&spawners->spawn_counts);
}
