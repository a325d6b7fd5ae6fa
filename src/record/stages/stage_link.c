#include "record/stages/stage_link.h"

#include "base/text.h"
#include "record/stages/stage_notes.h"
#include "record/stages/timer_sites.h"

/* How long an engine may take to find a new thread, and to deliver a sample. */
#define FINDING_TIME (10 * MILLISECOND)
#define DELIVERY_TIME (500 * MICROSECOND)
#define LONG_OPEN (300 * MILLISECOND)
#define LONGEST_STALL (200 * MILLISECOND)
#define STAMP_INTERVAL (4 * MILLISECOND)
enum { KIND_BITS = 4 };

void stage_link_open(struct stage_link *link) {
    *link = (struct stage_link){.doorbell.fd = -1};
    stage_memory_open(&link->memory);
}

void stage_link_start(struct stage_link *link, struct recorder *recorder, bool is_attached) {
    stage_log_init(recorder, &link->log);
    link->invitations =
        (struct invitations){link->memory.entry + sizeof WHYSLOW_VARIABLE_, .is_attached = is_attached};
    recorder->tasks.on_module = invitations_on_module;
    recorder->tasks.module_context = &link->invitations;
    if (link->memory.shared)
        doorbell_start(&link->memory.shared->doorbell, &link->doorbell);
}

struct known_stage {
    uint32_t id, kind; /* the id is 0 if the name makes no sense */
};

static struct known_stage stage_of(struct stage_link *link, const struct block_reader *reader,
                                   uint32_t name) {
    static const enum stage_kind kinds[WHYSLOW_KINDS_] = {
        [WHYSLOW_SCOPE_] = STAGE_MARKED, [WHYSLOW_FUNCTION_] = STAGE_FUNCTION,
        [WHYSLOW_TIC_] = STAGE_MARKED,   [WHYSLOW_FRAME_] = STAGE_FRAME,
        [WHYSLOW_TIMER_] = STAGE_TIMER,  [WHYSLOW_REGION_] = STAGE_REGION};
    const struct whyslow_name_ *shared = &link->memory.shared->names[name % WHYSLOW_NAMES_];
    uint32_t kind = (name < WHYSLOW_KINDS_ ? name : WHYSLOW_LOAD_(shared->kind)) % WHYSLOW_KINDS_;
    uint64_t key = key_pair(kind == WHYSLOW_TIMER_ ? (uint32_t)reader->pid : 0, name % WHYSLOW_NAMES_);
    uint32_t known = map_id(&link->stages, key);
    if (!known && kinds[kind]) {
        AUTO_FREE char *text = copy_text_part(shared->text, WHYSLOW_NAME_SIZE_ - 1);
        bool has_site = kind == WHYSLOW_TIMER_ && name != kind;
        uint32_t stack = has_site ? timer_site_stack(link->log.recorder, reader->pid, text) : 0;
        const char *shown = name == kind ? "[other stages]" : has_site ? "" : *text ? text : "[no name]";
        map_put_id(&link->stages, key,
                   known = stage_log_define(&link->log, kinds[kind], shown, stack) << KIND_BITS | kind);
    }
    link->has_read_ticks |= kind < WHYSLOW_TIC_;
    link->has_frames |= kind == WHYSLOW_FRAME_;
    link->refused_count += !known;
    return (struct known_stage){known >> KIND_BITS, known % WHYSLOW_KINDS_};
}

/* A 32-bit ARM program cannot read the counter, even where we can. */
static bool is_in_ticks(const struct stage_link *link, const struct block_reader *reader,
                        struct known_stage stage) {
    return stage.kind < WHYSLOW_TIC_ && link->memory.has_ticks && !reader->block->lacks_ticks;
}

static uint64_t time_of(const struct stage_link *link, const struct block_reader *reader,
                        struct known_stage stage, uint64_t reading) {
    return is_in_ticks(link, reader, stage) ? stage_memory_ns(&link->memory, reading) : reading;
}

