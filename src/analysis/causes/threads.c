/* Threads that hold each other up: on locks, by spinning, or by being too many. */
#include "analysis/causes/causes.h"
#include "base/clock.h"
#include "base/text.h"

#define CROWDED 2.75 /* threads that want a CPU, for each that has one */

/* A function that does little but read the clock is waiting for it. */
static bool polls_clock(const struct inquiry *inquiry, uint32_t node) {
    const struct profile *profile = inquiry->profile;
    const struct stack_errand *errand = &inquiry->errands[node];
    if (errand->errand != ERRAND_READ_CLOCK)
        return false;
    /* The clock is usually behind a small function of the program's own. */
    double reading_s = profile->functions.items[errand->first].cost.total_s;
    uint32_t asker = node_function(profile, profile->nodes.items[errand->place].parent);
    return reading_s > 0.6 * LESSER(profile->functions.items[asker].cost.total_s, profile->run.whole_s) &&
           profile->nodes.items[errand->place].cost.total_s > 0.5 * reading_s;
}

bool is_spinning(const struct inquiry *inquiry, const struct profile_sample *sample,
                 const struct clue *clue) {
    const struct spot *spot = &inquiry->spots.items[clue->spot];
    const struct hot_loop *loop = &inquiry->loops.items[spot->loop];
    enum errand errand = inquiry->errands[sample->node].errand;
    if (errand == ERRAND_MUTEX || errand == ERRAND_ALLOCATE)
        return false;
    return errand == ERRAND_SPIN || (spot->studied && spot->studied->work == WORK_SPIN) ||
           (loop->spinning_replays >= 2 && 3 * loop->spinning_replays >= 2 * loop->replays) ||
           is_in_pool_code(inquiry, sample->node) || polls_clock(inquiry, sample->node);
}

bool is_locked_out(const struct inquiry *inquiry, const struct profile_sample *sample) {
    enum errand errand = inquiry->errands[sample->node].errand;
    return sample->state == STATE_GIL ||
           ((is_wait_for_thread(sample->state) || sample->state == STATE_RUNNABLE) &&
            (errand == ERRAND_MUTEX || errand == ERRAND_ALLOCATE));
}

void find_contended_places(const struct inquiry *inquiry, struct map *places) {
    const struct profile *profile = inquiry->profile;
    AUTO_FREE double(*seconds)[2] = allocate_zeroed(profile->functions.count, sizeof *seconds);
    /* A mutex that is free never enters the kernel. Locking and unlocking are on different lines. */
    ARRAY_EACH (sample, profile->samples)
        if (inquiry->errands[sample->node].errand == ERRAND_MUTEX)
            seconds[node_function(profile, inquiry->errands[sample->node].place)]
                   [inquiry->errands[sample->node].system_call != 0] += sample->cpu_s + sample->wait_s;
    for (uint32_t node = 1; node < profile->nodes.count; node++)
        if (seconds[node_function(profile, node)][1] > 0.1 * seconds[node_function(profile, node)][0])
            map_put_id(places, node, 1);
}

static uint64_t asking_function(const struct inquiry *inquiry, const struct profile_sample *sample) {
    uint32_t stage = inquiry->profile->contexts.items[sample->context].stage;
    return key_pair(stage, stage ? 0 : node_function(inquiry->profile, inquiry->errands[sample->node].place));
}

/* Spinning costs wall time where it takes a CPU from work, or where nothing else runs. A pool's threads that
 * spin for lack of work cost nothing otherwise, but the program's own are a waste that is worth knowing. */
