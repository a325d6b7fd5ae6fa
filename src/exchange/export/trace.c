/* Chrome's Trace Event Format, for Perfetto and chrome://tracing. Times are microseconds.
 *
 * The events of one thread id have to nest. Calls, frames, runs of samples and states need not nest with each
 * other, so each has a row of its own, under an id that no real thread has. */
#include "exchange/export/export.h"
#include "profile/devices/words.h"
#include "profile/hosts.h"
#include "profile/terms.h"
#include "profile/tracks.h"
#include "profile/waits.h"
#include "report/json/writer.h"

#include <math.h>

enum row { ROW_CALLS, ROW_SAMPLED, ROW_FRAMES, ROW_STATES, ROW_COUNT };
enum { THREAD_ID_LIMIT = 1 << 22, MICROSECOND_DECIMALS = 3 };

struct trace {
    const struct profile *profile;
    struct stream *stream;
    struct json *json;
    const struct tracks *tracks;
    const struct track *track;
    bool is_named[ROW_COUNT];
    uint64_t overlaps;
};

/* Readers add starts and lengths as doubles. Eighths of a microsecond add up exactly, so neighbours never
 * cross. */
static uint64_t on_grid(uint64_t time_ns) {
    return time_ns - time_ns % 125;
}

static void open_event(struct trace *trace, const char *phase, const char *name, enum row row,
                       uint64_t time_ns) {
    struct json *json = trace->json;
    json_open(json, NULL, '{');
    json_text(json, "ph", phase);
    json_text(json, "name", name);
    json_count(json, "pid", trace->track->thread.pid);
    json_count(json, "tid", trace->track->thread.tid + (uint64_t)row * THREAD_ID_LIMIT);
    json_fixed(json, "ts", on_grid(time_ns), MICROSECOND_DECIMALS);
}

static void open_arguments(struct trace *trace, const char *category) {
    json_text(trace->json, "cat", category);
    json_open(trace->json, "args", '{');
}

static void close_event(struct trace *trace) {
    json_close(trace->json, '}');
    json_close(trace->json, '}');
    stream_drain(trace->stream);
}

static void put_name(struct trace *trace, const char *what, enum row row, const char *name) {
    open_event(trace, "M", what, row, 0);
    open_arguments(trace, "__metadata");
    json_text(trace->json, "name", name);
    close_event(trace);
}

static void name_row(struct trace *trace, enum row row) {
    static const char *const suffixes[ROW_COUNT] = {"", " (sampled stages)", " (frames)", " (state)"};
    if (trace->is_named[row])
        return;
    trace->is_named[row] = true;
    AUTO_FREE char *name = format_text("%s%s", trace->track->thread.name, suffixes[row]);
    put_name(trace, "thread_name", row, name);
    open_event(trace, "M", "thread_sort_index", row, 0);
    open_arguments(trace, "__metadata");
    json_count(trace->json, "sort_index", (uint64_t)(trace->track - trace->tracks->items) * ROW_COUNT + row);
    close_event(trace);
}

/* One of no length is an instant, since readers cannot tell on which side of its neighbours it lies. */
static void open_slice(struct trace *trace, const char *name, enum row row, uint64_t start_ns,
                       uint64_t end_ns) {
    uint64_t length_ns = on_grid(end_ns) - on_grid(start_ns);
    name_row(trace, row);
    open_event(trace, length_ns ? "X" : "i", name, row, start_ns);
    if (length_ns)
        json_fixed(trace->json, "dur", length_ns, MICROSECOND_DECIMALS);
    else
        json_text(trace->json, "s", "t");
}

static void close_span(struct trace *trace, const struct stage_span *span) {
    open_arguments(trace, span_kind_name(span->kind));
    if (span->kind >= SPAN_SAMPLED)
        json_bool(trace->json, "sampled", true);
    else if (span->group != GROUP_USUAL)
        json_text(trace->json, "group", call_group_name(span->group));
    close_event(trace);
}

