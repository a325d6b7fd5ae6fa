/* Generates a function and runs it. An argument is the name to give it in a perf map, whose path it prints.
 */
#include "work.h"

#include <sys/mman.h>
#include <unistd.h>

APART static void calls_generated(void (*generated)(long)) {
    for (double until = thread_seconds() + 0.25; thread_seconds() < until;)
        generated(500000);
}

int main(int count, char **words) {
    /* push %rbp; mov %rsp,%rbp; 1: dec %rdi; jnz 1b; pop %rbp; ret */
    static const uint8_t code[] = {0x55, 0x48, 0x89, 0xe5, 0x48, 0xff, 0xcf, 0x75, 0xfb, 0x5d, 0xc3};
    void *page = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(page, code, sizeof code);
    mprotect(page, 4096, PROT_READ | PROT_EXEC);
    char path[64];
    snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
    FILE *map = count > 1 ? fopen(path, "w") : NULL;
    if (map) {
        fprintf(map, "%lx %zx %s\n", (unsigned long)page, sizeof code, words[1]);
        fclose(map);
        puts(path);
    }
    TIMED(calls_generated, (void (*)(long))page);
    return 0;
}
