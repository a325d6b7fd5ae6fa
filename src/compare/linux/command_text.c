#include "compare/command_text.h"

#define BLANKS " \t\r"

struct splitter {
    const char *at;
    bool needs_shell, is_unclosed;
};

static void read_quoted(struct splitter *splitter, char quote, struct buffer *word) {
    for (; *splitter->at && *splitter->at != quote; splitter->at++) {
        const char *at = splitter->at;
        if (quote == '"' && *at == '\\' && at[1] && strchr("\"\\$`", at[1]))
            splitter->at++;
        else
            splitter->needs_shell |= quote == '"' && strchr("$`\n", *at);
        buffer_byte(word, (uint8_t)*splitter->at);
    }
    splitter->is_unclosed = !*splitter->at;
    splitter->at += !splitter->is_unclosed;
}

static char *read_word(struct splitter *splitter) {
    struct buffer word = {0};
    splitter->needs_shell |= *splitter->at == '~' || *splitter->at == '#';
    while (*splitter->at && !strchr(BLANKS, *splitter->at)) {
        char next = *splitter->at++;
        if (next == '\'' || next == '"') {
            read_quoted(splitter, next, &word);
        } else if (next == '\\' && *splitter->at && *splitter->at != '\n') {
            buffer_byte(&word, (uint8_t)*splitter->at++);
        } else {
            splitter->needs_shell |= strchr("|&;<>()$`*?[\n", next) != NULL;
            buffer_byte(&word, (uint8_t)next);
        }
    }
    return buffer_release_text(&word);
}

bool split_command(const char *text, struct contender *contender, struct error *error) {
    struct splitter splitter = {text};
    struct contender split = {0};
    while (*(splitter.at += strspn(splitter.at, BLANKS))) {
        struct words *words =
            !split.words.count && assigned_name_length(splitter.at) ? &split.assignments : &split.words;
        ARRAY_PUSH(*words, read_word(&splitter));
    }
    if (splitter.needs_shell) {
        ARRAY_PUSH(contender->words, copy_text("/bin/sh"));
        ARRAY_PUSH(contender->words, copy_text("-c"));
        ARRAY_PUSH(contender->words, copy_text(text));
        contender_deinit(&split);
        return true;
    }
    contender->words = split.words;
    contender->assignments = split.assignments;
    if (splitter.is_unclosed)
        return FAIL(error, "has a quote that is never closed.");
    return split.words.count || FAIL(error, "names no program. Give one, as in --run './program input.png'.");
}
