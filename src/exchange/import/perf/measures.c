#include "exchange/import/perf/measures.h"

#include <inttypes.h>
#include <linux/perf_event.h>

static bool is_software(const struct perf_source *source, uint64_t config) {
    return source->type == PERF_TYPE_SOFTWARE && source->config == config;
}

static bool is_clock(const struct perf_source *source) {
    return is_software(source, PERF_COUNT_SW_CPU_CLOCK) || is_software(source, PERF_COUNT_SW_TASK_CLOCK);
}

/* The common ones have our own names, so that those of a processor's large and small cores are one event. */
static const char *name_of(const struct perf_source *source, struct importer *importer) {
    static const char *const hardware[] = {"cycles",       "instructions", "cache-references",
                                           "cache-misses", "branches",     "branch-misses"};
    static const char *const software[] = {"cpu-clock",        "task-clock",     "page-faults",
                                           "context-switches", "cpu-migrations", "minor-faults",
                                           "major-faults"};
    if (source->type == PERF_TYPE_HARDWARE && (uint32_t)source->config < COUNT_OF(hardware))
        return importer_text(importer, hardware[(uint32_t)source->config]);
    if (source->type == PERF_TYPE_SOFTWARE && source->config < COUNT_OF(software))
        return importer_text(importer, software[source->config]);
    AUTO_FREE char *name = source->name
                               ? format_text("%.60s", source->name)
                               : format_text("event %" PRIu32 ":0x%" PRIx64, source->type, source->config);
    return importer_text(importer, name);
}

static int merit(const struct perf_source *source) {
    if (is_software(source, PERF_COUNT_SW_DUMMY))
        return 0;
    return is_clock(source)                                                                             ? 3
           : source->type == PERF_TYPE_HARDWARE && (uint32_t)source->config == PERF_COUNT_HW_CPU_CYCLES ? 2
                                                                                                        : 1;
}

/* Interrupts come late. Faults, trace points and events that the processor records itself do not. */
static bool is_exact(const struct perf_source *source) {
    return !is_clock(source) && (source->precision >= 2 || source->type == PERF_TYPE_SOFTWARE ||
                                 source->type == PERF_TYPE_TRACEPOINT);
}

/* Such as two of one kind with other periods, which would count the same thing twice. cycles:u and cycles:k
 * are parts of one thing. */
static bool repeats_earlier(const struct perf_facts *facts, const struct perf_source *source) {
    for (const struct perf_source *earlier = facts->sources.items; earlier < source; earlier++)
        if (earlier->type == source->type && earlier->config == source->config &&
            source->type <= PERF_TYPE_SOFTWARE && !(earlier->excludes_kernel && source->excludes_user) &&
            !(earlier->excludes_user && source->excludes_kernel))
            return true;
    return false;
}

const struct perf_source *perf_measures_choose(const struct perf_facts *facts, struct importer *importer,
                                               struct perf_measures *measures) {
    measures->chief = facts->sources.items;
    ARRAY_EACH (source, facts->sources)
        measures->chief = merit(source) > merit(measures->chief) ? source : measures->chief;
    measures->chief_name = name_of(measures->chief, importer);
    if (!is_clock(measures->chief))
        importer_set_unit(importer, measures->chief_name);
    importer->run.flags |= is_exact(measures->chief) ? RUN_NEEDS_NO_BLAME : 0;

    const char *names[MAX_EVENTS] = {0};
    ARRAY_EACH (source, facts->sources) {
        const char *name = name_of(source, importer);
        size_t event = 0, kind = 0;
        while (event < measures->event_count && names[event] != name)
            event++;
        if (!merit(source)) {
            kind = 0;
        } else if (repeats_earlier(facts, source) || (name != measures->chief_name && event == MAX_EVENTS)) {
            buffer_format(&measures->left_out, "%s%.60s", measures->left_out.count ? ", " : "",
                          source->name ? source->name : name);
        } else if (name == measures->chief_name) {
            kind = WEIGHT_CPU_NS;
            importer->run.flags |= source->excludes_kernel ? 0 : RUN_SAMPLES_KERNEL | RUN_TELLS_KERNEL;
        } else {
            kind = WEIGHT_FIRST_EVENT + event;
            if (event == measures->event_count) /* with no exact count, it is marked as an estimate */
                capture_write(&importer->writer, RECORD_EVENT,
                              &(struct event_record){++measures->event_count, names[event] = name});
        }
        ARRAY_PUSH(measures->weight_kinds, (uint8_t)kind);
    }
    return measures->chief;
}

void perf_measures_deinit(struct perf_measures *measures) {
    ARRAY_FREE(measures->weight_kinds);
    buffer_deinit(&measures->left_out);
}
