/* The Firefox Profiler's processed format. Its tables are stored by column, and its times are milliseconds.
 *
 * The profile's functions and modules keep their order there, without item 0. A node is both a stack and a
 * frame. */
#include "base/file.h"
#include "exchange/export/export.h"
#include "profile/terms.h"
#include "profile/tracks.h"
#include "report/json/writer.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>

/* The viewer upgrades what is older than itself. */
enum { PROCESSED_VERSION = 70, GECKO_VERSION = 36 };
enum { MILLISECOND_DECIMALS = 6, RESOURCE_LIBRARY = 1, PHASE_INTERVAL = 1 };
enum category {
    CATEGORY_OTHER,
    CATEGORY_PROGRAM,
    CATEGORY_LIBRARY,
    CATEGORY_KERNEL,
    CATEGORY_WAITING,
    CATEGORY_STAGE,
    CATEGORY_SAMPLED_STAGE
};

struct firefox {
    const struct profile *profile;
    struct stream *stream;
    struct json json;
    struct strings strings; /* written last */
    struct strings sources;
};

/* Writes an array: `statement` gives the value for each `id` from `first` up to `end`. */
#define COLUMN(firefox, key, first, end, statement)                                                          \
    do {                                                                                                     \
        json_open(&(firefox)->json, key, '[');                                                               \
        for (size_t id = (first); id < (end) && stream_drain((firefox)->stream); id++)                       \
            statement;                                                                                       \
        json_close(&(firefox)->json, ']');                                                                   \
    } while (0)

static void put_same(struct firefox *firefox, const char *key, size_t count, double value) {
    COLUMN(firefox, key, 0, count, json_number(&firefox->json, NULL, value));
}

static void put_nulls(struct firefox *firefox, const char *key, size_t count) {
    put_same(firefox, key, count, NAN);
}

static void put_index(struct json *json, uint32_t id, double none) {
    if (id)
        json_count(json, NULL, id - 1);
    else
        json_number(json, NULL, none);
}

static void put_string(struct firefox *firefox, const char *text) {
    json_count(&firefox->json, NULL, strings_intern(&firefox->strings, text));
}

static void put_time(struct json *json, const char *key, uint64_t time_ns) {
    json_fixed(json, key, time_ns, MILLISECOND_DECIMALS);
}

static void open_table(struct json *json, const char *key, size_t length) {
    json_open(json, key, '{');
    json_count(json, "length", length);
}

static void put_texts(struct json *json, const char *key, const char *const *texts) {
    json_open(json, key, '[');
    for (; *texts; texts++)
        json_text(json, NULL, *texts);
    json_close(json, ']');
}
#define TEXTS(...) ((const char *const[]){__VA_ARGS__, NULL})

/* An object's members, as keys and texts in turn. */
static void put_members(struct json *json, const char *const *texts) {
    for (; *texts; texts += 2)
        json_text(json, texts[0], texts[1]);
}

static void put_object(struct json *json, const char *key, const char *const *texts) {
    json_open(json, key, '{');
    put_members(json, texts);
    json_close(json, '}');
}

static void put_categories(struct json *json) {
    static const char *const categories[][2] = {
        [CATEGORY_OTHER] = {"Other", "grey"},
        [CATEGORY_PROGRAM] = {"Program", "yellow"},
        [CATEGORY_LIBRARY] = {"Library", "blue"},
        [CATEGORY_KERNEL] = {"Kernel", "orange"},
        [CATEGORY_WAITING] = {"Waiting", "transparent"},
        [CATEGORY_STAGE] = {"Stage", "green"},
        [CATEGORY_SAMPLED_STAGE] = {"Sampled stage", "purple"},
    };
    json_open(json, "categories", '[');
    for (size_t i = 0; i < COUNT_OF(categories); i++) {
        json_open(json, NULL, '{');
        put_members(json, TEXTS("name", categories[i][0], "color", categories[i][1]));
        put_texts(json, "subcategories", TEXTS("Other"));
        json_close(json, '}');
    }
    json_close(json, ']');
}

