/* The capture that an import is writing, and what every reader needs to fill it. */
#pragma once
#include "exchange/import/import.h"
#include "exchange/import/input.h"
#include "record/stack_table.h"

/* Of all the weights of one kind together. It leaves room to add, and is 31 years or 10^15 counts. */
#define MAX_TOTAL_WEIGHT 1e18
#define MAX_TOTAL_WORDS "10^15 counts, or 31 years"

struct importer {
    struct input *input;
    const struct import_options *options;
    struct search_paths paths;
    struct capture_writer writer; /* to a file in memory */
    struct module_table modules;
    struct stack_table stacks;
    struct strings texts;

    /* These are written again by importer_end, since some of it is known only then. */
    struct run_record run;
    struct buffer command;
    uint64_t end_ns;
};

void importer_init(struct input *input, const struct import_options *options,
                   const struct search_paths *paths, struct importer *importer);
void importer_deinit(struct importer *importer);
/* Before the first sample, so that any prefix of the capture has the right unit. */
void importer_write_run(struct importer *importer);
void importer_end(struct importer *importer);

/* A copy that lasts as long as the importer. */
const char *importer_text(struct importer *importer, const char *text);
/* Says that weights are NS_PER_COUNT for each of these, and not time. */
void importer_set_unit(struct importer *importer, const char *unit);
/* For a source that does not tell threads apart. Its id is ONLY_LANE. */
void importer_write_only_lane(struct importer *importer);
enum { ONLY_LANE = 1 };
void importer_write_names(struct importer *importer, const struct module_names *names);
uint32_t importer_frame(struct importer *importer, struct recorded_module *module, uint64_t address,
                        bool is_return);

/* The lines of a text file that made no sense. */
struct bad_lines {
    size_t count, first;
};

static inline void bad_lines_add(struct bad_lines *bad, size_t number) {
    bad->first = bad->count++ ? bad->first : number;
}

void importer_note_bad_lines(struct importer *importer, struct bad_lines bad, const char *expected);
