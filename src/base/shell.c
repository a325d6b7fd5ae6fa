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

char *shell_command(char *const *words) {
    struct buffer command = {0};
    for (; *words; words++) {
        buffer_append(&command, command.count ? " " : "");
        shell_put_word(&command, *words);
    }
    return buffer_release_text(&command);
}
