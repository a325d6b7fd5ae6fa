/* Things that ordinary programs do, and that profilers trip over. Each prints what it would notice. */
#include "work.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#define FOR_A_WHILE                                                                                          \
    for (double until = seconds_by(CLOCK_MONOTONIC) + 0.3; seconds_by(CLOCK_MONOTONIC) < until;)

APART static void steady(void) {
    WORK(0.2);
}

SCENE(plain) {
    for (char **entry = environ; *entry; entry++)
        puts(*entry);
    TIMED(steady);
}

SCENE(nothing) {
}

/* A signal that comes during fork makes the kernel start again, for ever if they come often enough. */
SCENE(large_fork) {
    size_t size = (size_t)1 << 30;
    char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    for (size_t at = 0; at < size; at += 4096)
        memory[at] = 1;
    for (int i = 0; i < 3; i++) {
        if (!fork())
            _exit(0);
        wait(NULL);
    }
    if (!fork()) {
        TIMED(steady);
        _exit(0);
    }
    wait(NULL);
}

SCENE(spawns) {
    char *words[] = {arguments[0], "nothing", NULL};
    static int failures, status;
    FOR_A_WHILE {
        pid_t child = vfork(); // NOLINT(clang-analyzer-security.insecureAPI.vfork)
        if (!child) {
            execv(words[0], words);
            _exit(1);
        }
        failures += wait(&status) < 0 || status;
        failures += posix_spawn(&child, words[0], NULL, NULL, words, environ) || wait(&status) < 0 || status;
    }
    printf("%d failures\n", failures);
    fflush(stdout);
    char command[1000], line[4000];
    snprintf(command, sizeof command, "'%s' plain", words[0]);
    printf("system gives %d\n", system(command));
    FILE *output = popen(command, "r");
    while (fgets(line, sizeof line, output))
        fputs(line, stdout);
    printf("popen gives %d\n", pclose(output));
    plain(arguments);
}

static volatile sig_atomic_t handled;
static char *guarded_page;

static void on_profiling_signal(int number) {
    handled += number == SIGPROF;
}

static void on_fault(int number) {
    CRUNCH(20000);
    handled += number == SIGSEGV;
    mprotect(guarded_page, 4096, PROT_READ | PROT_WRITE);
}

SCENE(own_profiler) {
    signal(SIGPROF, on_profiling_signal);
    setitimer(ITIMER_PROF, &(struct itimerval){{0, 20000}, {0, 20000}}, NULL);
    TIMED(steady);
    printf("its own timer %s\n", handled >= 5 && handled <= 16 ? "works" : "is broken");
}

/* An alternate stack of that many bytes, above a guard page. With 0, one that has room for one frame only. */
SCENE(small_alternate_stack) {
    size_t size = strtoul(arguments[0], NULL, 10);
    int takes_faults = !size;
    size = size ? size : (size_t)sysconf(_SC_MINSIGSTKSZ) + 1536;
    char *memory = mmap(NULL, 1 << 20, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    mprotect(memory, 4096, PROT_NONE);
    guarded_page = memory + (512 << 10);
    mprotect(guarded_page, 4096, PROT_READ);
    stack_t before;
    int result = sigaltstack(&(stack_t){.ss_sp = memory + 4096, .ss_size = size}, &before);
    struct sigaction action = {.sa_handler = on_fault, .sa_flags = SA_ONSTACK};
    sigaction(SIGSEGV, &action, NULL);
    sigaction(SIGSEGV, NULL, &action);
    printf("result %d, flags before %d, mask %lx\n", result, before.ss_flags, action.sa_mask.__val[0]);
    int faults = 0;
    FOR_A_WHILE {
        if (takes_faults) {
            mprotect(guarded_page, 4096, PROT_READ);
            *(volatile char *)guarded_page = 1;
            faults++;
        }
    }
    printf("%d faults unhandled\n", faults - handled);
    sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL);
    TIMED(steady);
}

static void *run_steady(void *unused) {
    TIMED(steady);
    return unused;
}

SCENE(blocked_signals) {
    sigset_t all;
    sigfillset(&all);
    for (int number = 1; number < NSIG; number++)
        signal(number, SIG_DFL);
    sigprocmask(SIG_SETMASK, &all, NULL);
    pthread_t thread;
    pthread_create(&thread, NULL, run_steady, NULL);
    pthread_join(thread, NULL);
    printf("signal %d is pending\n", sigtimedwait(&all, NULL, &(struct timespec){0}));
}

static void *wait_for_ever(void *unused) {
    pause();
    return unused;
}

SCENE(cancelling) {
    for (int i = 0; i < 3; i++) {
        pthread_t thread;
        void *result;
        pthread_create(&thread, NULL, wait_for_ever, NULL);
        usleep(10000);
        pthread_cancel(thread);
        pthread_join(thread, &result);
        printf("cancelled: %d\n", result == PTHREAD_CANCELED);
    }
    TIMED(steady);
}

static ucontext_t scheduler, coroutine;

APART static void in_coroutine(void) {
    for (;;) {
        CRUNCH(100000);
        swapcontext(&coroutine, &scheduler);
    }
}

