#include "base/file.h"
#include "base/output_file.h"
#include "cli/cli.h"
#include "cli/open_profile.h"
#include "exchange/exchange.h"

#include <errno.h>
#include <unistd.h>

static int write_export(const struct opened_profile *opened, const struct export_format *format,
                        const char *path) {
    if (!path || !strcmp(path, "-"))
        return format->write(&opened->profile, STDOUT_FILENO)
                   ? 0
                   : explain_failed_write("the standard output", errno);
    if (is_same_file(path, opened->path)) {
        complain("the export would overwrite the capture, %s. Choose another name with -o.", path);
        return STATUS_BAD_INPUT;
    }
    struct error error;
    struct output_file output;
    if (!output_file_open(path, &output, &error))
        return fail_with(STATUS_BAD_INPUT, &error);
    bool is_written = format->write(&opened->profile, output.fd);
    if (!is_written)
        output_file_explain(path, errno, &error);
    is_written = is_written && output_file_commit(&output, &error);
    output_file_close(&output);
    return is_written ? 0 : fail_with(STATUS_BAD_INPUT, &error);
}

int command_export(int count, char **words) {
    struct error error;
    AUTO_OPTIONS options;
    if (!options_parse(count, words, OPTIONS_NAMES | OPTIONS_FILTER | OPTIONS_EXPORT, &options, &error))
        return fail_with(STATUS_BAD_INPUT, &error);
    if (options.wants_help)
        return print_help("export");
    const struct export_format *format = export_format_named(options.format, &error);
    if (!format)
        return fail_with(STATUS_BAD_INPUT, &error);
    struct opened_profile opened;
    int status = open_profile(&options, &opened);
    if (!status)
        status = write_export(&opened, format, options.output_path);
    profile_deinit(&opened.profile);
    return status;
}
