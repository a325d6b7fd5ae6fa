#include "base/shell.h"

char *shell_command(char *const *words) {
    struct buffer command = {0};
    for (; *words; words++) {
        buffer_append(&command, command.count ? " " : "");
        shell_put_word(&command, *words);
    }
    return buffer_release_text(&command);
}
