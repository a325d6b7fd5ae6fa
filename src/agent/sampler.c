#include "agent/sampler.h"

#include "agent/agent.h"
#include "agent/python.h"
#include "agent/signal_frame.h"
#include "base/clock.h"
#include "base/memory.h"
#include "channel/own_abi.h"

#include <pthread.h>
#include <signal.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <ucontext.h>
#include <unistd.h>

/* The kernel's ids for the calling thread's clocks that advance by ticks. */
enum { CLOCK_ALL_TICKS = -4, CLOCK_USER_TICKS = -3 };
enum {
    /* The program's handlers may run on it too, and expect a thread's usual room. 32 bits do not have it. */
    OWN_STACK = IS_WIDE ? 8 << 20 : 1 << 20,
    GUARD = 1 << 16, /* the largest page */
    HANDLER_ROOM = 2048,
    FOREIGN_STACK_COPY = 15 << 10
};
#ifdef SYS_mmap2
#define SYS_MAP SYS_mmap2
#else
#define SYS_MAP SYS_mmap
#endif
#define SAMPLING_BIT (1UL << (SAMPLING_SIGNAL - 1))
#define USUAL_COST (40 * MICROSECOND)          /* costlier samples are taken that much more rarely */
#define LARGEST_MAIN_STACK ((size_t)120 << 20) /* the kernel maps nothing else this close */

struct kernel_action {
    void (*handler)(int, siginfo_t *, void *);
    unsigned long flags;
    void (*restorer)(void);
    uint32_t mask[2];
};

struct sampled_thread {
    pid_t tid;
    int timer;
    bool has_timer;
    uintptr_t stack_top;
    size_t stack_size;
    char *own_stack;
    uint64_t all_ns, user_ns, unsent_ns;
    struct python_pacing pacing;
    uint64_t usual_cost_ns, unsampled_signals, paced_until_ns; /* the last in user time */
    bool was_paced, holds_signal_back;
};

static PER_THREAD struct sampled_thread self;
static struct kernel_action glibc_action;
static bool is_sampling, is_for_python;
static int sandbox_sign; /* the prctl that would show a new filter, if any */
static char *spare_stacks[32];
static uint64_t masked_handlers; /* the signals to whose mask we have added ours */

extern void *__libc_stack_end;

/* Where the stack is not the thread's own, its end is unknown, and the kernel has to do the reading. */
static void send_sample(const mcontext_t *context, const struct python_stack *python, uint64_t user_ns,
                        uint64_t kernel_ns) {
    const size_t registers_size = SAMPLE_REGISTER_COUNT * sizeof(uint64_t);
    size_t python_size = python ? sizeof self.pacing + python_stack_size(python) : 0,
           head_size = python_size + registers_size;
    uintptr_t pointer = (uintptr_t)context_register(context, SAMPLE_STACK_POINTER),
              used = self.stack_top - pointer;
    bool is_own_stack = used < self.stack_size;
    size_t size = is_own_stack ? LESSER(used, LARGEST_BODY - head_size) : FOREIGN_STACK_COPY;
    struct outgoing outgoing =
        agent_begin(python ? MESSAGE_PYTHON_SAMPLE : MESSAGE_SAMPLE, self.tid, head_size + size);
    if (!outgoing.message)
        return;
    uint8_t *body = outgoing.message->body;
    if (python) {
        memcpy(body, &self.pacing, sizeof self.pacing);
        memcpy(body + sizeof self.pacing, python, python_stack_size(python));
    }
    for (unsigned i = 0; i < SAMPLE_REGISTER_COUNT; i++)
        memcpy(body + python_size + i * sizeof(uint64_t), &(uint64_t){context_register(context, i)},
               sizeof(uint64_t));
    struct iovec to = {body + head_size, size};
    struct iovec from = {(void *)pointer, size}; // NOLINT(performance-no-int-to-ptr)
    /* A coroutine library may carve stacks, guard pages and all, out of the thread's own. */
    ssize_t copied = process_vm_readv(self.tid, &to, 1, &from, 1, 0);
    if (copied < 0 && is_own_stack && errno != EFAULT)
        memcpy(to.iov_base, from.iov_base, size);
    else
        outgoing.message->body_size = (uint32_t)(head_size + (size_t)GREATER(copied, 0));
    outgoing.message->values[0] = user_ns;
    outgoing.message->values[1] = kernel_ns;
    agent.has_named_addresses = true;
    channel_publish(outgoing.channel, outgoing.slot);
}

