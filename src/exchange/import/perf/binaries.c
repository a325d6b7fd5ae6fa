#include "exchange/import/perf/binaries.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"

#include <inttypes.h>
#include <link.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <sys/utsname.h>

#define VDSO "[vdso]"
enum { MOST_LISTED = 3 };

struct binary_doubt {
    const struct recorded_module *module;
    const char *problem; /* NULL if it is used, with no proof */
};

static bool is_unknown_or(const char *recorded, const char *ours) {
    return !recorded || !strcmp(recorded, ours);
}

static bool ran_this_architecture(const struct perf_facts *facts) {
    struct utsname system;
    return !uname(&system) && is_unknown_or(facts->machine, system.machine);
}

bool perf_ran_this_kernel(const struct perf_facts *facts) {
    struct utsname system;
    return !uname(&system) && ran_this_architecture(facts) && is_unknown_or(facts->release, system.release);
}

static bool open_own_vdso(const struct perf_facts *facts, const struct mapping *mapping,
                          struct elf_file *file) {
    const ElfW(Ehdr) *header = (const void *)getauxval(AT_SYSINFO_EHDR); // NOLINT(performance-no-int-to-ptr)
    if (!header || (mapping->start > UINT32_MAX) != (sizeof(void *) == 8))
        return false;
    struct span image = {(const uint8_t *)header,
                         header->e_shoff + (size_t)header->e_shnum * header->e_shentsize};
    if (!elf_file_adopt(memory_file(image), VDSO, file))
        return false;
    if (mapping->build_id.size ? perf_build_id_is(mapping->build_id, elf_build_id(&file->image))
                               : perf_ran_this_kernel(facts))
        return true;
    elf_file_close(file);
    return false;
}

static uint64_t modified_time(const struct elf_file *file) {
    struct stat status;
    return fstat(file->fd, &status) ? 0 : timespec_ns(status.st_mtim);
}

/* Overlay file systems and btrfs show other numbers than perf was given, so a difference proves nothing. */
static bool is_proven(const struct mapping *mapping, const struct elf_file *file) {
    struct stat status;
    return mapping->build_id.size || !strcmp(mapping->path, VDSO) ||
           (!strcmp(file->path, mapping->path) && !fstat(file->fd, &status) &&
            status.st_ino == mapping->inode);
}

static bool find_by_build_id(struct file_search *search, struct module_record *wanted,
                             struct elf_file *file) {
    enum { MD5_SIZE = 16 };
    struct span id = wanted->build_id;
    if (find_binary(search, file))
        return true;
    if (id.size <= MD5_SIZE || !perf_build_id_is(id, span_part(id, 0, MD5_SIZE)))
        return false;
    wanted->build_id.size = MD5_SIZE;
    return find_binary(search, file);
}

/* NULL if the file is open; else why not. */
static const char *open_binary(struct perf_binaries *binaries, const struct mapping *mapping,
                               struct elf_file *file) {
    struct importer *importer = binaries->importer;
    const char *path = mapping->path;
    if (!strcmp(path, VDSO) && open_own_vdso(binaries->facts, mapping, file))
        return NULL;
    struct module_record wanted = {.path = path, .build_id = mapping->build_id};
    struct file_search search = {&wanted, &importer->paths};
    struct buffer *problem = &search.problem;
    if (!find_by_build_id(&search, &wanted, file)) {
        if (!problem->count)
            buffer_format(problem, "%s is not on this machine, or cannot be read.", path);
    } else {
        bool is_unproven_in_place = !mapping->build_id.size && !strcmp(file->path, path);
        problem->count = 0;
        if (is_unproven_in_place && !ran_this_architecture(binaries->facts))
            buffer_format(problem, "%s ran on %.40s, so this machine's file is not used.", path,
                          binaries->facts->machine);
        else if (is_unproven_in_place && modified_time(file) > importer->input->modified_unix_ns)
            buffer_format(problem, "%s is newer than the recording, so it is not used.", path);
    }
    const char *text = problem->count ? importer_text(importer, buffer_text(problem)) : NULL;
    buffer_deinit(problem);
    if (text)
        elf_file_close(file);
    return text;
}

