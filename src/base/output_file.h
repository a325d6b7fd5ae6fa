/* An output that leaves any earlier file at its path alone until it is committed. */
#pragma once
#include "base/error.h"

struct output_file {
    int fd;
    int earlier_fd;  /* of the file that it replaced, plus one */
    char *path;      /* as the user gave it */
    char *target;    /* with symbolic links followed */
    char *temporary; /* what `fd` is called until the commit; NULL for a device or a pipe */
};

bool output_file_open(const char *path, struct output_file *output, struct error *error);
/* Gives the file its real name. Writing may go on afterwards. */
bool output_file_commit(struct output_file *output, struct error *error);
/* Describes a failed write, whose errno is `cause`, with the remedy. */
void output_file_explain(const char *path, int cause, struct error *error);
/* Removes the file unless it was committed. */
void output_file_close(struct output_file *output);
