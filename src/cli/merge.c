#include "base/file.h"
#include "base/output_file.h"
#include "base/progress.h"
#include "cli/cli.h"
#include "cli/options.h"
#include "cli/unfinished.h"
#include "merge/joining.h"

static bool check_usage(const struct options *options, struct error *error) {
    if (!options->operands[0] || !options->output_path)
        return FAIL(error,
                    "merge needs captures and -o, as in: whyslow merge profile.*.whyslow -o job.whyslow");
    if (!strcmp(options->output_path, "-"))
        return FAIL(error, "a capture is not text. With -o, name a file or a pipe.");
    for (char **input = options->operands; *input; input++) {
        if (input - options->operands == MOST_PARTS)
            return FAIL(error, "at most %d captures can be merged. Choose some of the ranks.", MOST_PARTS);
        if (is_same_file(options->output_path, strcmp(*input, "-") ? *input : "/dev/stdin"))
            return FAIL(error, "the merged capture would overwrite %s. Choose another name with -o.", *input);
    }
    return true;
}

static bool add_file(const struct options *options, const char *path, struct joiner *joiner,
                     struct error *error) {
    struct capture capture;
    AUTO_BUFFER bytes = {0};
    if (!encode_any_profile(path, &options->import, &options->paths, &capture, &bytes, error))
        return false;
    bool is_whole = capture.is_closed && !capture.damaged_bytes && !capture.missing_chunks;
    ARRAY_EACH (note, capture.notes)
        is_whole &= !note_is_about_damage(note);
    if (!is_whole)
        complain("warning: %s is damaged or cut short. What can be read of it is merged.", path);
    bool is_added = joiner_add(joiner, path, &capture, buffer_span(&bytes), error) ||
                    FAIL(error, "%s %s", path, error->message);
    capture_deinit(&capture);
    return is_added;
}

static bool merge_into(const struct options *options, struct output_file *output, struct error *error) {
    struct joiner joiner;
    joiner_init(output->fd, &joiner);
    struct progress progress = progress_start();
    bool is_merged = true;
    for (char **input = options->operands; *input && is_merged && !joiner.writer.chunks.failure; input++) {
        progress_update(&progress, "merging %s", *input);
        is_merged = add_file(options, *input, &joiner, error);
    }
    progress_end(&progress);
    capture_close(&joiner.writer);
    if (is_merged && joiner.writer.chunks.failure) {
        output_file_explain(output->path, joiner.writer.chunks.failure, error);
        is_merged = false;
    }
    if (is_merged && joiner.repeated_count)
        complain("warning: %zu of the %zu captures repeat an earlier one, and count again. Is an earlier "
                 "merge among them?",
                 joiner.repeated_count, joiner.part_count);
    joiner_deinit(&joiner);
    return is_merged && output_file_commit(output, error);
}

int command_merge(int count, char **words) {
    struct error error;
    AUTO_OPTIONS options;
    if (!options_parse(count, words, OPTIONS_NAMES | OPTIONS_IMPORT, &options, &error))
        return fail_with(STATUS_BAD_INPUT, &error);
    if (options.wants_help)
        return print_help("merge");
    struct output_file output;
    if (!check_usage(&options, &error) || !open_removable_output(options.output_path, &output, &error))
        return fail_with(STATUS_BAD_INPUT, &error);
    bool is_merged = merge_into(&options, &output, &error);
    output_file_close(&output);
    return is_merged ? 0 : fail_with(STATUS_BAD_INPUT, &error);
}
