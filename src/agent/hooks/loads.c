/* Asks the recorder about each module that the process loads. The loader tells debuggers of every change by
 * calling an empty function, and that is patched like any other. */
#include "agent/hooks/hooks.h"
#include "base/clock.h"

#include <fcntl.h>
#include <link.h>
#include <linux/futex.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#define PATIENCE (20 * SECOND)
enum { MOST_MODULES = 4096 };

struct hooks hooks;
static struct hooked_module modules[MOST_MODULES];
static size_t module_count;

static bool keeps_waiting(uint64_t since_ns) {
    struct hook_desk *desk = hooks.desk;
    return !__atomic_load_n(&desk->is_closed, __ATOMIC_RELAXED) && now_ns() - since_ns < PATIENCE &&
           (!kill(desk->recorder, 0) || errno != ESRCH);
}

static void wait_for_change(uint32_t *futex, uint32_t value, uint64_t longest_ns) {
    struct timespec timeout = ns_timespec(longest_ns);
    syscall(SYS_futex, futex, FUTEX_WAIT, value, &timeout);
}

static struct hook_window *take_window(void) {
    int32_t pid = getpid();
    for (uint64_t since_ns = now_ns(); keeps_waiting(since_ns);
         wait_for_change(&(uint32_t){0}, 0, MILLISECOND))
        for (size_t i = 0; i < HOOK_WINDOWS; i++)
            if (__sync_bool_compare_and_swap(&hooks.desk->windows[i].pid, 0, pid))
                return &hooks.desk->windows[i];
    return NULL;
}

static bool await_answer(struct hook_window *window) {
    __atomic_store_n(&window->state, WINDOW_ASKED, __ATOMIC_RELEASE);
    __atomic_add_fetch(&hooks.desk->doorbell, 1, __ATOMIC_RELEASE);
    syscall(SYS_futex, &hooks.desk->doorbell, FUTEX_WAKE, 1);
    for (uint64_t since_ns = now_ns(); keeps_waiting(since_ns);) {
        wait_for_change(&window->state, WINDOW_ASKED, 50 * MILLISECOND);
        if (__atomic_load_n(&window->state, __ATOMIC_ACQUIRE) == WINDOW_ANSWERED)
            return true;
    }
    return false;
}

/* A window that has had no answer is kept, since the answer may yet come. */
static bool ask(struct hooked_module **asked, uint32_t count, bool ends_start) {
    struct hook_window *window = take_window();
    if (!window)
        return false;
    for (size_t i = 0; i < count; i++)
        window->modules[i] = asked[i]->code;
    window->module_count = count;
    window->ends_start = ends_start;
    if (!await_answer(window))
        return false;
    const struct patch *patches = window->patches;
    for (size_t first = 0, past = 0; first < window->patch_count && first < MOST_PATCHES; first = past) {
        while (past < window->patch_count && past < MOST_PATCHES &&
               patches[past].module == patches[first].module)
            past++;
        if (patches[first].module < count)
            patches_apply(patches + first, past - first, asked[patches[first].module]);
    }
    __atomic_store_n(&window->state, WINDOW_IDLE, __ATOMIC_RELAXED);
    __atomic_store_n(&window->pid, 0, __ATOMIC_RELEASE);
    return true;
}

static int note_module(struct dl_phdr_info *loaded, size_t size, void *next_expected) {
    (void)size;
    struct hooked_module module = {.identity = (uintptr_t)loaded->dlpi_name, .is_loaded = true};
    /* After BOLT or patchelf there may be several stretches of code. The largest is taken. */
    for (const ElfW(Phdr) *part = loaded->dlpi_phdr; part < loaded->dlpi_phdr + loaded->dlpi_phnum; part++) {
        if (part->p_type == PT_LOAD && (part->p_flags & (PF_X | PF_W)) == PF_X &&
            part->p_memsz > module.code_end - module.code) {
            module.code = loaded->dlpi_addr + part->p_vaddr;
            module.code_end = module.code + part->p_memsz;
        }
    }
    if (!module.code || (uintptr_t)hook_enter - module.code < module.code_end - module.code)
        return 0;
    size_t *next = next_expected;
    for (size_t step = 0; step < module_count; step++) {
        struct hooked_module *known = &modules[(*next + step) % module_count];
        if (known->code == module.code && known->identity == module.identity) {
            known->is_loaded = true;
            *next += step + 1;
            return 0;
        }
    }
    if (module_count < MOST_MODULES)
        modules[module_count++] = module;
    return 0;
}

static void list_modules(void) {
    for (size_t i = 0; i < module_count; i++)
        modules[i].is_loaded = false;
    dl_iterate_phdr(note_module, &(size_t){0});
    size_t kept = 0;
    for (const struct hooked_module *module = modules; module < modules + module_count; module++) {
        if (module->is_loaded)
            modules[kept++] = *module;
        else if (module->trampolines)
            syscall(SYS_munmap, module->trampolines, module->trampoline_count * sizeof *module->trampolines);
    }
    module_count = kept;
}

static void patch_new_modules(bool is_start) {
    static struct hooked_module *asked[MOST_ASKED_MODULES];
    static bool has_given_up;
    bool was_held = calls_hold();
    list_modules();
    uint32_t count = 0;
    for (size_t i = 0; i < module_count && !has_given_up; i++) {
        bool is_last = i + 1 == module_count;
        if (!modules[i].is_asked_about)
            asked[count++] = &modules[i];
        modules[i].is_asked_about = true;
        if (count == MOST_ASKED_MODULES || (count && is_last)) {
            has_given_up = !ask(asked, count, is_start && is_last);
            __atomic_add_fetch(&hooks.desk->unanswered_count, has_given_up, __ATOMIC_RELAXED);
            count = 0;
        }
    }
    calls_release(was_held);
}

/* The loader holds its lock. It has mapped the new libraries, and has not yet run their constructors. */
void hooks_follow_loader(void) {
    if (_r_debug.r_state == RT_CONSISTENT && !__atomic_load_n(&hooks.desk->is_closed, __ATOMIC_RELAXED))
        patch_new_modules(false);
}

static struct hook_desk *open_desk(const char *path) {
    struct stat status;
    int fd = open(path, O_RDWR | O_CLOEXEC);
    if (fd < 0)
        return NULL;
    struct hook_desk *desk = !fstat(fd, &status) && status.st_size == sizeof *desk
                                 ? mmap(NULL, sizeof *desk, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0)
                                 : MAP_FAILED;
    close(fd);
    if (desk == MAP_FAILED || desk->magic != HOOKS_MAGIC)
        return NULL;
    madvise(desk, sizeof *desk, MADV_DONTDUMP);
    return desk;
}

void hooks_start(const char *desk_path) {
    if (strncmp(desk_path, "/proc/", strlen("/proc/")) != 0 || !(hooks.desk = open_desk(desk_path)))
        return;
    if (!machine_start()) {
        hooks.desk->has_shadow_stack = true;
        return;
    }
    for (size_t i = 0; i < hooks.desk->name_count && i < MOST_TIMED_NAMES; i++)
        memcpy(hooks.names[i].text, hooks.desk->names[i], TIMED_NAME_SIZE - 1);
    calls_start();
    patch_new_modules(true);
}
