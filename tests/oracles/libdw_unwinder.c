#include "libdw_unwinder.h"

#include "base/file.h"

#include <elfutils/libdwfl.h>

enum { THREAD = 1 };

struct libdw_unwinder {
    Dwfl *dwfl;
    const struct unwind_start *start;
};

static int find_no_debug_file(Dwfl_Module *module, void **data, const char *name, Dwarf_Addr base,
                              const char *file, const char *link, GElf_Word checksum, char **found) {
    (void)module, (void)data, (void)name, (void)base, (void)file, (void)link, (void)checksum, (void)found;
    return -1;
}

static pid_t next_thread(Dwfl *dwfl, void *unwinder, void **thread) {
    (void)dwfl;
    bool is_first = !*thread;
    *thread = unwinder;
    return is_first ? THREAD : 0;
}

static bool read_memory(Dwfl *dwfl, Dwarf_Addr address, Dwarf_Word *value, void *argument) {
    (void)dwfl;
    const struct unwind_start *start = ((struct libdw_unwinder *)argument)->start;
    return stack_read(start->stack, address, start->arch->word_size, value);
}

static bool set_registers(Dwfl_Thread *thread, void *argument) {
    const struct unwind_start *start = ((struct libdw_unwinder *)argument)->start;
    return dwfl_thread_state_registers(thread, 0, start->arch->register_count, start->registers.value);
}

int open_module(const struct capture_module *module) {
    return module->image.size ? memory_file(module->image) : open_regular(module->record.path);
}

struct libdw_unwinder *libdw_unwinder_create(const struct capture *capture, uint64_t layout) {
    static const Dwfl_Callbacks files = {.find_debuginfo = find_no_debug_file};
    static const Dwfl_Thread_Callbacks threads = {next_thread, NULL, read_memory, set_registers};
    struct libdw_unwinder *unwinder = NEW(struct libdw_unwinder);
    unwinder->dwfl = dwfl_begin(&files);
    ARRAY_EACH (region, capture->regions) {
        const struct capture_module *module =
            region->layout == layout ? capture_module(capture, region->module) : NULL;
        int fd = module ? open_module(module) : -1;
        if (fd >= 0 && !dwfl_report_elf(unwinder->dwfl, module->record.path, module->record.path, fd,
                                        region->bias, true))
            close_fd(&fd);
    }
    dwfl_report_end(unwinder->dwfl, NULL, NULL);
    dwfl_attach_state(unwinder->dwfl, NULL, THREAD, &threads, unwinder);
    return unwinder;
}

void libdw_unwinder_destroy(struct libdw_unwinder *unwinder) {
    if (unwinder)
        dwfl_end(unwinder->dwfl);
    free(unwinder);
}

static int on_frame(Dwfl_Frame *frame, void *argument) {
    struct addresses *frames = argument;
    Dwarf_Addr address;
    if (!dwfl_frame_pc(frame, &address, NULL) || frames->count == MAX_STACK_DEPTH)
        return DWARF_CB_ABORT;
    ARRAY_PUSH(*frames, address);
    return DWARF_CB_OK;
}

void libdw_unwind(struct libdw_unwinder *unwinder, const struct unwind_start *start,
                  struct addresses *frames) {
    unwinder->start = start;
    frames->count = 0;
    dwfl_getthread_frames(unwinder->dwfl, THREAD, on_frame, frames);
}