/* A script sets up its sandbox through ctypes, and so behind the back of our prctl. */
static bool has_entered_sandbox(void) {
    if (!sandbox_sign || syscall(SYS_prctl, sandbox_sign, 0L, 0L, 0L, 0L) <= 0)
        return false;
    python_fall_silent();
    agent.channel = NULL;
    return true;
}

/* The far end of the handler's stack is the room for reading Python frames. */
static void take_sample(const mcontext_t *context, uint64_t user_ns, uint64_t kernel_ns) {
    if (has_entered_sandbox())
        return;
    uint64_t start_ns = is_for_python ? now_ns() : 0;
    send_sample(context,
                is_for_python
                    ? python_read_own_stack((void *)(self.own_stack + GUARD), self.tid, MOST_PYTHON_FRAMES)
                    : NULL,
                user_ns, kernel_ns);
    if (!is_for_python)
        return;
    /* One that was preempted says little. */
    self.pacing.cost_ns = LESSER(now_ns() - start_ns, 3 * self.usual_cost_ns + USUAL_COST);
    self.usual_cost_ns = (15 * self.usual_cost_ns + self.pacing.cost_ns) / 16;
}

/* It follows the cost slowly, so that it does not depend on what the thread is doing just now. */
static uint64_t periods_per_sample(void) {
    return LESSER(GREATER(self.usual_cost_ns / USUAL_COST, 1), 64);
}

static void on_pacer(const mcontext_t *context) {
    struct channel *channel = agent.channel;
    self.pacing.signals++;
    self.was_paced = true;
    if (!channel || !is_for_python || !self.has_timer || agent_tasks() & (AGENT_PAUSED | AGENT_DISMISSED) ||
        ++self.unsampled_signals < periods_per_sample())
        return;
    take_sample(context, self.unsampled_signals * channel->paced_period_ns, 0);
    self.unsampled_signals = 0;
}

/* What this thread's ticks are to sample. */
static unsigned tasks_of_ticks(const struct channel *channel, unsigned tasks) {
    if (!is_for_python)
        return tasks;
    if (self.was_paced)
        self.paced_until_ns = self.user_ns + 4 * (channel->tick_ns + channel->paced_period_ns);
    self.was_paced = false;
    return (tasks & ~(unsigned)AGENT_SAMPLES_USER) | AGENT_SAMPLES_KERNEL |
           (self.user_ns >= self.paced_until_ns ? AGENT_SAMPLES_USER : 0);
}

static void on_tick(const mcontext_t *context) {
    struct channel *channel = agent.channel;
    unsigned tasks = agent_tasks();
    if (!channel || !self.has_timer)
        return;
    if (tasks & AGENT_DISMISSED) {
        syscall(SYS_timer_delete, self.timer);
        self.has_timer = false;
        return;
    }
    uint64_t all_now = clock_ns(CLOCK_ALL_TICKS), user_now = clock_ns(CLOCK_USER_TICKS);
    uint64_t all_ns = elapsed_ns(self.all_ns, all_now),
             user_ns = LESSER(elapsed_ns(self.user_ns, user_now), all_ns);
    self.all_ns = all_now;
    self.user_ns = user_now;
    self.unsent_ns += all_ns;
    tasks = tasks_of_ticks(channel, tasks);
    uint64_t period_ns = GREATER(channel->period_ns, periods_per_sample() * channel->paced_period_ns);
    if (tasks & AGENT_PAUSED || self.unsent_ns < period_ns)
        return;
    /* A system call can last many ticks, and all are its own. Many in user mode mean a signal held back. */
    bool was_in_kernel = all_ns - user_ns >= user_ns;
    uint64_t weight = GREATER(period_ns, LESSER(all_ns, was_in_kernel ? all_ns : 2 * channel->tick_ns));
    if (all_ns > weight && tasks & AGENT_SAMPLES_USER)
        agent_send(MESSAGE_HELD_BACK, all_ns - weight, 0);
    self.unsent_ns = LESSER(self.unsent_ns - LESSER(weight, self.unsent_ns), period_ns);
    if (tasks & (was_in_kernel ? AGENT_SAMPLES_KERNEL : AGENT_SAMPLES_USER))
        take_sample(context, was_in_kernel ? 0 : weight, was_in_kernel ? weight : 0);
}

static void on_signal(int number, siginfo_t *details, void *context) {
    if (details->si_code == SI_TIMER) {
        KEEP_ERRNO;
        on_tick(&((ucontext_t *)context)->uc_mcontext);
    } else if (details->si_code == POLL_IN || details->si_code == POLL_HUP) {
        KEEP_ERRNO;
        on_pacer(&((ucontext_t *)context)->uc_mcontext);
    } else if (glibc_action.flags & SA_SIGINFO) {
        glibc_action.handler(number, details, context);
    }
}