static struct recorded_module *module_of_file(struct importer *importer, const char *path,
                                              struct elf_file *file) {
    bool is_vdso = !strcmp(path, VDSO);
    struct recorded_module *module = module_table_add(&importer->modules, is_vdso ? MODULE_VDSO : MODULE_FILE,
                                                      path, elf_build_id(&file->image));
    module->record.modified_unix_ns = is_vdso ? 0 : modified_time(file);
    if (!module->record.build_id.size)
        module->record.fingerprint = elf_code_fingerprint(&file->image);
    /* Only the mapping is kept, since a build runs more programs than we may have files open. */
    module->file = (struct mapped_file){-1, file->image.file, .is_elf = true, .image = file->image};
    file->image = (struct elf_image){0};
    elf_file_close(file);
    if (module->file.image.arch) {
        module->record.arch = module->file.image.arch->id;
        module->can_unwind = true;
        unwind_module_init(&module->file.image, &module->unwinder);
    }
    return module;
}

static struct recorded_module *new_module(struct perf_binaries *binaries, const struct mapping *mapping) {
    struct elf_file file = {0};
    const char *problem = open_binary(binaries, mapping, &file);
    bool is_doubtful = problem || !is_proven(mapping, &file);
    struct recorded_module *module = problem
                                         ? module_table_add(&binaries->importer->modules, MODULE_UNREADABLE,
                                                            mapping->path, mapping->build_id)
                                         : module_of_file(binaries->importer, mapping->path, &file);
    if (is_doubtful)
        ARRAY_PUSH(binaries->doubts, (struct binary_doubt){module, problem});
    return module;
}

static bool is_binary(const char *path) {
    static const char *const memory[] = {"//", "/memfd:", "/dev/zero", "/SYSV", "/anon_hugepage"};
    for (size_t i = 0; i < COUNT_OF(memory); i++)
        if (starts_with(path, memory[i]))
            return false;
    return *path == '/' || !strcmp(path, VDSO);
}

struct recorded_module *perf_binary_for(struct perf_binaries *binaries, uint32_t pid,
                                        const struct mapping *mapping) {
    static const char deleted[] = " (deleted)";
    struct mapping plain = *mapping;
    bool is_generated = !is_binary(mapping->path);
    AUTO_FREE char *path =
        is_generated ? format_text("/tmp/perf-%" PRIu32 ".map", pid) : copy_text(mapping->path);
    if (ends_with(path, deleted))
        path[strlen(path) - strlen(deleted)] = 0;
    plain.path = path;
    bool is_narrow_vdso = !strcmp(path, VDSO) && mapping->start <= UINT32_MAX;
    if (!plain.build_id.size)
        plain.build_id = perf_build_id_of(binaries->facts, is_narrow_vdso ? "[vdso32]" : mapping->path);
    uint64_t identity =
        hash_bytes(hash_bytes(plain.build_id.size ? 0 : mapping->inode + is_narrow_vdso, path, strlen(path)),
                   plain.build_id.bytes, plain.build_id.size);
    struct recorded_module *module = map_pointer(&binaries->by_identity, identity);
    if (!module) {
        module = is_generated ? module_table_add(&binaries->importer->modules, MODULE_GENERATED, path,
                                                 (struct span){0})
                              : new_module(binaries, &plain);
        map_put_pointer(&binaries->by_identity, identity, module);
    }
    return module;
}

static void write_problem(struct importer *importer, const struct binary_doubt *doubt) {
    struct module_names names = {(uint32_t)doubt->module->record.id};
    names.problem = strings_intern(&names.strings, doubt->problem);
    names.remedy = strings_intern(
        &names.strings, strcmp(doubt->module->record.path, VDSO)
                            ? "Import it with the build that ran, in --symbols DIR or --sysroot DIR."
                            : "Import it on the machine that recorded it.");
    importer_write_names(importer, &names);
    module_names_deinit(&names);
}

void perf_binaries_write_doubts(struct perf_binaries *binaries) {
    AUTO_BUFFER unproven = {0};
    size_t count = 0;
    ARRAY_EACH (doubt, binaries->doubts) {
        if (doubt->module->record.id && doubt->problem)
            write_problem(binaries->importer, doubt);
        else if (doubt->module->record.id && count++ < MOST_LISTED)
            buffer_format(&unproven, "%s%s", unproven.count ? ", " : "",
                          path_name(doubt->module->record.path));
    }
    if (count)
        capture_write_note(
            &binaries->importer->writer, "unverified",
            "perf kept no build id for %s%s, so names are wrong if the files found are not those that "
            "ran. perf record --buildid-mmap keeps them.",
            buffer_text(&unproven), count > MOST_LISTED ? " and others" : "");
}

void perf_binaries_deinit(struct perf_binaries *binaries) {
    map_deinit(&binaries->by_identity);
    ARRAY_FREE(binaries->doubts);
}
