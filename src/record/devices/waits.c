/* Divides a blocking call's time among the commands that it waited for.
 *
 * It needs those that it names, and whatever they need in turn, by their events and by their queues' order.
 * Each moment goes to a needed command that was running. Failing that it goes to any command that kept the
 * next one's device busy, and failing that to the next one's start. */
#include "record/devices/commands.h"

/* A command that takes longer to be submitted is held up by something, such as one from before the recording.
 */
#define LONGEST_START (10 * MILLISECOND)

struct command_list {
    struct command **items;
    size_t count, capacity;
};

struct tracing {
    struct commands *commands;
    const struct command *wait;
    struct command_list needed, others; /* by start */
    size_t next_other;
    uint64_t at_ns;
};

static void follow_needs(struct commands *commands, const struct command *command) {
    struct known_queue *queue = &commands->queues.items[command->queue];
    if (command->queue &&
        (command->flags & DEVICE_NEEDS_QUEUE || !(queue->record.flags & QUEUE_IS_OUT_OF_ORDER))) {
        bool is_known = queue->needed_by_wait == commands->wait_count;
        queue->needed_below = is_known ? GREATER(queue->needed_below, command->number) : command->number;
        queue->needed_by_wait = commands->wait_count;
    }
    for (size_t i = 0; i < command->need_count; i++) {
        struct command *needed = map_pointer(&commands->by_number, command->needs[i]);
        if (needed)
            needed->needed_by_wait = commands->wait_count;
    }
}

static bool is_needed(const struct tracing *tracing, const struct command *command) {
    const struct known_queue *queue = &tracing->commands->queues.items[command->queue];
    uint64_t mark = tracing->commands->wait_count;
    return command->number == tracing->wait->number || command->needed_by_wait == mark ||
           (queue->needed_by_wait == mark && command->number < queue->needed_below);
}

static int compare_latest_first(const void *left, const void *right) {
    return ORDER((*(struct command *const *)right)->number, (*(struct command *const *)left)->number);
}

static int compare_starts(const void *left, const void *right) {
    return ORDER((*(struct command *const *)left)->start_ns, (*(struct command *const *)right)->start_ns);
}

/* Returns the time before which commands have been forgotten; 0 if none has. */
static uint64_t gather(struct tracing *tracing) {
    struct commands *commands = tracing->commands;
    struct command_list *all = &tracing->others;
    struct command *command;
    size_t age = 0;
    for (; (command = ended_command(commands, age)) && command->seen_ns >= tracing->wait->called_ns; age++)
        ARRAY_PUSH(*all, command);
    ARRAY_SORT(*all, compare_latest_first);
    commands->wait_count++;
    follow_needs(commands, tracing->wait);
    size_t kept = 0;
    ARRAY_EACH (each, *all) {
        bool is_wanted = is_needed(tracing, *each);
        if (is_wanted)
            follow_needs(commands, *each);
        if ((*each)->is_timed && is_wanted)
            ARRAY_PUSH(tracing->needed, *each);
        else if ((*each)->is_timed)
            all->items[kept++] = *each;
    }
    all->count = kept;
    ARRAY_SORT(tracing->needed, compare_starts);
    ARRAY_SORT(tracing->others, compare_starts);
    return age == REMEMBERED_COMMANDS && tracing->needed.count ? tracing->needed.items[0]->start_ns : 0;
}

/* Gives the time from where the tracing stands. `command` may be NULL. */
static void give_until(struct tracing *tracing, uint64_t end_ns, const struct command *command,
                       enum wait_part part) {
    const struct command *wait = tracing->wait;
    end_ns = LESSER(end_ns, wait->returned_ns);
    if (end_ns <= tracing->at_ns)
        return;
    struct device_log *log = tracing->commands->log;
    struct device_wait_record like = {wait->lane, wait->stack, .command = command ? command->record_id : 0,
                                      part};
    struct open_record *record =
        device_log_wait(log, like, command ? command->record_key : 0, wait->called_ns);
    record->wait.waited_ns += end_ns - tracing->at_ns;
    open_record_cover(record, tracing->at_ns, end_ns);
    device_log_release(log, record);
    tracing->at_ns = end_ns;
}

static void give_delay(struct tracing *tracing, const struct command *command, uint64_t until_ns) {
    enum wait_part part = command->flags & DEVICE_NEEDS_HOST ? WAIT_UNTRACED : WAIT_STARTING;
    uint64_t end_ns = command->compiled_from_ns ? LESSER(command->compiled_from_ns, until_ns) : until_ns;
    if (elapsed_ns(tracing->at_ns, end_ns) > LONGEST_START)
        give_until(tracing, LESSER(command->submitted_ns, end_ns), NULL, WAIT_UNTRACED);
    give_until(tracing, end_ns, part ? command : NULL, part);
    give_until(tracing, until_ns, command, WAIT_COMPILING);
}

static void give_time_before(struct tracing *tracing, const struct command *command) {
    for (; tracing->next_other < tracing->others.count; tracing->next_other++) {
        const struct command *other = tracing->others.items[tracing->next_other];
        if (other->start_ns >= command->start_ns)
            break;
        if (!share_device(tracing->commands, other, command) || command->flags & DEVICE_NEEDS_HOST)
            continue;
        give_delay(tracing, other->compiled_from_ns ? other : command, other->start_ns);
        give_until(tracing, LESSER(other->end_ns, command->start_ns), other, WAIT_IN_THE_WAY);
    }
    give_delay(tracing, command, command->start_ns);
}

void trace_wait(struct commands *commands, const struct command *wait) {
    struct tracing tracing = {commands, wait, .at_ns = wait->called_ns};
    if (!run_clock_was_running(&commands->log->recorder->clock, wait->called_ns))
        return;
    give_until(&tracing, gather(&tracing), NULL, WAIT_UNTRACED);
    ARRAY_EACH (each, tracing.needed) {
        give_time_before(&tracing, *each);
        give_until(&tracing, (*each)->end_ns, *each, WAIT_RUNNING);
    }
    give_until(&tracing, NEVER, NULL, WAIT_UNTRACED);
    ARRAY_FREE(tracing.needed);
    ARRAY_FREE(tracing.others);
}
