/* Everything up to the first sample: launching or attaching, the output, the agent and the engine. */
#include "base/file.h"
#include "base/host.h"
#include "record/confine.h"
#include "record/own_libraries.h"
#include "record/period.h"
#include "record/python/binaries.h"
#include "record/session.h"

#include <sched.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

static void write_run(struct session *session) {
    AUTO_BUFFER command = {0};
    for (char **word = session->options.words; *word; word++)
        buffer_terminated(&command, *word);
    AUTO_FREE char *path = format_text("/proc/%d/cmdline", session->options.running);
    AUTO_CLOSE int fd = session->options.running ? open_regular(path) : -1;
    if (fd >= 0 && read_all(fd, 64 << 10, &command) && command.count && command.items[command.count - 1])
        buffer_byte(&command, 0);
    cpu_set_t allowed;
    long cpu_count =
        sched_getaffinity(session->options.running ? session->options.running : session->launch.seed,
                          sizeof allowed, &allowed)
            ? sysconf(_SC_NPROCESSORS_ONLN)
            : CPU_COUNT(&allowed);
    session->cpu_count = (size_t)cpu_count;
    const struct engine *engine = session->engine;
    capture_write(&session->writer, RECORD_RUN,
                  &(struct run_record){
                      clock_ns(CLOCK_REALTIME), session->start_ns, engine->kind->name, engine->period_ns,
                      engine->run_flags | (session->options.running ? RUN_ATTACHED : 0), (uint64_t)cpu_count,
                      host_name().text, buffer_span(&command),
                      .rank_plus_one = session->options.place.is_known ? session->options.place.rank + 1 : 0,
                      session->options.place.rank_count});
}

/* The seed has been forked by now, so the program inherits none of this. */
static void prepare_own_process(void) {
    struct rlimit files;
    if (!getrlimit(RLIMIT_NOFILE, &files)) {
        files.rlim_cur = files.rlim_max;
        setrlimit(RLIMIT_NOFILE, &files);
    }
    prctl(PR_SET_TIMERSLACK, 1);
    /* From Linux 6.12 anyone may ask for short turns on the CPU, which then come sooner. */
    struct {
        uint32_t size, policy;
        uint64_t flags;
        int32_t niceness;
        uint32_t priority;
        uint64_t turn_ns, unused[2];
    } scheduling = {sizeof scheduling, .niceness = getpriority(PRIO_PROCESS, 0),
                    .turn_ns = 500 * MICROSECOND};
    if (sched_getscheduler(0) == SCHED_OTHER)
        syscall(SYS_sched_setattr, 0, &scheduling, 0);
    /* Under Yama we may read only our descendants, and so orphans have to stay among them. */
    prctl(PR_SET_CHILD_SUBREAPER, 1);
}

static bool may_attach(pid_t pid, struct error *error) {
    struct task_status status;
    if (!procfs_is_ours())
        return FAIL(error, "attaching needs /proc. Mount it for this pid namespace.");
    AUTO_FREE char *counts = read_system_text("/proc/%d/status", pid);
    bool is_there = procfs_status(pid, pid, &status);
    if (is_there && status.is_exiting && counts && !strstr(counts, "\nThreads:\t1\n"))
        return FAIL(error,
                    "the main thread of process %d has ended, and whyslow attaches through that one. Start "
                    "the program with whyslow instead.",
                    pid);
    if (!is_there || status.is_exiting)
        return FAIL(error,
                    "there is no process %d, or it has ended. `pgrep NAME` gives the id of a running one.",
                    pid);
    if (pid == getpid() || procfs_thread_group(pid) != pid)
        return FAIL(error, "%d is a thread of process %d, or whyslow itself. Give the id of another process.",
                    pid, procfs_thread_group(pid));
    AUTO_FREE char *maps = procfs_mappings(pid);
    if (!maps || !*maps)
        return FAIL(error, "process %d (%s) is not yours to profile. Run whyslow as its user, or as root.",
                    pid, status.name);
    AUTO_FREE char *call = read_system_text("/proc/%d/syscall", pid);
    return call ||
           FAIL(error,
                "this machine lets users look only into their own children (kernel.yama.ptrace_scope). Start "
                "the "
                "program with whyslow, run whyslow as root, or `sudo sysctl kernel.yama.ptrace_scope=0`.");
}

