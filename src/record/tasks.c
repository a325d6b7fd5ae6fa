#include "record/tasks.h"

#include "record/ledger/look.h"
#include "record/mappings.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>

#define KEPT_AFTER_EXIT (200 * MILLISECOND)

static struct process *add_process(struct tasks *tasks, pid_t pid) {
    struct process *process = NEW(struct process);
    process->pid = pid;
    map_put_pointer(&tasks->processes, (uint64_t)pid, process);
    return process;
}

static void forget_if_current(struct map *map, uint64_t key, const void *value) {
    if (map_pointer(map, key) == value)
        map_remove(map, key);
}

void tasks_write_lane(struct tasks *tasks, struct thread *thread, const char *name) {
    if (name != thread->name)
        snprintf(thread->name, sizeof thread->name, "%s", name);
    thread->lane.name = thread->name;
    capture_write(tasks->modules->writer, RECORD_LANE, &thread->lane);
}

static struct thread *add_thread(struct tasks *tasks, uint64_t time_ns, struct process *process, pid_t tid,
                                 const char *name, uint64_t creator) {
    struct thread *earlier = map_pointer(&tasks->threads, (uint64_t)tid);
    process->thread_count++;
    process->living_count++;
    if (earlier)
        tasks_on_exit(tasks, time_ns, earlier);
    struct thread *thread = NEW(struct thread);
    thread->process = process;
    thread->lane = (struct lane_record){++tasks->lane_count,
                                        LANE_THREAD,
                                        (uint64_t)process->pid,
                                        (uint64_t)tid,
                                        run_time(tasks->clock, time_ns),
                                        .creator = creator};
    thread->end.lane = thread->lane.id;
    thread->python.is_sampled_by_agent = process->python.stamp;
    thread->lane.flags = process->python.stamp && tasks->has_task_events ? LANE_KERNEL_BY_TICKS : 0;
    watcher_add(&tasks->watcher, thread);
    thread->watch.was_there_before = !run_clock_was_running(tasks->clock, time_ns);
    map_put_pointer(&tasks->threads, (uint64_t)tid, thread);
    tasks_write_lane(tasks, thread, name);
    return thread;
}

static struct process *find_process(struct tasks *tasks, pid_t pid) {
    struct process *process = map_pointer(&tasks->processes, (uint64_t)pid);
    if (!process) {
        process = add_process(tasks, pid);
        process->has_stale_mappings = true;
    }
    return process;
}

struct thread *tasks_thread(struct tasks *tasks, uint64_t time_ns, pid_t pid, pid_t tid) {
    struct thread *thread = map_pointer(&tasks->threads, (uint64_t)tid);
    if (thread && thread->process->pid == pid)
        return thread;
    return add_thread(tasks, time_ns, find_process(tasks, pid), tid, "", 0);
}

const struct arch *process_arch(struct tasks *tasks, struct process *process) {
    if (!process->arch || process->has_stale_mappings)
        mappings_refresh(tasks, process, DOUBT_UNKNOWN_CODE);
    return process->arch ? process->arch : arch_of_host(sizeof(void *));
}

void tasks_on_fork(struct tasks *tasks, uint64_t time_ns, pid_t pid, pid_t tid, pid_t parent_pid,
                   pid_t parent_tid) {
    const struct thread *parent = tasks_thread(tasks, time_ns, parent_pid, parent_tid);
    struct process *process = parent->process;
    if (pid != parent_pid) {
        process = add_process(tasks, pid);
        process->arch = parent->process->arch;
        process->python = parent->process->python;
        process->has_stale_mappings = parent->process->has_stale_mappings;
        if (parent->process->generated) {
            process->generated = module_for_generated_code(tasks->modules, pid, process->arch);
        }
        address_space_copy(&parent->process->regions, process->generated, &process->regions);
    }
    add_thread(tasks, time_ns, process, tid, parent->name, parent->lane.id)->was_reported = true;
}

static void stop_reading(struct tasks *tasks, struct thread *thread) {
    later_reader_destroy(tasks->later_reads, thread->later_reader);
    thread->later_reader = NULL;
}

/* When another thread calls exec, the first one exits and the caller takes over its id. */
static struct thread *thread_that_execs(struct tasks *tasks, struct process *process) {
    struct thread *thread = map_pointer(&tasks->threads, (uint64_t)process->pid);
    if (thread && !thread->has_ended)
        return thread;
    for (size_t position = 0; (thread = map_next_pointer(&tasks->threads, &position));) {
        if (thread->process == process && !thread->has_ended) {
            map_remove(&tasks->threads, thread->lane.tid);
            thread->lane.tid = (uint64_t)process->pid;
            map_put_pointer(&tasks->threads, thread->lane.tid, thread);
            watcher_reopen(&tasks->watcher, thread);
            break;
        }
    }
    return thread;
}

