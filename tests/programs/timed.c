/* Functions for `--stage`, called in every awkward way. Each scene checks its own results, and says how often
 * it called them. */
#include "work.h"

#include <dlfcn.h>
#include <errno.h>
#include <execinfo.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stddef.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#define CHECK(condition) ((condition) ? (void)0 : (fprintf(stderr, "failed: %s\n", #condition), exit(1)))

static void tell_calls(const char *function, long calls) {
    printf("calls %s %ld\n", function, calls);
    fflush(stdout);
}

APART static void busy(void) {
    WORK(0.002);
}

APART static void outer(void) {
    busy();
    STAY();
}

APART static long tiny(long value) {
    return value + 1;
}

SCENE(plain) {
    double total = 0;
    for (int i = 0; i < 100; i++) {
        double start = seconds_by(CLOCK_MONOTONIC);
        outer();
        total += seconds_by(CLOCK_MONOTONIC) - start;
        usleep(1000);
    }
    tell_truth("outer", total);
    tell_calls("outer", 100);
    tell_calls("busy", 100);
}

SCENE(often) {
    long count = strtol(arguments[0], NULL, 10), value = 0;
    double start = thread_seconds();
    errno = EDOM;
    while (value < count)
        value = tiny(value);
    CHECK(errno == EDOM);
    fprintf(stderr, "%.1f ns a call\n", (thread_seconds() - start) * 1e9 / (double)count);
    tell_calls("tiny", count);
}

// NOLINTBEGIN(misc-no-recursion)
APART static long descend(long depth) {
    long below = depth ? descend(depth - 1) : 0;
    STAY();
    return below + 1;
}

APART static long pong(long left);
APART static long ping(long left) {
    return left ? pong(left) : 7;
}

APART static long pong(long left) {
    return ping(left - 1);
}
// NOLINTEND(misc-no-recursion)

SCENE(recursion) {
    CHECK(descend(20000) == 20001 && ping(20000) == 7);
    tell_calls("descend", 20001);
    tell_calls("ping", 20001);
    tell_calls("pong", 20000);
}

static jmp_buf landing;

APART static void leap(void) {
    longjmp(landing, 1);
}

APART static void run_up(void) {
    leap();
    STAY();
}

SCENE(jumps) {
    for (volatile int i = 0; i < 50; i++) {
        if (!setjmp(landing))
            run_up();
        usleep(4000);
    }
    tell_calls("run_up", 50);
    tell_calls("leap", 50);
}

APART static void *quit(void *is_cancelled) {
    while (is_cancelled)
        pause();
    pthread_exit(&landing);
}

static void *count_up(void *unused) {
    for (long value = 0; value < 100000;)
        value = tiny(value);
    return unused;
}

SCENE(threads) {
    pthread_t all[6];
    void *result;
    for (int i = 0; i < 6; i++)
        pthread_create(&all[i], NULL, i < 2 ? quit : count_up, i == 1 ? all : NULL);
    pthread_cancel(all[1]);
    for (int i = 0; i < 6; i++)
        CHECK(!pthread_join(all[i], &result) && result == (i == 0   ? &landing
                                                           : i == 1 ? PTHREAD_CANCELED
                                                                    : NULL));
    tell_calls("quit", 2);
    tell_calls("tiny", 400000);
    tell_calls("pthread_create", 6);
}

APART static pid_t split(void) {
    pid_t child = fork();
    STAY();
    return child;
}

SCENE(children) {
    for (int i = 0; i < 4; i++) {
        int status;
        if (!split()) {
            count_up(NULL);
            if (i % 2)
                execl("/proc/self/exe", "timed", "often", "1000", NULL);
            _exit(0);
        }
        CHECK(wait(&status) > 0 && !status);
    }
    tell_calls("split", 4);
    tell_calls("tiny", 400000);
}

static volatile long handled;

static void on_alarm(int number) {
    (void)number;
    handled = tiny(handled);
}

