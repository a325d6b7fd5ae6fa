/* Time in which the program waits for the world, or asks the kernel for something. */
#include "analysis/causes/causes.h"
#include "base/clock.h"
#include "base/text.h"

enum { SLICES_OF_STRETCH = 16, SMALL_TRANSFER = 8192 };

enum cause cause_of_system_call(const struct inquiry *inquiry, uint32_t node) {
    const char *name = system_call_of(inquiry, node);
    if (IS_ANY(name, "mmap", "mmap2", "munmap", "mremap", "madvise", "brk", "NtAllocateVirtualMemory",
               "NtFreeVirtualMemory"))
        return inquiry->facts[node].is_loading ? CAUSE_NONE : CAUSE_PAGE_FAULTS;
    if (IS_ANY(name, "fsync", "fdatasync", "sync_file_range", "msync", "NtFlushBuffersFile",
               "NtFlushVirtualMemory"))
        return CAUSE_IO_WAIT;
    if (IS_ANY(name, "nanosleep", "clock_nanosleep", "NtDelayExecution"))
        return CAUSE_SLEEP;
    return IS_ANY(name, "exit", "exit_group", "NtTerminateProcess", "NtTerminateThread") ? CAUSE_NONE
                                                                                         : CAUSE_SYSTEM_CALLS;
}

/* Who has the best claim to a moment in which no thread works. A thread that waits for another has none. */
enum claim { CLAIM_OF_MAIN, CLAIM_OF_DEVICE, CLAIM_OF_OTHER, CLAIM_OF_TIMEOUT, CLAIM_COUNT };

static enum claim claim_of(const struct inquiry *inquiry, const struct profile_sample *sample) {
    bool is_main = sample->thread == inquiry->profile->focus;
    if (inquiry->clues[sample - inquiry->profile->samples.items].is_devices)
        return CLAIM_COUNT;
    switch (sample->state) {
    case STATE_FILE:
    case STATE_PAGING:
        return is_main ? CLAIM_OF_MAIN : CLAIM_OF_DEVICE;
    case STATE_SLEEP:
    case STATE_STREAM:
    case STATE_TRANSFER:
        return inquiry->facts[sample->node].is_under_pool && !inquiry->facts[sample->node].work ? CLAIM_COUNT
               : is_main ? CLAIM_OF_MAIN
                         : CLAIM_OF_OTHER;
    case STATE_LOCK:
        return is_main && inquiry->errands[sample->node].errand == ERRAND_TIMED_WAIT ? CLAIM_OF_TIMEOUT
                                                                                     : CLAIM_COUNT;
    default:
        return CLAIM_COUNT;
    }
}

/* A thread that reads a pipe may only be waiting for the one that sleeps, so sleep is asked first. */
static size_t rank_of(const struct inquiry *inquiry, const struct profile_sample *sample) {
    enum claim claim = claim_of(inquiry, sample);
    bool may_be_pipe = sample->state == STATE_STREAM || sample->state == STATE_TRANSFER;
    if (claim == CLAIM_OF_MAIN && may_be_pipe && inquiry->profile->run.process_count > 1)
        claim = CLAIM_OF_OTHER;
    return 2 * (size_t)claim + may_be_pipe;
}

enum { RANK_COUNT = 2 * CLAIM_COUNT };

/* Waits are not timed as finely as slices, so they are matched with idle time in longer stretches. */
void charge_idle_time(struct inquiry *inquiry) {
    const struct wall_time *wall = &inquiry->wall;
    size_t count = wall->count / SLICES_OF_STRETCH + 1;
    AUTO_FREE double(*claimed)[RANK_COUNT] = allocate_zeroed(count, sizeof *claimed);
    ARRAY_EACH (sample, inquiry->profile->samples)
        if (rank_of(inquiry, sample) < RANK_COUNT)
            EACH_SLICE (walk, wall, sample)
                claimed[walk.slice / SLICES_OF_STRETCH][rank_of(inquiry, sample)] += walk.seconds;
    for (size_t stretch = 0; stretch < count; stretch++) {
        double idle_s = 0, length_s = SLICES_OF_STRETCH * ns_seconds(wall->slice_ns);
        for (size_t slice = stretch * SLICES_OF_STRETCH;
             slice < LESSER((stretch + 1) * SLICES_OF_STRETCH, wall->count); slice++)
            idle_s +=
                GREATER(1 - wall->slices[slice][TALLY_WORKING] - wall->slices[slice][TALLY_IN_DEVICE_CALL],
                        0) *
                ns_seconds(wall->slice_ns);
        /* From here on each is the part of its claims that is granted. The unevenness of samples leaves some
         * time idle. */
        for (size_t rank = 0; rank < RANK_COUNT; rank++) {
            double granted_s = rank / 2 == CLAIM_OF_MAIN && claimed[stretch][rank] < 0.5 * length_s
                                   ? LESSER(idle_s, claimed[stretch][rank])
                               : idle_s > 0.3 * length_s ? LESSER(idle_s, claimed[stretch][rank])
                                                         : 0;
            claimed[stretch][rank] = granted_s > 0 ? granted_s / claimed[stretch][rank] : 0;
            idle_s -= granted_s;
        }
    }
    enum cause of_paging = cause_of_faults(inquiry) == CAUSE_SWAPPING ? CAUSE_SWAPPING : CAUSE_IO_WAIT;
    EACH_SAMPLE (sample, clue, inquiry) {
        size_t rank = rank_of(inquiry, sample);
        if (rank >= RANK_COUNT)
            continue;
        EACH_SLICE (walk, wall, sample)
            clue->wall_s += (float)(walk.seconds * claimed[walk.slice / SLICES_OF_STRETCH][rank]);
        if (!(clue->wall_s > 0))
            continue;
        clue->cause =
            (uint8_t)(sample->state == STATE_PAGING                                 ? of_paging
                      : sample->state == STATE_SLEEP || sample->state == STATE_LOCK ? CAUSE_SLEEP
                                                                                    : CAUSE_IO_WAIT);
        if (inquiry->facts[sample->node].chore == CHORE_IMPORT) {
            add_charge(inquiry, sample, clue->cause = CAUSE_WARM_UP, chore_key(CHORE_IMPORT), clue->wall_s,
                       clue->wall_s * cause_kinds[CAUSE_WARM_UP].saving);
            continue;
        }
        uint32_t stage = inquiry->profile->contexts.items[sample->context].stage;
        uint64_t key =
            clue->cause == CAUSE_SWAPPING
                ? 0
                : key_pair(stage,
                           stage ? 0 : node_function(inquiry->profile, inquiry->errands[sample->node].place));
        add_charge(inquiry, sample, clue->cause, key, clue->wall_s,
                   clue->wall_s * cause_kinds[clue->cause].saving);
    }
}

