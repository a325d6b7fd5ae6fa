/* The text of the lines that the page names. The capture keeps only those, so the lines around them come from
 * the file, and only if that is no newer than the run and agrees with every kept line. */
#include "report/page/parts.h"
#include "symbols/source_lines.h"

#include <stdio.h>

enum { AROUND = 6, MOST_READ_LINES = 40000 };

struct kept_line {
    uint64_t key; /* its file and its number */
    const char *text;
};

struct source_file {
    const struct kept_line *first, *end;
    char *text;
    ARRAY(const char *) starts; /* of its lines, from line 1 */
};

uint32_t page_source_line(struct page_writer *writer, const char *file, uint32_t number, const char *text) {
    uint32_t id = strings_intern(&writer->files, file);
    if (id && number && text && *text && !writer->request->omits_source)
        map_put_pointer(&writer->kept_sources, key_pair(id, number), (void *)text);
    return id;
}

static bool agrees(const struct source_file *file) {
    for (const struct kept_line *kept = file->first; kept < file->end; kept++) {
        uint32_t number = (uint32_t)kept->key;
        AUTO_FREE char *text =
            number && number <= file->starts.count ? kept_source_line(file->starts.items[number - 1]) : NULL;
        if (!text || strcmp(text, kept->text) != 0)
            return false;
    }
    return true;
}

static bool read_file(const struct page_writer *writer, const char *path, struct source_file *file) {
    /* An import may not know when it ran. */
    uint64_t start_ns = GREATER(writer->profile->run.start_unix_ns, 1);
    file->text = read_unchanged_source(path, start_ns, writer->request->paths);
    for (char *rest = file->text, *line; rest && *rest && (line = strsep(&rest, "\n"));)
        ARRAY_PUSH(file->starts, line);
    return agrees(file);
}

static void put_line(struct json *json, uint64_t number, const char *text) {
    char key[24];
    snprintf(key, sizeof key, "%u", (unsigned)number);
    AUTO_FREE char *shown = copy_text_part(text, strnlen(text, 2 * (size_t)MAX_SOURCE_LINE_LENGTH));
    json_text(json, key, shown);
}

/* Returns how many lines it has read. */
static size_t put_lines(struct page_writer *writer, const char *path, struct source_file *file,
                        bool may_read) {
    size_t count = 0;
    uint64_t next = 1;
    bool is_whole = may_read && file->first < file->end && read_file(writer, path, file);
    for (const struct kept_line *kept = file->first; kept < file->end; kept++) {
        uint64_t number = (uint32_t)kept->key, last = LESSER(number + AROUND, file->starts.count);
        if (!is_whole)
            put_line(&writer->json, number, kept->text);
        for (next = GREATER(next, number - LESSER(number, AROUND)); is_whole && next <= last; next++, count++)
            put_line(&writer->json, next, file->starts.items[next - 1]);
    }
    return count;
}

void put_page_sources(struct page_writer *writer) {
    ARRAY(struct kept_line) kept = {0};
    ARRAY_RESERVE(kept, writer->kept_sources.count);
    for (size_t i = 0; i < writer->kept_sources.capacity; i++) {
        const struct map_slot *slot = &writer->kept_sources.slots[i];
        if (slot->value)
            ARRAY_PUSH(kept, (struct kept_line){slot->key, slot->pointer});
    }
    ARRAY_SORT(kept, compare_leading_keys);
    struct json *json = &writer->json;
    json_open(json, "files", '[');
    size_t read_count = 0, done = 0;
    for (uint32_t id = 0; id <= writer->files.texts.count; id++) {
        struct source_file file = {kept.items + done};
        done = ARRAY_COUNT_AT_MOST(kept, key_pair(id, UINT32_MAX));
        file.end = kept.items + done;
        const char *path = strings_text(&writer->files, id);
        json_open(json, NULL, '{');
        json_text(json, "path", path);
        json_open(json, "lines", '{');
        read_count += put_lines(writer, path, &file, read_count < MOST_READ_LINES);
        json_close(json, '}');
        json_close(json, '}');
        free(file.text);
        ARRAY_FREE(file.starts);
    }
    json_close(json, ']');
    ARRAY_FREE(kept);
}
