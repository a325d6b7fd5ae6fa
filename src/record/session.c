#include "record/session.h"

#include "record/calls/call_notes.h"
#include "record/priority.h"

#include <errno.h>
#include <poll.h>
#include <sys/wait.h>

#define FLUSH_INTERVAL (400 * MILLISECOND)
/* A program that starts thousands of processes would otherwise wake us for each library of each. */
#define REST_AFTER_WAKING (500 * MICROSECOND)

static size_t drain(struct session *session, uint64_t until_ns) {
    struct engine *engine = session->engine;
    size_t count = engine->kind->drain ? engine->kind->drain(engine, &session->recorder, until_ns) : 0;
    count += agent_link_drain(&session->agent, &session->recorder, until_ns);
    count += device_link_drain(&session->devices, until_ns);
    call_link_poll(&session->calls, &session->recorder);
    count += breakpoint_link_drain(&session->breakpoints, until_ns);
    count += stage_link_drain(&session->stages, until_ns);
    python_timers_log(&session->recorder.python_timers, &session->stages.log);
    return count + gl_link_drain(&session->gl, &session->devices, &session->stages, until_ns);
}

static void set_sampling(struct session *session, bool is_on) {
    struct engine *engine = session->engine;
    agent_link_assign(&session->agent, engine->agent_tasks | (is_on ? 0 : AGENT_PAUSED));
    pacers_set_paused(&session->recorder.pacers, !is_on);
    if (engine->kind->set_sampling)
        engine->kind->set_sampling(engine, is_on);
}

/* Brings everything up to date, and stops the clock. */
static void settle(struct session *session) {
    struct recorder *recorder = &session->recorder;
    set_sampling(session, false);
    uint64_t now = now_ns();
    if (!recorder->clock.is_paused) {
        drain(session, now);
        device_link_settle(&session->devices);
        watcher_look_at_all(recorder);
        gauges_read(&session->gauges, recorder);
        stage_link_write_tallies(&session->stages);
        call_link_write(&session->calls, recorder);
        python_stacks_flush(&recorder->python, now - MICROSECOND);
        run_clock_pause(&recorder->clock, session->relay.has_ended ? now : now_ns());
    }
    tasks_stop_reading(&recorder->tasks);
}

static void start_clock(struct session *session) {
    run_clock_resume(&session->recorder.clock, now_ns());
    stage_link_on_resume(&session->stages);
}

/* If nothing runs until we are done, the clock starts only then. */
static void resume(struct session *session, bool is_program_waiting) {
    struct recorder *recorder = &session->recorder;
    if (!session->engine->reports_tasks)
        discover_tasks(recorder, &session->discovery, true);
    gauges_read(&session->gauges, recorder);
    stage_link_write_tallies(&session->stages);
    call_link_write(&session->calls, recorder);
    if (is_program_waiting)
        run_clock_hold(&recorder->clock, now_ns());
    else
        start_clock(session);
    set_sampling(session, true);
    watcher_skip_ahead(recorder);
    if (is_program_waiting)
        start_clock(session);
}

void session_set_paused(struct session *session, bool is_paused) {
    if (is_paused) {
        session->has_left_time_out = true;
        settle(session);
        capture_flush(&session->writer);
    } else if (session->recorder.clock.is_paused) {
        resume(session, false);
    }
    session->resume_at_ns = NEVER;
    control_announce(session->output.fd, is_paused);
}

/* The thread that asks waits for us. Unless others work meanwhile, that time is left out with the pause.
 * Nothing has been recorded since `idle_since_ns`. */
static void obey_program(struct session *session, uint64_t idle_since_ns) {
    struct run_clock *clock = &session->recorder.clock;
    const struct watcher *watcher = &session->recorder.tasks.watcher;
    uint32_t wish = stage_link_request(&session->stages);
    if (!wish)
        return;
    bool wants_pause = wish & 1, is_alone = watcher->threads.count - watcher->idle_count <= 1;
    if (wants_pause != clock->is_paused) {
        uint64_t asked_ns = GREATER(stage_link_request_time(&session->stages), idle_since_ns);
        if (!wants_pause)
            resume(session, is_alone);
        else if (is_alone)
            run_clock_hold(clock, LESSER(asked_ns, now_ns()));
        session_set_paused(session, wants_pause);
        session->stages.awaited_ns += elapsed_ns(run_time(clock, asked_ns), run_time(clock, now_ns()));
    }
    stage_link_answer(&session->stages, wish);
}

static bool has_process_ended(const struct session *session) {
    const struct process *process =
        map_pointer(&session->recorder.tasks.processes, (uint64_t)session->options.running);
    if (!session->options.running)
        return session->relay.has_ended;
    /* While paused, nothing looks at its threads. */
    struct task_status status;
    return !process || !process->living_count ||
           (session->recorder.clock.is_paused && !procfs_status(process->pid, 0, &status));
}

