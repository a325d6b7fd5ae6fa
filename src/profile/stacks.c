#include "profile/stacks.h"

#include "base/text.h"
#include "profile/waits.h"
#include "symbols/symbolizer.h"

#include <stdio.h>

/* Text is held as ids in the profile's strings. */
struct function_key {
    uint32_t module, name, file;
};

struct line_key {
    uint32_t function, file, number;
};

const char *stack_end_reason(enum stack_end end) {
    static const char *const reasons[END_COUNT] = {
        [END_OF_COPY] = "stack too large to copy",
        [END_UNKNOWN_CODE] = "unknown code",
        [END_NO_CALLER] = "no caller found",
        [END_COROUTINE] = "coroutine",
        [END_TOO_DEEP] = "too deep",
        [END_TOO_BRIEF] = "wait too brief",
    };
    return end < END_COUNT && reasons[end] ? reasons[end] : "damaged capture";
}

void stack_builder_init(const struct capture *capture, struct profile *profile, bool folds_kernel,
                        struct stack_builder *builder) {
    *builder = (struct stack_builder){capture, profile, folds_kernel};
    ARRAY_PUSH(profile->modules, (struct profile_module){"", "", "", ""});
    ARRAY_PUSH(profile->functions, (struct profile_function){"", ""});
    ARRAY_PUSH(profile->lines, (struct profile_line){.file = "", .source = ""});
    ARRAY_PUSH(profile->nodes, (struct profile_node){.is_whole = true});
}

void stack_builder_deinit(struct stack_builder *builder) {
    struct map *maps[] = {&builder->modules,         &builder->functions,      &builder->lines,
                          &builder->nodes,           &builder->sources,        &builder->capture_modules,
                          &builder->lines_of_places, &builder->nodes_of_stacks};
    for (size_t i = 0; i < COUNT_OF(maps); i++)
        map_deinit(maps[i]);
    ARRAY_FREE(builder->function_keys);
    ARRAY_FREE(builder->line_keys);
    ARRAY_FREE(builder->pending);
}

static uint32_t text_id(struct stack_builder *builder, const char *text) {
    return strings_intern(&builder->profile->strings, text);
}

static const char *text_of(const struct stack_builder *builder, uint32_t id) {
    return strings_text(&builder->profile->strings, id);
}

/* One build is one module, however many processes ran it. So is all generated code. */
static uint64_t module_identity(const struct module_record *record) {
    if (record->kind == MODULE_GENERATED)
        return 0;
    uint64_t hash = hash_bytes(record->fingerprint, record->path, strlen(record->path));
    return hash_bytes(hash, record->build_id.bytes, record->build_id.size);
}

static uint32_t add_module(struct stack_builder *builder, const struct capture_module *source) {
    uint32_t id = map_id(&builder->capture_modules, source->record.id);
    if (id)
        return id;
    struct profile *profile = builder->profile;
    id = map_id(&builder->modules, module_identity(&source->record));
    if (!id) {
        id = (uint32_t)profile->modules.count;
        const char *path = source->record.kind == MODULE_GENERATED ? "" : source->record.path;
        ARRAY_PUSH(profile->modules,
                   (struct profile_module){profile_text(profile, module_display_name(&source->record)),
                                           profile_text(profile, path), "", ""});
        map_put_id(&builder->modules, module_identity(&source->record), id);
    }
    map_put_id(&builder->capture_modules, source->record.id, id);

    const struct module_names *names = &source->names;
    if (names->remedy)
        profile->modules.items[id].remedy = profile_text(profile, names_text(names, names->remedy));
    if (names->problem)
        profile->modules.items[id].problem = profile_text(profile, names_text(names, names->problem));
    ARRAY_EACH (line, names->source_lines) {
        uint32_t text = text_id(builder, names_text(names, line->text));
        if (text)
            map_put_id(&builder->sources,
                       key_pair(text_id(builder, names_text(names, line->file)), line->line), text);
    }
    return id;
}

static uint32_t add_function(struct stack_builder *builder, struct function_key key,
                             enum function_kind kind) {
    uint32_t id = map_intern(&builder->functions, builder->function_keys.items, builder->function_keys.count,
                             &key, sizeof key);
    if (id > builder->function_keys.count) {
        ARRAY_PUSH(builder->function_keys, key);
        ARRAY_PUSH(builder->profile->functions,
                   (struct profile_function){text_of(builder, key.name), text_of(builder, key.file),
                                             key.module, kind});
    }
    return id;
}

