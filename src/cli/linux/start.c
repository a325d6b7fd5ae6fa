#include "cli/cli.h"

#include <fcntl.h>
#include <unistd.h>

/* A closed standard descriptor is filled, or a file of ours could become stderr. The program still finds it
 * closed. */
struct arguments prepare_own_start(int count, char **words) {
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0)
            open("/dev/null", O_RDONLY | O_CLOEXEC);
    return (struct arguments){count, words};
}
