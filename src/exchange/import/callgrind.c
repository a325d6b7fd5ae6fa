/* Callgrind's format, of which cachegrind's is a subset. */
#include "base/text.h"
#include "exchange/import/callgrind_events.h"
#include "exchange/import/callgrind_names.h"
#include "exchange/import/formats.h"
#include "exchange/import/given_graph.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>

#define BLANKS " \t"
enum { MAX_POSITIONS = 3, NEWEST_VERSION = 1 };

struct thread_graph {
    uint64_t pid, number;
    struct given_graph graph;
};

struct callgrind_reader {
    struct importer *importer;
    struct callgrind_names names;
    struct callgrind_events events;
    ARRAY(struct thread_graph) threads;
    struct map thread_positions;
    uint64_t pid, thread;

    size_t position_count, line_column; /* the latter is MAX_POSITIONS if there is none */
    uint64_t positions[MAX_POSITIONS];
    struct function_key here, called; /* in the latter, a part that is 0 was not given */
    uint32_t function, line_file;
    bool is_in_call;
    uint64_t calls;

    double total_weight[MAX_MEASURES];
    double part_sum; /* of the run's own measure */
    bool is_from_valgrind, has_self_calls, awaits_totals, is_short, is_refused;
};

bool is_callgrind(const char *start) {
    static const char *const headers[] = {"version:", "creator:", "pid:",   "cmd:",       "part:",
                                          "thread:",  "desc:",    "event:", "positions:", "summary:"};
    for (const char *line = start + strspn(start, "\n"); *line;
         line += strcspn(line, "\n"), line += strspn(line, "\n")) {
        if (starts_with(line, "# callgrind format") || starts_with(line, "events:"))
            return true;
        bool is_header = *line == '#' || *line == '=' || strchr(BLANKS, *line);
        for (size_t i = 0; i < COUNT_OF(headers); i++)
            is_header |= starts_with(line, headers[i]);
        if (!is_header)
            break;
    }
    return false;
}

/* Takes a word that is a number, in decimal or after 0x in hex. */
static bool take_number(char **text, uint64_t *number) {
    if (!isdigit((uint8_t) * *text))
        return false;
    errno = 0;
    *number = strtoull(*text, text, starts_with(*text, "0x") ? 16 : 10);
    bool is_whole_word = !errno && strchr(BLANKS, **text);
    *text += strspn(*text, BLANKS);
    return is_whole_word;
}

static bool take_positions(const struct callgrind_reader *reader, char **text, uint64_t *positions) {
    for (size_t i = 0; i < reader->position_count; i++) {
        char sign = **text;
        uint64_t number = 0;
        *text += sign == '+' || sign == '-' || sign == '*';
        if (sign == '*')
            *text += strspn(*text, BLANKS);
        else if (!take_number(text, &number))
            return false;
        positions[i] =
            isdigit((uint8_t)sign) ? number : reader->positions[i] + (sign == '-' ? 0 - number : number);
    }
    return true;
}

static struct given_graph *current_graph(struct callgrind_reader *reader) {
    uint64_t key = key_pair((uint32_t)reader->pid, (uint32_t)reader->thread);
    if (!map_id(&reader->thread_positions, key)) {
        ARRAY_PUSH(reader->threads,
                   (struct thread_graph){reader->pid, reader->thread, {reader->events.count, true}});
        map_put_id(&reader->thread_positions, key, (uint32_t)reader->threads.count);
    }
    return &reader->threads.items[map_id(&reader->thread_positions, key) - 1].graph;
}

static bool read_amounts(const struct callgrind_reader *reader, char *text, double *amounts) {
    for (size_t column = 0; *text; column++) {
        uint64_t number;
        bool is_negative = *text == '-'; /* as freed memory is, in Xdebug's files */
        text += is_negative;
        if (column >= reader->events.columns.count || !take_number(&text, &number))
            return false;
        size_t measure = reader->events.columns.items[column];
        if (measure < MAX_MEASURES && !is_negative)
            amounts[measure] = (double)number * (measure ? 1 : reader->events.weight_per_count);
    }
    return true;
}

static void add_call(struct callgrind_reader *reader, uint32_t site, const double *amounts) {
    struct function_key called = reader->called;
    called.object = called.object ? called.object : reader->here.object;
    called.file = called.file ? called.file : reader->line_file;
    struct graph_arc arc = {reader->function, callgrind_function(&reader->names, called), site,
                            .calls = reader->calls};
    arc.entry = callgrind_frame(&reader->names, arc.callee, 0, 0);
    memcpy(arc.weights, amounts, sizeof arc.weights);
    reader->has_self_calls |= arc.caller == arc.callee;
    given_graph_add_arc(current_graph(reader), &arc);
    reader->called.object = reader->called.file = 0;
}