/* Returns why the program will have no agent, or NULL. */
static const char *prepare_agent(struct session *session, uint64_t period_ns, struct error *reason) {
    if (session->options.running)
        return "it is already running";
    if (session->options.forgoes_agent)
        return "--no-agent forbids that";
    if (!agent_link_open(period_ns, &session->agent, reason))
        return reason->message;
    call_link_open(session->agent.channel, &session->calls);
    const char *obstacle = preload_obstacle(&session->agent.preload, session->launch.path);
    if (!obstacle && session->options.is_abroad && !own_library_loads(session->agent.preload.agent_path))
        return "this system's C library is older than the agent needs (build that with the board's own "
               "toolchain)";
    return obstacle;
}

static int prepare_launch(struct session *session, const char **agent_obstacle, struct error *error) {
    AUTO_FREE char **environment = NEW_ARRAY(char *, environment_count(environ) + 3);
    char entry[PRELOAD_ENTRY_SIZE];
    agent_link_offer_stages(&session->agent, session->stages.memory.entry);
    const struct preload *preload = &session->agent.preload;
    if (!*agent_obstacle &&
        !preload_extend(preload, PRELOAD_AGENT, environ, environment, entry, sizeof entry))
        *agent_obstacle = "its LD_PRELOAD leaves no place for it";
    bool is_extended =
        !*agent_obstacle || preload_extend(preload, preload_need_without_agent(session->launch.path), environ,
                                           environment, entry, sizeof entry);
    return launch_prepare(&session->launch, session->options.words, is_extended ? environment : environ,
                          &session->relay.inherited, error);
}

static void note_engine(struct session *session, const struct engine_request *request,
                        const struct error *why_no_better) {
    const struct engine *engine = session->engine;
    if (*why_no_better->message)
        capture_write_note(&session->writer, "fallback", "The %s engine was used, because %s",
                           engine->kind->name, why_no_better->message);
    if (session->options.rate_hz > 0 && engine->period_ns > request->period_ns + request->period_ns / 10)
        capture_write_note(
            &session->writer, "rate",
            "The %s engine reaches only %.0f samples a second here. The perf engine goes higher.",
            engine->kind->name, 1e9 / (double)engine->period_ns);
    if (engine->agent_tasks & AGENT_SAMPLES_USER && !kernel_defers_timer_signals())
        capture_write_note(
            &session->writer, "old-kernel",
            "On this kernel the timer engine can make a call fail with EINTR. --engine pause does not.");
}

static bool adopt_all(struct session *session, struct error *error) {
    struct recorder *recorder = &session->recorder;
    struct engine *engine = session->engine;
    AUTO_MAP adopted = {0};
    map_put_id(&adopted, (uint64_t)session->options.running, 1);
    /* Threads born meanwhile are reported by the engine if their creator had been adopted, and else found
     * again. */
    for (int round = 0; round < 20 && (discover_tasks(recorder, &session->discovery, true) || !round);
         round++) {
        ARRAY_EACH (watched, recorder->tasks.watcher.threads) {
            const struct thread *thread = watched->thread;
            if (!engine->kind->adopt || thread->was_reported || map_id(&adopted, thread->lane.tid))
                continue;
            map_put_id(&adopted, thread->lane.tid, 1);
            if (!engine->kind->adopt(engine, (pid_t)thread->lane.tid, error))
                return false;
        }
        if (engine->kind->drain)
            engine->kind->drain(engine, recorder, now_ns());
    }
    return true;
}

