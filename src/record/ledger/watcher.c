#include "record/ledger/watcher.h"

#include "base/random.h"
#include "record/ledger/look.h"

#include <sys/resource.h>

#define USUAL_INTERVAL (3 * MILLISECOND)
#define LONGEST_WHILE_RUNNING (16 * MILLISECOND)
#define LONGEST_INTERVAL (250 * MILLISECOND)
#define LATE (150 * MICROSECOND)
#define MOST_POSTPONEMENTS 1
#define IDLE_AFTER (32 * MILLISECOND)
#define SNAPSHOT_INTERVAL (100 * MILLISECOND)
#define IDLE_SNAPSHOT_INTERVAL (500 * MILLISECOND)
/* Shares of one core. */
#define BUSY_BUDGET 0.01
#define IDLE_BUDGET 0.003

void watcher_init(struct watcher *watcher) {
    struct rlimit files = {0};
    getrlimit(RLIMIT_NOFILE, &files);
    *watcher = (struct watcher){.spare_fds = (unsigned)LESSER(files.rlim_cur / 4, 40000),
                                .look_cost_ns = 10000,
                                .idle_look_cost_ns = 3000,
                                .random_state = now_ns()};
}

void watcher_deinit(struct watcher *watcher) {
    ARRAY_FREE(watcher->threads);
}

void watcher_add(struct watcher *watcher, struct thread *thread) {
    uint64_t now = now_ns(), due_ns = now + random_below(&watcher->random_state, USUAL_INTERVAL);
    thread->watch.account =
        (struct account){thread->lane.id, thread->lane.start_ns, .looked_at_ns = thread->lane.start_ns};
    thread->watch.changed_at_ns = now;
    ARRAY_PUSH(watcher->threads, (struct watched){due_ns, thread});
    thread->watch.position = watcher->threads.count;
    watcher->next_ns = LESSER(watcher->next_ns, due_ns);
}

void watcher_remove(struct watcher *watcher, struct thread *thread) {
    struct watch *watch = &thread->watch;
    if (!watch->position)
        return;
    struct watched *place = &watcher->threads.items[watch->position - 1];
    *place = watcher->threads.items[--watcher->threads.count];
    place->thread->watch.position = watch->position;
    watch->position = 0;
    watcher->idle_count -= watch->is_idle;
    watcher_reopen(watcher, thread);
}

void watcher_close(struct thread *thread, struct capture_writer *writer) {
    struct watch *watch = &thread->watch;
    struct scheduler_counts counts = watch->account.counts;
    if (watch->final_counts.cpu_ns > counts.cpu_ns)
        counts = watch->final_counts;
    if (watch->was_there_before)
        return;
    thread->end.is_estimated =
        !watch->has_final_counts && !watch->has_said_goodbye && !thread->end.cpu_ns && !watch->is_idle;
    /* perf's count goes on to the very end, but includes what the host has stolen. */
    if (!watch->has_final_counts && !thread->end.cpu_ns)
        counts.cpu_ns += watch->sampled_ns;
    else if (!watch->has_final_counts)
        counts.cpu_ns += elapsed_ns(counts.cpu_ns - watch->account.unrecorded.cpu_ns, thread->end.cpu_ns);
    account_close(&watch->account, writer, thread->end.time_ns, counts, watch->has_final_counts);
}

static uint64_t next_interval(const struct watcher *watcher, const struct watch *watch, uint64_t now) {
    uint64_t age_ns = now - watch->changed_at_ns;
    uint64_t busy_ns = (uint64_t)((double)(watcher->threads.count - watcher->idle_count) *
                                  watcher->look_cost_ns / BUSY_BUDGET);
    /* When we are kept from the CPU, what we get of it is needed for samples. */
    if (watcher->lateness_ns > 5 * MILLISECOND)
        busy_ns *= 4;
    uint64_t idle_ns = (uint64_t)((double)watcher->idle_count * watcher->idle_look_cost_ns / IDLE_BUDGET);
    uint64_t wanted_ns =
        GREATER(LESSER(age_ns / 16, watch->account.is_blocked ? LONGEST_INTERVAL : LONGEST_WHILE_RUNNING),
                USUAL_INTERVAL);
    return GREATER(wanted_ns,
                   watch->is_idle ? LESSER(idle_ns, age_ns) : LESSER(busy_ns, 4 * LONGEST_INTERVAL));
}

