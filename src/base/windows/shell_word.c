#include "base/shell.h"

/* As the C library splits a command line. Backslashes are special only before a quote. */
void shell_put_word(struct buffer *command, const char *word) {
    bool is_quoted = !*word || strpbrk(word, " \t\n\v\"&|<>^()%!;'`$#{}");
    buffer_append(command, is_quoted ? "\"" : "");
    for (; *word; word++) {
        char after_backslashes = word[strspn(word, "\\")];
        if (is_quoted && (after_backslashes == '"' || !after_backslashes))
            buffer_byte(command, '\\');
        buffer_byte(command, (uint8_t)*word);
    }
    buffer_append(command, is_quoted ? "\"" : "");
}
