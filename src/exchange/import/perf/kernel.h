/* Whether the kernel that perf sampled is the one that is running, whose names can be read. If it has only
 * been booted again since, its own code has moved as a whole, but its modules have not. */
#pragma once
#include "exchange/import/importer.h"
#include "exchange/import/perf/facts.h"

struct perf_kernel {
    uint64_t start, size; /* of its own code, as recorded */
    uint64_t shift;       /* from then to now */
    bool has_names;
};

void perf_kernel_on_map(struct perf_kernel *kernel, const struct mapping *mapping);
/* Call once, when the first of its frames is met. */
struct recorded_module *perf_kernel_module(struct perf_kernel *kernel, struct perf_facts *facts,
                                           struct importer *importer);
/* The address that the same code has now; 0 if there is none. */
uint64_t perf_kernel_address(const struct perf_kernel *kernel, uint64_t recorded);
