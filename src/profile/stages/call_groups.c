#include "profile/stages/call_groups.h"

#include "base/clock.h"
#include "profile/stages/warm_up.h"

#define ENOUGH_PERIODS 20

/* A stored call, or a tally. */
struct timing {
    uint64_t start_ns;
    uint32_t stage;
    float busy_s, queued_s; /* by the samples within a call */
    struct mapped_call *call;
    const struct stage_tally_record *tally;
};

/* Of all the samples before one. */
struct running_sum {
    double busy_s, queued_s;
};

static struct timing time_call(const struct stage_map *map, const struct running_sum *sums,
                               struct mapped_call *call) {
    const struct mapped_lane *lane = &map->lanes.items[call->lane];
    size_t count = lane->end_sample - lane->first_sample;
    if (!count)
        return (struct timing){call->start_ns, call->stage, .call = call};
    const struct mapped_sample *samples = map->samples.items + lane->first_sample;
    const struct running_sum *first = sums + lane->first_sample +
                                      count_at_most(samples, count, sizeof *samples, call->start_ns),
                             *end = sums + lane->first_sample +
                                    count_at_most(samples, count, sizeof *samples, call->end_ns);
    call->holds_sample = end > first;
    return (struct timing){call->start_ns, call->stage, (float)(end->busy_s - first->busy_s),
                           (float)(end->queued_s - first->queued_s), call};
}

static int compare_by_stage(const void *left, const void *right) {
    const struct timing *one = left, *other = right;
    return one->stage != other->stage ? ORDER(one->stage, other->stage)
                                      : ORDER(one->start_ns, other->start_ns);
}

static uint64_t length_of(const struct timing *timing) {
    return timing->call->end_ns - timing->start_ns;
}

static void add_timing(struct durations *durations, const struct timing *timing) {
    if (timing->tally)
        durations_add_tally(durations, timing->tally, 1);
    else
        durations_add(durations, length_of(timing), 1);
}

static uint64_t median_of(const struct stage_tally_record *tally) {
    struct durations durations = {0};
    durations_add_tally(&durations, tally, 1);
    durations_sort(&durations);
    double median_ns = durations_quantile(&durations, 0.5);
    ARRAY_FREE(durations.lengths);
    return (uint64_t)LESSER(median_ns, 1e18);
}

/* Once there are tallies, a brief call with a sample in it was stored for that reason, and is longer for it.
 */
static uint64_t find_steady_start(const struct timing *timings, size_t count) {
    AUTO_FREE struct weighted_length *series = NEW_ARRAY(struct weighted_length, count);
    AUTO_FREE uint64_t *starts_ns = NEW_ARRAY(uint64_t, count);
    size_t kept = 0;
    bool has_tallies = false;
    for (const struct timing *timing = timings; timing < timings + count; timing++) {
        has_tallies |= timing->tally != NULL;
        if (timing->tally)
            series[kept] = (struct weighted_length){median_of(timing->tally), (double)timing->tally->calls};
        else if (!has_tallies || !timing->call->holds_sample || length_of(timing) >= ALWAYS_STORED_NS)
            series[kept] = (struct weighted_length){length_of(timing), 1};
        else
            continue;
        starts_ns[kept++] = timing->start_ns;
    }
    size_t warm = find_warm_up(series, kept);
    return warm ? starts_ns[warm] : 0;
}

/* Calls that did no more than the later ones, but had to wait for a CPU, are just slow. */
static bool was_only_starved(const struct timing *timings, size_t count, uint64_t steady_from_ns,
                             double period_s) {
    struct {
        double calls, wall_s, busy_s, queued_s;
    } sums[2] = {0}, *warm = &sums[0], *steady = &sums[1];
    for (const struct timing *timing = timings; timing < timings + count; timing++) {
        size_t which = timing->start_ns >= steady_from_ns;
        sums[which].calls += timing->tally ? (double)timing->tally->calls : 1;
        sums[which].wall_s += ns_seconds(timing->tally ? timing->tally->total_ns : length_of(timing));
        sums[which].busy_s += timing->busy_s;
        sums[which].queued_s += timing->queued_s;
    }
    double scale = warm->calls / GREATER(steady->calls, 1), extra_s = warm->wall_s - scale * steady->wall_s;
    return extra_s > ENOUGH_PERIODS * period_s && warm->queued_s > 0.25 * extra_s &&
           warm->busy_s - scale * steady->busy_s < 0.15 * extra_s;
}

