/* Each thread's open calls, known by where their return addresses lie. Coroutines end them in any order, and
 * on any thread. */
#include "agent/hooks/hooks.h"
#include "agent/stages.h"

#include <sys/syscall.h>
#include <unwind.h>

enum { MOST_OPEN_CALLS = 8000, SMALLEST_STACK = 2048 };

struct open_call {
    uintptr_t *slot; /* NULL once it has ended. Another thread may clear it */
    struct whyslow_call_ call;
    uint8_t name;
};

/* Never freed, since other threads search it. */
struct call_list {
    struct call_list *next;
    bool is_taken;
    uint32_t count;
    struct open_call calls[MOST_OPEN_CALLS];
};

struct timed_thread {
    struct call_list *list;
    uintptr_t *busy_at; /* the stack where it is changing its records, which a signal handler must not */
    bool is_held, has_missed;
    uint16_t missed[MOST_TIMED_NAMES]; /* calls by such handlers, still to be counted */
};

enum event_kind { EVENT_ENTRY, EVENT_RETURN, EVENT_UNWIND, EVENT_JUMP };

struct event {
    enum event_kind kind;
    uintptr_t *slot;
    const struct trampoline *trampoline; /* of an entry */
    uintptr_t jump_length;               /* how far up the stack a jump goes */
};

static PER_THREAD struct timed_thread self;
static struct call_list *all_lists;
static pthread_key_t end_key;
static bool has_end_key;

extern const char __ehdr_start[] __attribute__((visibility("hidden"))),
    __etext[] __attribute__((visibility("hidden")));

bool calls_hold(void) {
    bool was_held = self.is_held;
    self.is_held = true;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    return was_held;
}

void calls_release(bool was_held) {
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    self.is_held = was_held;
}

static uint32_t id_of(unsigned name) {
    return WHYSLOW_LOAD_(hooks.names[name].site) - whyslow_thread_1_.first_site;
}

static void count_untimed(unsigned name, uint32_t calls) {
    struct whyslow_block_ *block = whyslow_thread_1_.block;
    uint32_t id = id_of(name) % WHYSLOW_NAMES_;
    if (block->highest_name < id)
        WHYSLOW_STORE_(block->highest_name, id);
    block->tallies[id].untimed_calls += calls;
}

/* Takes a call off this thread's list. False if another thread has ended it. */
static inline bool take_call(uint32_t index, struct open_call *taken) {
    struct call_list *list = self.list;
    struct open_call *open = &list->calls[index], *last = &list->calls[list->count - 1];
    *taken = *open;
    WHYSLOW_STORE_(open->slot, NULL);
    if (open != last) {
        uintptr_t *slot = __atomic_exchange_n(&last->slot, NULL, __ATOMIC_ACQ_REL);
        open->call = last->call;
        open->name = last->name;
        WHYSLOW_STORE_(open->slot, slot);
    }
    WHYSLOW_STORE_(list->count, list->count - 1);
    return taken->slot;
}

static inline void end_call(uint32_t index) {
    struct open_call taken;
    if (take_call(index, &taken))
        whyslow_end_(taken.call, WHYSLOW_FUNCTION_);
}

/* A call that lies where the stack is now being used again was left in some way that we did not see. */
static inline void drop_abandoned(const uintptr_t *slot, bool is_tail_call) {
    struct whyslow_block_ *block = whyslow_thread_1_.block;
    while (self.list->count) {
        struct open_call last;
        const uintptr_t *last_slot = self.list->calls[self.list->count - 1].slot;
        if (last_slot && (uintptr_t)slot - (uintptr_t)last_slot - is_tail_call >= SMALLEST_STACK)
            return;
        if (!take_call(self.list->count - 1, &last) || last.call.ticket != whyslow_thread_1_.ticket)
            continue;
        if (block->depth > last.call.depth)
            WHYSLOW_STORE_(block->depth, last.call.depth);
        count_untimed(last.name, 1);
        hooks_complain(last.name, HOOK_END_UNSEEN);
    }
}

