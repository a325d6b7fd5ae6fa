/* Parts of a profile in order of cost, the highest first. Equal costs keep the order of their ids. */
#pragma once
#include "profile/profile.h"

struct ranked {
    uint32_t id;
    double cost, tie_breaker;
};

struct ranking {
    struct ranked *items;
    size_t count, capacity;
};

void ranking_sort(struct ranking *ranking);
void ranking_deinit(struct ranking *ranking);
#define AUTO_RANKING __attribute__((cleanup(ranking_deinit))) struct ranking

enum rank_by { BY_SELF, BY_TOTAL };

struct ranking rank_functions(const struct profile *profile, enum rank_by by);
/* Those that have a number, by self time. */
struct ranking rank_lines(const struct profile *profile);
struct ranking rank_script_lines(const struct profile *profile);
struct ranking rank_modules(const struct profile *profile);
struct ranking rank_threads(const struct profile *profile);

/* The focus's leave out those for a device, which are told better with its commands. */
struct ranking rank_waits(const struct profile *profile, bool is_of_focus);
/* Functions, by running and blocked time. */
struct ranking rank_system_calls(const struct profile *profile);
/* Functions, by their own greatest share of any event. */
struct ranking rank_by_events(const struct profile *profile);

/* By stage_cost_s. */
struct ranking rank_stages(const struct profile *profile);

/* The third is apart from namespaces and template arguments. */
enum likeness { UNLIKE, CONTAINS, SAME_WHEN_SHORT, SAME };
enum likeness name_likeness(const char *name, const char *wanted);

/* The functions that a user means by `name`: those that have it, or else those that have it apart from
 * namespaces and template arguments, or else those that contain it. By total time. */
struct ranking find_functions(const struct profile *profile, const char *name);
