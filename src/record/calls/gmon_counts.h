/* A static program has no agent to count its calls. With -pg glibc does, and leaves them in gmon.out. */
#pragma once
#include "record/recorder.h"

struct gmon_watch {
    uint64_t started_unix_ns; /* by the coarse clock that stamps files */
    uint64_t due_ns;
    char *folder; /* where the program was last seen working; NULL if it never was */
};

void gmon_watch_init(struct gmon_watch *watch);
void gmon_watch_deinit(struct gmon_watch *watch);
void gmon_watch_poll(struct gmon_watch *watch, pid_t program);

/* Once the program has ended, and only if all of its run was recorded. Returns the module whose calls were
 * written, or NULL. */
const struct recorded_module *write_gmon_counts(const struct gmon_watch *watch, struct recorder *recorder);