/* Among the latest calls; with a slot, only among those that a tail call has joined. */
static bool is_open(unsigned name, const uintptr_t *slot) {
    const struct call_list *list = self.list;
    for (uint32_t i = list->count; i-- && (!slot || list->calls[i].slot == slot);)
        if (list->calls[i].name == name && list->calls[i].slot)
            return true;
    return false;
}

static inline void begin_call(const struct trampoline *trampoline, uintptr_t *slot) {
    struct call_list *list = self.list;
    unsigned name = trampoline->name;
    bool is_tail_call = machine_is_stub(*slot);
    drop_abandoned(slot, is_tail_call);
    if (trampoline->role == HOOK_TIMES_PIECE && is_open(name, NULL))
        return;
    uintptr_t stub = is_tail_call ? *slot : machine_stub_for(*slot);
    /* Tail calls can go round for ever, in no stack at all. */
    if (!stub || list->count == MOST_OPEN_CALLS || (is_tail_call && is_open(name, slot))) {
        count_untimed(name, 1);
        if (!is_open(name, NULL))
            hooks_complain(name, HOOK_NOT_TIMED);
        return;
    }
    struct open_call *open = &list->calls[list->count];
    *slot = stub;
    open->name = (uint8_t)name;
    open->call = whyslow_open_call_(&hooks.names[name].site, hooks.names[name].text, WHYSLOW_FUNCTION_);
    WHYSLOW_STORE_(open->slot, slot);
    WHYSLOW_STORE_(list->count, list->count + 1);
}

/* Ending a call of another thread, or from before a fork, may call the C library. */
static void end_foreign_call(void *call) {
    bool was_held = calls_hold();
    whyslow_end_(*(struct whyslow_call_ *)call, WHYSLOW_FUNCTION_);
    calls_release(was_held);
}

static void end_moved_calls(uintptr_t *slot) {
    for (struct call_list *list = WHYSLOW_LOAD_(all_lists); list; list = list->next) {
        for (uint32_t i = WHYSLOW_LOAD_(list->count); i--;) {
            struct open_call *open = &list->calls[i];
            if (WHYSLOW_LOAD_(open->slot) != slot)
                continue;
            struct whyslow_call_ call = open->call;
            if (WHYSLOW_SWAP_(open->slot, slot, NULL))
                machine_run_freely(end_foreign_call, &call);
        }
    }
}

static inline void end_calls_at(uintptr_t *slot) {
    const struct call_list *list = self.list;
    bool is_found = false;
    for (uint32_t i = list->count; i-- && (!is_found || list->calls[i].slot == slot);) {
        if (list->calls[i].slot == slot) {
            is_found = true;
            end_call(i);
        }
    }
    if (!is_found)
        end_moved_calls(slot);
}

/* The unwinder runs on top of the frames that it is taking down, so it has come to the nearest call. */
static void end_nearest_call(const uintptr_t *here) {
    uintptr_t *nearest = NULL;
    for (uint32_t i = 0; i < self.list->count; i++) {
        uintptr_t *slot = self.list->calls[i].slot;
        if (slot && (!nearest || (uintptr_t)slot - (uintptr_t)here < (uintptr_t)nearest - (uintptr_t)here))
            nearest = slot;
    }
    if (nearest)
        end_calls_at(nearest);
}

/* From an alternate stack that lies above the thread's own, the length wraps round, and that is right too. */
static void end_calls_within(const uintptr_t *from, uintptr_t length) {
    for (uint32_t i = self.list->count; i--;)
        if ((uintptr_t)self.list->calls[i].slot - (uintptr_t)from < length)
            end_call(i);
}

static inline __attribute__((always_inline)) void handle(const struct event *event) {
    if (event->kind == EVENT_ENTRY)
        begin_call(event->trampoline, event->slot);
    else if (event->kind == EVENT_RETURN)
        end_calls_at(event->slot);
    else if (event->kind == EVENT_UNWIND)
        end_nearest_call(event->slot);
    else
        end_calls_within(event->slot, event->jump_length);
}

