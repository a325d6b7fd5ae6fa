#include "profile/lanes.h"

#include "base/clock.h"
#include "profile/life.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

enum { LISTED_THREADS = 12, FEW_PERIODS = 4, FEWEST_TO_CAP = 8 };
#define MOST_BLOCKED_STRETCH 1.1

static struct lane_account *account_of(const struct lane_accounts *accounts, const struct capture *capture,
                                       uint64_t lane_id) {
    const struct capture_lane *lane = capture_lane(capture, lane_id);
    return &accounts->lanes[lane ? (size_t)(lane - capture->lanes.items) : capture->lanes.count];
}

/* Most samples lie in the same stretch as the one before. */
static struct ledger_stretch *stretch_at(struct lane_account *account, uint64_t time_ns) {
    const struct ledger_record *records = account->lane->ledger.items;
    size_t at = account->recent_stretch;
    if ((at && records[at - 1].time_ns >= time_ns) ||
        (at < account->lane->ledger.count && records[at].time_ns < time_ns))
        account->recent_stretch = records_before(account->lane, time_ns);
    return &account->stretches[account->recent_stretch];
}

static bool is_cpu_sample(const struct sample *sample) {
    return sample->weight_kind == WEIGHT_CPU_NS && sample->state <= STATE_KERNEL;
}

static bool is_wait_sample(const struct sample *sample) {
    return sample->weight_kind == WEIGHT_WAIT_NS && sample->state >= STATE_RUNNABLE;
}

/* A blocked thread's sample covers a span of time, and the others a moment. */
static double selected_weight(struct profile_filter filter, const struct sample *sample) {
    if (sample->state >= STATE_BLOCKED)
        return (double)elapsed_ns(GREATER(elapsed_ns(sample->weight, sample->time_ns), filter.from_ns),
                                  LESSER(sample->time_ns, filter.to_ns));
    return sample->time_ns >= filter.from_ns && sample->time_ns < filter.to_ns ? (double)sample->weight : 0;
}

struct sample_worth sample_worth(const struct lane_accounts *accounts, const struct capture *capture,
                                 const struct sample *sample) {
    struct lane_account *account = account_of(accounts, capture, sample->lane);
    double weight = selected_weight(accounts->filter, sample);
    struct sample_worth worth = {account->is_selected && weight > 0 ? account : NULL};
    if (worth.account && is_cpu_sample(sample)) {
        const struct ledger_stretch *stretch = stretch_at(account, sample->time_ns);
        worth.cpu_s = weight * (account->cpu_scale[sample->state] -
                                (sample->state == STATE_USER ? stretch->overstretch : 0));
        worth.wait_s =
            weight / stretch->cpu_weight * GREATER(stretch->runnable_ns, 0) * account->runnable_scale;
    } else if (is_wait_sample(sample)) {
        worth.wait_s =
            weight * (sample->state == STATE_RUNNABLE ? account->runnable_scale : account->blocked_scale);
    }
    return worth;
}

static void open_accounts(struct lane_accounts *accounts, const struct capture *capture) {
    static const struct capture_lane lost_lane = {.record.name = "[unknown]"};
    accounts->count = capture->lanes.count + 1;
    accounts->lanes = NEW_ARRAY(struct lane_account, accounts->count);
    for (size_t i = 0; i < accounts->count; i++) {
        struct lane_account *account = &accounts->lanes[i];
        const struct capture_lane *lane = account->lane =
            i < capture->lanes.count ? &capture->lanes.items[i] : &lost_lane;
        account->stretches = NEW_ARRAY(struct ledger_stretch, lane->ledger.count + 1);
        double before_ns = 0, cpu_before_ns = 0;
        for (size_t at = 0; at < lane->ledger.count; at++) {
            account->stretches[at].cpu_ns = (double)lane->ledger.items[at].cpu_ns - cpu_before_ns;
            cpu_before_ns = (double)lane->ledger.items[at].cpu_ns;
            account->stretches[at].runnable_ns = (double)lane->ledger.items[at].runnable_ns - before_ns;
            before_ns = (double)lane->ledger.items[at].runnable_ns;
            accounts->end_ns = GREATER(accounts->end_ns, lane->ledger.items[at].time_ns);
        }
    }
}

static bool has_one_source(const struct capture *capture, const struct capture_lane *lane) {
    return capture->run.flags & RUN_SAMPLES_KERNEL && !(lane->record.flags & LANE_KERNEL_BY_TICKS);
}

