#include "symbols/function_name.h"

#include "base/text.h"
#include "symbols/demangle.h"
#include "symbols/name_parts.h"

#include <ctype.h>

enum { LONGEST_COMPARED = 255 };

static bool is_in_word(char character) {
    return isalnum((unsigned char)character) || character == '_';
}

char *function_name_key(const char *name) {
    static const char *const unspelled[] = {"operator", "{", ".", " "};
    AUTO_FREE char *plain = name_with_templates_as(name, "");
    for (size_t i = 0; i < COUNT_OF(unspelled); i++) {
        char *found = strstr(plain, unspelled[i]);
        if (found && (!is_in_word(*found) || found == plain || !is_in_word(found[-1])))
            *found = 0;
    }
    size_t end = strlen(plain);
    while (end && !is_in_word(plain[end - 1]))
        end--;
    size_t start = end;
    while (start && is_in_word(plain[start - 1]))
        start--;
    plain[end] = 0;
    /* Mangling has short forms for these. */
    bool is_abbreviated =
        starts_with(name, "std") && (!start || strstr(plain + start, "string") ||
                                     strstr(plain + start, "stream") || !strcmp(plain + start, "allocator"));
    return copy_text(is_abbreviated ? "" : plain + start);
}

bool function_name_matches(const char *name, const char *readable) {
    if (!strcmp(name, readable))
        return true;
    AUTO_FREE char *plain = name_with_templates_as(readable, "");
    return !strcmp(name, plain);
}

/* Letters added, dropped, changed or swapped, whatever their case. */
static size_t edit_distance(const char *one, const char *other) {
    size_t length = strnlen(one, LONGEST_COMPARED), other_length = strnlen(other, LONGEST_COMPARED);
    uint16_t rows[3][LONGEST_COMPARED + 1];
    for (size_t i = 0; i <= length; i++) {
        uint16_t *row = rows[i % 3];
        const uint16_t *above = rows[(i + 2) % 3], *two_above = rows[(i + 1) % 3];
        for (size_t j = 0; j <= other_length; j++) {
            int best = (int)(i + j);
            if (i && j)
                best =
                    LESSER(LESSER(above[j], row[j - 1]) + 1,
                           above[j - 1] + (tolower((uint8_t)one[i - 1]) != tolower((uint8_t)other[j - 1])));
            if (i > 1 && j > 1 && one[i - 1] == other[j - 2] && one[i - 2] == other[j - 1])
                best = LESSER(best, two_above[j - 2] + 1);
            row[j] = (uint16_t)best;
        }
    }
    return rows[length % 3][other_length];
}

/* UINT64_MAX if the two words have too little to do with each other. */
static uint64_t word_distance(const char *key, const char *word) {
    size_t length = strlen(key), word_length = strlen(word), allowed = 1 + length / 5;
    size_t difference = GREATER(length, word_length) - LESSER(length, word_length);
    size_t distance = difference <= allowed ? edit_distance(key, word) : SIZE_MAX;
    if (distance <= allowed)
        return distance;
    bool is_part = LESSER(length, word_length) >= 4 && (strcasestr(word, key) || starts_with(key, word));
    return is_part ? allowed + 1 : UINT64_MAX;
}

/* Demangling every symbol would take seconds. Each word of a mangled name follows its length. */
static bool has_near_word(const char *key, const char *symbol) {
    for (const char *at = symbol; *(at += strcspn(at, "123456789"));) {
        char word[LONGEST_COMPARED + 1], *rest;
        size_t length = strtoul(at, &rest, 10);
        length = strnlen(rest, LESSER(length, LONGEST_COMPARED));
        memcpy(word, rest, length);
        word[length] = 0;
        if (word_distance(key, word) != UINT64_MAX)
            return true;
        at = rest + length;
    }
    return false;
}

void near_names_consider(struct near_names *near, const char *name, const char *key, const char *symbol) {
    if (is_mangled(symbol) && !has_near_word(key, symbol))
        return;
    AUTO_FREE char *readable = readable_name(symbol);
    AUTO_FREE char *plain = name_with_templates_as(readable, "");
    AUTO_FREE char *word = function_name_key(plain);
    uint64_t distance = word_distance(key, word);
    if (distance == UINT64_MAX || !strcmp(plain, name))
        return;
    distance = distance * (LONGEST_COMPARED + 1) + edit_distance(name, plain);
    size_t at = 0;
    for (; at < near->count && near->items[at].distance <= distance; at++)
        if (!strcmp(near->items[at].text, plain))
            return;
    if (at == COUNT_OF(near->items))
        return;
    if (near->count == COUNT_OF(near->items))
        free(near->items[--near->count].text);
    memmove(near->items + at + 1, near->items + at, (near->count++ - at) * sizeof *near->items);
    near->items[at] = (struct near_name){distance, copy_text(plain)};
}