/* Returns when it next has something to do. */
static uint64_t obey(struct session *session, uint64_t now) {
    const struct run_clock *clock = &session->recorder.clock;
    enum control_request request = now >= session->resume_at_ns ? CONTROL_RESUME : session->relay.request;
    if (request == session->relay.request)
        session->relay.request = CONTROL_NONE;
    if (request == CONTROL_PAUSE || request == CONTROL_RESUME)
        session_set_paused(session, request == CONTROL_PAUSE);
    uint64_t end_ns = session->options.duration_ns && !clock->is_paused
                          ? clock->origin_ns + session->options.duration_ns
                          : NEVER;
    session->is_over = request == CONTROL_STOP || now >= end_ns || has_process_ended(session) ||
                       session->writer.chunks.failure;
    return LESSER(end_ns, session->resume_at_ns);
}

/* Cut stacks can be completed only if they are seen soon, and most programs show at once if they have any. */
static uint64_t drain_interval(const struct engine *engine, uint64_t age_ns, bool is_idle) {
    return is_idle ? 32 * MILLISECOND : LESSER(GREATER(age_ns / 16, MILLISECOND), engine->longest_rest_ns);
}

/* Returns whether the engine woke us. */
static bool wait_until(struct session *session, uint64_t deadline_ns, bool listens_to_engine) {
    struct pollfd watched[] = {{session->relay.fd, POLLIN},
                               {session->stages.doorbell.fd, POLLIN},
                               {session->engine->ready_fd, POLLIN}};
    struct timespec timeout = ns_timespec(elapsed_ns(now_ns(), deadline_ns));
    ppoll(watched, listens_to_engine ? 3 : 2, &timeout, NULL);
    if (watched[0].revents || session->relay.new_stop_signal)
        relay_handle(&session->relay);
    if (watched[1].revents)
        doorbell_silence(&session->stages.doorbell);
    return watched[2].revents;
}

/* Returns when it next has something to do. */
static uint64_t keep_ledger(struct session *session, uint64_t now) {
    struct recorder *recorder = &session->recorder;
    if (recorder->clock.is_paused)
        return NEVER;
    if (!session->engine->reports_tasks)
        discovery_poll(recorder, &session->discovery);
    if (now >= session->gauges.due_ns)
        gauges_read(&session->gauges, recorder);
    return watcher_poll(recorder);
}

static void record_until_over(struct session *session, struct priority *priority) {
    struct recorder *recorder = &session->recorder;
    uint64_t flush_ns = session->start_ns + FLUSH_INTERVAL, busy_ns = session->start_ns, idle_ns = now_ns();
    for (bool was_woken = false;;) {
        obey_program(session, idle_ns);
        /* Whatever an event depends on was written before that event's time. So if the clock is read before
         * the rings are, every event up to that reading comes with all that it needs, from whichever ring. */
        uint64_t now = now_ns();
        if (drain(session, now))
            busy_ns = now;
        uint64_t deadlines[4];
        deadlines[0] = later_reads_poll(&recorder->later_reads);
        deadlines[1] = keep_ledger(session, now);
        deadlines[2] = obey(session, now);
        deadlines[3] = session->engine->due_ns;
        if (session->is_over)
            return;
        priority_tend(priority, watcher_is_crowded(&recorder->tasks.watcher, session->cpu_count));
        if (now >= flush_ns) {
            if (session->options.ends_with_stderr && poll(&(struct pollfd){STDERR_FILENO}, 1, 0) > 0)
                session->writer.chunks.failure = EPIPE;
            stage_link_tend(&session->stages);
            pacers_tend(&recorder->pacers, &recorder->tasks);
            python_stacks_flush(&recorder->python, now);
            tasks_retire(&recorder->tasks, now);
            device_link_tend(&session->devices, now);
            module_table_tend(&recorder->modules);
            capture_flush(&session->writer);
            flush_ns = now + FLUSH_INTERVAL;
        }
        uint64_t age_ns = elapsed_ns(recorder->clock.resumed_at_ns, now);
        uint64_t deadline =
            now +
            (was_woken ? REST_AFTER_WAKING : drain_interval(session->engine, age_ns, now - busy_ns > SECOND));
        for (size_t i = 0; i < COUNT_OF(deadlines); i++)
            deadline = LESSER(deadline, deadlines[i]);
        idle_ns = now_ns();
        was_woken = wait_until(session, deadline, !was_woken);
    }
}

static uint64_t timeval_ns(struct timeval time) {
    return (uint64_t)time.tv_sec * SECOND + (uint64_t)time.tv_usec * MICROSECOND;
}

static int exit_status_of(const struct relay *relay) {
    return WIFSIGNALED(relay->wait_status) ? 128 + WTERMSIG(relay->wait_status)
                                           : WEXITSTATUS(relay->wait_status);
}

static void describe_exit(const struct session *session, struct run_end_record *end) {
    const struct relay *relay = &session->relay;
    end->is_exit_unknown = !relay->is_reaped;
    if (!relay->is_reaped)
        return;
    end->signal = WIFSIGNALED(relay->wait_status) ? (uint64_t)WTERMSIG(relay->wait_status) : 0;
    end->dumped_core = end->signal && WCOREDUMP(relay->wait_status);
    end->exit_status = (uint64_t)exit_status_of(relay);
    if (!session->has_left_time_out)
        end->reaped_cpu_ns = timeval_ns(relay->usage.ru_utime) + timeval_ns(relay->usage.ru_stime);
}