static void install_handler(void) {
    enum { HAS_RESTORER = 0x04000000 };
    struct kernel_action before, ours = {on_signal,
                                         SA_SIGINFO | SA_ONSTACK | SA_RESTART | HAS_RESTORER,
                                         agent_return_from_signal,
                                         {UINT32_MAX, UINT32_MAX}};
    if (!syscall(SYS_rt_sigaction, SAMPLING_SIGNAL, &ours, &before, sizeof ours.mask) &&
        before.handler != on_signal)
        glibc_action = before;
}

static void set_timer(bool is_on) {
    const long every_and_first[] = {0, is_on ? 1000 : 0, 0, is_on ? 1000 : 0}; /* whatever time_t is */
    if (self.has_timer)
        syscall(SYS_timer_settime, self.timer, 0, every_and_first, NULL);
}

static uint64_t change_mask(int how, uint64_t signals) {
    uint64_t before = 0;
    syscall(SYS_rt_sigprocmask, how, &signals, &before, sizeof before);
    return before;
}

static bool is_too_small(const stack_t *stack) {
    return !(stack->ss_flags & SS_DISABLE) &&
           stack->ss_size < GREATER(getauxval(AT_MINSIGSTKSZ), 4096) + HANDLER_ROOM;
}

/* The program's own alternate stack, if it has one, has to serve for both. */
static void suit_alternate_stack(void) {
    stack_t current;
    syscall(SYS_sigaltstack, NULL, &current);
    if (current.ss_flags & SS_DISABLE)
        syscall(SYS_sigaltstack, &(stack_t){.ss_sp = self.own_stack + GUARD, .ss_size = OWN_STACK - GUARD},
                NULL);
    set_timer(!is_too_small(&current));
    /* A pacer is not ours to stop. */
    if (is_for_python && self.holds_signal_back != is_too_small(&current)) {
        self.holds_signal_back = is_too_small(&current);
        change_mask(self.holds_signal_back ? SIG_BLOCK : SIG_UNBLOCK, SAMPLING_BIT);
    }
}

static void create_timer(void) {
    self.tid = gettid();
    struct sigevent event = {
        .sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SAMPLING_SIGNAL, ._sigev_un._tid = self.tid};
    self.has_timer = !syscall(SYS_timer_create, CLOCK_ALL_TICKS, &event, &self.timer);
    self.all_ns = clock_ns(CLOCK_ALL_TICKS);
    self.user_ns = clock_ns(CLOCK_USER_TICKS);
    suit_alternate_stack();
}

char *sampler_take_stack(void) {
    for (size_t i = 0; is_sampling && i < COUNT_OF(spare_stacks); i++) {
        char *stack = __atomic_exchange_n(&spare_stacks[i], NULL, __ATOMIC_ACQUIRE);
        if (stack)
            return stack;
    }
    /* Straight to the kernel: the program may have an mmap of its own. */
    long address = is_sampling ? syscall(SYS_MAP, NULL, OWN_STACK, PROT_READ | PROT_WRITE,
                                         MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0)
                               : -1;
    if (address == -1)
        return NULL;
    syscall(SYS_madvise, address, OWN_STACK, MADV_NOHUGEPAGE);
    syscall(SYS_mprotect, address, GUARD, PROT_NONE);
    return (char *)address; // NOLINT(performance-no-int-to-ptr)
}

void sampler_return_stack(char *stack) {
    for (size_t i = 0; stack && i < COUNT_OF(spare_stacks); i++)
        stack = __atomic_exchange_n(&spare_stacks[i], stack, __ATOMIC_ACQ_REL);
    if (stack)
        syscall(SYS_munmap, stack, OWN_STACK);
}

void sampler_free_spare_stacks(void) {
    for (size_t i = 0; i < COUNT_OF(spare_stacks); i++) {
        char *stack = __atomic_exchange_n(&spare_stacks[i], NULL, __ATOMIC_ACQUIRE);
        if (stack)
            syscall(SYS_munmap, stack, OWN_STACK);
    }
}

void sampler_start_thread(char *handler_stack, uintptr_t top, size_t size) {
    self = (struct sampled_thread){.stack_top = top, .stack_size = size, .own_stack = handler_stack};
    if (handler_stack)
        create_timer();
}