static bool read_cost_line(struct callgrind_reader *reader, char *text, struct error *error) {
    bool is_call = reader->is_in_call, has_cost = false;
    reader->is_in_call = false;
    struct graph_cost cost = {reader->function};
    uint64_t positions[MAX_POSITIONS] = {0};
    if (!take_positions(reader, &text, positions))
        return false;
    memcpy(reader->positions, positions, sizeof positions);
    if (!reader->events.count || !reader->function || !read_amounts(reader, text, cost.amounts))
        return false;
    for (size_t i = 0; i < MAX_MEASURES; i++) {
        if (!is_call && reader->total_weight[i] + cost.amounts[i] > MAX_TOTAL_WEIGHT) {
            reader->is_refused = true;
            return FAIL(error, "adds up to more than the limit: " MAX_TOTAL_WORDS ".");
        }
        has_cost |= cost.amounts[i] > 0;
    }
    if (!has_cost && !is_call)
        return true;
    reader->awaits_totals = reader->is_from_valgrind;
    cost.frame =
        callgrind_frame(&reader->names, reader->function, reader->line_file,
                        reader->line_column < reader->position_count ? positions[reader->line_column] : 0);
    if (is_call) {
        add_call(reader, cost.frame, cost.amounts);
        return true;
    }
    for (size_t i = 0; i < MAX_MEASURES; i++)
        reader->total_weight[i] += cost.amounts[i];
    reader->part_sum += cost.amounts[0];
    given_graph_add_cost(current_graph(reader), &cost);
    return true;
}

static bool read_specification(struct callgrind_reader *reader, const char *key, char *value) {
    uint32_t unused;
    if (!strcmp(key, "fn")) {
        bool is_known = callgrind_read_name(&reader->names, NAME_FUNCTION, value, &reader->here.name);
        reader->function = callgrind_function(&reader->names, reader->here);
        reader->line_file = reader->here.file;
        return is_known;
    }
    if (!strcmp(key, "fl")) {
        bool is_known = callgrind_read_name(&reader->names, NAME_FILE, value, &reader->here.file);
        reader->line_file = reader->here.file;
        return is_known;
    }
    if (!strcmp(key, "calls")) {
        /* Even if it is damaged, so that its cost is not taken for the caller's own. */
        reader->is_in_call = true;
        reader->calls = 0;
        return take_number(&value, &reader->calls);
    }
    const struct {
        const char *key;
        enum name_kind kind;
        uint32_t *id;
    } names[] = {{"fi", NAME_FILE, &reader->line_file},
                 {"fe", NAME_FILE, &reader->line_file},
                 {"ob", NAME_OBJECT, &reader->here.object},
                 {"cob", NAME_OBJECT, &reader->called.object},
                 {"cfi", NAME_FILE, &reader->called.file},
                 {"cfl", NAME_FILE, &reader->called.file},
                 {"cfn", NAME_FUNCTION, &reader->called.name},
                 {"jfi", NAME_FILE, &unused},
                 {"jfn", NAME_FUNCTION, &unused},
                 {"frfn", NAME_FUNCTION, &unused}};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (!strcmp(key, names[i].key))
            return callgrind_read_name(&reader->names, names[i].kind, value, names[i].id);
    return !strcmp(key, "jump") || !strcmp(key, "jcnd");
}

static bool read_position_names(struct callgrind_reader *reader, char *value) {
    reader->position_count = 0;
    reader->line_column = MAX_POSITIONS;
    for (const char *word; (word = strsep(&value, BLANKS));) {
        if (*word && reader->position_count == MAX_POSITIONS)
            return false;
        reader->line_column = strcmp(word, "line") ? reader->line_column : reader->position_count;
        reader->position_count += *word != 0;
    }
    return reader->position_count;
}

/* Valgrind ends each part with its totals. Its summary, in the header, can be a little higher. */
static bool read_totals(struct callgrind_reader *reader, char *value) {
    double amounts[MAX_MEASURES] = {0};
    if (!read_amounts(reader, value, amounts))
        return false;
    reader->is_short |= fabs(amounts[0] - reader->part_sum) > 1e-6 * amounts[0] && reader->is_from_valgrind;
    reader->awaits_totals = false;
    reader->part_sum = 0;
    return true;
}

