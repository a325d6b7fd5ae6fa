#include "exchange/import/import.h"

#include "base/file.h"
#include "base/shell.h"
#include "binary/gmon.h"
#include "exchange/import/formats.h"
#include "finish/finish.h"

#include <errno.h>
#include <unistd.h>

enum format { FORMAT_CAPTURE, FORMAT_PERF, FORMAT_GMON, FORMAT_CALLGRIND, FORMAT_FOLDED, FORMAT_UNKNOWN };

static enum format recognise(struct span start) {
    /* The reader of captures explains an empty file, and one that was copied as text. */
    if (!start.size || !memcmp(start.bytes, "\x89why", LESSER(start.size, 4)) ||
        (start.size > 8 && !memcmp(start.bytes + 1, "whyslow\n", 8)) ||
        (start.size > 8 && !memcmp(start.bytes + 1, "whyslow\r", 8)))
        return FORMAT_CAPTURE;
    if (is_perf_data(start))
        return FORMAT_PERF;
    if (is_gmon(start))
        return FORMAT_GMON;
    AUTO_FREE char *text = text_if_text(start);
    return !text                ? FORMAT_UNKNOWN
           : is_callgrind(text) ? FORMAT_CALLGRIND
           : is_folded(text)    ? FORMAT_FOLDED
                                : FORMAT_UNKNOWN;
}

static enum input_use use_of(struct span start) {
    enum format format = recognise(start);
    return format == FORMAT_UNKNOWN                            ? INPUT_UNUSED
           : format == FORMAT_CAPTURE || format == FORMAT_PERF ? INPUT_STREAMED
                                                               : INPUT_READ_WHOLE;
}

static bool check_format(enum format format, const struct import_options *options, struct error *error) {
    if (format == FORMAT_UNKNOWN)
        return FAIL(error,
                    "is not a whyslow capture, nor a perf.data, a gmon.out, folded stacks or a callgrind "
                    "file. `whyslow record -- PROGRAM` makes a capture.");
    if (options->binary && format != FORMAT_GMON)
        return FAIL(
            error, "is no gmon.out, so --binary does not apply. --symbols DIR finds the binaries of others.");
    return !options->unit || format == FORMAT_FOLDED ||
           FAIL(error, "has a unit of its own. --unit is only for folded stacks.");
}

static bool read_back(struct importer *importer, struct capture *capture, struct error *error) {
    capture_flush(&importer->writer);
    const struct chunk_writer *chunks = &importer->writer.chunks;
    if (chunks->failure)
        return FAIL(error, "cannot be converted: %s.", strerror(chunks->failure));
    lseek(chunks->fd, 0, SEEK_SET);
    if (!capture_read(chunks->fd, CAPTURE_USUAL, capture, error))
        return false;
    finish_capture(capture, &importer->paths);
    capture->is_closed = true;
    return true;
}

static bool encode(struct importer *importer, const struct capture *capture, struct buffer *encoded,
                   struct error *error) {
    ARRAY_EACH (module, capture->modules)
        if (module->has_names && module->record.kind != MODULE_UNREADABLE &&
            module->record.kind != MODULE_LISTED)
            importer_write_names(importer, &module->names);
    capture_close(&importer->writer);
    const struct chunk_writer *chunks = &importer->writer.chunks;
    lseek(chunks->fd, 0, SEEK_SET);
    return (!chunks->failure && read_all(chunks->fd, SIZE_MAX, encoded)) ||
           FAIL(error, "cannot be converted: %s.", strerror(chunks->failure ? chunks->failure : errno));
}

static bool convert(enum format format, struct importer *importer, struct capture *capture,
                    struct buffer *encoded, struct error *error) {
    static bool (*const readers[])(struct importer *,
                                   struct error *) = {[FORMAT_PERF] = import_perf_data,
                                                      [FORMAT_GMON] = import_gmon,
                                                      [FORMAT_CALLGRIND] = import_callgrind,
                                                      [FORMAT_FOLDED] = import_folded};
    if (importer->input->is_cut)
        capture_write_note(&importer->writer, NOTE_CUT_SHORT,
                           "Its gzip stream is cut short or damaged, so this is only the part that could be "
                           "unpacked, and that may be wrong. Copy it again.");
    if (!readers[format](importer, error))
        return false;
    importer_end(importer);
    if (!read_back(importer, capture, error))
        return false;
    if (!encoded || encode(importer, capture, encoded, error))
        return true;
    capture_deinit(capture);
    return false;
}

static bool read_input(struct input *input, const struct import_options *options,
                       const struct search_paths *paths, struct capture *capture, struct buffer *encoded,
                       bool copies_capture, struct error *error) {
    enum format format = recognise(buffer_span(&input->start));
    if (!check_format(format, options, error))
        return false;
    if (format == FORMAT_CAPTURE && copies_capture) {
        if (!input_read_whole(input, error))
            return false;
        *encoded = input->start;
        input->start = (struct buffer){0};
        return capture_decode(buffer_span(encoded), capture, error);
    }
    if (format == FORMAT_CAPTURE) {
        if (encoded)
            return FAIL(error, input->start.count ? "is a whyslow capture already." : "is empty.");
        if (!capture_read_rest(buffer_span(&input->start), input->fd, CAPTURE_USUAL, capture, error))
            return false;
        finish_capture(capture, paths);
        return true;
    }
    struct importer importer;
    importer_init(input, options, paths, &importer);
    bool is_converted = convert(format, &importer, capture, encoded, error);
    importer_deinit(&importer);
    return is_converted;
}

static bool read_path(const char *path, const struct import_options *options,
                      const struct search_paths *paths, struct capture *capture, struct buffer *encoded,
                      bool copies_capture, struct error *error) {
    struct input input;
    if (!input_open(path, &input))
        return FAIL(error, "cannot open %s: %s.%s", path, strerror(errno),
                    errno == ENOENT && !encoded ? " `whyslow record -- PROGRAM` makes a capture." : "");
    bool is_read = input_begin(&input, use_of, error) &&
                   read_input(&input, options, paths, capture, encoded, copies_capture, error);
    input_close(&input);
    return is_read || FAIL(error, "%s %s", path, error->message);
}

bool load_any_profile(const char *path, const struct import_options *options,
                      const struct search_paths *paths, struct capture *capture, struct error *error) {
    return read_path(path, options, paths, capture, NULL, false, error);
}

void put_import_options(const struct import_options *options, struct buffer *command) {
    if (options->binary || options->unit) {
        buffer_append(command, options->binary ? " --binary " : " --unit ");
        shell_put_word(command, options->binary ? options->binary : options->unit);
    }
}

bool import_profile(const char *path, const struct import_options *options, const struct search_paths *paths,
                    struct capture *capture, struct buffer *encoded, struct error *error) {
    return read_path(path, options, paths, capture, encoded, false, error);
}

bool encode_any_profile(const char *path, const struct import_options *options,
                        const struct search_paths *paths, struct capture *capture, struct buffer *encoded,
                        struct error *error) {
    return read_path(path, options, paths, capture, encoded, true, error);
}
