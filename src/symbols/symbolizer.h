/* Gives every sampled address of one module a place, from the best source that can be found. */
#pragma once
#include "capture/names.h"
#include "symbols/code_study.h"
#include "symbols/locate.h"

struct naming_request {
    const struct module_record *module;
    const struct search_paths *paths;
    int held_fd;          /* the binary or the perf map, if the recorder has it open; else -1 */
    bool held_is_partial; /* it, or the image, has code and unwind tables, but no names */
    struct span image;    /* of a module that has no file, or whose file is not held */
    uint64_t start_unix_ns, end_unix_ns; /* of the run: a perf map from another time is another process's */
    bool skips_dwarf;
    struct study_request study;
    const struct label_record *labels; /* by id */
    size_t label_count;
};

/* names->addresses lists the addresses, with no places yet. libdw trusts its input more than we would like,
 * so the caller runs this in a worker of its own. */
void name_addresses(const struct naming_request *request, struct module_names *names);

/* As reports show it. */
const char *module_display_name(const struct module_record *module);
