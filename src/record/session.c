#include "record/session.h"

#include "base/clock.h"
#include "base/file.h"
#include "record/period.h"

#include <poll.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define FLUSH_INTERVAL (400 * MILLISECOND)
/* A program that starts thousands of processes would otherwise wake us for each library of each. */
#define REST_AFTER_WAKING (500 * MICROSECOND)

static void write_run(struct session *session, const struct session_options *options, uint64_t period_ns) {
    AUTO_BUFFER command = {0};
    for (char **word = options->words; *word; word++)
        buffer_terminated(&command, *word);
    char host[256] = "";
    gethostname(host, sizeof host - 1);
    cpu_set_t allowed;
    long cpu_count =
        sched_getaffinity(0, sizeof allowed, &allowed) ? sysconf(_SC_NPROCESSORS_ONLN) : CPU_COUNT(&allowed);
    capture_write(&session->writer, RECORD_RUN,
                  &(struct run_record){clock_ns(CLOCK_REALTIME), session->start_ns,
                                       session->engine->kind->name, period_ns,
                                       session->engine->samples_kernel ? RUN_SAMPLES_KERNEL : 0,
                                       (uint64_t)cpu_count, host, buffer_span(&command)});
    capture_flush(&session->writer);
}

static bool is_written(const struct session *session, struct error *error) {
    if (session->writer.chunks.failure)
        output_file_explain(session->output.path, session->writer.chunks.failure, error);
    return !session->writer.chunks.failure;
}

static bool open_output(struct session *session, const char *path, struct error *error) {
    if (is_same_file(path, session->launch.path))
        return FAIL(error, "the capture would overwrite the program, %s. Choose another name with -o FILE.",
                    path);
    if (!output_file_open(path, &session->output, error))
        return false;
    capture_writer_init(session->output.fd, &session->writer);
    return is_written(session, error);
}

/* The seed has been forked by now, so the program inherits none of this. */
static void prepare_own_process(void) {
    struct rlimit files;
    if (!getrlimit(RLIMIT_NOFILE, &files)) {
        files.rlim_cur = files.rlim_max;
        setrlimit(RLIMIT_NOFILE, &files);
    }
    prctl(PR_SET_TIMERSLACK, 1);
}

int session_start(const struct session_options *options, struct session *session, struct error *error) {
    *session = (struct session){.output.fd = -1, .relay = {.fd = -1, .witness.fd = -1}};
    int status = launch_find(options->words[0], &session->launch, error);
    if (status)
        return status;
    if (!relay_init(&session->relay, error) ||
        launch_prepare(&session->launch, options->words, &session->relay.inherited, error))
        return STATUS_OWN_FAILURE;
    prepare_own_process();
    if (!open_output(session, options->output_path, error))
        return STATUS_OWN_FAILURE;

    struct engine_request request = {session->launch.seed, choose_period_ns(options->rate_hz, now_ns())};
    session->engine = engine_start(options->engine, &request, error);
    if (!session->engine)
        return STATUS_OWN_FAILURE;
    session->start_ns = now_ns();
    recorder_init(&session->writer, session->start_ns, request.period_ns, &session->recorder);
    session->recorder.keeps_stacks = options->keeps_stacks;
    write_run(session, options, request.period_ns);
    if (!is_written(session, error))
        return STATUS_OWN_FAILURE;

    status = launch_release(&session->launch, error);
    if (status)
        return status;
    session->relay.program = session->launch.program;
    launch_drop_inherited_descriptors();
    if (!output_file_commit(&session->output, error)) {
        relay_wait(&session->relay);
        return STATUS_OWN_FAILURE;
    }
    return 0;
}

/* Cut stacks can be completed only if they are seen soon, and most programs show at once if they have any. */
static uint64_t drain_interval(const struct engine *engine, uint64_t age_ns, bool is_idle) {
    return is_idle ? 32 * MILLISECOND : LESSER(GREATER(age_ns / 16, MILLISECOND), engine->longest_rest_ns);
}

