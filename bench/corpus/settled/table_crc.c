/* Takes a CRC through a table. Each address depends on the last load, but the table is one kilobyte.
 * cause: scalar-compute
 * innocent
 * build: clang -O2 */
#include <stdint.h>
#include <stdio.h>

enum { BYTES = 16384, PACKETS = 26000 };
static uint32_t table[256];
static uint8_t packet[BYTES];

int main(void) {
    for (uint32_t byte = 0; byte < 256; byte++) {
        table[byte] = byte;
        for (int bit = 0; bit < 8; bit++)
            table[byte] = table[byte] >> 1 ^ (table[byte] & 1 ? 0xedb88320 : 0);
    }
    uint32_t crc = ~0u;
    for (int number = 0; number < PACKETS; number++) {
        packet[number % BYTES] = (uint8_t)number;
        for (int i = 0; i < BYTES; i++)
            crc = table[(crc ^ packet[i]) & 255] ^ crc >> 8;
    }
    printf("%u\n", crc);
}
