#include "compare/command_text.h"

#include "base/windows/command_line.h"

/* Outside quotes, except for variables. */
static bool needs_shell(const char *text) {
    bool is_quoted = false;
    for (const char *at = text; *at; is_quoted ^= *at++ == '"')
        if ((!is_quoted && strchr("|&<>", *at)) || (*at == '%' && strchr(at + 1, '%')))
            return true;
    return false;
}

bool split_command(const char *text, struct contender *contender, struct error *error) {
    if (needs_shell(text)) {
        const char *const words[] = {"cmd.exe", "/d", "/s", "/c", text};
        for (size_t i = 0; i < COUNT_OF(words); i++)
            ARRAY_PUSH(contender->words, copy_text(words[i]));
        return true;
    }
    for (char *word; (word = command_line_next(&text, false));)
        ARRAY_PUSH(*(!contender->words.count && assigned_name_length(word) ? &contender->assignments
                                                                           : &contender->words),
                   word);
    return contender->words.count ||
           FAIL(error, "names no program. Give one, as in --run \"program.exe input.png\".");
}
