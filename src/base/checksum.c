#include "base/checksum.h"

/* table[n][b] is the remainder of byte b followed by n zero bytes, for eight bytes a step. */
static uint32_t table[8][256];

static void fill_table(void) {
    for (uint32_t byte = 0; byte < 256; byte++) {
        uint32_t remainder = byte;
        for (int bit = 0; bit < 8; bit++)
            remainder = remainder >> 1 ^ (remainder & 1 ? 0xedb88320U : 0);
        table[0][byte] = remainder;
    }
    for (int n = 1; n < 8; n++)
        for (int byte = 0; byte < 256; byte++)
            table[n][byte] = table[n - 1][byte] >> 8 ^ table[0][table[n - 1][byte] & 0xff];
}

uint32_t checksum_update(uint32_t checksum, struct span span) {
    if (!table[0][1])
        fill_table();
    uint32_t remainder = ~checksum;
    struct cursor cursor = cursor_over(span);
    while (cursor.left >= 8) {
        uint64_t word = cursor_u64(&cursor) ^ remainder;
        remainder = 0;
#pragma GCC unroll 8
        for (int n = 0; n < 8; n++)
            remainder ^= table[7 - n][word >> (8 * n) & 0xff];
    }
    while (cursor.left)
        remainder = remainder >> 8 ^ table[0][(remainder ^ cursor_u8(&cursor)) & 0xff];
    return ~remainder;
}
