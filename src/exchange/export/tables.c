#include "exchange/export/tables.h"

#include "base/clock.h"
#include "profile/call_graph.h"
#include "profile/ranking.h"
#include "profile/terms.h"
#include "profile/tracks.h"
#include "report/json/code.h"

#include <math.h>

#define ROW(sink, ...)                                                                                       \
    do {                                                                                                     \
        const struct cell cells_[] = {__VA_ARGS__};                                                          \
        (sink)->put_row(sink, cells_, COUNT_OF(cells_));                                                     \
    } while (0)

static struct cell integer(uint64_t value) {
    return (struct cell){CELL_INTEGER, .integer = (int64_t)LESSER(value, INT64_MAX)};
}

static struct cell real(double value) {
    return (struct cell){isfinite(value) ? CELL_REAL : CELL_NULL, .real = value};
}

static struct cell text(const char *value) {
    return (struct cell){value && *value ? CELL_TEXT : CELL_NULL, .text = value};
}

static struct cell only_if(bool is_known, struct cell cell) {
    return is_known ? cell : (struct cell){CELL_NULL};
}

static struct cell unless_zero(uint64_t value) {
    return only_if(value != 0, integer(value));
}

static struct cell seconds(uint64_t time_ns) {
    return real(ns_seconds(time_ns));
}

static struct cell calls(const struct call_count *count) {
    return only_if(count->is_known, integer(whole_calls(count)));
}

static struct cell thread_id(const struct tracks *tracks, const struct track *track) {
    return integer((uint64_t)(track - tracks->items) + 1);
}

#define COST_COLUMNS "self_s REAL, total_s REAL, self_wait_s REAL, total_wait_s REAL"
#define COST(cost)                                                                                           \
    real((cost).self_s), real((cost).total_s), real((cost).self_wait_s), real((cost).total_wait_s)
#define FUNCTION_COLUMNS "function_id INTEGER REFERENCES functions, function TEXT"
#define FUNCTION(id) unless_zero(id), text(profile->functions.items[id].name)
#define LINE_COLUMNS FUNCTION_COLUMNS ", file TEXT, line INTEGER"
#define LINE(line) FUNCTION((line).function), text((line).file), unless_zero((line).number)
#define STAGE_COLUMNS "stage_id INTEGER REFERENCES stages, stage TEXT"
#define STAGE(id) unless_zero(id), text((id) ? profile->stages.items[id].name : NULL)

#define FUNCTIONS                                                                                            \
    "id INTEGER PRIMARY KEY, name TEXT, module TEXT, file TEXT, kind TEXT, " COST_COLUMNS                    \
    ", error_s REAL, calls INTEGER, module_id INTEGER REFERENCES modules"
static void put_functions(const struct profile *profile, struct row_sink *sink) {
    AUTO_RANKING ranking = {0};
    for (uint32_t id = 1; id < profile->functions.count; id++)
        ARRAY_PUSH(ranking, (struct ranked){id, profile->functions.items[id].cost.self_s,
                                            profile->functions.items[id].cost.total_s});
    ranking_sort(&ranking);
    ARRAY_EACH (ranked, ranking) {
        const struct profile_function *function = &profile->functions.items[ranked->id];
        ROW(sink, integer(ranked->id), text(function->name),
            text(profile->modules.items[function->module].name), text(function->home_file),
            text(function_kind_name(function->kind)), COST(function->cost),
            real(known_error_s(profile, &function->cost)), calls(&function->calls),
            unless_zero(function->module));
    }
}

#define RUN                                                                                                  \
    "schema INTEGER, command TEXT, host TEXT, engine TEXT, start_unix_s REAL, from_s REAL, to_s REAL, "      \
    "measure TEXT, "                                                                                         \
    "total_s REAL, wall_s REAL, cpu_s REAL, samples INTEGER, lost_samples INTEGER, rate_hz REAL, "           \
    "complete_stacks REAL, finished INTEGER, exit_status INTEGER"
