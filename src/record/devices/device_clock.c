#include "record/devices/device_clock.h"

#include "base/clock.h"

#define COARSEST_TICK MILLISECOND

static bool is_before(uint64_t one, uint64_t other) {
    return (int64_t)(one - other) < 0;
}

bool device_clock_convert(struct device_clock *clock, struct host_times host, struct device_stamps *stamps) {
    uint64_t longest = elapsed_ns(host.called_ns, host.seen_ns);
    longest += longest / 100 + COARSEST_TICK;
    if (!stamps->started || stamps->ended < stamps->started || stamps->ended - stamps->started > longest)
        return false;
    /* A driver with no clock may give the same small numbers for every command. */
    bool stands_still =
        stamps->ended == clock->latest_end && host.called_ns > clock->latest_seen_ns + COARSEST_TICK;
    if (stamps->ended < MICROSECOND || stands_still)
        return false;
    clock->latest_end = stamps->ended;
    clock->latest_seen_ns = host.seen_ns;
    /* Some drivers stamp only the start and the end, or take the others from another clock. */
    bool has_queued = stamps->queued <= stamps->started && stamps->ended - stamps->queued <= longest;
    bool has_submitted =
        has_queued && stamps->submitted >= stamps->queued && stamps->submitted <= stamps->started;
    uint64_t least = host.called_ns - (has_queued ? stamps->queued : stamps->started),
             most = host.seen_ns - stamps->ended;
    if (has_queued && is_before(host.returned_ns - stamps->queued, most))
        most = host.returned_ns - stamps->queued;
    if (!clock->is_set || is_before(clock->offset, least))
        clock->offset = least;
    if (is_before(most, clock->offset))
        clock->offset = is_before(most, least) ? least : most;
    clock->is_set = true;
    *stamps = (struct device_stamps){has_queued ? stamps->queued + clock->offset : host.called_ns,
                                     (has_submitted ? stamps->submitted : stamps->started) + clock->offset,
                                     stamps->started + clock->offset, stamps->ended + clock->offset};
    return true;
}
