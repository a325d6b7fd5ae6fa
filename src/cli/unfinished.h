/* Removes a half-written output if a signal or a lack of memory ends the command. */
#pragma once
#include "base/output_file.h"

/* For a command with nothing to remove: a lack of memory is still explained. */
void handle_interruptions(void);
/* As output_file_open. No signal can come between making the file and arranging its removal. */
bool open_removable_output(const char *path, struct output_file *output, struct error *error);
