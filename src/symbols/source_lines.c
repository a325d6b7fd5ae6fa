#include "symbols/source_lines.h"

#include "base/encoding.h"
#include "base/file.h"
#include "symbols/source_code.h"

/* Tries each ending of the path, longest first: the tree may have been anywhere when it was compiled. */
static char *find_in_folders(const char *path, const struct search_paths *paths) {
    for (const char *ending = *path ? path : NULL; ending; ending = strchr(ending + 1, '/')) {
        ARRAY_EACH (folder, paths->source_folders) {
            AUTO_FREE char *candidate = format_text("%s/%s", *folder, ending);
            AUTO_CLOSE int fd = open_regular(candidate);
            if (fd >= 0)
                return realpath(candidate, NULL);
        }
    }
    return NULL;
}

/* How many whole parts two paths end with alike. */
static size_t likeness(const char *one, const char *other) {
    size_t parts = 0, i = strlen(one), j = strlen(other);
    for (; i && j && one[i - 1] == other[j - 1]; i--, j--)
        parts += one[i - 1] == '/';
    return parts + ((!i && (!j || other[j - 1] == '/')) || (!j && one[i - 1] == '/'));
}

/* Whether another of the module's files leads to `found` too, and is at least as like it. */
static bool has_rival(const char *path, const char *found, const struct search_paths *paths,
                      const struct module_names *names) {
    AUTO_MAP tried = {0};
    ARRAY_EACH (place, names->places) {
        const char *other = names_text(names, place->file);
        if (map_id(&tried, place->file) || strcmp(path_name(other), path_name(path)) != 0 ||
            !strcmp(other, path))
            continue;
        map_put_id(&tried, place->file, 1);
        AUTO_FREE char *other_found = find_in_folders(other, paths);
        if (other_found && !strcmp(other_found, found) && likeness(other, found) >= likeness(path, found))
            return true;
    }
    return false;
}

static bool is_newer(int fd, const struct module_record *module) {
    return module->modified_unix_ns && file_modified_ns(fd) > module->modified_unix_ns;
}

static int open_source(const char *path, const struct module_record *module, const struct search_paths *paths,
                       struct module_names *names) {
    int fd = path_is_absolute(path) && may_reach(paths, path) ? open_source_code(path) : -1;
    if (fd >= 0 && !is_newer(fd, module))
        return fd;
    bool is_stale = fd >= 0;
    close_fd(&fd);
    AUTO_FREE char *found = find_in_folders(path, paths);
    if (found && !has_rival(path, found, paths, names))
        return open_source_code(found);
    if (is_stale && !names->problem) {
        AUTO_FREE char *problem = module->kind == MODULE_PYTHON
                                      ? format_text("%s has changed since it was run, so its text is not "
                                                    "shown. Vouch for it with --source DIR.",
                                                    path)
                                      : format_text("%s is newer than %s, so its text is not shown. Rebuild, "
                                                    "or vouch for it with --source DIR.",
                                                    path, path_name(module->path));
        names->problem = strings_intern(&names->strings, problem);
    }
    return -1;
}

static char *read_source(const char *path, const struct module_record *module,
                         const struct search_paths *paths, struct module_names *names) {
    AUTO_CLOSE int fd = open_source(path, module, paths, names);
    AUTO_BUFFER contents = {0};
    return fd >= 0 && read_all(fd, MAX_SOURCE_FILE_SIZE, &contents) ? decode_text_file(buffer_span(&contents))
                                                                    : NULL;
}

char *read_unchanged_source(const char *path, uint64_t since_unix_ns, const struct search_paths *paths) {
    struct module_record run = {.path = "", .modified_unix_ns = since_unix_ns};
    struct module_names unused = {0};
    char *text = read_source(path, &run, paths, &unused);
    module_names_deinit(&unused);
    return text;
}

char *kept_source_line(const char *line) {
    line += strspn(line, " \t");
    size_t length = LESSER(strcspn(line, "\n"), MAX_SOURCE_LINE_LENGTH);
    while (length &&
           (((uint8_t)line[length] & 0xc0) == 0x80 || line[length - 1] == ' ' || line[length - 1] == '\t'))
        length--;
    return copy_text_part(line, length);
}

static uint32_t intern_line(struct module_names *names, const char *line) {
    AUTO_FREE char *text = kept_source_line(line);
    return strings_intern(&names->strings, text);
}

static bool is_listed(const struct module_names *names, uint64_t address) {
    size_t before = ARRAY_COUNT_AT_MOST(names->listings, address);
    return before &&
           address - names->listings.items[before - 1].address < names->listings.items[before - 1].size;
}

void add_source_lines(const struct module_record *module, const struct search_paths *paths,
                      struct module_names *names) {
    AUTO_MAP known = {0};
    ARRAY_EACH (line, names->source_lines)
        map_put_id(&known, key_pair(line->file, line->line), 1);
    ARRAY(uint64_t) missing = {0};
    ARRAY_EACH (named, names->addresses) {
        for (uint32_t id = named->place; id; id = names->places.items[id - 1].inlined_at) {
            const struct place *place = &names->places.items[id - 1];
            for (uint32_t back = 0; back < LESSER(place->line, is_listed(names, named->address) ? 3 : 1);
                 back++) {
                uint64_t key = key_pair(place->file, place->line - back);
                if (!map_id(&known, key))
                    ARRAY_PUSH(missing, key);
                map_put_id(&known, key, 1);
            }
        }
    }
    ARRAY_SORT(missing, compare_leading_keys);

    AUTO_FREE char *text = NULL;
    const char *at = NULL;
    uint32_t open_file = 0, number = 0;
    ARRAY_EACH (key, missing) {
        uint32_t file = (uint32_t)(*key >> 32), line = (uint32_t)*key;
        if (file != open_file) {
            free(text);
            at = text = read_source(names_text(names, file), module, paths, names);
            open_file = file;
            number = 1;
        }
        for (; at && number < line; number++)
            if ((at = strchr(at, '\n')))
                at++;
        if (at)
            ARRAY_PUSH(names->source_lines, (struct source_line){file, line, intern_line(names, at)});
    }
    ARRAY_FREE(missing);
}
