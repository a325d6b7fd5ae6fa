#include "remote/remote_session.h"

#include "base/file.h"
#include "base/shell.h"
#include "base/text.h"
#include "remote/android_app.h"
#include "remote/binaries.h"
#include "remote/remote_gl.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

enum { LAST_BYTES_MS = 5000, WISH_MS = 50 };

static void put_option(struct buffer *script, const char *name, const char *value) {
    buffer_format(script, " --%s ", name);
    shell_put_word(script, value);
}

/* It sends what the options need, too. Android's C library is not the agent's. */
static bool write_command(const struct outpost *outpost, const struct session_options *options,
                          struct buffer *script, struct error *error) {
    buffer_format(script, "%secho $$ >\"$d/" TETHER_PID "\"; exec \"$d/" TETHER_RECORDER "\" --tether \"$d\"",
                  outpost->preface);
    if (options->forgoes_agent)
        buffer_append(script, " --no-agent");
    else if (!options->running && !outpost->transport->target.is_android &&
             !(outpost_send_library(outpost, "libwhyslow-agent.so", error) &&
               outpost_send_library(outpost, "libwhyslow-opencl.so", error)))
        return false;
    if (options->gl.desk && !remote_gl_start(outpost, &options->gl, script, error))
        return false;
    put_option(script, "engine", options->engine);
    for (size_t i = 0; i < options->events.count; i++)
        put_option(script, "event", options->events.items[i]);
    const struct {
        const char *name;
        double value;
    } numbers[] = {{"rate", options->rate_hz},
                   {"cpus", (double)options->cpus},
                   {"pid", options->running},
                   {"delay", ns_seconds(options->delay_ns)},
                   {"duration", ns_seconds(options->duration_ns)}};
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        if (numbers[i].value > 0)
            buffer_format(script, " --%s %.15g", numbers[i].name, numbers[i].value);
    buffer_format(script, "%s%s --", options->starts_paused ? " --paused" : "",
                  options->keeps_stacks ? " --keep-stacks" : "");
    for (char **word = options->words; *word; word++) {
        buffer_byte(script, ' ');
        shell_put_word(script, *word);
    }
    return true;
}

/* Its end is written here, after the names. */
static void copy_record(void *context, uint64_t kind, struct span body) {
    struct remote_session *session = context;
    session->has_begun |= kind == RECORD_LANE;
    session->is_whole |= kind == RECORD_CLOSE;
    if (kind != RECORD_CLOSE)
        chunk_writer_add(&session->writer.chunks, kind, body);
}

static void take_bytes(struct remote_session *session) {
    uint8_t bytes[64 << 10];
    struct error ignored;
    ssize_t size = read(session->stream_fd, bytes, sizeof bytes);
    if (size <= 0 || !chunk_reader_feed(&session->reader, (struct span){bytes, (size_t)size}, &ignored) ||
        session->is_whole)
        close_fd(&session->stream_fd);
    chunk_writer_flush(&session->writer.chunks);
}

static void pass_request(struct remote_session *session, int request) {
    AUTO_FREE char *script =
        format_text("\"$d/" TETHER_RECORDER "\" --tell %d $(cat \"$d/" TETHER_PID "\")", request);
    session->delay_ends_ns = 0;
    if (!outpost_run(&session->outpost, script) && request != CONTROL_STOP)
        control_announce(session->output.fd, request == CONTROL_PAUSE);
}

/* To the whole group, as a terminal sends it. */
static void pass_signal(struct remote_session *session, int number) {
    const char *name = number == SIGINT    ? "INT"
                       : number == SIGQUIT ? "QUIT"
                       : number == SIGHUP  ? "HUP"
                                           : "TERM";
    AUTO_FREE char *script =
        format_text("p=$(cat \"$d/" TETHER_PID "\") && { kill -%s -$p || kill -%s $p; }", name, name);
    session->was_terminated |= number == SIGTERM || number == SIGHUP;
    outpost_run(&session->outpost, script);
}

static void take_signal(struct remote_session *session) {
    struct signalfd_siginfo details;
    siginfo_t news = {0};
    if (read(session->signal_fd, &details, sizeof details) != sizeof details || !session->runner)
        return;
    if ((int)details.ssi_signo == CONTROL_SIGNAL) {
        if (is_control_request(&details))
            pass_request(session, details.ssi_int);
    } else if (details.ssi_signo != SIGCHLD) {
        pass_signal(session, (int)details.ssi_signo);
    } else if (!waitid(P_PID, (id_t)session->runner, &news, WEXITED | WNOHANG | WNOWAIT) && news.si_pid) {
        session->status = transport_wait(session->runner);
        session->runner = 0;
    }
}

/* After the recorder's end, the last of the capture may still be on its way. */
static void take_turn(struct remote_session *session) {
    struct pollfd watched[] = {{session->signal_fd, POLLIN}, {session->stream_fd, POLLIN}};
    if (!poll(watched, COUNT_OF(watched),
              !session->runner                          ? LAST_BYTES_MS
              : session->desk || session->delay_ends_ns ? WISH_MS
                                                        : -1) &&
        !session->runner)
        close_fd(&session->stream_fd);
    if (session->delay_ends_ns && now_ns() >= session->delay_ends_ns) {
        session->delay_ends_ns = 0;
        control_announce(session->output.fd, false);
    }
    if (session->desk && session->has_begun && session->runner)
        remote_gl_pass_wishes(&session->outpost, session->desk, &session->wishes_passed);
    if (watched[0].revents)
        take_signal(session);
    if (watched[1].revents)
        take_bytes(session);
}

