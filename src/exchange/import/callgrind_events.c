#include "exchange/import/callgrind_events.h"

#include <strings.h>

enum { MOST_COLUMNS = 256 };

/* There is room for six, so those that explain slowness come before mere counts of accesses. */
static const struct {
    const char *name, *meaning;
} valgrind_events[] = {{"D1mr", "L1 read misses"},
                       {"DLmr", "last-level read misses"},
                       {"D1mw", "L1 write misses"},
                       {"DLmw", "last-level write misses"},
                       {"Bcm", "mispredicted branches"},
                       {"I1mr", "L1 instruction misses"},
                       {"ILmr", "last-level instruction misses"},
                       {"Bim", "mispredicted indirect branches"},
                       {"Dr", "reads"},
                       {"Dw", "writes"},
                       {"Bc", "branches"},
                       {"Bi", "indirect branches"}};

static size_t priority(const char *name) {
    size_t i = 0;
    while (i < COUNT_OF(valgrind_events) && strcmp(valgrind_events[i].name, name) != 0)
        i++;
    return i;
}

/* Other tools write this format with times. 0 for any other event. */
static double ns_per_count(const char *name) {
    static const struct {
        const char *name;
        double ns;
    } times[] = {{"ns", 1},   {"nanoseconds", 1},    {"Time_(10ns)", 10}, {"us", 1e3},          {"usec", 1e3},
                 {"µs", 1e3}, {"microseconds", 1e3}, {"ms", 1e6},         {"milliseconds", 1e6}};
    for (size_t i = 0; i < COUNT_OF(times); i++)
        if (!strcasecmp(name, times[i].name))
            return times[i].ns;
    return 0;
}

static size_t measure_named(const struct callgrind_events *events, const char *name) {
    for (size_t measure = 0; measure < events->count; measure++)
        if (!strcmp(events->names[measure], name))
            return measure;
    return MAX_MEASURES;
}

static void choose(struct callgrind_events *events, const char **names, size_t count,
                   struct importer *importer) {
    events->names[events->count++] = importer_text(importer, names[0]);
    events->weight_per_count = ns_per_count(names[0]) > 0 ? ns_per_count(names[0]) : NS_PER_COUNT;
    if (ns_per_count(names[0]) == 0)
        importer_set_unit(importer, strcmp(names[0], "Ir") ? names[0] : "instructions");
    for (size_t rank = 0; rank <= COUNT_OF(valgrind_events); rank++) {
        for (size_t i = 1; i < count; i++) {
            if (priority(names[i]) != rank || measure_named(events, names[i]) < MAX_MEASURES)
                continue;
            if (events->count < MAX_MEASURES)
                events->names[events->count++] = importer_text(importer, names[i]);
            else
                buffer_format(&events->left_out, " %.20s", names[i]);
        }
    }
}

bool callgrind_events_read(struct callgrind_events *events, char *line, struct importer *importer) {
    const char *names[MOST_COLUMNS];
    size_t count = 0;
    for (const char *name; count < MOST_COLUMNS && (name = strsep(&line, " \t"));)
        if (*name)
            names[count++] = name;
    if (count && !events->count)
        choose(events, names, count, importer);
    events->columns.count = 0;
    for (size_t i = 0; i < count; i++)
        ARRAY_PUSH(events->columns, measure_named(events, names[i]));
    return count;
}

void callgrind_events_write(struct callgrind_events *events, bool has_calls, struct importer *importer) {
    AUTO_BUFFER meanings = {0};
    for (size_t id = 1; id < events->count; id++) {
        const char *name = events->names[id];
        capture_write(&importer->writer, RECORD_EVENT, &(struct event_record){id, name, 0, 1000000});
        if (priority(name) < COUNT_OF(valgrind_events))
            buffer_format(&meanings, "%s %s %s", meanings.count ? "," : "Simulated:", name,
                          valgrind_events[priority(name)].meaning);
    }
    AUTO_FREE char *unit =
        !strcmp(events->names[0], "Ir")
            ? copy_text(
                  "The figures are instructions, not time: they show no stalls, kernel work or waiting.")
            : format_text("The figures are the file's first event, %.40s%s. It shows no wall time or waits.",
                          events->names[0], importer->run.unit ? "" : ", taken as time");
    capture_write_note(&importer->writer, "imported", "%s %s", unit,
                       has_calls ? "The file has callers but no stacks, so the call tree is an estimate, and "
                                   "a rough one within recursion."
                                 : "The file has no calls, so totals lack callees.");
    if (meanings.count || events->left_out.count)
        capture_write_note(&importer->writer, "imported-events", "%s%s%s%s%s", buffer_text(&meanings),
                           meanings.count ? ". " : "",
                           events->left_out.count ? "Only six events are kept, and not" : "",
                           buffer_text(&events->left_out), events->left_out.count ? "." : "");
}

void callgrind_events_deinit(struct callgrind_events *events) {
    ARRAY_FREE(events->columns);
    buffer_deinit(&events->left_out);
}