static void sum_samples(struct lane_accounts *accounts, const struct capture *capture) {
    struct sample sample;
    for (struct sample_reader reader = {capture}; capture_next_sample(&reader, &sample);) {
        struct lane_account *account = account_of(accounts, capture, sample.lane);
        struct ledger_stretch *stretch = stretch_at(account, sample.time_ns);
        double weight = (double)sample.weight, selected = selected_weight(accounts->filter, &sample);
        if (is_cpu_sample(&sample)) {
            account->sampled_ns[sample.state] += weight;
            account->selected_ns[sample.state] += selected;
            account->sample_count[sample.state]++;
            stretch->sample_count += sample.state == STATE_USER || has_one_source(capture, account->lane);
            stretch->cpu_weight += weight;
            stretch->selected_cpu_weight += selected;
            stretch->user_weight += sample.state == STATE_USER ? weight : 0;
            stretch->selected_user_weight += sample.state == STATE_USER ? selected : 0;
        } else if (is_wait_sample(&sample) && sample.state == STATE_RUNNABLE) {
            stretch->runnable_ns -= weight;
            account->selected_woken_ns += selected;
        } else if (is_wait_sample(&sample)) {
            account->selected_blocked_ns += selected;
        }
        account->selected_count += selected > 0;
        account->last_sample_ns = GREATER(account->last_sample_ns, sample.time_ns);
        accounts->end_ns = GREATER(accounts->end_ns, sample.time_ns);
    }
    if (capture->has_end)
        accounts->end_ns = capture->end.time_ns;
}

static bool is_main(const struct capture *capture, const struct lane_record *lane) {
    return capture->lanes.items && lane->id && lane_is_first(lane) &&
           lane->pid == capture->lanes.items[0].record.pid;
}

