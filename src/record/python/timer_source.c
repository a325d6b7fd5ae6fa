#include "record/python/timer_source.h"

#include "base/map.h"
#include "base/text.h"

#include <ctype.h>

#define READING "getTickCount()"
enum { FARTHEST_USE = 300 };

static bool is_in_name(char letter) {
    return isalnum((unsigned char)letter) || letter == '_' || letter == '.' || letter & 0x80;
}

/* With no comment, no spaces around operators, and one space elsewhere. */
static char *plain_line(const char *line) {
    char *plain = copy_text_part(line, strcspn(line, "#\n")), *out = plain;
    for (const char *at = plain; *at; at++)
        if (!isspace((unsigned char)*at) || (out > plain && is_in_name(out[-1]) && is_in_name(at[1])))
            *out++ = *at;
    *out = 0;
    return plain;
}

static size_t name_length(const char *text) {
    size_t length = 0;
    while (is_in_name(text[length]))
        length++;
    return length;
}

static void add_variable(uint64_t *list, const char *name) {
    size_t length = name_length(name), at = 0;
    if (!length || isdigit((unsigned char)*name) || name[length] == '(' || name[length] == '[')
        return;
    uint64_t variable = (hash_bytes(0, name, length) | 2) & ~(uint64_t)1;
    variable |= memchr(name, '.', length) != NULL;
    while (at < MOST_VARIABLES && list[at] && list[at] != variable)
        at++;
    if (at < MOST_VARIABLES)
        list[at] = variable;
}

/* Each B of `operand-B`. An operand that ends with a call may have any module before it. */
static void add_subtracted(const char *plain, const char *operand, struct timer_use *use) {
    size_t length = strlen(operand);
    for (const char *at = plain; (at = strstr(at, operand)); at += length)
        if (at[length] == '-' && (at == plain || !is_in_name(at[-1]) || operand[length - 1] == ')'))
            add_variable(use->subtracted, at + length + 1);
}

/* What follows `NAME=`, or NULL. */
static const char *assigned_value(const char *plain) {
    size_t length = name_length(plain);
    return length && plain[length] == '=' && plain[length + 1] != '=' ? plain + length + 1 : NULL;
}

static const char *next_line(const char *line) {
    line = strchr(line, '\n');
    return line ? line + 1 : NULL;
}

/* A local variable is followed to the end of its function, or until it is given another value. */
static void follow_variable(const char *source, const char *line, const char *name, struct timer_use *use) {
    bool is_attribute = strchr(name, '.');
    size_t indent = strspn(line, " \t"), count = 0;
    for (const char *at = is_attribute ? source : next_line(line); at; at = next_line(at)) {
        AUTO_FREE char *plain = plain_line(at);
        bool leaves = strspn(at, " \t") < indent && STARTS_WITH_ANY(plain, "def ", "async def ", "class ");
        if (!is_attribute && (leaves || ++count > FARTHEST_USE))
            return;
        add_subtracted(plain, name, use);
        const char *value = assigned_value(plain);
        if (value && !strcmp(value, name))
            add_variable(use->kept_in, plain);
        else if (value && !is_attribute && value == plain + strlen(name) + 1 && starts_with(plain, name))
            return;
    }
}

struct timer_use find_timer_use(const char *source, uint32_t line) {
    struct timer_use use = {{0}};
    const char *at = source;
    while (at && --line)
        at = next_line(at);
    AUTO_FREE char *plain = at ? plain_line(at) : NULL;
    const char *reading = plain ? strstr(plain, READING) : NULL;
    if (!reading || strstr(reading + 1, READING))
        return use;
    add_subtracted(plain, READING, &use);
    const char *value = assigned_value(plain);
    if (value && ends_with(value, READING) && !strcmp(value + name_length(value), "()")) {
        AUTO_FREE char *name = copy_text_part(plain, name_length(plain));
        add_variable(use.kept_in, name);
        follow_variable(source, at, name, &use);
    }
    return use;
}
