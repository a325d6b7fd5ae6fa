#include "profile/counts.h"

#include "base/clock.h"

enum { MOST_CPUS = 8192 };

static void add_event(const struct event_record *record, const double *by_node, size_t node_count, double all,
                      struct profile *profile) {
    struct profile_event event = {profile_text(profile, record->name),
                                  .is_estimated = record->counted_ppm < 1000000,
                                  NEW_ARRAY(struct event_cost, profile->functions.count)};
    /* The kernel's count is exact, and samples divide it. */
    double scale = record->count && record->counted_ppm && all > 0
                       ? (double)record->count / ((double)record->counted_ppm / 1e6) / all
                       : 1;
    AUTO_FREE uint32_t *last_charged_by = NEW_ARRAY(uint32_t, profile->functions.count);
    for (uint32_t leaf = 1; leaf < node_count; leaf++) {
        double count = by_node[leaf] * scale;
        event.count += count;
        event.functions[node_function(profile, leaf)].self += count;
        for (uint32_t node = leaf; node && count > 0; node = profile->nodes.items[node].parent) {
            uint32_t function = node_function(profile, node);
            event.functions[function].total += last_charged_by[function] == leaf ? 0 : count;
            last_charged_by[function] = leaf;
        }
    }
    if (all == 0)
        event.count = (double)record->count;
    ARRAY_PUSH(profile->events, event);
}

void add_events(const struct capture *capture, struct event_weights *weights, struct profile *profile) {
    for (size_t i = 0; i < MAX_EVENTS; i++) {
        if (capture->events[i].id)
            add_event(&capture->events[i], weights->by_node[i].items, weights->by_node[i].count,
                      weights->all[i], profile);
        ARRAY_FREE(weights->by_node[i]);
    }
}

static void add_counter(struct profile_moment *moment, const struct counter_record *counter) {
    double value = (double)counter->value;
    if (counter->kind == COUNTER_CPU_BUSY_NS && counter->cpu < MOST_CPUS) {
        ARRAY_EXTEND(moment->cpu_loads, counter->cpu + 1);
        moment->cpu_loads.items[counter->cpu] = LESSER(value / 1e9 / moment->length_s, 1);
    }
    if (counter->kind == COUNTER_CPU_KHZ)
        moment->gauges[COUNTER_CPU_KHZ] = GREATER(moment->gauges[COUNTER_CPU_KHZ], value);
    else if (counter->kind < COUNTER_KIND_COUNT)
        moment->gauges[counter->kind] += value;
}

void add_timeline(const struct capture *capture, struct profile_filter filter, struct profile *profile) {
    uint64_t start_ns = 0, end_ns = 0;
    struct profile_moment *moment = NULL;
    ARRAY_EACH (counter, capture->counters) {
        if (counter->time_ns > end_ns) {
            start_ns = end_ns;
            end_ns = counter->time_ns;
            uint64_t middle_ns = start_ns + (end_ns - start_ns) / 2;
            moment = NULL;
            if (middle_ns >= filter.from_ns && middle_ns < filter.to_ns) {
                ARRAY_PUSH(profile->timeline,
                           (struct profile_moment){start_ns, ns_seconds(end_ns - start_ns)});
                moment = &profile->timeline.items[profile->timeline.count - 1];
            }
        }
        if (moment)
            add_counter(moment, counter);
    }
    ARRAY_EACH (each, profile->timeline)
        profile_moment_add(&profile->run.overall, each);
}

void profile_moment_add(struct profile_moment *sum, const struct profile_moment *moment) {
    double length_s = sum->length_s + moment->length_s;
    ARRAY_EXTEND(sum->cpu_loads, moment->cpu_loads.count);
    for (size_t cpu = 0; cpu < moment->cpu_loads.count; cpu++)
        sum->cpu_loads.items[cpu] +=
            (moment->cpu_loads.items[cpu] - sum->cpu_loads.items[cpu]) * moment->length_s / length_s;
    for (int kind = 0; kind < COUNTER_KIND_COUNT; kind++)
        sum->gauges[kind] = kind <= COUNTER_CPU_KHZ ? GREATER(sum->gauges[kind], moment->gauges[kind])
                                                    : sum->gauges[kind] + moment->gauges[kind];
    sum->start_ns = sum->length_s > 0 ? sum->start_ns : moment->start_ns;
    sum->length_s = length_s;
    sum->cpu_s += moment->cpu_s;
}

void add_to_timeline(struct profile *profile, uint64_t time_ns, double cpu_s) {
    size_t before = ARRAY_COUNT_AT_MOST(profile->timeline, time_ns);
    if (before)
        profile->timeline.items[before - 1].cpu_s += cpu_s;
}

double instructions_per_cycle(const struct profile *profile, uint32_t function) {
    double cycles = 0, instructions = 0;
    ARRAY_EACH (event, profile->events) {
        double count = function ? event->functions[function].self : event->count;
        /* The two are sampled apart, so a small function's ratio would be chance. */
        if (count >= 0.01 * event->count && !strcmp(event->name, "cycles"))
            cycles = count;
        if (count >= 0.01 * event->count && !strcmp(event->name, "instructions"))
            instructions = count;
    }
    return cycles > 0 ? instructions / cycles : 0;
}

bool hides_faults(const struct capture *capture, const struct profile *profile, uint64_t time_ns) {
    const double quickest_fault_s = 1e-6;
    if (capture->run.flags & RUN_TELLS_KERNEL)
        return false;
    size_t before = ARRAY_COUNT_AT_MOST(profile->timeline, time_ns);
    const struct profile_moment *moment = before ? &profile->timeline.items[before - 1] : NULL;
    return moment && moment->gauges[COUNTER_MINOR_FAULTS] * quickest_fault_s > 0.15 * moment->cpu_s;
}
