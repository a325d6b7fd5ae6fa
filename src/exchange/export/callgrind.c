/* Valgrind's callgrind format, for KCachegrind: each function's lines and calls, in microseconds. */
#include "base/text.h"
#include "exchange/export/export.h"
#include "profile/call_graph.h"
#include "profile/rounding.h"
#include "profile/terms.h"

#include <inttypes.h>

#define UNKNOWN "???"

struct callgrind {
    const struct profile *profile;
    struct buffer *out;
    struct strings files;
    bool *is_function_named, *is_module_named;
    uint32_t *first_lines, *next_lines; /* each function's lines, as a list */
    const char *current_file;
    struct rounding rounding;
    uint64_t total;
};

/* Every name gets a number, so that one which starts with "(1)" is not taken for a number itself. */
static void put_position(struct buffer *out, const char *key, uint32_t number, const char *name,
                         bool is_named) {
    buffer_format(out, "%s=(%" PRIu32 ")", key, number);
    if (!is_named) {
        buffer_byte(out, ' ');
        put_plain_name(out, *name ? name : UNKNOWN);
    }
    buffer_byte(out, '\n');
}

static void put_file(struct callgrind *callgrind, const char *key, const char *file) {
    size_t known = callgrind->files.texts.count;
    uint32_t number = strings_intern(&callgrind->files, *file ? file : UNKNOWN);
    put_position(callgrind->out, key, number, file, number <= known);
}

/* `keys` are those for its object, its file and its name. */
static void put_function(struct callgrind *callgrind, const char *const keys[3], uint32_t id) {
    const struct profile_function *function = &callgrind->profile->functions.items[id];
    const struct profile_module *module = &callgrind->profile->modules.items[function->module];
    put_position(callgrind->out, keys[0], function->module + 1, *module->path ? module->path : module->name,
                 callgrind->is_module_named[function->module]);
    put_file(callgrind, keys[1], function->home_file);
    put_position(callgrind->out, keys[2], id + 1, caller_name(callgrind->profile, id),
                 callgrind->is_function_named[id]);
    callgrind->is_module_named[function->module] = callgrind->is_function_named[id] = true;
}

static void move_to_file(struct callgrind *callgrind, const char *key, const char *file) {
    if (strcmp(file, callgrind->current_file) != 0)
        put_file(callgrind, key, callgrind->current_file = file);
}

static void move_to_line(struct callgrind *callgrind, const struct profile_line *line) {
    move_to_file(callgrind, "fi",
                 line->number ? line->file : callgrind->profile->functions.items[line->function].home_file);
}

/* The lowest that was seen stands in for the line that a function starts at. */
static uint32_t lowest_line_number(const struct callgrind *callgrind, uint32_t function) {
    uint32_t lowest = 0;
    for (uint32_t id = callgrind->first_lines[function]; id; id = callgrind->next_lines[id]) {
        const struct profile_line *line = &callgrind->profile->lines.items[id];
        if (line->number && (!lowest || line->number < lowest) &&
            !strcmp(line->file, callgrind->profile->functions.items[function].home_file))
            lowest = line->number;
    }
    return lowest;
}

/* Readers take the cost of no calls as the caller's own, so a call that was not counted is given as one. */
static void put_call(struct callgrind *callgrind, const struct call_edge *edge) {
    const struct profile_line *line = &callgrind->profile->lines.items[edge->line];
    move_to_line(callgrind, line);
    /* callgrind_annotate shows a call only on a line that has a cost of its own. */
    buffer_format(callgrind->out, "%" PRIu32 " 0\n", line->number);
    put_function(callgrind, (const char *const[]){"cob", "cfi", "cfn"}, edge->callee);
    buffer_format(callgrind->out, "calls=%" PRIu64 " %" PRIu32 "\n%" PRIu32 " %.0f\n",
                  GREATER(whole_calls(&edge->calls), 1), lowest_line_number(callgrind, edge->callee),
                  line->number, edge->total_s * 1e6);
}

static void put_costs(struct callgrind *callgrind, const struct call_graph *graph, uint32_t function) {
    const char *own_file = callgrind->current_file = callgrind->profile->functions.items[function].home_file;
    buffer_byte(callgrind->out, '\n');
    put_function(callgrind, (const char *const[]){"ob", "fl", "fn"}, function);
    for (uint32_t id = callgrind->first_lines[function]; id; id = callgrind->next_lines[id]) {
        const struct profile_line *line = &callgrind->profile->lines.items[id];
        uint64_t microseconds = round_next(&callgrind->rounding, line->cost.self_s * 1e6);
        if (!microseconds)
            continue;
        move_to_line(callgrind, line);
        buffer_format(callgrind->out, "%" PRIu32 " %" PRIu64 "\n", line->number, microseconds);
        callgrind->total += microseconds;
    }
    EACH_EDGE_FROM (edge, graph, function)
        if (edge->is_drawn)
            put_call(callgrind, edge);
    move_to_file(callgrind, "fe", own_file);
}

static bool makes_calls(const struct call_graph *graph, uint32_t function) {
    EACH_EDGE_FROM (edge, graph, function)
        if (edge->is_drawn)
            return true;
    return false;
}

static void put_header(struct buffer *out, const struct profile *profile) {
    AUTO_FREE char *command = command_line(profile);
    buffer_append(out, "# callgrind format\nversion: 1\ncreator: whyslow\ncmd: ");
    put_plain_name(out, command);
    buffer_append(out, "\ndesc: Calls: those that were not counted are given as 1\n");
    ARRAY_EACH (warning, profile->warnings) {
        buffer_append(out, "desc: Warning: ");
        text_put_printable(out, warning->message);
        buffer_byte(out, '\n');
    }
    const char *event = profile->counts_waits ? "Wall" : "CPU";
    buffer_format(out, "positions: line\nevent: %s : %s time (microseconds)\nevents: %s\n", event, event,
                  event);
}

void write_callgrind(const struct export_request *request, struct stream *stream) {
    const struct profile *profile = request->profile;
    AUTO_FREE bool *named_functions = NEW_ARRAY(bool, profile->functions.count);
    AUTO_FREE bool *named_modules = NEW_ARRAY(bool, profile->modules.count);
    AUTO_FREE uint32_t *first_lines = NEW_ARRAY(uint32_t, profile->functions.count);
    AUTO_FREE uint32_t *next_lines = NEW_ARRAY(uint32_t, profile->lines.count);
    for (uint32_t id = (uint32_t)profile->lines.count - 1; id; id--) {
        next_lines[id] = first_lines[profile->lines.items[id].function];
        first_lines[profile->lines.items[id].function] = id;
    }
    struct callgrind callgrind = {profile,       &stream->buffer, {{0}},     named_functions,
                                  named_modules, first_lines,     next_lines};
    AUTO_CALL_GRAPH graph = call_graph_of(profile, EDGES_BY_LINE);
    put_header(&stream->buffer, profile);
    for (uint32_t id = 0; id < profile->functions.count && stream_drain(stream); id++)
        if (profile->functions.items[id].cost.self_s > 0 || makes_calls(&graph, id))
            put_costs(&callgrind, &graph, id);
    buffer_format(&stream->buffer, "\ntotals: %" PRIu64 "\n", callgrind.total);
    strings_deinit(&callgrind.files);
}
