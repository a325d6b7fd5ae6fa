/* pprof's profile.proto, in gzip.
 *
 * A protocol buffer's fields may come in any order, so each string and location is written when it is first
 * needed. Ids count up from 1 in the order of writing, because Parca takes them as positions. */
#include "exchange/export/export.h"
#include "profile/ranking.h"
#include "profile/terms.h"
#include "profile/tracks.h"

enum {
    PROFILE_SAMPLE_TYPE = 1,
    PROFILE_SAMPLE,
    PROFILE_MAPPING,
    PROFILE_LOCATION,
    PROFILE_FUNCTION,
    PROFILE_STRING,
    PROFILE_TIME = 9,
    PROFILE_DURATION,
    PROFILE_PERIOD_TYPE,
    PROFILE_PERIOD,
    PROFILE_COMMENT,
    PROFILE_DEFAULT_TYPE
};
enum { VALUE_TYPE = 1, VALUE_UNIT };
enum { SAMPLE_LOCATIONS = 1, SAMPLE_VALUES, SAMPLE_LABEL };
enum { LABEL_KEY = 1, LABEL_TEXT, LABEL_NUMBER };
enum {
    MAPPING_ID = 1,
    MAPPING_LIMIT = 3,
    MAPPING_FILE = 5,
    MAPPING_BUILD_ID,
    MAPPING_HAS_FUNCTIONS,
    MAPPING_HAS_FILES,
    MAPPING_HAS_LINES,
    MAPPING_HAS_INLINES
};
enum { LOCATION_ID = 1, LOCATION_MAPPING, LOCATION_ADDRESS, LOCATION_LINE };
enum { LINE_FUNCTION = 1, LINE_NUMBER };
enum { FUNCTION_ID = 1, FUNCTION_NAME, FUNCTION_FILE = 4 };

/* The stack and the stages of one thread's samples, and their sum. */
struct sample_sum {
    uint32_t node, context;
    uint64_t count, cpu_ns, wall_ns;
};

struct pprof {
    const struct profile *profile;
    struct stream *stream;
    struct buffer message, part, text;
    struct strings strings;
    struct map functions, chains;
    ARRAY(uint32_t) chain_locations;
    uint32_t location_count;
    uint32_t *mappings; /* by module */
    /* By node: the id of its line together with those that it is inlined in, and the node that calls them. */
    uint32_t *node_chains, *node_callers;
};

static void put_number(struct buffer *message, unsigned field, uint64_t value) {
    if (!value)
        return;
    buffer_uleb(message, field << 3);
    buffer_uleb(message, value);
}

/* Leaves `part` empty. */
static void put_part(struct buffer *message, unsigned field, struct buffer *part) {
    enum { LENGTH_DELIMITED = 2 };
    buffer_uleb(message, field << 3 | LENGTH_DELIMITED);
    buffer_counted(message, buffer_span(part));
    part->count = 0;
}

static void end_message(struct pprof *pprof, unsigned field) {
    put_part(&pprof->stream->buffer, field, &pprof->message);
    stream_drain(pprof->stream);
}

static uint32_t string_id(struct pprof *pprof, const char *text) {
    size_t known = pprof->strings.texts.count;
    uint32_t id = strings_intern(&pprof->strings, text);
    if (id > known) {
        put_valid_text(&pprof->text, text);
        put_part(&pprof->stream->buffer, PROFILE_STRING, &pprof->text);
    }
    return id;
}

static void put_value_type(struct pprof *pprof, unsigned field, const char *type, const char *unit) {
    put_number(&pprof->message, VALUE_TYPE, string_id(pprof, type));
    put_number(&pprof->message, VALUE_UNIT, string_id(pprof, unit));
    end_message(pprof, field);
}

static void put_header(struct pprof *pprof) {
    const struct profile *profile = pprof->profile;
    struct buffer *out = &pprof->stream->buffer;
    put_part(out, PROFILE_STRING, &pprof->text); /* the first string is empty */
    put_value_type(pprof, PROFILE_SAMPLE_TYPE, "samples", "count");
    put_value_type(pprof, PROFILE_SAMPLE_TYPE, "cpu", "nanoseconds");
    put_value_type(pprof, PROFILE_SAMPLE_TYPE, "wall", "nanoseconds");
    put_value_type(pprof, PROFILE_PERIOD_TYPE, "cpu", "nanoseconds");
    put_number(out, PROFILE_DEFAULT_TYPE, string_id(pprof, profile->counts_waits ? "wall" : "cpu"));
    put_number(out, PROFILE_PERIOD, profile->run.period_ns);
    put_number(out, PROFILE_TIME,
               profile->run.start_unix_ns ? profile->run.start_unix_ns + profile->run.from_ns : 0);
    put_number(out, PROFILE_DURATION, profile->run.to_ns - profile->run.from_ns);
    AUTO_FREE char *command = command_line(profile);
    put_number(out, PROFILE_COMMENT, string_id(pprof, command));
    ARRAY_EACH (warning, profile->warnings)
        put_number(out, PROFILE_COMMENT, string_id(pprof, warning->message));
}

