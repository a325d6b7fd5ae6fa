/* Reads 16-bit samples from a cached file, with a system call for each. The twin reads them by the
 * thousand.
 * cause: system-calls
 * build: clang -O2 */
#include <stdio.h>
#include <unistd.h>

enum { SAMPLES = 1 << 18, PLAYS = 5 };
#ifdef FIXED
enum { AT_ONCE = 4096 };
#else
enum { AT_ONCE = 1 };
#endif

int main(void) {
    static short sound[SAMPLES], chunk[AT_ONCE];
    for (int i = 0; i < SAMPLES; i++)
        sound[i] = (short)(i % 2000 - 900);
    FILE *file = tmpfile();
    if (!file || write(fileno(file), sound, sizeof sound) < 0)
        return 1;
    int descriptor = fileno(file);
    long checksum = 0;
    for (int play = 0; play < PLAYS; play++) {
        lseek(descriptor, 0, SEEK_SET);
        while (read(descriptor, chunk, sizeof chunk) > 0) /* guilty */
            for (int i = 0; i < AT_ONCE; i++)
                checksum += chunk[i];
    }
    printf("%ld\n", checksum);
}
