/* A file or a pipe whose format is not known yet. If it is gzipped, this is what it unpacks to.
 * Errors go after its name. */
#pragma once
#include "base/buffer.h"
#include "base/error.h"

struct input {
    const char *path;
    int fd;
    struct buffer start;       /* what has been read to tell the format; `fd` goes on after it */
    bool is_seekable, is_cut;  /* the latter, of its gzip stream */
    uint64_t modified_unix_ns; /* now, for a pipe */
};

/* How much of an input is wanted. */
enum input_use { INPUT_UNUSED, INPUT_READ_WHOLE, INPUT_STREAMED };
typedef enum input_use input_judge(struct span start);

/* "-" is the standard input. On failure errno has the cause, and there is nothing to close. */
bool input_open(const char *path, struct input *input);
/* Reads its start. If it is gzipped, it is unpacked only as far as its use allows. */
bool input_begin(struct input *input, input_judge *judge, struct error *error);
void input_close(struct input *input);

/* Reads the rest onto `start`. One that is over the limit is refused before it takes the memory. */
bool input_read_whole(struct input *input, struct error *error);
/* All of it, as decode_text_file gives it; NULL on failure. */
char *input_text(struct input *input, struct error *error);
/* Copies a pipe to a temporary file. */
bool input_make_seekable(struct input *input, struct error *error);

/* As decode_text_file gives it; NULL if the bytes are binary. */
char *text_if_text(struct span bytes);
