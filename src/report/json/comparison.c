#include "report/json/comparison.h"

enum { SCHEMA = 1 };

void put_remarks(struct json *json, const char *key, const struct remarks *remarks) {
    json_open(json, key, '[');
    ARRAY_EACH (remark, *remarks) {
        json_open(json, NULL, '{');
        json_text(json, "kind", remark->kind);
        json_text(json, "message", remark->message);
        json_close(json, '}');
    }
    json_close(json, ']');
}

static void put_ratio_fields(struct json *json, const struct ratio *ratio, bool is_time) {
    json_number(json, "before_s", is_time ? ratio->before : NAN);
    json_number(json, "after_s", is_time ? ratio->after : NAN);
    if (!is_time) {
        json_number(json, "before", profile_count(ratio->before));
        json_number(json, "after", profile_count(ratio->after));
    }
    json_number(json, "ratio", ratio->value);
    json_number(json, "low", ratio->low);
    json_number(json, "high", ratio->high);
    json_text(json, "verdict", change_name(ratio->change));
}

static void put_ratio(struct json *json, const char *key, const struct ratio *ratio, bool is_time) {
    json_open(json, key, '{');
    put_ratio_fields(json, ratio, is_time);
    json_close(json, '}');
}

static void put_rows(struct json *json, const char *key, const struct comparison *comparison,
                     const struct compared_rows *rows) {
    bool is_time = !comparison->sides->unit;
    json_open(json, key, '[');
    ARRAY_EACH (row, *rows) {
        json_open(json, NULL, '{');
        json_text(json, "name", row->name);
        json_text(json, "before_name", row->before_name);
        json_text(json, "matched", match_basis_name(row->match.basis));
        put_ratio_fields(json, &row->time, is_time);
        if (rows == &comparison->functions)
            put_ratio(json, "self", &row->self, is_time);
        if (rows == &comparison->stages) {
            put_ratio(json, "elapsed", &row->elapsed, is_time);
            json_number(json, "before_device_s", row->device_s[BEFORE]);
            json_number(json, "after_device_s", row->device_s[AFTER]);
        }
        json_close(json, '}');
    }
    json_close(json, ']');
}

static void put_side(struct json *json, const char *key, const struct series *series, size_t rounds) {
    json_open(json, key, '{');
    json_text(json, "command", series->command);
    json_text(json, "file", series->file);
    json_text(json, "engine", series->engine);
    json_number(json, "exit_status", series->has_exit_status ? (double)series->exit_status : NAN);
    json_number(json, "working_threads", series->is_imported ? NAN : (double)series_working_threads(series));
    json_open(json, "wall_s", '[');
    for (size_t i = 0; i < rounds; i++)
        json_number(json, NULL, series->runs.items[i].wall_s);
    json_close(json, ']');
    json_close(json, '}');
}

static void put_parts(struct json *json, const struct comparison *comparison) {
    json_open(json, "main_thread", '[');
    for (size_t part = 0; part < PART_COUNT; part++) {
        if (comparison->parts[part].before + comparison->parts[part].after <= 0)
            continue;
        json_open(json, NULL, '{');
        json_text(json, "name", part_name(part));
        put_ratio_fields(json, &comparison->parts[part], true);
        json_close(json, '}');
    }
    json_close(json, ']');
}

static void put_finding_changes(struct json *json, const struct comparison *comparison) {
    json_open(json, "findings", '[');
    ARRAY_EACH (change, comparison->findings) {
        json_open(json, NULL, '{');
        json_text(json, "cause", change->finding->cause_name);
        json_text(json, "function", change->function);
        json_text(json, "change", change->side == BEFORE ? "went" : "appeared");
        json_number(json, "share", change->share);
        json_close(json, '}');
    }
    json_close(json, ']');
}

static void start_document(struct json *json, size_t rounds, enum trials_end end) {
    json_open(json, NULL, '{');
    json_count(json, "schema", SCHEMA);
    json_count(json, "rounds", rounds);
    json_text(json, "ended", trials_end_name(end));
}

