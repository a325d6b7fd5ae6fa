/* Leads a replay where the program itself never goes, and tells whether that has left a trace. */
#include "work.h"

#include <fcntl.h>
#include <linux/userfaultfd.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum { PAGE = 4096, ROUNDS = 300000 };

#define FOR_A_WHILE for (double until_ = thread_seconds() + 0.1; thread_seconds() < until_;)

/* A replay cannot compare floating-point numbers, and guesses that the branch falls through. So it alone
 * follows the pointer in `*place`, and writes there. */
APART static void mislead(const void *place) {
    long rounds = ROUNDS;
    __asm__ volatile("1: xorps %%xmm0, %%xmm0; ucomiss %%xmm0, %%xmm0; jz 2f;"
                     "mov (%1), %%rax; incl (%%rax); 2: dec %0; jnz 1b"
                     : "+r"(rounds)
                     : "r"(place)
                     : "rax", "xmm0", "memory");
}

static int target;

static void *map(int rights, int flags, int fd) {
    return mmap(NULL, PAGE, rights, flags | (fd < 0 ? MAP_ANONYMOUS : 0), fd, 0);
}

static uint64_t page_bit(const void *page, int bit) {
    uint64_t entry = 0;
    int fd = open("/proc/self/pagemap", O_RDONLY);
    if (pread(fd, &entry, sizeof entry, (off_t)((uintptr_t)page / PAGE * sizeof entry)) < 0)
        abort();
    close(fd);
    return entry >> bit & 1;
}

static void lead_to(const void *page) {
    enum { PRESENT = 63, EXCLUSIVE = 56 };
    uint64_t was_present = page_bit(page, PRESENT), was_exclusive = page_bit(page, EXCLUSIVE);
    FOR_A_WHILE
    mislead(page);
    int is_same = page_bit(page, PRESENT) == was_present && page_bit(page, EXCLUSIVE) == was_exclusive;
    printf("place=%lu target=%lu same=%d\n", (unsigned long)page, (unsigned long)&target, is_same && !target);
}

static int **page_with_pointer(void) {
    int **page = map(PROT_READ | PROT_WRITE, MAP_PRIVATE, -1);
    *page = &target;
    return page;
}

SCENE(readable) {
    lead_to(page_with_pointer());
}

SCENE(copy_on_write) {
    int **page = page_with_pointer(), ends[2];
    if (pipe(ends) || !fork()) {
        close(ends[1]);
        _exit((int)read(ends[0], &target, 1));
    }
    lead_to(page);
    close(ends[1]);
    wait(NULL);
}

SCENE(forbidden) {
    int **page = page_with_pointer();
    mprotect(page, PAGE, PROT_NONE);
    lead_to(page);
}

SCENE(untouched) {
    lead_to(map(PROT_READ | PROT_WRITE, MAP_PRIVATE, -1));
}

static void *map_pointer_in(int fd) {
    int *pointer = &target;
    if (write(fd, &pointer, sizeof pointer) < 0)
        abort();
    return map(PROT_READ, MAP_SHARED, fd);
}

SCENE(unread_file) {
    lead_to(map_pointer_in(memfd_create("file", 0)));
}

/* The test has put a folder of its own at /dev. */
SCENE(device) {
    char *page = map_pointer_in(open(arguments[0], O_RDWR | O_CREAT, 0600));
    (void)*(volatile char *)page;
    lead_to(page);
}

/* Nothing serves its faults, so a reader would wait for ever. */
SCENE(user_faults) {
    void *page = map(PROT_READ | PROT_WRITE, MAP_PRIVATE, -1);
    int fd = (int)syscall(SYS_userfaultfd, 0);
    if (fd < 0)
        fd = (int)syscall(SYS_userfaultfd, UFFD_USER_MODE_ONLY);
    struct uffdio_register watched = {{(uintptr_t)page, PAGE}, UFFDIO_REGISTER_MODE_MISSING};
    if (!ioctl(fd, UFFDIO_API, &(struct uffdio_api){UFFD_API}))
        ioctl(fd, UFFDIO_REGISTER, &watched);
    lead_to(page);
}

SCENE(secret) {
    lead_to(memcpy(page_with_pointer(), arguments[0], strlen(arguments[0])));
}

/* Reads `ROUNDS` bytes, with the stride that is at `stride_byte`. */
void read_bytes(const char *bytes);
extern uint8_t stride_byte;
__asm__(".text; .type read_bytes, @function; read_bytes: .cfi_startproc; mov $300000, %ecx;"
        "1: add (%rdi), %al; add $1, %rdi; stride_byte = . - 1; dec %ecx; jnz 1b; ret; .cfi_endproc;"
        ".size read_bytes, . - read_bytes");

SCENE(rewrites_itself) {
    static char bytes[3 * ROUNDS];
    mprotect(&stride_byte - (uintptr_t)&stride_byte % PAGE, PAGE, PROT_READ | PROT_WRITE | PROT_EXEC);
    stride_byte = (uint8_t)strtol(arguments[0], NULL, 10);
    FOR_A_WHILE
    read_bytes(bytes);
}

/* The same loop as generated code, with each stride in turn. Undecodable bytes are on the way that is
 * guessed. */
SCENE(generates) {
    /* mov $300000, %ecx; 1: add (%rdi), %al; add $0, %rdi; dec %ecx; jnz 1b; xorps; ucomiss; jz 2f; (bad); 2:
     * ret */
    static const char code[] = "\xb9\xe0\x93\x04\0\x02\x07\x48\x83\xc7\0\xff\xc9\x75\xf6"
                               "\x0f\x57\xc0\x0f\x2e\xc0\x74\x02\xff\xff\xc3";
    static char bytes[9 * ROUNDS];
    char *page = memcpy(map(PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE, -1), code, sizeof code);
    for (char stride = 5; stride <= 9; stride += 4) {
        page[10] = stride;
        /* The second runs for longer, since a place that is well known is replayed ever more rarely. */
        for (int turn = 0; turn < (stride == 5 ? 1 : 5); turn++)
            FOR_A_WHILE((void (*)(char *))page)(bytes);
    }
}

/* Each child is gone, or runs another program, before most of its samples are looked at. */
SCENE(flees) {
    for (int i = 0; i < 10; i++) {
        if (!fork()) {
            int **page = page_with_pointer();
            for (double until = thread_seconds() + 0.01; thread_seconds() < until;)
                mislead(page);
            if (i % 2)
                execl("/bin/true", "true", NULL);
            _exit(0);
        }
        wait(NULL);
    }
}

int main(int count, char **words) {
    static const struct scene scenes[] = {{"readable", readable},
                                          {"copy-on-write", copy_on_write},
                                          {"forbidden", forbidden},
                                          {"untouched", untouched},
                                          {"unread-file", unread_file},
                                          {"device", device},
                                          {"user-faults", user_faults},
                                          {"secret", secret},
                                          {"rewrites-itself", rewrites_itself},
                                          {"generates", generates},
                                          {"flees", flees},
                                          {0}};
    return play_scene(scenes, count, words);
}
