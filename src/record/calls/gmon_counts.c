#include "record/calls/gmon_counts.h"

#include "base/file.h"
#include "binary/gmon.h"
#include "capture/counted_calls.h"
#include "record/calls/gmon_sites.h"
#include "record/calls/hook_symbols.h"

#include <elf.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

#define LOOKING_INTERVAL (50 * MILLISECOND)
enum { LARGEST_FILE = 1 << 30, RANGE_ROUNDING = 4 };

void gmon_watch_init(struct gmon_watch *watch) {
    *watch = (struct gmon_watch){clock_ns(CLOCK_REALTIME_COARSE)};
}

void gmon_watch_deinit(struct gmon_watch *watch) {
    free(watch->folder);
    watch->folder = NULL;
}

void gmon_watch_poll(struct gmon_watch *watch, pid_t program) {
    uint64_t now = now_ns();
    if (now < watch->due_ns || !program || !procfs_is_ours())
        return;
    watch->due_ns = now + LOOKING_INTERVAL;
    AUTO_FREE char *link = format_text("/proc/%d/cwd", program);
    char folder[PATH_MAX] = "";
    if (readlink(link, folder, sizeof folder - 1) <= 0)
        return;
    free(watch->folder);
    watch->folder = copy_text(folder);
}

static bool read_if_fresh(const struct gmon_watch *watch, const char *folder, pid_t pid,
                          struct buffer *contents) {
    const char *prefix = getenv("GMON_OUT_PREFIX");
    AUTO_FREE char *name = prefix ? format_text("%s.%d", prefix, pid) : copy_text("gmon.out");
    AUTO_FREE char *path = folder && *name != '/' ? format_text("%s/%s", folder, name) : copy_text(name);
    AUTO_CLOSE int fd = open_regular(path);
    struct stat status;
    return fd >= 0 && !fstat(fd, &status) && timespec_ns(status.st_mtim) >= watch->started_unix_ns &&
           timespec_ns(status.st_mtim) <= clock_ns(CLOCK_REALTIME) && read_all(fd, LARGEST_FILE, contents);
}

static bool is_static_program(const struct recorded_module *module) {
    const struct elf_image *image = &module->file.image;
    return module->record.kind == MODULE_FILE && module->can_unwind &&
           !elf_segment_of_type(image, PT_INTERP) && !strstr(path_name(module->record.path), ".so");
}

/* The histogram ends where the program's code does, and each arc leads to just after a call of mcount. */
static bool is_of_program(const struct gmon *gmon, const struct elf_image *image) {
    const struct elf_segment *code = elf_code_segment(image, image->entry_address);
    if (!code || gmon->histograms.count != 1 || !gmon->arcs.count)
        return false;
    const struct gmon_histogram *histogram = gmon->histograms.items;
    ARRAY_EACH (arc, gmon->arcs)
        if (!gmon_arc_follows_call(image, arc))
            return false;
    return histogram->low_address <= image->entry_address && histogram->high_address > image->entry_address &&
           histogram->high_address < code->address + code->memory_size + RANGE_ROUNDING;
}

static void write_arcs(const struct gmon *gmon, struct recorded_module *module, struct recorder *recorder) {
    const struct elf_image *image = &module->file.image;
    struct code_region region = {.owner = module};
    struct split_parts parts = {0};
    split_parts_find(image, &parts);
    AUTO_BUFFER arcs = {0};
    ARRAY_EACH (arc, gmon->arcs) {
        struct unwound_frame site = {&region, gmon_arc_site(image, arc), .is_return = true},
                             hook = {&region, arc->to_address, .is_return = true};
        struct counted_arc counted = {.site = intern_frame(&recorder->stacks, &site)};
        counted.hook = intern_frame(&recorder->stacks, &hook);
        counted.flags = split_parts_have(&parts, arc->to_address) ? ARC_INTO_PART : 0;
        counted_arc_encode(&counted, arc->calls, &arcs);
    }
    ARRAY_FREE(parts.sorted);
    capture_write(recorder->writer, RECORD_CALL_COUNTS,
                  &(struct call_counts_record){0, run_time(&recorder->clock, now_ns()), buffer_span(&arcs)});
    capture_write_note(recorder->writer, "calls-gmon",
                       "%s is linked statically, so its call counts are glibc's own, from gmon.out. They can "
                       "lack calls when several threads run, and are of one process only. Link it "
                       "dynamically for exact counts.",
                       path_name(module->record.path));
}

const struct recorded_module *write_gmon_counts(const struct gmon_watch *watch, struct recorder *recorder) {
    AUTO_BUFFER contents = {0};
    pid_t pid = recorder->tasks.first_pid;
    if (!read_if_fresh(watch, watch->folder, pid, &contents) && !read_if_fresh(watch, NULL, pid, &contents))
        return NULL;
    ARRAY_EACH (module, recorder->modules.all) {
        const struct elf_image *image = &(*module)->file.image;
        struct gmon gmon;
        if (!is_static_program(*module) || !gmon_init(buffer_span(&contents), image->word_size, &gmon))
            continue;
        bool is_ours = is_of_program(&gmon, image);
        if (is_ours)
            write_arcs(&gmon, *module, recorder);
        gmon_deinit(&gmon);
        if (is_ours)
            return *module;
    }
    return NULL;
}
