#include "view/browser.h"

#include "base/memory.h"
#include "record/launch.h"

#include <sys/wait.h>
#include <unistd.h>

static bool is_set(const char *name) {
    const char *value = getenv(name);
    return value && *value;
}

static bool can_run(const char *command) {
    AUTO_FREE char *name = copy_text_part(command, strcspn(command, " "));
    struct launch launch;
    struct error unused;
    bool is_found = !launch_find(name, &launch, &unused);
    launch_deinit(&launch);
    return is_found;
}

const char *browser_command(void) {
    const char *command = is_set("BROWSER")                                ? getenv("BROWSER")
                          : is_set("DISPLAY") || is_set("WAYLAND_DISPLAY") ? "xdg-open"
                                                                           : NULL;
    return command && (!access(command, X_OK) || can_run(command)) ? command : NULL;
}

void browser_open(const char *command, const char *url) {
    pid_t child = fork();
    if (child > 0)
        waitpid(child, NULL, 0);
    if (child)
        return;
    if (setsid() < 0 || fork())
        _exit(0);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    signal(SIGPIPE, SIG_DFL);
    launch_drop_inherited_descriptors();
    dup2(STDOUT_FILENO, STDERR_FILENO);
    /* It is a path, which may have spaces, or else a command with its options. */
    execlp(command, command, url, NULL);
    execl("/bin/sh", "sh", "-c", format_text("%s \"$0\"", command), url, NULL);
    _exit(1);
}
