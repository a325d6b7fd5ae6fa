/* Writes commands and waits to the capture, which stays small however many there are. Each has a record of
 * its own while an allowance lasts. After that, like ones that come close together share one. Sums stay
 * exact. */
#pragma once
#include "record/recorder.h"

/* A record that is still being added to. Its times are CLOCK_MONOTONIC's. */
struct open_record {
    uint64_t key, called_ns, start_ns, end_ns;
    uint32_t holders; /* that will add to it */
    bool is_wait, is_closed;
    union {
        struct command_record command;
        struct device_wait_record wait;
    };
};

struct device_log {
    struct recorder *recorder;
    struct map open; /* by key */
    uint64_t command_count, allowed_at_ns;
    double spare_records;
};

void device_log_init(struct recorder *recorder, struct device_log *log);
void device_log_deinit(struct device_log *log);

/* `like` has what tells records apart. Each result needs device_log_release. */
struct open_record *device_log_command(struct device_log *log, struct command_record like,
                                       uint64_t called_ns);
/* `kind` is the key of the awaited command's record. */
struct open_record *device_log_wait(struct device_log *log, struct device_wait_record like, uint64_t kind,
                                    uint64_t called_ns);
void open_record_cover(struct open_record *record, uint64_t start_ns, uint64_t end_ns);
void device_log_release(struct device_log *log, struct open_record *record);
/* Closes those that are too old to be added to at that time. */
void device_log_flush(struct device_log *log, uint64_t time_ns);