static bool is_wanted(const struct capture *capture, const struct lane_record *lane, const char *wanted) {
    if (!wanted)
        return true;
    char tid[24];
    snprintf(tid, sizeof tid, "%" PRIu64, lane->tid);
    return !strcmp(wanted, tid) || !strcmp(wanted, lane->name) ||
           (is_main(capture, lane) && !strcmp(wanted, "main"));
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

/* The most that samples taken at ticks or at looks can speak for. Each burst of work may fall between two. */
static double reach_by_chance(double sampled_ns, double count, double bursts) {
    return count > 0 ? sampled_ns * (1.05 + (2 + 3 * sqrt(LESSER(count, bursts))) / count) : 0;
}

/* Bursts that no sample met say nothing about the steady work at another time, which is not to be stretched.
 */
static double sampled_bursts(const struct lane_account *account, const struct ledger_record *totals) {
    const struct capture_lane *lane = account->lane;
    double bursts = 0, before = 0;
    for (size_t at = 0; at <= lane->ledger.count; at++) {
        double timeslices = (double)(at < lane->ledger.count ? &lane->ledger.items[at] : totals)->timeslices;
        bursts += LESSER(account->stretches[at].sample_count, GREATER(timeslices - before, 0));
        before = timeslices;
    }
    return bursts;
}

/* The most that a thread can have run after its last sample on each CPU. */
static double unfinished_periods_ns(const struct capture *capture, const struct lane_end_record *end,
                                    const struct ledger_record *totals) {
    uint64_t cpus = end->cpus_used ? end->cpus_used : LESSER(capture->run.cpu_count, totals->timeslices);
    return (capture->run.flags & RUN_SAMPLES_KERNEL ? 1.5 : 1) * (double)capture->run.period_ns *
           (double)GREATER(cpus, 1);
}

/* Sets the scales. Returns the CPU time that no sample explains. */
static double divide_cpu_time(struct lane_account *account, const struct capture *capture,
                              const struct ledger_record *totals, bool is_lossless) {
    double counted_ns = (double)totals->cpu_ns;
    const double *sampled = account->sampled_ns, *count = account->sample_count;
    const struct lane_end_record *end = &account->lane->end;
    bool is_one_source = has_one_source(capture, account->lane);
    double first_ns = sampled[STATE_USER] + (is_one_source ? sampled[STATE_KERNEL] : 0);
    /* The kernel may hand a running timer from one thread to another, so the tail is only a guide. */
    double tail_ns = (is_one_source && is_lossless) || !end->cpu_ns
                         ? unfinished_periods_ns(capture, end, totals)
                         : (double)end->tail_ns;
    double reach_ns = first_ns == 0 ? 0
                      : capture->run.flags & RUN_SAMPLES_EVENLY &&
                              !(is_one_source && capture_has_note(capture, NOTE_THINNED))
                          ? first_ns + tail_ns
                      : is_lossless ? reach_by_chance(first_ns, count[STATE_USER] + count[STATE_KERNEL],
                                                      sampled_bursts(account, totals))
                                    : first_ns;
    double explained_ns = LESSER(counted_ns, reach_ns), left_ns = counted_ns - explained_ns;
    account->cpu_scale[STATE_USER] = account->cpu_scale[STATE_KERNEL] =
        first_ns > 0 ? explained_ns / first_ns / 1e9 : 0;
    if (is_one_source || sampled[STATE_KERNEL] == 0)
        return left_ns;
    double kernel_ns =
        LESSER(left_ns, is_lossless ? reach_by_chance(sampled[STATE_KERNEL], count[STATE_KERNEL], INFINITY)
                                    : sampled[STATE_KERNEL]);
    account->cpu_scale[STATE_KERNEL] = kernel_ns / sampled[STATE_KERNEL] / 1e9;
    return left_ns - kernel_ns;
}

/* Samples at ticks can miss much at one time and nothing at another, so none is stretched beyond what the
 * thread ran around it. Returns the time that is taken back, and gives the selected part of that. */
static double cap_stretching(struct lane_account *account, double *selected_s) {
    double taken_ns = 0;
    for (size_t at = 0; at < account->lane->ledger.count; at++) {
        struct ledger_stretch *stretch = &account->stretches[at];
        if (stretch->sample_count < FEWEST_TO_CAP || stretch->user_weight <= 0)
            continue;
        double most =
            GREATER(stretch->cpu_ns / stretch->user_weight, 1) * (1 + 1 / stretch->sample_count) / 1e9;
        stretch->overstretch = GREATER(account->cpu_scale[STATE_USER] - most, 0);
        taken_ns += 1e9 * stretch->overstretch * stretch->user_weight;
        *selected_s += stretch->overstretch * stretch->selected_user_weight;
    }
    return taken_ns;
}

static enum unsampled_kind unsampled_kind(const struct lane_account *account, const struct capture *capture,
                                          const struct life *life, bool is_lossless) {
    const struct lane_end_record *end = &account->lane->end;
    bool is_even = capture->run.flags & RUN_SAMPLES_EVENLY;
    uint64_t period_ns = capture->run.period_ns;
    bool is_short =
        is_even ? (double)life->totals.cpu_ns < 1.5 * unfinished_periods_ns(capture, end, &life->totals)
                : life->totals.cpu_ns < 4 * period_ns;
    if (is_short && account->sample_count[STATE_USER] + account->sample_count[STATE_KERNEL] == 0)
        return UNSAMPLED_SHORT_THREADS;
    return is_lossless && !(capture->run.flags & RUN_SAMPLES_KERNEL) &&
                   !(account->lane->record.flags & LANE_KERNEL_BY_TICKS)
               ? UNSAMPLED_KERNEL
               : UNSAMPLED_OTHER;
}

static void divide_waits(struct lane_accounts *accounts, struct lane_account *account,
                         struct profile_thread *thread) {
    double sampled_ns = account->selected_woken_ns;
    for (size_t i = 0; i <= account->lane->ledger.count; i++) {
        const struct ledger_stretch *stretch = &account->stretches[i];
        if (stretch->runnable_ns > 0 && stretch->cpu_weight > 0)
            sampled_ns += stretch->runnable_ns * stretch->selected_cpu_weight / stretch->cpu_weight;
    }
    account->runnable_scale = sampled_ns > 0 ? LESSER(thread->runnable_s / sampled_ns, 1e-9) : 0;
    accounts->unsampled_runnable_s += account->unsampled_runnable_s =
        GREATER(thread->runnable_s - sampled_ns * account->runnable_scale, 0);
    sampled_ns = account->selected_blocked_ns;
    account->blocked_scale = sampled_ns > 0 ? thread->blocked_s / sampled_ns : 0;
    if (account->blocked_scale > MOST_BLOCKED_STRETCH / 1e9)
        account->blocked_scale = 1e-9;
    thread->state_s[STATE_BLOCKED] = GREATER(thread->blocked_s - sampled_ns * account->blocked_scale, 0);
    accounts->unsampled_blocked_s += account->unsampled_blocked_s = thread->state_s[STATE_BLOCKED];
}

/* Time with no samples is taken to be like the rest, unless it is known to be the kernel's. */
static double kernel_share(const struct lane_account *account, const struct capture *capture,
                           const struct life *life, double unsampled_kernel_s) {
    double user_s = account->selected_ns[STATE_USER] * account->cpu_scale[STATE_USER];
    double kernel_s =
        account->selected_ns[STATE_KERNEL] * account->cpu_scale[STATE_KERNEL] + unsampled_kernel_s;
    double ticks = (double)life->totals.user_ticks + (double)life->totals.kernel_ticks;
    if (ticks > 0 && (user_s + kernel_s == 0 || (ticks >= 10 && !(capture->run.flags & RUN_TELLS_KERNEL))))
        return (double)life->totals.kernel_ticks / ticks;
    return kernel_s > 0 ? kernel_s / (user_s + kernel_s) : 0;
}

static void settle_lane(struct lane_accounts *accounts, const struct capture *capture,
                        struct lane_account *account, bool is_lossless, struct profile *profile) {
    const struct capture_lane *lane = account->lane;
    struct life life = life_of(lane, account->sampled_ns[STATE_USER] + account->sampled_ns[STATE_KERNEL],
                               account->last_sample_ns);
    uint64_t from_ns = GREATER(life.start_ns, accounts->filter.from_ns),
             to_ns = LESSER(life.end_ns, accounts->filter.to_ns);
    /* One that lived only while the recording was paused has a life of a nanosecond. */
    if (elapsed_ns(from_ns, to_ns) <= 1 &&
        account->selected_ns[STATE_USER] + account->selected_ns[STATE_KERNEL] == 0)
        return;
    struct counts first = counts_at(lane, &life, from_ns),
                  last = counts_at(lane, &life, GREATER(from_ns, to_ns));
    double counted_ns = (double)life.totals.cpu_ns,
           part = counted_ns > 0 ? GREATER(last.cpu_ns - first.cpu_ns, 0) / counted_ns : 0;
    double unexplained_ns = divide_cpu_time(account, capture, &life.totals, is_lossless), taken_back_s = 0;
    if (!(capture->run.flags & RUN_SAMPLES_EVENLY))
        unexplained_ns += cap_stretching(account, &taken_back_s);
    double unsampled_s = unexplained_ns * LESSER(part, 1) / 1e9;
    enum unsampled_kind kind = unsampled_kind(account, capture, &life, is_lossless);
    accounts->unsampled_s[kind] += unsampled_s;
    accounts->is_prorated |= unsampled_s > 0 && part < 1;
    account->unsampled_kind = kind;
    account->unsampled_s = unsampled_s;
    if (capture->run.flags & RUN_SAMPLES_EVENLY &&
        counted_ns < FEW_PERIODS * (double)capture->run.period_ns && part >= 1)
        accounts->brief_s += (counted_ns - unexplained_ns) / 1e9;

    struct profile_thread thread = {lane->record.pid, lane->record.tid,
                                    profile_text(profile, lane->record.name), is_main(capture, &lane->record),
                                    .is_first = lane_is_first(&lane->record)};
    thread.start_ns = from_ns;
    thread.end_ns = GREATER(from_ns, to_ns);
    thread.cpu_s = unsampled_s - taken_back_s;
    for (int state = STATE_USER; state <= STATE_KERNEL; state++)
        thread.cpu_s += account->selected_ns[state] * account->cpu_scale[state];
    thread.wall_s = GREATER(ns_seconds(elapsed_ns(from_ns, to_ns)), thread.cpu_s);
    thread.runnable_s =
        LESSER(GREATER(last.runnable_ns - first.runnable_ns, 0) / 1e9, thread.wall_s - thread.cpu_s);
    thread.blocked_s = GREATER(thread.wall_s - thread.cpu_s - thread.runnable_s, 0);
    thread.state_s[STATE_KERNEL] =
        thread.cpu_s * kernel_share(account, capture, &life, kind == UNSAMPLED_KERNEL ? unsampled_s : 0);
    thread.state_s[STATE_USER] = thread.cpu_s - thread.state_s[STATE_KERNEL];
    thread.state_s[STATE_RUNNABLE] = thread.runnable_s;
    divide_waits(accounts, account, &thread);
    account->is_selected = true;
    account->thread = (uint32_t)profile->threads.count;
    ARRAY_PUSH(profile->threads, thread);
}

/* Nothing was counted beside the samples, so each is worth its weight. */
static void settle_imported_lane(const struct capture *capture, struct lane_account *account,
                                 struct profile *profile) {
    const struct lane_record *lane = &account->lane->record;
    struct profile_thread thread = {lane->pid, lane->tid, profile_text(profile, lane->name),
                                    is_main(capture, lane), .is_first = lane_is_first(lane)};
    for (int state = STATE_USER; state <= STATE_KERNEL; state++) {
        account->cpu_scale[state] = 1e-9;
        thread.state_s[state] = account->selected_ns[state] / 1e9;
        thread.wall_s = thread.cpu_s += thread.state_s[state];
    }
    if (!lane->id && thread.cpu_s == 0)
        return;
    account->is_selected = true;
    account->thread = (uint32_t)profile->threads.count;
    ARRAY_PUSH(profile->threads, thread);
}

static bool may_have_missed_threads(const struct lane_accounts *accounts, const struct capture *capture) {
    return capture_has_note(capture, NOTE_HIDDEN_PROCESS) || accounts->losses[LOSS_EVENTS] ||
           capture->damaged_bytes || capture->missing_chunks || !(capture->run.flags & RUN_SEES_ALL_THREADS);
}

/* The program's exit tells all the CPU time, also what came after each thread's last count. */
static void find_uncounted(struct lane_accounts *accounts, const struct capture *capture,
                           const struct profile *profile) {
    double missing_s = ns_seconds(capture->end.reaped_cpu_ns);
    ARRAY_EACH (thread, profile->threads)
        missing_s -= thread->cpu_s;
    double doubtful_s = 0;
    ARRAY_EACH (lane, capture->lanes)
        doubtful_s += lane->end.is_estimated ? ns_seconds(capture->run.period_ns) : 0;
    /* Less than that is whyslow's own launching of the program. */
    if (missing_s > 0.002)
        accounts->unsampled_s[may_have_missed_threads(accounts, capture) || doubtful_s > missing_s / 2
                                  ? UNSAMPLED_UNOBSERVED
                                  : UNSAMPLED_BETWEEN_THREADS] = missing_s;
}

bool lane_accounts_init(const struct capture *capture, struct profile_filter filter, struct profile *profile,
                        struct lane_accounts *accounts, struct error *error) {
    *accounts = (struct lane_accounts){filter};
    open_accounts(accounts, capture);
    sum_samples(accounts, capture);
    if (filter.from_ns && filter.from_ns >= accounts->end_ns)
        return FAIL(error, "ends at %.3f s, before --from. Times count from the start of the run.",
                    ns_seconds(accounts->end_ns));
    bool is_lossless = !capture->damaged_bytes && !capture->missing_chunks;
    double lost_ns = 0;
    ARRAY_EACH (loss, capture->losses) {
        lost_ns += (double)loss->amount * (loss->kind == LOSS_SAMPLES ? (double)capture->run.period_ns
                                                                      : loss->kind == LOSS_THROTTLED_NS);
        if (loss->kind < LOSS_KIND_COUNT && loss->time_ns >= filter.from_ns && loss->time_ns < filter.to_ns)
            accounts->losses[loss->kind] += loss->amount;
    }
    is_lossless &= lost_ns <= (double)accounts->end_ns / 500;

    bool has_match = !filter.thread;
    for (struct lane_account *account = accounts->lanes; account < accounts->lanes + accounts->count;
         account++) {
        if (is_wanted(capture, &account->lane->record, filter.thread)) {
            has_match |= account->lane->record.id != 0;
            if (capture->run.flags & RUN_IMPORTED)
                settle_imported_lane(capture, account, profile);
            else
                settle_lane(accounts, capture, account, is_lossless, profile);
        }
    }
    if (!filter.thread && !filter.from_ns && filter.to_ns >= accounts->end_ns)
        find_uncounted(accounts, capture, profile);
    return has_match || explain_missing_thread(capture, filter.thread, error);
}

void lane_accounts_deinit(struct lane_accounts *accounts) {
    for (size_t i = 0; i < accounts->count; i++)
        free(accounts->lanes[i].stretches);
    free(accounts->lanes);
}
