#include "record/windows/libraries.h"

#include "base/file.h"
#include "base/text.h"
#include "binary/pe_image.h"

#include <elf.h>
#include <psapi.h>

#define MOST_COPIED ((size_t)1 << 30)
enum { HEADERS_SIZE = 4096, RESTS_PER_CHECK = 400, MOST_NEW_IN_ONE_STACK = 64 };

/* What tells one build from another, and is the same in the file and in memory. */
static uint64_t stamp_of(const struct elf_image *image) {
    uint64_t hash = key_pair(image->pe.time_stamp, image->pe.memory_size);
    ARRAY_EACH (section, image->sections)
        hash = hash_bytes(hash, (uint64_t[]){section->address - image->pe.base, section->size},
                          2 * sizeof(uint64_t));
    return hash_bytes(hash, &image->pe.checksum, sizeof image->pe.checksum);
}

struct loaded_image {
    uint64_t base, size, stamp;
};

static bool read_headers(const struct member_process *process, uint64_t base, struct loaded_image *loaded) {
    uint8_t bytes[HEADERS_SIZE];
    struct elf_image image;
    if (!ReadProcessMemory(process->handle, (void *)base, bytes, sizeof bytes, NULL) ||
        !pe_image_init((struct span){bytes, sizeof bytes}, &image))
        return false;
    *loaded = (struct loaded_image){base, image.pe.memory_size, stamp_of(&image)};
    elf_image_deinit(&image);
    return true;
}

/* The kernel's name for it follows a renaming, and is there before the loader's. */
static char *find_path(const struct member_process *process, uint64_t base) {
    AUTO_FREE wchar_t *wide = NEW_ARRAY(wchar_t, LONGEST_PATH);
    GetMappedFileNameW(process->handle, (void *)base, wide, LONGEST_PATH - 1);
    AUTO_FREE char *native = narrow_text(wide), *global = format_text("\\\\?\\GLOBALROOT%s", native);
    char *path =
        *native ? realpath(starts_with(native, "\\??\\") ? native + strlen("\\??\\") : global, NULL) : NULL;
    if (path)
        return path;
    GetModuleFileNameExW(process->handle, (HMODULE)base, wide, LONGEST_PATH - 1);
    path = narrow_text(wide);
    path_use_slashes(path);
    return path;
}

/* Debug info comes last, and is left out. */
static bool copy_image(const char *path, uint64_t stamp, struct mapped_file *file) {
    AUTO_CLOSE int fd = open_regular(path);
    struct span whole = fd < 0 ? (struct span){0} : map_file(fd);
    struct elf_image image;
    size_t size = 0;
    if (pe_image_init(whole, &image) && image.arch && stamp_of(&image) == stamp)
        ARRAY_EACH (section, image.sections)
            if (section->flags & (SHF_ALLOC | SHF_EXECINSTR) && section->bytes.size)
                size = GREATER(size, section->file_offset + section->bytes.size);
    elf_image_deinit(&image);
    if (size)
        *file = (struct mapped_file){-1, .copy = copy_bytes(whole.bytes, size), .is_from_memory = true,
                                     .modified_unix_ns = file_modified_ns(fd)};
    unmap_file(&whole);
    return size && pe_image_init((struct span){file->copy, size}, &file->image);
}

static bool imports_debug_runtime(const struct elf_image *image) {
    enum { IMPORT_SIZE = 20, NAME_AT = 12 };
    for (struct cursor imports = cursor_over(pe_directory(image, PE_IMPORTS)); imports.left;) {
        struct cursor entry = cursor_at(cursor_take(&imports, IMPORT_SIZE), NAME_AT),
                      name = pe_cursor(image, cursor_u32(&entry));
        if (!strcasecmp(cursor_text(&name), "ucrtbased.dll"))
            return true;
    }
    return false;
}

static void note_debug_runtime(struct module_table *table, const struct recorded_module *module) {
    if (table->has_noted_debug_runtime || !imports_debug_runtime(&module->file.image))
        return;
    table->has_noted_debug_runtime = true;
    capture_write_note(
        table->writer, "debug-runtime",
        "%s is a Debug build: it uses the debug C library (/MDd), whose heap and containers check "
        "every use. Its times say little about Release. Profile Release, with /Zi and /DEBUG for names.",
        path_name(module->record.path));
}

static struct recorded_module *module_for_image(struct module_table *table, const char *path,
                                                uint64_t stamp) {
    uint64_t identity = hash_bytes(stamp, path, strlen(path));
    struct recorded_module *module = map_pointer(&table->by_identity, identity);
    if (module && (module->can_unwind || module->record.kind == MODULE_UNREADABLE))
        return module;
    struct mapped_file file = {-1};
    bool is_copied = copy_image(path, stamp, &file);
    module = module_table_add(table, is_copied ? MODULE_FILE : MODULE_UNREADABLE,
                              *path ? path : "[unknown library]",
                              is_copied ? elf_build_id(&file.image) : (struct span){0});
    map_put_pointer(&table->by_identity, identity, module);
    module->file = file;
    module->stamp = stamp;
    module->record.is_pe = true;
    module->record.arch = ARCH_X86_64;
    module->record.modified_unix_ns = file.modified_unix_ns;
    module->can_unwind = is_copied;
    if (is_copied) {
        unwind_module_init(&module->file.image, &module->unwinder);
        note_debug_runtime(table, module);
    }
    return module;
}