SCENE(signals) {
    signal(SIGALRM, on_alarm);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 200}, {0, 200}}, NULL);
    long value = 0;
    while (handled < 500)
        value = tiny(value);
    signal(SIGALRM, SIG_IGN);
    tell_calls("tiny", value + handled);
}

static sigjmp_buf way_out;

static void escape(int number) {
    siglongjmp(way_out, number);
}

SCENE(escapes) {
    static volatile int count;
    signal(SIGALRM, escape);
    if (!sigsetjmp(way_out, 1) || ++count < 100) {
        setitimer(ITIMER_REAL, &(struct itimerval){.it_value = {0, 100}}, NULL);
        for (;;)
            tiny(0);
    }
    usleep(500000);
}

static ucontext_t scheduler, fibers[3];

APART static void step_aside(int fiber) {
    swapcontext(&fibers[fiber], &scheduler);
    STAY();
}

static void run_fiber(int fiber) {
    for (int i = 0; i < 20; i++)
        step_aside(fiber);
}

static void *schedule(void *rounds) {
    for (int turn = 0; turn < 3 * *(int *)rounds; turn++)
        swapcontext(&scheduler, &fibers[turn % 3]);
    return NULL;
}

SCENE(coroutines) {
    static char stacks[3][64 << 10];
    for (volatile int i = 0; i < 3; i++) {
        getcontext(&fibers[i]);
        fibers[i].uc_stack = (stack_t){stacks[i], 0, sizeof stacks[i]};
        fibers[i].uc_link = &scheduler;
        makecontext(&fibers[i], (void (*)(void))run_fiber, 1, i);
    }
    schedule(&(int){10});
    pthread_t other;
    int rounds = 11;
    pthread_create(&other, NULL, schedule, &rounds);
    pthread_join(other, NULL);
    tell_calls("step_aside", 60);
}

APART static int sees(const void *address) {
    void *frames[16];
    int count = backtrace(frames, 16);
    while (count && frames[count - 1] != address)
        count--;
    return count;
}

APART SCENE(traced) {
    CHECK(sees(__builtin_return_address(0)));
    tell_calls("sees", 1);
}

APART static void *open_library(const char *path) {
    return dlopen(path, RTLD_NOW);
}

SCENE(loading) {
    for (int i = 0; i < 3; i++) {
        void *library = open_library(arguments[0]);
        CHECK(library);
        long (*from_library)(long) = (long (*)(long))dlsym(library, "exported");
        CHECK(from_library(1) == 2);
        dlclose(library);
    }
    tell_calls("exported", 6);
}

long exported(long value);
APART long exported(long value) {
    return value + 1;
}

#ifdef AS_LIBRARY
__attribute__((constructor)) static void on_load(void) {
    exported(0);
}
#endif

/* Each takes a count of at least 1, and returns 5 more. */
__asm__(
    ".macro begin name\n .type \\name, @function\n\\name: .cfi_startproc\n.endm\n"
    ".macro end name\n .cfi_endproc\n .size \\name, . - \\name\n.endm\n"
    ".pushsection .data\nfive: .quad 5\nadder: .quad reads_global\n.popsection\n.pushsection .text\n"
    "begin reads_global\n mov five(%rip), %rax\n add %rdi, %rax\n ret\n end reads_global\n"
    "begin compares_global\n cmpq $5, five(%rip)\n je reads_global\n ud2\n end compares_global\n"
    "begin branches\n test %edi, %edi\n jnz 1f\n ud2\n 1: lea 5(%rdi), %rax\n ret\n end branches\n"
    "begin calls_at_once\n call reads_global\n ret\n end calls_at_once\n"
    "begin calls_pointer\n call *adder(%rip)\n ret\n end calls_pointer\n"
    "begin loops_early\n xor %eax, %eax\n 1: inc %eax\n dec %edi\n jnz 1b\n add $5, %eax\n ret\n end "
    "loops_early\n"
    "begin loops_to_start\n 1: inc %esi\n dec %edi\n jnz 1b\n lea 5(%rsi), %eax\n ret\n end loops_to_start\n"
    "begin short_padded\n jmp 2f\n end short_padded\n .fill 12, 1, 0x90\n"
    "begin loops_over_call\n xor %edx, %edx\n 1: inc %edx\n call reads_global\n cmp $2, %edx\n jne 1b\n ret\n"
    " end loops_over_call\n"
    "begin too_short\n jmp 2f\n end too_short\n"
    "begin entered_late\n nop\n 2: lea 5(%rdi), %rax\n ret\n end entered_late\n"
    "begin keeps_all\n nopl 1(%rax, %rax)\n ret\n end keeps_all\n.popsection");
