#include "report/json/code.h"
#include "report/json/ranks.h"

#include <math.h>

enum { MOST_CALLERS = 256 };

double known_error_s(const struct profile *profile, const struct cost *cost) {
    bool is_unsampled = profile->run.flags & RUN_HAS_NO_TIMES && !cost->total_samples;
    bool is_guess = has_estimated_totals(profile) && cost->total_s > cost->self_s;
    return is_unsampled || is_guess ? NAN : profile_error_s(profile, cost->total_s, cost->total_samples);
}

void put_count_of_unit(struct json *json, const struct profile *profile, const char *key, double cost_s) {
    double count = profile_count(cost_s);
    if (profile->run.unit)
        json_number(json, key, count >= 1e6 ? round(count) : round(count * NS_PER_COUNT) / NS_PER_COUNT);
}

void put_cost(struct json *json, const struct profile *profile, const struct cost *cost) {
    json_number(json, "self_cpu_s", known_cpu_s(profile, cost->self_s));
    json_number(json, "total_cpu_s", known_cpu_s(profile, cost->total_s));
    json_number(json, "total_wait_s", known_wall_s(profile, cost->total_wait_s));
    put_count_of_unit(json, profile, "self", cost->self_s);
    put_count_of_unit(json, profile, "total", cost->total_s);
}

static void put_event_costs(struct json *json, const struct profile *profile, uint32_t function) {
    if (!profile->events.count)
        return;
    json_open(json, "events", '{');
    ARRAY_EACH (event, profile->events) {
        json_open(json, event->name, '{');
        json_number(json, "self", event->functions[function].self);
        json_number(json, "total", event->functions[function].total);
        json_close(json, '}');
    }
    json_close(json, '}');
    double per_cycle = instructions_per_cycle(profile, function);
    json_number(json, "ipc", per_cycle > 0 ? per_cycle : NAN);
}

void put_function(struct json *json, const struct profile *profile, uint32_t id,
                  const struct cost *within_stage) {
    const struct profile_function *function = &profile->functions.items[id];
    const struct cost *cost = within_stage ? within_stage : &function->cost;
    json_open(json, NULL, '{');
    json_text(json, "name", function->name);
    json_text(json, "module", profile->modules.items[function->module].name);
    put_cost(json, profile, cost);
    json_number(json, "error_s", known_cpu_s(profile, known_error_s(profile, cost)));
    const struct call_count *count = within_stage ? &(struct call_count){0} : &function->calls;
    if (count->is_known)
        json_count(json, "calls", whole_calls(count));
    else
        json_null(json, "calls");
    json_number(json, "per_call_s", count->each_s > 0 ? known_cpu_s(profile, count->each_s) : NAN);
    json_text(json, "file", unless_empty(function->file));
    if (!within_stage) {
        bool has_host = function->kind != FUNCTION_KIND_NAMED && function->host;
        json_text(json, "runs_under", has_host ? profile->functions.items[function->host].name : NULL);
        json_number(json, "runs_under_share", has_host ? function->host_share : NAN);
        put_event_costs(json, profile, id);
        put_spread(json, "across_ranks", profile, &function->spread);
    }
    json_close(json, '}');
}

void put_line(struct json *json, const struct profile *profile, uint32_t id, const struct cost *cost) {
    const struct profile_line *line = &profile->lines.items[id];
    json_open(json, NULL, '{');
    json_text(json, "file", line->file);
    json_count(json, "line", line->number);
    json_text(json, "function", profile->functions.items[line->function].name);
    put_cost(json, profile, cost);
    json_text(json, "source", unless_empty(line->source));
    json_close(json, '}');
}

void put_file_and_line(struct json *json, const char *file, uint32_t number) {
    json_text(json, "file", unless_empty(file));
    json_number(json, "line", number ? (double)number : NAN);
}

void put_callers(struct json *json, const struct profile *profile, uint32_t node) {
    json_open(json, "callers", '[');
    for (size_t count = 0; node && count < MOST_CALLERS && (node = profile->nodes.items[node].parent);
         count++) {
        const struct profile_line *line = &profile->lines.items[profile->nodes.items[node].line];
        json_open(json, NULL, '{');
        json_text(json, "function", profile->functions.items[line->function].name);
        put_file_and_line(json, line->file, line->number);
        json_close(json, '}');
    }
    json_close(json, ']');
}
