/* The queues, operations and stacks that a process's notes refer to. */
#include "record/devices/device_link.h"
#include "record/mappings.h"

enum { REMEMBERED_SITES = 1 << 16 };

bool describe_queue(struct device_link *link, struct ring_reader *reader, uint64_t id, struct span body) {
    struct queue_description description;
    if (body.size != sizeof description || id >= MOST_QUEUES)
        return body.size == sizeof description; /* its commands will count as lost */
    memcpy(&description, body.bytes, sizeof description);
    description.device_name[sizeof description.device_name - 1] = 0;
    struct commands *commands = &reader->commands;
    if (!map_id(&reader->devices, description.device)) {
        ARRAY_EXTEND(commands->clocks, commands->clocks.count + 1);
        ARRAY_PUSH(reader->device_ids, ++link->device_count);
        map_put_id(&reader->devices, description.device, (uint32_t)commands->clocks.count);
    }
    uint32_t clock = map_id(&reader->devices, description.device) - 1;
    struct queue_record record = {++link->queue_count, (uint64_t)reader->pid, reader->device_ids.items[clock],
                                  description.device_name, description.flags};
    capture_write(link->log.recorder->writer, RECORD_QUEUE, &record);
    record.device_name = NULL;
    ARRAY_EXTEND(commands->queues, id + 1);
    commands->queues.items[id] = (struct known_queue){record, clock};
    return true;
}

static uint32_t intern_operation(struct device_link *link, const struct operation_description *description) {
    const char *name = description->name, *shape = description->shape;
    uint32_t kind = description->kind;
    uint64_t key = hash_bytes(hash_bytes(kind, name, strlen(name) + 1), shape, strlen(shape));
    if (!map_id(&link->operation_ids, key)) {
        map_put_id(&link->operation_ids, key, (uint32_t)link->operation_ids.count + 1);
        capture_write(
            link->log.recorder->writer, RECORD_OPERATION,
            &(struct operation_record){link->operation_ids.count, kind, name, shape, description->api});
    }
    return map_id(&link->operation_ids, key);
}

bool describe_operation(struct device_link *link, struct ring_reader *reader, uint64_t id, struct span body) {
    struct operation_description description;
    if (body.size != sizeof description || id >= MOST_OPERATIONS)
        return false;
    memcpy(&description, body.bytes, sizeof description);
    description.name[sizeof description.name - 1] = description.shape[sizeof description.shape - 1] = 0;
    if (!description.kind || description.kind >= OPERATION_KIND_COUNT)
        return false;
    link->has_kernel |= description.kind == OPERATION_KERNEL;
    ARRAY_EXTEND(reader->commands.operations, id + 1);
    reader->commands.operations.items[id] =
        (struct known_operation){intern_operation(link, &description), (uint32_t)hash_text(description.name),
                                 (uint8_t)description.kind};
    return true;
}

/* It is cut where it leaves the code that we know. */
static void place_frames(struct recorder *recorder, struct process *process,
                         const struct site_description *site) {
    struct unwound_stack *stack = &recorder->unwound;
    bool is_in_doubt = process->has_stale_mappings;
    for (uint32_t i = 0; i < site->count; i++)
        is_in_doubt |= !code_region_at(&process->regions, site->frames[i].return_address);
    if (is_in_doubt)
        mappings_reread(&recorder->tasks, process);
    stack->frames.count = 0;
    for (const struct site_frame *frame = site->frames; frame < site->frames + site->count; frame++) {
        const struct code_region *region = code_region_at(&process->regions, frame->return_address);
        if (!region)
            break;
        ARRAY_PUSH(stack->frames, (struct unwound_frame){region, frame->return_address, frame->stack_pointer,
                                                         .is_return = true});
    }
    stack->end = site->is_whole && stack->frames.count == site->count ? END_THREAD_ENTRY : END_NO_CALLER;
    stack->repairs = 0;
}

bool describe_site(struct recorder *recorder, struct ring_reader *reader, struct thread *thread, uint64_t id,
                   struct span body) {
    struct cursor cursor = cursor_over(body);
    const struct site_description *site =
        (const struct site_description *)cursor_take(&cursor, sizeof *site).bytes;
    if (cursor.failed || site->count > MOST_SITE_FRAMES)
        return false;
    cursor_take(&cursor, site->count * sizeof *site->frames);
    const struct python_stack *python = cursor.left ? (const struct python_stack *)cursor.at : NULL;
    if (cursor.failed ||
        (python && (cursor.left < offsetof(struct python_stack, frames) || python->count > MOST_SITE_FRAMES ||
                    cursor.left != python_stack_size(python))))
        return false;
    place_frames(recorder, thread->process, site);
    const struct unwound_stack *native = &recorder->unwound;
    uint32_t stack = !native->frames.count ? 0
                     : thread->process->python.binary && passes_through_interpreter(native)
                         ? python_weave(&recorder->python, thread, native, python)
                         : intern_stack(&recorder->stacks, native, &thread->memo);
    ARRAY_EXTEND(reader->sites, id % REMEMBERED_SITES + 1);
    reader->sites.items[id % REMEMBERED_SITES] =
        (struct site_stack){(uint32_t)id, stack << 1 | (native->end != END_THREAD_ENTRY)};
    return true;
}

uint32_t stack_of_site(const struct ring_reader *reader, uint32_t site) {
    size_t index = site % REMEMBERED_SITES;
    return index < reader->sites.count && reader->sites.items[index].site == site
               ? reader->sites.items[index].stack
               : 0;
}