static uint32_t add_line(struct stack_builder *builder, struct line_key key) {
    uint32_t id =
        map_intern(&builder->lines, builder->line_keys.items, builder->line_keys.count, &key, sizeof key);
    if (id > builder->line_keys.count) {
        ARRAY_PUSH(builder->line_keys, key);
        const char *source = text_of(builder, map_id(&builder->sources, key_pair(key.file, key.number)));
        ARRAY_PUSH(builder->profile->lines,
                   (struct profile_line){key.function, key.number, text_of(builder, key.file), source});
    }
    return id;
}

static uint32_t add_node(struct stack_builder *builder, uint32_t parent, uint32_t line, bool is_inlined) {
    uint64_t key = key_pair(parent, line << 1 | is_inlined);
    uint32_t id = map_id(&builder->nodes, key);
    if (id)
        return id;
    struct profile *profile = builder->profile;
    enum function_kind kind = profile->functions.items[profile->lines.items[line].function].kind;
    bool is_whole =
        profile->nodes.items[parent].is_whole && kind != FUNCTION_KIND_CUT && kind != FUNCTION_KIND_UNSAMPLED;
    id = (uint32_t)profile->nodes.count;
    ARRAY_PUSH(profile->nodes, (struct profile_node){parent, line, is_inlined, is_whole});
    map_put_id(&builder->nodes, key, id);
    return id;
}

static uint32_t add_label(struct stack_builder *builder, uint32_t parent, uint32_t module, const char *name,
                          enum function_kind kind) {
    uint32_t function = add_function(builder, (struct function_key){module, text_id(builder, name)}, kind);
    return add_node(builder, parent, add_line(builder, (struct line_key){function}), false);
}

static uint32_t line_of_place(struct stack_builder *builder, const struct capture_module *module,
                              uint32_t place_id) {
    uint64_t key = key_pair((uint32_t)module->record.id, place_id);
    uint32_t line = map_id(&builder->lines_of_places, key);
    if (line)
        return line;
    const struct module_names *names = &module->names;
    const struct place *place = &names->places.items[place_id - 1];
    const struct named_function *named = &names->functions.items[place->function - 1];
    struct function_key function = {add_module(builder, module),
                                    text_id(builder, names_text(names, named->name)),
                                    text_id(builder, names_text(names, named->file))};
    enum function_kind kind = module->record.kind == MODULE_KERNEL ? FUNCTION_KIND_KERNEL
                              : named->flags & FUNCTION_UNNAMED    ? FUNCTION_KIND_STRIPPED
                                                                   : FUNCTION_KIND_NAMED;
    uint32_t file = place->line ? text_id(builder, names_text(names, place->file)) : 0;
    line = add_line(builder, (struct line_key){add_function(builder, function, kind), file, place->line});
    map_put_id(&builder->lines_of_places, key, line);
    return line;
}

static uint32_t add_kernel_entry(struct stack_builder *builder, uint32_t parent, uint64_t label_id) {
    const struct capture *capture = builder->capture;
    const struct label_record *label =
        label_id < capture->labels.count ? &capture->labels.items[label_id] : NULL;
    if (!label || !label->text)
        return parent;
    bool is_call = label->kind == LABEL_SYSTEM_CALL;
    AUTO_FREE char *name = format_text("[kernel: %s]", label->text);
    uint32_t node =
        add_label(builder, parent, 0, name, is_call ? FUNCTION_KIND_SYSTEM_CALL : FUNCTION_KIND_KERNEL);
    struct profile *profile = builder->profile;
    profile->functions.items[node_function(profile, node)].call_name = profile_text(profile, label->text);
    return node;
}

