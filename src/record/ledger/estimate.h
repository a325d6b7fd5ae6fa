/* One thread's ledger where the system counts only its CPU time, as Windows does.
 *
 * Each sight of the thread stands for half the time to the sights on either side. About ten times a second
 * they are held against the count. Running that the count does not bear out was waiting for a CPU, and the
 * count also decides how much of a call that can either work or wait, such as a read, was work. */
#pragma once
#include "capture/writer.h"

struct sight {
    struct sample sample; /* with no weight yet */
    bool may_be_working;  /* though its state is a wait */
    uint64_t held_ns;     /* how long we kept the thread from running */
    uint64_t from_ns;     /* the estimate's own */
};

/* The thread's CPU time, from any start, lies between these. With both at 0 it is unknown. */
struct cpu_count {
    uint64_t least_ns, most_ns;
    uint64_t user_ticks, kernel_ticks;
};

/* Its times are the capture's. To begin, fill in the ledger's lane and time. */
struct estimate {
    struct ledger_record ledger; /* up to the first of the sights */
    ARRAY(struct sight) sights;
    struct sample wait;   /* that may yet grow */
    int64_t uncharged_ns; /* of the count: from before, from pauses, and what being stopped cost the thread */
    int64_t queued_ns;    /* below 0 by chance, which later chance may make good */
    uint64_t user_ticks, kernel_ticks; /* of the latest count */
    uint64_t written_at_ns;            /* the ledger */
    double doubtful_work_ns;           /* that no sight has been given yet */
};

void estimate_deinit(struct estimate *estimate);

/* Unless the one before was of running too, a sight of running stands for at most `reach_ns` before its time.
 */
void estimate_add(struct estimate *estimate, struct sight sight, uint64_t reach_ns);
bool estimate_is_due(const struct estimate *estimate);
/* With the count at the latest sight. */
void estimate_settle(struct estimate *estimate, struct capture_writer *writer, struct cpu_count count);
/* At a pause, or at the thread's end: writes everything. */
void estimate_close(struct estimate *estimate, struct capture_writer *writer, uint64_t time_ns,
                    struct cpu_count count);
/* What the count holds beyond the ledger is not of this recording. */
void estimate_skip_to(struct estimate *estimate, struct cpu_count count);