uint64_t module_bias(const struct recorded_module *module, const struct mapping *mapping) {
    return module->record.kind == MODULE_GENERATED ? 0 : mapping->start - module->file.image.pe.base;
}

static bool add_generated_code(struct recorder *recorder, struct process *process,
                               const MEMORY_BASIC_INFORMATION *area) {
    enum { EXECUTABLE = PAGE_EXECUTE | PAGE_EXECUTE_READ | PAGE_EXECUTE_READWRITE | PAGE_EXECUTE_WRITECOPY };
    if (!(area->Protect & EXECUTABLE))
        return false;
    if (!process->generated) {
        process->generated = module_table_add(&recorder->modules, MODULE_GENERATED, "", (struct span){0});
        process->generated->record.is_pe = true;
    }
    address_space_map(&process->regions, &(struct mapping){(uintptr_t)area->BaseAddress, area->RegionSize},
                      process->generated);
    return true;
}

static bool add_library_at(struct recorder *recorder, struct member_process *process, uint64_t address) {
    MEMORY_BASIC_INFORMATION area;
    struct loaded_image loaded;
    if (!address || !VirtualQueryEx(process->handle, (void *)address, &area, sizeof area) ||
        area.State != MEM_COMMIT)
        return false;
    if (area.Type != MEM_IMAGE)
        return add_generated_code(recorder, &process->shared, &area);
    if (!read_headers(process, (uintptr_t)area.AllocationBase, &loaded) ||
        address - loaded.base >= loaded.size)
        return false;
    AUTO_FREE char *path = find_path(process, loaded.base);
    struct recorded_module *module = module_for_image(&recorder->modules, path, loaded.stamp);
    const struct mapping mapping = {loaded.base, loaded.size};
    address_space_map(&process->shared.regions, &mapping, module);
    if (recorder->tasks.on_module)
        recorder->tasks.on_module(recorder->tasks.module_context, process->shared.pid, module,
                                  module_bias(module, &mapping));
    return true;
}

static bool stays_loaded(const struct recorded_module *module) {
    const char *name = path_name(module->record.path);
    return (module->can_unwind && !module->file.image.pe.is_library) || !strcasecmp(name, "ntdll.dll") ||
           !strcasecmp(name, "kernel32.dll") || !strcasecmp(name, "kernelbase.dll");
}

static bool is_still_there(struct member_process *process, const struct code_region *region) {
    const struct recorded_module *module = region->owner;
    uint64_t began_ns = now_ns();
    if (began_ns < (uintptr_t)map_pointer(&process->trusted_until_ns, region->start))
        return true;
    MEMORY_BASIC_INFORMATION area;
    struct loaded_image loaded;
    bool is_there = module->record.kind == MODULE_GENERATED
                        ? VirtualQueryEx(process->handle, (void *)region->start, &area, sizeof area) &&
                              area.State == MEM_COMMIT && area.Type != MEM_IMAGE
                        : stays_loaded(module) ||
                              (read_headers(process, region->bias + module->file.image.pe.base, &loaded) &&
                               loaded.stamp == module->stamp);
    uint64_t rest_ns = LESSER(RESTS_PER_CHECK * (now_ns() - began_ns), 20 * MILLISECOND);
    map_put_pointer(&process->trusted_until_ns, region->start, (void *)(began_ns + (is_there ? rest_ns : 0)));
    return is_there || has_ended(process->handle);
}

static bool drop_stale_library(struct member_process *process, const struct unwound_stack *stack) {
    const struct code_region *checked = NULL;
    ARRAY_EACH (frame, stack->frames) {
        if (frame->region && frame->region != checked && !is_still_there(process, frame->region)) {
            address_space_remove(&process->shared.regions, frame->region);
            return true;
        }
        checked = frame->region;
    }
    return false;
}

void unwind_among_libraries(struct recorder *recorder, struct member_process *process,
                            struct unwind_start start) {
    struct unwound_stack *unwound = &recorder->unwound;
    start.regions = &process->shared.regions;
    /* Windows' own rules leave nothing to guess, and a guess could hide a library that is not yet known. */
    start.banned_repairs = REPAIR_FRAME_POINTER | REPAIR_SCAN;
    unwind(&start, unwound);
    for (int round = 0; round < MOST_NEW_IN_ONE_STACK &&
                        (drop_stale_library(process, unwound) ||
                         add_library_at(recorder, process, unplaced_address(&start, unwound)));
         round++)
        unwind(&start, unwound);
}

void libraries_tend(struct module_table *table) {
    module_table_bound_caches(table);
    size_t size = 0;
    for (size_t i = table->all.count; i--;) {
        struct recorded_module *module = table->all.items[i];
        size += module->mapping_count ? 0 : module->file.image.file.size;
        if (size > MOST_COPIED && !module->mapping_count)
            module_release(module);
    }
}