static uint64_t start_unix_ns_of(pid_t pid) {
    struct task_status status = {0};
    procfs_status(pid, pid, &status);
    uint64_t since_boot_ns = status.start_ticks * (SECOND / (uint64_t)sysconf(_SC_CLK_TCK));
    return clock_ns(CLOCK_REALTIME) - clock_ns(CLOCK_BOOTTIME) + since_boot_ns + 20 * MILLISECOND;
}

static void prepare_for_python(const struct session *session, struct recorder *recorder) {
    const struct engine *engine = session->engine;
    recorder->python.is_read_from_outside = engine->kind == &pause_engine;
    recorder->modules.reads_python =
        engine->kind == &pause_engine || engine->agent_tasks & AGENT_SAMPLES_PYTHON;
    recorder->pacers.period_ns = engine->kind == &perf_engine ? engine->period_ns : 0;
    if (session->options.running)
        recorder->python.places.read_by_unix_ns = start_unix_ns_of(session->options.running);
}

/* With no agent, only the pause engine sees Python frames. Events and breakpoints need perf, though. */
static struct engine *start_engine(const struct session *session, const struct engine_request *request,
                                   struct error *error) {
    const struct session_options *options = &session->options;
    bool wants_pause = !strcmp(options->engine, "auto") &&
                       (request->agent_obstacle || !kernel_defers_timer_signals()) &&
                       !options->events.count && !options->stage_functions.count &&
                       looks_like_readable_python(options->running, session->launch.path);
    struct engine *engine = wants_pause ? engine_start("pause", request, error) : NULL;
    return engine ? engine : engine_start(options->engine, request, error);
}

static void start_recorder(struct session *session) {
    struct recorder *recorder = &session->recorder;
    session->start_ns = now_ns();
    recorder_init(&session->writer, session->start_ns, session->engine->period_ns, recorder);
    prepare_for_python(session, recorder);
    recorder->keeps_stacks = session->options.keeps_stacks;
    recorder->tasks.has_task_events = recorder->tasks.has_mapping_events = session->engine->reports_tasks;
    run_clock_pause(&recorder->clock, session->start_ns);
    write_run(session);
    stage_link_start(&session->stages, recorder, session->options.running);
    ARRAY_EACH (name, session->options.stage_functions)
        stage_log_define(&session->stages.log, STAGE_WANTED, *name, 0);
}

static void start_hooks(struct session *session, const char *agent_obstacle) {
    const struct session_options *options = &session->options;
    struct hook_link *hooks = &session->hooks;
    hook_link_start(&options->finder, options->stage_functions.items, options->stage_functions.count,
                    agent_obstacle, hooks);
    hooks->stacks = &session->recorder.stacks;
    hooks->runs_script =
        options->stage_functions.count && looks_like_readable_python(options->running, session->launch.path);
    breakpoint_link_init(hooks, &session->stages.log, session->engine, &session->breakpoints);
    if (!hooks->desk)
        return;
    memcpy(session->agent.channel->hooks_path, hooks->path, sizeof hooks->path);
    session->recorder.aliases = &hooks->aliases;
}

static void start_devices(struct session *session, const char *agent_obstacle) {
    device_link_open(session->agent.channel, &session->recorder, &session->devices);
    session->agent.devices = &session->devices;
    snprintf(session->agent_obstacle.message, sizeof session->agent_obstacle.message, "%s",
             agent_obstacle ? agent_obstacle : "");
}

static bool waits_at_first(const struct session *session) {
    return session->options.starts_paused || session->options.delay_ns;
}

