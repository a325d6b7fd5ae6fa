#include "profile/stacks.h"

#include "base/file.h"
#include "base/text.h"
#include "profile/counts.h"
#include "profile/instrumentation.h"
#include "profile/python.h"
#include "profile/waits.h"
#include "profile/windows_code.h"
#include "symbols/python_names.h"
#include "symbols/symbolizer.h"

#include <ctype.h>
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
        [END_NOT_RECORDED] = "no callers recorded",
    };
    return end < END_COUNT && reasons[end] ? reasons[end] : "damaged capture";
}

void stack_builder_init(const struct capture *capture, struct profile *profile, bool folds_kernel,
                        struct stack_builder *builder) {
    *builder = (struct stack_builder){capture, profile, folds_kernel};
    add_empty_items(profile);
}

void add_empty_items(struct profile *profile) {
    ARRAY_PUSH(profile->modules, (struct profile_module){"", "", "", "", .build_id = ""});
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

static bool is_program(const struct module_record *record) {
    const char *name = path_name(record->path);
    return record->kind == MODULE_FILE && !ends_with(name, ".so") && !strstr(name, ".so.") && !is_dll(name);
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
        AUTO_FREE char *package = source->record.kind == MODULE_PYTHON ? python_package_of(path) : NULL;
        AUTO_FREE char *build_id = text_hex(source->record.build_id);
        ARRAY_PUSH(
            profile->modules,
            (struct profile_module){
                profile_text(profile, module_display_name(&source->record)), profile_text(profile, path), "",
                "", .build_id = profile_text(profile, source->record.kind == MODULE_KERNEL ? "" : build_id),
                .is_program = is_program(&source->record), .is_python = source->record.kind == MODULE_PYTHON,
                .is_python_library = package && *package,
                .is_interpreter = is_only_interpreter(&source->record)});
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
    ARRAY_PUSH(profile->nodes,
               (struct profile_node){parent, line, is_inlined, is_whole,
                                     .is_under_python =
                                         profile->nodes.items[parent].is_under_python ||
                                         is_python_function(profile, profile->lines.items[line].function),
                                     profile->nodes.items[parent].is_in_device_call});
    map_put_id(&builder->nodes, key, id);
    return id;
}

static uint32_t add_label(struct stack_builder *builder, uint32_t parent, uint32_t module, const char *name,
                          enum function_kind kind) {
    uint32_t function = add_function(builder, (struct function_key){module, text_id(builder, name)}, kind);
    return add_node(builder, parent, add_line(builder, (struct line_key){function}), false);
}

uint32_t line_of_place(struct stack_builder *builder, const struct capture_module *module,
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

static bool is_called(const struct profile *profile, uint32_t node, const char *name) {
    return !strcmp(profile->functions.items[node_function(profile, node)].name, name);
}

/* It stands for the interpreter only until a Python frame comes. */
static uint32_t without_interpreter(const struct profile *profile, uint32_t node) {
    return is_called(profile, node, PYTHON_INTERPRETER_NAME) ? profile->nodes.items[node].parent : node;
}

static uint32_t add_recorded_label(struct stack_builder *builder, uint32_t parent, uint64_t label_id) {
    const struct capture *capture = builder->capture;
    const struct label_record *label =
        label_id < capture->labels.count ? &capture->labels.items[label_id] : NULL;
    if (!label || !label->text)
        return parent;
    if (label->kind == LABEL_PYTHON_NOTE)
        return add_label(builder, without_interpreter(builder->profile, parent), 0, label->text,
                         FUNCTION_KIND_NAMED);
    bool is_call = label->kind == LABEL_SYSTEM_CALL;
    AUTO_FREE char *name = format_text("[kernel: %s]", label->text);
    uint32_t node =
        add_label(builder, parent, 0, name, is_call ? FUNCTION_KIND_SYSTEM_CALL : FUNCTION_KIND_KERNEL);
    struct profile *profile = builder->profile;
    profile->functions.items[node_function(profile, node)].call_name = profile_text(profile, label->text);
    return node;
}

static uint32_t add_instrumentation(struct stack_builder *builder, uint32_t parent) {
    return add_label(builder, parent, 0, INSTRUMENTATION_NAME, FUNCTION_KIND_INSTRUMENTATION);
}

/* Returns whether the frame is one that does not show as itself. */
static bool fold_python(struct stack_builder *builder, const struct capture_module *module,
                        const struct frame *frame, uint32_t *node) {
    enum python_part part = python_part_of(module, frame);
    const struct profile *profile = builder->profile;
    if (!part || (part == PART_INTERPRETER && (builder->shows_interpreter || !*node)))
        return false;
    if (part == PART_INTERPRETER) {
        if (!profile->nodes.items[*node].is_under_python &&
            *profile->functions.items[node_function(profile, *node)].name != '[')
            *node = add_label(builder, *node, 0, PYTHON_INTERPRETER_NAME, FUNCTION_KIND_NAMED);
        return true;
    }
    *node = without_interpreter(profile, *node);
    if (part == PART_SCRIPT || (part == PART_IMPORTER && builder->shows_interpreter))
        return false;
    if (part == PART_MARK)
        *node = add_instrumentation(builder, *node);
    else if (part == PART_IMPORTER && !is_called(profile, *node, PYTHON_IMPORT_NAME))
        *node =
            add_label(builder, *node,
                      builder->importer = builder->importer ? builder->importer : add_module(builder, module),
                      PYTHON_IMPORT_NAME, FUNCTION_KIND_NAMED);
    return true;
}

/* See agent/opencl/layer.h. */
static uint32_t add_layers_frame(struct stack_builder *builder, uint32_t parent,
                                 const struct module_names *names, uint32_t place) {
    const char *name =
        place ? names_text(names, names->functions.items[names->places.items[place - 1].function - 1].name)
              : "";
    bool has_gl_name = STARTS_WITH_ANY(name, "gl", "egl") && isupper((unsigned char)name[2 + (*name == 'e')]);
    if (!starts_with(name, "watched_") && !has_gl_name)
        return STARTS_WITH_ANY(name, "passed_on_", "bank") || IS_ANY(name, "dlclose", "look_up_gl")
                   ? parent
                   : add_instrumentation(builder, parent);
    uint32_t node =
        add_label(builder, parent, 0, name + (has_gl_name ? 0 : strlen("watched_")), FUNCTION_KIND_NAMED);
    builder->profile->functions.items[node_function(builder->profile, node)].is_device_call = true;
    builder->profile->nodes.items[node].is_in_device_call = true;
    return node;
}

static uint32_t add_frame(struct stack_builder *builder, uint32_t parent, uint32_t frame_id, bool is_late) {
    const struct capture *capture = builder->capture;
    const struct frame *frame = frame_id < capture->frames.count ? &capture->frames.items[frame_id] : NULL;
    const struct capture_module *module = frame ? capture_module(capture, frame->module) : NULL;
    if (frame && frame->kind == FRAME_LABEL)
        return add_recorded_label(builder, parent, frame->address);
    if (!module)
        return add_label(builder, parent, 0, "[unknown]", FUNCTION_KIND_STRIPPED);
    /* The agent's own time shows, but not that calls pass through it. */
    if (ends_with(module->record.path, "/libwhyslow-agent.so"))
        return frame->kind == FRAME_RETURN ? parent : add_instrumentation(builder, parent);
    if (fold_python(builder, module, frame, &parent))
        return parent;
    uint32_t chain[MAX_INLINE_DEPTH + 1];
    size_t depth = 0;
    const struct studied_address *studied = is_late ? names_study_at(&module->names, frame->address) : NULL;
    uint64_t address = studied ? studied->culprit : frame_running_address(frame);
    for (uint32_t place = names_place_at(&module->names, address); place && depth < COUNT_OF(chain);
         place = module->names.places.items[place - 1].inlined_at)
        chain[depth++] = place;
    if (IS_ANY(path_name(module->record.path), "libwhyslow-opencl.so", "libwhyslow-gles.so"))
        return add_layers_frame(builder, parent, &module->names, depth ? chain[depth - 1] : 0);
    if (module->record.kind == MODULE_KERNEL && (!depth || builder->folds_kernel))
        return parent;
    if (!depth) {
        AUTO_FREE char *name = format_text("%s+?", module_display_name(&module->record));
        return add_label(builder, parent, add_module(builder, module), name, FUNCTION_KIND_STRIPPED);
    }
    for (size_t i = depth; i--;) {
        if (is_header_code(&module->names, chain[i]))
            return add_instrumentation(builder, parent);
        parent = add_node(builder, parent, line_of_place(builder, module, chain[i]), i + 1 < depth);
    }
    struct profile_node *node = &builder->profile->nodes.items[parent];
    node->address = node->address ? node->address : address;
    return parent;
}

static bool is_instrumentation(const struct profile *profile, uint32_t node) {
    return profile->functions.items[node_function(profile, node)].kind == FUNCTION_KIND_INSTRUMENTATION;
}

/* gcc gives the calls that it adds for OpenMP no place of their own, so they take that of the mark before. */
static uint32_t without_marks(const struct profile *profile, uint32_t node) {
    while (is_instrumentation(profile, node) ||
           (profile->nodes.items[node].is_inlined &&
            starts_with(profile->functions.items[node_function(profile, node)].name, "whyslow_")))
        node = profile->nodes.items[node].parent;
    return node;
}

/* A hook and all that it calls are one node. A signal's handler that interrupts it is no part of that. */
static uint32_t add_innermost(struct stack_builder *builder, uint32_t parent, uint32_t stack, bool is_late) {
    if (enters_openmp(builder->capture, stack))
        parent = without_marks(builder->profile, parent);
    if (is_instrumentation(builder->profile, parent)) {
        if (!enters_by_signal(builder->capture, stack))
            return parent;
        parent = builder->profile->nodes.items[parent].parent;
    }
    if (enters_instrumentation(builder->capture, stack))
        return add_instrumentation(builder, parent);
    return add_frame(builder, parent, builder->capture->stacks.items[stack].frame, is_late);
}

static uint32_t root_for(struct stack_builder *builder, enum stack_end end) {
    if (end == END_THREAD_ENTRY)
        return 0;
    if (end == END_IN_EXEC)
        return add_label(builder, 0, 0, "[exec]", FUNCTION_KIND_NAMED);
    if (!builder->roots[end]) {
        AUTO_FREE char *name = format_text("[cut: %s]", stack_end_reason(end));
        builder->roots[end] = add_label(builder, 0, 0, name, FUNCTION_KIND_CUT);
    }
    return builder->roots[end];
}

static uint32_t node_for_stack(struct stack_builder *builder, uint32_t root, uint32_t stack) {
    const struct capture *capture = builder->capture;
    uint32_t node = 0;
    builder->pending.count = 0;
    for (; stack && !(node = map_id(&builder->nodes_of_stacks, key_pair(2 * root, stack)));
         stack = capture->stacks.items[stack].parent) {
        if (stack >= capture->stacks.count || !capture->stacks.items[stack].frame)
            break;
        ARRAY_PUSH(builder->pending, stack);
    }
    if (!node)
        node = stack ? root_for(builder, END_UNKNOWN) : root;
    while (builder->pending.count) {
        stack = builder->pending.items[--builder->pending.count];
        node = add_innermost(builder, node, stack, false);
        map_put_id(&builder->nodes_of_stacks, key_pair(2 * root, stack), node);
    }
    return node;
}

/* A sample in user code lands late, after the instruction that it is the cost of. */
static uint32_t node_for_culprit(struct stack_builder *builder, uint32_t root, uint32_t stack) {
    uint64_t key = key_pair(2 * root + 1, stack);
    uint32_t node = map_id(&builder->nodes_of_stacks, key);
    if (!node && capture_innermost_frame(builder->capture, stack)) {
        node = add_innermost(builder,
                             node_for_stack(builder, root, builder->capture->stacks.items[stack].parent),
                             stack, true);
        map_put_id(&builder->nodes_of_stacks, key, node);
    }
    return node ? node : node_for_stack(builder, root, stack);
}

static uint32_t add_wait_leaf(struct stack_builder *builder, uint32_t parent, enum thread_state state) {
    if (!*builder->wait_names[state])
        snprintf(builder->wait_names[state], sizeof *builder->wait_names, "[%s]", thread_state_words(state));
    return add_label(builder, parent, 0, builder->wait_names[state], FUNCTION_KIND_WAIT);
}

/* A thread that is stopped in a page fault stands on the instruction that faulted, and not after it. */
static bool is_at_hidden_fault(const struct stack_builder *builder, const struct sample *sample) {
    const struct frame *frame = hides_faults(builder->capture, builder->profile, sample->time_ns)
                                    ? capture_innermost_frame(builder->capture, sample->stack)
                                    : NULL;
    const struct capture_module *module = frame ? capture_module(builder->capture, frame->module) : NULL;
    const struct studied_address *studied = module ? names_study_at(&module->names, frame->address) : NULL;
    return studied && studied->flags & STUDIED_MAY_FAULT;
}

uint32_t node_for_sample(struct stack_builder *builder, const struct sample *sample) {
    return node_for_worker(builder, sample, (struct origin){0});
}

uint32_t node_for_worker(struct stack_builder *builder, const struct sample *sample, struct origin origin) {
    if (sample->end == END_BEFORE_AGENT || sample->end == END_HELD_BACK)
        return node_for_unsampled(builder, 0,
                                  sample->end == END_HELD_BACK ? "[not sampled]" : "[loading, not sampled]");
    bool is_late = sample->state == STATE_USER && !(builder->capture->run.flags & RUN_NEEDS_NO_BLAME) &&
                   !is_at_hidden_fault(builder, sample);
    uint32_t root = root_for(builder, origin.stack ? origin.end : sample->end);
    if (origin.stack)
        root = add_label(builder, node_for_stack(builder, root, origin.stack), 0, WORKER_NAME,
                         FUNCTION_KIND_NAMED);
    uint32_t node = (is_late ? node_for_culprit : node_for_stack)(builder, root, sample->stack);
    enum function_kind kind = builder->profile->functions.items[node_function(builder->profile, node)].kind;
    if (sample->state > STATE_KERNEL)
        return add_wait_leaf(builder, node, sample->state);
    if (sample->state == STATE_KERNEL && kind != FUNCTION_KIND_KERNEL && kind != FUNCTION_KIND_SYSTEM_CALL &&
        kind != FUNCTION_KIND_INSTRUMENTATION)
        return add_label(builder, node, 0, "[kernel]", FUNCTION_KIND_KERNEL);
    return node && sample->stack ? node : add_label(builder, node, 0, "[unknown]", FUNCTION_KIND_STRIPPED);
}

uint32_t node_for_unsampled(struct stack_builder *builder, uint64_t under, const char *name) {
    uint32_t parent =
        under && under < builder->capture->frames.count ? add_frame(builder, 0, (uint32_t)under, false) : 0;
    /* Of all that is inlined at a function's first address, only the function itself is known to have run. */
    while (builder->profile->nodes.items[parent].is_inlined)
        parent = builder->profile->nodes.items[parent].parent;
    return add_label(builder, parent, 0, name, FUNCTION_KIND_UNSAMPLED);
}