static void put_marker_schema(struct json *json) {
    json_open(json, "markerSchema", '[');
    json_open(json, NULL, '{');
    put_members(json, TEXTS("name", "Stage", "chartLabel", "{marker.name}", "tableLabel",
                            "{marker.data.kind} {marker.data.group}"));
    put_texts(json, "display", TEXTS("marker-chart", "marker-table", "timeline-overview"));
    json_open(json, "fields", '[');
    put_object(json, NULL, TEXTS("key", "kind", "label", "Kind", "format", "string"));
    put_object(json, NULL, TEXTS("key", "group", "label", "Group", "format", "string"));
    json_close(json, ']');
    json_close(json, '}');
    json_close(json, ']');
}

static void put_warnings(struct json *json, const struct profile *profile) {
    json_open(json, "extra", '[');
    json_open(json, NULL, '{');
    json_text(json, "label", "whyslow");
    json_open(json, "entries", '[');
    put_object(json, NULL,
               TEXTS("label", "Counts", "format", "string", "value",
                     profile->counts_waits ? "wall time" : "CPU time"));
    ARRAY_EACH (warning, profile->warnings)
        put_object(json, NULL, TEXTS("label", warning->kind, "format", "string", "value", warning->message));
    json_close(json, ']');
    json_close(json, '}');
    json_close(json, ']');
}

static void put_meta(struct json *json, const struct profile *profile) {
    const struct profile_run *run = &profile->run;
    AUTO_FREE char *command = command_line(profile);
    json_open(json, "meta", '{');
    json_count(json, "preprocessedProfileVersion", PROCESSED_VERSION);
    json_count(json, "version", GECKO_VERSION);
    put_members(json, TEXTS("product", run->command.count ? path_name(*run->command.items) : "whyslow",
                            "arguments", command, "importedFrom", "whyslow"));
    put_time(json, "interval", run->period_ns ? run->period_ns : 1000000);
    put_time(json, "startTime", run->start_unix_ns);
    put_time(json, "profilingStartTime", run->from_ns);
    put_time(json, "profilingEndTime", run->to_ns);
    json_count(json, "logicalCPUs", run->cpu_count);
    json_count(json, "processType", 0);
    json_count(json, "stackwalk", 1);
    for (const char *const *flag = TEXTS("symbolicated", "symbolicationNotSupported", "usesOnlyOneStackType",
                                         "sourceCodeIsNotOnSearchfox");
         *flag; flag++)
        json_bool(json, *flag, true);
    put_object(json, "sampleUnits", TEXTS("time", "ms", "eventDelay", "ms", "threadCPUDelta", "ns"));
    put_categories(json);
    put_marker_schema(json);
    put_warnings(json, profile);
    json_close(json, '}');
}

/* Breakpad reads a build id's first 16 bytes as a little-endian GUID, and adds an age of 0. */
static void put_breakpad_id(struct json *json, const char *build_id) {
    static const uint8_t byte_order[16] = {3, 2, 1, 0, 5, 4, 7, 6, 8, 9, 10, 11, 12, 13, 14, 15};
    char id[2 * sizeof byte_order + 2] = "";
    for (size_t digit = 0, length = strlen(build_id); length && digit < sizeof id - 1; digit++) {
        size_t from = digit / 2 < sizeof byte_order ? byte_order[digit / 2] * (size_t)2 + digit % 2 : length;
        id[digit] = (char)(from < length ? toupper(build_id[from]) : '0');
    }
    json_text(json, "breakpadId", id);
}

static void put_library(struct json *json, const struct profile_module *module) {
    json_open(json, NULL, '{');
    put_members(json, TEXTS("name", module->name, "debugName", module->name, "path", module->path,
                            "debugPath", module->path, "arch", ""));
    json_text(json, "codeId", *module->build_id ? module->build_id : NULL);
    put_breakpad_id(json, module->build_id);
    json_close(json, '}');
}

static enum category category_of(const struct profile *profile, uint32_t node) {
    const struct profile_function *function = &profile->functions.items[node_function(profile, node)];
    if (function->kind == FUNCTION_KIND_KERNEL || function->kind == FUNCTION_KIND_SYSTEM_CALL)
        return CATEGORY_KERNEL;
    if (!function->module)
        return function->kind == FUNCTION_KIND_WAIT ? CATEGORY_WAITING : CATEGORY_OTHER;
    return profile->modules.items[function->module].is_program ? CATEGORY_PROGRAM : CATEGORY_LIBRARY;
}

