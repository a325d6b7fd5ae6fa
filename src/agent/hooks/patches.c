/* Writes the recorder's patches into a module. None of its code is running: the process has one thread, or
 * the loader has only just mapped it. */
#include "agent/hooks/hooks.h"

#include <string.h>
#include <sys/syscall.h>

enum { PAGE = 4096, SEARCH_STEP = 256 << 10, REACH = 1 << 30 };

bool hooks_publish_alias(uint64_t address, uint64_t meaning) {
    for (unsigned probe = 0; probe < ALIAS_PROBES; probe++) {
        struct alias *alias = alias_at(hooks.desk, address, probe);
        uint64_t known = 0;
        if (!__atomic_compare_exchange_n(&alias->address, &known, address, false, __ATOMIC_ACQ_REL,
                                         __ATOMIC_ACQUIRE) &&
            known != address)
            continue;
        known = 0;
        if (!machine_is_stub(address)) /* a trampoline's place is used again after a dlclose */
            __atomic_store_n(&alias->meaning, meaning, __ATOMIC_RELEASE);
        return __atomic_compare_exchange_n(&alias->meaning, &known, meaning, false, __ATOMIC_ACQ_REL,
                                           __ATOMIC_ACQUIRE) ||
               known == meaning;
    }
    return true;
}

/* Where the kernel likes, or else below the module: above a program, its heap has to grow. */
static struct trampoline *map_near(uintptr_t code, size_t size) {
    for (uintptr_t below = 0; below < REACH && below < code; below += SEARCH_STEP) {
        long mapped = syscall(SYS_mmap, below ? (code - below) / PAGE * PAGE : 0, size,
                              PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (mapped == -1)
            break;
        if ((uintptr_t)mapped - code + REACH < (uintptr_t)2 * REACH)
            return pointer_to((uintptr_t)mapped);
        syscall(SYS_munmap, mapped, size);
    }
    return NULL;
}

static bool makes_sense(const struct patch *patch, const struct hooked_module *module) {
    bool is_sound = patch->address - patch->lead >= module->code &&
                    patch->address < module->code_end - JUMP_SIZE + 1 && patch->name < MOST_TIMED_NAMES &&
                    patch->distance_count <= MOST_MOVED_INSTRUCTIONS &&
                    patch->instruction_count <= MOST_MOVED_INSTRUCTIONS;
    for (size_t i = 0; is_sound && i < patch->distance_count; i++)
        is_sound = patch->distances[i] <= MOST_MOVED_CODE - sizeof(int32_t);
    return is_sound;
}

static bool is_interposed(uint64_t address) {
    bool is_found = false;
#define COMPARE_HIDDEN(function) is_found |= address == (uintptr_t)NEXT(function);
    EACH_HIDDEN(COMPARE_HIDDEN)
    return is_found;
}

static void build_trampoline(const struct patch *patch, struct trampoline *trampoline) {
    *trampoline = (struct trampoline){(uintptr_t)hook_enter, patch->address + patch->moved_size, patch->role,
                                      patch->name, is_interposed(patch->address)};
    if (!machine_move_code(patch, trampoline))
        trampoline->enter = 0;
    for (size_t i = 0; i < patch->instruction_count; i++)
        hooks_publish_alias((uintptr_t)trampoline->code + patch->instructions[i].to,
                            patch->address + patch->instructions[i].from);
}

/* All of its code at once, which leaves it one mapping. It stays executable, since it may be the C library.
 */
static bool set_writable(const struct hooked_module *module, bool is_writable) {
    uintptr_t start = module->code / PAGE * PAGE;
    return !syscall(SYS_mprotect, start, module->code_end - start,
                    PROT_READ | PROT_EXEC | (is_writable ? PROT_WRITE : 0));
}

void patches_apply(const struct patch *patches, size_t count, struct hooked_module *module) {
    size_t size = count * sizeof(struct trampoline);
    struct trampoline *trampolines = module->trampolines = map_near(module->code, size);
    module->trampoline_count = count;
    for (size_t i = 0; trampolines && i < count; i++)
        if (makes_sense(&patches[i], module))
            build_trampoline(&patches[i], &trampolines[i]);
    bool is_ready = trampolines && !syscall(SYS_mprotect, trampolines, size, PROT_READ | PROT_EXEC) &&
                    set_writable(module, true);
    for (size_t i = 0; i < count; i++) {
        if (is_ready && trampolines[i].enter && machine_divert(&patches[i], &trampolines[i]))
            continue;
        if (patches[i].role == HOOK_SEES_LOADS)
            hooks.desk->cannot_see_loads = true;
        else if (patches[i].role <= HOOK_TIMES_PIECE)
            hooks_complain(patches[i].name, HOOK_NOT_PATCHED);
    }
    if (is_ready)
        set_writable(module, false);
}
