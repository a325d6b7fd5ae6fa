#include "report/json/ledger.h"

#include "base/clock.h"
#include "profile/ranking.h"

#include <math.h>

static const char *const wait_kinds[STATE_COUNT] = {
    [STATE_BLOCKED] = "other", [STATE_SLEEP] = "sleep",    [STATE_LOCK] = "lock",
    [STATE_JOIN] = "join",     [STATE_FILE] = "file",      [STATE_STREAM] = "pipe-or-network",
    [STATE_PAGING] = "paging", [STATE_STOPPED] = "stopped"};

void put_threads(struct json *json, const struct profile *profile) {
    AUTO_RANKING ranking = rank_threads(profile);
    json_open(json, "threads", '[');
    ARRAY_EACH (ranked, ranking) {
        const struct profile_thread *thread = &profile->threads.items[ranked->id];
        json_open(json, NULL, '{');
        json_count(json, "pid", thread->pid);
        json_count(json, "tid", thread->tid);
        json_text(json, "name", thread->name);
        json_number(json, "wall_s", thread->wall_s);
        json_number(json, "user_s", thread->state_s[STATE_USER]);
        json_number(json, "kernel_s", thread->state_s[STATE_KERNEL]);
        json_number(json, "runnable_s", thread->runnable_s);
        json_number(json, "blocked_s", thread->blocked_s);
        json_open(json, "blocked", '{');
        for (int state = STATE_BLOCKED; state < STATE_COUNT; state++)
            json_number(json, wait_kinds[state], thread->state_s[state]);
        json_close(json, '}');
        json_close(json, '}');
    }
    json_close(json, ']');
}

void put_waits(struct json *json, const struct profile *profile) {
    AUTO_RANKING ranking = rank_waits(profile, false);
    json_open(json, "waits", '[');
    ARRAY_EACH (ranked, ranking) {
        const struct profile_wait *wait = &profile->waits.items[ranked->id];
        const struct profile_line *line = &profile->lines.items[wait->line];
        json_open(json, NULL, '{');
        json_text(json, "kind", wait_kinds[wait->state]);
        json_text(json, "function", wait->line ? profile->functions.items[line->function].name : NULL);
        json_text(json, "file", line->number ? line->file : NULL);
        json_number(json, "line", line->number ? (double)line->number : NAN);
        json_text(json, "system_call", profile->functions.items[wait->system_call].call_name);
        json_number(json, "blocked_s", wait->seconds);
        json_close(json, '}');
    }
    json_close(json, ']');
}

void put_system_calls(struct json *json, const struct profile *profile) {
    AUTO_RANKING ranking = rank_system_calls(profile);
    json_open(json, "system_calls", '[');
    ARRAY_EACH (ranked, ranking) {
        const struct profile_function *call = &profile->functions.items[ranked->id];
        json_open(json, NULL, '{');
        json_text(json, "name", call->call_name);
        json_number(json, "cpu_s", call->cost.total_s);
        json_number(json, "blocked_s", call->blocked_s);
        json_close(json, '}');
    }
    json_close(json, ']');
}

void put_events(struct json *json, const struct profile *profile) {
    json_open(json, "events", '[');
    ARRAY_EACH (event, profile->events) {
        json_open(json, NULL, '{');
        json_text(json, "name", event->name);
        json_number(json, "count", round(event->count));
        json_bool(json, "estimated", event->is_estimated);
        json_close(json, '}');
    }
    json_close(json, ']');
}

void put_timeline(struct json *json, const struct profile *profile) {
    static const struct {
        const char *key;
        double unit;
    } fields[COUNTER_KIND_COUNT] = {[COUNTER_RESIDENT_BYTES] = {"resident_bytes", 1},
                                    [COUNTER_SWAPPED_BYTES] = {"swapped_bytes", 1},
                                    [COUNTER_CPU_KHZ] = {"top_cpu_hz", 1e3},
                                    [COUNTER_CPU_STOLEN_NS] = {"stolen_s", 1e-9},
                                    [COUNTER_MINOR_FAULTS] = {"minor_faults", 1},
                                    [COUNTER_MAJOR_FAULTS] = {"major_faults", 1},
                                    [COUNTER_READ_BYTES] = {"read_bytes", 1},
                                    [COUNTER_WRITTEN_BYTES] = {"written_bytes", 1},
                                    [COUNTER_DISK_READ_BYTES] = {"disk_read_bytes", 1},
                                    [COUNTER_DISK_WRITTEN_BYTES] = {"disk_written_bytes", 1},
                                    [COUNTER_THROTTLED_NS] = {"throttled_s", 1e-9}};
    json_open(json, "timeline", '[');
    ARRAY_EACH (moment, profile->timeline) {
        json_open(json, NULL, '{');
        json_number(json, "start_s", ns_seconds(moment->start_ns));
        json_number(json, "length_s", moment->length_s);
        json_number(json, "cpu_s", moment->cpu_s);
        json_open(json, "cpu_loads", '[');
        ARRAY_EACH (load, moment->cpu_loads)
            json_number(json, NULL, round(*load * 1000) / 1000);
        json_close(json, ']');
        for (int kind = 0; kind < COUNTER_KIND_COUNT; kind++) {
            bool is_unknown =
                (kind == COUNTER_CPU_KHZ || kind == COUNTER_RESIDENT_BYTES) && moment->gauges[kind] == 0;
            if (fields[kind].key)
                json_number(json, fields[kind].key,
                            is_unknown ? NAN : moment->gauges[kind] * fields[kind].unit);
        }
        json_close(json, '}');
    }
    json_close(json, ']');
}
