#include "base/encoding.h"

#include "base/text.h"

static uint32_t from_windows_1252(uint8_t byte) {
    static const char unlike_latin_1[] = "€?‚ƒ„…†‡ˆ‰Š‹Œ?Ž??‘’“”•–—˜™š›œ?žŸ";
    uint32_t character = byte;
    const char *next = unlike_latin_1;
    for (unsigned at = 0x80; at <= byte && byte < 0xa0; at++)
        character = text_next_character(&next);
    return character;
}

static uint32_t next_narrow(struct cursor *cursor) {
    if (*cursor->at < 0x80)
        return cursor_u8(cursor);
    char ahead[5] = "";
    memcpy(ahead, cursor->at, LESSER(cursor->left, 4));
    const char *next = ahead;
    uint32_t character = text_next_character(&next);
    cursor_take(cursor, (size_t)(next - ahead));
    return next - ahead == 1 ? from_windows_1252((uint8_t)ahead[0]) : character;
}

static uint32_t next_wide(struct cursor *cursor) {
    uint32_t first = cursor_u16(cursor);
    if (first < 0xd800 || first > 0xdfff)
        return first;
    struct cursor after = *cursor;
    uint32_t second = cursor_u16(&after);
    if (first >= 0xdc00 || second < 0xdc00 || second > 0xdfff)
        return REPLACEMENT_CHARACTER;
    *cursor = after;
    return 0x10000 + ((first & 0x3ff) << 10 | (second & 0x3ff));
}

char *decode_text_file(struct span bytes) {
    enum { ORDER_MARK = 0xfeff, SWAPPED_ORDER_MARK = 0xfffe };
    uint64_t mark = span_number(bytes, 0, sizeof(uint16_t));
    struct cursor cursor = cursor_in_order(bytes, mark == SWAPPED_ORDER_MARK);
    bool is_wide = mark == ORDER_MARK || mark == SWAPPED_ORDER_MARK;
    struct buffer text = {0};
    for (uint32_t last = 0, character; cursor.left; last = character) {
        character = is_wide ? next_wide(&cursor) : next_narrow(&cursor);
        if (character && character != ORDER_MARK && (character != '\n' || last != '\r'))
            text_put_character(&text, character == '\r' ? '\n' : character);
    }
    return buffer_release_text(&text);
}
