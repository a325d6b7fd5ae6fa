/* All the CPUs that the threads could use, for all the elapsed time, either work or do not. So what is lost
 * is either work that takes longer than it did, or CPUs that are left idle. */
#include "compare/scaling.h"

#include "base/figure.h"

static double usable_cpus(const struct scaling_point *point) {
    return LESSER(point->threads, point->cpus);
}

static double idle_s(const struct scaling_point *point) {
    return usable_cpus(point) * point->use.seconds[USE_ELAPSED] - point->use.seconds[USE_WORK];
}

static struct figure part_of(double part, double whole) {
    return percent_figure(whole > 0 ? LESSER(part / whole, 1) : 0);
}

static enum scaling_limit explain_slower_work(const double *base, const double *more,
                                              struct buffer *evidence) {
    double extra_s = more[USE_WORK] - base[USE_WORK];
    buffer_format(evidence, "The work takes %s of CPU time, not %s", duration_figure(more[USE_WORK]).text,
                  duration_figure(base[USE_WORK]).text);
    if (more[USE_FALSELY_SHARED] + more[USE_LOCKED] > 0.25 * more[USE_ELAPSED]) {
        buffer_append(evidence, ", because the threads write to the same cache lines.");
        return LIMIT_SYNCHRONIZATION;
    }
    if (more[USE_KERNEL] - base[USE_KERNEL] > 0.5 * extra_s) {
        buffer_append(evidence, ", and the extra is in the kernel or the allocator.");
        return LIMIT_SYNCHRONIZATION;
    }
    if (more[USE_MEMORY] > 0.4 * more[USE_WORK]) {
        buffer_format(evidence, ", and %s of it waits for memory or copies it.",
                      part_of(more[USE_MEMORY], more[USE_WORK]).text);
        return LIMIT_BANDWIDTH;
    }
    buffer_append(evidence,
                  ". Either there is more of it, or the threads share a core, a cache or a power limit.");
    return LIMIT_SLOWER_THREADS;
}

static enum scaling_limit explain_lone_work(const struct scaling_point *point, double alone_s,
                                            struct buffer *evidence) {
    const double *more = point->use.seconds;
    double cpus = usable_cpus(point), uneven_s = more[USE_UNEVEN];
    if (more[USE_BUSIEST_POOLED] < 0.97 * more[USE_POOLED])
        uneven_s = GREATER(uneven_s, (cpus * more[USE_BUSIEST_POOLED] - more[USE_POOLED]) / (cpus - 1));
    if (more[USE_LOCKED] > 0.5 * alone_s) {
        buffer_format(evidence, "For %s of the time, threads wait for a lock.",
                      part_of(more[USE_LOCKED], more[USE_ELAPSED]).text);
        return LIMIT_SYNCHRONIZATION;
    }
    if (uneven_s > 0.5 * alone_s) {
        buffer_format(evidence,
                      "For %s of the time, some threads have finished their share and wait for the rest.",
                      part_of(uneven_s, more[USE_ELAPSED]).text);
        return LIMIT_IMBALANCE;
    }
    buffer_format(evidence, "For %s of the time, only one thread works.",
                  part_of(alone_s, more[USE_ELAPSED]).text);
    return LIMIT_SERIAL;
}

static enum scaling_limit explain_idle_cpus(const struct scaling_point *point, struct buffer *evidence) {
    const double *more = point->use.seconds;
    double cpus = usable_cpus(point), alone_s = more[USE_SOLO];
    /* Turns that are shorter than a few samples show only in the totals. */
    if (more[USE_BUSIEST] > 0.8 * more[USE_ELAPSED])
        alone_s = GREATER(alone_s, (cpus * more[USE_BUSIEST] - more[USE_WORK]) / (cpus - 1));
    double lone = (cpus - 1) * alone_s, outside = cpus * more[USE_OUTSIDE],
           queued = point->threads <= point->cpus ? more[USE_QUEUED] : 0,
           rest = idle_s(point) - lone - outside - queued;
    if (queued > 0.5 * idle_s(point) && more[USE_LOCKED] < 0.25 * more[USE_ELAPSED]) {
        buffer_format(evidence, "The threads wait %s for a CPU that something else has.",
                      duration_figure(queued).text);
        return LIMIT_BUSY_MACHINE;
    }
    if (outside >= lone && outside >= rest) {
        buffer_format(evidence, "For %s of the time it sleeps, or waits for input or output.",
                      part_of(more[USE_OUTSIDE], more[USE_ELAPSED]).text);
        return LIMIT_WAITS;
    }
    if (lone >= rest || more[USE_BUSIEST] > 0.97 * more[USE_WORK])
        return explain_lone_work(point, alone_s, evidence);
    buffer_format(evidence, "The threads work for %s of the time, and otherwise wait for %s.",
                  part_of(more[USE_WORK], cpus * more[USE_ELAPSED]).text,
                  more[USE_LOCKED] > 0.25 * more[USE_ELAPSED] ? "a lock" : "each other");
    return LIMIT_SYNCHRONIZATION;
}

enum scaling_limit find_scaling_limit(const struct scaling_point *base, const struct scaling_point *more,
                                      struct buffer *evidence) {
    const double *seconds = more->use.seconds;
    /* It only waits for threads, whose own stages have the reason. */
    if (seconds[USE_WORK] + seconds[USE_OUTSIDE] < 0.1 * seconds[USE_ELAPSED])
        return LIMIT_NONE;
    double possible = usable_cpus(more) / usable_cpus(base),
           gained = base->use.seconds[USE_ELAPSED] / more->use.seconds[USE_ELAPSED];
    if (more->threads > more->cpus && (possible <= 1 || gained >= 0.7 * possible)) {
        buffer_format(evidence, "%.0f threads share %.0f CPU%s.", more->threads, more->cpus,
                      more->cpus == 1 ? "" : "s");
        return LIMIT_CORES;
    }
    if (more->use.seconds[USE_WORK] - base->use.seconds[USE_WORK] > idle_s(more) - idle_s(base))
        return explain_slower_work(base->use.seconds, more->use.seconds, evidence);
    return explain_idle_cpus(more, evidence);
}

static const struct {
    const char *name, *words;
} limits[] = {
    [LIMIT_NONE] = {NULL, ""},
    [LIMIT_SERIAL] = {"serial", "a serial part"},
    [LIMIT_WAITS] = {"waits", "waiting"},
    [LIMIT_IMBALANCE] = {"imbalance", "imbalance"},
    [LIMIT_SYNCHRONIZATION] = {"synchronization", "synchronization"},
    [LIMIT_BANDWIDTH] = {"bandwidth", "memory bandwidth"},
    [LIMIT_CORES] = {"cores", "more threads than cores"},
    [LIMIT_SLOWER_THREADS] = {"slower-threads", "slower threads"},
    [LIMIT_BUSY_MACHINE] = {"busy-machine", "a busy machine"},
};

const char *scaling_limit_name(enum scaling_limit limit) {
    return limits[limit].name;
}

const char *scaling_limit_words(enum scaling_limit limit) {
    return limits[limit].words;
}
