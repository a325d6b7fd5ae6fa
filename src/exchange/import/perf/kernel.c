#include "exchange/import/perf/kernel.h"

#include "base/file.h"
#include "base/text.h"
#include "exchange/import/perf/binaries.h"

#define KERNEL_NAME "[kernel.kallsyms]"
enum { EARLY_SYMBOLS_SIZE = 64 << 10 };

static bool is_running_build(struct span recorded) {
    AUTO_CLOSE int fd = open_regular("/sys/kernel/notes");
    AUTO_BUFFER notes = {0};
    /* Build ids are hashes, so finding one among the notes is as good as parsing them. */
    return !recorded.size || fd < 0 || !read_all(fd, 1 << 20, &notes) || !notes.count ||
           memmem(notes.items, notes.count, recorded.bytes, recorded.size);
}

/* 0 if addresses are hidden from this user. */
static uint64_t running_address_of(const char *symbol) {
    AUTO_CLOSE int fd = open_regular("/proc/kallsyms");
    AUTO_BUFFER text = {0};
    AUTO_FREE char *ending = format_text(" %s", symbol);
    if (fd >= 0)
        read_all(fd, EARLY_SYMBOLS_SIZE, &text);
    for (char *rest = buffer_text(&text), *line; (line = strsep(&rest, "\n"));)
        if (ends_with(line, ending))
            return strtoull(line, NULL, 16);
    return 0;
}

void perf_kernel_on_map(struct perf_kernel *kernel, const struct mapping *mapping) {
    if (!starts_with(mapping->path, KERNEL_NAME) || kernel->size)
        return;
    /* Its name ends with that of a symbol, whose address is in place of the offset. */
    uint64_t running = running_address_of(mapping->path + strlen(KERNEL_NAME));
    *kernel = (struct perf_kernel){mapping->start, mapping->size, running - mapping->file_offset,
                                   running && mapping->file_offset && is_running_build(mapping->build_id)};
}

struct recorded_module *perf_kernel_module(struct perf_kernel *kernel, struct perf_facts *facts,
                                           struct importer *importer) {
    kernel->has_names &=
        perf_ran_this_kernel(facts) && is_running_build(perf_build_id_of(facts, KERNEL_NAME));
    return module_for_kernel(&importer->modules);
}

uint64_t perf_kernel_address(const struct perf_kernel *kernel, uint64_t recorded) {
    return kernel->has_names && (!kernel->shift || recorded - kernel->start < kernel->size)
               ? recorded + kernel->shift
               : 0;
}