void charge_spinning(struct inquiry *inquiry) {
    const struct wall_time *wall = &inquiry->wall;
    double cpus = (double)GREATER(inquiry->profile->run.cpu_count, 1);
    EACH_SAMPLE (sample, clue, inquiry) {
        if (!clue->is_spinning)
            continue;
        bool is_own = !inquiry->facts[sample->node].is_under_pool,
             is_helper = !is_own && inquiry->facts[sample->node].is_pool_thread;
        double wall_s = 0, saving_s = 0;
        EACH_SLICE (walk, wall, sample) {
            const float *threads = wall->slices[walk.slice];
            double working = threads[TALLY_WORKING], spinning = GREATER(threads[TALLY_SPINNING], 1e-6),
                   all = working + spinning;
            double taken = all > cpus + 0.5 ? 1 - GREATER(working, cpus) / all : 0;
            double alone = is_helper ? 0 : LESSER(GREATER(1 - working, 0), spinning);
            double cost = GREATER(taken, alone);
            wall_s += walk.seconds * (is_own && taken == 0 ? LESSER(spinning, 1) : cost) / spinning;
            saving_s += walk.seconds * (0.8 * cost + (is_own ? 0.05 * LESSER(spinning, 1) : 0)) / spinning;
        }
        clue->cause = CAUSE_SPIN_WAIT;
        add_charge(inquiry, sample, CAUSE_SPIN_WAIT, asking_function(inquiry, sample), wall_s, saving_s);
    }
}

/* A wait for a lock costs as far as there was a CPU on which the thread could have run. */
void charge_lock_waits(struct inquiry *inquiry) {
    const struct wall_time *wall = &inquiry->wall;
    double cpus = (double)GREATER(inquiry->profile->run.cpu_count, 1);
    EACH_SAMPLE (sample, clue, inquiry) {
        if (!is_locked_out(inquiry, sample))
            continue;
        double wall_s = 0, saving_s = 0, weighted_threads = 0;
        EACH_SLICE (walk, wall, sample) {
            const float *threads = wall->slices[walk.slice];
            double waiting = GREATER(threads[TALLY_LOCKED_OUT], 1e-6), working = threads[TALLY_WORKING];
            double could_run = LESSER(waiting, GREATER(cpus - working, 0));
            double part = walk.seconds * LESSER(could_run, 1) * LESSER(2 * working + 0.5, 1) / waiting;
            wall_s += part;
            weighted_threads += part * waiting;
            saving_s +=
                could_run > 0 ? walk.seconds * could_run / (GREATER(working, 1) + could_run) / waiting : 0;
        }
        clue->cause = inquiry->errands[sample->node].errand == ERRAND_ALLOCATE ? CAUSE_ALLOCATION
                                                                               : CAUSE_LOCK_CONTENTION;
        uint64_t key = sample->state == STATE_GIL ? UINT64_MAX
                       : clue->cause == CAUSE_ALLOCATION
                           ? asking_function(inquiry, sample)
                           : node_function(inquiry->profile, inquiry->errands[sample->node].place);
        add_charge(inquiry, sample, clue->cause, key, wall_s, saving_s)->weighted_threads += weighted_threads;
    }
}

void charge_oversubscription(struct inquiry *inquiry) {
    const struct profile *profile = inquiry->profile;
    double cpus = (double)GREATER(profile->run.cpu_count, 1);
    /* A few threads are kept waiting only by other programs, unless there are none: then they have confined
     * themselves. */
    bool is_machine_free =
        profile->timeline.count && others_cpu_s(profile) < 0.3 * cpus * profile->run.whole_wall_s;
    double fewest = is_machine_free ? 0 : 1.5 * cpus + 1;
    EACH_SAMPLE (sample, clue, inquiry) {
        if (!is_running(sample))
            continue;
        double wanting = wall_time_average(&inquiry->wall, sample, TALLY_WORKING) +
                         wall_time_average(&inquiry->wall, sample, TALLY_SPINNING);
        double running = GREATER(wall_time_average(&inquiry->wall, sample, TALLY_ON_CPU), 1);
        if (wanting < GREATER(CROWDED * running, fewest))
            continue;
        double wall_s = sample_span_s(&inquiry->wall, sample) / wanting;
        bool is_overhead = clue->is_spinning || inquiry->errands[sample->node].errand == ERRAND_COORDINATE;
        struct suspicion *suspicion =
            add_charge(inquiry, sample, CAUSE_OVERSUBSCRIPTION, 0, wall_s,
                       wall_s * (is_overhead ? 1 : cause_kinds[CAUSE_OVERSUBSCRIPTION].saving));
        suspicion->weighted_threads += wall_s * wanting;
        suspicion->weighted_cpus += wall_s * running;
    }
}