static int start_program(struct session *session, struct error *error) {
    gauges_init(getpid(), true, &session->gauges);
    session_set_paused(session, waits_at_first(session));
    uint64_t launched_ns = now_ns();
    int status = breakpoint_link_launch(&session->breakpoints, &session->launch, error);
    if (status)
        return status;
    pid_t pid = session->recorder.tasks.first_pid = session->relay.program = session->launch.program;
    if (!session->engine->reports_tasks)
        launch_dismiss_seed(&session->launch);
    session->discovery =
        (struct discovery){.includes_orphans = true, .own_helper = session->relay.witness.pid};
    tasks_on_rename(&session->recorder.tasks, tasks_thread(&session->recorder.tasks, launched_ns, pid, pid),
                    path_name(session->launch.path));
    launch_drop_inherited_descriptors();
    return 0;
}

static int attach(struct session *session, struct error *error) {
    pid_t pid = session->recorder.tasks.first_pid = session->options.running;
    struct task_status status = {0};
    procfs_status(pid, pid, &status);
    tasks_on_rename(&session->recorder.tasks,
                    tasks_thread(&session->recorder.tasks, session->start_ns + 1, pid, pid), status.name);
    breakpoint_link_attach(&session->breakpoints, pid);
    if (!adopt_all(session, error))
        return STATUS_OWN_FAILURE;
    gauges_init(pid, false, &session->gauges);
    session_set_paused(session, waits_at_first(session));
    return 0;
}

int session_start(const struct session_options *options, struct session *session, struct error *error) {
    *session = (struct session){*options, .launch = {.go_fd = -1, .news_fd = -1},
                                .relay = {.fd = -1, .witness.fd = -1}, .output.fd = -1,
                                .agent = {.fd = -1, .library_fd = -1}};
    stage_link_open(&session->stages);
    call_link_open(NULL, &session->calls);
    int status = options->running ? (may_attach(options->running, error) ? 0 : STATUS_OWN_FAILURE)
                                  : launch_find(options->words[0], &session->launch, error);
    if (status)
        return status;
    if (!relay_init(&session->relay, !options->running, error))
        return STATUS_OWN_FAILURE;
    struct error no_agent;
    struct engine_request request = {.running = options->running,
                                     .period_ns = choose_period_ns(options->rate_hz, now_ns()),
                                     .may_lower_rate = options->rate_hz == 0,
                                     .events = options->events,
                                     .agent = &session->agent,
                                     .relay = &session->relay};
    request.agent_obstacle = prepare_agent(session, request.period_ns, &no_agent);
    if (!gl_link_open(&session->options.gl, session->agent.channel, &session->agent.preload,
                      request.agent_obstacle, &session->gl, error))
        return STATUS_OWN_FAILURE;
    if (options->is_abroad && *session->agent.preload.gl_path &&
        !own_library_loads(session->agent.preload.gl_path)) {
        error_format(error,
                     "the GL library needs a newer C library. Build it with the board's own toolchain.");
        return STATUS_OWN_FAILURE;
    }
    if (!options->running && prepare_launch(session, &request.agent_obstacle, error))
        return STATUS_OWN_FAILURE;
    if (options->cpus && !confine_to_cpus(session->launch.seed, options->cpus, error))
        return STATUS_OWN_FAILURE;
    request.seed = session->launch.seed;
    prepare_own_process();
    if (!capture_output_open(options->output_path, session->launch.path, &session->output, &session->writer,
                             error) ||
        !(session->engine = start_engine(session, &request, error)))
        return STATUS_OWN_FAILURE;
    start_recorder(session);
    start_devices(session, request.agent_obstacle);
    start_hooks(session, request.agent_obstacle);
    note_engine(session, &request, error);
    if (!capture_output_flush(&session->output, &session->writer, error))
        return STATUS_OWN_FAILURE;

    status = options->running ? attach(session, error) : start_program(session, error);
    session->resume_at_ns =
        options->delay_ns && !options->starts_paused ? now_ns() + options->delay_ns : NEVER;
    if (status || output_file_commit(&session->output, error))
        return status;
    relay_wait(&session->relay);
    return STATUS_OWN_FAILURE;
}
