/* Appends records to a journal in /var/tmp, and waits for the disk after each. The twin commits them in
 * groups.
 * cause: io-wait
 * build: gcc -O2 */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { RECORDS = 3000 };
#ifdef FIXED
enum { GROUP = 500 };
#else
enum { GROUP = 1 };
#endif

int main(void) {
    char path[] = "/var/tmp/journal-XXXXXX";
    int journal = mkstemp(path);
    if (journal < 0 || unlink(path))
        return 1;
    long checksum = 0;
    for (int record = 1; record <= RECORDS; record++) {
        checksum += dprintf(journal, "set key%d = %d\n", record, record * 31);
        if (record % GROUP == 0)
            fdatasync(journal); /* guilty */
    }
    printf("%ld\n", checksum);
}
