#include "profile/stages/tally_shares.h"

#include "base/clock.h"

#define ENOUGH_WITNESSES 10

struct part {
    double all, selected;
};

/* The brief calls that are stored, in a tally's time or of a whole stage. */
struct witnesses {
    struct part calls, sampled, wall_ns;
    uint32_t next; /* the following tally of that lane and stage: an index plus one */
};

static void add_to(struct part *part, double amount, bool is_selected) {
    part->all += amount;
    part->selected += is_selected ? amount : 0;
}

static void add_witness(struct witnesses *witnesses, const struct mapped_call *call, bool is_selected) {
    add_to(&witnesses->calls, 1, is_selected);
    add_to(&witnesses->sampled, call->holds_sample, is_selected);
    add_to(&witnesses->wall_ns, (double)(call->end_ns - call->start_ns), is_selected);
}

/* A lane's calls come in the order of time, as do tallies. `current` is by lane and stage. */
static void hear_call(const struct stage_costs *costs, const struct mapped_call *call, struct map *current,
                      struct witnesses *by_tally, struct witnesses *by_stage) {
    if (call->is_recursive || call->ending)
        return;
    const struct stage_tally_record *tallies = costs->capture->stage_tallies.items;
    struct profile_filter filter = costs->accounts->filter;
    bool is_in_stage = is_selected_context(costs, call->context);
    if (call->end_ns - call->start_ns >= ALWAYS_STORED_NS) {
        add_to(&by_stage[call->stage].calls, 1, is_in_stage);
        return;
    }
    add_witness(&by_stage[call->stage], call, is_in_stage);
    uint32_t position = map_id(current, key_pair(call->lane, call->stage));
    if (!position)
        return;
    while (by_tally[position - 1].next && tallies[position - 1].time_ns < call->end_ns)
        position = by_tally[position - 1].next;
    map_put_id(current, key_pair(call->lane, call->stage), position);
    if (call->end_ns >= tallies[position - 1].start_ns && call->end_ns <= tallies[position - 1].time_ns)
        add_witness(&by_tally[position - 1], call,
                    is_in_stage && call->end_ns >= filter.from_ns && call->end_ns < filter.to_ns);
}

/* Only where a sample fell is the call around it sure to be stored too. */
static double share_in_stage(const struct witnesses *of_stage) {
    const struct part *part =
        of_stage->sampled.all >= ENOUGH_WITNESSES ? &of_stage->sampled : &of_stage->calls;
    return part->all > 0 ? part->selected / part->all : 0;
}

static double share_in_time(const struct stage_tally_record *tally, struct profile_filter filter) {
    if (tally->start_ns >= tally->time_ns)
        return tally->time_ns >= filter.from_ns && tally->time_ns < filter.to_ns;
    return (double)elapsed_ns(GREATER(tally->start_ns, filter.from_ns),
                              LESSER(tally->time_ns, filter.to_ns)) /
           (double)(tally->time_ns - tally->start_ns);
}

/* Samples divide the time of the stored and the tallied calls together. */
static double share_by_samples(const struct stage_tally_record *tally, const struct witnesses *witnesses) {
    double all_ns = witnesses->wall_ns.all + (double)tally->total_ns;
    double selected_ns =
        all_ns * witnesses->sampled.selected / witnesses->sampled.all - witnesses->wall_ns.selected;
    return LESSER(GREATER(selected_ns / (double)tally->total_ns, 0), 1);
}

struct tally_share *find_tally_shares(const struct stage_costs *costs) {
    const struct stage_map *map = &costs->map;
    const struct stage_tally_record *tallies = costs->capture->stage_tallies.items;
    size_t count = costs->capture->stage_tallies.count;
    AUTO_FREE struct witnesses *by_tally = NEW_ARRAY(struct witnesses, count),
                               *by_stage = NEW_ARRAY(struct witnesses, map->stages.count);
    AUTO_MAP current = {0};
    for (size_t i = count; i--;) {
        uint64_t key = key_pair(lane_index(costs->capture, tallies[i].lane),
                                map_id(&map->by_capture_id, tallies[i].stage));
        by_tally[i].next = map_id(&current, key);
        map_put_id(&current, key, (uint32_t)i + 1);
    }
    for (size_t i = 0; i < map->calls.count && count; i++)
        hear_call(costs, &map->calls.items[i], &current, by_tally, by_stage);
    ARRAY_EACH (frame, map->frames)
        hear_call(costs, frame, &current, by_tally, by_stage);
    struct tally_share *shares = NEW_ARRAY(struct tally_share, count);
    for (size_t i = 0; i < count; i++) {
        uint32_t stage = map_id(&map->by_capture_id, tallies[i].stage);
        bool is_whole = !costs->accounts->filter.stage || costs->profile->stages.items[stage].is_selected;
        double in_stage = is_whole ? 1 : share_in_stage(&by_stage[stage]);
        double in_time = share_in_time(&tallies[i], costs->accounts->filter);
        shares[i] = (struct tally_share){in_stage * in_time, in_time > 0 && (!is_whole || in_time < 1),
                                         in_time > 0 && in_stage > 0 && in_stage < 1};
        if (shares[i].share > 0 && shares[i].share < 1 && by_tally[i].sampled.all >= ENOUGH_WITNESSES &&
            tallies[i].total_ns)
            shares[i].share = share_by_samples(&tallies[i], &by_tally[i]);
    }
    return shares;
}