/* A signal handler can jump out of the writing of an entry. Then later ones pile up behind it. */
static bool is_abandoned(struct block_reader *reader, uint32_t head, uint64_t until_ns) {
    uint64_t now = now_ns();
    reader->stalled_at_ns = reader->stalled_at_ns ? reader->stalled_at_ns : now;
    return until_ns == NEVER || (reader->tail + 1 != head && now > reader->stalled_at_ns + LONGEST_STALL);
}

static size_t read_ring(struct stage_link *link, struct block_reader *reader, uint64_t until_ns) {
    struct whyslow_block_ *block = reader->block;
    uint32_t mask = block->ring_mask % WHYSLOW_RING_, head = WHYSLOW_LOAD_(block->head), first = reader->tail;
    uint64_t latest_ns = now_ns() + MILLISECOND;
    if (head - first > mask) {
        link->refused_count++;
        first = reader->tail = head;
    }
    for (; reader->tail != head; reader->tail++) {
        struct whyslow_entry_ *place = &block->ring[reader->tail & mask];
        bool is_written = WHYSLOW_LOAD_(place->is_written);
        if (!is_written && !is_abandoned(reader, head, until_ns))
            break;
        reader->stalled_at_ns = 0;
        if (!is_written)
            continue;
        struct whyslow_entry_ entry = *place;
        __atomic_signal_fence(__ATOMIC_SEQ_CST);
        struct known_stage stage = stage_of(link, reader, entry.name);
        struct stage_call call = {entry.start ? time_of(link, reader, stage, entry.start)
                                              : reader->thread_start_ns,
                                  time_of(link, reader, stage, entry.end), reader->lane, stage.id};
        if (!stage.id || call.start_ns > call.end_ns || call.end_ns > latest_ns)
            link->refused_count++;
        else if (call.end_ns > until_ns)
            break;
        else if (!entry.stands_for)
            stage_log_call(&link->log, call, entry.is_recursive);
        else if (run_clock_was_running(&link->log.recorder->clock, call.end_ns))
            stage_log_specimen(&link->log, call, entry.stands_for);
        place->is_written = false;
    }
    WHYSLOW_STORE_(block->tail, reader->tail);
    return reader->tail - first;
}

static void read_tallies(struct stage_link *link, struct block_reader *reader) {
    uint32_t count = WHYSLOW_LOAD_(reader->block->highest_name) % WHYSLOW_NAMES_ + 1;
    ARRAY_EXTEND(reader->tallied, count);
    for (uint32_t name = 1; name < count; name++) {
        const struct whyslow_tally_ *tally = &reader->block->tallies[name];
        struct tally_reading now = {WHYSLOW_LOAD_(tally->calls), WHYSLOW_LOAD_(tally->time),
                                    WHYSLOW_LOAD_(tally->untimed_calls)},
                             before = reader->tallied.items[name];
        if (now.calls == before.calls && now.time == before.time && now.untimed_calls == before.untimed_calls)
            continue;
        struct known_stage stage = stage_of(link, reader, name);
        double total_ns = (double)(now.time - before.time) *
                          (is_in_ticks(link, reader, stage) ? link->memory.ns_per_tick : 1);
        uint64_t calls = now.calls - before.calls, age_ns = now_ns() - link->memory.first.ns;
        uint32_t untimed_calls = now.untimed_calls - before.untimed_calls;
        reader->tallied.items[name] = now;
        /* Calls that coroutines bring along may overlap. */
        double overlap = link->memory.shared->problems[WHYSLOW_MISNESTED_] + 1.0;
        if (!stage.id || calls > age_ns || untimed_calls > age_ns ||
            total_ns > (double)age_ns * LESSER(overlap, (double)calls + 1))
            link->refused_count++;
        else if (!link->log.recorder->clock.is_paused)
            stage_log_tally(&link->log, reader->lane, stage.id,
                            (struct tallied_calls){calls, (uint64_t)total_ns, untimed_calls});
    }
}

