#include "base/output_file.h"

#include "base/clock.h"
#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

void output_file_explain(const char *path, int cause, struct error *error) {
    bool is_full = cause == ENOSPC || cause == EDQUOT;
    error_format(error, "cannot write %s: %s. %s with -o FILE.", path, strerror(cause),
                 is_full          ? "Free some space, or choose another disk"
                 : cause == EFBIG ? "Raise `ulimit -f`, or choose another disk"
                                  : "Choose another place");
}

static int open_beside_target(struct output_file *output, const struct stat *earlier) {
    output->target = realpath(output->path, NULL);
    if (!output->target)
        output->target = copy_text(output->path);
    if (earlier && access(output->target, W_OK))
        return -1;
    AUTO_FREE char *folder = path_folder(output->target);
    char *temporary = format_text("%s/.whyslow-%d-%llx", folder, getpid(), (unsigned long long)now_ns());
    int fd = open(temporary, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, earlier ? earlier->st_mode & 0666 : 0666);
    if (fd >= 0)
        output->temporary = temporary;
    else
        free(temporary);
    return fd;
}

bool output_file_open(const char *path, struct output_file *output, struct error *error) {
    *output = (struct output_file){.path = copy_text(path)};
    struct stat earlier;
    bool exists = !stat(path, &earlier);
    if (!*path || (exists && !S_ISREG(earlier.st_mode)))
        output->fd = open(path, O_WRONLY | O_CLOEXEC | O_NOCTTY);
    else
        output->fd = open_beside_target(output, exists ? &earlier : NULL);
    if (output->fd >= 0)
        return true;
    output_file_explain(path, errno, error);
    output_file_close(output);
    return false;
}

bool output_file_commit(struct output_file *output, struct error *error) {
    int earlier_fd = -1;
    bool is_in_place = !output->temporary || replace_file(output->temporary, output->target, &earlier_fd);
    output->earlier_fd = earlier_fd + 1;
    if (!is_in_place) {
        output_file_explain(output->path, errno, error);
        return false;
    }
    free(output->temporary);
    output->temporary = NULL;
    return true;
}

void output_file_close(struct output_file *output) {
    close_fd(&output->fd);
    if (output->earlier_fd)
        close(output->earlier_fd - 1);
    if (output->temporary)
        unlink(output->temporary);
    free(output->temporary);
    free(output->target);
    free(output->path);
    *output = (struct output_file){.fd = -1};
}
