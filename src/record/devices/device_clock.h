/* Puts a device's time stamps on our clock.
 *
 * A command is stamped as queued during the call that queues it, and as ended before it is seen to have
 * ended. That bounds the offset between the clocks, anew for each command. The offset is moved only as far as
 * those bounds demand, and so follows any drift. Lengths stay as the device gave them. */
#pragma once
#include <stdbool.h>
#include <stdint.h>

struct device_clock {
    bool is_set;
    uint64_t offset;                     /* to add to a stamp, modulo 2^64 */
    uint64_t latest_end, latest_seen_ns; /* a stamp, and when it was known to be past */
};

struct device_stamps {
    uint64_t queued, submitted, started, ended;
};

struct host_times {
    uint64_t called_ns, returned_ns, seen_ns;
};

/* False, with nothing changed, if they are missing or cannot be true. */
bool device_clock_convert(struct device_clock *clock, struct host_times host, struct device_stamps *stamps);