static bool read_header(struct callgrind_reader *reader, const char *key, char *value, struct error *error) {
    if (!strcmp(key, "version") && isdigit((uint8_t)*value) && strtoull(value, NULL, 10) > NEWEST_VERSION) {
        error_format(error, "has version %.20s of callgrind's format, and this whyslow reads version 1.",
                     value);
        reader->is_refused = true;
    } else if (!strcmp(key, "events")) {
        return callgrind_events_read(&reader->events, value, reader->importer);
    } else if (!strcmp(key, "positions")) {
        return read_position_names(reader, value);
    } else if (!strcmp(key, "totals")) {
        return read_totals(reader, value);
    } else if (!strcmp(key, "pid") || !strcmp(key, "thread")) {
        return take_number(&value, *key == 'p' ? &reader->pid : &reader->thread);
    } else if (!strcmp(key, "creator")) {
        reader->is_from_valgrind = starts_with(value, "callgrind-");
    } else if (!strcmp(key, "cmd") && !reader->importer->command.count) {
        for (const char *word; (word = strsep(&value, BLANKS));)
            if (*word)
                buffer_terminated(&reader->importer->command, word);
    }
    return true;
}

static bool read_line(struct callgrind_reader *reader, char *line, struct error *error) {
    line += strspn(line, BLANKS);
    for (size_t length = strlen(line); length && strchr(BLANKS, line[length - 1]);)
        line[--length] = 0;
    if (!*line || *line == '#' || starts_with(line, "====")) /* the last parts Xdebug's runs */
        return true;
    if (isdigit((uint8_t)*line) || strchr("+-*", *line))
        return read_cost_line(reader, line, error);
    size_t length = strspn(line, "abcdefghijklmnopqrstuvwxyz");
    char sign = line[length];
    if (sign != '=' && sign != ':')
        return false;
    line[length] = 0;
    char *value = line + length + 1 + strspn(line + length + 1, BLANKS);
    return sign == '=' ? read_specification(reader, line, value) : read_header(reader, line, value, error);
}

/* Half goes by weight and half in equal parts, so that any number of threads take no more than four lone
 * graphs. */
static double room_for(const struct callgrind_reader *reader, const struct given_graph *graph) {
    double weight = 0;
    ARRAY_EACH (cost, graph->costs)
        weight += cost->amounts[0];
    double room = 2 * (weight / reader->total_weight[0] + 1 / (double)reader->threads.count);
    return LESSER(room, 1);
}

static void write_profile(struct callgrind_reader *reader) {
    struct importer *importer = reader->importer;
    importer->run.engine = "callgrind";
    importer->run.flags |= RUN_HAS_NO_TIMES | RUN_STACKS_AS_GIVEN | RUN_STACKS_ESTIMATED | RUN_NEEDS_NO_BLAME;
    importer_write_run(importer);
    if (reader->awaits_totals)
        capture_write_note(&importer->writer, NOTE_CUT_SHORT,
                           "The file ends before its totals, so functions are missing. Copy it again.");
    else if (reader->is_short)
        capture_write_note(&importer->writer, NOTE_DAMAGED,
                           "The file's lines do not add up to its totals, so it is damaged or was edited.");
    AUTO_MAP outermost_frames = {0};
    bool tells_levels = callgrind_find_outermost_frames(&reader->names, &outermost_frames);
    if (!reader->is_from_valgrind || reader->awaits_totals || (reader->has_self_calls && !tells_levels))
        map_deinit(&outermost_frames);
    bool has_calls = false;
    uint32_t lane = 0;
    ARRAY_EACH (thread, reader->threads) {
        const char *name = thread->number ? "" : "all";
        capture_write(&importer->writer, RECORD_LANE,
                      &(struct lane_record){++lane, LANE_THREAD, thread->pid, thread->number, .name = name});
        thread->graph.outermost_frames = &outermost_frames;
        given_graph_write(&thread->graph, lane, room_for(reader, &thread->graph), importer);
        has_calls |= thread->graph.arcs.count > 0;
    }
    callgrind_events_write(&reader->events, has_calls, importer);
    listed_code_write(&reader->names.code);
}

static void reader_deinit(struct callgrind_reader *reader) {
    callgrind_names_deinit(&reader->names);
    callgrind_events_deinit(&reader->events);
    ARRAY_EACH (thread, reader->threads)
        given_graph_deinit(&thread->graph);
    ARRAY_FREE(reader->threads);
    map_deinit(&reader->thread_positions);
}

bool import_callgrind(struct importer *importer, struct error *error) {
    AUTO_FREE char *text = input_text(importer->input, error);
    if (!text)
        return false;
    struct callgrind_reader reader = {importer, {{importer}}, .position_count = 1};
    struct bad_lines bad = {0};
    size_t number = 1;
    for (char *rest = text, *line; !reader.is_refused && (line = strsep(&rest, "\n")); number++)
        if (!read_line(&reader, line, error))
            bad_lines_add(&bad, number);
    bool is_read =
        !reader.is_refused &&
        (reader.total_weight[0] > 0 ||
         FAIL(error, "has no costs that can be read. Callgrind writes them when the program ends."));
    if (is_read) {
        importer_note_bad_lines(importer, bad, "in callgrind's format");
        write_profile(&reader);
    }
    reader_deinit(&reader);
    return is_read;
}
