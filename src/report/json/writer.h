/* Writes JSON. Each value takes its key, which is NULL inside an array and at the top. */
#pragma once
#include "base/buffer.h"

struct json {
    struct buffer *text;
    int depth;
    bool needs_comma;
};

/* `bracket` is one of { [ to open, and one of } ] to close. */
void json_open(struct json *json, const char *key, char bracket);
void json_close(struct json *json, char bracket);

/* Any bytes become valid UTF-8. NULL is null. */
void json_text(struct json *json, const char *key, const char *text);
/* The same, and frees it. */
void json_owned_text(struct json *json, const char *key, char *text);
/* What is not finite is null. */
void json_number(struct json *json, const char *key, double number);
void json_count(struct json *json, const char *key, uint64_t count);
/* Exactly `units` ÷ 10^`decimals`, for times that json_number would round. */
void json_fixed(struct json *json, const char *key, uint64_t units, int decimals);
void json_bool(struct json *json, const char *key, bool value);
void json_null(struct json *json, const char *key);
