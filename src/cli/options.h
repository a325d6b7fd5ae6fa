/* Reads the options of every command into one struct, so that an option means the same wherever it is taken.
 */
#pragma once
#include "record/session.h"
#include "report/text/text_report.h"
#include "symbols/locate.h"

enum option_group {
    OPTIONS_RECORD = 1, /* the first word that is no option starts the program's own */
    OPTIONS_NAMES = 2,
    OPTIONS_FILTER = 4,
    OPTIONS_VIEW = 8,
    OPTIONS_EXPORT = 16,
    OPTIONS_NONE = 32,
};

struct options {
    struct session_options session;
    struct search_paths paths;
    struct text_request view;
    const char *output_path, *format;
    bool wants_json, wants_help;
    char **operands; /* ends with NULL */
};

/* The options need options_deinit either way. */
bool options_parse(int count, char **words, unsigned groups, struct options *options, struct error *error);
void options_deinit(struct options *options);
#define AUTO_OPTIONS __attribute__((cleanup(options_deinit))) struct options
