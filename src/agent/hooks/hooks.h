/* Times the functions that `--stage` names.
 *
 * A function's first instructions become a jump to a trampoline, which calls hook_on_entry and then runs
 * them. That swaps the return address for a stub's. Each call site has a stub of its own, which never
 * changes, and whose CFI finds the true address. So the program's control flow depends on no record of ours:
 * whatever exceptions, longjmp or coroutines do, the worst outcome is a call that is counted but not timed.
 */
#pragma once
#include "agent/agent.h"
#include "channel/hooks.h"

struct timed_name {
    uint32_t site; /* for whyslow.h */
    char text[TIMED_NAME_SIZE];
};

struct hooks {
    struct hook_desk *desk; /* NULL unless there is something to time */
    struct timed_name names[MOST_TIMED_NAMES];
};

extern struct hooks hooks;

/* loads.c */
void hooks_start(const char *desk_path);
void hooks_follow_loader(void);

/* patches.c */
struct hooked_module {
    uintptr_t code, code_end;
    uint64_t identity;
    struct trampoline *trampolines;
    size_t trampoline_count;
    bool is_loaded, is_asked_about;
};
void patches_apply(const struct patch *patches, size_t count, struct hooked_module *module);
/* False if another process has given that address another meaning. */
bool hooks_publish_alias(uint64_t address, uint64_t meaning);

/* calls.c, which leaves all but the general registers alone. `slot` is where the return address lies. */
void calls_start(void);
void hook_on_entry(const struct trampoline *trampoline, uintptr_t *slot, const void *first_argument);
void hook_on_return(uintptr_t *slot);
int hook_on_unwind(int version, int actions);
/* What is called until then is the agent's doing, and not timed. Returns what to pass to calls_release. */
bool calls_hold(void);
void calls_release(bool was_held);

/* x86_64.c, likewise. */
/* False if returns are checked against a shadow stack. */
bool machine_start(void);
void hook_enter(void);
/* Runs code that may change any register, or errno. */
void machine_run_freely(void (*work)(void *), void *argument);
bool machine_is_stub(uintptr_t address);
/* 0 if there is none left. */
uintptr_t machine_stub_for(uintptr_t return_address);
uintptr_t machine_return_of(uintptr_t stub);
uintptr_t machine_longjmp_stack(const void *buffer);
/* Both are false if the target is too far away. */
bool machine_move_code(const struct patch *patch, struct trampoline *trampoline);
bool machine_divert(const struct patch *patch, const struct trampoline *trampoline);

static inline void *pointer_to(uintptr_t address) {
    return (void *)address; // NOLINT(performance-no-int-to-ptr)
}

static inline void hooks_complain(unsigned name, enum hook_problem problem) {
    __atomic_add_fetch(&hooks.desk->problems[name % MOST_TIMED_NAMES][problem], 1, __ATOMIC_RELAXED);
}
