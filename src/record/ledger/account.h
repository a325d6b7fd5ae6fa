/* One thread's ledger: the scheduler's counts, and the waits that divide its blocked time.
 *
 * The counts are exact only while a thread is blocked. So each time that it is seen blocked, all blocked time
 * since the last such sight is known, and goes to those two waits. If there is far more of it than two looks
 * could have missed, it goes to neither, and the report shows it as not sampled.
 *
 * Where waits are so short that many fall between looks, that would favour the longer ones. Then each sight
 * stands for half the time to the looks on either side, which is right on average. */
#pragma once
#include "capture/writer.h"

struct scheduler_counts {
    uint64_t cpu_ns, runnable_ns, timeslices;
};

struct wait_seen {
    struct sample sample; /* its lane, stack and state; the weight is what is not yet written */
    uint64_t time_ns;
    int64_t blocked_ns;    /* the thread's total at that time */
    uint64_t gap_after_ns; /* until the next look; 0 until then */
    uint64_t timeslices;
};

/* Its times are the capture's. */
struct account {
    uint64_t lane, start_ns;
    struct scheduler_counts counts,
        unrecorded; /* the latest, and the part from before or between recordings */
    uint64_t looked_at_ns;
    int64_t held_ns; /* runnable, though the scheduler does not say so: stolen by the host, or paused by us */
    uint64_t user_ticks, kernel_ticks;
    bool is_blocked, has_written_look;
    struct wait_seen wait;
    uint64_t written_at_ns;
    double missing_share; /* how often, lately, whole waits may have fallen between two sights */
};

/* The thread is running, or ready to. */
void account_saw_running(struct account *account, struct capture_writer *writer, uint64_t time_ns,
                         struct scheduler_counts counts);
void account_saw_waiting(struct account *account, struct capture_writer *writer, uint64_t time_ns,
                         struct scheduler_counts counts, struct sample wait);
/* It has not run since it was last seen waiting. */
void account_saw_no_change(struct account *account, uint64_t time_ns);
/* A better reading of the wait that it is still in. It holds for the time that is not yet written. */
void account_correct_wait(struct account *account, struct sample wait);
/* Writes the latest look. */
void account_write(struct account *account, struct capture_writer *writer);
/* Leaves out all that the thread has done since the latest look. */
void account_skip_to(struct account *account, struct scheduler_counts counts);
/* `counts` are the last there will be. If they are not exact, it has been as it was at the latest look. */
void account_close(struct account *account, struct capture_writer *writer, uint64_t time_ns,
                   struct scheduler_counts counts, bool are_exact);

int64_t account_blocked_ns(const struct account *account);
