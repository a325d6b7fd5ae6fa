#include "record/mappings.h"

struct rereading {
    struct tasks *tasks;
    struct process *process;
    uint64_t hash;
};

static void add_to_hash(void *context, const struct mapping *mapping) {
    struct rereading *rereading = context;
    uint64_t numbers[] = {mapping->start, mapping->size, mapping->file_offset, mapping->inode};
    rereading->hash = hash_bytes(rereading->hash, numbers, sizeof numbers);
}

static void add_to_process(void *context, const struct mapping *mapping) {
    struct rereading *rereading = context;
    if (strcmp(mapping->path, "[vsyscall]") != 0)
        tasks_on_map(rereading->tasks, rereading->process, mapping);
}

bool mappings_reread(struct tasks *tasks, struct process *process) {
    /* By the clock, one reading in which we were preempted would put off the next for a long time. */
    uint64_t start = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    AUTO_FREE char *maps =
        tasks->coming_mappings ? tasks->coming_mappings(tasks->coming_context, process->pid) : NULL;
    if (!maps)
        maps = procfs_mappings(process->pid);
    struct rereading rereading = {tasks, process};
    if (maps)
        procfs_each_code_mapping(maps, add_to_hash, &rereading);
    process->reread_at_ns = now_ns();
    uint64_t cost_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) - start;
    process->reread_cost_ns = LESSER(cost_ns, 2 * process->reread_cost_ns + MILLISECOND);
    process->has_stale_mappings = false;
    if (!rereading.hash || rereading.hash == process->mappings_hash)
        return false;
    process->mappings_hash = rereading.hash;
    if (!tasks->has_mapping_events) {
        address_space_clear(&process->regions);
        process->arch = NULL;
        process->python.binary = NULL;
    }
    procfs_each_code_mapping(maps, add_to_process, &rereading);
    return true;
}

bool mappings_refresh(struct tasks *tasks, struct process *process, enum doubt_level level) {
    static const uint64_t rests_per_cost[] = {200, 60, 4}, least_rests_ms[] = {4, 1, 0};
    uint64_t rest_ns =
        GREATER(rests_per_cost[level] * process->reread_cost_ns, least_rests_ms[level] * MILLISECOND);
    /* Until the next reading, a library that has taken another's place is given the other's names. */
    if (process->reread_cost_ns < 500 * MICROSECOND)
        rest_ns = LESSER(rest_ns, 12 * MILLISECOND);
    /* Even so, the kernel does not report code that mremap moves. */
    if (tasks->has_mapping_events)
        rest_ns = level == DOUBT_UNKNOWN_CODE ? 200 * MILLISECOND : NEVER;
    return (process->has_stale_mappings || now_ns() - process->reread_at_ns > rest_ns) &&
           mappings_reread(tasks, process);
}

void mappings_reread_all(struct tasks *tasks) {
    struct process *process;
    for (size_t position = 0; (process = map_next_pointer(&tasks->processes, &position));)
        mappings_reread(tasks, process);
}
