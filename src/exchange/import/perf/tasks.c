#include "exchange/import/perf/tasks.h"

#include "record/address_space.h"

#include <linux/perf_event.h>
#include <stdio.h>

enum { MISC_MADE_UP_FORK = 1 << 13, MISC_HAS_BUILD_ID = 1 << 14, INODE_FIELDS_SIZE = 24 };

static struct perf_process *process_of(struct perf_tasks *tasks, uint32_t pid) {
    struct perf_process *process = map_pointer(&tasks->processes, pid);
    if (!process) {
        process = NEW(struct perf_process);
        process->pid = pid;
        map_put_pointer(&tasks->processes, pid, process);
    }
    return process;
}

static void start_afresh(struct perf_process *process) {
    address_space_clear(&process->regions);
    *process = (struct perf_process){process->pid};
}

static struct perf_thread *thread_of(struct perf_tasks *tasks, uint32_t pid, uint32_t tid) {
    struct perf_thread *thread = map_pointer(&tasks->threads, tid);
    if (!thread)
        map_put_pointer(&tasks->threads, tid, thread = NEW(struct perf_thread));
    if (!thread->process || thread->process->pid != pid) {
        thread->process = process_of(tasks, pid);
        thread->lane = (struct lane_record){0, LANE_THREAD, pid, tid, .name = thread->name};
    }
    return thread;
}

struct perf_thread *perf_sampled_thread(struct perf_tasks *tasks, uint32_t pid, uint32_t tid) {
    struct perf_thread *thread = thread_of(tasks, pid, tid);
    if (!thread->lane.id) {
        thread->lane.id = ++tasks->lane_count;
        capture_write(&tasks->binaries.importer->writer, RECORD_LANE, &thread->lane);
    }
    return thread;
}

static void on_name(struct perf_tasks *tasks, struct cursor *cursor, bool is_exec) {
    uint32_t pid = cursor_u32(cursor), tid = cursor_u32(cursor);
    const char *name = cursor_text(cursor);
    if (cursor->failed)
        return;
    struct perf_thread *thread = thread_of(tasks, pid, tid);
    snprintf(thread->name, sizeof thread->name, "%s", name);
    if (thread->lane.id)
        capture_write(&tasks->binaries.importer->writer, RECORD_LANE, &thread->lane);
    if (!is_exec)
        return;
    start_afresh(thread->process);
    thread->process->is_loading = true;
    if (!tasks->first_program && !tasks->lane_count) { /* the first lane is the main thread's */
        tasks->first_program = importer_text(tasks->binaries.importer, thread->name);
        perf_sampled_thread(tasks, pid, tid);
    }
}

static void on_fork(struct perf_tasks *tasks, struct cursor *cursor, bool is_made_up, uint64_t time_ns) {
    uint32_t pid = cursor_u32(cursor), parent_pid = cursor_u32(cursor), tid = cursor_u32(cursor),
             parent_tid = cursor_u32(cursor);
    if (cursor->failed || is_made_up || tid == parent_tid)
        return;
    const struct perf_thread *parent = thread_of(tasks, parent_pid, parent_tid);
    struct perf_thread *thread = thread_of(tasks, pid, tid);
    thread->lane =
        (struct lane_record){0, LANE_THREAD, pid, tid, time_ns, thread->name, .creator = parent->lane.id};
    memcpy(thread->name, parent->name, sizeof thread->name);
    if (pid != parent_pid) {
        start_afresh(thread->process);
        thread->process->arch = parent->process->arch;
        address_space_copy(&parent->process->regions, NULL, &thread->process->regions);
    }
}

/* A thread is still sampled on its way out, so only what takes much room goes. */
static void on_exit_of_thread(struct perf_tasks *tasks, struct cursor *cursor) {
    cursor_take(cursor, 8);
    struct perf_thread *thread = map_pointer(&tasks->threads, cursor_u32(cursor));
    if (thread)
        ARRAY_FREE(thread->memo);
}

static void on_map(struct perf_tasks *tasks, struct cursor *cursor, struct perf_record record) {
    uint32_t pid = cursor_u32(cursor);
    cursor_take(cursor, 4); /* the thread */
    struct mapping mapping = {cursor_u64(cursor)};
    mapping.size = cursor_u64(cursor);
    mapping.file_offset = cursor_u64(cursor);
    bool is_code = !(record.misc & PERF_RECORD_MISC_MMAP_DATA);
    if (record.type == PERF_RECORD_MMAP2) {
        struct span identity = cursor_take(cursor, INODE_FIELDS_SIZE);
        if (record.misc & MISC_HAS_BUILD_ID && identity.size)
            mapping.build_id = span_part(identity, 4, identity.bytes[0]);
        struct cursor inode = perf_cursor(tasks->binaries.facts, span_from(identity, 8));
        mapping.inode = record.misc & MISC_HAS_BUILD_ID ? 0 : cursor_u64(&inode);
        cursor_take(cursor, 8); /* its protection and flags */
    }
    mapping.path = cursor_text(cursor);
    unsigned mode = record.misc & PERF_RECORD_MISC_CPUMODE_MASK;
    if (mode == PERF_RECORD_MISC_KERNEL && !cursor->failed)
        perf_kernel_on_map(&tasks->kernel, &mapping);
    if (mode != PERF_RECORD_MISC_USER || cursor->failed || !is_code)
        return;
    struct perf_process *process = process_of(tasks, pid);
    struct recorded_module *module = perf_binary_for(&tasks->binaries, pid, &mapping);
    if (module->record.kind == MODULE_GENERATED) /* its addresses are the process's own */
        mapping.file_offset = mapping.start;
    process->arch = process->arch ? process->arch : module->file.image.arch;
    address_space_map(&process->regions, &mapping, module);
}

bool perf_tasks_on_record(struct perf_tasks *tasks, struct perf_record record, uint64_t time_ns) {
    struct cursor cursor = perf_cursor(tasks->binaries.facts, record.body);
    if (record.type == PERF_RECORD_MMAP || record.type == PERF_RECORD_MMAP2)
        on_map(tasks, &cursor, record);
    else if (record.type == PERF_RECORD_COMM)
        on_name(tasks, &cursor, record.misc & PERF_RECORD_MISC_COMM_EXEC);
    else if (record.type == PERF_RECORD_FORK)
        on_fork(tasks, &cursor, record.misc & MISC_MADE_UP_FORK, time_ns);
    else if (record.type == PERF_RECORD_EXIT)
        on_exit_of_thread(tasks, &cursor);
    return !cursor.failed;
}

void perf_tasks_deinit(struct perf_tasks *tasks) {
    struct perf_thread *thread;
    for (size_t position = 0; (thread = map_next_pointer(&tasks->threads, &position));) {
        ARRAY_FREE(thread->memo);
        free(thread);
    }
    struct perf_process *process;
    for (size_t position = 0; (process = map_next_pointer(&tasks->processes, &position));) {
        address_space_clear(&process->regions);
        free(process);
    }
    map_deinit(&tasks->threads);
    map_deinit(&tasks->processes);
    perf_binaries_deinit(&tasks->binaries);
}