/* A frame has no file but its function's. */
static double line_number_of(const struct profile *profile, uint32_t node) {
    const struct profile_line *line = &profile->lines.items[profile->nodes.items[node].line];
    return line->number && !strcmp(line->file, profile->functions.items[line->function].home_file)
               ? (double)line->number
               : NAN;
}

static void put_stacks_and_frames(struct firefox *firefox) {
    const struct profile *profile = firefox->profile;
    const struct profile_node *nodes = profile->nodes.items;
    struct json *json = &firefox->json;
    size_t end = profile->nodes.count;
    open_table(json, "stackTable", end - 1);
    COLUMN(firefox, "frame", 1, end, json_count(json, NULL, id - 1));
    COLUMN(firefox, "prefixOffset", 1, end,
           json_count(json, NULL, nodes[id].parent ? id - nodes[id].parent : 0));
    json_close(json, '}');

    AUTO_FREE uint8_t *depths = NEW_ARRAY(uint8_t, end);
    for (size_t id = 1; id < end; id++)
        depths[id] = nodes[id].is_inlined ? (uint8_t)(depths[nodes[id].parent] + 1) : 0;
    open_table(json, "frameTable", end - 1);
    COLUMN(firefox, "func", 1, end, put_index(json, node_function(profile, (uint32_t)id), -1));
    COLUMN(firefox, "lib", 1, end,
           put_index(json, profile->functions.items[node_function(profile, (uint32_t)id)].module, -1));
    COLUMN(firefox, "line", 1, end, json_number(json, NULL, line_number_of(profile, (uint32_t)id)));
    COLUMN(firefox, "category", 1, end, json_count(json, NULL, category_of(profile, (uint32_t)id)));
    COLUMN(firefox, "inlineDepth", 1, end, json_count(json, NULL, depths[id]));
    put_same(firefox, "address", end - 1, -1);
    put_same(firefox, "subcategory", end - 1, 0);
    for (const char *const *key = TEXTS("nativeSymbol", "innerWindowID", "column", "originalLocation"); *key;
         key++)
        put_nulls(firefox, *key, end - 1);
    json_close(json, '}');
}

static void put_functions(struct firefox *firefox) {
    const struct profile_function *functions = firefox->profile->functions.items;
    struct json *json = &firefox->json;
    size_t end = firefox->profile->functions.count;
    open_table(json, "funcTable", end - 1);
    COLUMN(firefox, "name", 1, end, put_string(firefox, functions[id].name));
    COLUMN(firefox, "resource", 1, end, put_index(json, functions[id].module, -1));
    COLUMN(firefox, "source", 1, end,
           put_index(json, strings_intern(&firefox->sources, functions[id].home_file), NAN));
    COLUMN(firefox, "isJS", 1, end, json_bool(json, NULL, false));
    COLUMN(firefox, "relevantForJS", 1, end, json_bool(json, NULL, false));
    for (const char *const *key = TEXTS("lineNumber", "columnNumber", "originalLocation"); *key; key++)
        put_nulls(firefox, *key, end - 1);
    json_close(json, '}');
}

static void put_files(struct firefox *firefox) {
    struct json *json = &firefox->json;
    size_t modules = firefox->profile->modules.count - 1, sources = firefox->sources.texts.count;
    open_table(json, "resourceTable", modules);
    COLUMN(firefox, "name", 0, modules, put_string(firefox, firefox->profile->modules.items[id + 1].name));
    put_same(firefox, "type", modules, RESOURCE_LIBRARY);
    put_nulls(firefox, "host", modules);
    json_close(json, '}');
    open_table(json, "sources", sources);
    COLUMN(firefox, "filename", 0, sources, put_string(firefox, firefox->sources.texts.items[id]));
    put_same(firefox, "startLine", sources, 1);
    put_same(firefox, "startColumn", sources, 1);
    for (const char *const *key = TEXTS("id", "sourceMapURL", "content"); *key; key++)
        put_nulls(firefox, *key, sources);
    json_close(json, '}');
}

static void put_empty_table(struct firefox *firefox, const char *key, const char *const *columns) {
    open_table(&firefox->json, key, 0);
    for (; *columns; columns++)
        put_nulls(firefox, *columns, 0);
    json_close(&firefox->json, '}');
}