static void put_run(const struct profile *profile, struct row_sink *sink) {
    enum { SCHEMA = 1 };
    const struct profile_run *run = &profile->run;
    AUTO_FREE char *command = command_line(profile);
    ROW(sink, integer(SCHEMA), text(command), text(run->host), text(run->engine),
        only_if(run->start_unix_ns != 0, seconds(run->start_unix_ns)), seconds(run->from_ns),
        seconds(run->to_ns), text(profile->counts_waits ? "wall" : "cpu"), real(run->whole_s),
        only_if(run->wall_s > 0 || !profile_is_imported(profile), real(run->wall_s)), real(run->cpu_s),
        only_if(!lacks_samples(profile), integer(run->samples)), integer(run->lost_samples),
        only_if(!lacks_samples(profile), real(run->rate_hz)),
        only_if(!(run->flags & RUN_STACKS_AS_GIVEN), real(run->complete_stacks)), integer(run->is_finished),
        only_if(run->has_exit_status, integer((uint64_t)run->exit_status)));
}

#define LINES "id INTEGER PRIMARY KEY, " LINE_COLUMNS ", " COST_COLUMNS ", source TEXT"
static void put_lines(const struct profile *profile, struct row_sink *sink) {
    for (size_t id = 1; id < profile->lines.count; id++) {
        const struct profile_line *line = &profile->lines.items[id];
        ROW(sink, integer(id), LINE(*line), COST(line->cost), text(line->source));
    }
}

#define MODULES "id INTEGER PRIMARY KEY, name TEXT, path TEXT, build_id TEXT, " COST_COLUMNS
static void put_modules(const struct profile *profile, struct row_sink *sink) {
    for (size_t id = 1; id < profile->modules.count; id++) {
        const struct profile_module *module = &profile->modules.items[id];
        ROW(sink, integer(id), text(module->name), text(module->path), text(module->build_id),
            COST(module->cost));
    }
}

#define STACKS                                                                                               \
    "id INTEGER PRIMARY KEY, parent_id INTEGER REFERENCES stacks, line_id INTEGER REFERENCES "               \
    "lines, " FUNCTION_COLUMNS ", inlined INTEGER, " COST_COLUMNS
static void put_stacks(const struct profile *profile, struct row_sink *sink) {
    for (uint32_t id = 1; id < profile->nodes.count; id++) {
        const struct profile_node *node = &profile->nodes.items[id];
        ROW(sink, integer(id), unless_zero(node->parent), integer(node->line),
            FUNCTION(node_function(profile, id)), integer(node->is_inlined), COST(node->cost));
    }
}

#define CALLS                                                                                                \
    "caller_id INTEGER REFERENCES functions, caller TEXT, file TEXT, line INTEGER, callee_id INTEGER "       \
    "REFERENCES functions, callee TEXT, self_s REAL, total_s REAL, calls INTEGER"
static void put_calls(const struct profile *profile, struct row_sink *sink) {
    AUTO_CALL_GRAPH graph = call_graph_of(profile, EDGES_BY_LINE);
    ARRAY_EACH (edge, graph)
        ROW(sink, LINE(profile->lines.items[edge->line]), FUNCTION(edge->callee), real(edge->self_s),
            real(edge->total_s), calls(&edge->calls));
}

#define THREADS                                                                                              \
    "id INTEGER PRIMARY KEY, pid INTEGER, tid INTEGER, name TEXT, start_s REAL, end_s REAL, wall_s REAL, "   \
    "user_s REAL, kernel_s REAL, runnable_s REAL, blocked_s REAL"
static void put_threads(const struct profile *profile, struct row_sink *sink) {
    AUTO_TRACKS tracks = tracks_of(profile);
    ARRAY_EACH (track, tracks) {
        const struct profile_thread *thread = &track->thread;
        ROW(sink, thread_id(&tracks, track), integer(thread->pid), unless_zero(thread->tid),
            text(thread->name), seconds(thread->start_ns), seconds(thread->end_ns),
            real(known_wall_s(profile, thread->wall_s)), real(thread->state_s[STATE_USER]),
            real(known_kernel_s(profile, thread->state_s[STATE_KERNEL])),
            real(known_wall_s(profile, thread->runnable_s)), real(known_wall_s(profile, thread->blocked_s)));
    }
}

