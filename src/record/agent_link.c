#include "record/agent_link.h"

#include "base/file.h"
#include "channel/own_abi.h"
#include "record/devices/device_link.h"
#include "record/mappings.h"
#include "record/own_libraries.h"
#include "record/python/messages.h"
#include "record/shared_memory.h"

#include <errno.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/utsname.h>
#include <unistd.h>

#define LIBRARY_NAME "libwhyslow-agent.so"

static uint64_t kernel_tick_ns(void) {
    struct timespec tick = {.tv_nsec = 10000000};
    clock_getres(CLOCK_MONOTONIC_COARSE, &tick);
    return timespec_ns(tick);
}

/* CONFIG_POSIX_CPU_TIMERS_TASK_WORK cannot be probed quickly. It is always on from Linux 5.9 on x86, and
 * from 5.16 on AArch64. 32-bit ARM lacks it. */
bool kernel_defers_timer_signals(void) {
    struct utsname system;
    char *rest = system.release;
    long major = uname(&system) ? 0 : strtol(rest, &rest, 10);
    return IS_WIDE &&
           (major > 5 || (major == 5 && strtol(rest + 1, NULL, 10) >= (OWN_MACHINE == EM_X86_64 ? 9 : 16)));
}

bool agent_link_open(uint64_t period_ns, struct agent_link *link, struct error *error) {
    *link = (struct agent_link){.fd = -1,
                                .library_fd = -1,
                                .period_ns = GREATER(period_ns, kernel_tick_ns()),
                                .opened_at_ns = now_ns()};
    if (!procfs_is_ours())
        return FAIL(error, "/proc is not mounted for this pid namespace");
    link->library_fd = open_own_library(LIBRARY_NAME, link->preload.agent_path, PRELOAD_PATH_SIZE);
    if (link->library_fd < 0)
        return FAIL(error, LIBRARY_NAME " is neither beside whyslow nor in ../lib/whyslow");
    link->channel =
        shared_memory_create("whyslow-channel", sizeof(struct channel), sizeof(struct channel), &link->fd);
    if (!link->channel)
        return FAIL(error, "its shared memory cannot be made (%s)", strerror(errno));
    link->copy = allocate_zeroed(LARGE_SLOT + 1, 1);
    snprintf(link->preload.channel_entry, sizeof link->preload.channel_entry,
             CHANNEL_VARIABLE "/proc/%d/fd/%d", getpid(), link->fd);
    habitat_find(&link->preload.habitat);
    link->channel->magic = CHANNEL_MAGIC;
    link->channel->period_ns = link->period_ns;
    link->channel->paced_period_ns = period_ns;
    link->channel->tick_ns = kernel_tick_ns();
    link->channel->habitat = link->preload.habitat;
    return true;
}

void agent_link_close(struct agent_link *link) {
    agent_link_assign(link, AGENT_DISMISSED);
    if (link->channel)
        munmap(link->channel, sizeof(struct channel));
    close_fd(&link->fd);
    close_fd(&link->library_fd);
    ARRAY_FREE(link->ready);
    free(link->copy);
    *link = (struct agent_link){.fd = -1, .library_fd = -1};
}

void agent_link_offer_stages(struct agent_link *link, const char entry[64]) {
    memcpy(link->preload.stages_entry, entry, sizeof link->preload.stages_entry);
    if (link->channel)
        memcpy(link->channel->stages_entry, entry, sizeof link->channel->stages_entry);
}

void agent_link_assign(struct agent_link *link, unsigned tasks) {
    link->tasks = tasks;
    if (link->channel)
        __atomic_store_n(&link->channel->tasks, tasks, __ATOMIC_RELAXED);
}

/* A dlclose or an exit that is already in the channel has changed what /proc would say. */
static char *coming_mappings(void *context, pid_t pid) {
    struct agent_link *link = context;
    for (size_t i = link->next_ready; i < link->ready.count; i++) {
        size_t slot = link->ready.items[i].slot;
        const struct message *message = slot_message(link->channel, slot);
        if (message->pid == pid && message->kind == MESSAGE_MAPPINGS) {
            size_t size = __atomic_load_n(&message->body_size, __ATOMIC_RELAXED);
            return copy_text_part((const char *)message->body, LESSER(size, slot_room(slot)));
        }
    }
    return NULL;
}

