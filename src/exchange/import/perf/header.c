#include "exchange/import/perf/header.h"

#include "base/file.h"
#include "exchange/import/formats.h"

#include <unistd.h>

enum { MAGIC_SIZE = 8, PIPE_HEADER_SIZE = 16, SECTION_SIZE = 16 };
enum { LARGEST_TABLE = 64 << 20, LARGEST_ID_TABLE = 1 << 20 };
enum { FEATURE_HOST = 3, FEATURE_FOLDER = 24 };

struct section {
    uint64_t offset, size;
};

/* The magic is a 64-bit number, so a big-endian machine writes it backwards. */
static bool has_big_endian_magic(struct span start) {
    return !memcmp(start.bytes + 1, "ELIFREP", 7) || !memcmp(start.bytes, "ELIFFREP", MAGIC_SIZE);
}

bool is_perf_data(struct span start) {
    return start.size >= MAGIC_SIZE &&
           (!memcmp(start.bytes, "PERFILE", 7) || !memcmp(start.bytes, "PERFFILE", MAGIC_SIZE) ||
            has_big_endian_magic(start));
}

static struct section take_section(struct cursor *cursor) {
    struct section section = {cursor_u64(cursor)};
    section.size = cursor_u64(cursor);
    return section;
}

static bool read_section(const struct input *input, struct section section, size_t limit,
                         struct buffer *bytes) {
    bytes->count = 0;
    return section.size <= limit && section.offset <= INT64_MAX &&
           lseek(input->fd, (off_t)section.offset, SEEK_SET) >= 0 &&
           read_all(input->fd, (size_t)section.size, bytes) && bytes->count == section.size;
}

static bool read_sources(const struct input *input, struct section table, uint64_t entry_size,
                         struct perf_facts *facts) {
    AUTO_BUFFER entries = {0};
    AUTO_BUFFER ids = {0};
    if (entry_size <= SECTION_SIZE || !read_section(input, table, LARGEST_TABLE, &entries))
        return false;
    size_t id_bytes = 0; /* entries can share a table, so the size of the file does not bound this */
    for (struct cursor cursor = perf_cursor(facts, buffer_span(&entries)); cursor.left >= entry_size;) {
        struct span attributes = cursor_take(&cursor, entry_size - SECTION_SIZE);
        if (!read_section(input, take_section(&cursor), LARGEST_ID_TABLE, &ids) ||
            (id_bytes += ids.count) > LARGEST_TABLE ||
            !perf_facts_add_source(facts, attributes, buffer_span(&ids)))
            return false;
    }
    return facts->sources.count;
}

/* A table follows the data, with an entry for each bit. */
static bool read_features(const struct input *input, uint64_t table_offset, uint64_t bits,
                          struct perf_facts *facts) {
    AUTO_BUFFER table = {0};
    AUTO_BUFFER body = {0};
    if (!read_section(input,
                      (struct section){table_offset, SECTION_SIZE * (uint64_t)__builtin_popcountll(bits)},
                      LARGEST_TABLE, &table))
        return false;
    struct cursor cursor = perf_cursor(facts, buffer_span(&table));
    bool is_whole = true;
    for (; bits; bits &= bits - 1) {
        unsigned feature = (unsigned)__builtin_ctzll(bits);
        struct section section = take_section(&cursor);
        if (perf_feature_matters(feature))
            is_whole &= read_section(input, section, LARGEST_TABLE, &body) &&
                        perf_facts_add_feature(facts, feature, buffer_span(&body));
    }
    return is_whole;
}

static bool read_file_header(struct input *input, struct perf_facts *facts, struct perf_layout *layout,
                             struct error *error) {
    if (!input_make_seekable(input, error))
        return false;
    struct cursor cursor = perf_cursor(facts, span_from(buffer_span(&input->start), PIPE_HEADER_SIZE));
    uint64_t entry_size = cursor_u64(&cursor);
    struct section sources = take_section(&cursor), data = take_section(&cursor);
    cursor_take(&cursor, SECTION_SIZE); /* no longer used */
    uint64_t features = cursor_u64(&cursor);
    /* The bits are in words of the writer's size. Every file names its host, which tells that size. */
    if (facts->is_big_endian && !(features >> FEATURE_HOST & 1))
        features = features << 32 | features >> 32;
    if (entry_size > SECTION_SIZE && sources.size <= LARGEST_TABLE &&
        sources.size / entry_size > MAX_PERF_SOURCES)
        return FAIL(error, "lists more than the limit of %d events, or its header is damaged.",
                    MAX_PERF_SOURCES);
    if (cursor.failed || data.offset > INT64_MAX || !read_sources(input, sources, entry_size, facts))
        return FAIL(error, "is a perf.data whose header is damaged or cut short, so nothing in it can be "
                           "read. Copy it again.");
    if (features >> FEATURE_FOLDER & 1)
        return FAIL(error, "is part of a folder from perf record --threads, which is not supported. Record "
                           "without that option.");
    *layout = (struct perf_layout){false, data.offset, data.size ? data.size : UINT64_MAX, !data.size};
    layout->lacks_features = data.size && !read_features(input, data.offset + data.size, features, facts);
    input->start.count = 0;
    return lseek(input->fd, (off_t)data.offset, SEEK_SET) >= 0 ||
           FAIL(error, "is a perf.data whose header is damaged. Copy it again.");
}

bool perf_read_header(struct input *input, struct perf_facts *facts, struct perf_layout *layout,
                      struct error *error) {
    struct span start = buffer_span(&input->start);
    facts->is_big_endian = has_big_endian_magic(start);
    if (memcmp(start.bytes, facts->is_big_endian ? "2ELIFREP" : "PERFILE2", MAGIC_SIZE) != 0)
        return FAIL(
            error,
            "has another version of perf's format (%.8s), and this whyslow reads version 2 (PERFILE2).",
            (const char *)start.bytes);
    struct cursor cursor = perf_cursor(facts, span_from(start, MAGIC_SIZE));
    if (cursor_u64(&cursor) != PIPE_HEADER_SIZE)
        return read_file_header(input, facts, layout, error);
    *layout = (struct perf_layout){true, PIPE_HEADER_SIZE, UINT64_MAX};
    memmove(input->start.items, start.bytes + PIPE_HEADER_SIZE, input->start.count -= PIPE_HEADER_SIZE);
    return true;
}
