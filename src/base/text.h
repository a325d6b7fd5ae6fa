/* Text that comes from programs: any bytes at all, which must stay mere text wherever they are shown. */
#pragma once
#include "base/buffer.h"

#define REPLACEMENT_CHARACTER 0xfffdU

static inline bool starts_with(const char *text, const char *prefix) {
    return !strncmp(text, prefix, strlen(prefix));
}

#define STARTS_WITH_ANY(text, ...) starts_with_any(text, (const char *const[]){__VA_ARGS__, NULL})
#define IS_ANY(text, ...) is_any(text, (const char *const[]){__VA_ARGS__, NULL})
bool starts_with_any(const char *text, const char *const *prefixes);
bool is_any(const char *text, const char *const *choices);

static inline bool ends_with(const char *text, const char *suffix) {
    size_t length = strlen(text), suffix_length = strlen(suffix);
    return length >= suffix_length && !strcmp(text + length - suffix_length, suffix);
}

/* Steps over one UTF-8 character. A byte that starts none gives REPLACEMENT_CHARACTER. */
uint32_t text_next_character(const char **text);
void text_put_character(struct buffer *buffer, uint32_t character);

/* Whether a terminal or an editor would act on it. */
bool text_is_control(uint32_t character);
/* Appends valid UTF-8 with nothing that a terminal would act on: such characters become '?'. */
void text_put_printable(struct buffer *buffer, const char *text);

char *text_hex(struct span bytes);
/* 1234567 as "1,234,567". */
struct grouped_number {
    char text[28];
};
struct grouped_number grouped(uint64_t number);
