/* Floods a tree of cells through a work list, with malloc and free for each entry. The twin keeps a pool.
 * cause: allocation
 * build: gcc -O2 */
#include <stdio.h>
#include <stdlib.h>

enum { CELLS = 4096, FLOODS = 16000 };
struct entry {
    struct entry *next;
    int cell;
};

int main(void) {
    long checksum = 0;
    for (int flood = 0; flood < FLOODS; flood++) {
        struct entry *list = NULL;
        for (int cell = 0; cell < CELLS; cell++) {
#ifdef FIXED
            static struct entry pool[CELLS];
            struct entry *entry = &pool[cell];
#else
            struct entry *entry = malloc(sizeof *entry); /* guilty */
#endif
            *entry = (struct entry){list, cell ^ flood};
            list = entry;
        }
        while (list) {
            struct entry *done = list;
            checksum += done->cell;
            list = done->next;
#ifndef FIXED
            free(done); /* guilty */
#endif
        }
    }
    printf("%ld\n", checksum);
}
