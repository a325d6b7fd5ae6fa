#include "record/launch.h"

#include "base/file.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

/* From the seed and from the program, until the exec closes the pipe. */
struct news {
    pid_t program;
    int clone_failure, exec_failure;
};

struct program_start {
    const char *path;
    char **words, **shell_words, **environment;
    const struct inherited_signals *signals;
    int news_fd;
};

static int problem_with(const char *path) {
    struct stat status;
    if (stat(path, &status))
        return errno;
    return S_ISDIR(status.st_mode) ? EISDIR : access(path, X_OK) ? errno : 0;
}

static int search_path(const char *name, char **found) {
    const char *setting = getenv("PATH");
    AUTO_FREE char *folders = copy_text(setting ? setting : "/bin:/usr/bin");
    int problem = ENOENT;
    for (char *rest = folders, *folder; *name && (folder = strsep(&rest, ":"));) {
        *found = format_text("%s/%s", *folder ? folder : ".", name);
        int cause = problem_with(*found);
        if (!cause)
            return 0;
        if (cause == EACCES && !access(*found, F_OK))
            problem = cause;
        free(*found);
        *found = NULL;
    }
    return problem;
}

int launch_find(const char *name, struct launch *launch, struct error *error) {
    *launch = (struct launch){.go_fd = -1, .news_fd = -1};
    bool is_path = strchr(name, '/');
    if (is_path)
        launch->path = copy_text(name);
    int problem = is_path ? problem_with(name) : search_path(name, &launch->path);
    if (!problem)
        return 0;
    if (problem != ENOENT && problem != ENOTDIR) {
        error_format(error, "cannot run %s: %s.%s", name, strerror(problem),
                     problem == EACCES ? " If it is a program, `chmod +x` makes it executable." : "");
        return STATUS_CANNOT_RUN;
    }
    if (is_path)
        error_format(error, "cannot run %s: there is no such file. Check the path.", name);
    else if (!problem_with(name))
        error_format(error, "%s is not found in PATH. For the one in this folder, type ./%s", name, name);
    else
        error_format(error, "%s is not found in PATH, and is not a command of whyslow. See whyslow --help.",
                     name);
    return STATUS_NOT_FOUND;
}

static bool looks_like_text(const char *path) {
    char start[128];
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t size = read(fd, start, sizeof start);
    return size >= 0 && !memchr(start, 0, (size_t)size);
}

static void tell(int fd, struct news news) {
    write_all(fd, (struct span){(const uint8_t *)&news, sizeof news});
}

static int become_program(void *argument) {
    const struct program_start *start = argument;
    sigaction(SIGCHLD, &start->signals->child_action, NULL);
    sigprocmask(SIG_SETMASK, &start->signals->mask, NULL);
    execve(start->path, start->words, start->environment);
    int failure = errno;
    /* As in a shell, a script needs no #! line. */
    if (failure == ENOEXEC && looks_like_text(start->path))
        execve(start->shell_words[0], start->shell_words, start->environment);
    tell(start->news_fd, (struct news){.exec_failure = failure});
    _exit(STATUS_CANNOT_RUN);
}

static _Noreturn void be_seed(int go_fd, struct program_start *start) {
    enum { STACK_SIZE = 32 << 10 };
    char go;
    if (read(go_fd, &go, 1) != 1)
        _exit(0);
    size_t count = 0;
    while (start->words[count])
        count++;
    start->shell_words = NEW_ARRAY(char *, count + 2);
    memcpy(start->shell_words + 1, start->words, count * sizeof(char *));
    start->shell_words[0] = "/bin/sh";
    start->shell_words[1] = (char *)start->path;

    _Alignas(16) char stack[STACK_SIZE];
    pid_t program = clone(become_program, stack + STACK_SIZE, CLONE_PARENT | SIGCHLD, start);
    tell(start->news_fd,
         (struct news){.program = GREATER(program, 0), .clone_failure = program < 0 ? errno : 0});
    prctl(PR_SET_NAME, "event-holder");
    close(start->news_fd);
    launch_drop_inherited_descriptors();
    close(STDERR_FILENO);
    _exit(read(go_fd, &go, 1) < 0);
}

static int cannot_start(int cause, struct error *error) {
    error_format(error, "cannot start a process: %s. Check `ulimit -u` and `ulimit -n`.", strerror(cause));
    return STATUS_OWN_FAILURE;
}

int launch_prepare(struct launch *launch, char **words, char **environment,
                   const struct inherited_signals *signals, struct error *error) {
    int go[2] = {-1, -1}, news[2] = {-1, -1};
    launch->seed = pipe2(go, O_CLOEXEC) || pipe2(news, O_CLOEXEC) ? -1 : fork();
    if (!launch->seed) {
        close(go[1]);
        be_seed(go[0], &(struct program_start){launch->path, words, NULL, environment, signals, news[1]});
    }
    close_fd(&go[0]);
    close_fd(&news[1]);
    launch->go_fd = go[1];
    launch->news_fd = news[0];
    return launch->seed < 0 ? cannot_start(errno, error) : 0;
}

static void reap(pid_t *pid) {
    if (*pid > 0)
        waitpid(*pid, NULL, 0);
    *pid = 0;
}

int launch_release(struct launch *launch, struct error *error) {
    write_all(launch->go_fd, (struct span){(const uint8_t *)"!", 1});
    struct news news, all = {.clone_failure = ECHILD};
    while (read(launch->news_fd, &news, sizeof news) == sizeof news) {
        if (news.exec_failure) {
            all.exec_failure = news.exec_failure;
        } else {
            launch->program = news.program;
            all.clone_failure = news.clone_failure;
        }
    }
    if (all.clone_failure)
        return cannot_start(all.clone_failure, error);
    if (!all.exec_failure)
        return 0;
    reap(&launch->program);
    error_format(error, "cannot run %s: %s.", launch->path,
                 all.exec_failure == ENOENT
                     ? "the interpreter or loader that it names is missing. For a script, "
                       "check its #! line, and that it has no CRLF line endings"
                 : all.exec_failure == ENOEXEC ? "it is damaged, or is not a program for this machine"
                                               : strerror(all.exec_failure));
    return STATUS_CANNOT_RUN;
}

void launch_dismiss_seed(struct launch *launch) {
    close_fd(&launch->go_fd);
    /* If something has killed it, it has been waited for, and its id is no longer ours to use. */
    if (launch->seed > 0 && !waitpid(launch->seed, NULL, WNOHANG) && !kill(launch->seed, SIGKILL))
        reap(&launch->seed);
    launch->seed = 0;
}

void launch_deinit(struct launch *launch) {
    launch_dismiss_seed(launch);
    close_fd(&launch->news_fd);
    free(launch->path);
    launch->path = NULL;
}

void launch_drop_inherited_descriptors(void) {
    AUTO_CLOSE int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
    if (nothing >= 0) {
        dup2(nothing, STDIN_FILENO);
        dup2(nothing, STDOUT_FILENO);
    }
    DIR *folder = opendir("/proc/self/fd");
    for (const struct dirent *entry; folder && (entry = readdir(folder));) {
        int fd = (int)strtol(entry->d_name, NULL, 10);
        if (fd > STDERR_FILENO && !(fcntl(fd, F_GETFD) & FD_CLOEXEC))
            close(fd);
    }
    if (folder)
        closedir(folder);
}
