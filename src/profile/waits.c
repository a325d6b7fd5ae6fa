#include "profile/waits.h"

#include "profile/hosts.h"

const char *thread_state_words(enum thread_state state) {
    static const char *const words[STATE_COUNT] = {
        [STATE_USER] = "running",
        [STATE_KERNEL] = "in the kernel",
        [STATE_RUNNABLE] = "waiting for a CPU",
        [STATE_BLOCKED] = "blocked, cause unknown",
        [STATE_SLEEP] = "sleeping",
        [STATE_LOCK] = "on a lock or condition",
        [STATE_JOIN] = "joining a thread or child",
        [STATE_FILE] = "on files",
        [STATE_STREAM] = "on a pipe, network or terminal",
        [STATE_PAGING] = "paging",
        [STATE_STOPPED] = "stopped",
        [STATE_GIL] = "waiting for the GIL",
        [STATE_OBJECT] = "on a thread, event or other object",
        [STATE_TRANSFER] = "on a file, pipe or socket",
    };
    return words[state];
}

static struct profile_wait wait_at(const struct profile *profile, uint32_t node, enum thread_state state) {
    uint32_t above = node_function(profile, profile->nodes.items[node].parent);
    return (struct profile_wait){asking_line(profile, node),
                                 profile->functions.items[above].kind == FUNCTION_KIND_SYSTEM_CALL ? above
                                                                                                   : 0,
                                 state, profile->nodes.items[node].is_in_device_call};
}

void add_wait(struct wait_table *table, struct profile *profile, uint32_t node, struct profile_thread *thread,
              enum thread_state state, double seconds) {
    uint32_t id = map_id(&table->by_node, node);
    if (!id) {
        struct profile_wait wait = wait_at(profile, node, state);
        uint64_t site = key_pair(wait.line, wait.system_call * STATE_COUNT + state);
        if (!(id = map_id(&table->by_site, site))) {
            ARRAY_PUSH(profile->waits, wait);
            map_put_id(&table->by_site, site, id = (uint32_t)profile->waits.count);
        }
        map_put_id(&table->by_node, node, id);
    }
    struct profile_wait *wait = &profile->waits.items[id - 1];
    wait->seconds += seconds;
    wait->focus_s += thread == &profile->threads.items[profile->focus] ? seconds : 0;
    profile->functions.items[wait->system_call].blocked_s += seconds;
    thread->state_s[state] += seconds;
}

void wait_table_deinit(struct wait_table *table) {
    map_deinit(&table->by_node);
    map_deinit(&table->by_site);
}

void find_verdict(struct profile *profile) {
    struct profile_run *run = &profile->run;
    if (!profile->threads.count || run->wall_s < 0.02 || profile_is_imported(profile))
        return;
    double runnable_s = 0;
    ARRAY_EACH (thread, profile->threads)
        runnable_s += thread->runnable_s;
    /* With threads that overlap, this is the most of the run in which any can have wanted a CPU. */
    double wanted = (run->cpu_s + runnable_s) / run->wall_s;
    bool has_all_cpus = run->cpu_s / run->wall_s > 0.85 * (double)run->cpu_count;
    run->verdict = wanted < 0.5                                   ? VERDICT_WAITING
                   : runnable_s > run->cpu_s / 2 && !has_all_cpus ? VERDICT_STARVED
                   : wanted < 0.85                                ? VERDICT_MIXED
                                                                  : VERDICT_CPU;
    run->runnable_s = runnable_s;
}