void describe_lock_contention(struct wording *wording) {
    const struct suspicion *suspicion = wording->suspicion;
    if (wording->spot->cause == CAUSE_LOCK_CONTENTION && !*wording->errand) {
        buffer_format(&wording->headline, "Threads in %s take turns at one variable", wording->subject);
        buffer_format(
            &wording->explanation,
            "Several cores keep %s the same bytes, and each has to wait until it has their cache line.",
            wording->loop->memory.flags & ACCESS_ATOMIC ? "updating" : "using");
        add_evidence(wording, "is_atomic", (wording->loop->memory.flags & ACCESS_ATOMIC) != 0);
        buffer_append(&wording->advice,
                      "give each thread a copy of its own, and combine the copies at the end.");
        return;
    }
    double waiting = suspicion->weighted_threads / suspicion->wall_s;
    bool is_brief = suspicion->cpu_s > 0.2 * suspicion->wall_s;
    buffer_format(&wording->headline, "Threads queue for a lock in %s", wording->subject);
    if (is_brief)
        buffer_format(&wording->explanation,
                      "They meet on it so often that %s of CPU time goes to handing it over.",
                      duration_figure(suspicion->cpu_s).text);
    else
        buffer_format(&wording->explanation,
                      "On average %.1f of them were blocked on it, while a CPU was free.", waiting);
    add_evidence(wording, "waiting_threads", waiting);
    buffer_append(&wording->advice, is_brief
                                        ? "take it less often: collect results in each thread and add them "
                                          "in batches, or split the data and its lock into shards."
                                        : "do the slow work before taking the lock, and hold it only to "
                                          "store the result; or split the data and its lock into shards.");
}

void describe_spin_wait(struct wording *wording) {
    const struct inquiry *inquiry = wording->inquiry;
    bool is_in_pool = inquiry->facts[wording->sample->node].is_under_pool,
         is_on_clock = inquiry->errands[wording->sample->node].errand == ERRAND_READ_CLOCK;
    buffer_format(&wording->headline,
                  is_in_pool    ? "The threads of %s wait for each other"
                  : is_on_clock ? "%s keeps reading the clock"
                                : "%s spins while it waits",
                  wording->subject);
    buffer_format(&wording->explanation, "%s of CPU time goes to %s.",
                  duration_figure(wording->suspicion->cpu_s).text,
                  is_in_pool    ? "the thread pool's own code, and not to its jobs"
                  : is_on_clock ? "asking for the time"
                                : "a loop that only another thread can end");
    buffer_append(
        &wording->advice,
        is_in_pool ? "give each parallel call more work, or use fewer threads (cv::setNumThreads, "
                     "OMP_NUM_THREADS); small inputs are often quicker on one."
        : is_on_clock
            ? "sleep until the deadline, or read the clock only once in many turns."
            : "block instead, on a condition variable, a semaphore or a join; in place of a spin lock, use a "
              "mutex.");
}

void describe_oversubscription(struct wording *wording) {
    const struct suspicion *suspicion = wording->suspicion;
    double threads = suspicion->weighted_threads / suspicion->wall_s,
           cpus = suspicion->weighted_cpus / suspicion->wall_s;
    buffer_append(&wording->headline, "There are more busy threads than CPUs");
    buffer_format(&wording->explanation,
                  "On average %.0f wanted to run, chiefly in %s, and %.1f did. They evict each other's data, "
                  "and hold each other up where they meet.",
                  threads, wording->subject, cpus);
    add_evidence(wording, "runnable_threads", threads);
    add_evidence(wording, "cpus_used", cpus);
    add_evidence(wording, "cpus", (double)wording->inquiry->profile->run.cpu_count);
    buffer_append(&wording->advice, "use one thread for each CPU that the program may run on; where pools "
                                    "nest, set the inner one to 1 (cv::setNumThreads, OMP_NUM_THREADS).");
}
