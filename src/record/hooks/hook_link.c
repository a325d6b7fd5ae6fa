#include "record/hooks/hook_link.h"

#include "base/clock.h"
#include "base/file.h"
#include "record/hooks/hook_notes.h"
#include "record/shared_memory.h"
#include "record/stages/doorbell.h"

#include <errno.h>
#include <linux/futex.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

static uint64_t meaning_of(void *desk, uint64_t address) {
    for (unsigned probe = 0; probe < ALIAS_PROBES; probe++) {
        const struct alias *alias = alias_at(desk, address, probe);
        uint64_t known = __atomic_load_n(&alias->address, __ATOMIC_ACQUIRE);
        if (!known || known == address)
            return known ? __atomic_load_n(&alias->meaning, __ATOMIC_ACQUIRE) : 0;
    }
    return 0;
}

static void add_name(struct hook_link *link, const char *name) {
    ARRAY_EACH (wanted, link->wanted)
        if (!strcmp(wanted->name, name))
            return;
    if (link->wanted.count < MOST_TIMED_NAMES && strlen(name) < TIMED_NAME_SIZE)
        ARRAY_PUSH(link->wanted, (struct wanted_function){name});
    else
        link->surplus_count++;
}

static bool open_desk(struct hook_link *link) {
    struct hook_desk *desk = shared_memory_create("whyslow-hooks", sizeof *desk, sizeof *desk, &link->fd);
    if (!(link->desk = desk))
        return false;
    desk->magic = HOOKS_MAGIC;
    desk->recorder = getpid();
    ARRAY_EACH (wanted, link->wanted)
        snprintf(desk->names[desk->name_count++], TIMED_NAME_SIZE, "%s", wanted->name);
    link->aliases = (struct address_aliases){meaning_of, desk};
    return true;
}

struct question {
    struct hook_link *link;
    struct hook_window *window;
    pid_t pid;
    uint32_t module_count, patch_count;
    uint64_t modules[MOST_ASKED_MODULES];
};

static struct module_plan *plan_for(struct hook_link *link, pid_t pid, const struct mapping *mapping) {
    /* A program may build a library again in the same file. */
    struct stat status = {0};
    stat(mapping->path, &status);
    uint64_t identity[] = {mapping->device, mapping->inode, timespec_ns(status.st_mtim)};
    uint64_t key = hash_bytes(0, identity, sizeof identity);
    struct module_plan *plan = map_pointer(&link->plans_by_file, key);
    if (!plan) {
        plan = module_plan_create(link->finder, pid, mapping, &link->wanted);
        ARRAY_PUSH(link->plans, plan);
        map_put_pointer(&link->plans_by_file, key, plan);
    }
    return plan;
}

static void answer_for_mapping(void *context, const struct mapping *mapping) {
    struct question *question = context;
    uint16_t module = 0;
    while (module < question->module_count && question->modules[module] - mapping->start >= mapping->size)
        module++;
    if (module == question->module_count)
        return;
    const struct module_plan *plan = plan_for(question->link, question->pid, mapping);
    uint64_t bias;
    if (!plan->patches.count || !mapping_bias(mapping, &plan->file.image, &bias))
        return;
    ARRAY_EACH (planned, plan->patches) {
        bool is_timed = planned->role <= HOOK_TIMES_PIECE;
        /* Some room is kept for what is only watched. */
        if (question->patch_count < MOST_PATCHES - (is_timed ? 16U : 0)) {
            struct patch patch = *planned;
            patch.address += bias;
            patch.module = module;
            question->window->patches[question->patch_count++] = patch;
        } else if (is_timed) {
            wanted_function_refuse(&question->link->wanted.items[planned->name], plan,
                                   "there are too many of them");
        }
    }
}

/* We read the files of that process, so it has to be the program's. */
static bool is_descendant(pid_t pid) {
    struct task_status status;
    for (int depth = 0; depth < 1000 && pid > 1 && procfs_status(pid, pid, &status); depth++)
        if ((pid = status.parent) == getpid())
            return true;
    return false;
}

