/* Finds the files that perf saw mapped. A build id proves a file. Without one, as in piped and compressed
 * recordings, a file is taken by its name, unless it is in its old place and has changed since. */
#pragma once
#include "exchange/import/importer.h"
#include "exchange/import/perf/facts.h"

struct perf_binaries {
    struct importer *importer;
    struct perf_facts *facts;
    struct map by_identity;
    ARRAY(struct binary_doubt) doubts;
};

/* Never NULL: what cannot be found or read gets a module that says why. */
struct recorded_module *perf_binary_for(struct perf_binaries *binaries, uint32_t pid,
                                        const struct mapping *mapping);
/* For those that were sampled. */
void perf_binaries_write_doubts(struct perf_binaries *binaries);
void perf_binaries_deinit(struct perf_binaries *binaries);

/* By its release and its architecture. A file that does not say is taken to be of this one. */
bool perf_ran_this_kernel(const struct perf_facts *facts);
