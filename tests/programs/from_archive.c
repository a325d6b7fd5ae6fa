/* from_archive ARCHIVE OFFSET FUNCTION: maps a library from within an archive, as Android's loader does, and
 * calls the function that lies at that offset in it. The library is this file too. */
#include "work.h"

#include <fcntl.h>
#include <sys/mman.h>

void crunch_in_archive(void);

APART void crunch_in_archive(void) {
    CRUNCH(1000000);
}

int main(int count, char **words) {
    if (count != 4)
        return 2;
    size_t function = strtoul(words[3], NULL, 10), page = function / 4096 * 4096;
    char *code = mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE, open(words[1], O_RDONLY),
                      strtol(words[2], NULL, 10) + (off_t)page);
    if (code == MAP_FAILED)
        return 1;
    while (thread_seconds() < 1.5)
        ((void (*)(void))(code + function - page))();
    return 0;
}
