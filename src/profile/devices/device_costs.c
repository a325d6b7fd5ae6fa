#include "profile/devices/device_costs.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "profile/devices/words.h"
#include "profile/stages/code_roles.h"
#include "profile/warnings.h"

#define LONGEST_TIME (UINT64_MAX / 8) /* so that a damaged record's times add up without wrapping */

struct gathering {
    struct stack_builder *builder;
    const struct stage_costs *stages;
    struct profile *profile;
    enum device_api api;
    struct profile_devices *devices;
    struct stack_facts *facts;
    struct map queues, operations, shapes, commands; /* by the capture's ids */
};

uint32_t node_for_device_call(struct stack_builder *builder, uint64_t stack) {
    if (!(stack >> 1) || stack >> 1 >= builder->capture->stacks.count)
        return 0;
    return node_for_sample(builder, &(struct sample){.stack = (uint32_t)(stack >> 1),
                                                     .end = stack & 1 ? END_NO_CALLER : END_THREAD_ENTRY});
}

static void add_tables(struct gathering *gathering) {
    const struct capture *capture = gathering->builder->capture;
    struct profile *profile = gathering->profile;
    struct profile_devices *devices = gathering->devices;
    ARRAY_PUSH(devices->queues, (struct profile_queue){""});
    ARRAY_PUSH(devices->operations, (struct device_operation){""});
    ARRAY_EACH (queue, capture->queues) {
        map_put_id(&gathering->queues, queue->id, (uint32_t)devices->queues.count);
        ARRAY_PUSH(devices->queues, (struct profile_queue){profile_text(profile, queue->device_name),
                                                           queue->pid, queue->device, queue->flags});
    }
    AUTO_MAP by_name = {0};
    ARRAY_EACH (operation, capture->operations) {
        if (!operation->kind || operation->kind >= OPERATION_KIND_COUNT ||
            operation->kind == OPERATION_WAIT || operation->kind == OPERATION_MARKER ||
            operation->api != gathering->api)
            continue;
        uint64_t key =
            key_pair((uint32_t)operation->kind, strings_intern(&profile->strings, operation->name));
        if (!map_id(&by_name, key)) {
            map_put_id(&by_name, key, (uint32_t)devices->operations.count);
            ARRAY_PUSH(devices->operations,
                       (struct device_operation){profile_text(profile, operation->name),
                                                 (enum device_operation_kind)operation->kind});
        }
        map_put_id(&gathering->operations, operation->id, map_id(&by_name, key));
        if (*operation->shape)
            map_put_id(&gathering->shapes, operation->id,
                       strings_intern(&profile->strings, operation->shape));
    }
}

/* A phase is only the outer part of the program that the call was made in. */
static struct device_caller caller_of(const struct gathering *gathering, uint64_t lane, uint64_t stack,
                                      uint32_t context) {
    const struct lane_account *account =
        &gathering->stages->accounts->lanes[lane_index(gathering->builder->capture, lane)];
    const struct profile *profile = gathering->profile;
    uint32_t node = node_for_device_call(gathering->builder, stack), user = gathering->facts[node].user;
    const struct profile_stage *stage = &profile->stages.items[profile->contexts.items[context].stage];
    const char *name = context && (stage->source != SOURCE_PHASE || !user)
                           ? stage->name
                           : profile->functions.items[node_function(profile, user ? user : node)].name;
    return (struct device_caller){node, user, context, account->is_selected ? account->thread : NO_THREAD,
                                  *name ? name : "[unknown]"};
}

struct extent {
    uint64_t start_ns, end_ns;
    double share; /* of its times that is selected */
    bool is_counted;
};

/* A call counts where it was made, and its times are divided. */
static struct extent select_extent(const struct gathering *gathering, uint64_t lane, uint32_t context,
                                   uint64_t called_ns, uint64_t delay_ns, uint64_t length_ns) {
    const struct lane_accounts *accounts = gathering->stages->accounts;
    uint64_t from_ns = accounts->filter.from_ns, to_ns = accounts->filter.to_ns;
    uint64_t start_ns = LESSER(called_ns, LONGEST_TIME) + LESSER(delay_ns, LONGEST_TIME),
             end_ns = start_ns + LESSER(length_ns, LONGEST_TIME);
    if ((accounts->filter.thread &&
         !accounts->lanes[lane_index(gathering->builder->capture, lane)].is_selected) ||
        !is_selected_context(gathering->stages, context))
        return (struct extent){0};
    struct extent extent = {GREATER(start_ns, from_ns), LESSER(end_ns, to_ns),
                            .is_counted = called_ns >= from_ns && called_ns < to_ns};
    extent.share = end_ns > start_ns
                       ? (double)elapsed_ns(extent.start_ns, extent.end_ns) / (double)(end_ns - start_ns)
                       : extent.is_counted;
    extent.end_ns = LESSER(extent.end_ns, accounts->end_ns);
    extent.start_ns = LESSER(extent.start_ns, extent.end_ns);
    return extent;
}