static void on_sample(struct agent_link *link, struct recorder *recorder, struct thread *thread,
                      const struct message *message) {
    bool is_kernel = message->values[1];
    struct raw_sample sample = {message->time_ns,
                                message->values[is_kernel],
                                WEIGHT_CPU_NS,
                                message->pid,
                                message->tid,
                                is_kernel ? STATE_KERNEL : STATE_USER,
                                arch_of_host(sizeof(void *))};
    struct cursor body = cursor_over((struct span){message->body, message->body_size});
    bool has_python = message->kind == MESSAGE_PYTHON_SAMPLE;
    if (has_python && !python_on_sample(recorder, thread, &body, &sample) && !body.failed)
        return;
    for (unsigned number = 0; number < sample.arch->register_count; number++)
        register_set(&sample.registers, number, cursor_u64(&body));
    sample.stack = cursor_rest(&body);
    bool is_wanted = link->tasks & (has_python  ? AGENT_SAMPLES_PYTHON
                                    : is_kernel ? AGENT_SAMPLES_KERNEL
                                                : AGENT_SAMPLES_USER);
    if (body.failed || !is_wanted ||
        sample.weight > elapsed_ns(recorder->clock.origin_ns, message->time_ns) + 2 * link->period_ns)
        link->refused_count++;
    else
        recorder_on_sample(recorder, &sample);
}

/* Otherwise that time would be spread over the samples that there are. */
static void on_blind_spot(const struct agent_link *link, struct recorder *recorder,
                          const struct message *message, uint64_t cpu_ns, enum stack_end why) {
    if (link->tasks & AGENT_SAMPLES_USER && cpu_ns <= message->time_ns - link->opened_at_ns)
        recorder_on_sample(recorder, &(struct raw_sample){message->time_ns, cpu_ns, WEIGHT_CPU_NS,
                                                          message->pid, message->tid, .why_no_stack = why});
}

static void on_thread_start(struct recorder *recorder, struct thread *thread, const struct message *message) {
    struct tasks *tasks = &recorder->tasks;
    struct process *process = thread->process;
    if (!code_region_at(&process->regions, message->values[0]) || process->has_stale_mappings)
        mappings_refresh(tasks, process, DOUBT_UNKNOWN_CODE);
    struct unwound_frame entry = {code_region_at(&process->regions, message->values[0]), message->values[0]};
    const struct thread *creator = map_pointer(&tasks->threads, message->values[1]);
    thread->lane.entry_frame = entry.region ? intern_frame(&recorder->stacks, &entry) : 0;
    thread->lane.creator = creator ? creator->lane.id : 0;
    tasks_write_lane(tasks, thread, *thread->name || !creator ? thread->name : creator->name);
}

/* Only the program's own tasks are believed, since we go on to read their memory. One that has gone can do no
 * harm. */
static bool is_ours(const struct agent_link *link, const struct tasks *tasks, const struct message *message) {
    const struct thread *thread = map_pointer(&tasks->threads, (uint64_t)message->tid);
    if (thread || !(link->tasks & AGENT_REPORTS_TASKS))
        return thread && thread->process->pid == message->pid;
    struct task_status status;
    if (message->pid <= 1 || message->tid <= 1 ||
        (!procfs_status(message->pid, message->tid, &status) && procfs_state(message->tid)))
        return false;
    pid_t pid = message->pid;
    for (int depth = 0; depth < 1000 && pid > 1; depth++, pid = status.parent)
        if (map_pointer(&tasks->processes, (uint64_t)pid) || !procfs_status(pid, pid, &status) ||
            status.parent == getpid())
            return true;
    return false;
}

