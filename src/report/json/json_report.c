#include "report/json/json_report.h"

#include "profile/ranking.h"
#include "report/json/ledger.h"

#include <math.h>

enum { SCHEMA = 1 };

static const char *unless_empty(const char *text) {
    return *text ? text : NULL;
}

static void put_cost(struct json *json, const struct cost *cost) {
    json_number(json, "self_cpu_s", cost->self_s);
    json_number(json, "total_cpu_s", cost->total_s);
    json_number(json, "total_wait_s", cost->total_wait_s);
}

static void put_run(struct json *json, const struct profile_run *run) {
    json_open(json, "run", '{');
    json_open(json, "command", '[');
    ARRAY_EACH (word, run->command)
        json_text(json, NULL, *word);
    json_close(json, ']');
    json_text(json, "engine", run->engine);
    json_number(json, "wall_s", run->wall_s);
    json_number(json, "cpu_s", run->cpu_s);
    json_number(json, "paused_s", run->paused_s);
    json_count(json, "samples", run->samples);
    json_count(json, "lost_samples", run->lost_samples);
    json_number(json, "rate_hz", run->rate_hz);
    json_number(json, "overhead_s", run->overhead_s < 0 ? NAN : run->overhead_s);
    json_number(json, "complete_stacks", run->complete_stacks);
    json_number(json, "repaired_stacks", run->repaired_stacks);
    json_bool(json, "finished", run->is_finished);
    json_number(json, "exit_status", run->has_exit_status ? (double)run->exit_status : NAN);
    json_number(json, "recorder_cpu_s", run->recorder_peak_bytes ? run->recorder_cpu_s : NAN);
    json_number(json, "recorder_peak_bytes",
                run->recorder_peak_bytes ? (double)run->recorder_peak_bytes : NAN);
    json_close(json, '}');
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

static void put_functions(struct json *json, const struct profile *profile) {
    AUTO_RANKING ranking = rank_functions(profile, BY_TOTAL);
    json_open(json, "functions", '[');
    ARRAY_EACH (ranked, ranking) {
        const struct profile_function *function = &profile->functions.items[ranked->id];
        json_open(json, NULL, '{');
        json_text(json, "name", function->name);
        json_text(json, "module", profile->modules.items[function->module].name);
        put_cost(json, &function->cost);

        json_number(json, "error_s",
                    profile_error_s(profile, function->cost.total_s, function->cost.total_samples));
        json_null(json, "calls");
        json_text(json, "file", unless_empty(function->file));
        bool has_host = function->kind != FUNCTION_KIND_NAMED && function->host;
        json_text(json, "runs_under", has_host ? profile->functions.items[function->host].name : NULL);
        json_number(json, "runs_under_share", has_host ? function->host_share : NAN);
        put_event_costs(json, profile, ranked->id);
        json_close(json, '}');
    }
    json_close(json, ']');
}

static void put_lines(struct json *json, const struct profile *profile) {
    AUTO_RANKING ranking = rank_lines(profile);
    json_open(json, "lines", '[');
    ARRAY_EACH (ranked, ranking) {
        const struct profile_line *line = &profile->lines.items[ranked->id];
        json_open(json, NULL, '{');
        json_text(json, "file", line->file);
        json_count(json, "line", line->number);
        json_text(json, "function", profile->functions.items[line->function].name);
        put_cost(json, &line->cost);
        json_text(json, "source", unless_empty(line->source));
        json_close(json, '}');
    }
    json_close(json, ']');
}

static void put_modules(struct json *json, const struct profile *profile) {
    AUTO_RANKING ranking = rank_modules(profile);
    json_open(json, "modules", '[');
    ARRAY_EACH (ranked, ranking) {
        const struct profile_module *module = &profile->modules.items[ranked->id];
        json_open(json, NULL, '{');
        json_text(json, "name", module->name);
        json_text(json, "path", unless_empty(module->path));
        put_cost(json, &module->cost);
        json_close(json, '}');
    }
    json_close(json, ']');
}

static void put_warnings(struct json *json, const struct profile *profile) {
    json_open(json, "warnings", '[');
    ARRAY_EACH (warning, profile->warnings) {
        json_open(json, NULL, '{');
        json_text(json, "kind", warning->kind);
        json_text(json, "message", warning->message);
        json_close(json, '}');
    }
    json_close(json, ']');
}

void json_report(const struct profile *profile, struct buffer *text) {
    struct json json = {text};
    json_open(&json, NULL, '{');
    json_count(&json, "schema", SCHEMA);
    put_run(&json, &profile->run);
    put_threads(&json, profile);
    put_functions(&json, profile);
    put_lines(&json, profile);
    put_modules(&json, profile);
    put_waits(&json, profile);
    put_system_calls(&json, profile);
    put_events(&json, profile);
    put_timeline(&json, profile);
    put_warnings(&json, profile);
    json_close(&json, '}');
}
