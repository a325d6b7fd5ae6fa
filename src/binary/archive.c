#include "binary/archive.h"

#include "base/file.h"
#include "base/text.h"

enum { END_SIZE = 22, END_MAGIC = 0x06054b50, ENTRY_SIZE = 46, ENTRY_MAGIC = 0x02014b50, HEADER_SIZE = 30 };

/* A comment may follow the record that says where it is. */
static struct span directory_of(struct span archive) {
    for (size_t back = END_SIZE; back <= LESSER(archive.size, END_SIZE + UINT16_MAX); back++)
        if (span_number(archive, archive.size - back, 4) == END_MAGIC)
            return span_from(archive, span_number(archive, archive.size - back + 16, 4));
    return (struct span){0};
}

static bool next_member(struct span archive, struct span *directory, struct archive_member *member) {
    struct span entry = *directory;
    if (span_number(entry, 0, 4) != ENTRY_MAGIC)
        return false;
    uint64_t name_size = span_number(entry, 28, 2), header = span_number(entry, 42, 4),
             start = header + HEADER_SIZE + span_number(archive, header + 26, 2) +
                     span_number(archive, header + 28, 2);
    bool is_stored = !span_number(entry, 10, 2);
    *member = (struct archive_member){span_part(entry, ENTRY_SIZE, name_size),
                                      span_part(archive, start, is_stored ? span_number(entry, 24, 4) : 0)};
    *directory =
        span_from(entry, ENTRY_SIZE + name_size + span_number(entry, 30, 2) + span_number(entry, 32, 2));
    return true;
}

bool archive_member_at(struct span archive, uint64_t offset, struct archive_member *member) {
    for (struct span directory = directory_of(archive); next_member(archive, &directory, member);)
        if (member->bytes.size &&
            offset - (uint64_t)(member->bytes.bytes - archive.bytes) < member->bytes.size)
            return true;
    return false;
}

bool archive_member_named(struct span archive, const char *name, struct archive_member *member) {
    for (struct span directory = directory_of(archive); next_member(archive, &directory, member);)
        if (member->bytes.size &&
            span_equal(member->name, (struct span){(const uint8_t *)name, strlen(name)}))
            return true;
    return false;
}

int open_file_or_member(const char *path) {
    int fd = open_regular(path);
    const char *separator = strstr(path, ARCHIVE_SEPARATOR);
    if (fd >= 0 || !separator)
        return fd;
    AUTO_FREE char *outer = copy_text_part(path, (size_t)(separator - path));
    AUTO_CLOSE int outer_fd = open_regular(outer);
    struct span archive = map_file(outer_fd);
    struct archive_member member;
    if (archive_member_named(archive, separator + strlen(ARCHIVE_SEPARATOR), &member))
        fd = memory_file(member.bytes);
    unmap_file(&archive);
    return fd;
}
