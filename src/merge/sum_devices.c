/* Each part keeps its own queues. Operations of one name are one. */
#include "merge/sum.h"

static struct device_caller summed_caller(struct sum *sum, struct device_caller caller) {
    return (struct device_caller){sum->ids.nodes[caller.node], sum->ids.nodes[caller.user_node],
                                  sum->ids.contexts[caller.context], thread_in_sum(sum, caller.thread),
                                  profile_text(sum->profile, caller.name)};
}

static uint64_t pid_in_sum(const struct sum *sum, const struct profile *part, uint64_t pid) {
    for (uint32_t i = 0; i < part->threads.count; i++)
        if (part->threads.items[i].pid == pid)
            return sum->profile->threads.items[thread_in_sum(sum, i)].pid;
    return pid;
}

void sum_devices(struct sum *sum, const struct profile *part) {
    struct profile *profile = sum->profile;
    struct profile_devices *devices = &profile->devices;
    const struct profile_devices *more = &part->devices;
    if (!has_devices(more))
        return;
    if (!devices->queues.count) {
        ARRAY_PUSH(devices->queues, (struct profile_queue){""});
        ARRAY_PUSH(devices->operations, (struct device_operation){""});
    }
    uint32_t queues_before = (uint32_t)devices->queues.count - 1;
    for (const struct profile_queue *queue = more->queues.items + 1;
         queue < more->queues.items + more->queues.count; queue++)
        ARRAY_PUSH(devices->queues, (struct profile_queue){profile_text(profile, queue->device_name),
                                                           pid_in_sum(sum, part, queue->pid),
                                                           queues_before + queue->device, queue->flags});
    AUTO_FREE uint32_t *operations = NEW_ARRAY(uint32_t, more->operations.count);
    for (size_t id = 1; id < more->operations.count; id++) {
        const struct device_operation *from = &more->operations.items[id];
        operations[id] =
            SUM_INDEX(sum, SUMMED_OPERATION, devices->operations, sum_text_id(sum, from->name), from->kind);
        if (operations[id] == devices->operations.count)
            ARRAY_PUSH(devices->operations,
                       (struct device_operation){profile_text(profile, from->name), from->kind});
    }
    ARRAY_EACH (from, more->commands)
        ARRAY_PUSH(devices->commands, (struct device_command){from->start_ns, from->end_ns, from->called_ns,
                                                              from->queue ? queues_before + from->queue : 0,
                                                              operations[from->operation], from->flags,
                                                              profile_text(profile, from->shape),
                                                              summed_caller(sum, from->caller), from->cost});
    ARRAY_EACH (from, more->waits)
        ARRAY_PUSH(devices->waits,
                   (struct device_wait){from->start_ns, from->end_ns, from->count, from->seconds,
                                        summed_caller(sum, from->waiter), summed_caller(sum, from->queuer),
                                        operations[from->operation], from->part});
    devices->driver_cpu_s += more->driver_cpu_s;
}
