/* co_linetable, in its two forms. An instruction with no line of its own gets that of the one before. */
#include "python/frames.h"

/* 3.10: pairs of a length in bytes and a step in lines. */
static int64_t line_by_pairs(const uint8_t *at, const uint8_t *end, int64_t line, int64_t offset) {
    for (; end - at >= 2; at += 2) {
        line += at[1] == 0x80 ? 0 : (int8_t)at[1];
        if ((offset -= at[0]) < 0)
            return line;
    }
    return 0;
}

static int64_t signed_step(const uint8_t *at, const uint8_t *end) {
    uint64_t value = 0;
    for (unsigned shift = 0; at < end && shift < 36; shift += 6) {
        value |= (uint64_t)(*at & 63) << shift;
        if (!(*at++ & 64))
            break;
    }
    return value & 1 ? -(int64_t)(value >> 1) : (int64_t)(value >> 1);
}

/* Later: entries whose first byte alone has the top bit, with a form and a length in instructions. */
static int64_t line_by_entries(const uint8_t *at, const uint8_t *end, int64_t line, int64_t offset) {
    enum { SAME_LINE = 10, STEP_FOLLOWS = 13, NO_PLACE = 15 };
    for (; at < end; at++) {
        if (!(*at & 0x80))
            continue;
        int form = *at >> 3 & 15;
        line += form <= SAME_LINE || form == NO_PLACE ? 0
                : form < STEP_FOLLOWS                 ? form - SAME_LINE
                                                      : signed_step(at + 1, end);
        if ((offset -= 2 * (int64_t)((*at & 7) + 1)) < 0)
            return line;
    }
    return 0;
}

uint32_t python_line_at(const struct python_code *code, int64_t offset) {
    const uint8_t *table = code->bytes + code->name_size + code->file_size;
    int64_t line = (code->minor == 10 ? line_by_pairs : line_by_entries)(
        table, table + code->table_size, code->first_line, offset < 0 ? 0 : offset);
    return line > 0 && line <= INT32_MAX ? (uint32_t)line : 0;
}
