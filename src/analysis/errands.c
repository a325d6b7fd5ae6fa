#include "analysis/errands.h"

#include "base/text.h"
#include "profile/windows_code.h"

#include <stdio.h>

/* By libgcc's names, such as __adddf3 and __floatunsisf, and by those of ARM's ABI. */
static bool is_soft_float(const char *name) {
    static const char *const operations[] = {
        "add", "sub", "mul",    "div",   "neg", "cmp",    "unord",   "eq",      "ne",        "lt",       "le",
        "gt",  "ge",  "extend", "trunc", "fix", "fixuns", "floatsi", "floatdi", "floatunsi", "floatundi"};
    if (starts_with(name, "__aeabi_"))
        return STARTS_WITH_ANY(name + strlen("__aeabi_"), "i2", "l2", "ui2", "ul2", "cdcmp", "cfcmp",
                               "cdrcmp", "cfrcmp") ||
               (STARTS_WITH_ANY(name, "__aeabi_d", "__aeabi_f") &&
                STARTS_WITH_ANY(name + strlen("__aeabi_d"), "add", "sub", "rsub", "mul", "div", "neg", "cmp",
                                "2"));
    for (size_t i = 0; starts_with(name, "__") && i < COUNT_OF(operations); i++) {
        const char *mode =
            name + 2 + (starts_with(name + 2, operations[i]) ? strlen(operations[i]) : strlen(name + 2));
        if (STARTS_WITH_ANY(mode, "sf", "df", "tf") &&
            IS_ANY(mode + 2, "", "2", "3", "sf2", "df2", "tf2", "si", "di"))
            return true;
    }
    return false;
}

static bool is_math(const char *name) {
    char of_doubles[16];
    snprintf(of_doubles, sizeof of_doubles, "%.*s", (int)LESSER(strlen(name) - ends_with(name, "f"), 15),
             name);
    return IS_ANY(of_doubles, "pow", "exp", "exp2", "expm1", "log", "log2", "log10", "log1p", "sin", "cos",
                  "sincos", "tan", "asin", "acos", "atan", "atan2", "sinh", "cosh", "tanh", "cbrt", "hypot",
                  "fmod") ||
           STARTS_WITH_ANY(name, "ieee754_", "divti3", "modti3", "udivti3", "umodti3", "udivmodti4", "divdc3",
                           "divsc3", "divdi3", "udivdi3", "moddi3", "umoddi3", "divsi3", "udivsi3",
                           "aeabi_idiv", "aeabi_uidiv", "aeabi_ldiv", "aeabi_uldiv");
}

static enum errand errand_of_name(const char *name) {
    if (IS_ANY(name, "malloc", "calloc", "realloc", "free", "cfree", "memalign", "posix_memalign",
               "aligned_alloc", "cv::fastMalloc", "cv::fastFree") ||
        STARTS_WITH_ANY(name, "operator new", "operator delete", "int_malloc", "int_free", "tc_malloc",
                        "tc_free", "je_", "mi_malloc", "mi_free", "scalable_", "runtime.mallocgc",
                        "runtime.gcBgMarkWorker"))
        return ERRAND_ALLOCATE;
    if (STARTS_WITH_ANY(name, "memcpy", "memmove", "mempcpy", "memset", "bzero", "strcpy", "stpcpy",
                        "runtime.memmove", "runtime.memclr"))
        return ERRAND_COPY;
    if (STARTS_WITH_ANY(name, "pthread_mutex_", "pthread_rwlock_", "lll_lock_w", "mtx_", "GOMP_critical_",
                        "GOMP_atomic_", "omp_set_lock", "omp_unset_lock", "kmpc_critical",
                        "kmpc_end_critical", "sync.(*Mutex).", "sync.(*RWMutex)."))
        return ERRAND_MUTEX;
    if (IS_ANY(name, "pthread_spin_lock", "sched_yield", "pthread_yield", "thrd_yield"))
        return ERRAND_SPIN;
    if (STARTS_WITH_ANY(name, "pthread_cond_timedwait", "pthread_cond_clockwait", "sem_timedwait",
                        "sem_clockwait", "cnd_timedwait"))
        return ERRAND_TIMED_WAIT;
    if (STARTS_WITH_ANY(name, "pthread_cond_", "pthread_barrier_", "pthread_create", "pthread_join",
                        "pthread_clockjoin", "sem_wait", "sem_post", "new_sem_", "cnd_"))
        return ERRAND_COORDINATE;
    if (IS_ANY(name, "clock_gettime", "gettimeofday", "std::chrono::_V2::steady_clock::now",
               "std::chrono::_V2::system_clock::now"))
        return ERRAND_READ_CLOCK;
    return is_math(name) ? ERRAND_MATH : ERRAND_NONE;
}

