#include "record/stack_table.h"

/* Past this the table starts afresh. Stacks are then written again under new ids, and memory stays flat. */
enum { MAX_REMEMBERED_STACKS = 650000 };

void stack_table_deinit(struct stack_table *table) {
    map_deinit(&table->stacks);
    map_deinit(&table->label_ids);
    map_deinit(&table->label_frames);
    ARRAY_EACH (label, table->labels)
        free((void *)label->text);
    ARRAY_FREE(table->labels);
}

uint32_t intern_label(struct stack_table *table, enum label_kind kind, const char *text) {
    uint64_t key = hash_bytes(kind, text, strlen(text));
    if (!map_id(&table->label_ids, key)) {
        ARRAY_EXTEND(table->labels, 1);
        struct label_record label = {table->labels.count, kind, copy_text(text)};
        ARRAY_PUSH(table->labels, label);
        capture_write(table->modules->writer, RECORD_LABEL, &label);
        map_put_id(&table->label_ids, key, (uint32_t)label.id);
    }
    return map_id(&table->label_ids, key);
}

uint32_t intern_label_frame(struct stack_table *table, enum label_kind kind, const char *text) {
    uint32_t id = intern_label(table, kind, text);
    if (!map_id(&table->label_frames, id))
        map_put_id(&table->label_frames, id,
                   capture_write_frame(table->modules->writer, (struct frame){id, .kind = FRAME_LABEL}));
    return map_id(&table->label_frames, id);
}

static uint64_t frame_key(const struct unwound_frame *frame) {
    return frame->region ? (frame->address - frame->region->bias) << 1 | frame->is_return : 0;
}

uint32_t intern_frame(struct stack_table *table, const struct unwound_frame *frame) {
    struct capture_writer *writer = table->modules->writer;
    if (!frame->region) {
        if (!table->unknown_frame)
            table->unknown_frame = capture_write_frame(writer, (struct frame){.kind = FRAME_EXACT});
        return table->unknown_frame;
    }
    struct recorded_module *module = frame->region->owner;
    uint64_t key = frame_key(frame);
    uint32_t id = map_id(&module->frame_ids, key);
    if (!id) {
        id = capture_write_frame(writer, (struct frame){key >> 1, module_write(table->modules, module),
                                                        frame->is_return ? FRAME_RETURN : FRAME_EXACT});
        map_put_id(&module->frame_ids, key, id);
    }
    return id;
}

uint32_t intern_call(struct stack_table *table, uint32_t parent, uint32_t frame) {
    uint32_t id = map_id(&table->stacks, key_pair(parent, frame));
    if (id)
        return id;
    if (table->stacks.count == MAX_REMEMBERED_STACKS)
        map_deinit(&table->stacks);
    id = capture_write_stack(table->modules->writer, (struct stack_node){parent, frame});
    map_put_id(&table->stacks, key_pair(parent, frame), id);
    return id;
}

uint32_t intern_calls(struct stack_table *table, uint32_t parent, const uint32_t *frames, size_t count,
                      struct calls_memo *memo) {
    ARRAY_EXTEND(*memo, count);
    for (size_t depth = 0; depth < count; depth++) {
        struct remembered_call *call = &memo->items[depth];
        if (call->parent != parent || call->frame != frames[depth])
            *call =
                (struct remembered_call){parent, frames[depth], intern_call(table, parent, frames[depth])};
        parent = call->stack;
    }
    return parent;
}

uint32_t intern_stack(struct stack_table *table, const struct unwound_stack *stack, struct stack_memo *memo) {
    size_t count = stack->frames.count;
    uint32_t id = 0;
    ARRAY_RESERVE(*memo, count);
    for (size_t depth = 0; depth < count; depth++) {
        const struct unwound_frame *frame = &stack->frames.items[count - 1 - depth];
        struct remembered_frame now = {frame->region ? frame->region->owner : NULL, frame_key(frame)};
        struct remembered_frame *before = &memo->items[depth];
        if (depth >= memo->count || before->module != now.module || before->key != now.key) {
            now.stack = intern_call(table, id, intern_frame(table, frame));
            *before = now;
            memo->count = depth + 1;
        }
        id = before->stack;
    }
    return id;
}
