/* Takes short messages off the front of a buffer, and moves the rest down each time. The twin moves a
 * cursor.
 * cause: copying
 * build: clang -O2 */
#include <stdio.h>
#include <string.h>

enum { CAPACITY = 200000, REFILLS = 80 };
static unsigned char buffer[CAPACITY];

static unsigned long drain(size_t filled) {
    unsigned long sum = 0;
    unsigned char *front = buffer;
    while (filled >= 64) {
        size_t length = 16 + (front[0] & 31u);
        sum += front[length - 1];
        filled -= length;
#ifdef FIXED
        front += length;
#else
        memmove(front, front + length, filled); /* guilty */
#endif
    }
    return sum;
}

int main(void) {
    unsigned long checksum = 0;
    for (unsigned refill = 0; refill < REFILLS; refill++) {
        for (unsigned i = 0; i < CAPACITY; i++)
            buffer[i] = (unsigned char)((i + refill) * 2654435761u >> 24);
        checksum += drain(CAPACITY);
    }
    printf("%lu\n", checksum);
}
