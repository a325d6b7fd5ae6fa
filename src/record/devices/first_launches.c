/* Drivers put compiling off until a kernel is launched, and do it again for new work sizes. Nothing says so.
 * A first launch is taken to have been compiled if its call was long, or if it was late with nothing in its
 * way. */
#include "record/devices/commands.h"

#define LEAST_FOR_NEW_KERNEL (3 * MILLISECOND)
#define LEAST_FOR_NEW_SHAPE (20 * MILLISECOND) /* there are more of these, and so more chance delays */

void note_if_first_launch(struct commands *commands, struct command *launch) {
    struct known_operation *operation = &commands->operations.items[launch->operation];
    if (operation->was_launched)
        return;
    operation->was_launched = true;
    launch->least_compile_ns =
        map_id(&commands->launched_kernels, operation->kernel) ? LEAST_FOR_NEW_SHAPE : LEAST_FOR_NEW_KERNEL;
    map_put_id(&commands->launched_kernels, operation->kernel, 1);
}

/* Returns its length, or 0 if it is too short to tell from other delays. */
static uint64_t log_compile(struct commands *commands, const struct command *launch, uint64_t start_ns,
                            uint64_t end_ns, bool is_in_call) {
    if (elapsed_ns(start_ns, end_ns) < launch->least_compile_ns)
        return 0;
    struct command_record like = {0,
                                  launch->lane,
                                  launch->stack,
                                  commands->operations.items[launch->operation].id,
                                  is_in_call ? 0 : commands->queues.items[launch->queue].record.id,
                                  COMMAND_IS_COMPILE | (is_in_call ? 0 : COMMAND_IN_BACKGROUND)};
    struct open_record *record = device_log_command(commands->log, like, launch->called_ns);
    record->command.host_ns += end_ns - start_ns;
    open_record_cover(record, start_ns, end_ns);
    device_log_release(commands->log, record);
    return end_ns - start_ns;
}

uint64_t judge_launching_call(struct commands *commands, struct command *launch) {
    if (!launch->least_compile_ns)
        return 0;
    ARRAY_PUSH(commands->first_launches, launch->number);
    return log_compile(commands, launch, launch->called_ns, LESSER(launch->returned_ns, launch->start_ns),
                       true);
}

/* When its device was last seen to be busy, or the last command that it named ended. */
static uint64_t held_up_until(const struct commands *commands, const struct command *launch) {
    uint64_t until_ns = GREATER(launch->returned_ns, launch->submitted_ns);
    const struct command *other;
    for (size_t age = 0; (other = ended_command(commands, age)) && other->seen_ns >= launch->called_ns; age++)
        if (other->is_timed && other->start_ns < launch->start_ns && share_device(commands, other, launch))
            until_ns = GREATER(until_ns, other->end_ns);
    for (size_t i = 0; i < launch->need_count; i++)
        if ((other = map_pointer(&commands->by_number, launch->needs[i])))
            until_ns = GREATER(until_ns, other->is_timed ? other->end_ns : launch->start_ns);
    return until_ns;
}

void judge_first_launches(struct commands *commands, uint64_t time_ns) {
    size_t kept = 0;
    ARRAY_EACH (number, commands->first_launches) {
        struct command *launch = map_pointer(&commands->by_number, *number);
        if (launch && launch->seen_ns > time_ns) {
            commands->first_launches.items[kept++] = *number;
        } else if (launch && !(launch->flags & DEVICE_NEEDS_HOST)) {
            uint64_t from_ns = held_up_until(commands, launch);
            launch->compiled_from_ns =
                log_compile(commands, launch, from_ns, launch->start_ns, false) ? from_ns : 0;
        }
    }
    commands->first_launches.count = kept;
}