static void write_notes(struct session *session, size_t still_running) {
    if (still_running && session->relay.is_reaped)
        capture_write_note(&session->writer, "outlived",
                           "%zu of the program's processes outlived it, and were recorded only until it "
                           "ended. To profile a daemon, "
                           "have it stay in the foreground, or attach to it with -p.",
                           still_running);
    if (session->agent.refused_count)
        capture_write_note(&session->writer, "bad-messages",
                           "%zu messages from inside the program made no sense, and were dropped. It may be "
                           "writing to memory that is not its own.",
                           session->agent.refused_count);
    if (!procfs_is_ours() || session->recorder.tasks.watcher.was_refused)
        capture_write_note(&session->writer, "waits-unseen",
                           "Some waits have no stacks, because /proc would not show them. %s",
                           procfs_is_ours()
                               ? "A process has changed its user, or forbids debugging: run whyslow as root."
                               : "Mount /proc for this pid namespace.");
}

void session_run(struct session *session) {
    /* The pause engine yields to the threads that it waits for. */
    struct priority priority = priority_raise(strcmp(session->engine->kind->name, "pause") != 0);
    uint64_t cpu_at_start = clock_ns(CLOCK_PROCESS_CPUTIME_ID);
    struct recorder *recorder = &session->recorder;
    record_until_over(session, &priority);

    settle(session);
    relay_reap(&session->relay);
    struct engine *engine = session->engine;
    if (engine->kind->stop)
        engine->kind->stop(engine, recorder);
    agent_link_drain(&session->agent, recorder, NEVER);
    device_link_drain(&session->devices, NEVER);
    gl_link_drain(&session->gl, &session->devices, &session->stages, NEVER);
    device_link_finish(&session->devices, session->relay.has_ended);
    write_device_notes(&session->devices, session->agent_obstacle.message);
    device_link_close(&session->devices);
    python_timers_log(&recorder->python_timers, &session->stages.log);
    python_timers_write_notes(&recorder->python_timers, &session->writer);
    breakpoint_link_finish(&session->breakpoints);
    stage_link_finish(&session->stages, session->relay.has_ended);
    gl_link_finish(&session->gl, &session->stages);
    if (!session->options.running && session->relay.has_ended && !session->has_left_time_out)
        call_link_read_gmon(&session->calls, recorder);
    write_call_notes(&session->calls, recorder);
    call_link_close(&session->calls);
    write_notes(session, tasks_end(&recorder->tasks, now_ns()));
    agent_link_close(&session->agent);

    struct run_end_record end = {.time_ns = run_time(&recorder->clock, now_ns()),
                                 .recorder_cpu_ns = clock_ns(CLOCK_PROCESS_CPUTIME_ID) - cpu_at_start,
                                 .recorder_peak_bytes = procfs_own_peak_bytes(),
                                 .paused_ns =
                                     session->has_left_time_out
                                         ? now_ns() - session->start_ns - run_time(&recorder->clock, now_ns())
                                         : 0};
    if (recorder->sample_count >= 20 && engine->kind->sample_cost_ns)
        end.sample_cost_ns = engine->kind->sample_cost_ns(engine);
    if (end.sample_cost_ns && recorder->python_sample_count)
        end.sample_cost_ns +=
            recorder->python_cost_ns / GREATER(recorder->sample_count, recorder->python_sample_count);
    engine->kind->destroy(engine);
    session->engine = NULL;
    launch_dismiss_seed(&session->launch);
    priority_restore(&priority);
    describe_exit(session, &end);
    hook_link_finish(&session->hooks, &session->writer);
    capture_write(&session->writer, RECORD_RUN_END, &end);
    capture_flush(&session->writer);
}

bool session_close(struct session *session, struct error *error) {
    capture_close(&session->writer);
    control_withdraw(session->output.fd);
    return capture_output_flush(&session->output, &session->writer, error);
}

int session_await_exit(struct session *session) {
    relay_wait(&session->relay);
    witness_stop(&session->relay.witness);
    return exit_status_of(&session->relay);
}

void session_deinit(struct session *session) {
    if (session->engine)
        session->engine->kind->destroy(session->engine);
    breakpoint_link_close(&session->breakpoints);
    stage_link_close(&session->stages);
    call_link_close(&session->calls);
    device_link_close(&session->devices);
    gl_link_close(&session->gl);
    if (session->recorder.writer)
        tasks_end(&session->recorder.tasks, now_ns());
    hook_link_close(&session->hooks);
    recorder_deinit(&session->recorder);
    gauges_deinit(&session->gauges);
    discovery_deinit(&session->discovery);
    agent_link_close(&session->agent);
    capture_writer_deinit(&session->writer);
    output_file_close(&session->output);
    launch_deinit(&session->launch);
    relay_deinit(&session->relay);
}
