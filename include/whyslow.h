/* Marks the stages of a pipeline for whyslow. For C and C++, with nothing to link.
 *
 *     { WHYSLOW_STAGE("resize"); ... }   until the end of the scope; under MSVC, C++ only
 *     whyslow_tic("decode");             pairs nest, on each thread
 *     double ms = whyslow_toc();         works without the profiler too; 0 if there was no tic
 *     whyslow_frame();                   one iteration of the pipeline ends
 *     whyslow_pause(); whyslow_resume(); the recording; both return once that is done
 *     uint64_t ns = whyslow_now_ns();    a monotonic clock
 *
 * A name is copied at once, so it may be built at run time. Without the profiler, WHYSLOW_LOG=1 in the
 * environment logs each timer to stderr, or on Android to logcat. Names that end with _ are private. */
#ifndef WHYSLOW_H
#define WHYSLOW_H

#if defined(__GNUC__) && !defined(WHYSLOW_WARNINGS_)
#pragma GCC system_header
#endif

#include <errno.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#if defined(__linux__) && defined(__GNUC__)
#define WHYSLOW_RECORDS_ 1
#define WHYSLOW_ON_LINUX_ 1
#include <sys/syscall.h>
#elif defined(_WIN64) && (defined(__x86_64__) || defined(_M_X64)) && !defined(_M_ARM64EC)
#define WHYSLOW_RECORDS_ 1
#elif !defined(_WIN32)
#include <time.h>
#endif

#ifdef _MSC_VER
#pragma warning(push)
#pragma warning(disable : 4127 4204 4996) /* constant conditions, C99's initializers, and getenv */
#endif

