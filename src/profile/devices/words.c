#include "profile/devices/words.h"

#include "base/file.h"
#include "base/text.h"

const char *operation_kind_name(enum device_operation_kind kind) {
    static const char *const names[OPERATION_KIND_COUNT] = {"",       "kernel", "upload",  "download", "map",
                                                            "unmap",  "copy",   "command", "build",    "wait",
                                                            "marker", "stall",  "swap"};
    return names[kind];
}

const char *wait_part_name(enum wait_part part) {
    static const char *const names[WAIT_PART_COUNT] = {"untraced", "running", "starting", "compiling",
                                                       "in-the-way"};
    return names[part];
}

char *name_with_line(const struct profile *profile, const char *name, uint32_t node) {
    const struct profile_line *line = &profile->lines.items[profile->nodes.items[node].line];
    return line->number ? format_text("%s (%s:%u)", name, path_name(line->file), line->number)
                        : copy_text(name);
}

char *awaited_words(const struct profile *profile, const struct device_wait *wait) {
    static const char *const endings[WAIT_PART_COUNT] = {"", "", " to start", " to be compiled",
                                                         ", which was ahead on the device"};
    const struct device_operation *operation = &profile->devices.operations.items[wait->operation];
    if (!wait->operation)
        return copy_text("the driver to return, a user event, or commands with no times");
    bool is_own = wait->queuer.name == wait->waiter.name, is_kernel = operation->kind == OPERATION_KERNEL;
    return format_text("%s%s %s%s%s%s", is_own ? "its own" : wait->queuer.name, is_own ? "" : "'s",
                       operation_kind_name(operation->kind), is_kernel ? " " : "",
                       is_kernel ? operation->name : "", endings[wait->part]);
}

char *queue_name(const struct profile *profile, uint32_t id) {
    const struct profile_queue *queue = &profile->devices.queues.items[id];
    return format_text("queue %u%s (%s)", id, queue->flags & QUEUE_IS_OUT_OF_ORDER ? ", out of order" : "",
                       queue->device_name);
}

char *command_name(const struct profile *profile, const struct device_command *command) {
    const struct device_operation *operation = &profile->devices.operations.items[command->operation];
    const char *name = operation->kind == OPERATION_KERNEL || operation->kind >= OPERATION_COPY
                           ? operation->name
                           : operation_kind_name(operation->kind);
    return command->flags & COMMAND_IS_COMPILE ? format_text("compiling %s", name)
           : command->cost.calls > 1 ? format_text("%s ×%s", name, grouped(command->cost.calls).text)
                                     : copy_text(name);
}

struct ranking rank_operations(const struct profile_devices *devices) {
    struct ranking ranking = {0};
    for (uint32_t id = 1; id < devices->operations.count; id++) {
        const struct device_operation *operation = &devices->operations.items[id];
        if (operation->places.count || operation->compile_s > 0)
            ARRAY_PUSH(ranking, (struct ranked){id, operation_s(operation, &operation->cost),
                                                (double)operation->cost.calls});
    }
    ranking_sort(&ranking);
    return ranking;
}
