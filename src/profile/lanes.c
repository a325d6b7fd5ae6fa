#include "profile/lanes.h"

#include "base/clock.h"

#include <inttypes.h>
#include <stdio.h>

enum { LISTED_THREADS = 12, FEW_PERIODS = 8 };

static struct lane_account *account_of(const struct lane_accounts *accounts, const struct capture *capture,
                                       uint64_t lane_id) {
    const struct capture_lane *lane = capture_lane(capture, lane_id);
    return &accounts->lanes[lane ? (size_t)(lane - capture->lanes.items) : capture->lanes.count];
}

const struct lane_account *account_for_sample(const struct lane_accounts *accounts,
                                              const struct capture *capture, const struct sample *sample) {
    const struct lane_account *account = account_of(accounts, capture, sample->lane);
    bool is_in_range =
        sample->time_ns >= accounts->filter.from_ns && sample->time_ns < accounts->filter.to_ns;
    return account->is_selected && is_in_range ? account : NULL;
}

static void sum_samples(struct lane_accounts *accounts, const struct capture *capture) {
    struct sample sample;
    for (struct sample_reader reader = {capture}; capture_next_sample(&reader, &sample);) {
        struct lane_account *account = account_of(accounts, capture, sample.lane);
        account->sampled_ns += (double)sample.weight;
        account->last_sample_ns = GREATER(account->last_sample_ns, sample.time_ns);
        accounts->end_ns = GREATER(accounts->end_ns, sample.time_ns);
    }
    ARRAY_EACH (lane, capture->lanes)
        accounts->end_ns = GREATER(accounts->end_ns, lane->end.time_ns);
    if (capture->has_end)
        accounts->end_ns = capture->end.time_ns;
}

static bool is_wanted(const struct capture *capture, const struct lane_record *lane, const char *wanted) {
    if (!wanted)
        return true;
    char tid[24];
    snprintf(tid, sizeof tid, "%" PRIu64, lane->tid);
    bool is_main = lane->tid == capture->lanes.items[0].record.pid;
    return !strcmp(wanted, tid) || !strcmp(wanted, lane->name) || (is_main && !strcmp(wanted, "main"));
}

static bool explain_missing_thread(const struct capture *capture, const char *wanted, struct error *error) {
    AUTO_BUFFER list = {0};
    for (size_t i = 0; i < LESSER(capture->lanes.count, LISTED_THREADS); i++) {
        const struct lane_record *lane = &capture->lanes.items[i].record;
        buffer_format(&list, ", %" PRIu64 " (%.20s)", lane->tid, lane->name);
    }
    return FAIL(error, "has no thread \"%s\". Give an id or a name: main%s%s.", wanted, buffer_text(&list),
                capture->lanes.count > LISTED_THREADS ? ", or another that --threads lists" : "");
}

/* The part of a thread's counted time that its samples can speak for. */
static double explained_ns(const struct capture *capture, const struct capture_lane *lane, double sampled_ns,
                           bool sees_everything) {
    double counted_ns = (double)lane->end.cpu_ns;
    if (sampled_ns == 0 || counted_ns == 0)
        return sampled_ns;
    /* The kernel may hand a running timer from one thread to another, so the tail is only a guide. */
    double slack_ns = (double)capture->run.period_ns * (double)GREATER(lane->end.cpus_used, 1);
    double most_ns = sampled_ns + (sees_everything ? slack_ns : (double)lane->end.tail_ns);
    return LESSER(GREATER(counted_ns, sampled_ns - slack_ns), most_ns);
}

static enum unsampled_kind unsampled_kind(const struct capture *capture, const struct capture_lane *lane,
                                          double sampled_ns, bool is_lossless) {
    if (sampled_ns == 0 && lane->end.cpu_ns <= lane->end.tail_ns)
        return UNSAMPLED_SHORT_THREADS;
    return is_lossless && !(capture->run.flags & RUN_SAMPLES_KERNEL) ? UNSAMPLED_KERNEL : UNSAMPLED_OTHER;
}