/* A busy machine can seem to prolong a warm-up. Then the search is made again, up to where it seemed to end.
 */
static uint64_t find_true_steady_start(const struct timing *timings, size_t count, double period_s) {
    uint64_t steady_from_ns = find_steady_start(timings, count);
    size_t warm = steady_from_ns ? count_at_most(timings, count, sizeof *timings, steady_from_ns - 1) : 0;
    if (warm && was_only_starved(timings + warm / 2, count - warm / 2, steady_from_ns, period_s))
        steady_from_ns = find_steady_start(timings, count = warm);
    return was_only_starved(timings, count, steady_from_ns, period_s) ? 0 : steady_from_ns;
}

static void group_one_stage(struct stage_map *map, const struct timing *timings, size_t count) {
    struct mapped_stage *stage = &map->stages.items[timings->stage];
    stage->steady_from_ns = find_true_steady_start(timings, count, ns_seconds(map->period_ns));
    struct durations durations = {0};
    for (const struct timing *timing = timings; timing < timings + count; timing++)
        if (timing->start_ns >= stage->steady_from_ns)
            add_timing(&durations, timing);
    durations_sort(&durations);
    double slow_ns = GREATER(durations_quantile(&durations, 0.95), 1.2 * durations_quantile(&durations, 0.5));
    /* A sample itself stretches a brief call, and only long ones are sure to be stored. */
    slow_ns = GREATER(slow_ns, stage->is_tallied ? (double)ALWAYS_STORED_NS
                                                 : durations_quantile(&durations, 0.5) + 1e5);
    for (const struct timing *timing = timings; timing < timings + count; timing++)
        if (timing->call)
            timing->call->group = timing->start_ns < stage->steady_from_ns ? GROUP_WARM_UP
                                  : (double)length_of(timing) > slow_ns    ? GROUP_SLOW
                                                                           : GROUP_USUAL;
    ARRAY_FREE(durations.lengths);
}

void group_calls(const struct capture *capture, struct stage_map *map) {
    AUTO_FREE struct running_sum *sums = NEW_ARRAY(struct running_sum, map->samples.count + 1);
    for (size_t i = 0; i < map->samples.count; i++) {
        const struct mapped_sample *sample = &map->samples.items[i];
        sums[i + 1] = (struct running_sum){sums[i].busy_s + sample->busy_s,
                                           sums[i].queued_s + (sample->seconds - sample->busy_s)};
    }
    ARRAY(struct timing) timings = {0};
    ARRAY_EACH (call, map->calls)
        if (!call->is_recursive && !call->ending)
            ARRAY_PUSH(timings, time_call(map, sums, call));
    ARRAY_EACH (frame, map->frames)
        ARRAY_PUSH(timings, time_call(map, sums, frame));
    ARRAY_EACH (tally, capture->stage_tallies) {
        uint32_t stage = map_id(&map->by_capture_id, tally->stage);
        if (stage && tally->calls)
            ARRAY_PUSH(timings, (struct timing){tally->start_ns, stage, .tally = tally});
    }
    ARRAY_SORT(timings, compare_by_stage);
    for (size_t first = 0, end = 0; first < timings.count; first = end) {
        while (end < timings.count && timings.items[end].stage == timings.items[first].stage)
            end++;
        group_one_stage(map, timings.items + first, end - first);
    }
    ARRAY_FREE(timings);
}