/* Its stack has no room for a signal frame. */
SCENE(coroutines) {
    char *memory = mmap(NULL, 8192, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    mprotect(memory, 4096, PROT_NONE);
    getcontext(&coroutine);
    coroutine.uc_stack = (stack_t){.ss_sp = memory + 4096, .ss_size = 512};
    makecontext(&coroutine, in_coroutine, 0);
    FOR_A_WHILE
    swapcontext(&scheduler, &coroutine);
    TIMED(steady);
}

static void *load_and_unload(void *path) {
    FOR_A_WHILE
    dlclose(dlopen(path, RTLD_NOW));
    return NULL;
}

SCENE(loading) {
    pthread_t threads[6];
    for (int i = 0; i < 6; i++)
        pthread_create(&threads[i], NULL, load_and_unload, i % 2 ? arguments[1] : "libm.so.6");
    for (int i = 0; i < 6; i++)
        pthread_join(threads[i], NULL);
    TIMED(steady);
}

SCENE(closing) {
    for (int fd = 3; fd < 1024; fd++)
        close(fd);
    TIMED(steady);
    printf("the next descriptor is %d\n", open("/dev/null", O_RDONLY));
    fflush(stdout);
    execl(arguments[0], arguments[0], "plain", NULL);
}

SCENE(cleared_environment) {
    clearenv();
    execle(arguments[0], arguments[0], "plain", NULL, (char *[]){"ONLY=this", NULL});
}

SCENE(daemonizing) {
    int ends[2];
    if (pipe(ends) || !fork()) {
        if (setsid() < 0 || fork())
            _exit(0);
        WORK(0.02);
        TIMED(steady);
        exit(0);
    }
    close(ends[1]);
    printf("read gives %zd\n", read(ends[0], ends, 1));
}

SCENE(crashing) {
    TIMED(steady);
    raise(SIGSEGV);
}

SCENE(interruptible_calls) {
    static char bytes[4 << 20];
    int set = epoll_create1(0), zero = open("/dev/zero", O_RDONLY), pair[2], interrupted = 0, shortened = 0;
    socketpair(AF_UNIX, SOCK_STREAM, 0, pair);
    setsockopt(pair[0], SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){0, 1}, sizeof(struct timeval));
    sigset_t none;
    sigemptyset(&none);
    struct timespec moment = {0, 1000};
    for (int turn = 0; turn < 40; turn++) {
        for (int i = 0; i < 30; i++) {
            interrupted += nanosleep(&moment, NULL) < 0;
            interrupted += ppoll(NULL, 0, &moment, NULL) < 0;
            interrupted += sigtimedwait(&none, NULL, &moment) < 0 && errno == EINTR;
            interrupted +=
                epoll_pwait2(set, &(struct epoll_event){0}, 1, &moment, NULL) < 0 && errno == EINTR;
        }
        interrupted += read(pair[0], bytes, 1) < 0 && errno == EINTR;
        shortened += read(zero, bytes, sizeof bytes) != sizeof bytes;
        shortened += getrandom(bytes, 1 << 20, 0) != 1 << 20;
    }
    printf("%d interrupted, %d shortened\n", interrupted, shortened);
    TIMED(steady);
}

SCENE(locking_memory) {
    TIMED(steady);
    setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){4 << 20, 4 << 20});
    if (geteuid() || !setuid(65534))
        printf("mlockall gives %d\n", mlockall(MCL_CURRENT));
}

static void use_much_stack(int number) {
    volatile char room[2 << 20];
    for (size_t at = sizeof room; at; at -= 4096)
        room[at - 1] = (char)number;
}

SCENE(large_handler) {
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = use_much_stack, .sa_flags = SA_ONSTACK}, NULL);
    raise(SIGUSR1);
    TIMED(steady);
}

SCENE(fixed_environment) {
    static char *const fixed[] = {"ONLY=this", NULL};
    environ = (char **)fixed;
    printf("system gives %d and %d\n", system("exit 3"), system("kill -INT $PPID; kill -INT $$"));
    printf("popen gives %d\n", pclose(popen("exit 4", "r")));
    TIMED(steady);
}

/* A wild pointer finds the channel. */
SCENE(scribbling) {
    FILE *maps = fopen("/proc/self/maps", "r");
    char line[500];
    uint32_t value = 1;
    while (fgets(line, sizeof line, maps)) {
        // NOLINTNEXTLINE(performance-no-int-to-ptr)
        uint8_t *start = strstr(line, "whyslow-channel") ? (uint8_t *)strtoul(line, NULL, 16) : NULL;
        for (int round = 0; start && round < 20; round++) {
            for (size_t at = 1 << 20; at-- > 128; value = value * 69069 + 1)
                start[at] = (uint8_t)((value >> 24) % (round % 2 ? 8 : 3));
            usleep(5000);
        }
        if (start)
            memset(start + 128, 0, 10000);
    }
    fclose(maps);
    TIMED(steady);
}

int main(int count, char **words) {
    static const struct scene scenes[] = {{"plain", plain},
                                          {"nothing", nothing},
                                          {"large-fork", large_fork},
                                          {"spawns", spawns},
                                          {"own-profiler", own_profiler},
                                          {"small-alternate-stack", small_alternate_stack},
                                          {"blocked-signals", blocked_signals},
                                          {"cancelling", cancelling},
                                          {"coroutines", coroutines},
                                          {"loading", loading},
                                          {"closing", closing},
                                          {"cleared-environment", cleared_environment},
                                          {"daemonizing", daemonizing},
                                          {"crashing", crashing},
                                          {"interruptible-calls", interruptible_calls},
                                          {"scribbling", scribbling},
                                          {"locking-memory", locking_memory},
                                          {"large-handler", large_handler},
                                          {"fixed-environment", fixed_environment},
                                          {0}};
    return play_scene(scenes, count, words);
}
