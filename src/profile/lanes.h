/* Which threads and times a profile covers, and what each of their samples is worth.
 *
 * The scheduler's counts give each thread's totals, and samples only divide those. They are stretched as far
 * as chance and unfinished periods can explain, and no further: the rest becomes a row of its own. */
#pragma once
#include "capture/capture.h"
#include "profile/profile.h"

enum unsampled_kind {
    UNSAMPLED_OTHER,
    UNSAMPLED_KERNEL,
    UNSAMPLED_SHORT_THREADS,
    UNSAMPLED_UNOBSERVED, /* in threads that we did not see */
    UNSAMPLED_BETWEEN_THREADS,
    UNSAMPLED_KIND_COUNT,
};

/* The time up to one record of a thread's ledger. Its wait for a CPU goes to the code that ran then. */
struct ledger_stretch {
    double runnable_ns, cpu_ns, cpu_weight, selected_cpu_weight, sample_count;
    double user_weight, selected_user_weight;
    double overstretch; /* what is taken off the thread's scale for user samples here */
};

struct lane_account {
    const struct capture_lane *lane;
    bool is_selected;
    uint32_t thread; /* its index in the profile, if selected */

    /* Of its samples, by user and kernel: over the whole run, and within the selected time. */
    double sampled_ns[2], selected_ns[2], sample_count[2];
    double selected_blocked_ns, selected_woken_ns;
    size_t selected_count; /* of every kind */
    uint64_t last_sample_ns;
    struct ledger_stretch *stretches; /* one for each record, and one for the time after */
    size_t recent_stretch;

    /* Seconds for each nanosecond of a sample's weight. */
    double cpu_scale[2], blocked_scale, runnable_scale;
    /* Its part of the time that no sample explains. */
    enum unsampled_kind unsampled_kind;
    double unsampled_s, unsampled_blocked_s, unsampled_runnable_s;
};

struct lane_accounts {
    struct profile_filter filter;
    struct lane_account *lanes; /* as in the capture, and one more for lanes that damage has lost */
    size_t count;
    uint64_t end_ns;
    uint64_t losses[LOSS_KIND_COUNT]; /* within the selected time */
    double unsampled_s[UNSAMPLED_KIND_COUNT], unsampled_blocked_s, unsampled_runnable_s;
    double brief_s;   /* in threads that had only a few samples each */
    bool is_prorated; /* counts for whole threads had to be spread over time */
};

/* Also fills in the profile's threads. The accounts need lane_accounts_deinit either way. */
bool lane_accounts_init(const struct capture *capture, struct profile_filter filter, struct profile *profile,
                        struct lane_accounts *accounts, struct error *error);
void lane_accounts_deinit(struct lane_accounts *accounts);

struct sample_worth {
    const struct lane_account *account; /* NULL if the filter leaves the sample out */
    double cpu_s, wait_s;
};

struct sample_worth sample_worth(const struct lane_accounts *accounts, const struct capture *capture,
                                 const struct sample *sample);
