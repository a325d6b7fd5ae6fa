/* Searches for motion by sums of absolute differences, a byte at a time. The twin lets the compiler
 * vectorize.
 * cause: scalar-compute
 * build: gcc -O2 -fno-tree-vectorize
 * fixed: gcc -O3 */
#include <stdio.h>
#include <stdlib.h>

enum { SIDE = 160, BLOCK = 64, SEARCHES = 30 };
static unsigned char before[SIDE][SIDE], after[SIDE][SIDE];

static int difference(int left, int top) {
    int sum = 0;
    for (int y = 0; y < BLOCK; y++)
        for (int x = 0; x < BLOCK; x++)
            sum += abs(before[y][x] - after[top + y][left + x]); /* guilty */
    return sum;
}

int main(void) {
    long checksum = 0;
    for (int search = 0; search < SEARCHES; search++) {
        for (int y = 0; y < SIDE; y++)
            for (int x = 0; x < SIDE; x++) {
                before[y][x] = (unsigned char)(x * y);
                after[y][x] = (unsigned char)((x + search) * y);
            }
        for (int top = 0; top < SIDE - BLOCK; top++)
            for (int left = 0; left < SIDE - BLOCK; left++)
                checksum += difference(left, top);
    }
    printf("%ld\n", checksum);
}