void describe_io_wait(struct wording *wording) {
    const double *gauges = wording->inquiry->profile->run.overall.gauges;
    const char *call = system_call_of(wording->inquiry, wording->sample->node);
    bool is_stream = wording->sample->state == STATE_STREAM,
         is_unknown = wording->sample->state == STATE_TRANSFER,
         flushes = strstr(call, "sync") || starts_with(call, "NtFlush"),
         is_on_windows = profile_is_of_windows(wording->inquiry->profile);
    buffer_format(&wording->headline, "%s waits for %s", wording->subject,
                  is_unknown  ? "a file, a pipe or the network"
                  : is_stream ? "a pipe, the network or a device"
                              : "the disk");
    buffer_format(&wording->explanation, "For %s it was in %s, and no other thread had work.",
                  duration_figure(wording->suspicion->wall_s).text, *call ? call : "a page fault");
    if (!is_stream && !is_on_windows) {
        buffer_format(&wording->explanation, " The run read %s from disk and wrote %s.",
                      bytes_figure(gauges[COUNTER_DISK_READ_BYTES]).text,
                      bytes_figure(gauges[COUNTER_DISK_WRITTEN_BYTES]).text);
        add_evidence(wording, "disk_read_bytes", gauges[COUNTER_DISK_READ_BYTES]);
        add_evidence(wording, "disk_written_bytes", gauges[COUNTER_DISK_WRITTEN_BYTES]);
    }
    buffer_append(&wording->advice,
                  flushes         ? "flush once for many records, or on a thread of its own."
                  : is_stream     ? "speed up the other end, ask for more at a time, or fetch the next "
                                    "item on another thread while this one is worked on."
                  : is_on_windows ? "transfer larger pieces, and on another thread while the last piece is "
                                    "worked on; if it is a pipe or a socket, speed up the other end."
                                  : "transfer larger pieces, in order, and on another thread while the "
                                    "last piece is worked on; posix_fadvise reads ahead.");
}

void describe_sleep(struct wording *wording) {
    buffer_format(&wording->headline, "%s sleeps", wording->subject);
    buffer_format(&wording->explanation, "For %s it waited for time to pass, and no other thread had work.",
                  duration_figure(wording->suspicion->wall_s).text);
    buffer_append(&wording->advice,
                  "if it is polling, wait for the event itself, with a condition variable, a future or poll; "
                  "if it sets a pace, subtract the time that the work took.");
}

void describe_system_calls(struct wording *wording) {
    const double *gauges = wording->inquiry->profile->run.overall.gauges;
    const char *call = system_call_of(wording->inquiry, wording->sample->node);
    bool reads = IS_ANY(call, "read", "readv") || STARTS_WITH_ANY(call, "pread", "NtReadFile"),
         writes = STARTS_WITH_ANY(call, "write", "pwrite", "NtWriteFile");
    double calls = gauges[reads ? COUNTER_READ_CALLS : COUNTER_WRITE_CALLS],
           each = gauges[reads ? COUNTER_READ_BYTES : COUNTER_WRITTEN_BYTES] / GREATER(calls, 1);
    bool is_counted = (reads || writes) && calls > 0;
    buffer_format(&wording->headline, "%s spends its time in system calls", wording->subject);
    buffer_format(&wording->explanation, "%s of CPU time goes to the kernel, chiefly in %s.",
                  duration_figure(wording->suspicion->cpu_s).text, call);
    if (is_counted) {
        buffer_format(&wording->explanation, " The run made %s %s, of %s on average.",
                      count_figure(calls).text, reads ? "reads" : "writes", bytes_figure(each).text);
        add_evidence(wording, "calls", calls);
        add_evidence(wording, "bytes_per_call", each);
    }
    buffer_append(
        &wording->advice,
        is_counted && each >= SMALL_TRANSFER ? "move fewer bytes through the kernel: keep what was read, map "
                                               "the file, or use a more compact format."
        : reads || starts_with(call, "recv")
            ? "read 64 kB or more in each call, through a buffer; of many small files, read fewer."
        : writes || starts_with(call, "send")
            ? "write 64 kB or more in each call, through a buffer; do not flush each line (std::endl does)."
        : strstr(call, "poll") || strstr(call, "select")
            ? "handle more for each waking, as by sending requests in batches."
        : STARTS_WITH_ANY(call, "clone", "fork", "vfork", "execve", "NtCreateThread", "NtCreateUserProcess")
            ? "start threads or processes once, and hand them work."
        : STARTS_WITH_ANY(call, "futex", "NtAlertThread", "NtSetEvent", "NtReleaseSemaphore")
            ? "hand work between threads in larger batches, so that they wake each other less often."
            : "make the call once and keep its result, or do more in each call.");
}
