#include "portable/tether.h"

#include "base/file.h"
#include "base/text.h"
#include "remote/target.h"

#include <dirent.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <unistd.h>

enum { PATIENCE_MS = 30000, STEP_MS = 5, PIPE_ROOM = 1 << 20 };

static bool offer(const char *folder, const char *name, int fd) {
    AUTO_FREE char *path = format_text("%s/%s", folder, name);
    AUTO_FREE char *line = format_text("/proc/%d/fd/%d\n", getpid(), fd);
    AUTO_CLOSE int file = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    return file >= 0 && write_all(file, (struct span){(const uint8_t *)line, strlen(line)});
}

static char *offered(const char *folder, const char *name) {
    AUTO_FREE char *line = read_system_text("%s/%s", folder, name);
    return line && ends_with(line, "\n") ? copy_text_part(line, strlen(line) - 1) : NULL;
}

char *tether_await_host(const char *folder) {
    char *path = NULL;
    for (int waited_ms = 0; waited_ms < PATIENCE_MS && !(path = offered(folder, TETHER_PIPE));
         waited_ms += STEP_MS)
        usleep(1000 * STEP_MS);
    return path;
}

void tether_offer_desk(const char *folder, int desk_fd) {
    offer(folder, TETHER_DESK, desk_fd);
}

/* Our own writing end keeps the pipe from seeming finished before the recorder has opened it. */
int tether_carry(const char *folder) {
    int ends[2];
    if (pipe(ends) || !offer(folder, TETHER_PIPE, ends[1]))
        return 1;
    fcntl(ends[0], F_SETPIPE_SZ, PIPE_ROOM);
    for (int waited_ms = 0; waited_ms < PATIENCE_MS && !access(folder, F_OK) &&
                            !poll(&(struct pollfd){ends[0], POLLIN}, 1, 10 * STEP_MS);)
        waited_ms += 10 * STEP_MS;
    close(ends[1]);
    uint8_t bytes[16 << 10];
    ssize_t size;
    while ((size = read(ends[0], bytes, sizeof bytes)) > 0 &&
           write_all(STDOUT_FILENO, (struct span){bytes, (size_t)size}))
        continue;
    return size != 0;
}

int tether_wish(const char *folder) {
    AUTO_BUFFER wishes = {0};
    AUTO_FREE char *path = offered(folder, TETHER_DESK);
    AUTO_CLOSE int fd = path ? open(path, O_RDWR | O_CLOEXEC) : -1;
    struct gl_desk *desk = mmap(NULL, sizeof *desk, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (desk == MAP_FAILED || !read_all(STDIN_FILENO, sizeof *desk, &wishes))
        return 1;
    gl_take_wishes(buffer_span(&wishes), desk);
    return 0;
}

int tether_await_exit(struct session *session, bool has_lost_host) {
    struct relay *relay = &session->relay;
    while (relay->program && !relay->has_ended && !has_lost_host) {
        struct pollfd watched[] = {{relay->fd, POLLIN}, {STDERR_FILENO}};
        poll(watched, COUNT_OF(watched), -1);
        has_lost_host = watched[1].revents;
        relay_handle(relay);
    }
    if (!relay->program || relay->has_ended)
        return session_await_exit(session);
    pid_t receivers = getpgrp() == getpid() ? 0 : relay->program;
    kill(receivers, SIGHUP);
    kill(receivers, SIGCONT);
    return STATUS_OWN_FAILURE;
}

void tether_remove(const char *folder) {
    DIR *files = opendir(folder);
    for (const struct dirent *file; files && (file = readdir(files));)
        if (IS_ANY(file->d_name, TETHER_RECORDER, TETHER_PIPE, TETHER_PID, TETHER_DESK) ||
            STARTS_WITH_ANY(file->d_name, "libwhyslow-", TETHER_SHADER))
            unlinkat(dirfd(files), file->d_name, 0);
    if (files)
        closedir(files);
    rmdir(folder);
}

int tether_tell(const char *request, const char *pid) {
    return !control_tell((pid_t)strtol(pid, NULL, 10), (enum control_request)strtol(request, NULL, 10));
}
