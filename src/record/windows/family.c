#include "record/windows/family.h"

#include "base/file.h"
#include "record/windows/kin.h"

#define KEPT_AFTER_EXIT (200 * MILLISECOND)
enum { RESTS_PER_SEARCH = 40 };

/* Toolhelp would list every thread of the machine, which takes milliseconds. */
static LONG(WINAPI *next_thread)(HANDLE process, HANDLE after, ACCESS_MASK, ULONG, ULONG, HANDLE *next);
static HRESULT(WINAPI *describe_thread)(HANDLE, wchar_t **);

/* Windows stamps these by a coarse clock. */
static uint64_t time_within(FILETIME stamp, uint64_t earliest_ns, uint64_t now) {
    uint64_t age_ns = elapsed_ns(filetime_unix_ns(stamp), clock_ns(CLOCK_REALTIME));
    return GREATER(elapsed_ns(age_ns, now), earliest_ns);
}

static void write_lane(struct family *family, struct member_thread *thread, char *name) {
    free(thread->name);
    thread->shared.lane.name = thread->name = name;
    capture_write(family->recorder->writer, RECORD_LANE, &thread->shared.lane);
}

void family_read_name(struct family *family, struct member_thread *thread) {
    wchar_t *wide = NULL;
    if (!describe_thread || FAILED(describe_thread(thread->handle, &wide)))
        return;
    AUTO_FREE char *name = narrow_text(wide);
    LocalFree(wide);
    if (*name && strcmp(name, thread->name) != 0)
        write_lane(family, thread, copy_text(name));
}

struct newcomer {
    uint64_t created_unix_ns;
    FILETIME created;
    HANDLE handle;
    DWORD id;
};

static void add_thread(struct family *family, struct member_process *process, const struct newcomer *newcomer,
                       bool is_first) {
    struct recorder *recorder = family->recorder;
    uint64_t now = now_ns(), born_ns = time_within(newcomer->created, process->searched_at_ns, now);
    struct member_thread *thread = NEW(struct member_thread);
    *thread = (struct member_thread){{&process->shared}, newcomer->handle, .seen_at_ns = now};
    thread->shared.lane =
        (struct lane_record){++recorder->tasks.lane_count,        LANE_THREAD,
                             (uint64_t)process->shared.pid,       newcomer->id,
                             run_time(&recorder->clock, born_ns), .flags = is_first ? LANE_IS_FIRST : 0};
    thread->shared.end.lane = thread->shared.lane.id;
    thread->estimate.ledger = (struct ledger_record){thread->shared.lane.id, thread->shared.lane.start_ns};
    process->shared.thread_count++;
    process->shared.living_count++;
    map_put_pointer(&recorder->tasks.threads, newcomer->id, thread);
    ARRAY_PUSH(family->living, thread);
    write_lane(family, thread, copy_text(process->name));
    family_read_name(family, thread);
}

static void search_threads(struct family *family, struct member_process *process) {
    enum { ACCESS = THREAD_SUSPEND_RESUME | THREAD_GET_CONTEXT | THREAD_QUERY_INFORMATION | SYNCHRONIZE };
    ARRAY(struct newcomer) found = {0};
    uint64_t began_ns = now_ns();
    HANDLE spare = NULL;
    for (HANDLE handle = NULL; next_thread(process->handle, handle, ACCESS, 0, 0, &handle) >= 0;) {
        close_handle(&spare);
        struct newcomer newcomer = {.handle = handle, .id = GetThreadId(handle)};
        FILETIME unused;
        if (map_pointer(&family->recorder->tasks.threads, newcomer.id) || has_ended(handle)) {
            spare = handle;
            continue;
        }
        GetThreadTimes(handle, &newcomer.created, &unused, &unused, &unused);
        newcomer.created_unix_ns = filetime_unix_ns(newcomer.created) + found.count;
        ARRAY_PUSH(found, newcomer);
    }
    close_handle(&spare);
    ARRAY_SORT(found, compare_leading_keys);
    bool has_had_threads = process->shared.thread_count;
    ARRAY_EACH (newcomer, found)
        add_thread(family, process, newcomer, !has_had_threads && newcomer == found.items);
    ARRAY_FREE(found);
    process->searched_at_ns = began_ns;
}

static uint64_t creation_of(HANDLE process) {
    FILETIME created = {0}, unused;
    GetProcessTimes(process, &created, &unused, &unused, &unused);
    return filetime_unix_ns(created);
}

static void add_process(struct family *family, DWORD pid, HANDLE handle) {
    struct member_process *process = NEW(struct member_process);
    AUTO_FREE char *path = process_path(handle);
    *process = (struct member_process){
        {pid, .arch = arch_by_id(ARCH_X86_64)}, handle, copy_text(path_name(path)), creation_of(handle)};
    map_put_pointer(&family->recorder->tasks.processes, pid, process);
    ARRAY_PUSH(family->processes, process);
    family->process_count++;
    search_threads(family, process);
}

