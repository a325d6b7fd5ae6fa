/* A function or a line as the JSON report has it, overall or within a stage. */
#pragma once
#include "profile/profile.h"
#include "report/json/writer.h"

static inline const char *unless_empty(const char *text) {
    return *text ? text : NULL;
}

/* The source gave sums, and not how many samples they rest on. */
static inline bool lacks_samples(const struct profile *profile) {
    return profile->run.flags & RUN_HAS_NO_TIMES && !profile->run.samples;
}

/* Of its total. NAN if that is an estimate, or rests on no known number of samples. */
double known_error_s(const struct profile *profile, const struct cost *cost);

/* Nothing, if costs are time. */
void put_count_of_unit(struct json *json, const struct profile *profile, const char *key, double cost_s);
void put_cost(struct json *json, const struct profile *profile, const struct cost *cost);
/* `within_stage` is NULL for the whole profile. */
void put_function(struct json *json, const struct profile *profile, uint32_t id,
                  const struct cost *within_stage);
void put_line(struct json *json, const struct profile *profile, uint32_t id, const struct cost *cost);
/* Into an open object. Each is null if it is unknown. */
void put_file_and_line(struct json *json, const char *file, uint32_t number);
/* Of that node, the nearest first. */
void put_callers(struct json *json, const struct profile *profile, uint32_t node);