/* Two timers can overlap without nesting, which only asynchronous events may. */
static void put_overlapping(struct trace *trace, const char *name, enum row row,
                            const struct stage_span *span) {
    trace->overlaps++;
    for (int is_end = 0; is_end <= 1; is_end++) {
        open_event(trace, is_end ? "e" : "b", name, row, is_end ? span->end_ns : span->start_ns);
        json_count(trace->json, "id", trace->overlaps);
        close_span(trace, span);
    }
}

static enum row row_of(const struct stage_span *span) {
    return span->kind == SPAN_CALL ? ROW_CALLS : span->kind == SPAN_FRAME ? ROW_FRAMES : ROW_SAMPLED;
}

static void put_spans(struct trace *trace, const struct stage_spans *spans, enum row row) {
    ARRAY(uint64_t) open_until = {0};
    ARRAY_EACH (span, *spans) {
        if (row_of(span) != row)
            continue;
        while (open_until.count && open_until.items[open_until.count - 1] <= span->start_ns)
            open_until.count--;
        AUTO_FREE char *name = span_name(trace->profile, span);
        if (open_until.count && open_until.items[open_until.count - 1] < span->end_ns) {
            put_overlapping(trace, name, row, span);
            continue;
        }
        ARRAY_PUSH(open_until, span->end_ns);
        open_slice(trace, name, row, span->start_ns, span->end_ns);
        close_span(trace, span);
    }
    ARRAY_FREE(open_until);
}

static void put_state(struct trace *trace, const struct track_sample *run) {
    const struct profile *profile = trace->profile;
    bool is_running = run->state <= STATE_KERNEL;
    const char *name = run->has_time ? thread_state_words(is_running ? STATE_USER : run->state)
                                     : profile->functions.items[node_function(profile, run->node)].name;
    open_slice(trace, name, ROW_STATES, run->start_ns, run->end_ns);
    open_arguments(trace, "state");
    json_fixed(trace->json, "cpu_us", run->cpu_ns, MICROSECOND_DECIMALS);
    json_fixed(trace->json, "wait_us", run->wait_ns, MICROSECOND_DECIMALS);
    if (run->has_time && !is_running)
        json_text(
            trace->json, "in",
            profile->functions.items[profile->lines.items[asking_line(profile, run->node)].function].name);
    close_event(trace);
}

static bool continues(const struct profile *profile, const struct track_sample *run,
                      const struct track_sample *next) {
    bool is_alike = run->state <= STATE_KERNEL ? next->state <= STATE_KERNEL : next->node == run->node;
    return next->has_time && is_alike && next->start_ns - run->end_ns <= profile->run.period_ns;
}

static void put_states(struct trace *trace) {
    struct track_reader reader = {trace->tracks, trace->track};
    struct track_sample run, next;
    if (!track_next_sample(&reader, &run))
        return;
    while (track_next_sample(&reader, &next)) {
        if (continues(trace->profile, &run, &next)) {
            run.end_ns = next.end_ns;
            run.cpu_ns += next.cpu_ns;
            run.wait_ns += next.wait_ns;
        } else {
            put_state(trace, &run);
            run = next;
        }
    }
    put_state(trace, &run);
}

static void put_track(struct trace *trace) {
    memset(trace->is_named, 0, sizeof trace->is_named);
    if (trace->track->is_first_of_process)
        put_name(trace, "process_name", ROW_CALLS, trace->track->process_name);
    AUTO_STAGE_SPANS spans = track_spans(trace->tracks, trace->track);
    for (enum row row = ROW_CALLS; row < ROW_STATES; row++)
        put_spans(trace, &spans, row);
    put_states(trace);
}

static void put_command(struct trace *trace, const struct device_command *command) {
    const struct profile *profile = trace->profile;
    struct json *json = trace->json;
    AUTO_FREE char *name = command_name(profile, command);
    open_slice(trace, name, ROW_CALLS, command->start_ns, command->end_ns);
    open_arguments(trace,
                   command->flags & COMMAND_IS_COMPILE
                       ? "compile"
                       : operation_kind_name(profile->devices.operations.items[command->operation].kind));
    json_owned_text(json, "from", name_with_line(profile, command->caller.name, command->caller.user_node));
    json_count(json, "calls", command->cost.calls);
    json_number(json, "device_us", 1e6 * command->cost.device_s);
    json_number(json, "queued_us", 1e6 * command->cost.queued_s);
    if (command->cost.bytes)
        json_count(json, "bytes", command->cost.bytes);
    if (*command->shape)
        json_text(json, "work_sizes", command->shape);
    close_event(trace);
}

