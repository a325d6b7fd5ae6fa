/* Reads the options of every command into one struct, so that an option means the same wherever it is taken.
 */
#pragma once
#include "compare/trials.h"
#include "exchange/import/import.h"
#include "record/session_options.h"
#include "remote/target.h"
#include "report/text/text_report.h"
#include "symbols/locate.h"

enum option_group {
    OPTIONS_RECORD = 1, /* the first word that is no option starts the program's own */
    OPTIONS_NAMES = 2,
    OPTIONS_FILTER = 4,
    OPTIONS_VIEW = 8,
    OPTIONS_EXPORT = 16,
    OPTIONS_NONE = 32,
    OPTIONS_ANNOTATE = 64,
    OPTIONS_IMPORT = 128,
    OPTIONS_TRIALS = 256, /* those of record among them are handed on to it */
    OPTIONS_COMPARE = 512,
    OPTIONS_SWEEP = 1024, /* ends as OPTIONS_RECORD does */
    OPTIONS_SERVE = 2048,
    OPTIONS_PORTABLE = 4096,
};

struct options {
    struct session_options session;
    struct search_paths paths;
    struct text_request view;
    struct import_options import;
    const char *output_path, *format, *table;
    bool wants_json, wants_help, keeps_capture;
    struct trial_options trials;
    ARRAY(const char *) commands;
    const char *swept_list;
    double fail_above;
    bool has_trial_options, has_gate, wants_markdown, sweeps_threads;
    const char *page_path;
    unsigned port;
    bool omits_source, forgoes_browser;
    struct target target;
    const char *tether; /* the folder that a host has put whyslow-record in */
    char **operands;    /* ends with NULL */
};

/* The options need options_deinit either way. */
bool options_parse(int count, char **words, unsigned groups, struct options *options, struct error *error);
void options_deinit(struct options *options);
#define AUTO_OPTIONS __attribute__((cleanup(options_deinit))) struct options