static uint32_t add_frame(struct stack_builder *builder, uint32_t parent, uint32_t frame_id) {
    const struct capture *capture = builder->capture;
    const struct frame *frame = frame_id < capture->frames.count ? &capture->frames.items[frame_id] : NULL;
    const struct capture_module *module = frame ? capture_module(capture, frame->module) : NULL;
    if (frame && frame->kind == FRAME_LABEL)
        return add_kernel_entry(builder, parent, frame->address);
    if (!module)
        return add_label(builder, parent, 0, "[unknown]", FUNCTION_KIND_STRIPPED);
    /* The agent's own time shows, but not that calls pass through it. */
    if (frame->kind == FRAME_RETURN && ends_with(module->record.path, "/libwhyslow-agent.so"))
        return parent;
    uint32_t chain[MAX_INLINE_DEPTH + 1];
    size_t depth = 0;
    for (uint32_t place = names_place_at(&module->names, frame_running_address(frame));
         place && depth < COUNT_OF(chain); place = module->names.places.items[place - 1].inlined_at)
        chain[depth++] = place;
    if (module->record.kind == MODULE_KERNEL && (!depth || builder->folds_kernel))
        return parent;
    if (!depth) {
        AUTO_FREE char *name = format_text("%s+?", module_display_name(&module->record));
        return add_label(builder, parent, add_module(builder, module), name, FUNCTION_KIND_STRIPPED);
    }
    for (size_t i = depth; i--;)
        parent = add_node(builder, parent, line_of_place(builder, module, chain[i]), i + 1 < depth);
    return parent;
}

static uint32_t root_for(struct stack_builder *builder, enum stack_end end) {
    if (end == END_THREAD_ENTRY)
        return 0;
    if (end == END_IN_EXEC)
        return add_label(builder, 0, 0, "[exec]", FUNCTION_KIND_NAMED);
    AUTO_FREE char *name = format_text("[cut: %s]", stack_end_reason(end));
    return add_label(builder, 0, 0, name, FUNCTION_KIND_CUT);
}

static uint32_t node_for_stack(struct stack_builder *builder, enum stack_end end, uint32_t stack) {
    const struct capture *capture = builder->capture;
    uint32_t node = 0;
    builder->pending.count = 0;
    for (; stack && !(node = map_id(&builder->nodes_of_stacks, key_pair(end, stack)));
         stack = capture->stacks.items[stack].parent) {
        if (stack >= capture->stacks.count || !capture->stacks.items[stack].frame)
            break;
        ARRAY_PUSH(builder->pending, stack);
    }
    if (!node)
        node = root_for(builder, stack ? END_UNKNOWN : end);
    while (builder->pending.count) {
        stack = builder->pending.items[--builder->pending.count];
        node = add_frame(builder, node, capture->stacks.items[stack].frame);
        map_put_id(&builder->nodes_of_stacks, key_pair(end, stack), node);
    }
    return node;
}

static uint32_t add_wait_leaf(struct stack_builder *builder, uint32_t parent, enum thread_state state) {
    if (!*builder->wait_names[state])
        snprintf(builder->wait_names[state], sizeof *builder->wait_names, "[%s]", thread_state_words(state));
    return add_label(builder, parent, 0, builder->wait_names[state], FUNCTION_KIND_WAIT);
}

uint32_t node_for_sample(struct stack_builder *builder, const struct sample *sample) {
    if (sample->end == END_BEFORE_AGENT || sample->end == END_HELD_BACK)
        return node_for_unsampled(builder, 0,
                                  sample->end == END_HELD_BACK ? "[not sampled]" : "[loading, not sampled]");
    uint32_t node = node_for_stack(builder, sample->end, sample->stack);
    enum function_kind kind = builder->profile->functions.items[node_function(builder->profile, node)].kind;
    if (sample->state > STATE_KERNEL)
        return add_wait_leaf(builder, node, sample->state);
    if (sample->state == STATE_KERNEL && kind != FUNCTION_KIND_KERNEL && kind != FUNCTION_KIND_SYSTEM_CALL)
        return add_label(builder, node, 0, "[kernel]", FUNCTION_KIND_KERNEL);
    return node && sample->stack ? node : add_label(builder, node, 0, "[unknown]", FUNCTION_KIND_STRIPPED);
}

uint32_t node_for_unsampled(struct stack_builder *builder, uint64_t under, const char *name) {
    uint32_t parent =
        under && under < builder->capture->frames.count ? add_frame(builder, 0, (uint32_t)under) : 0;
    /* Of all that is inlined at a function's first address, only the function itself is known to have run. */
    while (builder->profile->nodes.items[parent].is_inlined)
        parent = builder->profile->nodes.items[parent].parent;
    return add_label(builder, parent, 0, name, FUNCTION_KIND_UNSAMPLED);
}