/* ssh and adb inherit the mask, and so outlast a Ctrl-C. */
static bool watch_signals(struct remote_session *session) {
    const int numbers[] = {SIGINT, SIGQUIT, SIGTERM, SIGHUP, SIGCHLD, CONTROL_SIGNAL};
    sigset_t watched;
    sigemptyset(&watched);
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        sigaddset(&watched, numbers[i]);
    sigprocmask(SIG_BLOCK, &watched, NULL);
    return (session->signal_fd = signalfd(-1, &watched, SFD_CLOEXEC)) >= 0;
}

static bool start_commands(struct remote_session *session, const struct session_options *options,
                           struct error *error) {
    AUTO_BUFFER running = {0};
    if (!write_command(&session->outpost, options, &running, error))
        return false;
    session->desk = options->gl.desk;
    int ends[2];
    if (!watch_signals(session) || pipe2(ends, O_CLOEXEC))
        return FAIL(error, "there are no descriptors left. Check `ulimit -n`.");
    AUTO_FREE char *carrying =
        format_text("%sexec \"$d/" TETHER_RECORDER "\" --carry \"$d\"", session->outpost.preface);
    session->stream_fd = ends[0];
    session->carrier =
        transport_start(&session->transport, carrying, (struct command_streams){-1, ends[1], true, true});
    close(ends[1]);
    session->runner =
        transport_start(&session->transport, buffer_text(&running),
                        (struct command_streams){options->running ? -1 : STDIN_FILENO, STDOUT_FILENO});
    session->runner = GREATER(session->runner, 0);
    return session->runner || FAIL(error, "no more processes can be started. Check `ulimit -u`.");
}

int remote_session_start(struct target target, const struct session_options *options,
                         struct remote_session *session, struct error *error) {
    *session = (struct remote_session){
        .output.fd = -1, .reader = {copy_record, session}, .signal_fd = -1, .stream_fd = -1};
    sigprocmask(SIG_BLOCK, NULL, &session->earlier_mask);
    signal(SIGCHLD, SIG_DFL);
    transport_open(target, &session->transport);
    if (!outpost_set_up(&session->transport, &session->outpost, error) ||
        !output_file_open(options->output_path, &session->output, error))
        return STATUS_OWN_FAILURE;
    capture_writer_init(session->output.fd, &session->writer);
    struct session_options there = *options;
    if ((target.app && !(there.running = android_app_process(target, error))) ||
        !start_commands(session, &there, error))
        return STATUS_OWN_FAILURE;
    while (!session->has_begun && session->stream_fd >= 0)
        take_turn(session);
    if (!session->has_begun) {
        int status = remote_session_await_exit(session);
        *error = (struct error){""};
        if (status < STATUS_OWN_FAILURE || status > 127)
            error_format(error,
                         "no capture came from %.100s. The connection may have dropped, or its login prints "
                         "something: check that `ssh HOST true` prints nothing.",
                         target.name);
        return *error->message ? STATUS_OWN_FAILURE : status;
    }
    if (!output_file_commit(&session->output, error))
        return STATUS_OWN_FAILURE;
    control_announce(session->output.fd, options->starts_paused || options->delay_ns);
    session->delay_ends_ns = options->delay_ns && !options->starts_paused ? now_ns() + options->delay_ns : 0;
    return 0;
}

bool remote_session_run(struct remote_session *session, const struct search_paths *paths,
                        struct error *error) {
    while (session->stream_fd >= 0)
        take_turn(session);
    session->delay_ends_ns = 0;
    name_remote_capture(session->is_whole ? &session->transport : NULL, paths, &session->writer);
    (session->is_whole ? capture_close : capture_flush)(&session->writer);
    control_withdraw(session->output.fd);
    if (session->writer.chunks.failure)
        output_file_explain(session->output.path, session->writer.chunks.failure, error);
    else if (!session->is_whole)
        error_format(error,
                     "the connection to %.100s was lost. What had arrived is in %.200s. A program that "
                     "whyslow started there is sent SIGHUP.",
                     session->transport.target.name, session->output.path);
    return session->is_whole && !session->writer.chunks.failure;
}

int remote_session_await_exit(struct remote_session *session) {
    while (session->runner)
        take_turn(session);
    return session->status;
}

static void end_child(pid_t child) {
    if (child > 0 && !kill(child, SIGKILL))
        transport_wait(child);
}

void remote_session_deinit(struct remote_session *session) {
    end_child(session->runner);
    end_child(session->carrier);
    if (!session->has_begun)
        outpost_remove(&session->outpost);
    outpost_deinit(&session->outpost);
    transport_close(&session->transport);
    chunk_reader_deinit(&session->reader);
    capture_writer_deinit(&session->writer);
    output_file_close(&session->output);
    close_fd(&session->stream_fd);
    close_fd(&session->signal_fd);
    /* Those that came too late for the program are not for us. */
    sigaddset(&session->earlier_mask, CONTROL_SIGNAL);
    sigprocmask(SIG_SETMASK, &session->earlier_mask, NULL);
}
