/* The text of --run. docs/comparing.md says how it is split. */
#pragma once
#include "compare/trials.h"

/* Fills in the words and the assignments. The error goes after the text. */
bool split_command(const char *text, struct contender *contender, struct error *error);
/* How long the NAME is, if the word starts with NAME=; else 0. */
static inline size_t assigned_name_length(const char *word) {
    size_t length = strspn(word, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789");
    return word[length] == '=' && !(*word >= '0' && *word <= '9') ? length : 0;
}
