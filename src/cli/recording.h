/* `whyslow record`, for a command that does more meanwhile. */
#pragma once
#include "cli/options.h"

struct recording_observer {
    void (*on_start)(void *context); /* the program runs, and the capture is in its place */
    void *context;
    bool was_terminated; /* afterwards: whyslow was told to end, and not just interrupted */
};

/* Gives the capture's path, for the caller to free; or complains, and gives NULL. */
char *prepare_recording(struct options *options, const char *command);
/* NULL for the default. */
const char *unless_default(const char *path);
void print_how_to_end(const struct options *options, const char *path);
/* Names one that was given and that whyslow-record lacks, or is NULL. */
const char *option_beyond_boards(const struct options *options);
/* Afterwards, on stderr. `fd` is the capture's. */
void print_recorded_report(const char *path, int fd);
void print_receipt(const char *path, uint64_t sample_count, uint64_t lost_count);

/* Both return the exit status once the program has ended. */
int record_program(struct options *options, const char *path, bool prints_report);
int record_observed(struct options *options, const char *path, struct recording_observer *observer);