/* Returns whether the engine woke us. */
static bool wait_until(struct session *session, uint64_t deadline_ns, bool listens_to_engine) {
    struct pollfd watched[] = {{session->relay.fd, POLLIN}, {session->engine->ready_fd, POLLIN}};
    struct timespec timeout = ns_timespec(elapsed_ns(now_ns(), deadline_ns));
    ppoll(watched, listens_to_engine ? 2 : 1, &timeout, NULL);
    if (watched[0].revents)
        relay_handle(&session->relay);
    return watched[1].revents;
}

static void record_until_exit(struct session *session) {
    struct recorder *recorder = &session->recorder;
    uint64_t flush_ns = session->start_ns + FLUSH_INTERVAL, busy_ns = session->start_ns;
    bool was_woken = false;
    while (!session->relay.has_ended && !session->writer.chunks.failure) {
        uint64_t now = now_ns();
        if (session->engine->kind->drain(session->engine, recorder))
            busy_ns = now;
        uint64_t deadline = later_reads_poll(&recorder->later_reads);
        if (now >= flush_ns) {
            tasks_retire(&recorder->tasks, now);
            module_table_tend(&recorder->modules);
            capture_flush(&session->writer);
            flush_ns = now + FLUSH_INTERVAL;
        }
        uint64_t usual = now + (was_woken ? REST_AFTER_WAKING
                                          : drain_interval(session->engine, now - session->start_ns,
                                                           now - busy_ns > SECOND));
        was_woken = wait_until(session, LESSER(deadline, usual), !was_woken);
    }
}

static uint64_t timeval_ns(struct timeval time) {
    return (uint64_t)time.tv_sec * SECOND + (uint64_t)time.tv_usec * MICROSECOND;
}

int session_run(struct session *session) {
    /* Among hundreds of busy threads, an equal share of the CPU is too little. Only root may ask for more. */
    int usual_niceness = getpriority(PRIO_PROCESS, 0);
    setpriority(PRIO_PROCESS, 0, -15);
    uint64_t cpu_at_start = clock_ns(CLOCK_PROCESS_CPUTIME_ID);
    record_until_exit(session);
    uint64_t end_ns = now_ns();
    struct engine *engine = session->engine;
    engine->kind->stop(engine, &session->recorder);
    size_t still_running = tasks_end(&session->recorder.tasks, end_ns);
    struct run_end_record end = {.time_ns = end_ns - session->start_ns,
                                 .recorder_cpu_ns = clock_ns(CLOCK_PROCESS_CPUTIME_ID) - cpu_at_start,
                                 .recorder_peak_bytes = procfs_own_peak_bytes()};
    if (session->recorder.sample_count >= 20)
        end.sample_cost_ns = engine->kind->sample_cost_ns(engine);
    engine->kind->destroy(engine);
    session->engine = NULL;
    setpriority(PRIO_PROCESS, 0, usual_niceness);

    /* If the disk has filled up, the recording is over, but the program is not. */
    struct relay *relay = &session->relay;
    relay_wait(relay);
    witness_stop(&relay->witness);
    end.signal = WIFSIGNALED(relay->wait_status) ? (uint64_t)WTERMSIG(relay->wait_status) : 0;
    end.exit_status = end.signal ? 128 + end.signal : (uint64_t)WEXITSTATUS(relay->wait_status);
    end.reaped_cpu_ns = timeval_ns(relay->usage.ru_utime) + timeval_ns(relay->usage.ru_stime);
    if (still_running)
        capture_write_note(
            &session->writer, "outlived",
            "%zu of the program's processes outlived it, and were recorded only until it ended. To "
            "profile a daemon, have it stay in the foreground.",
            still_running);
    capture_write(&session->writer, RECORD_RUN_END, &end);
    capture_flush(&session->writer);
    return (int)end.exit_status;
}

bool session_close(struct session *session, struct error *error) {
    capture_close(&session->writer);
    return is_written(session, error);
}

void session_deinit(struct session *session) {
    if (session->engine)
        session->engine->kind->destroy(session->engine);
    recorder_deinit(&session->recorder);
    capture_writer_deinit(&session->writer);
    output_file_close(&session->output);
    launch_deinit(&session->launch);
    relay_deinit(&session->relay);
}
