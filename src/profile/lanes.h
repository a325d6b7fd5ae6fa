/* Which threads and times a profile covers, and what each of their samples is worth.
 *
 * The kernel counts each thread's CPU time, and samples only divide that count. They are stretched to cover
 * the unfinished last period on each CPU, and no further: the rest becomes a row of its own. */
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

struct lane_account {
    bool is_selected;
    double scale;      /* seconds for each nanosecond of a sample's weight */
    uint32_t thread;   /* its index in the profile, if selected */
    double sampled_ns; /* over the whole run */
    uint64_t last_sample_ns;
};

struct lane_accounts {
    struct profile_filter filter;
    struct lane_account *lanes; /* as in the capture, and one more for lanes that damage has lost */
    uint64_t end_ns;
    uint64_t losses[LOSS_KIND_COUNT]; /* within the selected time */
    double unsampled_s[UNSAMPLED_KIND_COUNT];
    double brief_s;   /* in threads that had only a few samples each */
    bool is_prorated; /* counts for whole threads had to be spread evenly over time */
};

/* Also fills in the profile's threads. The accounts need lane_accounts_deinit either way. */
bool lane_accounts_init(const struct capture *capture, struct profile_filter filter, struct profile *profile,
                        struct lane_accounts *accounts, struct error *error);
void lane_accounts_deinit(struct lane_accounts *accounts);

/* NULL if the filter leaves the sample out. */
const struct lane_account *account_for_sample(const struct lane_accounts *accounts,
                                              const struct capture *capture, const struct sample *sample);