/* False if the thread has left the list. */
static bool visit(struct recorder *recorder, struct thread *thread, bool must_write) {
    struct tasks *tasks = &recorder->tasks;
    struct watcher *watcher = &tasks->watcher;
    struct watch *watch = &thread->watch;
    uint64_t now = now_ns();
    enum sight sight = watch->is_traced ? SIGHT_SAME : watch_look(recorder, thread);
    if (sight == SIGHT_GONE || sight == SIGHT_ENDED) {
        watcher_read_last_counts(tasks, thread);
        /* The engine's notice, with the exact time, may still be on its way. */
        if (tasks->has_task_events)
            watcher_remove(watcher, thread);
        else
            tasks_on_exit(tasks, now, thread);
        return false;
    }
    bool was_idle = watch->is_idle;
    if (sight == SIGHT_CHANGED)
        watch->changed_at_ns = now;
    watch->is_idle = watch->account.is_blocked && now - watch->changed_at_ns > IDLE_AFTER;
    watcher->idle_count += (size_t)(watch->is_idle - was_idle);
    thread->may_have_spawned |= sight == SIGHT_CHANGED || !watch->account.is_blocked;

    uint64_t interval_ns = next_interval(watcher, watch, now);
    uint64_t snapshot_ns =
        watch->is_idle ? IDLE_SNAPSHOT_INTERVAL : GREATER(SNAPSHOT_INTERVAL, 3 * interval_ns);
    if (must_write || (!watch->is_traced &&
                       watch->account.looked_at_ns >=
                           GREATER(watch->account.written_at_ns, watch->account.start_ns) + snapshot_ns))
        watch_take_snapshot(recorder, thread, now);
    watcher->threads.items[watch->position - 1].due_ns =
        now + interval_ns / 2 + random_below(&watcher->random_state, interval_ns);
    /* A look that we were preempted in says nothing about the cost. */
    double *cost_ns = was_idle && watch->is_idle ? &watcher->idle_look_cost_ns : &watcher->look_cost_ns;
    *cost_ns += (LESSER((double)(now_ns() - now), 4 * *cost_ns) - *cost_ns) / 32;
    return true;
}

uint64_t watcher_poll(struct recorder *recorder) {
    struct watcher *watcher = &recorder->tasks.watcher;
    uint64_t now = now_ns(), next = NEVER;
    if (recorder->clock.is_paused || !procfs_is_ours())
        return NEVER;
    if (now < watcher->next_ns)
        return watcher->next_ns;
    /* On a busy machine we tend to get a CPU just when a thread blocks, which would favour the wait that
     * comes first. */
    watcher->lateness_ns = (7 * watcher->lateness_ns + (watcher->next_ns ? now - watcher->next_ns : 0)) / 8;
    bool is_late = watcher->next_ns && now > watcher->next_ns + LATE;
    watcher->postponements = is_late ? (watcher->postponements + 1) % (MOST_POSTPONEMENTS + 1) : 0;
    if (watcher->postponements)
        return watcher->next_ns = now + random_below(&watcher->random_state, USUAL_INTERVAL);
    /* Waking up costs more than a look, so looks are made in rounds, which are rarer when all is quiet. */
    bool is_quiet = watcher->idle_count == watcher->threads.count;
    uint64_t round_ns = is_quiet && watcher->idle_count > 16 ? 8 * USUAL_INTERVAL : USUAL_INTERVAL;
    for (size_t i = 0; i < watcher->threads.count;) {
        if (watcher->threads.items[i].due_ns > now + round_ns / 2 ||
            visit(recorder, watcher->threads.items[i].thread, false)) {
            next = LESSER(next, watcher->threads.items[i].due_ns);
            i++;
        }
    }
    return watcher->next_ns =
               GREATER(next, now + round_ns / 2 + random_below(&watcher->random_state, round_ns));
}

void watcher_look_at_all(struct recorder *recorder) {
    struct watcher *watcher = &recorder->tasks.watcher;
    for (size_t i = 0; i < watcher->threads.count && procfs_is_ours() && !recorder->clock.is_paused;)
        i += visit(recorder, watcher->threads.items[i].thread, true);
}

void watcher_skip_ahead(struct recorder *recorder) {
    ARRAY_EACH (watched, recorder->tasks.watcher.threads)
        watched->thread->watch.was_there_before = true;
    recorder->tasks.watcher.next_ns = 0;
    watcher_look_at_all(recorder);
}

void watcher_on_counts(struct recorder *recorder, struct thread *thread, uint64_t time_ns,
                       struct scheduler_counts counts, bool are_final) {
    struct watch *watch = &thread->watch;
    if (watch->was_there_before || !run_clock_was_running(&recorder->clock, time_ns) ||
        counts.cpu_ns < watch->account.counts.cpu_ns)
        return;
    counts.timeslices = watch->account.counts.timeslices + 2;
    counts.runnable_ns = GREATER(counts.runnable_ns, watch->account.counts.runnable_ns);
    account_saw_running(&watch->account, recorder->writer, run_time(&recorder->clock, time_ns), counts);
    watch->has_final_counts |= are_final;
    watch->has_said_goodbye = true;
    watch->sampled_ns = 0;
}
