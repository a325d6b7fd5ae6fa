#include "profile/stages/call_times.h"

#include "base/clock.h"
#include "profile/stages/durations.h"
#include "profile/stages/tally_shares.h"

static bool is_selected_time(const struct stage_costs *costs, uint64_t time_ns) {
    return time_ns >= costs->accounts->filter.from_ns && time_ns < costs->accounts->filter.to_ns;
}

static bool is_selected_lane(const struct stage_costs *costs, uint32_t lane) {
    return !costs->accounts->filter.thread || costs->accounts->lanes[lane].is_selected;
}

bool is_selected_call(const struct stage_costs *costs, const struct mapped_call *call) {
    return is_selected_lane(costs, call->lane) && is_selected_time(costs, call->end_ns) &&
           is_selected_context(costs, call->context);
}

static void list_call(struct stage_costs *costs, const struct mapped_call *call, uint64_t selected_ns) {
    const struct lane_account *account = &costs->accounts->lanes[call->lane];
    uint64_t start_ns = GREATER(call->start_ns, costs->accounts->filter.from_ns);
    bool is_frame = costs->profile->stages.items[call->stage].source == SOURCE_FRAME;
    ARRAY_PUSH(costs->profile->stage_calls,
               (struct stage_span){start_ns, start_ns + selected_ns, call->stage,
                                   account->is_selected ? account->thread : NO_THREAD,
                                   is_frame ? SPAN_FRAME : SPAN_CALL, call->group, call->is_recursive,
                                   call->ending, call->end_ns - call->start_ns});
}

static void add_call(struct stage_costs *costs, const struct mapped_call *call, struct durations *durations) {
    struct profile_stage *stage = &costs->profile->stages.items[call->stage];
    struct profile_filter filter = costs->accounts->filter;
    uint64_t length_ns = call->end_ns - call->start_ns;
    uint64_t selected_ns =
        elapsed_ns(GREATER(call->start_ns, filter.from_ns), LESSER(call->end_ns, filter.to_ns));
    if (!is_selected_lane(costs, call->lane) || !is_selected_context(costs, call->context) ||
        (!selected_ns && !is_selected_time(costs, call->end_ns)))
        return;
    count_stage_thread(costs, call->stage, call->lane);
    if (filter.lists_stage_calls)
        list_call(costs, call, selected_ns);
    stage->wall_s += call->is_recursive ? 0 : ns_seconds(selected_ns);
    struct call_times *times = &stage->times;
    times->calls++;
    if (call->is_recursive)
        return;
    times->groups[call->group].calls++;
    times->groups[call->group].wall_s += ns_seconds(selected_ns);
    if (call->group == GROUP_WARM_UP || call->ending)
        return;
    durations_add(&durations[call->stage], length_ns, 1);
    if (ns_seconds(length_ns) > times->slowest_s) {
        times->slowest_s = ns_seconds(length_ns);
        times->slowest_at_s = ns_seconds(call->start_ns);
    }
}

static uint64_t part_of(uint64_t count, double share) {
    return share < 1 ? (uint64_t)(share * (double)count + 0.5) : count;
}

static void list_tally(struct stage_costs *costs, const struct stage_tally_record *tally, uint32_t stage,
                       double share, bool is_warm_up) {
    const struct lane_account *account = &costs->accounts->lanes[lane_index(costs->capture, tally->lane)];
    struct profile_filter filter = costs->accounts->filter;
    struct listed_tally listed = {GREATER(tally->start_ns, filter.from_ns),
                                  LESSER(tally->time_ns, filter.to_ns),
                                  stage,
                                  account->is_selected ? account->thread : NO_THREAD,
                                  part_of(tally->calls + tally->untimed_calls, share),
                                  share * ns_seconds(tally->total_ns),
                                  is_warm_up};
    durations_add_tally(&listed.durations, tally, share);
    ARRAY_PUSH(costs->profile->tallies, listed);
}

static void add_tally(struct stage_costs *costs, const struct stage_tally_record *tally,
                      struct tally_share selected, struct durations *durations) {
    uint32_t id = map_id(&costs->map.by_capture_id, tally->stage),
             lane = lane_index(costs->capture, tally->lane);
    struct profile_stage *stage = &costs->profile->stages.items[id];
    struct call_times *times = &stage->times;
    if (!id || is_sampled_source(stage->source) || !is_selected_lane(costs, lane))
        return;
    times->is_prorated |= selected.is_estimated;
    times->lacks_count |= selected.is_by_parent;
    if (selected.share == 0)
        return;
    count_stage_thread(costs, id, lane);
    bool is_warm_up = tally->start_ns < costs->map.stages.items[id].steady_from_ns;
    struct group_of_calls *group = &times->groups[is_warm_up ? GROUP_WARM_UP : GROUP_USUAL];
    stage->wall_s += selected.share * ns_seconds(tally->total_ns);
    times->calls += part_of(tally->calls + tally->untimed_calls, selected.share);
    group->calls += part_of(tally->calls, selected.share);
    group->wall_s += selected.share * ns_seconds(tally->total_ns);
    times->are_from_specimens |= tally->calls > 0;
    if (costs->accounts->filter.lists_stage_calls)
        list_tally(costs, tally, id, selected.share, is_warm_up);
    if (is_warm_up)
        return;
    durations_add_tally(&durations[id], tally, selected.share);
    if (selected.share == 1 && ns_seconds(tally->longest_ns) > times->slowest_s) {
        times->slowest_s = ns_seconds(tally->longest_ns);
        times->slowest_at_s = -1;
    }
}

void add_call_times(struct stage_costs *costs) {
    AUTO_FREE struct durations *durations = NEW_ARRAY(struct durations, costs->map.stages.count);
    ARRAY_EACH (call, costs->map.calls)
        add_call(costs, call, durations);
    ARRAY_EACH (frame, costs->map.frames)
        add_call(costs, frame, durations);
    AUTO_FREE struct tally_share *shares = find_tally_shares(costs);
    for (size_t i = 0; i < costs->capture->stage_tallies.count; i++)
        add_tally(costs, &costs->capture->stage_tallies.items[i], shares[i], durations);
    for (size_t id = 0; id < costs->map.stages.count; id++) {
        struct call_times *times = &costs->profile->stages.items[id].times;
        durations_sort(&durations[id]);
        times->has_percentiles = durations[id].calls > 0 && !times->lacks_count;
        times->median_s = durations_quantile(&durations[id], 0.5) / 1e9;
        times->p95_s = durations_quantile(&durations[id], 0.95) / 1e9;
        times->p99_s = durations_quantile(&durations[id], 0.99) / 1e9;
        times->slowest_at_s = times->slowest_s < times->p99_s ? -1 : times->slowest_at_s;
        times->slowest_s = GREATER(times->slowest_s, times->p99_s);
        if (times->lacks_count)
            memset(times->groups, 0, sizeof times->groups);
        ARRAY_FREE(durations[id].lengths);
    }
}