void tasks_on_exec(struct tasks *tasks, uint64_t time_ns, pid_t pid, const char *name) {
    struct process *process = map_pointer(&tasks->processes, (uint64_t)pid);
    if (!process)
        process = add_process(tasks, pid);
    struct thread *thread = thread_that_execs(tasks, process);
    if (thread) {
        stop_reading(tasks, thread);
        thread->python = (struct python_thread){0};
        tasks_write_lane(tasks, thread, name);
    } else {
        add_thread(tasks, time_ns, process, pid, name, 0);
    }
    address_space_clear(&process->regions);
    map_deinit(&process->stack_owners);
    *process = (struct process){.pid = pid,
                                .thread_count = process->thread_count,
                                .living_count = process->living_count,
                                .is_loading = tasks->has_mapping_events,
                                .executed_at_ns = time_ns,
                                .has_stale_mappings = !tasks->has_mapping_events};
}

void tasks_on_rename(struct tasks *tasks, struct thread *thread, const char *name) {
    if (strcmp(thread->name, name) != 0)
        tasks_write_lane(tasks, thread, name);
}

static void note_interpreter(struct python_process *python, const struct recorded_module *module,
                             const struct mapping *mapping) {
    uint64_t bias = module_bias(module, mapping);
    if (module->python.loop_start + bias - mapping->start >= mapping->size)
        return;
    if (python->binary != &module->python || python->bias != bias)
        python->opened.runtime = 0;
    python->binary = &module->python;
    python->bias = bias;
    python->code_start = mapping->start;
    python->code_end = mapping->start + mapping->size;
}

void tasks_on_map(struct tasks *tasks, struct process *process, const struct mapping *mapping) {
    struct recorded_module *module = module_for_mapping(tasks->modules, process->pid, mapping);
    if (!process->arch)
        process->arch =
            module && module->record.arch ? arch_by_id(module->record.arch) : arch_of_host(sizeof(void *));
    if (!module && !process->generated)
        process->generated = module_for_generated_code(tasks->modules, process->pid, process->arch);
    address_space_map(&process->regions, mapping, module ? module : process->generated);
    process->written_layout = 0;
    if (module && module->record.python_version)
        note_interpreter(&process->python, module, mapping);
    if (module && tasks->on_module)
        tasks->on_module(tasks->module_context, process->pid, module, module_bias(module, mapping));
}

void tasks_on_exit(struct tasks *tasks, uint64_t time_ns, struct thread *thread) {
    if (thread->has_ended)
        return;
    thread->has_ended = true;
    thread->ended_at_ns = time_ns;
    thread->end.time_ns =
        GREATER(run_time(tasks->clock, thread->last_heard_ns ? thread->last_heard_ns : time_ns), 1);
    thread->process->living_count--;
    if (thread->lane.tid == thread->lane.pid && !tasks->clock->is_paused)
        watcher_read_last_counts(tasks, thread);
    watcher_remove(&tasks->watcher, thread);
    stop_reading(tasks, thread);
    ARRAY_PUSH(tasks->exited, thread);
}

void tasks_on_cpu_time(struct tasks *tasks, pid_t tid, uint64_t cpu_ns, uint64_t tail_ns) {
    struct thread *thread = map_pointer(&tasks->threads, (uint64_t)tid);
    if (!thread || !cpu_ns)
        return;
    thread->end.cpu_ns += cpu_ns;
    thread->end.tail_ns += tail_ns;
    thread->end.cpus_used++;
}

void tasks_stop_reading(struct tasks *tasks) {
    struct thread *thread;
    for (size_t position = 0; (thread = map_next_pointer(&tasks->threads, &position));)
        stop_reading(tasks, thread);
}

static void retire(struct tasks *tasks, struct thread *thread) {
    stop_reading(tasks, thread);
    watcher_close(thread, tasks->modules->writer);
    capture_write(tasks->modules->writer, RECORD_LANE_END, &thread->end);
    struct process *process = thread->process;
    forget_if_current(&tasks->threads, thread->lane.tid, thread);
    ARRAY_FREE(thread->memo);
    ARRAY_FREE(thread->python_memo);
    free(thread);
    if (--process->thread_count)
        return;
    forget_if_current(&tasks->processes, (uint64_t)process->pid, process);
    address_space_clear(&process->regions);
    map_deinit(&process->stack_owners);
    free(process);
}

void tasks_retire(struct tasks *tasks, uint64_t time_ns) {
    size_t kept = 0;
    ARRAY_EACH (thread, tasks->exited) {
        if ((*thread)->ended_at_ns + KEPT_AFTER_EXIT <= time_ns)
            retire(tasks, *thread);
        else
            tasks->exited.items[kept++] = *thread;
    }
    tasks->exited.count = kept;
}

size_t tasks_end(struct tasks *tasks, uint64_t time_ns) {
    AUTO_MAP running = {0};
    struct thread *thread;
    for (size_t position = 0; (thread = map_next_pointer(&tasks->threads, &position));) {
        pid_t pid = thread->process->pid;
        if (!thread->has_ended && !thread->end.cpu_ns) {
            if (!kill(pid, 0) || errno == EPERM)
                map_put_id(&running, (uint64_t)pid, 1);
            if (thread->process->generated)
                module_find_perf_map(thread->process->generated);
        }
        tasks_on_exit(tasks, time_ns, thread);
    }
    tasks_retire(tasks, NEVER);
    ARRAY_FREE(tasks->exited);
    map_deinit(&tasks->threads);
    map_deinit(&tasks->processes);
    return running.count;
}