/* Addresses are the module's own, which pprof understands of a mapping that spans all memory. */
static void put_mapping(struct pprof *pprof, const struct profile_module *module, uint32_t id) {
    pprof->mappings[module - pprof->profile->modules.items] = id;
    put_number(&pprof->message, MAPPING_ID, id);
    put_number(&pprof->message, MAPPING_LIMIT, UINT64_MAX);
    put_number(&pprof->message, MAPPING_FILE, string_id(pprof, *module->path ? module->path : module->name));
    put_number(&pprof->message, MAPPING_BUILD_ID, string_id(pprof, module->build_id));
    /* Otherwise readers look for the binary, to name it again. */
    for (unsigned field = MAPPING_HAS_FUNCTIONS; field <= MAPPING_HAS_INLINES; field++)
        put_number(&pprof->message, field, true);
    end_message(pprof, PROFILE_MAPPING);
}

/* Readers take the first for the program. */
static void put_mappings(struct pprof *pprof) {
    const struct profile *profile = pprof->profile;
    AUTO_RANKING ranking = {0};
    for (uint32_t id = 1; id < profile->modules.count; id++)
        ARRAY_PUSH(ranking, (struct ranked){id, profile->modules.items[id].is_program,
                                            profile->modules.items[id].cost.total_s});
    ranking_sort(&ranking);
    for (uint32_t i = 0; i < ranking.count; i++)
        put_mapping(pprof, &profile->modules.items[ranking.items[i].id], i + 1);
}

/* In pprof a line has no file but its function's, so a function with lines in two files is two. It gets no
 * system name, because pprof shortens a name that is the same as that. */
static uint32_t function_id(struct pprof *pprof, const struct profile_line *line) {
    const struct profile_function *function = &pprof->profile->functions.items[line->function];
    uint32_t file = string_id(pprof, line->number ? line->file : function->home_file);
    uint32_t id = map_id(&pprof->functions, key_pair(line->function, file));
    if (id)
        return id;
    id = (uint32_t)pprof->functions.count + 1;
    map_put_id(&pprof->functions, key_pair(line->function, file), id);
    AUTO_BUFFER message = {0};
    put_number(&message, FUNCTION_ID, id);
    put_number(&message, FUNCTION_NAME, string_id(pprof, function->name));
    put_number(&message, FUNCTION_FILE, file);
    put_part(&pprof->stream->buffer, PROFILE_FUNCTION, &message);
    return id;
}

static void find_chains(struct pprof *pprof) {
    for (uint32_t id = 1; id < pprof->profile->nodes.count; id++) {
        const struct profile_node *node = &pprof->profile->nodes.items[id];
        uint64_t key = key_pair(node->is_inlined ? pprof->node_chains[node->parent] : 0, node->line);
        if (!map_id(&pprof->chains, key))
            map_put_id(&pprof->chains, key, (uint32_t)pprof->chains.count + 1);
        pprof->node_chains[id] = map_id(&pprof->chains, key);
        pprof->node_callers[id] = node->is_inlined ? pprof->node_callers[node->parent] : node->parent;
    }
    ARRAY_EXTEND(pprof->chain_locations, pprof->chains.count + 1);
}

static uint32_t location_id(struct pprof *pprof, uint32_t node) {
    const struct profile *profile = pprof->profile;
    uint32_t *id = &pprof->chain_locations.items[pprof->node_chains[node]];
    if (*id)
        return *id;
    put_number(&pprof->message, LOCATION_ID, *id = ++pprof->location_count);
    put_number(&pprof->message, LOCATION_MAPPING,
               pprof->mappings[profile->functions.items[node_function(profile, node)].module]);
    put_number(&pprof->message, LOCATION_ADDRESS, profile->nodes.items[node].address);
    for (uint32_t at = node; at != pprof->node_callers[node]; at = profile->nodes.items[at].parent) {
        const struct profile_line *line = &profile->lines.items[profile->nodes.items[at].line];
        put_number(&pprof->part, LINE_FUNCTION, function_id(pprof, line));
        put_number(&pprof->part, LINE_NUMBER, line->number);
        put_part(&pprof->message, LOCATION_LINE, &pprof->part);
    }
    end_message(pprof, PROFILE_LOCATION);
    return *id;
}

