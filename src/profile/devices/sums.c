/* Adds commands up by operation, shape, place and queue, and waits by what they were for. */
#include "base/map.h"
#include "profile/profile.h"

void device_cost_add(struct device_cost *sum, const struct device_cost *more) {
    sum->calls += more->calls;
    sum->untimed_calls += more->untimed_calls;
    sum->bytes += more->bytes;
    sum->device_s += more->device_s;
    sum->queued_s += more->queued_s;
    sum->host_s += more->host_s;
    sum->runs += more->runs;
}

static void add_to_part(struct map *positions, uint64_t key, struct operation_parts *parts,
                        struct operation_part part) {
    if (!map_id(positions, key)) {
        ARRAY_PUSH(*parts, (struct operation_part){part.name, part.node, part.stage});
        map_put_id(positions, key, (uint32_t)parts->count);
    }
    device_cost_add(&parts->items[map_id(positions, key) - 1].cost, &part.cost);
}

#define KEY(...) hash_bytes(0, (uint64_t[]){__VA_ARGS__}, sizeof((uint64_t[]){__VA_ARGS__}))

/* Names are interned. */
static void add_command(struct profile_devices *devices, const struct device_command *command, uint32_t stage,
                        struct map *positions) {
    struct device_operation *operation = &devices->operations.items[command->operation];
    const struct device_caller *caller = &command->caller;
    if (command->flags & COMMAND_IS_COMPILE || operation->kind == OPERATION_BUILD)
        operation->compile_s += command->cost.host_s;
    if (command->flags & COMMAND_IS_COMPILE)
        return;
    device_cost_add(&operation->cost, &command->cost);
    operation->squares +=
        command->cost.device_s * command->cost.device_s / (double)GREATER(command->cost.calls, 1);
    operation->failed_builds += command->flags & COMMAND_FAILED ? GREATER(command->cost.calls, 1) : 0;
    devices->queues.items[command->queue].commands += command->cost.calls;
    devices->queues.items[command->queue].device_s += command->cost.device_s;
    if (*command->shape)
        add_to_part(positions, KEY(command->operation, (uintptr_t)command->shape), &operation->shapes,
                    (struct operation_part){command->shape, .cost = command->cost});
    add_to_part(positions, KEY(command->operation, (uintptr_t)caller->name, caller->user_node, stage),
                &operation->places,
                (struct operation_part){caller->name, caller->user_node, stage, command->cost});
}

static void add_wait(struct profile_devices *devices, const struct device_wait *wait, struct map *positions) {
    uint64_t key = KEY((uintptr_t)wait->waiter.name, wait->waiter.user_node, (uintptr_t)wait->queuer.name,
                       wait->queuer.user_node, wait->operation, wait->part);
    if (!map_id(positions, key)) {
        ARRAY_PUSH(devices->wait_sums, *wait);
        map_put_id(positions, key, (uint32_t)devices->wait_sums.count);
        return;
    }
    struct device_wait *sum = &devices->wait_sums.items[map_id(positions, key) - 1];
    sum->count += wait->count;
    sum->seconds += wait->seconds;
}

static int compare_parts(const void *left, const void *right) {
    const struct operation_part *one = left, *other = right;
    int order = ORDER(other->cost.device_s + other->cost.host_s, one->cost.device_s + one->cost.host_s);
    return order ? order : strcmp(one->name, other->name);
}

static int compare_waits(const void *left, const void *right) {
    const struct device_wait *one = left, *other = right;
    int order = ORDER(other->seconds, one->seconds);
    return order ? order : ORDER(one->start_ns, other->start_ns);
}

static int compare_commands(const void *left, const void *right) {
    const struct device_command *one = left, *other = right;
    int order = ORDER(one->queue, other->queue);
    order = order ? order : ORDER(one->start_ns, other->start_ns);
    return order ? order : ORDER(one->called_ns, other->called_ns);
}

void devices_add_up(const struct profile *profile, struct profile_devices *devices) {
    AUTO_MAP positions = {0};
    ARRAY_SORT(devices->commands, compare_commands);
    ARRAY_EACH (command, devices->commands)
        add_command(devices, command, profile->contexts.items[command->caller.context].stage, &positions);
    ARRAY_EACH (wait, devices->waits)
        add_wait(devices, wait, &positions);
    ARRAY_EACH (operation, devices->operations) {
        ARRAY_SORT(operation->shapes, compare_parts);
        ARRAY_SORT(operation->places, compare_parts);
    }
    ARRAY_SORT(devices->wait_sums, compare_waits);
}

struct device_totals device_totals_of(const struct profile_devices *devices) {
    struct device_totals totals = {0};
    ARRAY_EACH (operation, devices->operations) {
        const struct device_cost *cost = &operation->cost;
        totals.compile_s += operation->compile_s;
        totals.failed_builds += operation->failed_builds;
        if (operation->kind == OPERATION_KERNEL) {
            totals.kernel_s += cost->device_s;
            totals.launches += cost->calls;
            totals.first_launch_s += operation->compile_s;
        } else if (is_transfer(operation->kind)) {
            totals.transfer_s += operation_s(operation, cost);
            *(goes_to_device(operation->kind) ? &totals.to_device_bytes : &totals.to_host_bytes) +=
                cost->bytes;
            *(goes_to_device(operation->kind) ? &totals.uploads : &totals.downloads) +=
                cost->bytes ? cost->calls : 0;
            totals.mapped_bytes += operation->kind >= OPERATION_MAP ? cost->bytes : 0;
        } else if (operation->kind == OPERATION_BUILD &&
                   !strncmp(operation->name, "clBuild", strlen("clBuild"))) {
            totals.builds += cost->calls;
        }
    }
    ARRAY_EACH (wait, devices->wait_sums)
        totals.waited_s += wait->seconds;
    ARRAY_EACH (queue, devices->queues)
        totals.is_on_cpu |= queue->flags & QUEUE_IS_ON_CPU;
    return totals;
}

void devices_deinit(struct profile_devices *devices) {
    ARRAY_EACH (operation, devices->operations) {
        ARRAY_FREE(operation->shapes);
        ARRAY_FREE(operation->places);
    }
    ARRAY_FREE(devices->queues);
    ARRAY_FREE(devices->operations);
    ARRAY_FREE(devices->commands);
    ARRAY_FREE(devices->waits);
    ARRAY_FREE(devices->wait_sums);
}
