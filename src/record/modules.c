/* Finds the module for each of Linux's mappings. */
#include "record/modules.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "record/python/binaries.h"

#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

enum { SPARE_DESCRIPTORS = 128 };

struct generated_code {
    pid_t pid;
    uint64_t window_address;
    size_t window_size;
    uint8_t window[512];
};

static size_t find_open_limit(void) {
    struct rlimit files = {0};
    getrlimit(RLIMIT_NOFILE, &files);
    /* Each file is also a mapping, and the kernel allows 65,530 of those. */
    size_t limit = (size_t)LESSER(files.rlim_cur, 30000);
    return limit / 2 > SPARE_DESCRIPTORS ? limit / 2 : limit / 4;
}

/* A build or a test suite runs thousands of binaries. Those that were never sampled are let go first. */
static void make_room_for_file(struct module_table *table) {
    table->open_limit = table->open_limit ? table->open_limit : find_open_limit();
    for (int sampled_too = 0; sampled_too < 2 && table->open_count >= table->open_limit; sampled_too++) {
        ARRAY_EACH (each, table->all) {
            if ((*each)->can_unwind && !(*each)->generated && !(*each)->mapping_count &&
                (sampled_too || !(*each)->record.id)) {
                module_release(*each);
                table->open_count--;
            }
        }
    }
}

static uint64_t identity_of(const struct mapping *mapping) {
    uint64_t hash = hash_text(mapping->path);
    if (mapping->build_id.size)
        return hash_bytes(hash, mapping->build_id.bytes, mapping->build_id.size);
    uint64_t numbers[] = {mapping->device, mapping->inode, mapping->inode_generation,
                          !strcmp(mapping->path, "[vdso]") && mapping->start > UINT32_MAX};
    return hash_bytes(hash, numbers, sizeof numbers);
}

static struct recorded_module *find_open(const struct module_table *table, const struct mapping *mapping) {
    struct recorded_module *module = map_pointer(&table->by_identity, identity_of(mapping));
    return module && module->can_unwind && !mapped_file_has_changed(&module->file) ? module : NULL;
}

static struct recorded_module *module_for_open_file(struct module_table *table, const struct mapping *mapping,
                                                    enum module_kind kind, struct mapped_file *file) {
    /* The kernel leaves out the build id when its page is not in memory, so one file can come both ways. */
    struct mapping by_build_id = {.path = mapping->path, .build_id = elf_build_id(&file->image)};
    struct recorded_module *module = by_build_id.build_id.size ? find_open(table, &by_build_id) : NULL;
    if (module) {
        mapped_file_close(file);
        return module;
    }
    module = module_table_add(table, kind, mapping->path, by_build_id.build_id);
    if (by_build_id.build_id.size)
        map_put_pointer(&table->by_identity, identity_of(&by_build_id), module);
    module->file = *file;
    module->record.arch = file->image.arch->id;
    module->record.modified_unix_ns = file->is_from_memory ? 0 : file->modified_unix_ns;
    module->can_unwind = true;
    unwind_module_init(&module->file.image, &module->unwinder);
    python_examine_module(table, module);
    table->open_count++;
    return module;
}

static bool is_shared_memory(const char *path) {
    return starts_with(path, "/memfd:") || starts_with(path, "/dev/") || starts_with(path, "/SYSV") ||
           starts_with(path, "/anon_hugepage");
}

static struct recorded_module *module_for_file(struct module_table *table, pid_t pid,
                                               const struct mapping *mapping) {
    struct recorded_module *module = find_open(table, mapping);
    if (module)
        return module;
    make_room_for_file(table);
    bool is_vdso = *mapping->path == '[';
    struct mapped_file file;
    bool is_open =
        is_vdso ? mapped_file_open_vdso(pid, mapping, &file) : mapped_file_open(pid, mapping, &file);
    if (is_open && file.is_elf && file.image.arch) {
        module = module_for_open_file(table, mapping, is_vdso ? MODULE_VDSO : MODULE_FILE, &file);
    } else {
        bool is_binary = is_open ? file.is_elf : mapping->build_id.size || !is_shared_memory(mapping->path);
        mapped_file_close(&file);
        if (!is_binary)
            return NULL;
        module = map_pointer(&table->by_identity, identity_of(mapping));
        if (!module || module->record.kind != MODULE_UNREADABLE)
            module = module_table_add(table, MODULE_UNREADABLE, mapping->path, mapping->build_id);
    }
    map_put_pointer(&table->by_identity, identity_of(mapping), module);
    return module;
}

