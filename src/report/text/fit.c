#include "report/text/fit.h"

#include "base/host.h"
#include "base/text.h"
#include "symbols/name_parts.h"

#define ELLIPSIS "…"

char *printable(const char *text) {
    struct buffer result = {0};
    text_put_printable(&result, text);
    return buffer_release_text(&result);
}

static size_t character_width(uint32_t character) {
    bool is_plain = character < 0x300 || (character >= 0x2020 && character < 0x2300) ||
                    (character >= 0x2500 && character < 0x25a0);
    return is_plain ? 1 : terminal_character_width(character);
}

size_t text_width(const char *text) {
    size_t width = 0;
    while (*text)
        width += character_width(text_next_character(&text));
    return width;
}

/* Keeps up to `start_width` columns from the start, and fills what room is left from the end. */
static char *cut(const char *text, size_t start_width, size_t width) {
    if (!width)
        return copy_text("");
    const char *start_end = text, *next = text;
    size_t used = 0;
    for (size_t each; *next && used + (each = character_width(text_next_character(&next))) <= start_width;) {
        used += each;
        start_end = next;
    }
    const char *rest = start_end;
    for (size_t left = text_width(rest);
         *rest && (left > width - 1 - start_width || start_width == width - 1);)
        left -= character_width(text_next_character(&rest));
    return format_text("%.*s" ELLIPSIS "%s", (int)(start_end - text), text, rest);
}

static char *fitted_name(const char *name, size_t width) {
    AUTO_FREE char *plain = name_with_templates_as(name, "<" ELLIPSIS ">");
    if (text_width(plain) <= width)
        return copy_text(plain);
    const char *rest = plain;
    for (const char *next; (next = name_past_scope(rest)); rest = next)
        if (text_width(next) < width)
            return format_text(ELLIPSIS "%s", next);
    AUTO_FREE char *shortest = format_text("%s%s", rest == plain ? "" : ELLIPSIS, rest);
    return cut(shortest, width ? (width - 1) / 2 : 0, width);
}

char *fitted(const char *text, enum fit fit, size_t width) {
    char *whole = printable(text);
    if (fit == FIT_NEVER || text_width(whole) <= width)
        return whole;
    char *result = fit == FIT_NAME ? fitted_name(whole, width)
                                   : cut(whole, fit == FIT_CUT_END && width ? width - 1 : 0, width);
    free(whole);
    return result;
}