#ifdef __cplusplus
extern "C" {
#endif

#ifdef __GNUC__
#define WHYSLOW_HOT_ static inline __attribute__((always_inline, unused, no_instrument_function))
#define WHYSLOW_COLD_ static __attribute__((noinline, unused, no_instrument_function))
#define WHYSLOW_LIKELY_(condition) __builtin_expect(!!(condition), 1)
#define WHYSLOW_LOAD_(variable) __atomic_load_n(&(variable), __ATOMIC_ACQUIRE)
#define WHYSLOW_STORE_(variable, value) __atomic_store_n(&(variable), value, __ATOMIC_RELEASE)
#define WHYSLOW_IN_ORDER_() __atomic_signal_fence(__ATOMIC_SEQ_CST) /* as a signal handler sees it */
#define WHYSLOW_ADD_(variable, amount) __atomic_add_fetch(&(variable), amount, __ATOMIC_ACQ_REL)
#define WHYSLOW_SWAP_(variable, expected, value) __sync_bool_compare_and_swap(&(variable), expected, value)
#define WHYSLOW_SWAP_POINTER_ WHYSLOW_SWAP_
#elif defined(WHYSLOW_RECORDS_)
/* MSVC. The processor keeps loads and stores in order, so only the compiler has to be told. */
void _ReadWriteBarrier(void);
long _InterlockedExchangeAdd(long volatile *variable, long amount);
long _InterlockedCompareExchange(long volatile *variable, long value, long expected);
void *_InterlockedCompareExchangePointer(void *volatile *variable, void *value, void *expected);
unsigned __int64 __rdtsc(void);
#pragma intrinsic(_ReadWriteBarrier, _InterlockedExchangeAdd, _InterlockedCompareExchange)
#pragma intrinsic(_InterlockedCompareExchangePointer, __rdtsc)
#define WHYSLOW_HOT_ static __forceinline
#define WHYSLOW_COLD_ static __inline __declspec(noinline)
#define WHYSLOW_LIKELY_(condition) (condition)
#define WHYSLOW_LOAD_(variable) (_ReadWriteBarrier(), (variable))
#define WHYSLOW_STORE_(variable, value) (_ReadWriteBarrier(), (variable) = (value), _ReadWriteBarrier())
#define WHYSLOW_IN_ORDER_() _ReadWriteBarrier()
#define WHYSLOW_ADD_(variable, amount) whyslow_add_(&(variable), amount)
#define WHYSLOW_SWAP_(variable, expected, value) whyslow_swap_(&(variable), expected, value)
#define WHYSLOW_SWAP_POINTER_(variable, expected, value)                                                     \
    (_InterlockedCompareExchangePointer((void *volatile *)&(variable), value, expected) == (expected))

WHYSLOW_HOT_ uint32_t whyslow_add_(uint32_t *variable, uint32_t amount) {
    return (uint32_t)_InterlockedExchangeAdd((long *)variable, (long)amount) + amount;
}

WHYSLOW_HOT_ int whyslow_swap_(uint32_t *variable, uint32_t expected, uint32_t value) {
    return (uint32_t)_InterlockedCompareExchange((long *)variable, (long)value, (long)expected) == expected;
}
#else
#define WHYSLOW_HOT_ static __inline
#define WHYSLOW_COLD_ static __inline
#define WHYSLOW_LIKELY_(condition) (condition)
#define WHYSLOW_LOAD_(variable) (variable)
#define WHYSLOW_STORE_(variable, value) ((variable) = (value))
#define WHYSLOW_IN_ORDER_() ((void)0)
#endif

/* One copy for the whole program, however many files include this. On Windows each DLL has its own. */
#ifndef WHYSLOW_ONE_
#if defined(_MSC_VER)
#define WHYSLOW_ONE_ __declspec(selectany)
#define WHYSLOW_ONE_PER_THREAD_ __declspec(selectany) __declspec(thread)
#elif defined(_WIN32)
#define WHYSLOW_ONE_ __attribute__((selectany))
#define WHYSLOW_ONE_PER_THREAD_ WHYSLOW_ONE_ __thread
#else
#define WHYSLOW_ONE_ __attribute__((weak, visibility("default")))
#define WHYSLOW_ONE_PER_THREAD_ WHYSLOW_ONE_ __thread
#endif
#endif

#if !defined(_WIN32)
#define WHYSLOW_ZERO_
#elif defined(__cplusplus)
#define WHYSLOW_ZERO_ = {}
#else
#define WHYSLOW_ZERO_ = {0}
#endif

/* ---- The memory that is shared with the recorder. Programs carry this layout, so it never changes. ----
 *
 * Each thread has a block. A call goes into the block's ring, or else, if it is brief or the ring is full,
 * into its name's tally. So counts and totals never depend on the recorder keeping up. */

#define WHYSLOW_VARIABLE_ "WHYSLOW_STAGES_1"
#define WHYSLOW_MAGIC_ 0x31677473u

enum {
    WHYSLOW_NAMES_ = 4096,
    WHYSLOW_NAME_SIZE_ = 252,
    WHYSLOW_BLOCKS_ = 4096,
    WHYSLOW_FIRST_BLOCKS_ = 16, /* most programs map no more */
    WHYSLOW_RING_ = 16384,
    WHYSLOW_DEPTH_ = 128,
    WHYSLOW_FIRST_CALLS_ = 256, /* of each name, which go into the ring however brief they are */
    WHYSLOW_FIRST_RECURSIVE_CALLS_ = 16
};

/* The first two are timed in ticks and the rest in nanoseconds. The name whose id is a kind has no text, and
 * takes the calls of that kind for which there are no names left. */
enum {
    WHYSLOW_SCOPE_ = 1,
    WHYSLOW_FUNCTION_,
    WHYSLOW_TIC_,
    WHYSLOW_FRAME_,
    WHYSLOW_TIMER_,
    WHYSLOW_REGION_,
    WHYSLOW_KINDS_ = 16
};

enum {
    WHYSLOW_LONE_TOC_,
    WHYSLOW_NULL_NAME_,
    WHYSLOW_LONG_NAME_,
    WHYSLOW_NO_BLOCK_,
    WHYSLOW_MISNESTED_,
    WHYSLOW_FORKED_,
    WHYSLOW_DEEP_TIC_,
    WHYSLOW_RING_FULL_,
    WHYSLOW_UNPAIRED_,
    WHYSLOW_STOPPED_AGAIN_,
    WHYSLOW_MOVED_TIMER_,
    WHYSLOW_PYTHON_TIMER_,
    WHYSLOW_PROBLEMS_ = 16
};

enum { WHYSLOW_FREE_, WHYSLOW_CLAIMED_, WHYSLOW_IN_USE_ };

struct whyslow_name_ {
    uint32_t kind; /* 0 until the text is there */
    char text[WHYSLOW_NAME_SIZE_];
};

struct whyslow_tally_ {
    uint64_t calls, time;
    uint32_t untimed_calls; /* besides those; chiefly calls within another of their name */
    int32_t countdown;      /* to the next brief call that goes into the ring too, as a specimen */
    uint16_t interval, first_calls;
    uint32_t outermost; /* where its outermost call was last opened */
};

struct whyslow_entry_ {
    uint64_t start, end;
    uint16_t name, is_recursive;
    uint16_t stands_for; /* so many tallied calls, if it is a specimen; else 0 */
    uint16_t is_written; /* its place is taken first, since a signal handler may want the next */
};

struct whyslow_open_ {
    uint64_t start;
    uint32_t name, is_recursive;
};

struct whyslow_block_ {
    uint64_t joined_ns;
    uint64_t stamp_address; /* the process holds `stamp` there until it calls exec */
    uint32_t stamp, pid, tid, ticket, head, depth, highest_name, lacks_ticks, spare[4];
    uint32_t tail, ring_mask, more_spare[14]; /* the recorder's */
    struct whyslow_open_ open[WHYSLOW_DEPTH_];
    struct whyslow_tally_ tallies[WHYSLOW_NAMES_];
    struct whyslow_entry_ ring[WHYSLOW_RING_];
};

struct whyslow_shared_ {
    uint32_t magic, identity; /* which is below 2^20, and not 0 */
    uint32_t has_ticks, brief_ticks, brief_ns, is_dismissed;
    uint32_t doorbell;      /* a futex that wakes the recorder */
    uint32_t request, done; /* twice the number of requests, plus one for a pause */
    uint32_t name_count, block_count, ticket_count, spare[2];
    uint64_t requested_ns;
    uint32_t problems[WHYSLOW_PROBLEMS_];
    uint32_t block_states[WHYSLOW_BLOCKS_];
    uint32_t names_by_hash[2 * WHYSLOW_NAMES_];
    struct whyslow_name_ names[WHYSLOW_NAMES_];
    struct whyslow_block_ blocks[WHYSLOW_FIRST_BLOCKS_]; /* and the rest after them */
};

enum { WHYSLOW_UNDECIDED_, WHYSLOW_OFF_, WHYSLOW_LOGGING_, WHYSLOW_ON_ };

/* A recorder that comes later finds this by its section, writes its path here, and resets the mode. */
struct whyslow_switch_ {
    uint32_t magic, mode;
    char invitation[56];
};

/* ---- The program's own state. ---- */

enum { WHYSLOW_TICS_ = 64, WHYSLOW_LOGGED_NAMES_ = 16, WHYSLOW_RECENT_NAMES_ = 32 };
#define WHYSLOW_LOGGED_ 0xffffffffu
#define WHYSLOW_TICKET_IDENTITY_                                                                             \
    21 /* a ticket's lowest bits are its block's index, and these its recorder's */

struct whyslow_call_ {
    uint64_t start;
    uint32_t ticket; /* its thread's; 0 if nobody is interested, or WHYSLOW_LOGGED_ */
    uint16_t name;
    uint8_t depth, is_recursive;
};

struct whyslow_process_ {
    struct whyslow_shared_ *shared, *all_shared; /* mapped up to the first blocks, and whole */
    uint32_t *session; /* changes when threads need new blocks. The stamp follows it. A fork wipes both. */
    uint32_t session_count, gave_up_at;
};

struct whyslow_thread_ {
    struct whyslow_shared_ *shared;
    struct whyslow_block_ *block;
    uint32_t session, session_in_ticks; /* the same if there are ticks, and else 0 */
    uint32_t ticket, first_site, has_ticks, brief_ticks, brief_ns;
    uint32_t refusals, tic_count, logged_count;
    uint64_t frame_start;
    uint16_t recent_names[WHYSLOW_RECENT_NAMES_];
    struct whyslow_call_ tics[WHYSLOW_TICS_];
    char logged_names[WHYSLOW_LOGGED_NAMES_][64];
};

#ifdef _WIN32
#define WHYSLOW_SECTION_ ".whys1"
#else
#define WHYSLOW_SECTION_ "whyslow_switch_1"
#endif

#if !defined(WHYSLOW_RECORDS_) || defined(WHYSLOW_UNMARKED_)
#elif defined(_MSC_VER)
#pragma section(".whys1", read, write)
__declspec(allocate(WHYSLOW_SECTION_))
#elif defined(_WIN32)
__attribute__((section(WHYSLOW_SECTION_)))
#else
/* Tells the recorder, even when stripped, that a program without its agent wants WHYSLOW_VARIABLE_. */
__asm__(".ifndef .Lwhyslow_note\n.pushsection .note.whyslow,\"a\",%note\n.balign 4\n"
        ".Lwhyslow_note: .long 8, 0, 1\n.asciz \"whyslow\"\n.popsection\n.endif");
__attribute__((section(WHYSLOW_SECTION_)))
#endif
WHYSLOW_ONE_ struct whyslow_switch_ whyslow_switch_1_ = {WHYSLOW_MAGIC_, 0, {0}};
WHYSLOW_ONE_ struct whyslow_process_ whyslow_process_1_ WHYSLOW_ZERO_;
WHYSLOW_ONE_PER_THREAD_ struct whyslow_thread_ whyslow_thread_1_ WHYSLOW_ZERO_;

/* ---- Clocks. System functions are declared here, so that no feature macro is needed. ---- */

#if defined(WHYSLOW_ON_LINUX_)
struct whyslow_time_ {
    long seconds, ns;
};
int whyslow_clock_gettime_(int clock, struct whyslow_time_ *time) __asm__("clock_gettime");
#elif defined(_WIN32)
union _LARGE_INTEGER;
__declspec(dllimport) int __stdcall QueryPerformanceCounter(union _LARGE_INTEGER *count);
__declspec(dllimport) int __stdcall QueryPerformanceFrequency(union _LARGE_INTEGER *frequency);
__declspec(dllimport) unsigned long __stdcall GetLastError(void);
__declspec(dllimport) void __stdcall SetLastError(unsigned long code);
#endif

WHYSLOW_HOT_ uint64_t whyslow_now_ns(void) {
#if defined(WHYSLOW_ON_LINUX_)
    struct whyslow_time_ now = {0, 0};
    whyslow_clock_gettime_(1, &now);
    return (uint64_t)now.seconds * 1000000000u + (uint64_t)now.ns;
#elif defined(_WIN32)
    uint64_t count = 0, frequency = 1;
    QueryPerformanceCounter((union _LARGE_INTEGER *)&count);
    QueryPerformanceFrequency((union _LARGE_INTEGER *)&frequency);
    return count / frequency * 1000000000u + count % frequency * 1000000000u / frequency;
#else
    struct timespec now = {0, 0};
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000u + (uint64_t)now.tv_nsec;
#endif
}

#if defined(__x86_64__) || defined(_M_X64) || defined(__i386__) || defined(__aarch64__)
#define WHYSLOW_READS_TICKS_ 1
#else
#define WHYSLOW_READS_TICKS_ 0
#endif

WHYSLOW_HOT_ uint64_t whyslow_read_clock_(unsigned in_ticks) {
#if defined(WHYSLOW_RECORDS_) && !defined(__GNUC__)
    if (in_ticks)
        return __rdtsc();
#elif defined(WHYSLOW_RECORDS_) && (defined(__x86_64__) || defined(__i386__))
    if (WHYSLOW_LIKELY_(in_ticks))
        return __builtin_ia32_rdtsc();
#elif defined(WHYSLOW_RECORDS_) && defined(__aarch64__)
    if (WHYSLOW_LIKELY_(in_ticks)) {
        uint64_t ticks;
        __asm__ __volatile__("mrs %0, cntvct_el0" : "=r"(ticks));
        return ticks;
    }
#endif
    (void)in_ticks;
    return whyslow_now_ns();
}

/* ---- A stage may end between a call that fails and the question why. ---- */

struct whyslow_errors_ {
    int number;
    unsigned long of_windows;
};

WHYSLOW_HOT_ struct whyslow_errors_ whyslow_keep_errors_(void) {
    struct whyslow_errors_ kept = {0, 0};
#ifdef _WIN32
    kept.of_windows = GetLastError();
#endif
    kept.number = errno;
    return kept;
}

WHYSLOW_HOT_ void whyslow_restore_errors_(struct whyslow_errors_ kept) {
    errno = kept.number;
#ifdef _WIN32
    SetLastError(kept.of_windows);
#endif
}

/* ---- Logging, for a program that runs without the profiler. ---- */

#ifdef __ANDROID__
void whyslow_syslog_(int priority, const char *format, ...) __asm__("syslog"); /* goes to logcat */
#endif

WHYSLOW_COLD_ uint32_t whyslow_idle_mode_(void) {
    const char *setting = getenv("WHYSLOW_LOG");
    return setting && *setting && *setting != '0' ? WHYSLOW_LOGGING_ : WHYSLOW_OFF_;
}

WHYSLOW_COLD_ struct whyslow_call_ whyslow_start_logged_(const char *name) {
    struct whyslow_thread_ *thread = &whyslow_thread_1_;
    struct whyslow_call_ call = {0, WHYSLOW_LOGGED_, (uint16_t)thread->logged_count++, 0, 0};
    if (call.name < WHYSLOW_LOGGED_NAMES_) {
        char *copy = thread->logged_names[call.name];
        snprintf(copy, sizeof *thread->logged_names, "%s", name ? name : "(null)");
        for (; *copy; copy++)
            if ((unsigned char)*copy < ' ')
                *copy = '?';
    }
    call.start = whyslow_now_ns();
    return call;
}

WHYSLOW_COLD_ void whyslow_log_(struct whyslow_call_ call, uint64_t end_ns) {
    struct whyslow_thread_ *thread = &whyslow_thread_1_;
    struct whyslow_errors_ kept = whyslow_keep_errors_();
    int depth = call.name < WHYSLOW_LOGGED_NAMES_ ? call.name : (int)WHYSLOW_LOGGED_NAMES_;
    const char *name = depth < WHYSLOW_LOGGED_NAMES_ ? thread->logged_names[depth] : "...";
    unsigned long ms = (unsigned long)((end_ns - call.start) / 1000000),
                  us = (unsigned long)((end_ns - call.start) / 1000 % 1000);
    if (thread->logged_count > call.name)
        thread->logged_count = call.name;
#ifdef __ANDROID__
    whyslow_syslog_(6, "whyslow: %*s%s: %lu.%03lu ms", 2 * depth, "", name, ms, us);
#else
    fprintf(stderr, "whyslow: %*s%s: %lu.%03lu ms\n", 2 * depth, "", name, ms, us);
#endif
    whyslow_restore_errors_(kept);
}

#ifdef WHYSLOW_RECORDS_

/* ---- Finding the recorder. ---- */

/* In one instruction, which a signal cannot split. */
#if defined(WHYSLOW_ON_LINUX_) && defined(__x86_64__)
#define WHYSLOW_BUMP_(variable, amount)                                                                      \
    __asm__("add{q %1, %0| %0, %1}" : "+m"(variable) : "er"((uint64_t)(amount)))
#else
#define WHYSLOW_BUMP_(variable, amount) ((variable) += (amount))
#endif
#define WHYSLOW_SIZE_(block_count)                                                                           \
    (offsetof(struct whyslow_shared_, blocks) + (block_count) * sizeof(struct whyslow_block_))
#define WHYSLOW_USABLE_BLOCKS_ (sizeof(void *) > 4 ? (uint32_t)WHYSLOW_BLOCKS_ : 128u)

WHYSLOW_COLD_ void whyslow_unmap_(void *mapped, size_t size);

/* Of two threads that map it at once, the later gives way. */
WHYSLOW_COLD_ struct whyslow_shared_ *whyslow_keep_(struct whyslow_shared_ **place,
                                                    struct whyslow_shared_ *mapped, size_t size) {
    struct whyslow_shared_ *before = WHYSLOW_LOAD_(*place);
    if (mapped &&
        ((before && before->identity == mapped->identity) || !WHYSLOW_SWAP_POINTER_(*place, before, mapped)))
        whyslow_unmap_(mapped, size);
    return WHYSLOW_LOAD_(*place);
}

WHYSLOW_COLD_ void whyslow_end_session_(void) {
    WHYSLOW_STORE_(*whyslow_process_1_.session, 0);
}

#ifdef WHYSLOW_ON_LINUX_

long whyslow_syscall_(long number, ...) __asm__("syscall");
void *whyslow_mmap_(void *at, size_t size, int access, int flags, int fd, long offset) __asm__("mmap");
void *whyslow_mremap_(void *at, size_t size, size_t new_size, int flags, ...) __asm__("mremap");
unsigned long whyslow_getauxval_(unsigned long type) __asm__("getauxval");
int whyslow_atfork_(void (*before)(void), void (*parent)(void), void (*child)(void)) __asm__("pthread_atfork")
#if defined(__GLIBC__) && __GLIBC_MINOR__ < 28
    __attribute__((weak))
#endif
    ;

#define WHYSLOW_PID_() whyslow_syscall_(SYS_getpid)
#define WHYSLOW_TID_() whyslow_syscall_(SYS_gettid)

WHYSLOW_COLD_ void whyslow_unmap_(void *mapped, size_t size) {
    whyslow_syscall_(SYS_munmap, mapped, size);
}

WHYSLOW_COLD_ void whyslow_await_answer_(struct whyslow_shared_ *shared, uint32_t done) {
    struct whyslow_time_ a_while = {0, 50000000};
    whyslow_syscall_(SYS_futex, &shared->done, 0L /* wait */, (long)done, &a_while);
}

WHYSLOW_COLD_ void whyslow_ring_doorbell_(struct whyslow_shared_ *shared) {
    struct whyslow_errors_ kept = whyslow_keep_errors_();
    WHYSLOW_ADD_(shared->doorbell, 1);
    whyslow_syscall_(SYS_futex, &shared->doorbell, 1L /* wake */, 1L);
    whyslow_restore_errors_(kept);
}

#if defined(__i386__)
#define WHYSLOW_LARGE_FILE_ 0100000
#elif defined(__arm__)
#define WHYSLOW_LARGE_FILE_ 0400000
#else
#define WHYSLOW_LARGE_FILE_ 0
#endif

WHYSLOW_COLD_ struct whyslow_shared_ *whyslow_map_(void) {
    const size_t size = sizeof(struct whyslow_shared_);
    enum { IS_SET_USER_ID = 23, HERE = -100, FOR_OUR_USE = 02 | 0400 | 04000 | 02000000, GET_SEALS = 1034 };
    enum { CANNOT_SHRINK = 2, READ_WRITE = 3, SHARED = 1, NOT_IN_CORE_DUMPS = 16 };
    const char *path =
        *whyslow_switch_1_.invitation ? whyslow_switch_1_.invitation : getenv(WHYSLOW_VARIABLE_);
    long fd = path && !whyslow_getauxval_(IS_SET_USER_ID)
                  ? whyslow_syscall_(SYS_openat, (long)HERE, path, (long)FOR_OUR_USE | WHYSLOW_LARGE_FILE_)
                  : -1;
    if (fd < 0)
        return NULL;
    uint32_t magic = 0;
    long seals = whyslow_syscall_(SYS_fcntl, fd, (long)GET_SEALS);
    if (seals > 0 && seals & CANNOT_SHRINK)
        whyslow_syscall_(SYS_read, fd, &magic, sizeof magic);
    void *mapped = magic == WHYSLOW_MAGIC_ ? whyslow_mmap_(NULL, size, READ_WRITE, SHARED, (int)fd, 0) : NULL;
    whyslow_syscall_(SYS_close, fd);
    if (!mapped || (intptr_t)mapped == -1)
        return NULL;
    whyslow_syscall_(SYS_madvise, mapped, size, (long)NOT_IN_CORE_DUMPS);
    return (struct whyslow_shared_ *)mapped;
}

WHYSLOW_COLD_ int whyslow_connect_(void) {
    enum { READ_WRITE = 3, PRIVATE_MEMORY = 0x22, WIPED_BY_FORK = 18 };
    struct whyslow_process_ *process = &whyslow_process_1_;
    struct whyslow_shared_ *before = WHYSLOW_LOAD_(process->shared),
                           *shared = whyslow_keep_(&process->shared, whyslow_map_(), sizeof *shared);
    if (!shared || WHYSLOW_LOAD_(shared->is_dismissed))
        return 0;
    if (WHYSLOW_LOAD_(process->session)) {
        if (before && before != shared)
            whyslow_end_session_();
        return 1;
    }
    uint32_t *page = (uint32_t *)whyslow_mmap_(NULL, sizeof *page, READ_WRITE, PRIVATE_MEMORY, -1, 0);
    if ((intptr_t)page == -1)
        return 0;
    long lacks_wiping = whyslow_syscall_(SYS_madvise, page, sizeof *page, (long)WIPED_BY_FORK);
    int (*volatile at_fork)(void (*)(void), void (*)(void), void (*)(void)) = whyslow_atfork_;
    if (!WHYSLOW_SWAP_(process->session, (uint32_t *)NULL, page))
        whyslow_syscall_(SYS_munmap, page, sizeof *page);
    else if (lacks_wiping && at_fork)
        at_fork(NULL, NULL, whyslow_end_session_);
    return 1;
}

#ifndef WHYSLOW_UNMARKED_
/* Early, since the program may give up its right to open the memory before its first stage. */
static __attribute__((constructor, no_instrument_function)) void whyslow_connect_early_(void) {
    struct whyslow_errors_ kept = whyslow_keep_errors_();
    if (WHYSLOW_LOAD_(whyslow_switch_1_.mode) == WHYSLOW_UNDECIDED_ && whyslow_connect_())
        WHYSLOW_STORE_(whyslow_switch_1_.mode, WHYSLOW_ON_);
    whyslow_restore_errors_(kept);
}
#endif

/* A second, longer view of a mapping needs no right to open anything. */
WHYSLOW_COLD_ struct whyslow_shared_ *whyslow_map_all_(struct whyslow_shared_ *shared) {
    const size_t size = WHYSLOW_SIZE_(WHYSLOW_USABLE_BLOCKS_);
    void *mapped = whyslow_mremap_(shared, 0, size, 1 /* may move */);
    return whyslow_keep_(&whyslow_process_1_.all_shared,
                         (intptr_t)mapped == -1 ? NULL : (struct whyslow_shared_ *)mapped, size);
}

WHYSLOW_COLD_ struct whyslow_block_ *whyslow_block_at_(struct whyslow_shared_ *shared, uint32_t index) {
    uint32_t identity = shared->identity;
    struct whyslow_shared_ *mapped =
        index < WHYSLOW_FIRST_BLOCKS_ ? shared : WHYSLOW_LOAD_(whyslow_process_1_.all_shared);
    if (!mapped || mapped->identity != identity)
        mapped = whyslow_map_all_(shared);
    if (!mapped || mapped->identity != identity)
        return NULL;
    return (struct whyslow_block_ *)((char *)mapped + WHYSLOW_SIZE_(index));
}

#else

/* These agree with windows.h, which may come before or after. */
__declspec(dllimport) unsigned long __stdcall GetEnvironmentVariableA(const char *name, char *value,
                                                                      unsigned long size);
__declspec(dllimport) void *__stdcall OpenFileMappingA(unsigned long access, int is_inherited,
                                                       const char *name);
__declspec(dllimport) void *__stdcall MapViewOfFile(void *mapping, unsigned long access, unsigned long high,
                                                    unsigned long low, size_t size);
__declspec(dllimport) int __stdcall UnmapViewOfFile(const void *view);
__declspec(dllimport) void *__stdcall VirtualAlloc(void *at, size_t size, unsigned long kind,
                                                   unsigned long access);
__declspec(dllimport) int __stdcall CloseHandle(void *handle);
__declspec(dllimport) unsigned long __stdcall GetCurrentProcessId(void);
__declspec(dllimport) unsigned long __stdcall GetCurrentThreadId(void);
__declspec(dllimport) int __stdcall SwitchToThread(void);
__declspec(dllimport) void __stdcall Sleep(unsigned long ms);

#define WHYSLOW_PID_() GetCurrentProcessId()
#define WHYSLOW_TID_() GetCurrentThreadId()

WHYSLOW_ONE_ uint32_t whyslow_session_1_[2] = {0, 0};

WHYSLOW_COLD_ void whyslow_unmap_(void *mapped, size_t size) {
    (void)size;
    UnmapViewOfFile(mapped);
}

/* The shortest sleep may last 16 ms, and the answer mostly comes sooner. */
WHYSLOW_COLD_ void whyslow_await_answer_(struct whyslow_shared_ *shared, uint32_t done) {
    (void)done;
    if (whyslow_now_ns() - shared->requested_ns < 10000000)
        SwitchToThread();
    else
        Sleep(1);
}

/* The recorder looks often enough. */
WHYSLOW_COLD_ void whyslow_ring_doorbell_(struct whyslow_shared_ *shared) {
    (void)shared;
}

/* All of it is reserved, and a part takes memory once it is committed. */
WHYSLOW_COLD_ void *whyslow_commit_(void *part, size_t size) {
    enum { COMMIT = 0x1000, READ_WRITE = 4 };
    return VirtualAlloc(part, size, COMMIT, READ_WRITE) ? part : NULL;
}

WHYSLOW_COLD_ struct whyslow_shared_ *whyslow_map_(void) {
    enum { READ_WRITE = 6 };
    char name[sizeof whyslow_switch_1_.invitation] = "";
    memcpy(name, whyslow_switch_1_.invitation, sizeof name - 1);
    if (!*name && GetEnvironmentVariableA(WHYSLOW_VARIABLE_, name, sizeof name) - 1 >= sizeof name - 1)
        return NULL;
    void *mapping = OpenFileMappingA(READ_WRITE, 0, name);
    if (!mapping)
        return NULL;
    struct whyslow_shared_ *mapped = (struct whyslow_shared_ *)MapViewOfFile(
        mapping, READ_WRITE, 0, 0, WHYSLOW_SIZE_(WHYSLOW_USABLE_BLOCKS_));
    CloseHandle(mapping);
    if (!mapped || (whyslow_commit_(mapped, WHYSLOW_SIZE_(0)) && mapped->magic == WHYSLOW_MAGIC_))
        return mapped;
    UnmapViewOfFile(mapped);
    return NULL;
}

WHYSLOW_COLD_ int whyslow_connect_(void) {
    struct whyslow_process_ *process = &whyslow_process_1_;
    struct whyslow_shared_ *before = WHYSLOW_LOAD_(process->shared),
                           *shared = whyslow_keep_(&process->shared, whyslow_map_(), 0);
    WHYSLOW_STORE_(process->session, &whyslow_session_1_[0]);
    if (before && before != shared)
        whyslow_end_session_();
    return shared && !WHYSLOW_LOAD_(shared->is_dismissed);
}

WHYSLOW_COLD_ struct whyslow_block_ *whyslow_block_at_(struct whyslow_shared_ *shared, uint32_t index) {
    return (struct whyslow_block_ *)whyslow_commit_((char *)shared + WHYSLOW_SIZE_(index),
                                                    sizeof(struct whyslow_block_));
}

#endif

WHYSLOW_COLD_ struct whyslow_block_ *whyslow_claim_block_(struct whyslow_shared_ *shared) {
    uint32_t index = 0;
    while (index < WHYSLOW_USABLE_BLOCKS_ &&
           (WHYSLOW_LOAD_(shared->block_states[index]) != WHYSLOW_FREE_ ||
            !WHYSLOW_SWAP_(shared->block_states[index], WHYSLOW_FREE_, WHYSLOW_CLAIMED_)))
        index++;
    if (index == WHYSLOW_USABLE_BLOCKS_)
        return NULL;
    struct whyslow_block_ *block = whyslow_block_at_(shared, index);
    if (!block) {
        WHYSLOW_STORE_(shared->block_states[index], WHYSLOW_FREE_);
        return NULL;
    }
    block->ticket = index | (WHYSLOW_ADD_(shared->ticket_count, 1) % 255 + 1) << 12 |
                    shared->identity << WHYSLOW_TICKET_IDENTITY_;
    block->joined_ns = whyslow_now_ns();
    uint32_t *stamp = WHYSLOW_LOAD_(whyslow_process_1_.session) + 1;
    WHYSLOW_SWAP_(*stamp, 0, (uint32_t)block->joined_ns | 1);
    block->stamp_address = (uintptr_t)stamp;
    block->stamp = WHYSLOW_LOAD_(*stamp);
    block->pid = (uint32_t)WHYSLOW_PID_();
    block->tid = (uint32_t)WHYSLOW_TID_();
    block->ring_mask = index < 64 ? WHYSLOW_RING_ - 1 : 1023;
    WHYSLOW_STORE_(shared->block_states[index], WHYSLOW_IN_USE_);
    for (uint32_t count; (count = WHYSLOW_LOAD_(shared->block_count)) <= index;)
        WHYSLOW_SWAP_(shared->block_count, count, index + 1);
    if (index % 64 == 0)
        whyslow_ring_doorbell_(shared);
    return block;
}

WHYSLOW_HOT_ int whyslow_is_current_(uint32_t session) {
    return session == WHYSLOW_LOAD_(*WHYSLOW_LOAD_(whyslow_process_1_.session)) + 1;
}

WHYSLOW_COLD_ int whyslow_join_(struct whyslow_thread_ *thread) {
    struct whyslow_process_ *process = &whyslow_process_1_;
    uint32_t *word = WHYSLOW_LOAD_(process->session);
    WHYSLOW_SWAP_(*word, 0, WHYSLOW_ADD_(process->session_count, 1));
    uint32_t session = WHYSLOW_LOAD_(*word) + 1;
    struct whyslow_shared_ *shared = WHYSLOW_LOAD_(process->shared);
    struct whyslow_block_ *block = thread->refusals % 256 ? NULL : whyslow_claim_block_(shared);
    if (!block) {
        thread->refusals++;
        WHYSLOW_ADD_(shared->problems[WHYSLOW_NO_BLOCK_], 1);
        return 0;
    }
    thread->shared = shared;
    thread->block = block;
    thread->ticket = block->ticket & ~(1u << 20);
    thread->first_site = shared->identity * WHYSLOW_NAMES_;
    block->lacks_ticks = !WHYSLOW_READS_TICKS_;
    thread->has_ticks = WHYSLOW_READS_TICKS_ ? shared->has_ticks : 0;
    thread->brief_ticks = WHYSLOW_READS_TICKS_ ? shared->brief_ticks : shared->brief_ns;
    thread->brief_ns = shared->brief_ns;
    thread->refusals = 0;
    thread->frame_start = block->joined_ns;
    thread->session_in_ticks = thread->has_ticks ? session : 0;
    thread->session = session;
    return 1;
}

/* ---- Recording. ---- */

WHYSLOW_COLD_ uint32_t whyslow_find_name_(struct whyslow_shared_ *shared, const char *text, uint32_t kind) {
    uint32_t hash = 2166136261u + kind, length = 0;
    for (; length < WHYSLOW_NAME_SIZE_ - 1 && text[length]; length++)
        hash = (hash ^ (unsigned char)text[length]) * 16777619u;
    for (uint32_t step = 0, added = 0; step < 2 * WHYSLOW_NAMES_; step++) {
        uint32_t *slot = &shared->names_by_hash[((hash ^ hash >> 15) + step) % (2 * WHYSLOW_NAMES_)];
        if (!WHYSLOW_LOAD_(*slot)) {
            if (!added) {
                if (WHYSLOW_LOAD_(shared->name_count) >= WHYSLOW_NAMES_ ||
                    (added = WHYSLOW_ADD_(shared->name_count, 1) - 1) >= WHYSLOW_NAMES_)
                    break;
                memcpy(shared->names[added].text, text, length);
                WHYSLOW_STORE_(shared->names[added].kind, kind);
                WHYSLOW_ADD_(shared->problems[WHYSLOW_LONG_NAME_], text[length] != 0);
            }
            WHYSLOW_SWAP_(*slot, 0, added);
        }
        uint32_t id = WHYSLOW_LOAD_(*slot) % WHYSLOW_NAMES_;
        if (shared->names[id].kind == kind && !strncmp(shared->names[id].text, text, WHYSLOW_NAME_SIZE_ - 1))
            return id;
    }
    return kind;
}

WHYSLOW_HOT_ uint32_t whyslow_name_id_(struct whyslow_thread_ *thread, const char *text, uint32_t kind) {
    if (!WHYSLOW_LIKELY_(text)) {
        WHYSLOW_ADD_(thread->shared->problems[WHYSLOW_NULL_NAME_], 1);
        text = "(null)";
    }
    uint16_t *recent =
        &thread->recent_names[((uintptr_t)text ^ (uintptr_t)text >> 5) % WHYSLOW_RECENT_NAMES_];
    uint16_t id = *(volatile uint16_t *)recent;
    const struct whyslow_name_ *name = &thread->shared->names[id];
    if (!WHYSLOW_LIKELY_(WHYSLOW_LOAD_(name->kind) == kind &&
                         !strncmp(name->text, text, WHYSLOW_NAME_SIZE_ - 1)))
        *recent = id = (uint16_t)whyslow_find_name_(thread->shared, text, kind);
    return id;
}

WHYSLOW_COLD_ uint32_t whyslow_learn_site_(uint32_t *site, const char *text, uint32_t kind) {
    struct whyslow_thread_ *thread = &whyslow_thread_1_;
    uint32_t id = whyslow_name_id_(thread, text, kind);
    WHYSLOW_STORE_(*site, thread->first_site + id);
    return id;
}

/* A signal handler that comes before the depth has changed uses the same place, so the name is put there
 * again. */
WHYSLOW_HOT_ void whyslow_push_(struct whyslow_block_ *block, struct whyslow_call_ call, uint32_t new_depth) {
    struct whyslow_open_ *open = &block->open[call.depth];
    open->start = call.start;
    WHYSLOW_STORE_(block->depth, new_depth);
    WHYSLOW_IN_ORDER_();
    open->name = call.name;
}

/* `site` remembers the id of a name that never changes, or is NULL. */
WHYSLOW_HOT_ struct whyslow_call_ whyslow_open_call_(uint32_t *site, const char *text, uint32_t kind) {
    struct whyslow_thread_ *thread = &whyslow_thread_1_;
    struct whyslow_block_ *block = thread->block;
    uint32_t id = site ? WHYSLOW_LOAD_(*site) - thread->first_site : whyslow_name_id_(thread, text, kind);
    if (site && !WHYSLOW_LIKELY_(id < WHYSLOW_NAMES_))
        id = whyslow_learn_site_(site, text, kind);
    uint32_t depth = block->depth % WHYSLOW_DEPTH_, outermost = block->tallies[id].outermost;
    uint32_t is_recursive = outermost < depth && block->open[outermost].name == id;
    if (!is_recursive)
        block->tallies[id].outermost = depth + (depth == WHYSLOW_DEPTH_ - 1);
    block->open[depth].name = id;
    block->open[depth].is_recursive = is_recursive;
    struct whyslow_call_ call = {whyslow_read_clock_(kind < WHYSLOW_TIC_ && thread->has_ticks),
                                 thread->ticket, (uint16_t)id, (uint8_t)depth, (uint8_t)is_recursive};
    whyslow_push_(block, call, depth + (depth < WHYSLOW_DEPTH_ - 1));
    return call;
}

WHYSLOW_HOT_ void whyslow_tally_call_(struct whyslow_tally_ *tally, uint64_t length, int is_recursive) {
    if (is_recursive) {
        tally->untimed_calls++;
    } else {
        WHYSLOW_BUMP_(tally->calls, 1);
        WHYSLOW_BUMP_(tally->time, length);
    }
}

/* Returns whether there was room. The last quarter is for long calls. */
WHYSLOW_HOT_ int whyslow_write_entry_(struct whyslow_thread_ *thread, struct whyslow_entry_ entry,
                                      int is_long) {
    struct whyslow_block_ *block = thread->block;
    uint32_t mask = block->ring_mask % WHYSLOW_RING_, head, used;
    do {
        used = (head = WHYSLOW_LOAD_(block->head)) - WHYSLOW_LOAD_(block->tail);
        if (used >= (is_long ? mask : mask - mask / 4))
            return 0;
    } while (!WHYSLOW_SWAP_(block->head, head, head + 1));
    block->ring[head & mask] = entry;
    WHYSLOW_STORE_(block->ring[head & mask].is_written, 1);
    if (used == mask / 4)
        whyslow_ring_doorbell_(thread->shared);
    return 1;
}

WHYSLOW_COLD_ void whyslow_enter_ring_(struct whyslow_call_ call, uint64_t end, uint64_t brief) {
    struct whyslow_thread_ *thread = &whyslow_thread_1_;
    struct whyslow_block_ *block = thread->block;
    struct whyslow_tally_ *tally = &block->tallies[call.name];
    struct whyslow_entry_ entry = {
        call.start, end < call.start ? call.start : end, call.name, call.is_recursive, 0, 0};
    uint64_t length = entry.end - entry.start;
    for (uint32_t highest; (highest = WHYSLOW_LOAD_(block->highest_name)) < call.name;)
        WHYSLOW_SWAP_(block->highest_name, highest, call.name);
    if (tally->first_calls < (call.is_recursive ? WHYSLOW_FIRST_RECURSIVE_CALLS_ : WHYSLOW_FIRST_CALLS_)) {
        tally->first_calls++;
    } else if (length < brief && !call.is_recursive) {
        entry.stands_for = (uint16_t)(tally->interval + !tally->interval);
        tally->interval = (uint16_t)((tally->calls < 64000 ? tally->calls / 16 : 4000 + end % 509) | 1);
        tally->countdown = tally->interval;
    }
    int has_room = whyslow_write_entry_(thread, entry, length >= 100 * brief);
    if (!has_room && length >= brief)
        WHYSLOW_ADD_(thread->shared->problems[WHYSLOW_RING_FULL_], 1);
    if (!has_room || entry.stands_for)
        whyslow_tally_call_(tally, length, call.is_recursive);
    if (WHYSLOW_LOAD_(thread->shared->is_dismissed) &&
        thread->shared == WHYSLOW_LOAD_(whyslow_process_1_.shared))
        WHYSLOW_SWAP_(whyslow_switch_1_.mode, WHYSLOW_ON_, WHYSLOW_OFF_);
}

/* Counts a finished call, whether or not it was opened. */
WHYSLOW_HOT_ void whyslow_count_call_(struct whyslow_call_ call, uint64_t end, uint32_t kind) {
    struct whyslow_thread_ *thread = &whyslow_thread_1_;
    struct whyslow_tally_ *tally = &thread->block->tallies[call.name];
    uint64_t brief = kind < WHYSLOW_TIC_ ? thread->brief_ticks : thread->brief_ns, length = end - call.start;
    if (WHYSLOW_LIKELY_(length < brief &&
                        (call.is_recursive ? tally->first_calls >= WHYSLOW_FIRST_RECURSIVE_CALLS_
                                           : --tally->countdown > 0)))
        whyslow_tally_call_(tally, length, call.is_recursive);
    else
        whyslow_enter_ring_(call, end, brief);
}

#endif

WHYSLOW_COLD_ uint32_t whyslow_prepare_(void) {
    struct whyslow_errors_ kept = whyslow_keep_errors_();
    uint32_t mode = WHYSLOW_LOAD_(whyslow_switch_1_.mode);
    if (mode == WHYSLOW_UNDECIDED_) {
#ifdef WHYSLOW_RECORDS_
        mode = whyslow_connect_() ? (uint32_t)WHYSLOW_ON_ : whyslow_idle_mode_();
#else
        mode = whyslow_idle_mode_();
#endif
        WHYSLOW_STORE_(whyslow_switch_1_.mode, mode);
    }
#ifdef WHYSLOW_RECORDS_
    if (mode == WHYSLOW_ON_ && !whyslow_is_current_(whyslow_thread_1_.session) &&
        !whyslow_join_(&whyslow_thread_1_))
        mode = WHYSLOW_OFF_;
#endif
    whyslow_restore_errors_(kept);
    return mode;
}

/* If it is WHYSLOW_ON_, this thread has a block. */
WHYSLOW_HOT_ uint32_t whyslow_mode_(void) {
    uint32_t mode = WHYSLOW_LOAD_(whyslow_switch_1_.mode);
    if (mode == WHYSLOW_OFF_)
        return WHYSLOW_OFF_;
#ifdef WHYSLOW_RECORDS_
    if (WHYSLOW_LIKELY_(mode == WHYSLOW_ON_ && whyslow_is_current_(whyslow_thread_1_.session)))
        return WHYSLOW_ON_;
#endif
    return whyslow_prepare_();
}

WHYSLOW_COLD_ struct whyslow_call_ whyslow_begin_slowly_(uint32_t *site, const char *name, uint32_t kind) {
    struct whyslow_call_ nothing = {0, 0, 0, 0, 0};
    uint32_t mode = whyslow_mode_();
    (void)site, (void)kind;
#ifdef WHYSLOW_RECORDS_
    if (mode == WHYSLOW_ON_)
        return whyslow_open_call_(site, name, kind);
#endif
    return mode == WHYSLOW_LOGGING_ ? whyslow_start_logged_(name) : nothing;
}

/* The quick way is for a known name, at the depth at which it was last opened, where it cannot be recursive.
 */
WHYSLOW_HOT_ struct whyslow_call_ whyslow_begin_(uint32_t *site, const char *name, uint32_t kind) {
    struct whyslow_call_ call = {0, 0, 0, 0, 0};
    uint32_t mode = WHYSLOW_LOAD_(whyslow_switch_1_.mode);
    if (mode == WHYSLOW_OFF_)
        return call;
#ifdef WHYSLOW_RECORDS_
    struct whyslow_thread_ *thread = &whyslow_thread_1_;
    if (WHYSLOW_LIKELY_(
            mode == WHYSLOW_ON_ &&
            whyslow_is_current_(kind < WHYSLOW_TIC_ ? thread->session_in_ticks : thread->session))) {
        uint32_t id = site ? WHYSLOW_LOAD_(*site) - thread->first_site : whyslow_name_id_(thread, name, kind);
        struct whyslow_block_ *block = thread->block;
        uint32_t depth = block->depth % WHYSLOW_DEPTH_;
        if (WHYSLOW_LIKELY_(id < WHYSLOW_NAMES_ && block->tallies[id].outermost == depth)) {
            block->open[depth].name = id;
            block->open[depth].is_recursive = 0;
            call.ticket = thread->ticket;
            call.name = (uint16_t)id;
            call.depth = (uint8_t)depth;
            call.start = whyslow_read_clock_(kind < WHYSLOW_TIC_);
            whyslow_push_(block, call, depth + 1);
            return call;
        }
        if (!site && !name) /* it has been complained of */
            name = "(null)";
    }
#endif
    return whyslow_begin_slowly_(site, name, kind);
}

WHYSLOW_COLD_ void whyslow_complain_(unsigned problem) {
    (void)problem;
#ifdef WHYSLOW_RECORDS_
    if (whyslow_mode_() == WHYSLOW_ON_)
        WHYSLOW_ADD_(whyslow_thread_1_.shared->problems[problem], 1);
#endif
}

#ifdef WHYSLOW_RECORDS_
/* After a fork the call is the parent's to count. A coroutine takes its call along to another thread. */
WHYSLOW_COLD_ void whyslow_end_elsewhere_(struct whyslow_call_ call, uint64_t end) {
    struct whyslow_block_ *own = whyslow_thread_1_.block;
    struct whyslow_errors_ kept = whyslow_keep_errors_();
    struct whyslow_block_ *origin =
        whyslow_block_at_(whyslow_thread_1_.shared, call.ticket % WHYSLOW_USABLE_BLOCKS_);
    whyslow_restore_errors_(kept);
    int has_moved = origin && origin->pid == own->pid && origin->ticket == call.ticket;
    whyslow_complain_(has_moved ? WHYSLOW_MISNESTED_ : WHYSLOW_FORKED_);
    if (!has_moved)
        return;
    if (origin->open[call.depth].start == call.start)
        origin->open[call.depth].name = 0;
    if (own->highest_name < call.name)
        WHYSLOW_STORE_(own->highest_name, call.name);
    whyslow_tally_call_(&own->tallies[call.name], end - call.start, 0);
}
#endif

/* For a call that is long or logged, or that began before a fork, on another thread, or around an open one.
 */
WHYSLOW_COLD_ void whyslow_end_slowly_(struct whyslow_call_ call, uint64_t end, uint32_t kind) {
    if (call.ticket == WHYSLOW_LOGGED_) {
        whyslow_log_(call, kind == WHYSLOW_TIC_ ? end : whyslow_now_ns());
        return;
    }
#ifdef WHYSLOW_RECORDS_
    struct whyslow_thread_ *thread = &whyslow_thread_1_;
    if (whyslow_mode_() != WHYSLOW_ON_ || (call.ticket ^ thread->ticket) >> WHYSLOW_TICKET_IDENTITY_)
        return;
    if (kind < WHYSLOW_TIC_ && !thread->has_ticks)
        end = whyslow_now_ns();
    if (call.ticket != thread->ticket) {
        whyslow_end_elsewhere_(call, end);
        return;
    }
    whyslow_count_call_(call, end, kind);
    if (thread->block->depth > call.depth) {
        if (thread->block->depth > call.depth + 1u)
            WHYSLOW_ADD_(thread->shared->problems[WHYSLOW_MISNESTED_], 1);
        WHYSLOW_STORE_(thread->block->depth, call.depth);
    }
#endif
}

/* For a call that has a ticket. */
WHYSLOW_HOT_ void whyslow_end_at_(struct whyslow_call_ call, uint64_t end, uint32_t kind) {
#ifdef WHYSLOW_RECORDS_
    struct whyslow_thread_ *thread = &whyslow_thread_1_;
    struct whyslow_block_ *block = thread->block;
    if (WHYSLOW_LIKELY_(
            call.ticket == thread->ticket && !call.is_recursive &&
            whyslow_is_current_(kind < WHYSLOW_TIC_ ? thread->session_in_ticks : thread->session) &&
            end - call.start < (kind < WHYSLOW_TIC_ ? thread->brief_ticks : thread->brief_ns) &&
            block->depth == call.depth + 1u && block->tallies[call.name].countdown > 1)) {
        WHYSLOW_STORE_(block->depth, call.depth);
        block->tallies[call.name].countdown--;
        whyslow_tally_call_(&block->tallies[call.name], end - call.start, 0);
        return;
    }
#endif
    whyslow_end_slowly_(call, end, kind);
}

WHYSLOW_HOT_ void whyslow_end_(struct whyslow_call_ call, uint32_t kind) {
    if (call.ticket)
        whyslow_end_at_(call, whyslow_read_clock_(kind < WHYSLOW_TIC_), kind);
}

WHYSLOW_HOT_ void whyslow_end_scope_(const struct whyslow_call_ *call) {
    whyslow_end_(*call, WHYSLOW_SCOPE_);
}

/* Waits for the recorder, but not again for one that has once failed to answer. */
WHYSLOW_COLD_ void whyslow_request_(uint32_t is_pause) {
    (void)is_pause;
#ifdef WHYSLOW_RECORDS_
    if (whyslow_mode_() != WHYSLOW_ON_)
        return;
    struct whyslow_shared_ *shared = whyslow_thread_1_.shared;
    struct whyslow_errors_ kept = whyslow_keep_errors_();
    uint32_t before, request, done;
    shared->requested_ns = whyslow_now_ns();
    do
        request = ((before = WHYSLOW_LOAD_(shared->request)) | 1) + 1 + is_pause;
    while (!WHYSLOW_SWAP_(shared->request, before, request));
    whyslow_ring_doorbell_(shared);
    uint64_t deadline = whyslow_now_ns() + 1000000000u;
    while ((int32_t)(request - (done = WHYSLOW_LOAD_(shared->done))) > 0 &&
           !WHYSLOW_LOAD_(shared->is_dismissed) && WHYSLOW_LOAD_(whyslow_process_1_.gave_up_at) != done + 1) {
        whyslow_await_answer_(shared, done);
        if (whyslow_now_ns() > deadline)
            WHYSLOW_STORE_(whyslow_process_1_.gave_up_at, done + 1);
    }
    whyslow_restore_errors_(kept);
#endif
}

/* ---- What programs call. ---- */

WHYSLOW_HOT_ void whyslow_tic(const char *name) {
    struct whyslow_thread_ *thread = &whyslow_thread_1_;
    uint32_t depth = thread->tic_count++;
    WHYSLOW_IN_ORDER_();
    if (depth >= WHYSLOW_TICS_) {
        whyslow_complain_(WHYSLOW_DEEP_TIC_);
        return;
    }
    struct whyslow_call_ call = whyslow_begin_(NULL, name, WHYSLOW_TIC_);
    if (!call.ticket)
        call.start = whyslow_now_ns();
    thread->tics[depth] = call;
}

WHYSLOW_HOT_ double whyslow_toc(void) {
    uint64_t end = whyslow_now_ns();
    struct whyslow_thread_ *thread = &whyslow_thread_1_;
    if (!thread->tic_count) {
        whyslow_complain_(WHYSLOW_LONE_TOC_);
        return 0;
    }
    uint32_t depth = thread->tic_count - 1;
    struct whyslow_call_ call = thread->tics[depth % WHYSLOW_TICS_];
    WHYSLOW_IN_ORDER_();
    thread->tic_count = depth;
    if (depth >= WHYSLOW_TICS_)
        return 0;
    if (call.ticket)
        whyslow_end_at_(call, end, WHYSLOW_TIC_);
    return (double)(int64_t)(end - call.start) * 1e-6;
}

WHYSLOW_HOT_ void whyslow_frame(void) {
#ifdef WHYSLOW_RECORDS_
    struct whyslow_thread_ *thread = &whyslow_thread_1_;
    uint32_t ticket_before = thread->ticket;
    if (whyslow_mode_() != WHYSLOW_ON_)
        return;
    /* With no stage before it, the first frame starts with its thread. */
    struct whyslow_call_ call = {ticket_before == thread->ticket ? thread->frame_start : 0, 0, WHYSLOW_FRAME_,
                                 0, 0};
    whyslow_count_call_(call, thread->frame_start = whyslow_now_ns(), WHYSLOW_FRAME_);
#endif
}

WHYSLOW_HOT_ void whyslow_pause(void) {
    whyslow_request_(1);
}

WHYSLOW_HOT_ void whyslow_resume(void) {
    whyslow_request_(0);
}

#ifdef __cplusplus
}
#endif

#ifdef _MSC_VER
#pragma warning(pop)
#endif

#if defined(__GNUC__) || defined(__cplusplus)
#define WHYSLOW_STAGE(name) WHYSLOW_NUMBERED_STAGE_(name, __COUNTER__)
#define WHYSLOW_NUMBERED_STAGE_(name, number) WHYSLOW_DECLARE_STAGE_(name, number)
#endif

#if defined(__GNUC__)
#define WHYSLOW_DECLARE_STAGE_(name, number)                                                                 \
    static uint32_t whyslow_site_##number;                                                                   \
    const struct whyslow_call_ whyslow_stage_##number __attribute__((cleanup(whyslow_end_scope_), unused)) = \
        whyslow_begin_(__builtin_constant_p(name) ? &whyslow_site_##number : NULL, name, WHYSLOW_SCOPE_)
#elif defined(__cplusplus)
struct whyslow_scope_ {
    struct whyslow_call_ call;
    ~whyslow_scope_() {
        whyslow_end_scope_(&call);
    }
};
#define WHYSLOW_DECLARE_STAGE_(name, number)                                                                 \
    const whyslow_scope_ whyslow_stage_##number = {whyslow_begin_(NULL, name, WHYSLOW_SCOPE_)}
#endif

#endif
