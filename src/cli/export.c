#include "exchange/export/export.h"

#include "base/file.h"
#include "base/output_file.h"
#include "cli/cli.h"
#include "cli/open_profile.h"
#include "cli/unfinished.h"
#include "exchange/export/tables.h"

#include <unistd.h>

static bool write_stream(const struct export_format *format, const struct export_request *request,
                         struct stream *stream) {
    if (format->traits & EXPORT_IS_BINARY && isatty(stream->fd))
        return FAIL(&stream->error, "the %s format is binary, and this is a terminal. Add -o %s.",
                    format->name, format->usual_file_name);
    format->write(request, stream);
    return stream_finish(stream);
}

static int export_to_standard_output(const struct export_format *format,
                                     const struct export_request *request) {
    struct stream stream = {STDOUT_FILENO};
    if (write_stream(format, request, &stream))
        return 0;
    return *stream.error.message ? fail_with(STATUS_BAD_INPUT, &stream.error)
                                 : explain_failed_write("the standard output", stream.cause);
}

static int export_to_file(const struct export_format *format, const struct export_request *request,
                          const char *path) {
    struct stream stream = {0};
    struct output_file output;
    if (!open_removable_output(path, &output, &stream.error))
        return fail_with(STATUS_BAD_INPUT, &stream.error);
    stream.fd = output.fd;
    stream.path = output.temporary;
    bool is_written = write_stream(format, request, &stream);
    if (!is_written && !*stream.error.message)
        output_file_explain(path, stream.cause, &stream.error);
    is_written = is_written && output_file_commit(&output, &stream.error);
    output_file_close(&output);
    return is_written ? 0 : fail_with(STATUS_BAD_INPUT, &stream.error);
}

static bool is_standard(const char *path) {
    return !path || !strcmp(path, "-");
}

/* Also where the shell has opened either end. */
static bool would_overwrite(const char *input, const char *output) {
    struct file_identity from = identity_of_file(is_standard(input) ? NULL : input, STDIN_FILENO);
    return from.is_regular &&
           is_same_identity(from, identity_of_file(is_standard(output) ? NULL : output, STDOUT_FILENO));
}

static int export_profile(const struct export_format *format, const struct export_request *request,
                          const char *input, const char *output) {
    if (would_overwrite(input, output)) {
        complain("the export would overwrite the capture, %s. Choose another name with -o.",
                 is_standard(output) ? input : output);
        return STATUS_BAD_INPUT;
    }
    handle_interruptions();
    return is_standard(output) ? export_to_standard_output(format, request)
                               : export_to_file(format, request, output);
}

static bool choose_table(const struct export_format *format, const char *name, struct export_request *request,
                         struct error *error) {
    if (!(format->traits & EXPORT_HAS_TABLES))
        return FAIL(error, "the %s format has no tables. --table goes with --format csv or sqlite.",
                    format->name);
    request->table = data_table_named(name, error);
    return request->table;
}

int command_export(int count, char **words) {
    struct error error;
    AUTO_OPTIONS options;
    if (!options_parse(count, words, OPTIONS_NAMES | OPTIONS_FILTER | OPTIONS_EXPORT, &options, &error))
        return fail_with(STATUS_BAD_INPUT, &error);
    if (options.wants_help)
        return print_help("export");
    struct opened_profile opened;
    struct export_request request = {&opened.profile};
    const struct export_format *format = export_format_named(options.format, &error);
    if (!format || (options.table && !choose_table(format, options.table, &request, &error)))
        return fail_with(STATUS_BAD_INPUT, &error);
    options.view.filter.lists_stage_calls = format->traits & EXPORT_HAS_STAGE_CALLS;
    int status = open_profile(&options, &opened);
    if (!status)
        status = export_profile(format, &request, opened.path, options.output_path);
    profile_deinit(&opened.profile);
    return status;
}
