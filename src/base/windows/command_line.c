#include "base/windows/command_line.h"

#include "base/buffer.h"
#include "base/windows/win32.h"

#define BLANKS " \t"

char *command_line_next(const char **line, bool is_program) {
    const char *at = *line + strspn(*line, BLANKS);
    if (!*at)
        return NULL;
    struct buffer word = {0};
    for (bool is_quoted = false; *at && (is_quoted || !strchr(BLANKS, *at));) {
        size_t backslashes = is_program ? 0 : strspn(at, "\\");
        if (backslashes) {
            bool precede_quote = at[backslashes] == '"', escape_it = precede_quote && backslashes % 2;
            buffer_bytes(&word, at, precede_quote ? backslashes / 2 : backslashes);
            buffer_append(&word, escape_it ? "\"" : "");
            at += backslashes + escape_it;
        } else if (*at != '"') {
            buffer_byte(&word, (uint8_t)*at++);
        } else if (is_quoted && at[1] == '"' && !is_program) {
            buffer_byte(&word, '"');
            at += 2;
        } else {
            is_quoted = !is_quoted;
            at++;
        }
    }
    *line = at;
    return buffer_release_text(&word);
}

char *own_command_line_end(size_t count) {
    AUTO_FREE char *line = narrow_text(GetCommandLineW());
    ARRAY(const char *) starts = {0};
    for (const char *at = line; *(at += strspn(at, BLANKS));) {
        ARRAY_PUSH(starts, at);
        free(command_line_next(&at, starts.count == 1));
    }
    char *end = copy_text(count && count <= starts.count ? starts.items[starts.count - count] : "");
    ARRAY_FREE(starts);
    return end;
}
