#include "binary/gmon.h"

enum { SPARE_SIZE = 12, UNIT_NAME_SIZE = 16, BIN_SIZE = 2 };
enum { TAG_HISTOGRAM, TAG_ARC, TAG_BLOCK_COUNTS };

static bool read_histogram(struct cursor *cursor, unsigned word_size, struct gmon *gmon) {
    struct gmon_histogram histogram = {cursor_unsigned(cursor, word_size)};
    histogram.high_address = cursor_unsigned(cursor, word_size);
    histogram.bin_count = cursor_u32(cursor);
    histogram.rate_hz = cursor_u32(cursor);
    cursor_take(cursor, UNIT_NAME_SIZE);
    if (cursor->failed || histogram.low_address >= histogram.high_address)
        return false;
    uint64_t size = (uint64_t)histogram.bin_count * BIN_SIZE;
    histogram.bins = (struct span){cursor->at, (size_t)LESSER(size, cursor->left)};
    cursor_take(cursor, size);
    ARRAY_PUSH(gmon->histograms, histogram);
    return true;
}

static bool read_record(struct cursor *cursor, unsigned word_size, struct gmon *gmon) {
    uint8_t tag = cursor_u8(cursor);
    if (tag == TAG_HISTOGRAM)
        return read_histogram(cursor, word_size, gmon);
    if (tag == TAG_BLOCK_COUNTS)
        cursor_take(cursor, (uint64_t)cursor_u32(cursor) * 2 * word_size);
    if (tag != TAG_ARC)
        return tag == TAG_BLOCK_COUNTS;
    struct gmon_arc arc = {cursor_unsigned(cursor, word_size)};
    arc.to_address = cursor_unsigned(cursor, word_size);
    arc.calls = cursor_u32(cursor);
    if (!cursor->failed)
        ARRAY_PUSH(gmon->arcs, arc);
    return true;
}

bool is_gmon(struct span file) {
    return file.size >= 8 && !memcmp(file.bytes, "gmon", 4) && memchr(file.bytes + 4, 0, 4);
}

void gmon_init_partial(struct span file, unsigned word_size, struct gmon *gmon) {
    *gmon = (struct gmon){0};
    if (!is_gmon(file))
        return;
    /* Only the version, a small number, shows the byte order. */
    gmon->is_big_endian = !file.bytes[4];
    struct cursor cursor = cursor_in_order(span_from(file, 4), gmon->is_big_endian);
    gmon->version = cursor_u32(&cursor);
    cursor_take(&cursor, SPARE_SIZE);
    while (gmon->version == GMON_VERSION && cursor.left && !gmon->unread_bytes) {
        size_t left = cursor.left;
        if (!read_record(&cursor, word_size, gmon) && !cursor.failed)
            gmon->unread_bytes = left;
    }
    gmon->is_cut = cursor.failed;
}

bool gmon_init(struct span file, unsigned word_size, struct gmon *gmon) {
    gmon_init_partial(file, word_size, gmon);
    bool is_whole = gmon->version == GMON_VERSION && !gmon->is_cut && !gmon->unread_bytes;
    if (!is_whole)
        gmon_deinit(gmon);
    return is_whole;
}

void gmon_deinit(struct gmon *gmon) {
    ARRAY_FREE(gmon->histograms);
    ARRAY_FREE(gmon->arcs);
}
