#include "cli/unfinished.h"

#include "cli/cli.h"

#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

static const int ENDINGS[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM};
static char unfinished_path[PATH_MAX];

static void remove_unfinished(void) {
    if (*unfinished_path)
        unlink(unfinished_path);
}

static void end_by_signal(int number) {
    remove_unfinished();
    signal(number, SIG_DFL);
    raise(number);
}

static void end_for_lack_of_memory(void) {
    remove_unfinished();
    exit_for_lack_of_memory();
}

void handle_interruptions(void) {
    for (size_t i = 0; i < COUNT_OF(ENDINGS); i++)
        if (signal(ENDINGS[i], end_by_signal) == SIG_IGN)
            signal(ENDINGS[i], SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    memory_on_exhaustion(end_for_lack_of_memory);
}

/* The name is copied, so that it holds through the commit. It is unique, so removing it late does no harm. */
static void note_unfinished(const char *temporary) {
    snprintf(unfinished_path, sizeof unfinished_path, "%s", temporary);
}

bool open_removable_output(const char *path, struct output_file *output, struct error *error) {
    handle_interruptions();
    /* Opening a named pipe may wait for its reader, and must stay interruptible. It needs no removal. */
    struct stat existing;
    if (!stat(path, &existing) && !S_ISREG(existing.st_mode))
        return output_file_open(path, output, error);
    sigset_t endings, earlier;
    sigemptyset(&endings);
    for (size_t i = 0; i < COUNT_OF(ENDINGS); i++)
        sigaddset(&endings, ENDINGS[i]);
    sigprocmask(SIG_BLOCK, &endings, &earlier);
    bool is_open = output_file_open(path, output, error);
    if (is_open && output->temporary)
        note_unfinished(output->temporary);
    sigprocmask(SIG_SETMASK, &earlier, NULL);
    return is_open;
}
