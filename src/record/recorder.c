#include "record/recorder.h"

#include "record/mappings.h"
#include "record/replay/replayer.h"
#include "record/stack_owners.h"

void recorder_init(struct capture_writer *writer, uint64_t start_ns, uint64_t period_ns,
                   struct recorder *recorder) {
    *recorder = (struct recorder){
        .writer = writer,
        .clock = {start_ns},
        .stacks = {.modules = &recorder->modules},
        .kernel_frames = {&recorder->stacks},
        .python = {{&recorder->stacks}, &recorder->tasks},
        .tasks = {.modules = &recorder->modules,
                  .later_reads = &recorder->later_reads,
                  .clock = &recorder->clock},
    };
    module_table_init(writer, &recorder->modules);
    recorder->replayer = replayer_create(&recorder->stacks);
    watcher_init(&recorder->tasks.watcher);
    later_reads_init(&recorder->stacks, &recorder->clock, period_ns, &recorder->later_reads);
}

void recorder_deinit(struct recorder *recorder) {
    pacers_deinit(&recorder->pacers);
    python_timers_deinit(&recorder->python_timers);
    python_stacks_deinit(&recorder->python);
    replayer_destroy(recorder->replayer);
    later_reads_deinit(&recorder->later_reads);
    watcher_deinit(&recorder->tasks.watcher);
    kernel_frames_deinit(&recorder->kernel_frames);
    stack_table_deinit(&recorder->stacks);
    module_table_deinit(&recorder->modules);
    ARRAY_FREE(recorder->unwound.frames);
    ARRAY_FREE(recorder->moments);
}

void recorder_on_loss(struct recorder *recorder, uint64_t time_ns, enum loss_kind kind, uint64_t amount) {
    recorder->lost_count += kind == LOSS_SAMPLES ? amount : 0;
    capture_write(recorder->writer, RECORD_LOSS,
                  &(struct loss_record){run_time(&recorder->clock, time_ns), kind, amount});
}

static void write_raw(struct recorder *recorder, struct process *process, const struct sample *sample,
                      const struct raw_sample *raw) {
    if (!process->written_layout) {
        process->written_layout = ++recorder->layout_count;
        ARRAY_EACH (region, process->regions)
            capture_write(recorder->writer, RECORD_REGION,
                          &(struct region_record){process->written_layout, region->start, region->end,
                                                  region->bias,
                                                  module_write(&recorder->modules, region->owner)});
    }
    AUTO_BUFFER registers = {0};
    for (unsigned number = 0; number < MAX_REGISTERS; number++)
        if (register_is_known(&raw->registers, number))
            buffer_bytes(&registers, &raw->registers.value[number], sizeof(uint64_t));
    capture_write(recorder->writer, RECORD_RAW_SAMPLE,
                  &(struct raw_sample_record){sample->time_ns, sample->lane, process->written_layout,
                                              raw->arch->id, raw->registers.known, buffer_span(&registers),
                                              raw->stack});
}

void recorder_unwind(struct recorder *recorder, struct process *process, struct unwind_start start) {
    struct unwound_stack *unwound = &recorder->unwound;
    mappings_refresh(&recorder->tasks, process, DOUBT_ROUTINE);
    process->regions.aliases = recorder->aliases;
    start.regions = &process->regions;
    unwind(&start, unwound);
    bool is_odd = unwound->repairs || (unwound->end != END_THREAD_ENTRY && unwound->end != END_OF_COPY);
    if (is_odd && mappings_refresh(&recorder->tasks, process,
                                   unwound->frames.items[0].region ? DOUBT_ODD_STACK : DOUBT_UNKNOWN_CODE))
        unwind(&start, unwound);
}

/* False while the kernel is loading a program, when the registers are still those of the one before. */
static bool has_entered_program(struct process *process, const struct raw_sample *raw) {
    bool is_in_known_code =
        code_region_at(&process->regions, raw->registers.value[raw->arch->program_counter]);
    process->is_loading &= raw->state == STATE_KERNEL && (!is_in_known_code || !raw->stack.size);
    return !process->is_loading;
}

