/* Words for commands that a user may paste into a shell. */
#pragma once
#include "base/buffer.h"

/* Quotes the word unless a shell would take it as it is. */
void shell_put_word(struct buffer *command, const char *word);
/* All the words up to a NULL, for the caller to free. */
char *shell_command(char *const *words);