static void put_shared(struct firefox *firefox) {
    json_open(&firefox->json, "shared", '{');
    put_stacks_and_frames(firefox);
    put_functions(firefox);
    put_files(firefox);
    put_empty_table(firefox, "nativeSymbols", TEXTS("libIndex", "address", "name", "functionSize"));
    put_empty_table(firefox, "sourceLocationTable", TEXTS("source", "line", "column"));
    COLUMN(firefox, "stringArray", 0, firefox->strings.texts.count + 1,
           json_text(&firefox->json, NULL, strings_text(&firefox->strings, (uint32_t)id)));
    json_close(&firefox->json, '}');
}

enum sample_column { SAMPLE_TIME, SAMPLE_STACK, SAMPLE_WEIGHT, SAMPLE_CPU };

static void put_sample_cell(struct firefox *firefox, enum sample_column column,
                            const struct track_sample *sample) {
    struct json *json = &firefox->json;
    if (column == SAMPLE_STACK)
        put_index(json, sample->node, NAN);
    else if (column == SAMPLE_CPU)
        json_count(json, NULL, sample->has_time ? sample->cpu_ns : 0);
    else
        put_time(json, NULL, column == SAMPLE_TIME ? sample->end_ns : counted_ns(firefox->profile, sample));
    stream_drain(firefox->stream);
}

/* The viewer draws a stack from its sample's time on, and takes CPU time as used since the sample before. So
 * a thread and each of its waits start with a sample of no weight. Returns how many there are in all. */
static size_t put_sample_column(struct firefox *firefox, const char *key, enum sample_column column,
                                struct track_reader reader) {
    size_t count = 1;
    json_open(&firefox->json, key, '[');
    put_sample_cell(firefox, column, &(struct track_sample){.end_ns = reader.track->thread.start_ns});
    for (struct track_sample sample; track_next_sample(&reader, &sample); count++) {
        if (sample.has_time && sample.state > STATE_KERNEL) {
            put_sample_cell(firefox, column,
                            &(struct track_sample){.end_ns = sample.start_ns, .node = sample.node});
            count++;
        }
        put_sample_cell(firefox, column, &sample);
    }
    json_close(&firefox->json, ']');
    return count;
}

static void put_samples(struct firefox *firefox, struct track_reader reader) {
    json_open(&firefox->json, "samples", '{');
    json_text(&firefox->json, "weightType", "tracing-ms");
    put_sample_column(firefox, "time", SAMPLE_TIME, reader);
    put_sample_column(firefox, "stack", SAMPLE_STACK, reader);
    put_sample_column(firefox, "weight", SAMPLE_WEIGHT, reader);
    json_count(&firefox->json, "length", put_sample_column(firefox, "threadCPUDelta", SAMPLE_CPU, reader));
    json_close(&firefox->json, '}');
}

static void put_marker_name(struct firefox *firefox, const struct stage_span *span) {
    AUTO_FREE char *name = span_name(firefox->profile, span);
    put_string(firefox, name);
}

static void put_marker_data(struct json *json, const struct stage_span *span) {
    json_open(json, NULL, '{');
    put_members(json, TEXTS("type", "Stage", "kind", span_kind_name(span->kind)));
    if (span->group != GROUP_USUAL)
        json_text(json, "group", call_group_name(span->group));
    json_close(json, '}');
}

static void put_markers(struct firefox *firefox, const struct stage_spans *spans) {
    struct json *json = &firefox->json;
    open_table(json, "markers", spans->count);
    COLUMN(firefox, "name", 0, spans->count, put_marker_name(firefox, &spans->items[id]));
    COLUMN(firefox, "startTime", 0, spans->count, put_time(json, NULL, spans->items[id].start_ns));
    COLUMN(firefox, "endTime", 0, spans->count, put_time(json, NULL, spans->items[id].end_ns));
    COLUMN(firefox, "category", 0, spans->count,
           json_count(json, NULL,
                      spans->items[id].kind < SPAN_SAMPLED ? CATEGORY_STAGE : CATEGORY_SAMPLED_STAGE));
    COLUMN(firefox, "data", 0, spans->count, put_marker_data(json, &spans->items[id]));
    put_same(firefox, "phase", spans->count, PHASE_INTERVAL);
    json_close(json, '}');
}