static void read_open_calls(struct stage_link *link, const struct block_reader *reader, uint64_t end_ns,
                            enum call_ending ending) {
    uint32_t depth = WHYSLOW_LOAD_(reader->block->depth) % WHYSLOW_DEPTH_;
    while (depth--) {
        struct whyslow_open_ open = reader->block->open[depth];
        struct known_stage stage = open.name ? stage_of(link, reader, open.name) : (struct known_stage){0};
        uint64_t start_ns = time_of(link, reader, stage, open.start);
        if (stage.id && start_ns < end_ns - (ending == CALL_STILL_OPEN ? LONG_OPEN : 0))
            stage_log_call(&link->log,
                           (struct stage_call){start_ns, end_ns, reader->lane, stage.id, (uint8_t)ending},
                           open.is_recursive);
    }
}

static void begin_reading(struct stage_link *link, struct block_reader *reader, uint32_t index) {
    struct whyslow_block_ *block = stage_memory_block(&link->memory, index);
    if (!block)
        return;
    *reader = (struct block_reader){block,
                                    (pid_t)block->pid,
                                    (pid_t)block->tid,
                                    .joined_ns = block->joined_ns,
                                    .thread_start_ns = block->joined_ns,
                                    .stamp_address = block->stamp_address,
                                    .stamp = block->stamp};
    invitations_on_block(&link->invitations, reader->pid);
}

/* Where no engine reports an exec, the process's memory does. Only its first thread lives through one. */
static bool has_lost_stamp(struct block_reader *reader) {
    uint64_t now = now_ns();
    if (reader->pid != reader->tid || now < reader->stamp_seen_ns + STAMP_INTERVAL)
        return false;
    reader->stamp_seen_ns = now;
    uint32_t stamp = 0;
    errno = 0;
    return process_read(reader->pid, reader->stamp_address, &stamp, sizeof stamp) == sizeof stamp
               ? stamp != reader->stamp
               : errno == EFAULT;
}

/* Returns whether nothing will write to the block again. A thread's destructors run after it has said
 * goodbye. */
static bool follow_thread(const struct stage_link *link, struct block_reader *reader, uint64_t until_ns) {
    const struct recorder *recorder = link->log.recorder;
    const struct thread *thread = map_pointer(&recorder->tasks.threads, (uint64_t)reader->tid);
    if (thread && !reader->lane && thread->process->pid == reader->pid) {
        reader->lane = (uint32_t)thread->lane.id;
        reader->thread_start_ns =
            LESSER(recorder->clock.origin_ns + thread->lane.start_ns, reader->joined_ns);
    }
    bool is_known = thread && thread->lane.id == reader->lane;
    if (is_known && thread->process->executed_at_ns > reader->joined_ns &&
        thread->process->executed_at_ns <= until_ns) {
        reader->thread_end_ns = thread->process->executed_at_ns;
        return true;
    }
    if (is_known && !thread->has_ended) {
        bool has_executed = !recorder->tasks.has_task_events && has_lost_stamp(reader);
        reader->thread_end_ns = has_executed ? reader->stamp_seen_ns : 0;
        return has_executed;
    }
    if (is_known)
        reader->thread_end_ns = thread->last_heard_ns ? thread->last_heard_ns : thread->ended_at_ns;
    return reader->pid <= 0 || reader->tid <= 0 || thread_is_gone(reader->pid, reader->tid);
}

static void end_reading(struct stage_link *link, struct block_reader *reader, enum call_ending ending) {
    read_ring(link, reader, NEVER);
    read_tallies(link, reader);
    read_open_calls(link, reader, reader->thread_end_ns ? reader->thread_end_ns : now_ns(), ending);
}

static void free_block(struct stage_link *link, struct block_reader *reader) {
    memset(reader->block->tallies, 0, reader->tallied.count * sizeof *reader->block->tallies);
    memset(reader->block, 0, offsetof(struct whyslow_block_, open));
    WHYSLOW_STORE_(link->memory.shared->block_states[reader - link->readers.items], WHYSLOW_FREE_);
    ARRAY_FREE(reader->tallied);
    reader->block = NULL;
}