static struct call_list *take_list(void) {
    struct call_list *list = WHYSLOW_LOAD_(all_lists);
    while (list && __atomic_exchange_n(&list->is_taken, true, __ATOMIC_ACQUIRE))
        list = list->next;
    if (list)
        return list;
    list = pointer_to((uintptr_t)syscall(SYS_mmap, NULL, sizeof *list, PROT_READ | PROT_WRITE,
                                         MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0));
    if (list == MAP_FAILED)
        return NULL;
    list->is_taken = true;
    do
        list->next = WHYSLOW_LOAD_(all_lists);
    while (!WHYSLOW_SWAP_(all_lists, list->next, list));
    return list;
}

static bool learn_name(unsigned name) {
    return id_of(name) < WHYSLOW_NAMES_ ||
           whyslow_learn_site_(&hooks.names[name].site, hooks.names[name].text, WHYSLOW_FUNCTION_);
}

/* The child of a vfork must not take a block in its own name, which its parent's thread would go on to use.
 */
static bool borrows_thread(void) {
    const uint32_t *session = WHYSLOW_LOAD_(whyslow_process_1_.session);
    return !self.list && (!session || WHYSLOW_LOAD_(*session)) && getpid() != agent.pid;
}

static inline bool has_block(void) {
    return WHYSLOW_LOAD_(whyslow_switch_1_.mode) == WHYSLOW_ON_ &&
           whyslow_is_current_(whyslow_thread_1_.session);
}

/* Signals wait, since a handler's calls could not be told from those of the C library on our behalf. */
static bool prepare_thread(void) {
    uint64_t all = UINT64_MAX, before;
    syscall(SYS_rt_sigprocmask, SIG_BLOCK, &all, &before, sizeof all);
    bool was_held = calls_hold(), records = !borrows_thread() && agent_records_stages();
    if (records && !self.list && (self.list = take_list()) && has_end_key)
        pthread_setspecific(end_key, self.list);
    calls_release(was_held);
    syscall(SYS_rt_sigprocmask, SIG_SETMASK, &before, NULL, sizeof all);
    return records && self.list;
}

static void handle_slowly(void *argument) {
    const struct event *event = argument;
    if (((self.list && has_block()) || prepare_thread()) &&
        (event->kind != EVENT_ENTRY || learn_name(event->trampoline->name)))
        handle(event);
}

static void count_missed(void *unused) {
    (void)unused;
    __atomic_store_n(&self.has_missed, false, __ATOMIC_SEQ_CST);
    for (unsigned name = 0; name < MOST_TIMED_NAMES; name++) {
        uint16_t calls = __atomic_exchange_n(&self.missed[name], 0, __ATOMIC_RELAXED);
        if (calls && has_block() && learn_name(name))
            count_untimed(name, calls);
    }
}

static inline void set_busy(uintptr_t *stack) {
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    self.busy_at = stack;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
}

/* The usual case calls nothing outside these files, and so need not save the vector registers. */
static inline __attribute__((always_inline)) void record(struct event event) {
    set_busy(event.slot);
    bool is_usual = self.list && has_block() && whyslow_thread_1_.has_ticks &&
                    (event.kind == EVENT_ENTRY ? id_of(event.trampoline->name) < WHYSLOW_NAMES_
                                               : event.kind == EVENT_RETURN);
    if (WHYSLOW_LIKELY_(is_usual)) {
        handle(&event);
    } else if (agent.channel && WHYSLOW_LOAD_(whyslow_switch_1_.mode) != WHYSLOW_OFF_) {
        struct event copy = event;
        machine_run_freely(handle_slowly, &copy);
    }
    for (set_busy(NULL); self.has_missed; set_busy(NULL)) {
        set_busy(event.slot);
        machine_run_freely(count_missed, NULL);
    }
}

