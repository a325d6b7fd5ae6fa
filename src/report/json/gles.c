#include "report/json/gles.h"

#include "base/clock.h"
#include "report/json/devices.h"

static void put_series(struct json *json, const double *values, double divisor) {
    for (enum gl_series series = 0; series < SERIES_COUNT; series++)
        json_number(json, gl_series_name(series), values[series] / divisor);
}

static void put_frame_row(struct json *json, const struct gl_frames *frames) {
    json_open(json, NULL, '{');
    json_count(json, "frame", frames->number);
    json_count(json, "count", frames->count);
    json_count(json, "pid", frames->pid);
    json_number(json, "start_s", ns_seconds(frames->start_ns));
    json_number(json, "longest_s", frames->longest_s);
    json_bool(json, "captured", frames->flags & GL_FRAME_IS_CAPTURED);
    put_series(json, frames->sums, (double)frames->count);
    json_close(json, '}');
}

static void put_frame_rows(struct json *json, const struct profile_gl *gl, uint64_t row_ns) {
    struct gl_frames row = {0};
    json_open(json, "timeline", '[');
    ARRAY_EACH (frames, gl->frames) {
        if (!frames->count)
            continue;
        if (!row_ns || frames->start_ns / row_ns != row.start_ns / row_ns || frames->pid != row.pid ||
            row.number <= 2 || (frames->flags | row.flags) & GL_FRAME_IS_CAPTURED) {
            if (row.count)
                put_frame_row(json, &row);
            row = *frames;
            continue;
        }
        row.count += frames->count;
        row.longest_s = GREATER(row.longest_s, frames->longest_s);
        for (size_t i = 0; i < SERIES_COUNT; i++)
            row.sums[i] += frames->sums[i];
    }
    if (row.count)
        put_frame_row(json, &row);
    json_close(json, ']');
}

void put_gl_dashboard(struct json *json, const struct profile *profile, uint64_t row_ns) {
    const struct profile_gl *gl = &profile->gl;
    json_text(json, "renderer", gl->renderer);
    json_text(json, "version", gl->version);
    json_count(json, "frames", gl->frame_count);
    for (enum gl_series series = SERIES_GPU_S; series < SERIES_COUNT; series++)
        if (series >= SERIES_DRAWS)
            json_count(json, gl_series_name(series), (uint64_t)LESSER(gl->totals[series], 1e19));
        else if (series != SERIES_CPU_S)
            json_number(json, gl_series_name(series), gl->totals[series]);
    json_bool(json, "lacks_primitives", gl->lacks_primitives);
    json_text(json, "limit", gl_limit_name(gl->limit));
    json_owned_text(json, "limit_words", gl_limit_words(gl));
    json_number(json, "refresh_hz", gl->refresh_hz > 0 ? gl->refresh_hz : NAN);
    json_number(json, "median_s", gl->median_s);
    json_number(json, "p95_s", gl->p95_s);
    json_number(json, "slowest_s", gl->slowest_s);
    json_open(json, "mean", '{');
    put_series(json, gl->means, 1);
    json_close(json, '}');
    put_frame_rows(json, gl, row_ns);
}

static void put_edit(struct json *json, const struct gl_item_record *edit,
                     const struct gl_item_record *in_use, bool has_source) {
    static const char *const outcomes[] = {"unknown", "applied", "reverted", "failed"};
    json_open(json, "edit", '{');
    json_count(json, "version", edit->values[1]);
    json_text(json, "outcome", outcomes[edit->values[2] < COUNT_OF(outcomes) ? edit->values[2] : 0]);
    json_number(json, "at_s", ns_seconds(edit->time_ns));
    json_text(json, "log", edit->text);
    json_bool(json, "in_use", in_use);
    if (in_use && has_source)
        json_owned_text(json, "source",
                        copy_text_part((const char *)in_use->bytes.bytes, in_use->bytes.size));
    json_close(json, '}');
}

void put_gl_shaders(struct json *json, const struct profile_gl *gl, bool has_sources) {
    AUTO_MAP latest = {0}, edits = {0}, applied = {0};
    ARRAY_EACH (item, gl->items) {
        struct gl_item_record *record = &item->record;
        uint64_t key = key_pair((uint32_t)record->pid, (uint32_t)record->values[0]);
        if (record->kind == GL_ITEM_SHADER || record->kind == GL_ITEM_EDIT)
            map_put_pointer(record->kind == GL_ITEM_SHADER ? &latest : &edits, key, record);
        if (record->kind == GL_ITEM_EDIT && record->values[2] == GL_EDIT_APPLIED)
            map_put_pointer(&applied, key, record);
        else if (record->kind == GL_ITEM_EDIT && record->values[2] == GL_EDIT_REVERTED)
            map_remove(&applied, key);
    }
    json_open(json, "shaders", '[');
    ARRAY_EACH (item, gl->items) {
        const struct gl_item_record *record = &item->record;
        uint64_t key = key_pair((uint32_t)record->pid, (uint32_t)record->values[0]);
        if (map_pointer(&latest, key) != record)
            continue;
        json_open(json, NULL, '{');
        json_count(json, "number", record->values[0]);
        json_count(json, "pid", record->pid);
        json_text(json, "stage", record->name);
        json_count(json, "program", record->values[1]);
        json_text(json, "source", has_sources ? record->text : NULL);
        if (map_pointer(&edits, key))
            put_edit(json, map_pointer(&edits, key), map_pointer(&applied, key), has_sources);
        json_close(json, '}');
    }
    json_close(json, ']');
}

void put_gl(struct json *json, const struct profile *profile, struct gl_extras extras) {
    if (!profile->gl.renderer) {
        json_null(json, "gl");
        return;
    }
    json_open(json, "gl", '{');
    put_gl_dashboard(json, profile, extras.row_ns);
    put_operations(json, profile, &profile->gl.calls, "calls", OPERATION_UPLOAD, OPERATION_SWAP);
    put_gl_shaders(json, &profile->gl, !extras.omits_source);
    put_captured_frames(json, profile, extras);
    json_close(json, '}');
}
