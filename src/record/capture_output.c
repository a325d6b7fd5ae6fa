#include "record/capture_output.h"

#include "base/file.h"

bool capture_output_open(const char *path, const char *program_path, struct output_file *output,
                         struct capture_writer *writer, struct error *error) {
    if (program_path && is_same_file(path, program_path))
        return FAIL(error, "the capture would overwrite the program, %s. Choose another name with -o FILE.",
                    path);
    if (!output_file_open(path, output, error))
        return false;
    capture_writer_init(output->fd, writer);
    return capture_output_flush(output, writer, error);
}

bool capture_output_flush(const struct output_file *output, struct capture_writer *writer,
                          struct error *error) {
    capture_flush(writer);
    if (writer->chunks.failure)
        output_file_explain(output->path, writer->chunks.failure, error);
    return !writer->chunks.failure;
}