size_t stage_link_drain(struct stage_link *link, uint64_t until_ns) {
    struct whyslow_shared_ *shared = link->memory.shared;
    uint32_t block_count = shared ? WHYSLOW_LOAD_(shared->block_count) : 0;
    if (shared)
        invitations_send(&link->invitations);
    ARRAY_EXTEND(link->readers, LESSER(block_count, WHYSLOW_USABLE_BLOCKS_));
    if (!shared || !link->readers.count) {
        if (link->log.stages.count) /* breakpoints may be adding calls */
            stage_log_prepare(&link->log, LESSER(until_ns, now_ns()));
        else
            link->log.recorder->moments.count = 0;
        return 0;
    }
    stage_memory_calibrate(&link->memory);
    stage_log_prepare(&link->log, LESSER(until_ns, now_ns()));
    size_t count = 0;
    ARRAY_EACH (reader, link->readers) {
        uint32_t index = (uint32_t)(reader - link->readers.items);
        if (!reader->block && WHYSLOW_LOAD_(shared->block_states[index]) == WHYSLOW_IN_USE_)
            begin_reading(link, reader, index);
        if (!reader->block || (reader->joined_ns > until_ns && reader->joined_ns <= now_ns()))
            continue;
        if (follow_thread(link, reader, until_ns) && (!reader->lane || reader->thread_end_ns)) {
            end_reading(link, reader, CALL_LEFT_OPEN);
            free_block(link, reader);
        } else if (reader->lane || until_ns - reader->joined_ns > FINDING_TIME) {
            count += read_ring(link, reader, until_ns - DELIVERY_TIME);
        }
    }
    return count;
}

void stage_link_write_tallies(struct stage_link *link) {
    ARRAY_EACH (reader, link->readers)
        if (reader->block)
            read_tallies(link, reader);
}

void stage_link_on_resume(struct stage_link *link) {
    stage_log_on_resume(&link->log);
}

void stage_link_tend(struct stage_link *link) {
    stage_link_write_tallies(link);
    uint64_t now = now_ns();
    ARRAY_EACH (reader, link->readers)
        if (reader->block && !reader->thread_end_ns)
            read_open_calls(link, reader, now, CALL_STILL_OPEN);
    stage_log_flush(&link->log);
}

void stage_link_finish(struct stage_link *link, bool has_program_ended) {
    stage_link_drain(link, NEVER);
    ARRAY_EACH (reader, link->readers)
        if (reader->block)
            end_reading(link, reader, has_program_ended && reader->thread_end_ns ? CALL_LEFT_OPEN : CALL_CUT);
    stage_log_flush(&link->log);
    write_stage_notes(link, link->log.recorder->writer);
    stage_link_close(link);
}

void stage_link_close(struct stage_link *link) {
    if (link->log.recorder)
        link->log.recorder->tasks.on_module = NULL;
    doorbell_stop(&link->doorbell);
    stage_memory_close(&link->memory);
    ARRAY_EACH (reader, link->readers)
        ARRAY_FREE(reader->tallied);
    ARRAY_FREE(link->readers);
    ARRAY_FREE(link->invitations.pending);
    map_deinit(&link->stages);
    stage_log_deinit(&link->log);
}

uint32_t stage_link_request(const struct stage_link *link) {
    uint32_t request = link->memory.shared ? WHYSLOW_LOAD_(link->memory.shared->request) : 0;
    return request == link->answered ? 0 : request;
}

uint64_t stage_link_request_time(const struct stage_link *link) {
    return link->memory.shared->requested_ns;
}

void stage_link_answer(struct stage_link *link, uint32_t request) {
    WHYSLOW_STORE_(link->memory.shared->done, link->answered = request);
    futex_wake_all(&link->memory.shared->done);
}
