/* The perf engine: the kernel samples on a CPU-time clock, and we merge its rings in order of time. */
#include "base/clock.h"
#include "base/file.h"
#include "record/mappings.h"
#include "record/perf/decode.h"
#include "record/perf/sample_cost.h"
#include "record/perf/thinning.h"
#include "record/python/messages.h"

#include <errno.h>
#include <sys/epoll.h>
#include <unistd.h>

struct unread_ring {
    struct ring *ring;
    enum ring_role role;
};

struct perf_engine {
    struct engine engine;
    struct perf_events events;
    struct copy_policy policy;
    struct perf_decoder decoder;
    struct thinning thinning;
    ARRAY(struct unread_ring) unread;
    uint64_t repeat_switch_ns;
    bool is_sampling, has_named_events, has_thinned, was_under_pressure;
    bool is_relieved; /* by the agents of Python processes */
};

static void destroy(struct engine *engine) {
    struct perf_engine *perf = (struct perf_engine *)engine;
    perf_events_close(&perf->events);
    close_fd(&engine->ready_fd);
    map_deinit(&perf->decoder.throttled_since);
    spawners_deinit(&perf->decoder.spawners);
    ARRAY_FREE(perf->unread);
    free(perf);
}

static struct engine *start(const struct engine_request *request, enum engine_failure *failure,
                            struct error *error) {
    struct perf_engine *perf = NEW(struct perf_engine);
    struct perf_events *events = &perf->events;
    perf->engine =
        (struct engine){&perf_engine,          epoll_create1(EPOLL_CLOEXEC),
                        request->period_ns,    RUN_SAMPLES_EVENLY | RUN_TELLS_KERNEL | RUN_SEES_ALL_THREADS,
                        .reports_tasks = true, .due_ns = NEVER};
    bool can_wait =
        perf->engine.ready_fd >= 0 || FAIL(error, "cannot wait for samples: %s.", strerror(errno));
    if (!can_wait || !perf_events_open(request, events, failure, error)) {
        destroy(&perf->engine);
        return NULL;
    }
    perf->engine.period_ns = events->period_ns;
    uint64_t clock_offset_ns = procfs_clock_offset_ns();
    ARRAY_EACH (cpu, events->cpus) {
        for (int role = 0; role < RING_COUNT; role++) {
            if (!cpu->rings[role].control)
                continue;
            cpu->rings[role].clock_offset_ns = clock_offset_ns;
            /* Edge-triggered, since an event that has lost its last thread reports a hang-up for ever. */
            epoll_ctl(perf->engine.ready_fd, EPOLL_CTL_ADD, cpu->owners[role],
                      &(struct epoll_event){EPOLLIN | EPOLLET});
        }
    }
    uint64_t ring_lasts_ns = events->sample_ring_size / events->copy_bytes[COPY_LARGE] * events->period_ns;
    perf->policy = copy_policy_start(events->copy_bytes, ring_lasts_ns >= 30 * MILLISECOND,
                                     request->period_ns < 400 * MICROSECOND);
    perf->thinning = (struct thinning){.is_allowed = request->may_lower_rate, .random_state = now_ns()};
    perf->decoder = (struct perf_decoder){
        .events = events, .policy = &perf->policy, .seed = request->seed, .awaits_exec = !request->running};
    if (request->seed)
        spawners_set_apart(&perf->decoder.spawners, request->seed);
    if (events->samples_kernel)
        perf->engine.run_flags |= RUN_SAMPLES_KERNEL;
    else if (kernel_defers_timer_signals())
        perf->engine.agent_tasks = AGENT_SAMPLES_KERNEL;
    if (kernel_defers_timer_signals() && request->agent->channel)
        perf->engine.agent_tasks |= AGENT_SAMPLES_PYTHON;
    return &perf->engine;
}

static bool adopt(struct engine *engine, pid_t tid, struct error *error) {
    return perf_events_add(&((struct perf_engine *)engine)->events, tid, error);
}

static enum copy_size wanted_copy(const struct perf_engine *perf) {
    return perf->thinning.is_resting || perf->is_relieved ? COPY_SIZE_COUNT : perf->policy.size;
}

static void set_sampling(struct engine *engine, bool is_on) {
    struct perf_engine *perf = (struct perf_engine *)engine;
    perf->is_sampling = is_on;
    perf->repeat_switch_ns = now_ns() + 5 * MILLISECOND;
    perf_events_switch(&perf->events, is_on, wanted_copy(perf));
}

static void write_events(struct perf_engine *perf, struct recorder *recorder) {
    for (size_t i = 0; i < perf->events.chosen_count; i++) {
        struct event_record record = perf->has_named_events
                                         ? perf_events_count(&perf->events, i)
                                         : (struct event_record){i + 1, perf->events.chosen[i].name};
        capture_write(recorder->writer, RECORD_EVENT, &record);
    }
    perf->has_named_events = true;
}

/* Returns whether a ring of samples is close to overflowing. */
static bool find_unread_rings(struct perf_engine *perf) {
    bool is_under_pressure = false;
    perf->unread.count = 0;
    ARRAY_EACH (cpu, perf->events.cpus) {
        for (enum ring_role role = 0; role < RING_COUNT; role++) {
            size_t unread = ring_refresh(&cpu->rings[role]);
            if (unread)
                ARRAY_PUSH(perf->unread, (struct unread_ring){&cpu->rings[role], role});
            is_under_pressure |= role == RING_SAMPLES && unread > cpu->rings[role].size / 4 * 3;
        }
    }
    perf->was_under_pressure |= is_under_pressure;
    return is_under_pressure;
}

