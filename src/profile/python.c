#include "profile/python.h"

#include "base/text.h"
#include "symbols/python_names.h"

static const char *function_name_at(const struct module_names *names, const struct frame *frame) {
    uint32_t place = names_place_at(names, frame_running_address(frame));
    while (place && names->places.items[place - 1].inlined_at)
        place = names->places.items[place - 1].inlined_at;
    return place ? names_text(names, names->functions.items[names->places.items[place - 1].function - 1].name)
                 : "";
}

enum python_part python_part_of(const struct capture_module *module, const struct frame *frame) {
    const struct module_record *record = &module->record;
    if (record->python_version)
        return is_only_interpreter(record) ||
                       STARTS_WITH_ANY(function_name_at(&module->names, frame), "Py", "_Py")
                   ? PART_INTERPRETER
                   : PART_OF_NO_PYTHON;
    if (record->kind != MODULE_PYTHON)
        return PART_OF_NO_PYTHON;
    if (ends_with(record->path, "/whyslow/__init__.py"))
        return strstr(function_name_at(&module->names, frame), "timed_") ? PART_WRAPPER : PART_MARK;
    return STARTS_WITH_ANY(record->path, "<frozen importlib._bootstrap", "<frozen zipimport") ? PART_IMPORTER
                                                                                              : PART_SCRIPT;
}

char *python_stage_name(const struct profile *profile, uint32_t id) {
    const struct profile_function *function = &profile->functions.items[id];
    const struct profile_module *module = &profile->modules.items[function->module];
    bool is_nameless = function->kind != FUNCTION_KIND_NAMED && is_python_extension(module->path);
    if ((!module->is_python && !is_nameless) || *function->name == '[')
        return NULL;
    AUTO_FREE char *package = python_package_of(module->path);
    if (is_nameless)
        return *package ? copy_text(package) : copy_text_part(module->name, strcspn(module->name, "."));
    return *package ? format_text("%s.%s", package, function->name) : NULL;
}

bool is_binding_of(const struct profile *profile, uint32_t binding, uint32_t function) {
    const struct profile_function *outer = &profile->functions.items[binding],
                                  *inner = &profile->functions.items[function];
    const char *last = strrchr(inner->name, ':');
    size_t length = last ? strlen(last + 1) : 0;
    if (!length || strlen(outer->name) <= length ||
        !is_python_extension(profile->modules.items[outer->module].path))
        return false;
    const char *ending = outer->name + strlen(outer->name) - length;
    return !strcmp(ending, last + 1) && (ending[-1] == '.' || ending[-1] == '_');
}

uint32_t python_part_of_stack(const struct capture *capture, uint32_t stack) {
    for (const struct frame *frame; (frame = capture_innermost_frame(capture, stack));
         stack = capture->stacks.items[stack].parent) {
        const struct capture_module *module = capture_module(capture, frame->module);
        if (module && module->record.kind == MODULE_PYTHON)
            return stack;
    }
    return 0;
}

void add_gil_wait(struct gil_table *table, struct stack_builder *builder, const struct sample *sample,
                  double seconds) {
    const struct capture *capture = builder->capture;
    const struct frame *frame =
        sample->held_in < capture->frames.count ? &capture->frames.items[sample->held_in] : NULL;
    const struct capture_module *module = frame ? capture_module(capture, frame->module) : NULL;
    const struct capture_lane *lane = capture_lane(capture, sample->client);
    uint32_t place = module ? names_place_at(&module->names, frame->address) : 0;
    uint32_t line = place ? line_of_place(builder, module, place) : 0;
    struct profile_python *python = &builder->profile->python;
    uint64_t key = key_pair(line, lane ? sample->client : 0);
    if (!map_id(&table->positions, key)) {
        ARRAY_PUSH(python->gil_holders, (struct gil_holder){line, lane ? lane->record.tid : 0});
        map_put_id(&table->positions, key, (uint32_t)python->gil_holders.count);
    }
    python->gil_holders.items[map_id(&table->positions, key) - 1].wait_s += seconds;
}

static int compare_holders(const void *left, const void *right) {
    const struct gil_holder *one = left, *other = right;
    int order = ORDER(other->wait_s, one->wait_s);
    return order
               ? order
               : ORDER(key_pair(one->line, (uint32_t)one->tid), key_pair(other->line, (uint32_t)other->tid));
}

void describe_python(struct gil_table *table, const struct capture *capture, const uint64_t *losses,
                     struct profile *profile) {
    struct profile_python *python = &profile->python;
    map_deinit(&table->positions);
    ARRAY_SORT(python->gil_holders, compare_holders);
    ARRAY_EACH (module, capture->modules)
        python->version = python->version ? python->version : (uint32_t)module->record.python_version;
    python->dropped_frames = losses[LOSS_PYTHON_FRAMES];
    python->unknown_stacks = losses[LOSS_PYTHON_STACKS];
}
