#include "record/ledger/account.h"

#include "base/clock.h"

enum { MOST_STRETCH = 6 };
#define LONGEST_CHANCE_GAPS 20e6

static uint64_t recorded_cpu_ns(const struct account *account) {
    return account->counts.cpu_ns - account->unrecorded.cpu_ns;
}

static uint64_t recorded_runnable_ns(const struct account *account) {
    int64_t runnable_ns =
        (int64_t)(account->counts.runnable_ns - account->unrecorded.runnable_ns) + account->held_ns;
    return (uint64_t)GREATER(runnable_ns, 0);
}

int64_t account_blocked_ns(const struct account *account) {
    return (int64_t)(account->looked_at_ns - account->start_ns - recorded_cpu_ns(account) -
                     recorded_runnable_ns(account));
}

static uint32_t seen_before_us(const struct wait_seen *wait, uint64_t time_ns) {
    return (uint32_t)LESSER(elapsed_ns(wait->time_ns / MICROSECOND, time_ns / MICROSECOND), UINT32_MAX);
}

static void write_wait(struct account *account, struct capture_writer *writer) {
    account->wait.sample.seen_us = seen_before_us(&account->wait, account->wait.sample.time_ns);
    if (account->wait.sample.weight)
        capture_write_sample(writer, &account->wait.sample);
    account->wait.sample.weight = 0;
}

void account_write(struct account *account, struct capture_writer *writer) {
    write_wait(account, writer);
    if (!account->has_written_look)
        capture_write(writer, RECORD_LEDGER,
                      &(struct ledger_record){account->lane, account->looked_at_ns, recorded_cpu_ns(account),
                                              recorded_runnable_ns(account), account->user_ticks,
                                              account->kernel_ticks, account->counts.timeslices});
    account->has_written_look = true;
    account->written_at_ns = account->looked_at_ns;
}

/* Returns the time since the look before. */
static uint64_t take_look(struct account *account, struct capture_writer *writer, uint64_t time_ns,
                          struct scheduler_counts counts) {
    uint64_t gap_ns = GREATER(elapsed_ns(account->looked_at_ns, time_ns), 1);
    if (account->is_blocked) {
        /* Otherwise a reader would spread what comes next over the whole of a long wait. */
        if (account->looked_at_ns > account->written_at_ns + 20 * MILLISECOND &&
            account->wait.sample.weight > 20 * MILLISECOND)
            account_write(account, writer);
        account->wait.gap_after_ns = gap_ns;
        uint64_t woken_ns = elapsed_ns(account->counts.runnable_ns, counts.runnable_ns);
        /* If it has hardly run, then however often it woke, it queued for a CPU in that wait. */
        bool has_only_woken = counts.timeslices == account->counts.timeslices + 1 ||
                              elapsed_ns(account->counts.cpu_ns, counts.cpu_ns) < gap_ns / 4;
        if (has_only_woken && woken_ns > 50 * MICROSECOND) {
            struct sample woken = account->wait.sample;
            woken.state = STATE_RUNNABLE;
            woken.time_ns = time_ns;
            woken.seen_us = seen_before_us(&account->wait, time_ns);
            woken.weight = woken_ns;
            capture_write_sample(writer, &woken);
        }
    }
    account->looked_at_ns = GREATER(time_ns, account->looked_at_ns);
    account->counts = counts;
    account->has_written_look = false;
    return gap_ns;
}

void account_saw_running(struct account *account, struct capture_writer *writer, uint64_t time_ns,
                         struct scheduler_counts counts) {
    take_look(account, writer, time_ns, counts);
    account->is_blocked = false;
}

/* Gives the earlier wait its part of the blocked time since it was seen, and returns the part of the later
 * one. */
static uint64_t divide_blocked_time(struct account *account, uint64_t gap_before_ns) {
    struct wait_seen *earlier = &account->wait;
    double blocked_ns = (double)(account_blocked_ns(account) - earlier->blocked_ns);
    double gaps_ns = (double)(earlier->gap_after_ns + gap_before_ns);
    bool may_have_missed_waits = account->counts.timeslices > earlier->timeslices + 1;
    account->missing_share += (may_have_missed_waits - account->missing_share) / 16;
    bool is_by_chance = account->missing_share > 0.2 && gaps_ns < LONGEST_CHANCE_GAPS;
    if (gaps_ns == 0)
        return 0;
    double stretch =
        is_by_chance || blocked_ns > MOST_STRETCH * gaps_ns ? 0.5 : GREATER(blocked_ns, 0) / gaps_ns;
    uint64_t earlier_ns = (uint64_t)(stretch * (double)earlier->gap_after_ns);
    earlier->sample.weight += earlier_ns;
    earlier->sample.time_ns = LESSER(earlier->time_ns + earlier_ns, account->looked_at_ns);
    return (uint64_t)(stretch * (double)gap_before_ns);
}

void account_saw_waiting(struct account *account, struct capture_writer *writer, uint64_t time_ns,
                         struct scheduler_counts counts, struct sample wait) {
    wait.weight = divide_blocked_time(account, take_look(account, writer, time_ns, counts));
    write_wait(account, writer);
    wait.time_ns = time_ns;
    wait.weight_kind = WEIGHT_WAIT_NS;
    wait.lane = (uint32_t)account->lane;
    account->wait =
        (struct wait_seen){wait, time_ns, account_blocked_ns(account), .timeslices = counts.timeslices};
    account->is_blocked = true;
}

void account_saw_no_change(struct account *account, uint64_t time_ns) {
    uint64_t gap_ns = elapsed_ns(account->looked_at_ns, time_ns);
    account->looked_at_ns += gap_ns;
    account->has_written_look = false;
    account->wait.sample.weight += gap_ns;
    account->wait.sample.time_ns = account->wait.time_ns = account->looked_at_ns;
    account->wait.blocked_ns += (int64_t)gap_ns;
}

void account_correct_wait(struct account *account, struct sample wait) {
    struct sample *earlier = &account->wait.sample;
    wait.time_ns = earlier->time_ns;
    wait.weight = earlier->weight;
    wait.weight_kind = earlier->weight_kind;
    wait.lane = earlier->lane;
    *earlier = wait;
}

void account_skip_to(struct account *account, struct scheduler_counts counts) {
    account->unrecorded.cpu_ns += counts.cpu_ns - account->counts.cpu_ns; /* both may wrap */
    account->unrecorded.runnable_ns += counts.runnable_ns - account->counts.runnable_ns;
    account->counts = counts;
    account->is_blocked = false;
    account->wait =
        (struct wait_seen){.blocked_ns = account_blocked_ns(account), .timeslices = counts.timeslices};
}

void account_close(struct account *account, struct capture_writer *writer, uint64_t time_ns,
                   struct scheduler_counts counts, bool are_exact) {
    bool was_running = !account->is_blocked && account->counts.timeslices;
    int64_t blocked_before_ns = account_blocked_ns(account);
    take_look(account, writer, time_ns, counts);
    if (!are_exact && was_running)
        account->held_ns += GREATER(account_blocked_ns(account) - blocked_before_ns, 0);
    divide_blocked_time(account, 0);
    account_write(account, writer);
}
