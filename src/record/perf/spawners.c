#include "record/perf/spawners.h"

#include "base/random.h"

#include <unistd.h>

enum { TELLING_SPAWNS = 3, MAX_OWN_EVENTS = 64 };

#define CALM (100 * MILLISECOND)

void spawners_set_apart(struct spawners *spawners, pid_t tid) {
    struct perf_event_attr attributes = {.type = PERF_TYPE_SOFTWARE,
                                         .size = sizeof attributes,
                                         .config = PERF_COUNT_SW_DUMMY,
                                         .disabled = 1,
                                         .exclude_kernel = 1,
                                         .exclude_hv = 1};
    int fd = perf_event_open(&attributes, tid, -1);
    if (fd >= 0)
        map_put_id(&spawners->own_events, (uint64_t)tid, (uint32_t)fd + 1);
}

void spawners_on_spawn(struct spawners *spawners, pid_t spawner, uint64_t time_ns) {
    if (!spawners->has_seen_exit) /* a pool of lasting threads does no harm */
        return;
    uint32_t count = map_id(&spawners->spawn_counts, (uint64_t)spawner) + 1;
    map_put_id(&spawners->spawn_counts, (uint64_t)spawner, LESSER(count, TELLING_SPAWNS));
    if (count == TELLING_SPAWNS && spawners->own_events.count < MAX_OWN_EVENTS)
        spawners_set_apart(spawners, spawner);
    spawners->spawned_at_ns = time_ns;
}

void spawners_vary_period(struct spawners *spawners, const struct perf_events *events, uint64_t now) {
    if (events->is_attached || !spawners->spawned_at_ns ||
        now < spawners->varied_at_ns + MILLISECOND * GREATER(events->cpus.count / 4, 1))
        return;
    bool is_calm = now > spawners->spawned_at_ns + CALM;
    uint64_t usual_ns = events->period_ns;
    perf_events_bequeath_period(
        events,
        is_calm ? usual_ns : usual_ns * 6 / 10 + random_below(&spawners->random_state, usual_ns * 9 / 10));
    spawners->varied_at_ns = now;
    spawners->spawned_at_ns = is_calm ? 0 : spawners->spawned_at_ns;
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
