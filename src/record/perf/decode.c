#include "record/perf/decode.h"

#include "base/clock.h"

#include <sys/sysmacros.h>

enum { CACHE_LINE = 64, PREFETCHED = 2048 };

static pid_t read_pid(struct cursor *cursor) {
    return (pid_t)cursor_u32(cursor);
}

static void read_registers(const struct perf_events *events, struct cursor *cursor,
                           struct raw_sample *sample) {
    uint64_t abi = cursor_u64(cursor);
    if (abi == PERF_SAMPLE_REGS_ABI_NONE)
        return;
    uint64_t by_perf_number[64] = {0};
    for (uint64_t left = events->register_mask; left; left &= left - 1)
        by_perf_number[__builtin_ctzll(left)] = cursor_u64(cursor);
    const struct arch *arch = sample->arch = arch_of_host(abi == PERF_SAMPLE_REGS_ABI_64 ? 8 : 4);
    for (unsigned number = 0; number < arch->register_count; number++)
        register_set(&sample->registers, number, arch_word(arch, by_perf_number[arch->perf_number[number]]));
}

/* The kernel's copy stops at a page that the thread has never touched, as in x264's large, sparse frames.
 * Reading such a page maps the shared zero page there, which costs the program nothing, and later copies
 * pass. */
static void map_untouched_stack(const struct raw_sample *sample, size_t copy_size) {
    static uint8_t ignored[UINT16_MAX];
    uint64_t top = sample->registers.value[sample->arch->stack_pointer];
    process_read(sample->tid, top + sample->stack.size, ignored,
                 LESSER(copy_size - sample->stack.size, sizeof ignored));
}