static struct recorded_module *module_for_member(struct module_table *table, pid_t pid,
                                                 struct mapping mapping) {
    struct mapped_file file;
    make_room_for_file(table);
    AUTO_FREE char *path = mapped_file_open_member(pid, &mapping, &file);
    if (!path)
        return module_for_file(table, pid, &mapping);
    mapping.path = path;
    struct recorded_module *module = find_open(table, &mapping);
    if (module)
        mapped_file_close(&file);
    else
        module = module_for_open_file(table, &mapping, MODULE_FILE, &file);
    map_put_pointer(&table->by_identity, identity_of(&mapping), module);
    return module;
}

struct recorded_module *module_for_mapping(struct module_table *table, pid_t pid,
                                           const struct mapping *mapping) {
    static const char deleted[] = " (deleted)";
    bool is_file = *mapping->path == '/' && !starts_with(mapping->path, "//");
    if (!is_file && strcmp(mapping->path, "[vdso]") != 0)
        return NULL;
    AUTO_FREE char *path = copy_text_part(
        mapping->path, strlen(mapping->path) - (ends_with(mapping->path, deleted) ? strlen(deleted) : 0));
    struct mapping plain = *mapping;
    plain.path = path;
    return ends_with(path, ".apk") ? module_for_member(table, pid, plain)
                                   : module_for_file(table, pid, &plain);
}

static struct span live_code_at(void *source, uint64_t address) {
    struct generated_code *code = source;
    uint64_t offset = address - code->window_address;
    if (offset >= code->window_size || code->window_size - offset < MAX_INSTRUCTION_SIZE) {
        code->window_address = address;
        code->window_size = process_read(code->pid, address, code->window, sizeof code->window);
        offset = 0;
    }
    return span_from((struct span){code->window, code->window_size}, offset);
}

struct recorded_module *module_for_generated_code(struct module_table *table, pid_t pid,
                                                  const struct arch *arch) {
    AUTO_FREE char *map_path = format_text("/tmp/perf-%d.map", procfs_own_pid(pid));
    struct recorded_module *module = module_table_add(table, MODULE_GENERATED, map_path, (struct span){0});
    module->generated = NEW(struct generated_code);
    module->generated->pid = pid;
    module->record.modified_unix_ns = clock_ns(CLOCK_REALTIME);
    module->record.arch = arch->id;
    module->can_unwind = true;
    unwind_module_init_generated((struct code){arch, live_code_at, module->generated}, &module->unwinder);
    return module;
}

struct recorded_module *module_for_kernel(struct module_table *table) {
    AUTO_FREE char *boot = procfs_boot_id();
    return module_table_add(table, MODULE_KERNEL, "[kernel]",
                            (struct span){(const uint8_t *)boot, strlen(boot)});
}

uint64_t module_bias(const struct recorded_module *module, const struct mapping *mapping) {
    uint64_t difference = 0;
    if (module->generated)
        return 0;
    uint64_t offset = mapping->file_offset - module->file.image_offset;
    if (module->file.is_elf)
        elf_offset_to_address(&module->file.image, offset, mapping->size, &difference);
    return mapping->start - offset - difference;
}

void module_find_perf_map(struct recorded_module *module) {
    if (module->file.fd >= 0 || !module->record.id)
        return;
    /* The process may have a /tmp of its own, which can be reached only while it lives. */
    AUTO_FREE char *in_its_root = format_text("root%s", module->record.path);
    module->file.fd = procfs_open(module->generated->pid, in_its_root);
}

void module_table_tend(struct module_table *table) {
    module_table_bound_caches(table);
    ARRAY_EACH (each, table->all) {
        struct recorded_module *module = *each;
        if (module->generated && module->mapping_count) {
            module->generated->window_size = 0;
            module_find_perf_map(module);
        }
    }
}