typedef long adding(long count, long zero);
adding reads_global, compares_global, branches, calls_at_once, calls_pointer, loops_early, loops_to_start,
    short_padded, loops_over_call, too_short, entered_late;

SCENE(prologues) {
    adding *const all[] = {compares_global, branches,     calls_at_once,   calls_pointer, loops_early,
                           loops_to_start,  short_padded, loops_over_call, too_short,     entered_late};
    for (long count = 1; count <= 10; count++)
        for (size_t i = 0; i < sizeof all / sizeof *all; i++)
            CHECK(all[i](count, 0) == count + 5);
}

struct registers {
    uint64_t general[9], carry;
    uint8_t vectors[16][32];
    long double x87;
};

/* As -fipa-ra may: everything is live across the call, and the stack is not aligned. */
APART static void call_with(struct registers *values) {
    __asm__ volatile(
        ".macro each_register general, vector\n .set .Lat, 0\n"
        " .irp name, rax, rcx, rdx, rsi, rdi, r8, r9, r10, r11\n \\general \\name\n"
        " .set .Lat, .Lat + 8\n .endr\n"
        " .irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15\n \\vector \\n\n .endr\n.endm\n"
        ".macro load name\n mov .Lat(%%rbx), %%\\name\n.endm\n"
        ".macro save name\n mov %%\\name, .Lat(%%rbx)\n.endm\n"
        ".macro load_vector n\n vmovdqu 80 + 32 * \\n(%%rbx), %%ymm\\n\n.endm\n"
        ".macro save_vector n\n vmovdqu %%ymm\\n, 80 + 32 * \\n(%%rbx)\n.endm\n"
        "each_register load, load_vector\n fldt 592(%%rbx)\n stc\n call keeps_all\n"
        "setc 72(%%rbx)\n fstpt 592(%%rbx)\n each_register save, save_vector\n vzeroupper"
        :
        : "b"(values)
        : "rax", "rcx", "rdx", "rsi", "rdi", "r8", "r9", "r10", "r11", "memory", "cc");
}

SCENE(registers) {
    static struct registers before, after;
    for (size_t i = 0; i < sizeof before; i++)
        ((uint8_t *)&before)[i] = (uint8_t)(i * 7 + 1);
    before.carry = 1;
    before.x87 = 1.25L;
    for (int i = 0; i < 100000; i++) {
        after = before;
        after.carry = 0;
        call_with(&after);
        CHECK(!memcmp(&after, &before, offsetof(struct registers, x87)) && after.x87 == before.x87);
    }
    tell_calls("keeps_all", 100000);
}

INLINE void vanishes(void) {
    WORK(0.05);
}

SCENE(inlined) {
    vanishes();
}

int main(int count, char **words) {
    static const struct scene scenes[] = {
        {"plain", plain},     {"often", often},           {"recursion", recursion},
        {"jumps", jumps},     {"threads", threads},       {"children", children},
        {"signals", signals}, {"coroutines", coroutines}, {"traced", traced},
        {"loading", loading}, {"prologues", prologues},   {"registers", registers},
        {"inlined", inlined}, {"escapes", escapes},       {0}};
    return play_scene(scenes, count, words);
}
