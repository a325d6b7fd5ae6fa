/* The file that a recording goes to. */
#pragma once
#include "base/output_file.h"
#include "capture/writer.h"

/* Writes its header. `program_path` may be NULL. */
bool capture_output_open(const char *path, const char *program_path, struct output_file *output,
                         struct capture_writer *writer, struct error *error);
/* False, with the remedy, if any write has failed. */
bool capture_output_flush(const struct output_file *output, struct capture_writer *writer,
                          struct error *error);
