/* Looks at every thread through /proc, at random times, for the ledger. It never stops or wakes a thread.
 *
 * A thread that stays as it is gets fewer and fewer looks, and all threads together get a fixed share of the
 * recorder's time. So a thousand idle threads cost little, and the totals stay exact all the same. */
#pragma once
#include "record/ledger/account.h"

#include <sys/types.h>

struct recorder;
struct thread;

/* The watcher's part of a thread. */
struct watch {
    struct account account;
    struct scheduler_counts final_counts; /* read after its end, and so at no moment of its life */
    int counts_fd, call_fd;               /* plus one; 0 if they are not kept open */
    size_t position;                      /* in the watcher's list, plus one */
    uint64_t changed_at_ns;               /* when it last woke or fell asleep */
    bool is_idle, has_final_counts, has_said_goodbye;
    bool was_there_before;    /* its counts so far are not of this recording */
    bool is_traced;           /* the pause engine has it, and /proc would show that */
    bool has_cut_wait;        /* which is yet to be read again */
    uint32_t sure_stacks[13]; /* of recent waits, read while the thread stood still */
    uint64_t cpu_at_resuming_ns;
    uint64_t sampled_ns; /* CPU time that samples show since the latest look */
    uint64_t voluntary_switches, ticks_before[2];
    int64_t blocked_at_snapshot_ns;
    uint64_t snapshot_at_ns;
    bool was_running_at_snapshot;
};

struct watched {
    uint64_t due_ns;
    struct thread *thread;
};

struct watcher {
    ARRAY(struct watched) threads;
    size_t idle_count, spare_fds;
    double look_cost_ns, idle_look_cost_ns;
    uint64_t next_ns, random_state;
    struct scheduler_counts seen; /* the sum of all threads', as far as looks have shown */
    uint64_t lateness_ns;         /* of our recent rounds */
    unsigned postponements;
    bool was_refused; /* a thread's wait could not be read */
};

void watcher_init(struct watcher *watcher);
void watcher_deinit(struct watcher *watcher);

void watcher_add(struct watcher *watcher, struct thread *thread);
void watcher_remove(struct watcher *watcher, struct thread *thread);
/* Writes the last of its ledger. */
void watcher_close(struct thread *thread, struct capture_writer *writer);

/* Looks at the threads that are due. Returns when it wants to be called next. */
uint64_t watcher_poll(struct recorder *recorder);
/* Before a pause, and at the end. */
void watcher_look_at_all(struct recorder *recorder);
/* After a pause. */
void watcher_skip_ahead(struct recorder *recorder);

/* Counts that a thread has read itself. */
void watcher_on_counts(struct recorder *recorder, struct thread *thread, uint64_t time_ns,
                       struct scheduler_counts counts, bool are_final);

static inline bool watcher_is_crowded(const struct watcher *watcher, size_t cpu_count) {
    enum { CROWD_PER_CPU = 8 };
    return watcher->threads.count - watcher->idle_count > CROWD_PER_CPU * cpu_count;
}
