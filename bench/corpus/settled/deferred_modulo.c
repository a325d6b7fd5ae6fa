/* Takes a Fletcher-style checksum, and divides only once in four thousand bytes.
 * cause: scalar-compute
 * innocent
 * build: gcc -O2 */
#include <stdio.h>

enum { BYTES = 4000, BLOCKS = 320000 };
static unsigned char block[BYTES];
static volatile unsigned long configured_modulus = 65521;

int main(void) {
    unsigned long modulus = configured_modulus, low = 1, high = 0;
    for (int number = 0; number < BLOCKS; number++) {
        block[number % BYTES] = (unsigned char)low;
        for (int i = 0; i < BYTES; i++) {
            low += block[i];
            high += low;
        }
        low %= modulus;
        high %= modulus;
    }
    printf("%lu\n", high << 16 | low);
}
