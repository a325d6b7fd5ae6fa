#include "compare/runner.h"

#include "base/file.h"
#include "base/host.h"
#include "base/output_file.h"
#include "base/shell.h"
#include "capture/capture.h"
#include "compare/recorder_process.h"

#include <errno.h>
#include <unistd.h>

enum { KEPT_OUTPUT = 16 << 10 };

bool runner_init(const struct trial_options *options, struct runner *runner, struct error *error) {
    if (options->keep_folder && !make_folder(options->keep_folder) && errno != EEXIST)
        return FAIL(error, "--keep %s: %s.", options->keep_folder, strerror(errno));
    char *folder = make_scratch_folder();
    if (!folder)
        return FAIL(error, "cannot make a folder for captures in %s: %s. Set %s to another.",
                    temporary_folder(), strerror(errno), host_words.temporary_variable);
    *runner = (struct runner){options, folder, format_text("%s/run.whyslow", folder)};
    watch_interrupts();
    return true;
}

void runner_deinit(struct runner *runner) {
    unlink(runner->capture_path);
    rmdir(runner->folder);
    free(runner->capture_path);
    free(runner->folder);
    stop_watching_interrupts();
}

static struct words recorder_options(const struct runner *runner, const struct contender *contender) {
    struct words words = {0};
    struct buffer output = {0};
    buffer_append(&output, "--output=");
    for (const char *at = runner->capture_path; *at; at++)
        buffer_format(&output, *at == '%' ? "%c%%" : "%c", *at);
    ARRAY_PUSH(words, buffer_release_text(&output));
    if (contender->cpus)
        ARRAY_PUSH(words, format_text("--cpus=%zu", contender->cpus));
    ARRAY_EACH (word, runner->options->recorder_words)
        ARRAY_PUSH(words, copy_text(*word));
    return words;
}

void keep_end_of_output(struct buffer *output, const void *bytes, size_t size) {
    buffer_bytes(output, bytes, size);
    if (output->count > KEPT_OUTPUT) {
        memmove(output->items, output->items + output->count - KEPT_OUTPUT, KEPT_OUTPUT);
        output->count = KEPT_OUTPUT;
    }
}

static bool keep_capture(const struct runner *runner, const struct contender *contender,
                         struct error *error) {
    AUTO_BUFFER name = {0};
    for (const char *at = contender->label; *at; at++)
        buffer_format(&name,
                      strchr(path_separators, *at) || strchr(host_words.banned_in_names, *at) || *at == '%'
                          ? "%%%02X"
                          : "%c",
                      *at);
    AUTO_FREE char *path = format_text("%s/%s.whyslow", runner->options->keep_folder, buffer_text(&name));
    AUTO_CLOSE int fd = open_regular(runner->capture_path);
    struct span contents = map_file(fd);
    struct output_file output;
    bool is_kept = output_file_open(path, &output, error);
    if (is_kept && !(is_kept = write_all(output.fd, contents)))
        output_file_explain(path, errno, error);
    is_kept = is_kept && output_file_commit(&output, error);
    output_file_close(&output);
    unmap_file(&contents);
    return is_kept;
}

static bool read_capture(const struct runner *runner, struct series *series, struct error *error) {
    struct capture capture;
    if (!capture_load(runner->capture_path, CAPTURE_USUAL, &capture, error))
        return false;
    bool is_added = series_add(series, &capture, &(struct search_paths){0}, error) ||
                    FAIL(error, "a run's capture %s", error->message);
    capture_deinit(&capture);
    return is_added;
}

static bool explain_failure(const struct contender *contender, long long status, bool has_run,
                            struct error *error) {
    AUTO_BUFFER command = {0};
    ARRAY_EACH (word, contender->words) {
        buffer_append(&command, command.count ? " " : "");
        shell_put_word(&command, *word);
    }
    if (!has_run)
        return FAIL(error, "%.100s: could not record %.600s", contender->label, buffer_text(&command));
    return FAIL(error, "%.100s: %.600s failed, with exit status %lld.%s", contender->label,
                buffer_text(&command), status,
                status < STATUS_OWN_FAILURE ? " If that is as it should be, add --ignore-failure." : "");
}

bool runner_record(struct runner *runner, const struct contender *contender, struct series *series,
                   struct buffer *error_output, struct error *error) {
    unlink(runner->capture_path);
    error_output->count = 0;
    struct words options = recorder_options(runner, contender);
    long long status = run_recorder(&options, contender, error_output, error);
    words_deinit(&options);
    if (status < 0)
        return false;
    bool has_run = !access(runner->capture_path, F_OK);
    if (runner_was_interrupted())
        return false;
    if (!has_run || (status && !(runner->options->ignores_failure && status < STATUS_OWN_FAILURE)))
        return explain_failure(contender, status, has_run, error);
    error_output->count = 0;
    return read_capture(runner, series, error) &&
           (!runner->options->keep_folder || keep_capture(runner, contender, error));
}
