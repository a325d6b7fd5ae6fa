#include "record/devices/device_log.h"

enum { ALLOWANCE = 20000, ALLOWANCE_GROWTH = 200 }; /* at once, and then in each second */

void device_log_init(struct recorder *recorder, struct device_log *log) {
    *log = (struct device_log){recorder, .spare_records = ALLOWANCE};
}

void device_log_deinit(struct device_log *log) {
    device_log_flush(log, NEVER);
    map_deinit(&log->open);
}

/* It grows with the run, so that an hour needs only a few thousand records for each key. */
static bool is_too_old(const struct device_log *log, const struct open_record *record, uint64_t time_ns) {
    return elapsed_ns(record->called_ns, time_ns) > 20 * MILLISECOND + log->allowed_at_ns / 1000;
}

static void write_if_done(struct device_log *log, struct open_record *record) {
    if (!record->is_closed || record->holders)
        return;
    uint64_t delay_ns = record->end_ns ? elapsed_ns(record->called_ns, record->start_ns) : 0,
             length_ns = elapsed_ns(record->start_ns, record->end_ns);
    if (record->is_wait) {
        record->wait.delay_ns = delay_ns;
        record->wait.length_ns = length_ns;
        capture_write(log->recorder->writer, RECORD_DEVICE_WAIT, &record->wait);
    } else {
        record->command.delay_ns = delay_ns;
        record->command.length_ns = length_ns;
        capture_write(log->recorder->writer, RECORD_COMMAND, &record->command);
    }
    free(record);
}

static void close_record(struct device_log *log, struct open_record *record) {
    map_remove(&log->open, record->key);
    record->is_closed = true;
    write_if_done(log, record);
}

/* NULL if a new one is due. The parts of one wait always share. */
static struct open_record *find_shared(struct device_log *log, uint64_t key, uint64_t called_ns) {
    uint64_t time_ns = run_time(&log->recorder->clock, called_ns);
    log->spare_records =
        LESSER(log->spare_records + ns_seconds(elapsed_ns(log->allowed_at_ns, time_ns)) * ALLOWANCE_GROWTH,
               ALLOWANCE);
    log->allowed_at_ns = GREATER(log->allowed_at_ns, time_ns);
    struct open_record *record = map_pointer(&log->open, key);
    if (record && ((record->is_wait && record->called_ns == called_ns) ||
                   (log->spare_records < 1 && !is_too_old(log, record, called_ns)))) {
        record->holders++;
        return record;
    }
    if (record)
        close_record(log, record);
    log->spare_records -= log->spare_records >= 1;
    return NULL;
}

/* The moment makes sure that the stage's call around it is stored. */
static struct open_record *start_record(struct device_log *log, uint64_t key, uint64_t lane,
                                        uint64_t called_ns) {
    struct open_record *record = NEW(struct open_record);
    *record = (struct open_record){key, called_ns, NEVER, .holders = 1};
    map_put_pointer(&log->open, key, record);
    ARRAY_PUSH(log->recorder->moments,
               (struct moment){run_time(&log->recorder->clock, called_ns), (uint32_t)lane});
    return record;
}

struct open_record *device_log_command(struct device_log *log, struct command_record like,
                                       uint64_t called_ns) {
    uint64_t key = hash_bytes(0, (uint64_t[]){like.lane, like.stack, like.operation, like.queue, like.flags},
                              5 * sizeof(uint64_t));
    struct open_record *record = find_shared(log, key, called_ns);
    if (!record) {
        record = start_record(log, key, like.lane, called_ns);
        record->command = like;
        record->command.id = ++log->command_count;
        record->command.called_ns = run_time(&log->recorder->clock, called_ns);
    }
    record->command.count++;
    return record;
}

struct open_record *device_log_wait(struct device_log *log, struct device_wait_record like, uint64_t kind,
                                    uint64_t called_ns) {
    uint64_t key = hash_bytes(1, (uint64_t[]){like.lane, like.stack, like.part, kind}, 4 * sizeof(uint64_t));
    struct open_record *record = find_shared(log, key, called_ns);
    if (!record) {
        record = start_record(log, key, like.lane, called_ns);
        record->is_wait = true;
        record->wait = like;
        record->wait.called_ns = run_time(&log->recorder->clock, called_ns);
    }
    record->wait.count += record->end_ns <= called_ns;
    return record;
}

void open_record_cover(struct open_record *record, uint64_t start_ns, uint64_t end_ns) {
    record->start_ns = LESSER(record->start_ns, start_ns);
    record->end_ns = GREATER(record->end_ns, end_ns);
}

void device_log_release(struct device_log *log, struct open_record *record) {
    record->holders--;
    write_if_done(log, record);
}

void device_log_flush(struct device_log *log, uint64_t time_ns) {
    ARRAY(struct open_record *) old = {0};
    struct open_record *record;
    for (size_t position = 0; (record = map_next_pointer(&log->open, &position));)
        if (is_too_old(log, record, time_ns))
            ARRAY_PUSH(old, record);
    ARRAY_EACH (each, old)
        close_record(log, *each);
    ARRAY_FREE(old);
}