static void settle_lane(struct lane_accounts *accounts, const struct capture *capture,
                        const struct capture_lane *lane, bool is_lossless, struct profile *profile) {
    struct lane_account *account = account_of(accounts, capture, lane->record.id);
    uint64_t start_ns = lane->record.start_ns,
             end_ns = GREATER(lane->end.time_ns ? lane->end.time_ns : accounts->end_ns, start_ns + 1);
    /* A thread is sampled for a moment longer as it exits. */
    end_ns = GREATER(end_ns, account->last_sample_ns + 1);
    uint64_t overlap_ns =
        elapsed_ns(GREATER(start_ns, accounts->filter.from_ns), LESSER(end_ns, accounts->filter.to_ns));
    if (!overlap_ns)
        return;
    double explained = explained_ns(capture, lane, account->sampled_ns,
                                    is_lossless && capture->run.flags & RUN_SAMPLES_KERNEL);
    double unsampled_s = GREATER((double)lane->end.cpu_ns - explained, 0) / 1e9 * (double)overlap_ns /
                         (double)(end_ns - start_ns);
    accounts->unsampled_s[unsampled_kind(capture, lane, account->sampled_ns, is_lossless)] += unsampled_s;
    accounts->is_prorated |= unsampled_s > 0 && overlap_ns < end_ns - start_ns;

    if (account->sampled_ns < FEW_PERIODS * (double)capture->run.period_ns && overlap_ns == end_ns - start_ns)
        accounts->brief_s += explained / 1e9;

    account->is_selected = true;
    account->scale = account->sampled_ns > 0 ? explained / account->sampled_ns / 1e9 : 0;
    account->thread = (uint32_t)profile->threads.count;
    ARRAY_PUSH(profile->threads, (struct profile_thread){lane->record.pid, lane->record.tid,
                                                         profile_text(profile, lane->record.name),
                                                         ns_seconds(overlap_ns), unsampled_s});
}

static void settle_lost_lanes(struct lane_accounts *accounts, const struct capture *capture,
                              struct profile *profile) {
    struct lane_account *account = &accounts->lanes[capture->lanes.count];
    if (account->sampled_ns == 0 || accounts->filter.thread)
        return;
    *account = (struct lane_account){true, 1e-9, (uint32_t)profile->threads.count, account->sampled_ns};
    ARRAY_PUSH(profile->threads, (struct profile_thread){.name = "[unknown]"});
}

static bool may_have_missed_threads(const struct lane_accounts *accounts, const struct capture *capture) {
    ARRAY_EACH (note, capture->notes)
        if (!strcmp(note->kind, NOTE_HIDDEN_PROCESS))
            return true;
    return accounts->losses[LOSS_EVENTS] || capture->damaged_bytes || capture->missing_chunks;
}

/* The scheduler's total goes on while the kernel switches threads and tears them down; sampling does not. */
static void find_uncounted(struct lane_accounts *accounts, const struct capture *capture) {
    double seen_ns = accounts->lanes[capture->lanes.count].sampled_ns;
    for (size_t i = 0; i < capture->lanes.count; i++)
        seen_ns += capture->lanes.items[i].end.cpu_ns ? (double)capture->lanes.items[i].end.cpu_ns
                                                      : accounts->lanes[i].sampled_ns;
    double missing_ns = (double)capture->end.reaped_cpu_ns - seen_ns;
    /* Less than that is whyslow's own launching of the program. */
    if (missing_ns > 2 * MILLISECOND)
        accounts->unsampled_s[may_have_missed_threads(accounts, capture) ? UNSAMPLED_UNOBSERVED
                                                                         : UNSAMPLED_BETWEEN_THREADS] =
            missing_ns / 1e9;
}

bool lane_accounts_init(const struct capture *capture, struct profile_filter filter, struct profile *profile,
                        struct lane_accounts *accounts, struct error *error) {
    *accounts = (struct lane_accounts){filter, NEW_ARRAY(struct lane_account, capture->lanes.count + 1)};
    sum_samples(accounts, capture);
    if (filter.from_ns && filter.from_ns >= accounts->end_ns)
        return FAIL(error, "ends at %.3f s, before --from. Times count from the start of the run.",
                    ns_seconds(accounts->end_ns));
    bool is_lossless = !capture->damaged_bytes && !capture->missing_chunks;
    ARRAY_EACH (loss, capture->losses) {
        is_lossless &= loss->kind == LOSS_EVENTS;
        if (loss->kind < LOSS_KIND_COUNT && loss->time_ns >= filter.from_ns && loss->time_ns < filter.to_ns)
            accounts->losses[loss->kind] += loss->amount;
    }

    bool has_match = !filter.thread;
    ARRAY_EACH (lane, capture->lanes) {
        if (is_wanted(capture, &lane->record, filter.thread)) {
            has_match = true;
            settle_lane(accounts, capture, lane, is_lossless, profile);
        }
    }
    settle_lost_lanes(accounts, capture, profile);
    if (!filter.thread && !filter.from_ns && filter.to_ns >= accounts->end_ns)
        find_uncounted(accounts, capture);
    return has_match || explain_missing_thread(capture, filter.thread, error);
}

void lane_accounts_deinit(struct lane_accounts *accounts) {
    free(accounts->lanes);
}