static void put_label(struct pprof *pprof, const char *key, unsigned field, uint64_t value) {
    if (!value)
        return;
    put_number(&pprof->part, LABEL_KEY, string_id(pprof, key));
    put_number(&pprof->part, field, value);
    put_part(&pprof->message, SAMPLE_LABEL, &pprof->part);
}

static void put_sample(struct pprof *pprof, const struct profile_thread *thread,
                       const struct sample_sum *sum) {
    const struct profile *profile = pprof->profile;
    AUTO_BUFFER locations = {0};
    for (uint32_t node = sum->node; node; node = pprof->node_callers[node])
        buffer_uleb(&locations, location_id(pprof, node));
    put_part(&pprof->message, SAMPLE_LOCATIONS, &locations);
    buffer_uleb(&pprof->part, sum->count);
    buffer_uleb(&pprof->part, sum->cpu_ns);
    buffer_uleb(&pprof->part, sum->wall_ns);
    put_part(&pprof->message, SAMPLE_VALUES, &pprof->part);
    put_label(pprof, "thread", LABEL_TEXT, string_id(pprof, thread->name));
    put_label(pprof, "pid", LABEL_NUMBER, thread->pid);
    put_label(pprof, "tid", LABEL_NUMBER, thread->tid);
    if (sum->context) {
        /* Servers keep one value for each key, so the outer stages need a label of their own. */
        AUTO_FREE char *path = stage_path(profile, sum->context);
        put_label(pprof, "stage", LABEL_TEXT,
                  string_id(pprof, profile->stages.items[profile->contexts.items[sum->context].stage].name));
        put_label(pprof, "stages", LABEL_TEXT, string_id(pprof, path));
    }
    end_message(pprof, PROFILE_SAMPLE);
}

static void put_track(struct pprof *pprof, const struct tracks *tracks, const struct track *track) {
    AUTO_MAP positions = {0};
    ARRAY(struct sample_sum) sums = {0};
    struct track_sample sample;
    for (struct track_reader reader = {tracks, track}; track_next_sample(&reader, &sample);) {
        uint64_t key = key_pair(sample.node, sample.context);
        if (!sums.count || !map_id(&positions, key)) {
            ARRAY_PUSH(sums, (struct sample_sum){sample.node, sample.context});
            map_put_id(&positions, key, (uint32_t)sums.count);
        }
        struct sample_sum *sum = &sums.items[map_id(&positions, key) - 1];
        enum function_kind kind =
            pprof->profile->functions.items[node_function(pprof->profile, sample.node)].kind;
        sum->count += sample.state <= STATE_KERNEL && kind != FUNCTION_KIND_UNSAMPLED;
        sum->cpu_ns += sample.cpu_ns;
        sum->wall_ns += sample.cpu_ns + sample.wait_ns;
    }
    ARRAY_EACH (sum, sums)
        put_sample(pprof, &track->thread, sum);
    ARRAY_FREE(sums);
}

void write_pprof(const struct export_request *request, struct stream *stream) {
    const struct profile *profile = request->profile;
    AUTO_FREE uint32_t *mappings = NEW_ARRAY(uint32_t, profile->modules.count);
    AUTO_FREE uint32_t *chains = NEW_ARRAY(uint32_t, profile->nodes.count);
    AUTO_FREE uint32_t *callers = NEW_ARRAY(uint32_t, profile->nodes.count);
    struct pprof pprof = {profile, stream, .mappings = mappings, .node_chains = chains,
                          .node_callers = callers};
    stream_compress(stream);
    put_header(&pprof);
    put_mappings(&pprof);
    find_chains(&pprof);
    AUTO_TRACKS tracks = tracks_of(profile);
    ARRAY_EACH (track, tracks)
        put_track(&pprof, &tracks, track);
    buffer_deinit(&pprof.message);
    buffer_deinit(&pprof.part);
    buffer_deinit(&pprof.text);
    strings_deinit(&pprof.strings);
    map_deinit(&pprof.functions);
    map_deinit(&pprof.chains);
    ARRAY_FREE(pprof.chain_locations);
}