static enum errand errand_of_windows_name(const char *name) {
    if (STARTS_WITH_ANY(name, "HeapAlloc", "HeapFree", "HeapReAlloc", "RtlAllocateHeap", "RtlFreeHeap",
                        "RtlReAllocateHeap", "malloc_base", "calloc_base", "realloc_base", "free_base",
                        "malloc_dbg", "free_dbg", "aligned_malloc", "aligned_free"))
        return ERRAND_ALLOCATE;
    if (IS_ANY(name, "RtlCopyMemory", "RtlMoveMemory", "RtlFillMemory", "RtlZeroMemory"))
        return ERRAND_COPY;
    if (STARTS_WITH_ANY(name, "RtlEnterCriticalSection", "RtlLeaveCriticalSection",
                        "RtlTryEnterCriticalSection", "RtlpWaitForCriticalSection",
                        "RtlpUnWaitCriticalSection", "RtlAcquireSRWLock", "RtlReleaseSRWLock", "Mtx_lock",
                        "Mtx_unlock", "vcomp_enter_critsect", "vcomp_leave_critsect"))
        return ERRAND_MUTEX;
    if (IS_ANY(name, "SwitchToThread", "NtYieldExecution", "Thrd_yield"))
        return ERRAND_SPIN;
    if (starts_with(name, "Cnd_timedwait"))
        return ERRAND_TIMED_WAIT;
    if (STARTS_WITH_ANY(name, "SleepConditionVariable", "RtlSleepConditionVariable",
                        "RtlWakeConditionVariable", "RtlWakeAllConditionVariable", "WaitForSingleObject",
                        "WaitForMultipleObjects", "CreateThread", "CreateRemoteThread", "Cnd_",
                        "Thrd_join") ||
        IS_ANY(name, "beginthread", "beginthreadex", "SetEvent", "ReleaseSemaphore"))
        return ERRAND_COORDINATE;
    return STARTS_WITH_ANY(name, "QueryPerformanceCounter", "RtlQueryPerformanceCounter", "GetTickCount",
                           "GetSystemTime", "Query_perf_counter")
               ? ERRAND_READ_CLOCK
               : ERRAND_NONE;
}

static enum errand errand_of(const struct profile *profile, const struct profile_function *function) {
    const char *module = profile->modules.items[function->module].name;
    if (function->kind == FUNCTION_KIND_INSTRUMENTATION ||
        STARTS_WITH_ANY(module, "libasan", "libtsan", "libubsan", "libclang_rt.", "clang_rt.") ||
        STARTS_WITH_ANY(function->name, "__asan", "__tsan", "__msan", "__ubsan", "__sanitizer", "__gcov_"))
        return ERRAND_CHECK;
    if (function->kind > FUNCTION_KIND_STRIPPED || is_windows_startup(function->name))
        return ERRAND_NONE;
    if (is_soft_float(function->name))
        return ERRAND_SOFT_FLOAT;
    if (STARTS_WITH_ANY(module, "libm.so", "libm-", "libmvec"))
        return ERRAND_MATH;
    if (STARTS_WITH_ANY(module, "libtcmalloc", "libjemalloc", "libmimalloc", "libtbbmalloc"))
        return ERRAND_ALLOCATE;
    /* The C library has many names for one function. */
    const char *name = function->name + strspn(function->name, "_");
    name += starts_with(name, "GI_") ? 3 : 0;
    name += strspn(name, "_");
    name += starts_with(name, "libc_") ? 5 : 0;
    AUTO_FREE char *plain = copy_text_part(name, strcspn(name, "@"));
    enum errand errand = errand_of_name(plain);
    bool is_of_windows = is_windows_runtime(&profile->modules.items[function->module]) ||
                         (profile_is_of_windows(profile) && name != function->name);
    return errand || !is_of_windows ? errand : errand_of_windows_name(plain);
}

static bool is_own_work(const struct profile *profile, const struct stack_facts *facts, uint32_t node,
                        uint32_t place) {
    enum function_kind kind = profile->functions.items[node_function(profile, node)].kind;
    bool has_no_better = !place || (facts[place].role != ROLE_USER && facts[place].role != ROLE_LIBRARY);
    return facts[node].role == ROLE_USER || facts[node].role == ROLE_LIBRARY ||
           (has_no_better && kind <= FUNCTION_KIND_STRIPPED);
}

struct stack_errand *find_errands(const struct profile *profile, const struct stack_facts *facts) {
    AUTO_FREE uint8_t *of_functions = NEW_ARRAY(uint8_t, profile->functions.count);
    for (size_t id = 1; id < profile->functions.count; id++)
        of_functions[id] = (uint8_t)errand_of(profile, &profile->functions.items[id]);
    struct stack_errand *all = NEW_ARRAY(struct stack_errand, profile->nodes.count);
    for (uint32_t node = 1; node < profile->nodes.count; node++) {
        uint32_t function = node_function(profile, node), parent = profile->nodes.items[node].parent;
        struct stack_errand *errand = &all[node];
        *errand = all[parent];
        /* A sanitizer starts threads, and sorts, in wrappers of its own. */
        if (errand->errand == ERRAND_CHECK && facts[node].role == ROLE_USER)
            errand->errand = ERRAND_NONE;
        /* An allocator's own thread waits for work on a condition, which holds nobody up. */
        bool is_idle = errand->errand == ERRAND_ALLOCATE && (of_functions[function] == ERRAND_COORDINATE ||
                                                             of_functions[function] == ERRAND_TIMED_WAIT);
        if (!errand->errand || is_idle ||
            (errand->errand == ERRAND_MATH && of_functions[function] == ERRAND_SOFT_FLOAT)) {
            errand->errand = of_functions[function];
            errand->first = function;
        }
        if (!errand->errand && is_own_work(profile, facts, node, errand->place))
            errand->place = node;
        if (profile->functions.items[function].kind == FUNCTION_KIND_SYSTEM_CALL)
            errand->system_call = function;
    }
    /* A wrapper's own instructions are part of the call's cost. */
    AUTO_MAP wrappers = {0};
    for (uint32_t node = 1; node < profile->nodes.count; node++) {
        uint32_t parent = profile->nodes.items[node].parent;
        if (all[node].system_call == node_function(profile, node) && facts[parent].role == ROLE_GLUE)
            map_put_id(&wrappers, key_pair(node_function(profile, parent), all[node].place),
                       all[node].system_call);
    }
    for (uint32_t node = 1; node < profile->nodes.count; node++)
        if (!all[node].system_call)
            all[node].system_call =
                map_id(&wrappers, key_pair(node_function(profile, node), all[node].place));
    return all;
}
