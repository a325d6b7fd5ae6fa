/* `whyslow view`: the page of a capture, or of a program as it runs. */
#include "base/file.h"
#include "base/shell.h"
#include "base/text.h"
#include "cli/cli.h"
#include "cli/pages.h"
#include "cli/recording.h"
#include "record/launch.h"
#include "record/procfs.h"
#include "view/browser.h"
#include "view/live.h"

#include <poll.h>
#include <pwd.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <unistd.h>

struct viewing {
    struct listener listener;
    const char *browser;
    int link_fd;
    bool has_begun;
};

static bool start_listening(const struct options *options, struct viewing *viewing, struct error *error) {
    *viewing = (struct viewing){.browser = options->forgoes_browser ? NULL : browser_command()};
    if (!server_library_load(error) || !listener_open(options->port, &viewing->listener, error))
        return false;
    if (options->port && options->port != viewing->listener.port)
        complain("port %u is taken, or is not ours to use, so another serves.", options->port);
    return true;
}

/* The address that this session came in by, or else the machine's name. */
static void put_login(struct buffer *command) {
    const char *connection = getenv("SSH_CONNECTION");
    AUTO_FREE char *fields = copy_text(connection ? connection : "");
    char *rest = fields, own_name[256] = "";
    strsep(&rest, " ");
    strsep(&rest, " ");
    const char *address = strsep(&rest, " ");
    gethostname(own_name, sizeof own_name - 1);
    if (rest && strcmp(rest, "22") != 0)
        buffer_format(command, "-p %ld ", strtol(rest, NULL, 10));
    const struct passwd *user = getpwuid(getuid());
    AUTO_FREE char *login =
        format_text("%s%s%s", user ? user->pw_name : "", user ? "@" : "", address ? address : own_name);
    shell_put_word(command, login);
}

static void tell_address(const struct viewing *viewing) {
    AUTO_FREE char *url = listener_url(&viewing->listener);
    complain("the page is at %s", url);
    if (viewing->browser)
        return;
    AUTO_BUFFER login = {0};
    put_login(&login);
    complain("from another machine, first: ssh -N -L %u:127.0.0.1:%u %s", viewing->listener.port,
             viewing->listener.port, buffer_text(&login));
}

/* Gives a descriptor that can be read once the user has had enough. */
static int watch_for_the_end(void) {
    static const int endings[] = {SIGHUP, SIGINT, SIGTERM};
    sigset_t watched;
    sigemptyset(&watched);
    for (size_t i = 0; i < COUNT_OF(endings); i++) {
        struct sigaction action;
        if (!sigaction(endings[i], NULL, &action) && action.sa_handler != SIG_IGN)
            sigaddset(&watched, endings[i]);
    }
    int fd = signalfd(-1, &watched, SFD_CLOEXEC);
    if (fd >= 0)
        sigprocmask(SIG_BLOCK, &watched, NULL);
    return fd;
}

static void answer_page(void *context, struct reply *reply) {
    const struct buffer *page = context;
    buffer_bytes(&reply->body, page->items, page->count);
    reply->type = HTTP_HTML;
}

static int view_capture(struct options *options) {
    AUTO_BUFFER page = {0};
    int status = open_as_page(options, &page);
    const char *path = options->operands[0];
    struct launch launch = {.go_fd = -1, .news_fd = -1};
    struct error error;
    if (status && path && !launch_find(path, &launch, &error))
        complain("to run it and watch: whyslow view -- %s", path);
    launch_deinit(&launch);
    if (status)
        return status;
    static const struct route routes[] = {{"GET", "", answer_page}, {0}};
    struct viewing viewing;
    struct server *server = start_listening(options, &viewing, &error)
                                ? server_create(&viewing.listener, routes, &page, &error)
                                : NULL;
    if (!server)
        return fail_with(STATUS_BAD_INPUT, &error);
    signal(SIGPIPE, SIG_IGN);
    AUTO_CLOSE int end_fd = watch_for_the_end();
    tell_address(&viewing);
    if (isatty(STDERR_FILENO))
        complain("Ctrl-C ends it.");
    AUTO_FREE char *url = listener_url(&viewing.listener);
    if (viewing.browser)
        browser_open(viewing.browser, url);
    while (!server_turn(server, end_fd))
        continue;
    server_destroy(server);
    return 0;
}

static void begin(void *context) {
    struct viewing *viewing = context;
    viewing->has_begun = true;
    live_view_begin(viewing->link_fd);
    tell_address(viewing);
}

static char *describe_target(const struct options *options) {
    pid_t pid = options->session.running;
    struct task_status status;
    if (options->target.app)
        return copy_text(options->target.app);
    if (pid && options->target.name)
        return format_text("process %d on %s", pid, options->target.name);
    return pid && procfs_status(pid, 0, &status) ? format_text("%s (process %d)", status.name, pid)
                                                 : shell_command(options->operands);
}

static int view_live(struct options *options) {
    AUTO_FREE char *path = prepare_recording(options, "view -- ");
    if (!path)
        return STATUS_OWN_FAILURE;
    struct stat file;
    if (!stat(path, &file) && !S_ISREG(file.st_mode)) {
        complain("the page reads the capture back, so %s will not do. With -o, name a plain file.", path);
        return STATUS_OWN_FAILURE;
    }
    struct error error;
    struct viewing viewing;
    if (!start_listening(options, &viewing, &error))
        return fail_with(STATUS_OWN_FAILURE, &error);
    AUTO_FREE char *target = describe_target(options);
    struct live_options live = {path, target, viewing.browser, page_request_of(options),
                                options->session.gl.desk};
    if ((viewing.link_fd = live_view_start(&viewing.listener, &live, &error)) < 0)
        return fail_with(STATUS_OWN_FAILURE, &error);
    struct recording_observer observer = {begin, &viewing};
    int status = record_observed(options, path, &observer);
    if (viewing.has_begun && !observer.was_terminated) {
        AUTO_CLOSE int end_fd = watch_for_the_end();
        complain("the recording is over. The page stays until Ctrl-C.");
        struct pollfd watched[] = {{end_fd, POLLIN}, {viewing.link_fd, POLLIN}};
        while (poll(watched, COUNT_OF(watched), -1) < 0)
            continue;
    }
    live_view_end(&viewing.link_fd);
    return status;
}

/* It has to be known first: --stage means one thing for a recording, and another for a capture. */
static bool names_a_program(int count, char **words) {
    for (int i = 1; i < count; i++)
        if (!strcmp(words[i], "--") || STARTS_WITH_ANY(words[i], "-p", "--pid", "--app"))
            return true;
    return false;
}

int command_view(int count, char **words) {
    bool is_live = names_a_program(count, words);
    struct error error;
    AUTO_OPTIONS options;
    unsigned groups = OPTIONS_NAMES | OPTIONS_SERVE | (is_live ? OPTIONS_RECORD : OPTIONS_FILTER);
    if (!options_parse(count, words, groups, &options, &error))
        return fail_with(is_live ? STATUS_OWN_FAILURE : STATUS_BAD_INPUT, &error);
    if (options.wants_help)
        return print_help("view");
    return is_live ? view_live(&options) : view_capture(&options);
}
