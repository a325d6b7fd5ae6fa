/* print_replays CAPTURE: prints its replays, one JSON object a line. Addresses of code are the modules' own.
 */
#include "capture/capture.h"
#include "capture/replays.h"

#include <inttypes.h>
#include <stdio.h>

#define PRINT_FIELD(from, name) printf("\"" #name "\": %" PRId64 ", ", (int64_t)(from).name)

static void print_stack(const struct capture *capture, uint64_t stack) {
    printf("\"stack\": [");
    for (const char *comma = ""; stack; stack = capture->stacks.items[stack].parent, comma = ", ")
        printf("%s%" PRIu64, comma, capture->frames.items[capture->stacks.items[stack].frame].address);
    printf("]");
}

static void print_access(const struct capture *capture, struct replayed_access access) {
    printf("{");
    PRINT_FIELD(access, flags);
    PRINT_FIELD(access, size);
    PRINT_FIELD(access, executions);
    PRINT_FIELD(access, known);
    PRINT_FIELD(access, stride);
    PRINT_FIELD(access, stride_steps);
    PRINT_FIELD(access, near_steps);
    PRINT_FIELD(access, later);
    PRINT_FIELD(access, later_new_lines);
    PRINT_FIELD(access, first);
    PRINT_FIELD(access, lowest);
    PRINT_FIELD(access, highest);
    PRINT_FIELD(access, seen);
    print_stack(capture, access.site);
    printf("}");
}

static void print_replay(const struct capture *capture, const struct replay_record *replay) {
    printf("{");
    PRINT_FIELD(*replay, time_ns);
    PRINT_FIELD(*replay, lane);
    PRINT_FIELD(*replay, steps);
    PRINT_FIELD(*replay, flags);
    print_stack(capture, replay->stack);
    printf(", \"bytes\": %zu, \"accesses\": [", replay->accesses.size + replay->runs.size);
    for (struct cursor cursor = cursor_over(replay->accesses); cursor.left;) {
        print_access(capture, replayed_access_decode(&cursor));
        fputs(cursor.left ? ", " : "", stdout);
    }
    printf("], \"runs\": [");
    for (struct cursor cursor = cursor_over(replay->runs); cursor.left;) {
        struct replayed_run run = replayed_run_decode(&cursor);
        printf("[%" PRIu64 ", %" PRIu64 ", %" PRIu64 "]%s", run.address, run.size, run.executions,
               cursor.left ? ", " : "");
    }
    puts("]}");
}

int main(int count, char **words) {
    struct capture capture;
    struct error error = {0};
    if (count != 2 || !capture_load(words[1], CAPTURE_USUAL, &capture, &error)) {
        fputs("usage: print_replays CAPTURE\n", stderr);
        return 2;
    }
    ARRAY_EACH (replay, capture.replays)
        print_replay(&capture, replay);
    capture_deinit(&capture);
    return 0;
}