static void deliver(struct agent_link *link, struct recorder *recorder, const struct message *message) {
    struct tasks *tasks = &recorder->tasks;
    bool reports_tasks = link->tasks & AGENT_REPORTS_TASKS;
    const struct thread *known = map_pointer(&tasks->threads, (uint64_t)message->tid);
    if (reports_tasks && message->kind == MESSAGE_EXECUTED)
        tasks_on_exec(tasks, message->time_ns, message->pid, (const char *)message->body);
    else if (reports_tasks && message->kind == MESSAGE_FORKED && (!known || known->has_ended) &&
             map_pointer(&tasks->threads, message->values[1]))
        tasks_on_fork(tasks, message->time_ns, message->pid, message->tid, (pid_t)message->values[0],
                      (pid_t)message->values[1]);
    struct thread *thread = tasks_thread(tasks, message->time_ns, message->pid, message->tid);
    struct scheduler_counts counts = {message->values[0], message->values[1]};
    switch (message->kind) {
    case MESSAGE_EXECUTED:
        if (!thread->watch.account.unrecorded.cpu_ns)
            on_blind_spot(link, recorder, message, elapsed_ns(thread->sampled_ns, message->values[0]),
                          END_BEFORE_AGENT);
        break;
    case MESSAGE_HELD_BACK:
        on_blind_spot(link, recorder, message, message->values[0], END_HELD_BACK);
        break;
    case MESSAGE_FORKED:
        break;
    case MESSAGE_THREAD_START:
        on_thread_start(recorder, thread, message);
        break;
    case MESSAGE_THREAD_END:
    case MESSAGE_PROCESS_END:
        if (GREATER(counts.cpu_ns, counts.runnable_ns) > message->time_ns - link->opened_at_ns + SECOND) {
            link->refused_count++;
            break;
        }
        watcher_on_counts(recorder, thread, message->time_ns, counts,
                          message->kind == MESSAGE_THREAD_END || reports_tasks);
        if (reports_tasks && (message->kind == MESSAGE_THREAD_END || message->pid != tasks->first_pid))
            thread->last_heard_ns = message->time_ns;
        if (reports_tasks && message->kind == MESSAGE_THREAD_END)
            tasks_on_exit(tasks, message->time_ns, thread);
        break;
    case MESSAGE_MAPPINGS:
        thread->process->has_stale_mappings = reports_tasks;
        break;
    case MESSAGE_PYTHON_START:
        python_on_start(recorder, thread, message);
        break;
    case MESSAGE_PYTHON_READING:
        link->refused_count += !python_on_reading(recorder, thread, message);
        break;
    case MESSAGE_DEVICE_QUEUE:
    case MESSAGE_DEVICE_OPERATION:
    case MESSAGE_DEVICE_SITE:
        link->refused_count += !link->devices || !device_link_on_message(link->devices, thread, message);
        break;
    case MESSAGE_PYTHON_SAMPLE:
    case MESSAGE_SAMPLE:
        /* Otherwise it is of the program before an exec, which another source has already reported. */
        if (message->time_ns >= thread->process->executed_at_ns)
            on_sample(link, recorder, thread, message);
        break;
    default:
        link->refused_count++;
    }
}

static void count_dropped(struct recorder *recorder, enum loss_kind kind, const uint32_t *count,
                          uint32_t *known) {
    uint32_t now = __atomic_load_n(count, __ATOMIC_RELAXED);
    if (now != *known)
        recorder_on_loss(recorder, now_ns(), kind, LESSER(now - *known, 1000000));
    *known = now;
}

size_t agent_link_drain(struct agent_link *link, struct recorder *recorder, uint64_t until_ns) {
    struct channel *channel = link->channel;
    if (!channel)
        return 0;
    link->ready.count = 0;
    for (const uint8_t *state = channel->states;
         (state = memchr(state, SLOT_READY, (size_t)(channel->states + SLOT_COUNT - state))); state++) {
        __atomic_thread_fence(__ATOMIC_ACQUIRE);
        size_t slot = (size_t)(state - channel->states);
        ARRAY_PUSH(link->ready, (struct ready_message){slot_message(channel, slot)->time_ns, slot});
    }
    ARRAY_SORT(link->ready, compare_leading_keys);
    recorder->tasks.coming_mappings = coming_mappings;
    recorder->tasks.coming_context = link;
    uint64_t now = now_ns();
    size_t count = 0;
    for (link->next_ready = 0; link->next_ready < link->ready.count;) {
        struct ready_message ready = link->ready.items[link->next_ready++];
        if (ready.time_ns >= until_ns && ready.time_ns <= now)
            continue;
        const struct message *shared = slot_message(channel, ready.slot);
        struct message *message = link->copy;
        *message = *shared;
        __atomic_signal_fence(__ATOMIC_SEQ_CST);
        message->body_size = message->kind == MESSAGE_MAPPINGS
                                 ? 0
                                 : (uint32_t)LESSER(message->body_size, slot_room(ready.slot));
        memcpy(message->body, shared->body, message->body_size);
        message->body[message->body_size] = 0;
        __atomic_store_n(&channel->states[ready.slot], SLOT_FREE, __ATOMIC_RELEASE);
        bool has_sane_time = message->time_ns <= now && message->time_ns >= link->opened_at_ns;
        if (message->kind == MESSAGE_PYTHON_CODE)
            link->refused_count += !python_places_add(&recorder->python.places, message->pid,
                                                      (const void *)message->body, message->body_size);
        else if (has_sane_time && is_ours(link, &recorder->tasks, message))
            deliver(link, recorder, message);
        else
            link->refused_count += !has_sane_time || link->tasks & AGENT_REPORTS_TASKS;
        count++;
    }
    recorder->tasks.coming_mappings = NULL;
    count_dropped(recorder, LOSS_SAMPLES, &channel->dropped_samples, &link->dropped_samples);
    count_dropped(recorder, LOSS_EVENTS, &channel->dropped_events, &link->dropped_events);
    return count;
}
