/* Which of perf's events becomes the profile's own measure, and which its events. */
#pragma once
#include "exchange/import/importer.h"
#include "exchange/import/perf/facts.h"

struct perf_measures {
    const struct perf_source *chief; /* a clock if there is one, else cycles, else the first */
    const char *chief_name;
    ARRAY(uint8_t) weight_kinds; /* by source; 0 if it is left out */
    size_t event_count;
    struct buffer left_out; /* their names */
};

/* Also sets the run's unit and flags, and writes the events' records. */
const struct perf_source *perf_measures_choose(const struct perf_facts *facts, struct importer *importer,
                                               struct perf_measures *measures);
void perf_measures_deinit(struct perf_measures *measures);