static void answer(struct hook_link *link, struct hook_window *window) {
    uint32_t module_count = __atomic_load_n(&window->module_count, __ATOMIC_RELAXED);
    struct question question = {link, window, __atomic_load_n(&window->pid, __ATOMIC_RELAXED),
                                LESSER(module_count, MOST_ASKED_MODULES)};
    bool ends_start = window->ends_start;
    memcpy(question.modules, window->modules, sizeof question.modules);
    AUTO_FREE char *mappings = is_descendant(question.pid) ? procfs_mappings(question.pid) : NULL;
    if (mappings)
        procfs_each_code_mapping(mappings, answer_for_mapping, &question);
    else if (procfs_state(question.pid))
        __atomic_add_fetch(&link->desk->unanswered_count, 1, __ATOMIC_RELAXED);
    window->patch_count = question.patch_count;
    __atomic_store_n(&window->state, WINDOW_ANSWERED, __ATOMIC_RELEASE);
    futex_wake_all(&window->state);
    if (mappings && ends_start && !link->has_told) {
        link->has_told = true;
        tell_of_wanted_functions(link);
    }
}

static void free_abandoned_windows(struct hook_desk *desk) {
    for (struct hook_window *window = desk->windows; window < desk->windows + HOOK_WINDOWS; window++) {
        int32_t pid = __atomic_load_n(&window->pid, __ATOMIC_ACQUIRE);
        if (pid && !procfs_state(pid))
            __sync_bool_compare_and_swap(&window->pid, pid, 0);
    }
}

static void *serve(void *argument) {
    struct hook_link *link = argument;
    struct hook_desk *desk = link->desk;
    struct timespec patience = ns_timespec(200 * MILLISECOND);
    for (;;) {
        uint32_t rings = __atomic_load_n(&desk->doorbell, __ATOMIC_ACQUIRE);
        if (__atomic_load_n(&link->is_ending, __ATOMIC_ACQUIRE))
            return NULL;
        for (struct hook_window *window = desk->windows; window < desk->windows + HOOK_WINDOWS; window++)
            if (__atomic_load_n(&window->state, __ATOMIC_ACQUIRE) == WINDOW_ASKED)
                answer(link, window);
        if (syscall(SYS_futex, &desk->doorbell, FUTEX_WAIT, rings, &patience) && errno == ETIMEDOUT)
            free_abandoned_windows(desk);
    }
}

void hook_link_start(const struct function_finder *finder, const char *const *names, size_t name_count,
                     const char *agent_obstacle, struct hook_link *link) {
    *link = (struct hook_link){finder, .fd = -1};
    for (size_t i = 0; i < name_count; i++)
        add_name(link, names[i]);
    if (!link->wanted.count)
        return;
    if (agent_obstacle) {
        link->agent_obstacle = copy_text(agent_obstacle);
        return;
    }
    if (!open_desk(link))
        link->obstacle = format_text("the shared memory for that cannot be made (%s)", strerror(errno));
    else if (!(link->is_serving = !pthread_create(&link->thread, NULL, serve, link)))
        link->obstacle = copy_text("whyslow could not start a thread for that");
    if (link->is_serving)
        snprintf(link->path, sizeof link->path, "/proc/%d/fd/%d", getpid(), link->fd);
    else
        tell_of_wanted_functions(link);
}

static void stop_serving(struct hook_link *link) {
    if (!link->is_serving)
        return;
    __atomic_store_n(&link->desk->is_closed, true, __ATOMIC_RELAXED);
    __atomic_store_n(&link->is_ending, true, __ATOMIC_RELEASE);
    __atomic_add_fetch(&link->desk->doorbell, 1, __ATOMIC_RELEASE);
    futex_wake_all(&link->desk->doorbell);
    pthread_join(link->thread, NULL);
    link->is_serving = false;
}

void hook_link_finish(struct hook_link *link, struct capture_writer *writer) {
    stop_serving(link);
    write_hook_notes(link, writer);
    hook_link_close(link);
}

void hook_link_close(struct hook_link *link) {
    if (!link->finder)
        return;
    stop_serving(link);
    ARRAY_EACH (plan, link->plans)
        module_plan_destroy(link->finder, *plan);
    ARRAY_EACH (wanted, link->wanted)
        for (size_t i = 0; i < wanted->near.count; i++)
            free(wanted->near.items[i].text);
    if (link->desk)
        munmap(link->desk, sizeof *link->desk);
    close_fd(&link->fd);
    ARRAY_FREE(link->plans);
    ARRAY_FREE(link->wanted);
    map_deinit(&link->plans_by_file);
    free(link->agent_obstacle);
    free(link->obstacle);
    *link = (struct hook_link){0};
}
