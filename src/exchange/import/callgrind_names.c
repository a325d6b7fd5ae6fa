#include "exchange/import/callgrind_names.h"

#include "base/text.h"

#include <ctype.h>

#define UNKNOWN "???"
/* Each line of costs looks its paths up, so their length multiplies the time. */
enum { LONGEST_PATH = 4096 };

/* A name can be long, and belong to any number of functions, so it is gone through once. */
struct parsed_name {
    const char *shown;
    uint32_t spelling; /* a hash of it without its level or context; odd */
    bool has_level;
};

static const char *text_of(const struct callgrind_names *names, uint32_t id) {
    return strings_text(&names->code.importer->texts, id);
}

bool callgrind_read_name(struct callgrind_names *names, enum name_kind kind, const char *text, uint32_t *id) {
    struct strings *texts = &names->code.importer->texts;
    char *end = NULL;
    uint64_t number = text[0] == '(' && isdigit((uint8_t)text[1]) ? strtoull(text + 1, &end, 10) : 0;
    bool is_abbreviated = end && *end == ')';
    if (is_abbreviated)
        text = end + 1 + strspn(end + 1, " \t");
    if (is_abbreviated && !*text) {
        uint32_t known = map_id(&names->abbreviations[kind], number);
        *id = known ? known - 1 : strings_intern(texts, UNKNOWN);
        return known;
    }
    size_t length = strlen(text);
    *id = strings_intern(texts, kind == NAME_FUNCTION ? text : text + length - LESSER(length, LONGEST_PATH));
    if (is_abbreviated)
        map_put_id(&names->abbreviations[kind], number, *id + 1);
    return true;
}

/* name'2 is a level of recursion, and name'caller a context. Rust's lifetimes come after a sign or a blank.
 */
static size_t plain_length(const char *name) {
    for (const char *mark = name; *mark && (mark = strchr(mark + 1, '\''));)
        if (!strchr("&< ", mark[-1]))
            return (size_t)(mark - name);
    return strlen(name);
}

static struct parsed_name parse_name(struct importer *importer, const char *name) {
    size_t length = plain_length(name);
    AUTO_FREE char *plain = copy_text_part(name, length);
    AUTO_FREE char *shown = listed_name(*plain && strcmp(plain, UNKNOWN) != 0 ? plain : "[unknown]");
    return (struct parsed_name){importer_text(importer, shown), (uint32_t)hash_bytes(0, name, length) | 1,
                                name[length] && isdigit((uint8_t)name[length + 1])};
}

uint32_t callgrind_function(struct callgrind_names *names, struct function_key key) {
    uint32_t id =
        map_intern(&names->function_ids, names->functions.items, names->functions.count, &key, sizeof key);
    if (id <= names->functions.count)
        return id;
    ARRAY_PUSH(names->functions, key);
    ARRAY_EXTEND(names->parsed, key.name + (size_t)1);
    if (!names->parsed.items[key.name].shown)
        names->parsed.items[key.name] = parse_name(names->code.importer, text_of(names, key.name));
    return id;
}

static const char *known_path(const struct callgrind_names *names, uint32_t id) {
    return strcmp(text_of(names, id), UNKNOWN) ? text_of(names, id) : "";
}

uint32_t callgrind_frame(struct callgrind_names *names, uint32_t function, uint32_t file, uint64_t line) {
    struct function_key key = names->functions.items[function - 1];
    const char *name = names->parsed.items[key.name].shown;
    return listed_frame(
        &names->code, (struct listed_place){known_path(names, key.object), name, known_path(names, key.file),
                                            known_path(names, file), line <= INT32_MAX ? (uint32_t)line : 0,
                                            starts_with(name, "0x")});
}

bool callgrind_find_outermost_frames(struct callgrind_names *names, struct map *frames) {
    enum { OVERLOADED = 2 };  /* no spelling is even */
    AUTO_MAP spellings = {0}; /* by frame */
    bool tells_levels = false;
    for (uint32_t id = 1; id <= names->functions.count; id++) {
        struct parsed_name name = names->parsed.items[names->functions.items[id - 1].name];
        tells_levels |= name.has_level;
        if (name.has_level)
            continue;
        uint32_t frame = callgrind_frame(names, id, 0, 0), earlier = map_id(&spellings, frame);
        map_put_id(&spellings, frame, earlier && earlier != name.spelling ? OVERLOADED : name.spelling);
        map_put_id(frames, id, frame);
    }
    for (uint32_t id = 1; id <= names->functions.count; id++)
        if (map_id(&spellings, map_id(frames, id)) == OVERLOADED)
            map_remove(frames, id);
    return tells_levels;
}

void callgrind_names_deinit(struct callgrind_names *names) {
    listed_code_deinit(&names->code);
    for (int kind = 0; kind < NAME_KIND_COUNT; kind++)
        map_deinit(&names->abbreviations[kind]);
    ARRAY_FREE(names->functions);
    map_deinit(&names->function_ids);
    ARRAY_FREE(names->parsed);
}
