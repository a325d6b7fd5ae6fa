#include "profile/life.h"

#include "base/clock.h"

size_t records_before(const struct capture_lane *lane, uint64_t time_ns) {
    size_t low = 0, high = lane->ledger.count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (lane->ledger.items[middle].time_ns < time_ns)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

struct life life_of(const struct capture_lane *lane, double sampled_ns, uint64_t last_sample_ns) {
    struct life life = {lane->record.start_ns, lane->end.time_ns, {.cpu_ns = lane->end.cpu_ns}};
    if (lane->ledger.count) {
        const struct ledger_record *first = lane->ledger.items;
        life.totals = lane->ledger.items[lane->ledger.count - 1];
        /* A thread that was found late shows by its counts how long it had lived. */
        life.start_ns = LESSER(life.start_ns, elapsed_ns(first->cpu_ns + first->runnable_ns, first->time_ns));
    }
    if (!lane->end.lane) /* the capture ends first */
        life.end_ns = GREATER(life.totals.time_ns, last_sample_ns);
    if (!lane->end.lane || !life.totals.cpu_ns)
        life.totals.cpu_ns = GREATER(life.totals.cpu_ns, (uint64_t)LESSER(sampled_ns, 1e18));
    life.end_ns = GREATER(life.end_ns, life.start_ns + life.totals.cpu_ns);
    return life;
}

struct counts counts_at(const struct capture_lane *lane, const struct life *life, uint64_t time_ns) {
    if (time_ns >= life->end_ns || time_ns <= life->start_ns)
        return time_ns >= life->end_ns
                   ? (struct counts){(double)life->totals.cpu_ns, (double)life->totals.runnable_ns}
                   : (struct counts){0};
    size_t count = records_before(lane, time_ns);
    struct ledger_record before =
        count ? lane->ledger.items[count - 1] : (struct ledger_record){.time_ns = life->start_ns};
    struct ledger_record after = count < lane->ledger.count ? lane->ledger.items[count] : life->totals;
    uint64_t after_ns = count < lane->ledger.count ? after.time_ns : life->end_ns;
    double part = (double)(time_ns - before.time_ns) / (double)(after_ns - before.time_ns);
    return (struct counts){(double)before.cpu_ns + part * ((double)after.cpu_ns - (double)before.cpu_ns),
                           (double)before.runnable_ns +
                               part * ((double)after.runnable_ns - (double)before.runnable_ns)};
}
