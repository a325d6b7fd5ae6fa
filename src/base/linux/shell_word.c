#include "base/shell.h"

void shell_put_word(struct buffer *command, const char *word) {
    static const char harmless[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=:,./@%";
    if (*word && !word[strspn(word, harmless)]) {
        buffer_append(command, word);
        return;
    }
    buffer_byte(command, '\'');
    for (; *word; word++) {
        if (*word == '\'')
            buffer_append(command, "'\\''");
        else
            buffer_byte(command, (uint8_t)*word);
    }
    buffer_byte(command, '\'');
}
