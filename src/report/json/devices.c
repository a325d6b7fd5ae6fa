#include "report/json/devices.h"

#include "profile/devices/words.h"
#include "report/json/code.h"

static void put_device_cost(struct json *json, const struct device_operation *operation,
                            const struct device_cost *cost) {
    double known = cost->calls && cost->untimed_calls >= cost->calls ? NAN : 1;
    json_count(json, "calls", cost->calls);
    json_number(json, "host_s", cost->host_s);
    if (operation->kind >= OPERATION_BUILD)
        return;
    json_count(json, "untimed_calls", cost->untimed_calls);
    json_number(json, "device_s", known * cost->device_s);
    json_number(json, "queued_s", known * cost->queued_s);
    if (operation->kind != OPERATION_KERNEL)
        json_count(json, "bytes", cost->bytes);
}

static void put_caller(struct json *json, const struct profile *profile, const char *name, uint32_t node,
                       uint32_t stage) {
    const struct profile_line *line = &profile->lines.items[profile->nodes.items[node].line];
    json_text(json, "name", name);
    json_text(json, "stage", unless_empty(profile->stages.items[stage].name));
    json_text(json, "function", unless_empty(profile->functions.items[line->function].name));
    put_file_and_line(json, line->file, line->number);
}

static void put_operation(struct json *json, const struct profile *profile,
                          const struct device_operation *operation) {
    json_open(json, NULL, '{');
    json_text(json, "name", operation->name);
    json_text(json, "kind", operation_kind_name(operation->kind));
    put_device_cost(json, operation, &operation->cost);
    if (operation->kind == OPERATION_KERNEL) {
        json_number(json, "first_launch_s", operation->compile_s);
        json_open(json, "work_sizes", '[');
        ARRAY_EACH (shape, operation->shapes) {
            json_open(json, NULL, '{');
            json_text(json, "sizes", shape->name);
            put_device_cost(json, operation, &shape->cost);
            json_close(json, '}');
        }
        json_close(json, ']');
    }
    json_open(json, "places", '[');
    ARRAY_EACH (place, operation->places) {
        json_open(json, NULL, '{');
        put_caller(json, profile, place->name, place->node, place->stage);
        put_device_cost(json, operation, &place->cost);
        put_callers(json, profile, place->node);
        json_close(json, '}');
    }
    json_close(json, ']');
    json_close(json, '}');
}

void put_operations(struct json *json, const struct profile *profile, const struct profile_devices *devices,
                    const char *key, enum device_operation_kind first, enum device_operation_kind last) {
    AUTO_RANKING ranking = rank_operations(devices);
    json_open(json, key, '[');
    ARRAY_EACH (ranked, ranking) {
        const struct device_operation *operation = &devices->operations.items[ranked->id];
        if (operation->kind >= first && operation->kind <= last)
            put_operation(json, profile, operation);
    }
    json_close(json, ']');
}

static void put_side(struct json *json, const struct profile *profile, const char *key,
                     const struct device_caller *caller) {
    json_open(json, key, '{');
    put_caller(json, profile, caller->name, caller->user_node,
               profile->contexts.items[caller->context].stage);
    json_close(json, '}');
}

static void put_device_waits(struct json *json, const struct profile *profile) {
    json_open(json, "waits", '[');
    ARRAY_EACH (wait, profile->devices.wait_sums) {
        const struct device_operation *operation = &profile->devices.operations.items[wait->operation];
        json_open(json, NULL, '{');
        json_number(json, "wait_s", wait->seconds);
        json_count(json, "calls", wait->count);
        put_side(json, profile, "waiter", &wait->waiter);
        json_text(json, "command", unless_empty(operation->name));
        json_text(json, "kind", unless_empty(operation_kind_name(operation->kind)));
        json_text(json, "while", wait_part_name(wait->part));
        if (wait->operation)
            put_side(json, profile, "queued_by", &wait->queuer);
        else
            json_null(json, "queued_by");
        json_owned_text(json, "for", awaited_words(profile, wait));
        json_close(json, '}');
    }
    json_close(json, ']');
}

static void put_queues(struct json *json, const struct profile *profile) {
    json_open(json, "queues", '[');
    for (uint32_t id = 1; id < profile->devices.queues.count; id++) {
        const struct profile_queue *queue = &profile->devices.queues.items[id];
        json_open(json, NULL, '{');
        json_count(json, "id", id);
        json_count(json, "pid", queue->pid);
        json_text(json, "device", queue->device_name);
        json_count(json, "device_id", queue->device);
        json_bool(json, "cpu_device", queue->flags & QUEUE_IS_ON_CPU);
        json_bool(json, "out_of_order", queue->flags & QUEUE_IS_OUT_OF_ORDER);
        json_count(json, "commands", queue->commands);
        json_number(json, "device_s", queue->device_s);
        json_close(json, '}');
    }
    json_close(json, ']');
}

void put_opencl(struct json *json, const struct profile *profile) {
    struct device_totals totals = device_totals_of(&profile->devices);
    if (!has_devices(&profile->devices)) {
        json_null(json, "opencl");
        return;
    }
    json_open(json, "opencl", '{');
    json_number(json, "compile_s", totals.compile_s);
    json_number(json, "first_launch_s", totals.first_launch_s);
    json_count(json, "failed_builds", totals.failed_builds);
    json_count(json, "to_device_bytes", totals.to_device_bytes);
    json_count(json, "to_host_bytes", totals.to_host_bytes);
    json_count(json, "mapped_bytes", totals.mapped_bytes);
    json_number(json, "transfer_s", totals.transfer_s);
    json_number(json, "kernel_s", totals.kernel_s);
    json_number(json, "wait_s", totals.waited_s);
    json_number(json, "driver_cpu_s", profile->devices.driver_cpu_s);
    put_operations(json, profile, &profile->devices, "kernels", OPERATION_KERNEL, OPERATION_KERNEL);
    put_operations(json, profile, &profile->devices, "transfers", OPERATION_UPLOAD, OPERATION_UNMAP);
    put_operations(json, profile, &profile->devices, "other_commands", OPERATION_COPY, OPERATION_UNSIZED);
    put_operations(json, profile, &profile->devices, "builds", OPERATION_BUILD, OPERATION_BUILD);
    put_device_waits(json, profile);
    put_queues(json, profile);
    json_close(json, '}');
}
