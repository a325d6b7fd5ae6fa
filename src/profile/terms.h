/* The names by which scripts know things, in JSON and in every export. */
#pragma once
#include "profile/profile.h"

const char *state_name(enum thread_state state);
const char *stage_source_name(enum stage_source source);
const char *span_kind_name(enum span_kind kind);
const char *call_group_name(enum call_group group);
const char *function_kind_name(enum function_kind kind);

/* NULL for a gauge that is not shown by itself. */
const char *gauge_name(enum counter_kind kind);
/* In the unit that its name gives. NAN if it is unknown. */
double gauge_value(const struct profile_moment *moment, enum counter_kind kind);

/* Otherwise it is what was added during the moment. */
static inline bool is_level_gauge(enum counter_kind kind) {
    return kind <= COUNTER_CPU_KHZ;
}

/* As a shell would take it. The caller frees it. */
char *command_line(const struct profile *profile);
/* The stages of a context, as "outer > inner". The caller frees it. */
char *stage_path(const struct profile *profile, uint32_t context);
/* Its stage's name, or for a pool's work "for" and that. The caller frees it. */
char *span_name(const struct profile *profile, const struct stage_span *span);