#define SAMPLES                                                                                              \
    "time_s REAL, thread_id INTEGER REFERENCES threads, stack_id INTEGER REFERENCES stacks, stage_id "       \
    "INTEGER REFERENCES stages, state TEXT, cpu_s REAL, wait_s REAL"
static void put_samples(const struct profile *profile, struct row_sink *sink) {
    AUTO_TRACKS tracks = tracks_of(profile);
    struct track_sample sample;
    ARRAY_EACH (track, tracks)
        for (struct track_reader reader = {&tracks, track}; track_next_sample(&reader, &sample);)
            ROW(sink, only_if(sample.has_time, seconds(sample.end_ns)), thread_id(&tracks, track),
                integer(sample.node),
                unless_zero(sample.context ? profile->contexts.items[sample.context].stage : 0),
                text(state_name(sample.state)), seconds(sample.cpu_ns), seconds(sample.wait_ns));
}

#define STAGES                                                                                               \
    "id INTEGER PRIMARY KEY, name TEXT, source TEXT, parent_id INTEGER REFERENCES stages, wall_s REAL, "     \
    "cpu_s REAL, calls INTEGER, warmup_calls INTEGER, median_s REAL, p95_s REAL"
static void put_stages(const struct profile *profile, struct row_sink *sink) {
    for (size_t id = 1; id < profile->stages.count; id++) {
        const struct profile_stage *stage = &profile->stages.items[id];
        const struct call_times *times = &stage->times;
        bool has_count = !is_sampled_source(stage->source) && !times->lacks_count;
        ROW(sink, integer(id), text(stage->name), text(stage_source_name(stage->source)),
            unless_zero(stage->parent),
            only_if(stage->is_shown || times->calls, real(known_wall_s(profile, stage->wall_s))),
            only_if(stage->is_shown, real(stage->cpu_s)), only_if(has_count, integer(times->calls)),
            only_if(has_count && !profile->ranks.count, integer(times->groups[GROUP_WARM_UP].calls)),
            only_if(times->has_percentiles, real(times->median_s)),
            only_if(times->has_percentiles, real(times->p95_s)));
    }
}

#define STAGE_FUNCTIONS STAGE_COLUMNS ", " FUNCTION_COLUMNS ", " COST_COLUMNS
static void put_stage_functions(const struct profile *profile, struct row_sink *sink) {
    for (size_t id = 1; id < profile->stages.count; id++)
        ARRAY_EACH (part, profile->stages.items[id].functions)
            ROW(sink, STAGE(id), FUNCTION(part->id), COST(part->cost));
}

#define SPANS                                                                                                \
    STAGE_COLUMNS                                                                                            \
    ", thread_id INTEGER REFERENCES threads, kind TEXT, call_group TEXT, start_s REAL, length_s REAL"
static void put_spans(const struct profile *profile, struct row_sink *sink) {
    AUTO_TRACKS tracks = tracks_of(profile);
    ARRAY_EACH (track, tracks) {
        AUTO_STAGE_SPANS spans = track_spans(&tracks, track);
        ARRAY_EACH (span, spans)
            ROW(sink, STAGE(span->stage), thread_id(&tracks, track), text(span_kind_name(span->kind)),
                only_if(span->kind < SPAN_SAMPLED, text(call_group_name(span->group))),
                seconds(span->start_ns), seconds(span->end_ns - span->start_ns));
    }
}

#define WAITS LINE_COLUMNS ", state TEXT, system_call TEXT, wait_s REAL"
static void put_waits(const struct profile *profile, struct row_sink *sink) {
    AUTO_RANKING ranking = rank_waits(profile, false);
    ARRAY_EACH (ranked, ranking) {
        const struct profile_wait *wait = &profile->waits.items[ranked->id];
        ROW(sink, LINE(profile->lines.items[wait->line]), text(state_name(wait->state)),
            text(profile->functions.items[wait->system_call].call_name), real(wait->seconds));
    }
}