/* Wine takes every process for 32-bit while it starts, so those are asked again. */
static void consider(struct family *family, struct relative relative, struct map *passed_over) {
    enum { OUT_OF_REACH = 1, NARROW };
    const struct map *known = &family->recorder->tasks.processes;
    const struct member_process *parent = map_pointer(known, relative.parent);
    if (map_pointer(known, relative.pid) || (relative.parent && !parent))
        return;
    uint32_t earlier = map_id(&family->passed_over, relative.pid);
    HANDLE handle = earlier == OUT_OF_REACH ? NULL : open_for_sampling(relative.pid);
    family->forbidden_count += !earlier && !handle && GetLastError() == ERROR_ACCESS_DENIED;
    /* The id of its true parent, long gone, may have been given to one of ours. */
    bool is_kin = handle && (!parent || creation_of(handle) >= parent->created_unix_ns);
    if (is_kin && !is_32_bit(handle)) {
        family->narrow_count -= earlier == NARROW;
        add_process(family, relative.pid, handle);
        return;
    }
    family->narrow_count += is_kin && !earlier;
    close_handle(&handle);
    map_put_id(passed_over, relative.pid, is_kin ? NARROW : OUT_OF_REACH);
}

static void search_processes(struct family *family) {
    struct relatives relatives = {0};
    struct map passed_over = {0};
    list_relatives(family->program, &relatives);
    ARRAY_EACH (relative, relatives)
        consider(family, *relative, &passed_over);
    ARRAY_FREE(relatives);
    map_deinit(&family->passed_over);
    family->passed_over = passed_over;
}

bool family_init(struct recorder *recorder, const struct program *program, struct family *family,
                 struct error *error) {
    *family = (struct family){recorder, program, cpu_meter_calibrate()};
    next_thread = (__typeof__(next_thread))NATIVE_FUNCTION("NtGetNextThread");
    describe_thread = (__typeof__(describe_thread))KERNEL_FUNCTION("GetThreadDescription");
    if (!next_thread)
        return FAIL(error,
                    "this Windows cannot list a process's threads. whyslow needs Windows 10 or later.");
    DWORD pid = GetProcessId(program->process);
    HANDLE handle = NULL;
    if (DuplicateHandle(GetCurrentProcess(), program->process, GetCurrentProcess(), &handle, 0, FALSE,
                        DUPLICATE_SAME_ACCESS))
        add_process(family, pid, handle);
    recorder->tasks.first_pid = pid;
    return family->living.count || FAIL(error,
                                        "the threads of process %lu may not be suspended. Run whyslow as its "
                                        "user, or as administrator.",
                                        pid);
}

static void end_thread(struct family *family, struct member_thread *thread, uint64_t time_ns) {
    struct recorder *recorder = family->recorder;
    struct cpu_count count = cpu_meter_read(family->meter, thread->handle);
    if (!recorder->clock.is_paused)
        estimate_close(&thread->estimate, recorder->writer, run_time(&recorder->clock, time_ns), count);
    family->uncharged_ns += (uint64_t)GREATER(thread->estimate.uncharged_ns, 0);
    thread->shared.has_ended = true;
    thread->shared.ended_at_ns = time_ns;
    thread->shared.end.time_ns = GREATER(thread->estimate.ledger.time_ns, 1);
    thread->shared.process->living_count--;
    ARRAY_EACH (each, family->living)
        if (*each == thread)
            *each = family->living.items[--family->living.count];
    ARRAY_PUSH(recorder->tasks.exited, &thread->shared);
}

bool family_notice_end(struct family *family, struct member_thread *thread) {
    FILETIME ended = {0}, unused;
    if (!has_ended(thread->handle))
        return false;
    GetThreadTimes(thread->handle, &unused, &ended, &unused, &unused);
    end_thread(family, thread, time_within(ended, thread->seen_at_ns, now_ns()));
    return true;
}

static void notice_ends(struct family *family, const struct member_process *process) {
    for (size_t i = family->living.count; i--;)
        if (!process || process_of(family->living.items[i]) == process)
            family_notice_end(family, family->living.items[i]);
}

static uint64_t rest_after(uint64_t began_ns, uint64_t longest_ns) {
    uint64_t now = now_ns();
    return now + LESSER(RESTS_PER_SEARCH * (now - began_ns), GREATER(longest_ns, 4 * (now - began_ns)));
}

void family_search(struct family *family, bool is_urgent) {
    uint64_t began_ns = now_ns();
    if (is_urgent || began_ns >= family->processes_due_ns) {
        search_processes(family);
        family->processes_due_ns = rest_after(began_ns, SECOND);
    }
    began_ns = now_ns();
    if (!is_urgent && began_ns < family->threads_due_ns)
        return;
    ARRAY_EACH (each, family->processes) {
        struct member_process *process = *each;
        if (!process->has_ended && (process->has_ended = has_ended(process->handle)))
            notice_ends(family, process);
        if (!process->has_ended)
            search_threads(family, process);
    }
    family->threads_due_ns = rest_after(began_ns, 20 * MILLISECOND);
}

