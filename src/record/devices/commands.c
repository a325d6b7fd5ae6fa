#include "record/devices/commands.h"

#define LONGEST_HARVEST (5 * MILLISECOND)
#define LEAST_HIDDEN_WAIT (200 * MICROSECOND)

static void free_command(struct commands *commands, struct command *command) {
    map_remove(&commands->by_number, command->number);
    free(command->needs);
    free(command);
}

static void add_need(struct command *command, uint64_t needed) {
    if (command->need_count > MOST_NEEDS)
        return;
    command->needs = reallocate(command->needs, command->need_count + 1U, sizeof *command->needs);
    command->needs[command->need_count++] = needed;
}

/* A thread tells of the ends that its wait has brought about before it makes another call. */
static void trace_waits(struct commands *commands, uint32_t lane, uint64_t time_ns) {
    size_t kept = 0;
    ARRAY_EACH (wait, commands->waits) {
        if (wait->lane != lane && elapsed_ns(wait->seen_ns, time_ns) < LONGEST_HARVEST) {
            commands->waits.items[kept++] = *wait;
            continue;
        }
        judge_first_launches(commands, NEVER);
        trace_wait(commands, wait);
        free(wait->needs);
    }
    commands->waits.count = kept;
}

/* If it is a command too, that has the needs. */
static void add_wait(struct commands *commands, const struct command *call) {
    struct command wait = *call;
    wait.needs = NULL;
    wait.need_count = 0;
    ARRAY_PUSH(commands->waits, wait);
}

static void start_record(struct commands *commands, struct command *command, const struct device_note *note) {
    struct command_record like = {0,
                                  command->lane,
                                  command->stack,
                                  commands->operations.items[command->operation].id,
                                  commands->queues.items[command->queue].record.id,
                                  (note->flags & DEVICE_BLOCKS ? COMMAND_BLOCKS : 0) |
                                      (note->flags & DEVICE_IN_BACKGROUND ? COMMAND_IN_BACKGROUND : 0) |
                                      (note->flags & DEVICE_REPEATS ? COMMAND_REPEATS : 0) |
                                      (note->flags & DEVICE_IN_MID_RUN ? COMMAND_IN_MID_RUN : 0) |
                                      (note->status ? COMMAND_FAILED : 0)};
    struct open_record *record = command->record =
        device_log_command(commands->log, like, command->called_ns);
    record->command.host_ns += command->returned_ns - command->called_ns;
    record->command.bytes += note->call.bytes;
    command->record_id = record->command.id;
    command->record_key = record->key;
}

static void end_record(struct commands *commands, struct command *command) {
    if (command->record)
        device_log_release(commands->log, command->record);
    command->record = NULL;
}

static bool is_sound(const struct commands *commands, const struct device_note *note) {
    return note->call.operation < commands->operations.count &&
           commands->operations.items[note->call.operation].id && note->call.queue < commands->queues.count &&
           (!note->call.queue || commands->queues.items[note->call.queue].record.id) &&
           note->call.start_ns <= note->call.end_ns && note->call.end_ns <= note->time_ns &&
           !map_pointer(&commands->by_number, note->command);
}

void commands_on_call(struct commands *commands, const struct device_note *note, uint32_t lane,
                      uint32_t stack) {
    ARRAY_EXTEND(commands->queues, 1);
    if (!is_sound(commands, note) || commands->by_number.count >= MOST_UNFINISHED) {
        commands->troubles->dropped_notes++;
        return;
    }
    trace_waits(commands, lane, note->time_ns);
    struct command call = {note->command,        note->call.start_ns, note->call.end_ns,
                           note->time_ns,        .lane = lane,        stack,
                           note->call.operation, note->call.queue,    note->flags};
    enum device_operation_kind kind = commands->operations.items[call.operation].kind;
    if (kind != OPERATION_MARKER && kind != OPERATION_WAIT)
        start_record(commands, &call, note);
    if (call.flags & DEVICE_BLOCKS)
        add_wait(commands, &call);
    if (kind == OPERATION_WAIT || !call.queue) {
        if (call.record)
            open_record_cover(call.record, call.called_ns, call.returned_ns);
        end_record(commands, &call);
        return;
    }
    struct command *command = copy_bytes(&call, sizeof call);
    struct known_queue *queue = &commands->queues.items[call.queue];
    map_put_pointer(&commands->by_number, call.number, command);
    command->flags |= queue->awaits_host ? DEVICE_NEEDS_HOST : 0;
    queue->awaits_host = kind == OPERATION_MARKER && command->flags & DEVICE_NEEDS_HOST;
    if (queue->latest_barrier && queue->record.flags & QUEUE_IS_OUT_OF_ORDER)
        add_need(command, queue->latest_barrier);
    queue->latest_barrier = call.flags & DEVICE_IS_BARRIER ? call.number : queue->latest_barrier;
    if (kind == OPERATION_KERNEL)
        note_if_first_launch(commands, command);
}

