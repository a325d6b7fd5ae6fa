#include "record/gles/frame_log.h"

enum { ALLOWANCE = 30000, ALLOWANCE_GROWTH = 150 }; /* at once, and then in each second */

static void write_gpu_time(struct frame_logs *logs, struct frame_log *log) {
    if (log->gpu.frames)
        capture_write(logs->recorder->writer, RECORD_GL_GPU_TIME, &log->gpu);
    log->gpu = (struct gl_gpu_record){0};
}

static void write_frames(struct frame_logs *logs, struct frame_log *log) {
    if (log->open.id)
        capture_write(logs->recorder->writer, RECORD_GL_FRAMES, &log->open);
    log->open = (struct gl_frames_record){0};
}

void frame_log_flush(struct frame_logs *logs, struct frame_log *log) {
    write_frames(logs, log);
    write_gpu_time(logs, log);
}

static void add_gpu_time(struct frame_logs *logs, struct frame_log *log, uint64_t record,
                         struct gl_gpu_record more) {
    if (log->gpu.frames != record)
        write_gpu_time(logs, log);
    log->gpu =
        (struct gl_gpu_record){record, log->gpu.gpu_ns + more.gpu_ns, log->gpu.is_unknown | more.is_unknown};
}

static void on_gpu_time(struct frame_logs *logs, struct frame_log *log, const struct device_note *note) {
    struct gl_gpu_record more = {1, note->status ? 0 : LESSER(note->gpu_ns, 1000 * SECOND),
                                 note->status != 0};
    if (note->command > log->latest_number)
        log->early_gpu = (struct gl_gpu_record){1, log->early_gpu.gpu_ns + more.gpu_ns,
                                                log->early_gpu.is_unknown | more.is_unknown};
    else if (log->recent[note->command % REMEMBERED_FRAMES].number == note->command)
        add_gpu_time(logs, log, log->recent[note->command % REMEMBERED_FRAMES].record, more);
}

/* The first few frames are always apart, as is one that is slow. */
static bool may_join(const struct frame_logs *logs, const struct gl_frames_record *open,
                     const struct gl_frames_record *frame) {
    return open->id && open->flags == frame->flags &&
           !(frame->flags & (GL_FRAME_IS_UNSWAPPED | GL_FRAME_IS_CAPTURED)) && open->number > 2 &&
           logs->single_count > ALLOWANCE + frame->start_ns / SECOND * ALLOWANCE_GROWTH &&
           open->length_ns + frame->length_ns < 20 * MILLISECOND + frame->start_ns / 1000;
}

static void add_frame(struct frame_logs *logs, struct frame_log *log, struct gl_frames_record frame) {
    struct gl_frames_record *open = &log->open;
    if (!may_join(logs, open, &frame)) {
        write_frames(logs, log);
        *open = frame;
        open->id = ++logs->record_count;
        logs->single_count += logs->single_count <= ALLOWANCE + frame.start_ns / SECOND * ALLOWANCE_GROWTH;
        return;
    }
    open->count++;
    open->length_ns += frame.length_ns;
    open->longest_ns = GREATER(open->longest_ns, frame.length_ns);
    open->swap_ns += frame.swap_ns;
    open->stall_ns += frame.stall_ns;
    open->cpu_ns += frame.cpu_ns;
    open->draws += frame.draws;
    open->primitives += frame.primitives;
    open->state_changes += frame.state_changes;
    open->uploaded += frame.uploaded;
    open->read_back += frame.read_back;
    open->compiles += frame.compiles;
}

/* One that began before or in a pause is left out. */
static void on_frame(struct frame_logs *logs, struct frame_log *log, pid_t pid,
                     const struct device_note *note) {
    const struct run_clock *clock = &logs->recorder->clock;
    struct frame_counts counts =
        log->counted_number == note->command ? log->counts : (struct frame_counts){0};
    bool is_whole = run_clock_was_running(clock, note->frame.start_ns),
         is_swap = !(note->flags & GL_FRAME_IS_UNSWAPPED);
    uint64_t start_ns = run_time(clock, note->frame.start_ns),
             length_ns = elapsed_ns(start_ns, run_time(clock, note->time_ns));
    log->latest_number = is_swap ? note->command : log->latest_number;
    if (!is_whole) {
        log->early_gpu = (struct gl_gpu_record){0};
        return;
    }
    add_frame(logs, log,
              (struct gl_frames_record){
                  0, (uint64_t)pid, note->command, is_swap, note->flags, start_ns, length_ns, length_ns,
                  LESSER(note->frame.swap_ns, length_ns), LESSER(note->frame.stall_ns, length_ns),
                  LESSER(note->frame.cpu_ns, length_ns), counts.draws, counts.primitives,
                  counts.state_changes, counts.uploaded, counts.read_back, note->frame.compiles});
    log->recent[note->command % REMEMBERED_FRAMES].number = note->command;
    log->recent[note->command % REMEMBERED_FRAMES].record = log->open.id;
    if (log->early_gpu.frames)
        add_gpu_time(logs, log, log->open.id, log->early_gpu);
    log->early_gpu = (struct gl_gpu_record){0};
    const struct thread *thread = map_pointer(&logs->recorder->tasks.threads, note->frame.tid);
    if (thread && is_swap && note->frame.start_ns <= note->time_ns)
        ARRAY_PUSH(logs->swaps,
                   (struct stage_call){note->frame.start_ns, note->time_ns, (uint32_t)thread->lane.id});
}

void frame_log_on_note(struct frame_logs *logs, struct frame_log *log, pid_t pid,
                       const struct device_note *note) {
    if (note->kind == DEVICE_FRAME_COUNTS) {
        log->counts = note->counts;
        log->counted_number = note->command;
    } else if (note->kind == DEVICE_FRAME) {
        on_frame(logs, log, pid, note);
    } else {
        on_gpu_time(logs, log, note);
    }
}