void family_pause(struct family *family, uint64_t time_ns) {
    struct recorder *recorder = family->recorder;
    notice_ends(family, NULL);
    ARRAY_EACH (thread, family->living) {
        estimate_close(&(*thread)->estimate, recorder->writer, run_time(&recorder->clock, time_ns),
                       cpu_meter_read(family->meter, (*thread)->handle));
        family_read_name(family, *thread);
    }
}

void family_resume(struct family *family) {
    notice_ends(family, NULL);
    family_search(family, true);
    ARRAY_EACH (thread, family->living) {
        estimate_skip_to(&(*thread)->estimate, cpu_meter_read(family->meter, (*thread)->handle));
        (*thread)->due_ns = 0;
    }
}

static void forget_thread(struct family *family, struct member_thread *thread) {
    map_remove(&family->recorder->tasks.threads, thread->shared.lane.tid);
    thread->shared.process->thread_count--;
    close_handle(&thread->handle);
    estimate_deinit(&thread->estimate);
    ARRAY_FREE(thread->shared.memo);
    free(thread->name);
    free(thread);
}

static void forget_process(struct family *family, struct member_process *process) {
    family->ended_cpu_ns += cpu_meter_read_process(family->meter, process->handle);
    map_remove(&family->recorder->tasks.processes, (uint64_t)process->shared.pid);
    close_handle(&process->handle);
    address_space_clear(&process->shared.regions);
    map_deinit(&process->shared.stack_owners);
    map_deinit(&process->trusted_until_ns);
    free(process->name);
    free(process);
}

void family_retire(struct family *family, uint64_t time_ns) {
    struct tasks *tasks = &family->recorder->tasks;
    size_t kept = 0;
    ARRAY_EACH (thread, tasks->exited) {
        if ((*thread)->ended_at_ns + KEPT_AFTER_EXIT > time_ns) {
            tasks->exited.items[kept++] = *thread;
            continue;
        }
        capture_write(family->recorder->writer, RECORD_LANE_END, &(*thread)->end);
        forget_thread(family, (struct member_thread *)*thread);
    }
    tasks->exited.count = kept;
    kept = 0;
    ARRAY_EACH (process, family->processes) {
        if (time_ns == NEVER || ((*process)->has_ended && !(*process)->shared.thread_count))
            forget_process(family, *process);
        else
            family->processes.items[kept++] = *process;
    }
    family->processes.count = kept;
}

static void write_notes(const struct family *family, bool is_whole_run) {
    struct capture_writer *writer = family->recorder->writer;
    size_t running = 0, known = family->process_count + family->narrow_count + family->forbidden_count,
           all = count_all_relatives(family->program);
    ARRAY_EACH (process, family->processes)
        running += !has_ended((*process)->handle) && strcasecmp((*process)->name, "conhost.exe") != 0;
    if (running && family->program->is_ours && has_ended(family->program->process))
        capture_write_note(
            writer, "outlived",
            "%zu of the program's processes outlived it, and were recorded only until it ended. "
            "Start that one with whyslow, or attach to it with -p.",
            running);
    if (family->narrow_count)
        capture_write_note(writer, NOTE_HIDDEN_PROCESS,
                           "%zu of its child processes are 32-bit, and were left out. Build them for x64.",
                           family->narrow_count);
    if (family->forbidden_count)
        capture_write_note(
            writer, NOTE_HIDDEN_PROCESS,
            "%zu of its child processes are elevated or protected, and were left out. Run whyslow as "
            "administrator.",
            family->forbidden_count);
    if (all > known && is_whole_run)
        capture_write_note(
            writer, NOTE_HIDDEN_PROCESS,
            "%zu of its %zu processes came and went between two looks, and their time is missing.",
            all - known, all);
}

uint64_t family_end(struct family *family, uint64_t time_ns, bool is_whole_run) {
    write_notes(family, is_whole_run);
    while (family->living.count)
        end_thread(family, family->living.items[0], time_ns);
    family_retire(family, NEVER);
    return is_whole_run ? elapsed_ns(family->uncharged_ns, family->ended_cpu_ns) : 0;
}

void family_deinit(struct family *family) {
    if (!family->recorder)
        return;
    struct tasks *tasks = &family->recorder->tasks;
    ARRAY_EACH (thread, family->living)
        forget_thread(family, *thread);
    ARRAY_EACH (process, family->processes)
        forget_process(family, *process);
    ARRAY_FREE(family->living);
    ARRAY_FREE(family->processes);
    ARRAY_FREE(tasks->exited);
    map_deinit(&family->passed_over);
    map_deinit(&tasks->threads);
    map_deinit(&tasks->processes);
}