void commands_on_need(struct commands *commands, const struct device_note *note) {
    struct command *command = map_pointer(&commands->by_number, note->command);
    if (!command && commands->waits.count &&
        commands->waits.items[commands->waits.count - 1].number == note->command)
        command = &commands->waits.items[commands->waits.count - 1];
    if (command)
        add_need(command, note->needed);
}

static void remember(struct commands *commands, struct command *command) {
    size_t index = commands->ended_count++ % REMEMBERED_COMMANDS;
    ARRAY_EXTEND(commands->ended, index + 1);
    if (commands->ended.items[index])
        free_command(commands, commands->ended.items[index]);
    commands->ended.items[index] = command;
}

/* Some drivers run a command in the call that queues it, which is then a wait like any other. */
static void add_times(struct commands *commands, struct command *command, uint64_t queued_ns) {
    struct command_record *sums = &command->record->command;
    sums->device_ns += command->end_ns - command->start_ns;
    sums->queued_ns += elapsed_ns(queued_ns, command->start_ns);
    open_record_cover(command->record, command->start_ns, command->end_ns);
    if (command->flags & DEVICE_BLOCKS)
        return;
    uint64_t hidden_ns = command->end_ns <= command->returned_ns ? command->end_ns - command->start_ns : 0;
    sums->host_ns = elapsed_ns(judge_launching_call(commands, command), sums->host_ns);
    if (hidden_ns < LEAST_HIDDEN_WAIT)
        return;
    sums->host_ns = elapsed_ns(hidden_ns, sums->host_ns);
    struct command wait = *command;
    wait.called_ns = command->start_ns;
    wait.returned_ns = command->start_ns + hidden_ns;
    add_wait(commands, &wait);
}

void commands_on_end(struct commands *commands, const struct device_note *note) {
    struct command *command = map_pointer(&commands->by_number, note->command);
    if (!command || command->end_ns)
        return;
    struct device_stamps stamps = {note->stamps.queued, note->stamps.submitted, note->stamps.started,
                                   note->stamps.ended};
    command->seen_ns = GREATER(note->time_ns, command->returned_ns);
    uint64_t known_by_ns = command->flags & DEVICE_BLOCKS ? command->returned_ns : command->seen_ns;
    command->is_timed =
        command->record && !note->status &&
        device_clock_convert(&commands->clocks.items[commands->queues.items[command->queue].clock],
                             (struct host_times){command->called_ns, command->returned_ns, known_by_ns},
                             &stamps);
    command->submitted_ns = command->is_timed ? stamps.submitted : command->seen_ns;
    command->start_ns = command->is_timed ? stamps.started : command->seen_ns;
    command->end_ns = command->is_timed ? stamps.ended : command->seen_ns;
    if (command->is_timed) {
        add_times(commands, command, stamps.queued);
    } else if (command->record) {
        command->record->command.untimed_count++;
        ++*(note->status ? &commands->troubles->failed : &commands->troubles->badly_stamped);
    }
    end_record(commands, command);
    remember(commands, command);
}

void commands_settle(struct commands *commands, uint64_t time_ns) {
    trace_waits(commands, 0, time_ns);
    judge_first_launches(commands, elapsed_ns(100 * MILLISECOND, time_ns));
}

uint64_t commands_deinit(struct commands *commands) {
    commands_settle(commands, NEVER);
    uint64_t unfinished = 0;
    struct command *command;
    for (size_t position = 0; (command = map_next_pointer(&commands->by_number, &position)); free(command)) {
        if (command->record) {
            command->record->command.untimed_count++;
            unfinished++;
        }
        end_record(commands, command);
        free(command->needs);
    }
    map_deinit(&commands->by_number);
    map_deinit(&commands->launched_kernels);
    ARRAY_FREE(commands->queues);
    ARRAY_FREE(commands->operations);
    ARRAY_FREE(commands->clocks);
    ARRAY_FREE(commands->ended);
    ARRAY_FREE(commands->first_launches);
    ARRAY_FREE(commands->waits);
    return unfinished;
}
