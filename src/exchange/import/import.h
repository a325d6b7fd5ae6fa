/* Reads other tools' profiles, by making captures of them. The content tells the format. */
#pragma once
#include "capture/capture.h"
#include "symbols/locate.h"

struct import_options {
    const char *binary; /* for a gmon.out */
    const char *unit;   /* for folded stacks */
};

/* A capture, or anything that can be imported, with its names. The path may be a pipe, or "-". On failure the
 * error names it, and there is nothing to free. */
bool load_any_profile(const char *path, const struct import_options *options,
                      const struct search_paths *paths, struct capture *capture, struct error *error);
/* The same for another tool's file only. Also gives the capture as a file holds it. */
bool import_profile(const char *path, const struct import_options *options, const struct search_paths *paths,
                    struct capture *capture, struct buffer *encoded, struct error *error);
/* The same for a capture too, whose names are left as they are. */
bool encode_any_profile(const char *path, const struct import_options *options,
                        const struct search_paths *paths, struct capture *capture, struct buffer *encoded,
                        struct error *error);

/* As a shell would take them, each after a space. */
void put_import_options(const struct import_options *options, struct buffer *command);
