#include "record/calls/call_notes.h"

#include "base/file.h"
#include "base/text.h"
#include "record/calls/hook_symbols.h"

#include <elf.h>

enum { MOST_NAMED = 3 };

/* NULL if it has no calls to count. A library that defines the hooks comes after the agent, and is no bar. */
static const char *why_uncounted(const struct recorded_module *module) {
    const struct elf_image *image = &module->file.image;
    bool is_library = strstr(path_name(module->record.path), ".so");
    if (is_library && !module->self_samples)
        return NULL;
    if (!is_library && !elf_segment_of_type(image, PT_INTERP))
        return hook_use(image, ".symtab") ? "it is linked statically, and no gmon.out of just this run was "
                                            "found. Link it dynamically"
                                          : NULL;
    enum hook_use use = hook_use(image, ".dynsym");
    if (use == HOOKS_DEFINED && !is_library)
        return "it defines the hooks itself. Leave them out, or move them to a shared library";
    return use == HOOKS_IMPORTED ? "they did not reach whyslow's agent. That needs a program that whyslow "
                                   "starts, without --no-agent, a sanitizer or hooks of its own"
                                 : NULL;
}

static void note_uncounted_modules(const struct call_link *link, struct recorder *recorder) {
    size_t count = 0;
    ARRAY_EACH (each, recorder->modules.all) {
        const struct recorded_module *module = *each;
        if (count == MOST_NAMED || module->record.kind != MODULE_FILE || !module->can_unwind ||
            map_pointer(&link->counted_modules, (uintptr_t)module))
            continue;
        const char *why = why_uncounted(module);
        if (why)
            capture_write_note(recorder->writer, "calls-uncounted",
                               "%s is instrumented, but its calls were not counted, because %s.",
                               path_name(module->record.path), why);
        count += why != NULL;
    }
}

void write_call_notes(const struct call_link *link, struct recorder *recorder) {
    note_uncounted_modules(link, recorder);
    uint64_t lost = link->shared ? link->shared->lost_calls + link->unplaced_calls : 0;
    if (lost)
        capture_write_note(recorder->writer, "calls-lost",
                           "%s calls were not counted, so counts may be too low. The limits are %s threads "
                           "at once, and %s pairs of a call site and a function among them. New threads in a "
                           "sandbox, and children that bypass fork(), are not counted either.",
                           grouped(lost).text, grouped(ARC_PAGES).text,
                           grouped((uint64_t)ARC_PAGES * ARCS_IN_PAGE).text);
    if ((link->shared && link->shared->was_stopped) || (link->channel && link->channel->has_uncounted_calls))
        capture_write_note(recorder->writer, "calls-lost",
                           "A process could not go on counting calls, so counts may be too low. It called "
                           "mlockall, changed its user, or had no descriptor or memory to spare.");
    if (link->has_refused)
        capture_write_note(recorder->writer, "bad-messages",
                           "Some call counts made no sense, and were dropped. The program may be writing to "
                           "memory that is not its own.");
}
