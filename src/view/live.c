#include "view/live.h"

#include "base/file.h"
#include "finish/finish.h"
#include "merge/examine.h"
#include "record/control.h"
#include "record/gles/gl_options.h"
#include "record/launch.h"
#include "record/machine_facts.h"
#include "report/page/document.h"
#include "view/browser.h"
#include "view/live_gl.h"
#include "view/pulse.h"

#include <errno.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum { NICENESS = 5, FAREWELL_MS = 2000 };
#define FRESH_NS (2 * SECOND)

struct live_view {
    const struct live_options *options;
    int capture_fd;
    struct pulse pulse;
    /* The page of the run so far, or why there is none. */
    struct side_job paging;
    struct buffer page;
    enum side_outcome outcome;
    off_t paged_size; /* of the capture */
    uint64_t ready_ns;
    bool is_awaited; /* it has been asked for, and not fetched yet */
};

static void answer_shell(void *context, struct reply *reply) {
    const struct live_view *view = context;
    AUTO_BUFFER model = {0};
    struct json json = {&model};
    json_open(&json, NULL, '{');
    json_text(&json, "kind", "live");
    json_text(&json, "command", view->options->command);
    json_bool(&json, "has_gl", view->options->gl_desk);
    json_text(&json, "capture", view->options->capture_path);
    json_close(&json, '}');
    put_document(view->options->command, buffer_span(&model), (struct span){0}, &reply->body);
    reply->type = HTTP_HTML;
}

static void answer_pulse(void *context, struct reply *reply) {
    static const char *const states[] = {
        [RECORDING_OVER] = "over", [RECORDING_PAUSED] = "paused", [RECORDING_ON] = "recording"};
    struct live_view *view = context;
    struct json json = {&reply->body};
    json_open(&json, NULL, '{');
    json_text(&json, "state", states[control_state(view->capture_fd)]);
    pulse_take(&view->pulse, view->capture_fd, &json);
    json_close(&json, '}');
    reply->type = "application/json";
}

/* Its process ends with it, so it frees nothing. */
static bool make_page(void *context, struct buffer *page) {
    const struct live_view *view = context;
    const struct page_request *request = &view->options->page;
    struct error error = {"cannot be read."};
    struct capture capture;
    struct profile profile;
    bool is_read = !lseek(view->capture_fd, 0, SEEK_SET) &&
                   capture_read(view->capture_fd, CAPTURE_USUAL, &capture, &error);
    if (is_read)
        finish_capture(&capture, request->paths);
    /* The recorder writes them last, and findings about memory need them. */
    if (is_read && !capture.machine.cache_bytes[0])
        capture.machine = machine_facts(false);
    if (!is_read ||
        !examine_capture(&capture, filter_for_page(request->filter), request->paths, &profile, &error)) {
        buffer_format(page, "%s %s", view->options->capture_path, error.message);
        return false;
    }
    profile_page(&capture, &profile, request, page);
    return true;
}

static void tend_page(struct live_view *view) {
    if (!view->paging.pid)
        return;
    view->outcome = side_job_collect(&view->paging, &view->page);
    view->ready_ns = now_ns();
}

/* Whoever asks is told to ask again, until a page is ready that was begun after the first asking. */
static void answer_page(void *context, struct reply *reply) {
    struct live_view *view = context;
    struct stat status = {0};
    fstat(view->capture_fd, &status);
    bool is_current = view->outcome == SIDE_DONE && status.st_size == view->paged_size;
    if (!view->paging.pid && !is_current && !(view->is_awaited && now_ns() < view->ready_ns + FRESH_NS)) {
        view->page.count = 0;
        view->paged_size = status.st_size;
        view->outcome = side_job_start(&view->paging, make_page, view) ? SIDE_PENDING : SIDE_FAILED;
    }
    view->is_awaited = view->outcome == SIDE_PENDING;
    reply->status = view->is_awaited ? HTTP_NOT_YET : view->outcome == SIDE_DONE ? HTTP_OK : HTTP_FAILED;
    reply->type = reply->status == HTTP_OK ? HTTP_HTML : NULL;
    buffer_bytes(&reply->body, view->page.items, view->page.count);
    if (reply->status == HTTP_FAILED && !reply->body.count)
        buffer_append(&reply->body,
                      "The page could not be made, most likely for lack of memory. Try whyslow report.");
}

static void steer(const struct live_view *view, enum control_request request, struct reply *reply) {
    if (control_post(view->capture_fd, request))
        return;
    reply->status = HTTP_CONFLICT;
    buffer_append(&reply->body, "The recording is over.");
}