/* A queue is shown as a thread, with another row wherever its commands overlap. Returns the command after its
 * last. */
static const struct device_command *put_queue(struct trace *trace, const struct device_command *command,
                                              uint64_t *spare_tid) {
    const struct profile_devices *devices = &trace->profile->devices;
    uint32_t queue = command->queue;
    AUTO_FREE char *name =
        queue ? queue_name(trace->profile, queue) : copy_text("OpenCL builds and copies in calls");
    struct track track = {.thread = {queue ? devices->queues.items[queue].pid
                                           : trace->tracks->items[trace->profile->focus].thread.pid}};
    ARRAY(uint64_t) busy_until = {0};
    trace->track = &track;
    trace->is_named[ROW_CALLS] = true;
    for (; command < devices->commands.items + devices->commands.count && command->queue == queue;
         command++) {
        if (command->cost.calls && command->cost.untimed_calls == command->cost.calls)
            continue;
        size_t row = 0;
        while (row < busy_until.count && busy_until.items[row] > on_grid(command->start_ns))
            row++;
        track.thread.tid = *spare_tid + row;
        if (row == busy_until.count)
            put_name(trace, "thread_name", ROW_CALLS, name);
        ARRAY_EXTEND(busy_until, row + 1);
        busy_until.items[row] = on_grid(command->end_ns);
        put_command(trace, command);
    }
    *spare_tid += busy_until.count;
    trace->track = NULL;
    ARRAY_FREE(busy_until);
    return command;
}

static void put_queues(struct trace *trace) {
    const struct profile_devices *devices = &trace->profile->devices;
    uint64_t spare_tid = (uint64_t)ROW_COUNT * THREAD_ID_LIMIT;
    for (const struct device_command *command = devices->commands.items;
         command && trace->tracks->count && command < devices->commands.items + devices->commands.count;)
        command = put_queue(trace, command, &spare_tid);
}

static void put_counter(struct trace *trace, const struct profile_moment *moment, const char *name,
                        const char *unit, double value) {
    if (!isfinite(value))
        return;
    open_event(trace, "C", name, ROW_CALLS, GREATER(moment->start_ns, trace->profile->run.from_ns));
    open_arguments(trace, "counter");
    json_number(trace->json, unit, value);
    close_event(trace);
}

static void put_counters(struct trace *trace) {
    const struct profile *profile = trace->profile;
    ARRAY_EACH (moment, profile->timeline) {
        put_counter(trace, moment, "cpu", "cores", moment->cpu_s / moment->length_s);
        for (enum counter_kind kind = 0; kind < COUNTER_KIND_COUNT; kind++)
            if (gauge_name(kind) && profile->run.overall.gauges[kind] > 0)
                put_counter(trace, moment, gauge_name(kind), is_level_gauge(kind) ? "level" : "per_s",
                            gauge_value(moment, kind) / (is_level_gauge(kind) ? 1 : moment->length_s));
    }
}

void write_trace(const struct export_request *request, struct stream *stream) {
    const struct profile *profile = request->profile;
    struct json json = {&stream->buffer};
    AUTO_TRACKS tracks = tracks_of(profile);
    struct trace trace = {profile, stream, &json, &tracks};
    json_open(&json, NULL, '{');
    json_open(&json, "traceEvents", '[');
    ARRAY_EACH (track, tracks) {
        trace.track = track;
        put_track(&trace);
        if (track == &tracks.items[profile->focus])
            put_counters(&trace);
    }
    put_queues(&trace);
    json_close(&json, ']');
    json_text(&json, "displayTimeUnit", "ms");
    json_open(&json, "otherData", '{');
    AUTO_FREE char *command = command_line(profile);
    json_text(&json, "command", command);
    json_text(&json, "host", profile->run.host);
    json_close(&json, '}');
    json_close(&json, '}');
}
