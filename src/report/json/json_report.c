#include "report/json/json_report.h"

#include "profile/ranking.h"
#include "report/json/code.h"
#include "report/json/devices.h"
#include "report/json/findings.h"
#include "report/json/gles.h"
#include "report/json/ledger.h"
#include "report/json/ranks.h"
#include "report/json/stages.h"

#include <math.h>

enum { SCHEMA = 1 };

void put_run(struct json *json, const struct profile *profile) {
    const struct profile_run *run = &profile->run;
    bool is_imported = profile_is_imported(profile), judges_stacks = !(run->flags & RUN_STACKS_AS_GIVEN);
    json_open(json, "run", '{');
    json_open(json, "command", '[');
    ARRAY_EACH (word, run->command)
        json_text(json, NULL, *word);
    json_close(json, ']');
    json_text(json, "engine", run->engine);
    json_number(json, "wall_s", is_imported && run->wall_s == 0 ? NAN : run->wall_s);
    json_number(json, "cpu_s", known_cpu_s(profile, run->cpu_s));
    if (is_imported) {
        json_bool(json, "imported", true);
        json_text(json, "unit", run->unit);
        put_count_of_unit(json, profile, "total", run->cpu_s);
    }
    json_number(json, "paused_s", known_wall_s(profile, run->paused_s));
    if (lacks_samples(profile))
        json_null(json, "samples");
    else
        json_count(json, "samples", run->samples);
    json_count(json, "lost_samples", run->lost_samples);
    json_count(json, "skipped_samples", run->skipped_samples);
    json_number(json, "rate_hz", lacks_samples(profile) ? NAN : known_cpu_s(profile, run->rate_hz));
    json_number(json, "overhead_s", run->overhead_s < 0 ? NAN : run->overhead_s);
    json_number(json, "complete_stacks", judges_stacks ? run->complete_stacks : NAN);
    json_number(json, "repaired_stacks", judges_stacks ? run->repaired_stacks : NAN);
    json_bool(json, "finished", run->is_finished);
    json_number(json, "exit_status", run->has_exit_status ? (double)run->exit_status : NAN);
    json_number(json, "recorder_cpu_s", run->recorder_peak_bytes ? run->recorder_cpu_s : NAN);
    json_number(json, "recorder_peak_bytes",
                run->recorder_peak_bytes ? (double)run->recorder_peak_bytes : NAN);
    json_close(json, '}');
}

static void put_functions(struct json *json, const struct profile *profile) {
    AUTO_RANKING ranking = rank_functions(profile, BY_TOTAL);
    json_open(json, "functions", '[');
    ARRAY_EACH (ranked, ranking)
        put_function(json, profile, ranked->id, NULL);
    json_close(json, ']');
}

static void put_lines(struct json *json, const struct profile *profile) {
    AUTO_RANKING ranking = rank_lines(profile);
    json_open(json, "lines", '[');
    ARRAY_EACH (ranked, ranking)
        put_line(json, profile, ranked->id, &profile->lines.items[ranked->id].cost);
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
        put_cost(json, profile, &module->cost);
        json_close(json, '}');
    }
    json_close(json, ']');
}

void put_warnings(struct json *json, const struct profile *profile) {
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
    put_run(&json, profile);
    put_ranks(&json, profile);
    put_threads(&json, profile);
    put_findings(&json, profile);
    put_stages(&json, profile);
    put_frames(&json, profile);
    put_functions(&json, profile);
    put_lines(&json, profile);
    put_modules(&json, profile);
    put_waits(&json, profile);
    put_python(&json, profile);
    put_opencl(&json, profile);
    put_gl(&json, profile, (struct gl_extras){0});
    put_system_calls(&json, profile);
    put_events(&json, profile);
    put_timeline(&json, profile);
    put_warnings(&json, profile);
    json_close(&json, '}');
}
