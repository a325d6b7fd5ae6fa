/* The report for people: one screen of everything, or chosen sections at length. */
#pragma once
#include "profile/profile.h"
#include "report/text/screen.h"

enum section {
    SECTION_FUNCTIONS = 1,
    SECTION_TREE = 2,
    SECTION_LINES = 4,
    SECTION_MODULES = 8,
    SECTION_THREADS = 16,
    SECTION_WAITS = 32,
    SECTION_SYSTEM_CALLS = 64,
    SECTION_TIMELINE = 128,
    SECTION_EVENTS = 256,
    SECTION_STAGES = 512,
    SECTION_FINDINGS = 1024,
    SECTION_RANKS = 2048,
    SECTION_OPENCL = 4096,
    SECTION_GL = 8192,
    SECTION_WARNINGS = 16384, /* they follow every section, so this asks for nothing more */
};

struct text_request {
    unsigned sections;
    const char *callers_of;
    size_t limit;                 /* rows in each section; 0 to choose, SIZE_MAX for all */
    struct profile_filter filter; /* what the profile was built with */
    bool has_rank;
    uint64_t rank;            /* the part of a merged capture that it was built from */
    const char *capture_path; /* for the commands that it suggests; NULL if it is the default */
    const char *import_words; /* the options that those need to read it again; may be NULL */
};

/* Fails only if `callers_of` matches no function. */
bool text_report(const struct profile *profile, const struct text_request *request, struct screen *screen,
                 struct error *error);
