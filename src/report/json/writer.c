#include "report/json/writer.h"

#include "base/text.h"

#include <inttypes.h>
#include <math.h>

/* Deeper values share their line, so that each row of an array is one. */
enum { DEEPEST_LINE = 2 };

static void put_string(struct buffer *out, const char *text) {
    buffer_byte(out, '"');
    while (*text) {
        uint32_t character = text_next_character(&text);
        if (character == '"' || character == '\\')
            buffer_format(out, "\\%c", (char)character);
        else if (text_is_control(character))
            buffer_format(out, "\\u%04" PRIx32, character);
        else
            text_put_character(out, character);
    }
    buffer_byte(out, '"');
}

static void start_value(struct json *json, const char *key) {
    if (json->needs_comma)
        buffer_append(json->text, json->depth > DEEPEST_LINE ? ", " : ",");
    if (json->depth && json->depth <= DEEPEST_LINE)
        buffer_format(json->text, "\n%*s", 2 * json->depth, "");
    if (key) {
        put_string(json->text, key);
        buffer_append(json->text, ": ");
    }
    json->needs_comma = true;
}

void json_open(struct json *json, const char *key, char bracket) {
    start_value(json, key);
    buffer_byte(json->text, (uint8_t)bracket);
    json->depth++;
    json->needs_comma = false;
}

void json_close(struct json *json, char bracket) {
    if (--json->depth < DEEPEST_LINE && json->needs_comma)
        buffer_format(json->text, "\n%*s", 2 * json->depth, "");
    buffer_format(json->text, json->depth ? "%c" : "%c\n", bracket);
    json->needs_comma = true;
}

void json_null(struct json *json, const char *key) {
    start_value(json, key);
    buffer_append(json->text, "null");
}

void json_text(struct json *json, const char *key, const char *text) {
    if (!text) {
        json_null(json, key);
        return;
    }
    start_value(json, key);
    put_string(json->text, text);
}

void json_owned_text(struct json *json, const char *key, char *text) {
    json_text(json, key, text);
    free(text);
}

void json_number(struct json *json, const char *key, double number) {
    if (!isfinite(number)) {
        json_null(json, key);
        return;
    }
    start_value(json, key);
    buffer_format(json->text, number == floor(number) && fabs(number) < 1e18 ? "%.0f" : "%.9g", number);
}

void json_count(struct json *json, const char *key, uint64_t count) {
    json_fixed(json, key, count, 0);
}

void json_fixed(struct json *json, const char *key, uint64_t units, int decimals) {
    for (; decimals && !(units % 10); decimals--)
        units /= 10;
    char text[48], *end = text + sizeof text, *start = end;
    for (int digits = 0; units || digits <= decimals; digits++, units /= 10) {
        if (digits && digits == decimals)
            *--start = '.';
        *--start = (char)('0' + units % 10);
    }
    start_value(json, key);
    buffer_bytes(json->text, start, (size_t)(end - start));
}

void json_bool(struct json *json, const char *key, bool value) {
    start_value(json, key);
    buffer_append(json->text, value ? "true" : "false");
}