void json_comparison(const struct comparison *comparison, struct gate gate, struct buffer *text) {
    struct json json = {text};
    start_document(&json, comparison->rounds, comparison->end);
    json_text(&json, "unit", comparison->sides->unit);
    put_side(&json, "before", &comparison->sides[BEFORE], comparison->rounds);
    put_side(&json, "after", &comparison->sides[AFTER], comparison->rounds);
    put_ratio(&json, "wall", &comparison->wall, true);
    put_ratio(&json, "cpu", &comparison->cpu, !comparison->sides->unit);
    put_parts(&json, comparison);
    put_rows(&json, "stages", comparison, &comparison->stages);
    put_rows(&json, "functions", comparison, &comparison->functions);
    put_rows(&json, "opencl", comparison, &comparison->device_totals);
    put_rows(&json, "kernels", comparison, &comparison->kernels);
    put_finding_changes(&json, comparison);
    put_remarks(&json, "explanations", &comparison->explanations);
    put_remarks(&json, "warnings", &comparison->warnings);
    json_number(&json, "fail_above", gate.is_set ? gate.limit : NAN);
    json_bool(&json, "failed", gate.is_tripped);
    json_close(&json, '}');
}

void put_swept_time(struct json *json, const struct swept_time *time) {
    json_number(json, "wall_s", time->time.after);
    json_number(json, "speedup", time->speedup);
    json_number(json, "speedup_low", 1 / time->time.high);
    json_number(json, "speedup_high", 1 / time->time.low);
    json_number(json, "efficiency", time->efficiency);
    json_bool(json, "as_good_as_best", time->is_as_good);
}

static void put_setting(struct json *json, const struct sweep *sweep, size_t index) {
    const struct setting *setting = &sweep->settings[index];
    json_open(json, NULL, '{');
    json_text(json, "value", setting->value);
    put_swept_time(json, &sweep->rows.items->times[index]);
    json_number(json, "cpu_s", setting->cpu_s);
    json_count(json, "working_threads", setting->threads_seen);
    if (sweep->variable)
        json_null(json, "obeyed");
    else
        json_bool(json, "obeyed", setting->is_obeyed);
    json_open(json, "stages", '[');
    for (const struct swept_row *row = sweep->rows.items + 1; row < sweep->rows.items + sweep->rows.count;
         row++) {
        if (isnan(row->times[index].time.after))
            continue;
        json_open(json, NULL, '{');
        json_text(json, "name", row->name);
        put_swept_time(json, &row->times[index]);
        json_close(json, '}');
    }
    json_close(json, ']');
    json_close(json, '}');
}

static void put_outcome(struct json *json, const struct sweep *sweep, const struct swept_row *row) {
    json_text(json, "best", sweep->settings[row->best].value);
    json_text(json, "limit", scaling_limit_name(row->limit));
    json_text(json, "limited_at", row->limit ? sweep->settings[row->limited_at].value : NULL);
    json_text(json, "evidence", row->evidence);
}

void json_sweep(const struct sweep *sweep, struct buffer *text) {
    struct json json = {text};
    start_document(&json, sweep->rounds, sweep->end);
    json_text(&json, "variable", sweep->variable);
    json_open(&json, "settings", '[');
    for (size_t i = 0; i < sweep->count; i++)
        put_setting(&json, sweep, i);
    json_close(&json, ']');
    put_outcome(&json, sweep, sweep->rows.items);
    json_open(&json, "stages", '[');
    for (const struct swept_row *row = sweep->rows.items + 1; row < sweep->rows.items + sweep->rows.count;
         row++) {
        json_open(&json, NULL, '{');
        json_text(&json, "name", row->name);
        put_outcome(&json, sweep, row);
        json_close(&json, '}');
    }
    json_close(&json, ']');
    put_remarks(&json, "warnings", &sweep->warnings);
    json_close(&json, '}');
}
