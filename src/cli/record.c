/* `whyslow record`, and the bare form, which also prints the report. */
#include "analysis/analysis.h"
#include "base/file.h"
#include "base/shell.h"
#include "base/text.h"
#include "cli/cli.h"
#include "cli/recording.h"

#include <stdio.h>
#include <unistd.h>

void print_recorded_report(const char *path, int fd) {
    struct error error;
    struct capture capture;
    /* By now the path may lead to another recording, or the program may have removed it. */
    if (lseek(fd, 0, SEEK_SET) || !capture_read(fd, CAPTURE_USUAL, &capture, &error)) {
        complain("%s cannot be read back, so there is no report. With -o, name a plain file.", path);
        return;
    }
    struct profile profile;
    AUTO_SCREEN screen = screen_for(STDERR_FILENO);
    struct text_request request = {.filter = WHOLE_RUN, .capture_path = unless_default(path)};
    request.filter.folds_kernel = true;
    screen_end_line(&screen); /* the program's last line may be unfinished */
    if (profile_build(&capture, request.filter, &profile, &error)) {
        analyze(&capture, &profile);
        if (text_report(&profile, &request, &screen, &error))
            write_all(STDERR_FILENO, buffer_span(&screen.text));
    }
    profile_deinit(&profile);
    capture_deinit(&capture);
}

/* Scripts get no chatter, but everyone learns of a loss. */
void print_receipt(const char *path, uint64_t sample_count, uint64_t lost_count) {
    if (lost_count)
        complain("samples were lost: %s. Lower the rate with -F, or leave a CPU free.",
                 grouped(lost_count).text);
    if (!isatty(STDERR_FILENO))
        return;
    AUTO_BUFFER command = {0};
    buffer_append(&command, "whyslow report ");
    if (unless_default(path))
        shell_put_word(&command, path);
    complain("%s samples are in %s. Next: %s", grouped(sample_count).text, path, buffer_text(&command));
}

static void refuse_to_start(void) {
    fputs("whyslow: there is not enough memory to start.\n", stderr);
    _Exit(STATUS_OWN_FAILURE);
}

static int run(int count, char **words, bool prints_report) {
    memory_on_exhaustion(refuse_to_start);
    struct error error;
    AUTO_OPTIONS options;
    if (!options_parse(count, words, OPTIONS_RECORD | OPTIONS_NAMES, &options, &error))
        return fail_with(STATUS_OWN_FAILURE, &error);
    if (options.wants_help)
        return print_help(prints_report ? NULL : "record");
    AUTO_FREE char *path = prepare_recording(&options, prints_report ? "" : "record -- ");
    if (!path)
        return STATUS_OWN_FAILURE;
    return record_program(&options, path, prints_report);
}

int command_record(int count, char **words) {
    return run(count, words, false);
}

int command_record_and_report(int count, char **words) {
    return run(count, words, true);
}
