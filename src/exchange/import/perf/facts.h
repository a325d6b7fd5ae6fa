/* What a perf.data says beside its records: its events, the machine, and build ids. A file keeps these in its
 * header and after its data, and a pipe sends them as its first records. */
#pragma once
#include "base/cursor.h"
#include "base/strings.h"

/* The parts of a perf_event_attr that matter here. */
struct perf_source {
    uint32_t type;
    uint64_t config, period; /* the latter is 0 if it was sampled by frequency */
    uint64_t sample_type, read_format, branch_sample_type, user_registers;
    unsigned precision;
    bool is_inherited, excludes_user, excludes_kernel, dates_all_records;
    const char *name; /* NULL unless the file gives it */
};

struct perf_facts {
    bool is_big_endian;
    ARRAY(struct perf_source) sources;
    struct map source_by_id;              /* to an index plus one */
    const char *host, *release, *machine; /* as uname gives them; NULL if unknown */
    uint32_t cpu_count;
    ARRAY(const char *) command; /* perf's own */
    struct map build_id_by_path; /* from an id in `texts`, to a span in its storage */
    struct strings texts;
};

enum { MAX_PERF_SOURCES = 4096, MAX_BUILD_ID_SIZE = 20 };

void perf_facts_deinit(struct perf_facts *facts);

static inline struct cursor perf_cursor(const struct perf_facts *facts, struct span bytes) {
    return cursor_in_order(bytes, facts->is_big_endian);
}

/* `ids` are those by which records refer to it. False if the attributes are too short, or too many. */
bool perf_facts_add_source(struct perf_facts *facts, struct span attributes, struct span ids);
/* False if it is damaged. Features that play no part here are skipped. */
bool perf_facts_add_feature(struct perf_facts *facts, uint64_t feature, struct span body);
bool perf_feature_matters(uint64_t feature);
/* `body` follows the header of a build id's record. */
void perf_facts_add_build_id(struct perf_facts *facts, uint16_t misc, struct span body);

/* Empty if it is not known. */
struct span perf_build_id_of(struct perf_facts *facts, const char *path);
/* perf used to pad short ones with zeroes. */
bool perf_build_id_is(struct span recorded, struct span true_one);