#define TIMELINE "start_s REAL, length_s REAL, gauge TEXT, value REAL"
static void put_timeline(const struct profile *profile, struct row_sink *sink) {
    ARRAY_EACH (moment, profile->timeline) {
        ROW(sink, seconds(moment->start_ns), real(moment->length_s), text("cpu_s"), real(moment->cpu_s));
        for (enum counter_kind kind = 0; kind < COUNTER_KIND_COUNT; kind++)
            if (gauge_name(kind))
                ROW(sink, seconds(moment->start_ns), real(moment->length_s), text(gauge_name(kind)),
                    real(gauge_value(moment, kind)));
    }
}

#define EVENTS "event TEXT, " FUNCTION_COLUMNS ", self REAL, total REAL"
static void put_events(const struct profile *profile, struct row_sink *sink) {
    ARRAY_EACH (event, profile->events)
        for (size_t id = 1; id < profile->functions.count; id++)
            if (event->functions[id].total > 0)
                ROW(sink, text(event->name), FUNCTION(id), real(event->functions[id].self),
                    real(event->functions[id].total));
}

#define FINDINGS                                                                                             \
    "id INTEGER PRIMARY KEY, cause TEXT, share REAL, " LINE_COLUMNS ", " STAGE_COLUMNS                       \
    ", stack_id INTEGER REFERENCES stacks, headline TEXT, explanation TEXT, advice TEXT"
static void put_findings(const struct profile *profile, struct row_sink *sink) {
    for (size_t i = 0; i < profile->findings.count; i++) {
        const struct profile_finding *finding = &profile->findings.items[i];
        struct profile_line line = profile->lines.items[profile->nodes.items[finding->node].line];
        line.number = finding->line_number ? finding->line_number : line.number;
        ROW(sink, integer(i + 1), text(finding->cause_name), real(finding->share), LINE(line),
            STAGE(finding->stage), unless_zero(finding->node), text(finding->headline),
            text(finding->explanation), text(finding->advice));
    }
}

#define EVIDENCE "finding_id INTEGER REFERENCES findings, name TEXT, value REAL"
static void put_evidence(const struct profile *profile, struct row_sink *sink) {
    for (size_t i = 0; i < profile->findings.count; i++)
        for (const struct evidence *evidence = profile->findings.items[i].evidence; evidence->name;
             evidence++)
            ROW(sink, integer(i + 1), text(evidence->name), real(evidence->value));
}

#define WARNINGS "kind TEXT, message TEXT"
static void put_warnings(const struct profile *profile, struct row_sink *sink) {
    ARRAY_EACH (warning, profile->warnings)
        ROW(sink, text(warning->kind), text(warning->message));
}

const struct data_table data_tables[] = {
    {"functions", FUNCTIONS, put_functions},
    {"run", RUN, put_run},
    {"lines", LINES, put_lines},
    {"modules", MODULES, put_modules},
    {"stacks", STACKS, put_stacks},
    {"calls", CALLS, put_calls},
    {"threads", THREADS, put_threads},
    {"samples", SAMPLES, put_samples},
    {"stages", STAGES, put_stages},
    {"stage_functions", STAGE_FUNCTIONS, put_stage_functions},
    {"spans", SPANS, put_spans},
    {"waits", WAITS, put_waits},
    {"timeline", TIMELINE, put_timeline},
    {"events", EVENTS, put_events},
    {"findings", FINDINGS, put_findings},
    {"evidence", EVIDENCE, put_evidence},
    {"warnings", WARNINGS, put_warnings},
    {0},
};

const struct data_table *data_table_named(const char *name, struct error *error) {
    AUTO_BUFFER names = {0};
    for (const struct data_table *table = data_tables; table->name; table++) {
        if (!strcmp(name, table->name))
            return table;
        buffer_format(&names, "%s%s", names.count ? ", " : "", table->name);
    }
    error_format(error, "there is no table \"%.100s\". --table takes: %s.", name, buffer_text(&names));
    return NULL;
}
