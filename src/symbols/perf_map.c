#include "symbols/perf_map.h"

#include "base/encoding.h"
#include "symbols/demangle.h"

#include <ctype.h>

/* The map does not say when each function was there, so an address that was reused has several claims. */
struct claims {
    const char *latest, *earlier;
    bool has_more;
};

static bool read_hex(char **text, uint64_t *number) {
    *text += strspn(*text, " \t");
    if (!isxdigit((uint8_t) * *text))
        return false;
    *number = strtoull(*text, text, 16);
    return **text == ' ' || **text == '\t';
}

static void claim(struct claims *claims, const char *name) {
    if (claims->latest && !strcmp(claims->latest, name))
        return;
    claims->has_more |= claims->earlier && strcmp(claims->earlier, name) != 0;
    claims->earlier = claims->latest;
    claims->latest = name;
}

static bool read_line(char *line, const struct module_names *names, struct claims *claims) {
    for (size_t length = strlen(line); length && isspace((uint8_t)line[length - 1]);)
        line[--length] = 0;
    uint64_t start, size;
    if (!*line)
        return true;
    if (!read_hex(&line, &start) || !read_hex(&line, &size))
        return false;
    for (size_t i = start ? ARRAY_COUNT_AT_MOST(names->addresses, start - 1) : 0;
         i < names->addresses.count && names->addresses.items[i].address - start < size; i++)
        claim(&claims[i], line + strspn(line, " \t"));
    return true;
}

static char *claimed_name(const char *name) {
    return is_mangled(name) ? readable_name(name) : format_text("%.*s", MAX_NAME_LENGTH, name);
}

size_t perf_map_find_places(struct span map, struct module_names *names) {
    AUTO_FREE char *text = decode_text_file(map);
    AUTO_FREE struct claims *claims = NEW_ARRAY(struct claims, names->addresses.count);
    size_t unreadable_count = 0;
    for (char *rest = text, *line; (line = strsep(&rest, "\n"));)
        unreadable_count += !read_line(line, names, claims);
    for (size_t i = 0; i < names->addresses.count; i++) {
        if (!claims[i].latest)
            continue;
        AUTO_FREE char *latest = claimed_name(claims[i].latest);
        AUTO_FREE char *earlier = claims[i].earlier ? claimed_name(claims[i].earlier) : NULL;
        AUTO_FREE char *either = earlier ? either_name(latest, earlier, claims[i].has_more) : NULL;
        struct place place = {names_add_function(names, either ? either : latest, NULL, 0)};
        names->addresses.items[i].place = names_add_place(names, place);
    }
    return unreadable_count;
}