static void put_pid(struct json *json, const struct profile_thread *thread) {
    char pid[24];
    snprintf(pid, sizeof pid, "%" PRIu64, thread->pid);
    json_text(json, "pid", pid);
}

static void put_thread(struct firefox *firefox, const struct tracks *tracks, const struct track *track) {
    const struct profile_thread *thread = &track->thread;
    struct json *json = &firefox->json;
    json_open(json, NULL, '{');
    put_members(json,
                TEXTS("name", thread->name, "processType", "default", "processName", track->process_name));
    put_pid(json, thread);
    json_count(json, "tid", thread->tid);
    json_bool(json, "isMainThread", thread->is_first);
    json_bool(json, "showMarkersInTimeline", true);
    put_time(json, "processStartupTime", 0);
    json_null(json, "processShutdownTime");
    put_time(json, "registerTime", thread->start_ns);
    put_time(json, "unregisterTime", thread->end_ns);
    put_nulls(firefox, "pausedRanges", 0);
    put_samples(firefox, (struct track_reader){tracks, track});
    AUTO_STAGE_SPANS spans = track_spans(tracks, track);
    put_markers(firefox, &spans);
    json_close(json, '}');
}

static void put_memory_display(struct json *json) {
    json_open(json, "display", '{');
    put_members(json, TEXTS("graphType", "line-accumulated", "unit", "bytes", "color", "orange", "label",
                            "Resident memory"));
    json_null(json, "markerSchemaLocation");
    json_count(json, "sortWeight", 0);
    json_open(json, "tooltipRows", '[');
    json_open(json, NULL, '{');
    put_members(json, TEXTS("type", "value", "source", "accumulated", "label", "above the lowest"));
    put_object(json, "format", TEXTS("unit", "bytes"));
    json_close(json, '}');
    json_close(json, ']');
    json_close(json, '}');
}

/* A counter holds changes, which the viewer adds up. Where the level is unknown, it stays. */
static void put_memory_change(struct json *json, const struct profile_moment *moment, double *level) {
    double bytes = gauge_value(moment, COUNTER_RESIDENT_BYTES);
    json_number(json, NULL, isnan(bytes) ? 0 : bytes - *level);
    *level = isnan(bytes) ? *level : bytes;
}

static void put_memory(struct firefox *firefox) {
    const struct profile *profile = firefox->profile;
    const struct profile_moment *moments = profile->timeline.items;
    struct json *json = &firefox->json;
    json_open(json, NULL, '{');
    put_members(json, TEXTS("name", "resident", "category", "Memory", "description",
                            "Resident memory of all processes"));
    put_pid(json, &profile->threads.items[profile->focus]);
    json_count(json, "mainThreadIndex", profile->focus);
    put_memory_display(json);
    open_table(json, "samples", profile->timeline.count);
    double level = 0;
    COLUMN(firefox, "time", 0, profile->timeline.count,
           json_number(json, NULL, (double)moments[id].start_ns / 1e6 + moments[id].length_s * 1e3));
    COLUMN(firefox, "count", 0, profile->timeline.count, put_memory_change(json, &moments[id], &level));
    json_close(json, '}');
    json_close(json, '}');
}

void write_firefox(const struct export_request *request, struct stream *stream) {
    const struct profile *profile = request->profile;
    struct firefox firefox = {profile, stream, {&stream->buffer}};
    AUTO_TRACKS tracks = tracks_of(profile);
    json_open(&firefox.json, NULL, '{');
    put_meta(&firefox.json, profile);
    COLUMN(&firefox, "libs", 1, profile->modules.count,
           put_library(&firefox.json, &profile->modules.items[id]));
    COLUMN(&firefox, "threads", 0, tracks.count, put_thread(&firefox, &tracks, &tracks.items[id]));
    json_open(&firefox.json, "counters", '[');
    if (profile->threads.count && profile->run.overall.gauges[COUNTER_RESIDENT_BYTES] > 0)
        put_memory(&firefox);
    json_close(&firefox.json, ']');
    put_shared(&firefox);
    json_close(&firefox.json, '}');
    strings_deinit(&firefox.strings);
    strings_deinit(&firefox.sources);
}
