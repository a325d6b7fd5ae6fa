#include "report/json/ledger.h"

#include "base/clock.h"
#include "profile/ranking.h"
#include "profile/terms.h"
#include "report/json/code.h"

#include <math.h>

void put_blocked(struct json *json, const struct profile *profile, const double state_s[STATE_COUNT]) {
    json_open(json, "blocked", '{');
    for (enum thread_state state = STATE_BLOCKED; state < STATE_COUNT; state++)
        json_number(json, state_name(state), known_wall_s(profile, state_s[state]));
    json_close(json, '}');
}

void put_threads(struct json *json, const struct profile *profile) {
    AUTO_RANKING ranking = rank_threads(profile);
    json_open(json, "threads", '[');
    ARRAY_EACH (ranked, ranking) {
        const struct profile_thread *thread = &profile->threads.items[ranked->id];
        json_open(json, NULL, '{');
        json_count(json, "pid", thread->pid);
        json_count(json, "tid", thread->tid);
        json_text(json, "name", thread->name);
        json_number(json, "wall_s", known_wall_s(profile, thread->wall_s));
        json_number(json, "user_s", known_cpu_s(profile, thread->state_s[STATE_USER]));
        json_number(json, "kernel_s",
                    known_cpu_s(profile, known_kernel_s(profile, thread->state_s[STATE_KERNEL])));
        json_number(json, "runnable_s", known_wall_s(profile, thread->runnable_s));
        json_number(json, "blocked_s", known_wall_s(profile, thread->blocked_s));
        put_blocked(json, profile, thread->state_s);
        put_count_of_unit(json, profile, "total", thread->cpu_s);
        json_close(json, '}');
    }
    json_close(json, ']');
}

static void put_place(struct json *json, const struct profile *profile, uint32_t id) {
    const struct profile_line *line = &profile->lines.items[id];
    json_text(json, "function", id ? profile->functions.items[line->function].name : NULL);
    put_file_and_line(json, line->number ? line->file : "", line->number);
}

void put_waits(struct json *json, const struct profile *profile) {
    AUTO_RANKING ranking = rank_waits(profile, false);
    json_open(json, "waits", '[');
    ARRAY_EACH (ranked, ranking) {
        const struct profile_wait *wait = &profile->waits.items[ranked->id];
        json_open(json, NULL, '{');
        json_text(json, "kind", state_name(wait->state));
        put_place(json, profile, wait->line);
        json_text(json, "system_call", profile->functions.items[wait->system_call].call_name);
        json_number(json, "blocked_s", wait->seconds);
        json_close(json, '}');
    }
    json_close(json, ']');
}

void put_python(struct json *json, const struct profile *profile) {
    const struct profile_python *python = &profile->python;
    if (!python->version) {
        json_null(json, "python");
        return;
    }
    AUTO_FREE char *version = format_text("%u.%u", python->version >> 24, python->version >> 16 & 255);
    json_open(json, "python", '{');
    json_text(json, "version", version);
    json_count(json, "dropped_frames", python->dropped_frames);
    json_count(json, "unknown_stacks", python->unknown_stacks);
    json_open(json, "gil_holders", '[');
    ARRAY_EACH (holder, python->gil_holders) {
        json_open(json, NULL, '{');
        json_number(json, "tid", holder->tid ? (double)holder->tid : NAN);
        put_place(json, profile, holder->line);
        json_number(json, "others_waited_s", holder->wait_s);
        json_close(json, '}');
    }
    json_close(json, ']');
    json_close(json, '}');
}

void put_system_calls(struct json *json, const struct profile *profile) {
    AUTO_RANKING ranking = rank_system_calls(profile);
    json_open(json, "system_calls", '[');
    ARRAY_EACH (ranked, ranking) {
        const struct profile_function *call = &profile->functions.items[ranked->id];
        json_open(json, NULL, '{');
        json_text(json, "name", call->call_name);
        json_number(json, "cpu_s", known_cpu_s(profile, call->cost.total_s));
        put_count_of_unit(json, profile, "total", call->cost.total_s);
        json_number(json, "blocked_s", known_wall_s(profile, call->blocked_s));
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
        for (enum counter_kind kind = 0; kind < COUNTER_KIND_COUNT; kind++)
            if (gauge_name(kind))
                json_number(json, gauge_name(kind), gauge_value(moment, kind));
        json_close(json, '}');
    }
    json_close(json, ']');
}
