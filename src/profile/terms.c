#include "profile/terms.h"

#include "base/shell.h"

#include <math.h>

const char *state_name(enum thread_state state) {
    static const char *const names[STATE_COUNT] = {
        [STATE_USER] = "user",     [STATE_KERNEL] = "kernel",    [STATE_RUNNABLE] = "runnable",
        [STATE_BLOCKED] = "other", [STATE_SLEEP] = "sleep",      [STATE_LOCK] = "lock",
        [STATE_JOIN] = "join",     [STATE_FILE] = "file",        [STATE_STREAM] = "pipe-or-network",
        [STATE_PAGING] = "paging", [STATE_STOPPED] = "stopped",  [STATE_GIL] = "gil",
        [STATE_OBJECT] = "object", [STATE_TRANSFER] = "transfer"};
    return names[state];
}

const char *stage_source_name(enum stage_source source) {
    static const char *const names[] = {[SOURCE_MARKED] = "api",
                                        [SOURCE_FUNCTION] = "function",
                                        [SOURCE_TIMER] = "tickmeter",
                                        [SOURCE_REGION] = "function",
                                        [SOURCE_FRAME] = "frame"};
    return is_sampled_source(source) ? "sampled" : names[source];
}

const char *span_kind_name(enum span_kind kind) {
    static const char *const names[] = {
        [SPAN_CALL] = "call", [SPAN_FRAME] = "frame", [SPAN_SAMPLED] = "sampled", [SPAN_BORROWED] = "pool"};
    return names[kind];
}

const char *call_group_name(enum call_group group) {
    return group == GROUP_WARM_UP ? "warm-up" : group == GROUP_SLOW ? "slow" : "usual";
}

const char *function_kind_name(enum function_kind kind) {
    static const char *const names[] = {
        [FUNCTION_KIND_NAMED] = "named",
        [FUNCTION_KIND_STRIPPED] = "stripped",
        [FUNCTION_KIND_KERNEL] = "kernel",
        [FUNCTION_KIND_SYSTEM_CALL] = "system-call",
        [FUNCTION_KIND_INSTRUMENTATION] = "instrumentation",
        [FUNCTION_KIND_WAIT] = "wait",
        [FUNCTION_KIND_CUT] = "cut",
        [FUNCTION_KIND_UNSAMPLED] = "unsampled",
    };
    return names[kind];
}

static const struct {
    const char *name;
    double unit;
} gauges[COUNTER_KIND_COUNT] = {
    [COUNTER_RESIDENT_BYTES] = {"resident_bytes", 1},
    [COUNTER_SWAPPED_BYTES] = {"swapped_bytes", 1},
    [COUNTER_CPU_KHZ] = {"top_cpu_hz", 1e3},
    [COUNTER_CPU_STOLEN_NS] = {"stolen_s", 1e-9},
    [COUNTER_MINOR_FAULTS] = {"minor_faults", 1},
    [COUNTER_MAJOR_FAULTS] = {"major_faults", 1},
    [COUNTER_READ_BYTES] = {"read_bytes", 1},
    [COUNTER_WRITTEN_BYTES] = {"written_bytes", 1},
    [COUNTER_DISK_READ_BYTES] = {"disk_read_bytes", 1},
    [COUNTER_DISK_WRITTEN_BYTES] = {"disk_written_bytes", 1},
    [COUNTER_THROTTLED_NS] = {"throttled_s", 1e-9},
    [COUNTER_READ_CALLS] = {"read_calls", 1},
    [COUNTER_WRITE_CALLS] = {"write_calls", 1},

};

const char *gauge_name(enum counter_kind kind) {
    return gauges[kind].name;
}

double gauge_value(const struct profile_moment *moment, enum counter_kind kind) {
    bool is_unknown =
        (kind == COUNTER_CPU_KHZ || kind == COUNTER_RESIDENT_BYTES) && moment->gauges[kind] == 0;
    return is_unknown ? NAN : moment->gauges[kind] * gauges[kind].unit;
}

char *command_line(const struct profile *profile) {
    struct buffer line = {0};
    ARRAY_EACH (word, profile->run.command) {
        buffer_append(&line, line.count ? " " : "");
        shell_put_word(&line, *word);
    }
    return buffer_release_text(&line);
}

char *stage_path(const struct profile *profile, uint32_t context) {
    ARRAY(uint32_t) stages = {0};
    EACH_LINK (link, profile, context)
        ARRAY_PUSH(stages, link->stage);
    struct buffer path = {0};
    for (size_t i = stages.count; i--;) {
        buffer_append(&path, profile->stages.items[stages.items[i]].name);
        buffer_append(&path, i ? " > " : "");
    }
    ARRAY_FREE(stages);
    return buffer_release_text(&path);
}

char *span_name(const struct profile *profile, const struct stage_span *span) {
    return span->kind == SPAN_FRAME ? copy_text("frame")
                                    : format_text("%s%s", span->kind == SPAN_BORROWED ? "for " : "",
                                                  profile->stages.items[span->stage].name);
}