static const struct frame_ids *frames_below(struct recorder *recorder, const struct raw_sample *raw,
                                            const struct unwound_stack *user) {
    struct kernel_frames *frames = &recorder->kernel_frames;
    uint32_t entry = 0;
    if (raw->state == STATE_KERNEL && raw->knows_system_call)
        entry = system_call_frame(frames, raw->arch, raw->system_call);
    else if (raw->state == STATE_KERNEL && user)
        entry = kernel_entry_frame(frames, user, &raw->registers);
    kernel_frames_below(frames, entry, raw->kernel_chain);
    if (raw->kernel_chain.size && frames->kernel)
        frames->kernel->self_samples++;
    return &frames->result;
}

static void write_sample(struct recorder *recorder, struct sample sample, const struct frame_ids *below) {
    ARRAY_EACH (frame, *below)
        sample.stack = intern_call(&recorder->stacks, sample.stack, *frame);
    capture_write_sample(recorder->writer, &sample);
}

static size_t used_bytes(const struct unwound_stack *unwound, const struct raw_sample *raw) {
    uint64_t top = unwound->frames.items[unwound->frames.count - 1].stack_pointer;
    return (size_t)LESSER(top - raw->registers.value[raw->arch->stack_pointer], raw->stack.size);
}

size_t recorder_on_sample(struct recorder *recorder, const struct raw_sample *raw) {
    struct thread *thread = tasks_thread(&recorder->tasks, raw->time_ns, raw->pid, raw->tid);
    struct process *process = thread->process;
    if (!run_clock_was_running(&recorder->clock, raw->time_ns) || !raw->weight)
        return 0;
    struct sample sample = {.time_ns = run_time(&recorder->clock, raw->time_ns),
                            .weight = raw->weight,
                            .lane = (uint32_t)thread->lane.id,
                            .state = (uint8_t)raw->state,
                            .weight_kind = (uint8_t)raw->weight_kind};
    recorder_note_moment(recorder, thread, sample.time_ns);
    recorder->sample_count += raw->weight_kind == WEIGHT_CPU_NS;
    thread->sampled_ns += raw->weight_kind == WEIGHT_CPU_NS ? raw->weight : 0;
    if (raw->weight_kind == WEIGHT_CPU_NS && sample.time_ns > thread->watch.account.looked_at_ns)
        thread->watch.sampled_ns += raw->weight;
    if (!raw->arch || !has_entered_program(process, raw)) {
        sample.end = (uint8_t)(raw->arch           ? END_IN_EXEC
                               : raw->why_no_stack ? raw->why_no_stack
                                                   : END_UNKNOWN_CODE);
        write_sample(recorder, sample, frames_below(recorder, raw, NULL));
        return 0;
    }

    struct unwound_stack *unwound = &recorder->unwound;
    struct stack_memory stack = {raw->registers.value[raw->arch->stack_pointer], raw->stack};
    recorder_unwind(recorder, process, (struct unwind_start){raw->arch, NULL, &stack, raw->registers});
    if (recorder->keeps_stacks)
        write_raw(recorder, process, &sample, raw);
    sample.end = (uint8_t)unwound->end;
    sample.repairs = (uint8_t)unwound->repairs;
    const struct frame_ids *below = frames_below(recorder, raw, unwound);
    /* What the interpreter's own instructions do is nothing that a script's author could change. */
    const struct recorded_module *module =
        unwound->frames.items[0].region ? unwound->frames.items[0].region->owner : NULL;
    if (!module || !is_only_interpreter(&module->record)) {
        module_count_hit(unwound->frames.items, raw->state);
        replayer_on_sample(recorder->replayer, process, raw, &sample, unwound);
    }

    if (process->python.binary &&
        ((raw->python && raw->python->count) || passes_through_interpreter(unwound))) {
        sample.stack = python_weave(&recorder->python, thread, unwound, raw->python);
        write_sample(recorder, sample, below);
        return unwound->end == END_OF_COPY ? SIZE_MAX : used_bytes(unwound, raw);
    }
    if (unwound->end == END_OF_COPY) {
        if (!thread->later_reader)
            thread->later_reader = later_reader_create(raw->tid, raw->arch, &process->regions);
        later_reader_take(&recorder->later_reads, thread->later_reader, sample, unwound, below);
        return SIZE_MAX;
    }
    if (thread->later_reader)
        later_reader_observe(&recorder->later_reads, thread->later_reader, unwound);
    sample.stack = intern_stack(&recorder->stacks, unwound, &thread->memo);
    size_t used = used_bytes(unwound, raw);
    sample.client = stack_owners_find(&recorder->tasks, thread, raw, used);
    write_sample(recorder, sample, below);
    return used;
}
