/* Integrates a chaotic system, and logs its state to a file through a buffer, with few system calls.
 * cause: scalar-compute
 * innocent
 * build: gcc -O3 */
#include <stdio.h>

enum { RECORDS = 20000, STEPS = 12000 };

int main(void) {
    FILE *log = tmpfile();
    if (!log)
        return 1;
    double x = 0.1, y = 0.1;
    for (int record = 0; record < RECORDS; record++) {
        for (int step = 0; step < STEPS; step++) {
            double next = 1 - 1.4 * x * x + y;
            y = 0.3 * x;
            x = next;
        }
        fprintf(log, "%d %.6f %.6f\n", record, x, y);
    }
    printf("%ld\n", ftell(log));
    return fclose(log);
}
