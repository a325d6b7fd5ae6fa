#include "record/recorder.h"

#include "base/clock.h"

#define REREAD_INTERVAL (200 * MILLISECOND)

void recorder_init(struct capture_writer *writer, uint64_t start_ns, uint64_t period_ns,
                   struct recorder *recorder) {
    *recorder = (struct recorder){
        .writer = writer,
        .stacks = {.modules = &recorder->modules},
        .tasks = {.modules = &recorder->modules, .later_reads = &recorder->later_reads, .start_ns = start_ns},
    };
    module_table_init(writer, &recorder->modules);
    later_reads_init(&recorder->stacks, start_ns, period_ns, &recorder->later_reads);
}

void recorder_deinit(struct recorder *recorder) {
    later_reads_deinit(&recorder->later_reads);
    stack_table_deinit(&recorder->stacks);
    module_table_deinit(&recorder->modules);
    ARRAY_FREE(recorder->unwound.frames);
}

void recorder_on_loss(struct recorder *recorder, uint64_t time_ns, enum loss_kind kind, uint64_t amount) {
    recorder->lost_count += kind == LOSS_SAMPLES ? amount : 0;
    capture_write(recorder->writer, RECORD_LOSS,
                  &(struct loss_record){elapsed_ns(recorder->tasks.start_ns, time_ns), kind, amount});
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

/* False while the kernel is loading a program, when the registers are still those of the one before. */
static bool has_entered_program(struct recorder *recorder, struct process *process,
                                const struct raw_sample *raw) {
    bool is_in_known_code =
        code_region_at(&process->regions, raw->registers.value[raw->arch->program_counter]);
    if (process->is_loading && raw->state == STATE_KERNEL && (!is_in_known_code || !raw->stack.size))
        return false;
    process->is_loading = false;
    /* The kernel does not report code that mremap moves. */
    if (!is_in_known_code && now_ns() > process->reread_at_ns + REREAD_INTERVAL)
        tasks_reread_mappings(&recorder->tasks, process);
    return true;
}

size_t recorder_on_sample(struct recorder *recorder, const struct raw_sample *raw) {
    struct thread *thread = tasks_thread(&recorder->tasks, raw->time_ns, raw->pid, raw->tid);
    struct process *process = thread->process;
    struct sample sample = {.time_ns = elapsed_ns(recorder->tasks.start_ns, raw->time_ns),
                            .weight = raw->weight_ns,
                            .lane = (uint32_t)thread->lane.id,
                            .state = (uint8_t)raw->state};
    recorder->sample_count++;
    if (!raw->arch || !has_entered_program(recorder, process, raw)) {
        sample.end = raw->arch ? END_IN_EXEC : END_UNKNOWN_CODE;
        capture_write_sample(recorder->writer, &sample);
        return 0;
    }
    if (recorder->keeps_stacks)
        write_raw(recorder, process, &sample, raw);

    struct unwound_stack *unwound = &recorder->unwound;
    struct stack_memory stack = {raw->registers.value[raw->arch->stack_pointer], raw->stack};
    unwind(&(struct unwind_start){raw->arch, &process->regions, &stack, raw->registers}, unwound);
    sample.end = (uint8_t)unwound->end;
    sample.repairs = (uint8_t)unwound->repairs;
    if (unwound->frames.items[0].region)
        ((struct recorded_module *)unwound->frames.items[0].region->owner)->self_samples++;

    if (unwound->end == END_OF_COPY) {
        if (!thread->later_reader)
            thread->later_reader = later_reader_create(raw->tid, raw->arch, &process->regions);
        later_reader_take(&recorder->later_reads, thread->later_reader, sample, unwound);
        return SIZE_MAX;
    }
    if (thread->later_reader)
        later_reader_observe(&recorder->later_reads, thread->later_reader, unwound);
    sample.stack = intern_stack(&recorder->stacks, unwound, &thread->memo);
    capture_write_sample(recorder->writer, &sample);
    uint64_t used = unwound->frames.items[unwound->frames.count - 1].stack_pointer - stack.address;
    return (size_t)LESSER(used, raw->stack.size);
}
