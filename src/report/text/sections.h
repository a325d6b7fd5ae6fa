/* The parts of the text report. Each prints a title and at most `rows` more lines. */
#pragma once
#include "profile/profile.h"
#include "report/text/screen.h"

struct section_limits {
    size_t rows;
    double least_share;     /* smaller rows are left out */
    bool says_what_is_left; /* in a last row */
};

typedef void section_printer(const struct profile *, struct section_limits, struct screen *);

void print_header(const struct profile *profile, const char *selection, struct screen *screen);
void print_verdict(const struct profile *profile, struct screen *screen);
void print_thread_states(const struct profile *profile, struct screen *screen);
void print_resources_line(const struct profile *profile, struct screen *screen);
void print_rows_left(size_t count, struct section_limits limits, struct screen *screen);
void print_functions(const struct profile *profile, struct section_limits limits, struct screen *screen);
void print_lines(const struct profile *profile, struct section_limits limits, struct screen *screen);
void print_modules(const struct profile *profile, struct section_limits limits, struct screen *screen);
void print_modules_line(const struct profile *profile, struct screen *screen);
void print_threads(const struct profile *profile, struct section_limits limits, struct screen *screen);
void print_waits(const struct profile *profile, struct section_limits limits, struct screen *screen);
void print_focus_waits(const struct profile *profile, struct section_limits limits, struct screen *screen);
void print_system_calls(const struct profile *profile, struct section_limits limits, struct screen *screen);
void print_timeline(const struct profile *profile, struct section_limits limits, struct screen *screen);
void print_events(const struct profile *profile, struct section_limits limits, struct screen *screen);
void print_findings(const struct profile *profile, struct section_limits limits, struct screen *screen);
/* The first, and those after it that are large and fit. */
void print_brief_findings(const struct profile *profile, size_t most_lines, struct screen *screen);
void print_stages(const struct profile *profile, struct section_limits limits, struct screen *screen);
/* Nothing, unless the stages say more than the list of functions would. */
void print_brief_stages(const struct profile *profile, struct section_limits limits, struct screen *screen);
/* Frames, warm-up and slow calls. */
void print_stage_notes(const struct profile *profile, struct section_limits limits, struct screen *screen);
void print_devices(const struct profile *profile, struct section_limits limits, struct screen *screen);
/* Two parts of that. */
void print_operations(const struct profile *profile, struct section_limits limits, struct screen *screen);
void print_device_waits(const struct profile *profile, struct section_limits limits, struct screen *screen);
void print_gl(const struct profile *profile, struct section_limits limits, struct screen *screen);
void print_gl_dashboard(const struct profile *profile, bool is_detailed, struct screen *screen);
void print_call_tree(const struct profile *profile, struct section_limits limits, struct screen *screen);
void print_brief_call_tree(const struct profile *profile, struct section_limits limits,
                           struct screen *screen);
/* Its callers, and then what it calls. */
void print_callers(const struct profile *profile, uint32_t id, struct section_limits limits,
                   struct screen *screen);
