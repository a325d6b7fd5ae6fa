#include "profile/instrumentation.h"

#include "base/file.h"
#include "base/text.h"

/* What these call needs no name, so a stripped C library will do. */
static bool is_hook(const char *name) {
    static const char *const hooks[] = {"mcount",
                                        "_mcount",
                                        "__fentry__",
                                        "__gnu_mcount_nc",
                                        "__mcount_internal",
                                        "counting_mcount",
                                        "__cyg_profile_func_enter",
                                        "__cyg_profile_func_exit",
                                        "__profil_counter",
                                        "profil_counter",
                                        "_mcleanup",
                                        "__monstartup",
                                        "monstartup"};
    size_t length = strcspn(name, "@");
    for (size_t i = 0; i < COUNT_OF(hooks); i++)
        if (!strncmp(name, hooks[i], length) && !hooks[i][length])
            return true;
    return false;
}

bool enters_instrumentation(const struct capture *capture, uint32_t stack) {
    const struct frame *frame = capture_innermost_frame(capture, stack);
    const struct capture_module *module = frame ? capture_module(capture, frame->module) : NULL;
    if (!module || module->record.kind != MODULE_FILE)
        return false;
    const struct module_names *names = &module->names;
    uint32_t place = names_place_at(names, frame_running_address(frame));
    while (place && names->places.items[place - 1].inlined_at)
        place = names->places.items[place - 1].inlined_at;
    return place && is_hook(names_text(
                        names, names->functions.items[names->places.items[place - 1].function - 1].name));
}

bool is_header_code(const struct module_names *names, uint32_t place) {
    const char *name =
        names_text(names, names->functions.items[names->places.items[place - 1].function - 1].name);
    return starts_with(name, "whyslow_") && ends_with(name, "_");
}

bool enters_by_signal(const struct capture *capture, uint32_t stack) {
    const struct frame *frame = capture_innermost_frame(capture, stack),
                       *before = capture_innermost_frame(capture, capture->stacks.items[stack].parent);
    const struct capture_module *module = frame ? capture_module(capture, frame->module) : NULL;
    const struct capture_module *earlier = before ? capture_module(capture, before->module) : NULL;
    return module && module->record.kind != MODULE_KERNEL && module->record.kind != MODULE_PYTHON && before &&
           before->kind == FRAME_EXACT && !(earlier && earlier->record.kind == MODULE_PYTHON);
}

bool enters_openmp(const struct capture *capture, uint32_t stack) {
    const struct frame *frame = capture_innermost_frame(capture, stack);
    const struct capture_module *module = frame ? capture_module(capture, frame->module) : NULL;
    return module && STARTS_WITH_ANY(path_name(module->record.path), "libgomp", "libomp", "libiomp");
}