static void start_sampling(void) {
    is_sampling = true;
    install_handler();
    struct rlimit stack = {0};
    getrlimit(RLIMIT_STACK, &stack);
    if (gettid() == agent.pid)
        sampler_start_thread(sampler_take_stack(), (uintptr_t)__libc_stack_end + 16,
                             (size_t)LESSER(stack.rlim_cur, LARGEST_MAIN_STACK));
    else
        sampler_start_thread(sampler_take_stack(), self.stack_top, self.stack_size);
}

void sampler_start_process(void) {
    if (agent_tasks() & (AGENT_SAMPLES_USER | AGENT_SAMPLES_KERNEL))
        start_sampling();
}

void sampler_start_for_python(void) {
    if (!is_sampling && agent_map_all_slots())
        start_sampling();
    is_for_python = self.has_timer;
    sandbox_sign = !syscall(SYS_prctl, PR_GET_SECCOMP, 0L, 0L, 0L, 0L)        ? PR_GET_SECCOMP
                   : !syscall(SYS_prctl, PR_GET_NO_NEW_PRIVS, 0L, 0L, 0L, 0L) ? PR_GET_NO_NEW_PRIVS
                                                                              : 0;
}

bool sampler_is_for_python(void) {
    return is_for_python;
}

bool sampler_before_exec(void) {
    KEEP_ERRNO;
    if (!is_for_python || !(change_mask(SIG_BLOCK, 0) & SAMPLING_BIT))
        return false;
    const uintptr_t ignoring[5] = {(uintptr_t)SIG_IGN};
    syscall(SYS_rt_sigaction, SAMPLING_SIGNAL, ignoring, NULL, sizeof(uint64_t));
    change_mask(SIG_UNBLOCK, self.holds_signal_back ? SAMPLING_BIT : 0);
    return true;
}

void sampler_after_failed_exec(bool was_ignoring) {
    KEEP_ERRNO;
    if (!was_ignoring)
        return;
    change_mask(SIG_BLOCK, SAMPLING_BIT);
    struct kernel_action glibcs = glibc_action;
    install_handler();
    glibc_action = glibcs;
}

void sampler_restart_after_fork(void) {
    self.has_timer = self.was_paced = false;
    self.paced_until_ns = 0;
    if (self.own_stack && !(agent_tasks() & AGENT_DISMISSED))
        create_timer();
}

static bool is_own_stack(const stack_t *stack) {
    return self.own_stack && stack->ss_sp == self.own_stack + GUARD;
}

void sampler_stop_thread(void) {
    if (self.has_timer)
        syscall(SYS_timer_delete, self.timer);
    self.has_timer = false;
    stack_t current;
    if (!self.own_stack || syscall(SYS_sigaltstack, NULL, &current) ||
        (is_own_stack(&current) && syscall(SYS_sigaltstack, &(stack_t){.ss_flags = SS_DISABLE}, NULL)))
        return;
    sampler_return_stack(self.own_stack);
    self.own_stack = NULL;
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
INTERPOSES int sigaltstack(const stack_t *wanted, stack_t *before) {
    /* After vfork, `self` is the parent's. */
    bool adapts = wanted && self.has_timer && self.tid == gettid();
    if (adapts)
        set_timer(false);
    int result = (int)syscall(SYS_sigaltstack, wanted, before);
    KEEP_ERRNO;
    if (!result && before && is_own_stack(before))
        *before = (stack_t){.ss_flags = SS_DISABLE};
    if (adapts)
        suit_alternate_stack();
    return result;
}

/* A second signal frame on top of the program's own could overflow a small alternate stack. */
INTERPOSES int sigaction(int number, const struct sigaction *wanted, struct sigaction *before) {
    if (number < 1 || number > 64)
        return NEXT(sigaction)(number, wanted, before);
    uint64_t bit = (uint64_t)1 << (number - 1);
    bool was_masked = masked_handlers & bit, masks = is_sampling && wanted && wanted->sa_flags & SA_ONSTACK;
    struct sigaction masked;
    if (masks) {
        masked = *wanted;
        masked.sa_mask.__val[0] |= SAMPLING_BIT;
        __atomic_or_fetch(&masked_handlers, bit, __ATOMIC_RELAXED);
    }
    int result = NEXT(sigaction)(number, masks ? &masked : wanted, before);
    if (!result && before && was_masked)
        before->sa_mask.__val[0] &= ~SAMPLING_BIT;
    return result;
}

/* glibc installs its own handler at the first call. That one ignores timers, and ours passes the rest on. */
INTERPOSES int pthread_cancel(pthread_t thread) {
    int result = NEXT(pthread_cancel)(thread);
    KEEP_ERRNO;
    if (is_sampling && agent.channel)
        install_handler();
    return result;
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