static size_t deliver_until(struct perf_engine *perf, uint64_t limit_ns, struct recorder *recorder) {
    for (size_t count = 0;; count++) {
        const struct unread_ring *earliest = NULL;
        uint64_t earliest_ns = limit_ns;
        ARRAY_EACH (unread, perf->unread) {
            const struct ring_record *record = ring_peek(unread->ring);
            if (record && record->time_ns < earliest_ns) {
                earliest = unread;
                earliest_ns = record->time_ns;
            }
        }
        if (!earliest)
            return count;
        perf_decode(&perf->decoder, earliest->role, ring_peek(earliest->ring), recorder);
        ring_advance(earliest->ring);
    }
}

static void choose_copy(struct perf_engine *perf, const struct recorder *recorder, uint64_t now,
                        bool is_under_pressure) {
    enum copy_size before = perf->policy.size;
    bool has_changed = copy_policy_decide(&perf->policy, now, is_under_pressure) != before;
    bool was_relieved = perf->is_relieved;
    perf->is_relieved = python_agents_sample_all(recorder);
    has_changed |= perf->is_relieved != was_relieved;
    /* The smaller the copy, the more stacks are cut before we notice that it has become too small. */
    static const uint64_t rests_ms[COPY_SIZE_COUNT] = {16, 8, 2};
    perf->engine.longest_rest_ns =
        LESSER(rests_ms[perf->policy.size], recorder->has_python_agents ? 8U : 16U) * MILLISECOND;
    /* A thread being born during a switch can miss it, so each switch is made again a little later. */
    if (has_changed || (perf->repeat_switch_ns && now >= perf->repeat_switch_ns)) {
        if (!perf->is_sampling)
            perf_events_switch(&perf->events, false, perf->policy.size);
        else
            perf_events_use_copy(&perf->events, wanted_copy(perf));
        perf->repeat_switch_ns = has_changed ? now + 5 * MILLISECOND : 0;
    }
}

static void thin_if_needed(struct perf_engine *perf, struct recorder *recorder, uint64_t now) {
    struct thinning *thinning = &perf->thinning;
    const struct watcher *watcher = &recorder->tasks.watcher;
    bool was_resting = thinning->is_resting;
    perf->engine.due_ns = perf->is_sampling && !perf->is_relieved
                              ? thinning_update(thinning, now, watcher->seen.timeslices, watcher->seen.cpu_ns)
                              : NEVER;
    perf->decoder.cpu_weight_factor = thinning->is_active ? THINNING_FACTOR : 1;
    if (thinning->is_resting != was_resting)
        perf_events_use_copy(&perf->events, wanted_copy(perf));
    if (!thinning->is_active || perf->has_thinned)
        return;
    perf->has_thinned = true;
    capture_write_note(recorder->writer, NOTE_THINNED,
                       "While its threads switched very often, the program was sampled at a tenth of the "
                       "rate, to keep it from slowing down. -F 1000 insists on the full rate.");
}

static size_t drain(struct engine *engine, struct recorder *recorder, uint64_t now) {
    struct perf_engine *perf = (struct perf_engine *)engine;
    if (!perf->has_named_events)
        write_events(perf, recorder);
    choose_copy(perf, recorder, now, find_unread_rings(perf));
    size_t count = deliver_until(perf, now, recorder);
    perf->policy.is_crowded =
        geteuid() && watcher_is_crowded(&recorder->tasks.watcher, perf->events.cpus.count);
    choose_copy(perf, recorder, now, false);
    thin_if_needed(perf, recorder, now);
    spawners_vary_period(&perf->decoder.spawners, &perf->events, now);
    if (perf->decoder.has_lost_task_events)
        mappings_reread_all(&recorder->tasks);
    perf->decoder.has_lost_task_events = false;
    if (!count) /* forget any hang-ups */
        epoll_wait(engine->ready_fd, (struct epoll_event[64]){{0}}, 64, 0);
    return count;
}

static void stop(struct engine *engine, struct recorder *recorder) {
    struct perf_engine *perf = (struct perf_engine *)engine;
    find_unread_rings(perf);
    deliver_until(perf, NEVER, recorder);
    write_events(perf, recorder);
    /* The kernel reports an overflow with the next record that fits, and at the end there is none. Its count
     * also has samples that it chose not to take, which is all there can be if no ring was ever nearly full.
     */
    uint64_t lost = perf_events_lost_samples(&perf->events);
    if (lost > perf->decoder.lost_samples)
        recorder_on_loss(recorder, now_ns(), perf->was_under_pressure ? LOSS_SAMPLES : LOSS_SKIPPED,
                         lost - perf->decoder.lost_samples);
    bool has_suffered = (lost && perf->was_under_pressure) || perf->decoder.lost_samples ||
                        perf->decoder.overrun_copies > recorder->sample_count / 50;
    if (has_suffered && perf->events.is_short_of_memory)
        capture_write_note(
            recorder->writer, "small-buffers",
            "The limit on locked memory left only %zu KB of sample buffer for each CPU. Raise `ulimit -l`.",
            perf->events.sample_ring_size >> 10);
}

static uint64_t sample_cost_ns(struct engine *engine) {
    struct perf_events *events = &((struct perf_engine *)engine)->events;
    perf_events_close(events); /* the measurement needs some of the locked memory */
    return measure_sample_cost_ns(events);
}

const struct engine_kind perf_engine = {"perf", start, adopt,          set_sampling,
                                        drain,  stop,  sample_cost_ns, destroy};
