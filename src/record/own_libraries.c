#include "record/own_libraries.h"

#include "base/file.h"
#include "channel/own_abi.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

int open_own_library(const char *name, char *path, size_t room) {
    AUTO_FREE char *program = realpath("/proc/self/exe", NULL);
    AUTO_FREE char *folder = path_folder(program ? program : ".");
    static const char *const places[] = {"", "../lib/whyslow/"};
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        AUTO_FREE char *relative = format_text("%s%s", places[i], name);
        AUTO_FREE char *found = path_resolve(folder, relative);
        int fd = open_regular(found);
        if (fd < 0)
            continue;
        /* The loader splits LD_PRELOAD at spaces and colons, and expands dollars. */
        if (strpbrk(found, " :$") || strlen(found) >= room)
            snprintf(path, room, "/proc/%d/fd/%d", getpid(), fd);
        else
            snprintf(path, room, "%s", found);
        return fd;
    }
    return -1;
}

/* The loader names a missing version on its standard error, whatever its exit status. */
bool own_library_loads(const char *path) {
    AUTO_CLOSE int complaints = memory_file((struct span){0});
    pid_t child = complaints < 0 ? -1 : fork();
    if (!child) {
        dup2(complaints, STDERR_FILENO);
        dup2(open("/dev/null", O_WRONLY), STDOUT_FILENO);
        execve(OWN_LOADER, (char *[]){OWN_LOADER, "--list", (char *)path, NULL}, (char *[]){NULL});
        _exit(1);
    }
    int status = 1;
    return child > 0 && waitpid(child, &status, 0) == child && !status && !lseek(complaints, 0, SEEK_END);
}
