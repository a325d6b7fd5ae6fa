/* Steps through an echo's ring buffer with a remainder by its length. The twin compares and wraps.
 * cause: slow-arithmetic
 * build: gcc -O2 */
#include <stdio.h>

enum { SAMPLES = 250000000 };
static int ring[4096];
static volatile size_t configured_length = 3001;

int main(void) {
    size_t length = configured_length, position = 0;
    long checksum = 0;
    for (int sample = 0; sample < SAMPLES; sample++) {
        ring[position] = (ring[position] >> 1) + (sample & 255);
        checksum += ring[position];
#ifdef FIXED
        position = position + 1 == length ? 0 : position + 1;
#else
        position = (position + 1) % length; /* guilty */
#endif
    }
    printf("%ld\n", checksum);
}