static void add_command(struct gathering *gathering, const struct command_record *record, uint32_t context) {
    struct profile *profile = gathering->profile;
    uint32_t operation = map_id(&gathering->operations, record->operation);
    struct extent extent = select_extent(gathering, record->lane, context, record->called_ns,
                                         record->delay_ns, record->length_ns);
    if (!operation || (extent.share == 0 && !extent.is_counted))
        return;
    bool is_call = !(record->flags & (COMMAND_IS_COMPILE | COMMAND_IN_BACKGROUND));
    uint64_t counts = extent.is_counted && is_call, untimed = LESSER(record->untimed_count, record->count);
    struct device_cost cost = {counts * record->count,
                               counts * untimed,
                               counts * record->bytes,
                               extent.share * ns_seconds(record->device_ns),
                               (double)counts * ns_seconds(record->queued_ns),
                               record->flags & COMMAND_BLOCKS ? 0
                                                              : extent.share * ns_seconds(record->host_ns),
                               is_call ? extent.share * (double)(record->count - untimed) : 0};
    ARRAY_PUSH(gathering->devices->commands,
               (struct device_command){
                   extent.start_ns, extent.end_ns, record->called_ns,
                   map_id(&gathering->queues, record->queue), operation, (uint32_t)record->flags,
                   strings_text(&profile->strings, map_id(&gathering->shapes, record->operation)),
                   caller_of(gathering, record->lane, record->stack, context), cost});
    EACH_LINK (link, profile, context) {
        profile->stages.items[link->stage].device_s += cost.device_s;
        profile->stages.items[link->stage].untimed_commands += cost.untimed_calls;
    }
}

static void add_wait(struct gathering *gathering, const struct device_wait_record *record, uint32_t context) {
    struct extent extent = select_extent(gathering, record->lane, context, record->called_ns,
                                         record->delay_ns, record->length_ns);
    if (extent.share == 0 || gathering->api != API_OPENCL)
        return;
    struct device_wait wait = {extent.start_ns,
                               extent.end_ns,
                               record->count,
                               extent.share * ns_seconds(record->waited_ns),
                               caller_of(gathering, record->lane, record->stack, context),
                               {.thread = NO_THREAD, ""}};
    uint32_t position = record->part < WAIT_PART_COUNT ? map_id(&gathering->commands, record->command) : 0;
    const struct command_record *awaited =
        position ? &gathering->builder->capture->commands.items[position - 1] : NULL;
    if (awaited && (wait.operation = map_id(&gathering->operations, awaited->operation))) {
        wait.queuer = caller_of(gathering, awaited->lane, awaited->stack,
                                gathering->stages->map.device_contexts.items[position - 1]);
        wait.part = (enum wait_part)record->part;
    }
    ARRAY_PUSH(gathering->devices->waits, wait);
}

static void mark_driver_threads(const struct stage_costs *stages, struct profile *profile,
                                struct profile_devices *devices) {
    for (size_t lane = 0; lane < stages->accounts->count; lane++) {
        if (!stages->map.lanes.items[lane].is_drivers || !stages->accounts->lanes[lane].is_selected)
            continue;
        struct profile_thread *thread = &profile->threads.items[stages->accounts->lanes[lane].thread];
        thread->is_drivers = true;
        devices->driver_cpu_s += thread->cpu_s;
    }
}

void add_devices(struct stack_builder *builder, const struct stage_costs *stages, enum device_api api,
                 struct profile_devices *devices) {
    const struct capture *capture = builder->capture;
    struct gathering gathering = {builder, stages, builder->profile, api, devices};
    bool has_api = false;
    ARRAY_EACH (operation, capture->operations)
        has_api |= operation->api == api;
    if (!capture->commands.count || !has_api)
        return;
    add_tables(&gathering);
    ARRAY_EACH (command, capture->commands) {
        node_for_device_call(builder, command->stack);
        map_put_id(&gathering.commands, command->id, (uint32_t)(command - capture->commands.items) + 1);
    }
    ARRAY_EACH (wait, capture->device_waits)
        node_for_device_call(builder, wait->stack);
    gathering.facts = find_roles(gathering.profile);
    const uint32_t *context = stages->map.device_contexts.items;
    ARRAY_EACH (command, capture->commands)
        add_command(&gathering, command, *context++);
    ARRAY_EACH (wait, capture->device_waits)
        add_wait(&gathering, wait, *context++);
    mark_driver_threads(stages, gathering.profile, devices);
    devices_add_up(gathering.profile, devices);
    free(gathering.facts);
    map_deinit(&gathering.queues);
    map_deinit(&gathering.operations);
    map_deinit(&gathering.shapes);
    map_deinit(&gathering.commands);
}

void warn_of_devices(struct profile *profile) {
    ARRAY_EACH (command, profile->devices.commands) {
        if (!(command->flags & COMMAND_FAILED))
            continue;
        AUTO_FREE char *place = name_with_line(profile, command->caller.name, command->caller.user_node);
        warn(profile, "opencl-build",
             "%s of the OpenCL builds failed, the first for %.300s. clGetProgramBuildInfo gives the "
             "compiler's log; "
             "OpenCV prints it, and falls back to its CPU code.",
             grouped(device_totals_of(&profile->devices).failed_builds).text, place);
        return;
    }
}
