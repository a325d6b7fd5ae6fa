#include "agent/python.h"

#include "agent/agent.h"
#include "agent/loaded.h"
#include "agent/sampler.h"
#include "base/clock.h"
#include "channel/own_abi.h"

#include <locale.h>
#include <sched.h>
#include <string.h>

enum { KNOWN_CODES = 1 << 14, WAYS = 4 };

static struct python python;
static bool has_had_python;
static void *(*own_thread_state)(void); /* only reads a thread-specific value. NULL unless it is loaded */
/* A Python that was opened later can be closed again, so no thread calls into it during a dlclose. */
static bool was_opened_later;
static uint32_t closing_threads, calling_threads;
static uint64_t known_codes[KNOWN_CODES];
/* It salts the keys, and shows the recorder that there has been no exec. 0 unless we sample for it. */
static uint64_t stamp;
static uint64_t salt;
static bool is_timing;

static uint64_t address_of(const void *unused, const char *name) {
    (void)unused;
    return (uintptr_t)loaded_definition(name).address;
}

static uint32_t number_at(const void *unused, uint64_t address) {
    (void)unused;
    return *(const uint32_t *)(uintptr_t)address; // NOLINT(performance-no-int-to-ptr)
}

static void announce(void) {
    salt = (now_ns() ^ (uint64_t)agent.pid << 40) | 1;
    if (sampler_is_for_python())
        agent_send(MESSAGE_PYTHON_START, (uintptr_t)&stamp, stamp = salt);
}

void python_start(void) {
    if (!IS_WIDE || own_thread_state || !agent.channel ||
        python_identify(&(struct python_exports){address_of, number_at}, &python) != PYTHON_READABLE ||
        !python_open(agent.pid, &python))
        return;
    if (!has_had_python && agent_tasks() & AGENT_SAMPLES_PYTHON)
        sampler_start_for_python();
    __atomic_store_n(&own_thread_state, loaded_definition("PyGILState_GetThisThreadState").address,
                     __ATOMIC_RELEASE);
    __atomic_store_n(&has_had_python, true, __ATOMIC_RELEASE);
    announce();
}

void python_restart_after_fork(void) {
    is_timing = false;
    calling_threads = 0;
    if (has_had_python)
        announce();
}

bool python_before_dlclose(void) {
    if (!was_opened_later || !own_thread_state)
        return false;
    __atomic_add_fetch(&closing_threads, 1, __ATOMIC_SEQ_CST);
    for (uint64_t end_ns = now_ns() + SECOND;
         agent.channel && __atomic_load_n(&calling_threads, __ATOMIC_SEQ_CST) && now_ns() < end_ns;)
        sched_yield();
    return true;
}

void python_after_dlclose(bool was_guarded) {
    if (!was_guarded)
        return;
    if (!loaded_code_at((uintptr_t)own_thread_state).start)
        __atomic_store_n(&own_thread_state, NULL, __ATOMIC_SEQ_CST);
    __atomic_sub_fetch(&closing_threads, 1, __ATOMIC_SEQ_CST);
}

void python_fall_silent(void) {
    if (stamp)
        agent_send(MESSAGE_PYTHON_START, 0, stamp = 0);
}

static uint64_t *set_of(uint64_t key) {
    return &known_codes[(key >> 8) % (KNOWN_CODES / WAYS) * WAYS];
}

static bool is_known(void *unused, uint64_t key) {
    (void)unused;
    for (size_t way = 0; way < WAYS; way++)
        if (__atomic_load_n(&set_of(key)[way], __ATOMIC_ACQUIRE) == key)
            return true;
    return false;
}

/* It counts as known only once it is in the channel, so that no sample that refers to it can come first. */
static void send_code(void *reader, const struct python_code *code) {
    struct outgoing outgoing =
        agent_begin(MESSAGE_PYTHON_CODE, ((struct python_reader *)reader)->tid, python_code_size(code));
    if (!outgoing.message)
        return;
    memcpy(outgoing.message->body, code, python_code_size(code));
    size_t way = outgoing.message->time_ns / 1024 % WAYS;
    channel_publish(outgoing.channel, outgoing.slot);
    __atomic_store_n(&set_of(code->key)[way], code->key, __ATOMIC_RELEASE);
}

/* False during a dlclose. The state is 0 if the thread has none, or if Python is gone. */
static bool find_thread_state(uint64_t *state) {
    __atomic_add_fetch(&calling_threads, 1, __ATOMIC_SEQ_CST);
    bool is_safe = !__atomic_load_n(&closing_threads, __ATOMIC_SEQ_CST);
    void *(*find)(void) = is_safe ? __atomic_load_n(&own_thread_state, __ATOMIC_SEQ_CST) : NULL;
    *state = find ? (uintptr_t)find() : 0;
    __atomic_sub_fetch(&calling_threads, 1, __ATOMIC_SEQ_CST);
    return is_safe;
}

const struct python_stack *python_read_own_stack(struct python_reader *room, pid_t tid, uint32_t most) {
    if (!__atomic_load_n(&has_had_python, __ATOMIC_ACQUIRE))
        return NULL;
    room->python = &python;
    room->tid = tid;
    room->salt = salt;
    room->codes = (struct python_code_store){is_known, send_code, room};
    uint64_t state;
    bool is_told = find_thread_state(&state);
    python_read_stack(room, state, most);
    room->stack.flags |= is_told ? 0 : PYTHON_UNREADABLE;
    return &room->stack;
}

bool python_send_reading(uint64_t time_ns, uint64_t paired_start_ns) {
    static struct python_reader room;
    KEEP_ERRNO;
    if (!has_had_python || !agent_map_all_slots())
        return false;
    for (int tries = 0; __atomic_exchange_n(&is_timing, true, __ATOMIC_ACQUIRE); sched_yield())
        if (++tries > 1000)
            return false;
    const struct python_stack *stack = python_read_own_stack(&room, gettid(), 1);
    struct outgoing outgoing =
        stack->count ? agent_begin(MESSAGE_PYTHON_READING, room.tid, sizeof(struct python_reading))
                     : (struct outgoing){0};
    if (outgoing.message) {
        struct python_reading reading = {time_ns, paired_start_ns, stack->frames[0]};
        memcpy(outgoing.message->body, &reading, sizeof reading);
        channel_publish(outgoing.channel, outgoing.slot);
    }
    __atomic_store_n(&is_timing, false, __ATOMIC_RELEASE);
    return outgoing.message;
}

/* A Python that is loaded later, as by PyInstaller or by a plugin, calls this first as it starts. */
INTERPOSES char *setlocale(int category, const char *locale) {
    static uint64_t looked_at;
    if (category == LC_CTYPE && !own_thread_state && agent.channel && agent.pid == getpid()) {
        KEEP_ERRNO;
        uint64_t loads = loaded_count();
        was_opened_later = true;
        if (__atomic_exchange_n(&looked_at, loads, __ATOMIC_RELAXED) != loads)
            python_start();
    }
    return NEXT(setlocale)(category, locale);
}
