/* On Windows a program gets one line of text, and splits it itself. These are the C library's rules. */
#pragma once
#include "base/memory.h"

/* Steps over one word, which is for the caller to free. NULL at the end. In a program's name, which comes
 * first, backslashes are never special. */
char *command_line_next(const char **line, bool is_program);

/* The last so many words of whyslow's own line, as they were typed. The caller frees them. */
char *own_command_line_end(size_t count);
