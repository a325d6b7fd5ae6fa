/* The header of a perf.data, and the tables that it points to. */
#pragma once
#include "exchange/import/input.h"
#include "exchange/import/perf/facts.h"

struct perf_layout {
    bool is_pipe;
    uint64_t data_offset, data_size; /* the latter is UINT64_MAX if the records go on until the end */
    bool is_unfinished;              /* perf did not live to complete the header */
    bool lacks_features;             /* which come last, and are cut off or damaged */
};

/* Afterwards the input's `start` is empty or holds the first records, and its descriptor goes on after that.
 */
bool perf_read_header(struct input *input, struct perf_facts *facts, struct perf_layout *layout,
                      struct error *error);
