/* Shared by the rules for a compute device's causes and their words. */
#pragma once
#include "analysis/causes/causes.h"

/* device_time.c */

/* The first three are the parts of a span's seconds that count as wall time. */
struct stretch {
    double of_waits, of_work, of_commands;
    double unexplained_s, commands_s;
};

struct stretches {
    struct stretch *items;
    size_t count;
    uint64_t start_ns, length_ns;
};

struct stretch_walk {
    struct stretch *stretch;
    double part; /* of the span */
    size_t next;
};

void stretches_init(const struct inquiry *inquiry, struct stretches *stretches);
bool next_stretch(const struct stretches *stretches, uint64_t start_ns, uint64_t end_ns,
                  struct stretch_walk *walk);
#define EACH_STRETCH(walk, stretches, start_ns, end_ns)                                                      \
    for (struct stretch_walk walk = {0}; next_stretch(stretches, start_ns, end_ns, &(walk));)
double background_s(const struct device_command *command);

/* device_words.c */

struct device_suspicion {
    enum cause cause;
    uint32_t operation; /* that was waited for; 0 for none in particular */
    bool has_others;    /* smaller ones have joined it */
    double wall_s;
    double overhead_s; /* the part of it in calls, and before commands start */
    double here_s;     /* the part of it from this caller, which has the most */
    const struct device_caller *caller;
};

void add_device_finding(struct inquiry *inquiry, const struct device_suspicion *suspicion);
/* All but its cause and its words. */
void start_device_finding(const struct inquiry *inquiry, const struct device_caller *caller, double wall_s,
                          struct profile_finding *finding);
void set_device_cause(struct profile_finding *finding, enum cause cause, double wall_s);

/* gles.c */

void add_gl_findings(struct inquiry *inquiry, const struct stretches *stretches);
