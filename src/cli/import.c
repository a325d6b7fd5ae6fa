#include "base/file.h"
#include "base/output_file.h"
#include "cli/cli.h"
#include "cli/options.h"
#include "cli/unfinished.h"

#include <errno.h>
#include <unistd.h>

static bool check_usage(const struct options *options, struct error *error) {
    const char *input = options->operands[0], *output = options->output_path;
    if (!input)
        return FAIL(error, "import needs a file to read. See whyslow import --help.");
    if (options->operands[1])
        return FAIL(error, "give one file to import, not both %s and %s.", input, options->operands[1]);
    if (!output)
        return FAIL(error, "import needs -o FILE. To only read it: whyslow report %s", input);
    const char *const inputs[] = {strcmp(input, "-") ? input : "/dev/stdin", options->import.binary};
    for (size_t i = 0; i < COUNT_OF(inputs); i++)
        if (inputs[i] && is_same_file(strcmp(output, "-") ? output : "/dev/stdout", inputs[i]))
            return FAIL(error, "the capture would overwrite %s. Choose another name with -o.", inputs[i]);
    return strcmp(output, "-") != 0 || !isatty(STDOUT_FILENO) ||
           FAIL(error, "a capture is not text. Send it to a file or a pipe.");
}

static bool save(struct output_file *output, struct span capture, struct error *error) {
    if (write_all(output->fd, capture))
        return output_file_commit(output, error);
    output_file_explain(output->path, errno, error);
    return false;
}

static int deliver(const char *path, struct span capture) {
    if (!strcmp(path, "-"))
        return print_result(capture);
    struct error error;
    struct output_file output;
    if (!open_removable_output(path, &output, &error))
        return fail_with(STATUS_BAD_INPUT, &error);
    bool is_saved = save(&output, capture, &error);
    output_file_close(&output);
    return is_saved ? 0 : fail_with(STATUS_BAD_INPUT, &error);
}

/* Only a trial, so that an import that is interrupted leaves nothing behind. */
static bool can_write(const char *path, struct error *error) {
    struct output_file output;
    if (!strcmp(path, "-") || !access(path, W_OK))
        return true;
    if (!open_removable_output(path, &output, error))
        return false;
    output_file_close(&output);
    return true;
}

int command_import(int count, char **words) {
    struct error error;
    AUTO_OPTIONS options;
    if (!options_parse(count, words, OPTIONS_NAMES | OPTIONS_IMPORT, &options, &error))
        return fail_with(STATUS_BAD_INPUT, &error);
    if (options.wants_help)
        return print_help("import");
    const char *path = options.operands[0];
    struct capture capture;
    AUTO_BUFFER encoded = {0};
    if (!check_usage(&options, &error) || !can_write(options.output_path, &error) ||
        !import_profile(path, &options.import, &options.paths, &capture, &encoded, &error))
        return fail_with(STATUS_BAD_INPUT, &error);
    ARRAY_EACH (note, capture.notes)
        if (note_is_about_damage(note))
            complain("warning: %s: %s", path, note->message);
    ARRAY_EACH (module, capture.modules)
        if (module->record.kind == MODULE_UNREADABLE)
            complain("warning: %s: %s %s", path, names_text(&module->names, module->names.problem),
                     names_text(&module->names, module->names.remedy));
    capture_deinit(&capture);
    return deliver(options.output_path, buffer_span(&encoded));
}