static void on_sample(struct perf_decoder *decoder, const struct ring_record *record,
                      struct recorder *recorder) {
    struct cursor cursor = cursor_over(record->body);
    bool is_user = (record->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_USER;
    struct raw_sample sample = {.time_ns = record->time_ns, .state = is_user ? STATE_USER : STATE_KERNEL};
    sample.pid = read_pid(&cursor);
    sample.tid = read_pid(&cursor);
    cursor_u64(&cursor); /* the time, on the kernel's own clock */
    uint32_t chosen = map_id(&decoder->events->chosen_by_id, cursor_u64(&cursor));
    sample.weight_kind = chosen ? WEIGHT_FIRST_EVENT + chosen - 1 : WEIGHT_CPU_NS;
    sample.weight = cursor_u64(&cursor) * (chosen ? 1 : GREATER(decoder->cpu_weight_factor, 1));
    sample.kernel_chain = cursor_take(&cursor, cursor_u64(&cursor) * sizeof(uint64_t));
    read_registers(decoder->events, &cursor, &sample);
    struct span reserved = cursor_take(&cursor, cursor_u64(&cursor));
    if (reserved.size)
        sample.stack = span_part(reserved, 0, cursor_u64(&cursor));
    if (cursor.failed || sample.tid <= 0 || decoder->awaits_exec || sample.pid == decoder->seed)
        return;
    struct python_thread *python =
        &tasks_thread(&recorder->tasks, sample.time_ns, sample.pid, sample.tid)->python;
    if (!chosen && python->is_sampled_by_agent)
        return;
    python->perf_sampled_at_ns = chosen ? python->perf_sampled_at_ns : sample.time_ns;
    /* Another CPU wrote these bytes, and unwinding would wait for them one cache line at a time. */
    for (size_t offset = 0; offset < LESSER(sample.stack.size, PREFETCHED); offset += CACHE_LINE)
        __builtin_prefetch(sample.stack.bytes + offset);
    size_t needed = recorder_on_sample(recorder, &sample);
    if (needed == SIZE_MAX && sample.arch && sample.stack.size < reserved.size) {
        map_untouched_stack(&sample, reserved.size);
        needed = sample.stack.size;
    }
    if (chosen)
        return;
    decoder->overrun_copies += needed == SIZE_MAX;
    copy_policy_on_sample(decoder->policy, needed);
}

static void on_map(const struct ring_record *record, struct tasks *tasks) {
    struct cursor cursor = cursor_over(record->body);
    pid_t pid = read_pid(&cursor), tid = read_pid(&cursor);
    struct mapping mapping = {.start = cursor_u64(&cursor)};
    mapping.size = cursor_u64(&cursor);
    mapping.file_offset = cursor_u64(&cursor);
    struct cursor identity = cursor_over(cursor_take(&cursor, 24));
    if (record->misc & PERF_RECORD_MISC_MMAP_BUILD_ID) {
        uint8_t size = (uint8_t)cursor_u32(&identity);
        mapping.build_id = cursor_take(&identity, size);
    } else {
        uint32_t major_number = cursor_u32(&identity);
        mapping.device = makedev(major_number, cursor_u32(&identity));
        mapping.inode = cursor_u64(&identity);
        mapping.inode_generation = cursor_u64(&identity);
    }
    cursor_take(&cursor, 8); /* protection and flags */
    mapping.path = cursor_text(&cursor);
    if (!cursor.failed)
        tasks_on_map(tasks, tasks_thread(tasks, record->time_ns, pid, tid)->process, &mapping);
}

static void on_name(const struct ring_record *record, struct tasks *tasks) {
    struct cursor cursor = cursor_over(record->body);
    pid_t pid = read_pid(&cursor), tid = read_pid(&cursor);
    const char *name = cursor_text(&cursor);
    if (record->misc & PERF_RECORD_MISC_COMM_EXEC)
        tasks_on_exec(tasks, record->time_ns, pid, name);
    else
        tasks_on_rename(tasks, tasks_thread(tasks, record->time_ns, pid, tid), name);
}

/* The kernel takes the events off a process that gains privileges, and reports that as an exit. */
static void note_if_hidden(struct perf_decoder *decoder, const struct thread *thread, struct tasks *tasks) {
    struct task_status status;
    pid_t pid = thread->process->pid;
    if (decoder->has_noted_hidden || thread->process->thread_count > 1 || !procfs_status(pid, pid, &status) ||
        status.is_exiting)
        return;
    decoder->has_noted_hidden = true;
    capture_write_note(
        tasks->modules->writer, NOTE_HIDDEN_PROCESS,
        "Process %d (%s) ran a set-user-id or unreadable program, which the kernel hides from profilers, "
        "with all its children. Profile a plain copy of it, or start whyslow as that user.",
        pid, status.name);
}

static void on_fork_or_exit(struct perf_decoder *decoder, const struct ring_record *record,
                            struct tasks *tasks) {
    struct cursor cursor = cursor_over(record->body);
    pid_t pid = read_pid(&cursor), parent_pid = read_pid(&cursor);
    pid_t tid = read_pid(&cursor), parent_tid = read_pid(&cursor);
    if (record->type == PERF_RECORD_FORK) {
        tasks_on_fork(tasks, record->time_ns, pid, tid, parent_pid, parent_tid);
        spawners_on_spawn(&decoder->spawners, parent_tid, record->time_ns);
        return;
    }
    struct thread *thread = tasks_thread(tasks, record->time_ns, pid, tid);
    if (pid == tid)
        note_if_hidden(decoder, thread, tasks);
    tasks_on_exit(tasks, record->time_ns, thread);
    spawners_on_exit(&decoder->spawners, tid);
}

static void on_total(const struct perf_decoder *decoder, const struct ring_record *record,
                     struct tasks *tasks) {
    struct cursor cursor = cursor_at(record->body, sizeof(uint32_t));
    pid_t tid = read_pid(&cursor);
    uint64_t cpu_ns = cursor_u64(&cursor);
    tasks_on_cpu_time(tasks, tid, cpu_ns, cpu_ns % decoder->events->period_ns);
}

static void on_lost(struct perf_decoder *decoder, enum ring_role ring, const struct ring_record *record,
                    struct recorder *recorder) {
    struct cursor cursor = cursor_at(record->body, sizeof(uint64_t));
    uint64_t count = cursor_u64(&cursor);
    recorder_on_loss(recorder, record->time_ns, ring == RING_SAMPLES ? LOSS_SAMPLES : LOSS_EVENTS, count);
    decoder->lost_samples += ring == RING_SAMPLES ? count : 0;
    decoder->has_lost_task_events |= ring == RING_TASKS;
}

static void on_throttle(struct perf_decoder *decoder, const struct ring_record *record,
                        struct recorder *recorder) {
    struct cursor cursor = cursor_at(record->body, 2 * sizeof(uint64_t));
    uint64_t stream = cursor_u64(&cursor);
    uint32_t now_us = (uint32_t)(record->time_ns / MICROSECOND) | 1,
             since_us = map_id(&decoder->throttled_since, stream);
    if (record->type == PERF_RECORD_THROTTLE) {
        map_put_id(&decoder->throttled_since, stream, now_us);
        recorder_on_loss(recorder, record->time_ns, LOSS_THROTTLES, 1);
    } else if (since_us) {
        map_remove(&decoder->throttled_since, stream);
        /* A throttle lasts until the next tick. Any longer, and the thread was not running. */
        recorder_on_loss(recorder, record->time_ns, LOSS_THROTTLED_NS,
                         LESSER(now_us - since_us, 10000) * MICROSECOND);
    }
}

void perf_decode(struct perf_decoder *decoder, enum ring_role ring, const struct ring_record *record,
                 struct recorder *recorder) {
    switch (record->type) {
    case PERF_RECORD_SAMPLE:
        on_sample(decoder, record, recorder);
        break;
    case PERF_RECORD_MMAP2:
        on_map(record, &recorder->tasks);
        break;
    case PERF_RECORD_COMM:
        decoder->awaits_exec = false;
        on_name(record, &recorder->tasks);
        break;
    case PERF_RECORD_FORK:
    case PERF_RECORD_EXIT:
        on_fork_or_exit(decoder, record, &recorder->tasks);
        break;
    case PERF_RECORD_READ:
        on_total(decoder, record, &recorder->tasks);
        break;
    case PERF_RECORD_LOST:
        on_lost(decoder, ring, record, recorder);
        break;
    case PERF_RECORD_THROTTLE:
    case PERF_RECORD_UNTHROTTLE:
        on_throttle(decoder, record, recorder);
        break;
    default:
        break;
    }
}