static void follow_loader(void *unused) {
    (void)unused;
    hooks_follow_loader();
}

/* A signal handler is jumping out of the code of ours that it interrupted, perhaps with a call half recorded.
 */
static void give_up_event(void) {
    struct whyslow_block_ *block = whyslow_thread_1_.block;
    const struct call_list *list = self.list;
    self.busy_at = NULL;
    self.is_held = false;
    if (!list || !has_block() || !block->depth)
        return;
    uint32_t top = (block->depth - 1) % WHYSLOW_DEPTH_;
    bool is_listed =
        list->count && list->calls[list->count - 1].slot && list->calls[list->count - 1].call.depth >= top;
    if (!is_listed &&
        whyslow_thread_1_.shared->names[block->open[top].name % WHYSLOW_NAMES_].kind == WHYSLOW_FUNCTION_)
        WHYSLOW_STORE_(block->depth, top);
}

/* A timed function has ended with a jump to one that needs its true caller. */
static void show_caller(uintptr_t *slot) {
    if (!machine_is_stub(*slot))
        return;
    for (uint32_t i = self.list ? self.list->count : 0; i-- && self.list->calls[i].slot == slot;)
        hooks_complain(self.list->calls[i].name, HOOK_ENDED_EARLY);
    hook_on_return(slot);
    *slot = machine_return_of(*slot);
}

static void see_longjmp(uintptr_t *slot, const void *buffer) {
    uintptr_t length = machine_longjmp_stack(buffer) - (uintptr_t)slot;
    if (self.busy_at && (uintptr_t)self.busy_at - (uintptr_t)slot < length)
        give_up_event();
    if (!self.busy_at && self.list && self.list->count)
        record((struct event){EVENT_JUMP, slot, .jump_length = length});
}

static bool is_in_agent(uintptr_t address) {
    return address - (uintptr_t)__ehdr_start < (uintptr_t)(__etext - __ehdr_start) &&
           !machine_is_stub(address);
}

__attribute__((used)) void hook_on_entry(const struct trampoline *trampoline, uintptr_t *slot,
                                         const void *first_argument) {
    if (trampoline->role == HOOK_SEES_LONGJMP) {
        see_longjmp(slot, first_argument);
    } else if (trampoline->role == HOOK_SHOWS_CALLER) {
        show_caller(slot);
    } else if (self.is_held || !agent.channel || (is_in_agent(*slot) && !trampoline->is_interposed)) {
        return;
    } else if (trampoline->role == HOOK_SEES_LOADS) {
        machine_run_freely(follow_loader, NULL);
    } else if (!self.busy_at) {
        record((struct event){EVENT_ENTRY, slot, trampoline});
    } else if (trampoline->role == HOOK_TIMES) {
        self.missed[trampoline->name]++;
        self.has_missed = true;
        hooks_complain(trampoline->name, HOOK_NOT_TIMED);
    }
}

__attribute__((used)) void hook_on_return(uintptr_t *slot) {
    if (!self.busy_at)
        record((struct event){EVENT_RETURN, slot});
}

/* The stubs' personality routine. */
__attribute__((used)) int hook_on_unwind(int version, int actions) {
    (void)version;
    if (actions & _UA_CLEANUP_PHASE && !self.busy_at)
        record((struct event){EVENT_UNWIND, __builtin_frame_address(0)});
    return _URC_CONTINUE_UNWIND;
}

/* pthread_exit stops unwinding just short of the thread's first function. */
static void on_thread_end(void *list) {
    if (self.list->count)
        record((struct event){EVENT_JUMP, pointer_to(1), .jump_length = UINTPTR_MAX - 1});
    self.list = NULL;
    WHYSLOW_STORE_(((struct call_list *)list)->count, 0);
    WHYSLOW_STORE_(((struct call_list *)list)->is_taken, false);
}

void calls_start(void) {
    has_end_key = !pthread_key_create(&end_key, on_thread_end);
}