static void answer_pause(void *view, struct reply *reply) {
    steer(view, CONTROL_PAUSE, reply);
}

static void answer_resume(void *view, struct reply *reply) {
    steer(view, CONTROL_RESUME, reply);
}

static void answer_stop(void *view, struct reply *reply) {
    steer(view, CONTROL_STOP, reply);
}

static bool can_reach_gl(const struct live_view *view, struct reply *reply) {
    bool is_there = view->options->gl_desk && control_state(view->capture_fd) != RECORDING_OVER;
    if (!is_there) {
        reply->status = HTTP_CONFLICT;
        buffer_append(&reply->body,
                      view->options->gl_desk ? "The recording is over." : "That needs whyslow view --gl.");
    }
    return is_there;
}

static void answer_capture(void *context, struct reply *reply) {
    const struct live_view *view = context;
    if (can_reach_gl(view, reply))
        gl_ask_for_next_frame(view->options->gl_desk);
}

static void answer_shader_list(void *context, struct reply *reply) {
    struct live_view *view = context;
    if (can_reach_gl(view, reply))
        answer_shaders(&view->pulse, reply);
}

static void answer_shader_edit(void *context, struct reply *reply) {
    const struct live_view *view = context;
    if (can_reach_gl(view, reply))
        answer_edit(view->options->gl_desk, reply);
}

static const struct route routes[] = {{"GET", "", answer_shell},
                                      {"GET", "pulse", answer_pulse},
                                      {"GET", "page", answer_page},
                                      {"POST", "pause", answer_pause},
                                      {"POST", "resume", answer_resume},
                                      {"POST", "stop", answer_stop},
                                      {"POST", "capture-frame", answer_capture},
                                      {"GET", "shaders", answer_shader_list},
                                      {"POST", "edit-shader", answer_shader_edit, LONGEST_SHADER + 64},
                                      {0}};

static void serve(const struct listener *listener, const struct live_options *options, int link_fd) {
    char begun;
    struct error error;
    if (read(link_fd, &begun, 1) != 1)
        return;
    struct live_view view = {options, open_regular(options->capture_path), {options->page.paths}};
    struct server *server = server_create(listener, routes, &view, &error);
    if (!server)
        return;
    AUTO_FREE char *url = listener_url(listener);
    if (options->browser)
        browser_open(options->browser, url);
    /* Where CPUs are short, the program comes first. */
    setpriority(PRIO_PROCESS, 0, getpriority(PRIO_PROCESS, 0) + NICENESS);
    while (!server_turn(server, link_fd)) {
        pulse_tend(&view.pulse);
        tend_page(&view);
    }
    server_destroy(server);
    side_job_cancel(&view.paging);
    pulse_deinit(&view.pulse);
    buffer_deinit(&view.page);
}

/* It leaves our process group, which the terminal's signals are meant for. */
static _Noreturn void be_server(const struct listener *listener, const struct live_options *options,
                                int link_fd) {
    prctl(PR_SET_NAME, "page-server");
    setpgid(0, 0);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGCHLD, SIG_DFL);
    launch_drop_inherited_descriptors();
    dup2(STDOUT_FILENO, STDERR_FILENO);
    serve(listener, options, link_fd);
    exit(0);
}

int live_view_start(struct listener *listener, const struct live_options *options, struct error *error) {
    int link[2] = {-1, -1}, status = 0;
    pid_t child = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, link) ? -1 : fork();
    if (!child) {
        close(link[0]);
        pid_t server = fork();
        if (!server)
            be_server(listener, options, link[1]);
        _exit(server < 0 ? errno : 0);
    }
    if (child > 0)
        waitpid(child, &status, 0);
    if (child < 0 || status) {
        error_format(error, "cannot start the page's server: %s. Check `ulimit -u` and `ulimit -n`.",
                     strerror(child < 0 ? errno : WEXITSTATUS(status)));
        close_fd(&link[0]);
    }
    close_fd(&link[1]);
    close_fd(&listener->fd);
    return link[0];
}

void live_view_begin(int link_fd) {
    send(link_fd, "!", 1, MSG_NOSIGNAL);
}

void live_view_end(int *link_fd) {
    shutdown(*link_fd, SHUT_WR);
    poll(&(struct pollfd){*link_fd, POLLIN}, 1, FAREWELL_MS);
    close_fd(link_fd);
}
