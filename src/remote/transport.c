#include "base/file.h"
#include "base/shell.h"
#include "base/text.h"
#include "remote/target.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MOST_WORDS = 20, LONGEST_ANSWER = 1 << 20, NOT_FOUND = 127 };

struct words {
    const char *items[MOST_WORDS];
    size_t count;
};

#define ADD(words, ...)                                                                                      \
    for (const char *const *each_ = (const char *[]){__VA_ARGS__, NULL}; *each_; each_++)                    \
    (words).items[(words).count++] = *each_

/* Under /tmp, since a socket's path has to be short. */
void transport_open(struct target target, struct transport *transport) {
    char folder[] = "/tmp/whyslow-ssh-XXXXXX";
    *transport = (struct transport){target, !target.is_android && mkdtemp(folder) ? copy_text(folder) : NULL};
}

static char *socket_option(const struct transport *transport) {
    return transport->own_folder ? format_text("-oControlPath=%s/socket", transport->own_folder)
                                 : copy_text("-oControlPath=none");
}

static struct words first_words(const struct transport *transport, const char *socket) {
    struct words words = {0};
    if (!transport->target.is_android)
        ADD(words, "ssh", "-T", socket, "-oControlMaster=auto", "-oControlPersist=5", "-oConnectTimeout=15",
            "-oServerAliveInterval=5");
    else if (strcmp(transport->target.name, "any") != 0)
        ADD(words, "adb", "-s", transport->target.name);
    else
        ADD(words, "adb");
    return words;
}

static pid_t spawn(const struct words *words, struct command_streams streams) {
    pid_t child = fork();
    if (child)
        return child;
    int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    dup2(streams.input < 0 ? nothing : streams.input, STDIN_FILENO);
    dup2(streams.output < 0 ? nothing : streams.output, STDOUT_FILENO);
    if (streams.is_quiet)
        dup2(nothing, STDERR_FILENO);
    execvp(words->items[0], (char *const *)words->items);
    _exit(NOT_FOUND);
}

void transport_close(struct transport *transport) {
    if (!transport->own_folder)
        return;
    AUTO_FREE char *socket = socket_option(transport);
    struct words words = first_words(transport, socket);
    ADD(words, "-Oexit", "--", transport->target.name);
    transport_wait(spawn(&words, (struct command_streams){-1, -1, .is_quiet = true}));
    unlink(strchr(socket, '=') + 1);
    rmdir(transport->own_folder);
    free(transport->own_folder);
    transport->own_folder = NULL;
}

/* Both programs hand their words to a shell, which need not be sh. */
pid_t transport_start(const struct transport *transport, const char *script, struct command_streams streams) {
    AUTO_FREE char *socket = socket_option(transport);
    AUTO_BUFFER command = {0};
    if (transport->target.app)
        buffer_format(&command, "exec run-as %s sh -c ", transport->target.app);
    else
        buffer_append(&command, "exec sh -c ");
    shell_put_word(&command, script);
    struct words words = first_words(transport, socket);
    if (transport->target.is_android)
        ADD(words, streams.is_binary ? "exec-out" : "shell", buffer_text(&command));
    else
        ADD(words, "--", transport->target.name, buffer_text(&command));
    return spawn(&words, streams);
}

int transport_wait(pid_t child) {
    int status = 0;
    pid_t ended = -1;
    while (child > 0 && (ended = waitpid(child, &status, 0)) < 0 && errno == EINTR)
        continue;
    return ended < 0 ? NOT_FOUND : WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

int transport_run(const struct transport *transport, const char *script, struct buffer *output) {
    AUTO_CLOSE int answer = output ? memory_file((struct span){0}) : -1;
    int status = transport_wait(
        transport_start(transport, script, (struct command_streams){-1, answer, .is_quiet = !output}));
    if (answer >= 0 && !lseek(answer, 0, SEEK_SET))
        read_all(answer, LONGEST_ANSWER, output);
    return status;
}

bool transport_send_file(const struct transport *transport, const char *path, const char *remote_path) {
    if (transport->target.is_android && !transport->target.app) {
        struct words words = first_words(transport, NULL);
        ADD(words, "push", path, remote_path);
        return !transport_wait(spawn(&words, (struct command_streams){-1, -1}));
    }
    AUTO_CLOSE int file = open_regular(path);
    AUTO_BUFFER script = {0};
    buffer_append(&script, "cat >");
    shell_put_word(&script, remote_path);
    return file >= 0 && !transport_wait(transport_start(transport, buffer_text(&script),
                                                        (struct command_streams){file, -1}));
}
