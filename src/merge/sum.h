/* Adds up the profiles of a merged capture's parts. Each was built and analyzed by itself, with its own
 * machine, clock and addresses, so only names have to agree. */
#pragma once
#include "profile/profile.h"

/* For each id of the part that is being added, the sum's. */
struct renumbering {
    uint32_t *modules, *functions, *lines, *nodes, *stages, *contexts;
    uint32_t first_thread;
};

struct summed_warning {
    struct profile_warning first;
    size_t rank, count;
};

struct sum {
    struct profile *profile;
    size_t added;
    struct renumbering ids;
    struct map known; /* items of every kind, by a hash of what tells them apart */
    struct map task_ids;
    uint64_t spare_task_id;
    uint64_t last_start_unix_ns, first_end_unix_ns;
    const char *other_program; /* than the first part's */
    bool has_several_hosts, is_cut_in_time;
    ARRAY(struct summed_warning) warnings;
    ARRAY(size_t) event_lengths; /* how many functions each event has room for */
};

/* Empties the profile. */
void sum_init(struct profile_filter filter, struct profile *profile, struct sum *sum);
/* The caller has just added its rank to the profile. */
void sum_add(struct sum *sum, const struct profile *part);
void sum_finish(struct sum *sum);
void sum_deinit(struct sum *sum);

/* The rest is for the files that do it. */

enum summed_kind {
    SUMMED_MODULE,
    SUMMED_FUNCTION,
    SUMMED_LINE,
    SUMMED_NODE,
    SUMMED_STAGE,
    SUMMED_CONTEXT,
    SUMMED_STAGE_FUNCTION,
    SUMMED_STAGE_LINE,
    SUMMED_WAIT,
    SUMMED_ARC,
    SUMMED_EVENT,
    SUMMED_WARNING,
    SUMMED_FINDING,
    SUMMED_MPI_CALL,
    SUMMED_OPERATION,
};

/* The index of the item with that key, or else `count`, and then the caller appends it. */
uint32_t sum_index(struct sum *sum, enum summed_kind kind, const uint64_t *key, size_t key_size,
                   size_t count);
#define SUM_INDEX(sum, kind, array, ...)                                                                     \
    sum_index(sum, kind, (uint64_t[]){__VA_ARGS__}, sizeof((uint64_t[]){__VA_ARGS__}), (array).count)

static inline uint64_t sum_text_id(struct sum *sum, const char *text) {
    return strings_intern(&sum->profile->strings, text);
}

static inline size_t latest_rank(const struct sum *sum) {
    return sum->profile->ranks.count - 1;
}

static inline uint32_t thread_in_sum(const struct sum *sum, uint32_t thread) {
    return thread == NO_THREAD ? NO_THREAD : sum->ids.first_thread + thread;
}

/* Whether there was a moment at which all the parts ran. */
bool is_one_job(const struct sum *sum);
void sum_code(struct sum *sum, const struct profile *part);
void finish_code(struct sum *sum);
void sum_stages(struct sum *sum, const struct profile *part);
void finish_stages(struct sum *sum);
void sum_devices(struct sum *sum, const struct profile *part);
void sum_ranks(struct sum *sum, const struct profile *part);
void finish_ranks(struct sum *sum);
