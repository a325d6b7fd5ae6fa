/* Cuts the data of a perf.data into records, unpacks those that are compressed, and finds its way back after
 * damage. It holds about a megabyte, whatever the size of the file. */
#pragma once
#include "exchange/import/perf/header.h"

/* perf's own. Lower ones are the kernel's. */
enum perf_tool_record {
    TOOL_ATTRIBUTES = 64,
    TOOL_TRACING_DATA = 66,
    TOOL_BUILD_ID,
    TOOL_FINISHED_ROUND,
    TOOL_AUX_TRACE = 71,
    TOOL_FEATURE = 80,
    TOOL_COMPRESSED,
    TOOL_COMPRESSED_ALIGNED = 83,
};

struct perf_record {
    uint32_t type;
    uint16_t misc;
    struct span body;
};

struct stream_outcome {
    uint64_t skipped_bytes;
    bool is_cut;
    bool is_too_dense; /* its compressed records unpack to more than a recording can, and reading has stopped
                        */
    int failure;       /* the errno of a failed read */
};

/* A record lasts only for the call. */
struct stream_outcome perf_read_records(struct input *input, const struct perf_facts *facts,
                                        struct perf_layout layout,
                                        void (*on_record)(void *context, struct perf_record record),
                                        void *context);
