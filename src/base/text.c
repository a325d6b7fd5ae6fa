#include "base/text.h"

#include <inttypes.h>
#include <stdio.h>

uint32_t text_next_character(const char **text) {
    static const uint32_t least_for_length[] = {0, 0, 0x80, 0x800, 0x10000};
    const uint8_t *bytes = (const uint8_t *)(*text)++;
    if (bytes[0] < 0x80)
        return bytes[0];
    int length = bytes[0] >= 0xf8   ? 0
                 : bytes[0] >= 0xf0 ? 4
                 : bytes[0] >= 0xe0 ? 3
                 : bytes[0] >= 0xc0 ? 2
                                    : 0;
    if (!length)
        return REPLACEMENT_CHARACTER;
    uint32_t character = bytes[0] & (0x7fU >> length);
    for (int i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return REPLACEMENT_CHARACTER;
        character = character << 6 | (bytes[i] & 0x3fU);
    }
    if (character < least_for_length[length] || character > 0x10ffff || character >> 11 == 0xd800 >> 11)
        return REPLACEMENT_CHARACTER;
    *text += length - 1;
    return character;
}

void text_put_character(struct buffer *buffer, uint32_t character) {
    static const uint8_t lead_for_extra[] = {0, 0xc0, 0xe0, 0xf0};
    int extra = character < 0x80 ? 0 : character < 0x800 ? 1 : character < 0x10000 ? 2 : 3;
    buffer_byte(buffer, (uint8_t)(lead_for_extra[extra] | character >> (6 * extra)));
    while (extra--)
        buffer_byte(buffer, 0x80 | (character >> (6 * extra) & 0x3f));
}

bool text_is_control(uint32_t character) {
    bool breaks_or_reorders =
        (character >= 0x2028 && character <= 0x202e) || (character >= 0x2066 && character <= 0x2069);
    return character < 0x20 || (character >= 0x7f && character < 0xa0) || breaks_or_reorders;
}

void text_put_printable(struct buffer *buffer, const char *text) {
    while (*text) {
        uint32_t character = text_next_character(&text);
        text_put_character(buffer, character == '\t' ? ' ' : text_is_control(character) ? '?' : character);
    }
}

char *text_hex(struct span bytes) {
    struct buffer hex = {0};
    for (size_t i = 0; i < bytes.size; i++)
        buffer_format(&hex, "%02x", bytes.bytes[i]);
    return buffer_release_text(&hex);
}

struct grouped_number grouped(uint64_t number) {
    char digits[24];
    int length = snprintf(digits, sizeof digits, "%" PRIu64, number);
    struct grouped_number result = {{0}};
    for (int i = 0, out = 0; i < length; i++) {
        if (i && (length - i) % 3 == 0)
            result.text[out++] = ',';
        result.text[out++] = digits[i];
    }
    return result;
}

bool starts_with_any(const char *text, const char *const *prefixes) {
    while (*prefixes && !starts_with(text, *prefixes))
        prefixes++;
    return *prefixes;
}

bool is_any(const char *text, const char *const *choices) {
    while (*choices && strcmp(text, *choices) != 0)
        choices++;
    return *choices;
}
