#include "symbols/locate.h"

#include "base/checksum.h"
#include "base/file.h"
#include "base/text.h"
#include "binary/archive.h"
#include "symbols/debuginfod.h"
#include "symbols/pdb.h"

#include <unistd.h>

#define SYSTEM_DEBUG_FOLDER "/usr/lib/debug"

struct wanted {
    struct file_search *search;
    struct span build_id;
    uint64_t fingerprint;
    const char *link_name; /* from .gnu_debuglink, or "" */
    uint32_t link_checksum;
    bool is_debug_file, is_shared_dwarf;
    struct elf_file *found;
};

static bool is_same_build(const struct wanted *wanted, const struct elf_image *image) {
    if (wanted->build_id.size)
        return span_equal(elf_build_id(image), wanted->build_id);
    return !wanted->fingerprint || elf_code_fingerprint(image) == wanted->fingerprint ||
           (*wanted->link_name && checksum_update(0, image->file) == wanted->link_checksum);
}

static bool has_wanted_parts(const struct wanted *wanted, const struct elf_file *file) {
    if (wanted->is_shared_dwarf)
        return true;
    if (wanted->is_debug_file)
        return elf_file_has_dwarf(file) || elf_file_section(file, ".symtab").size;
    return elf_file_section(file, ".text").size || !file->image.sections.count ||
           (file->image.is_pe && !elf_section_named(&file->image, ".text"));
}

static bool try_descriptor(const struct wanted *wanted, int fd, const char *path) {
    if (!elf_file_adopt(fd, path, wanted->found))
        return false;
    bool is_same = is_same_build(wanted, &wanted->found->image);
    if (is_same && has_wanted_parts(wanted, wanted->found))
        return true;
    if (!is_same && !wanted->search->problem.count)
        buffer_format(&wanted->search->problem,
                      "%s is of another build than the one that ran, so it is not used.", path);
    elf_file_close(wanted->found);
    return false;
}

PRINTF_LIKE(2, 3) static bool try_path(const struct wanted *wanted, const char *format, ...) {
    AUTO_BUFFER path = {0};
    va_list values;
    va_start(values, format);
    buffer_format_list(&path, format, values);
    va_end(values);
    return try_descriptor(wanted, open_file_or_member(buffer_text(&path)), buffer_text(&path));
}

static char *build_id_path(const char *root, const char *folder, struct span build_id, const char *suffix) {
    AUTO_FREE char *hex = text_hex(build_id);
    return format_text("%s%s/.build-id/%.2s/%s%s", root, folder, hex, build_id.size ? hex + 2 : "", suffix);
}

static bool try_build_id(const struct wanted *wanted, const char *root, const char *folder) {
    AUTO_FREE char *path =
        build_id_path(root, folder, wanted->build_id, wanted->is_debug_file ? ".debug" : "");
    return wanted->build_id.size && try_path(wanted, "%s", path);
}

static bool has_wanted_name(const struct wanted *wanted, const char *name) {
    const char *module_name = path_name(wanted->search->module->path);
    if (!strcmp(name, wanted->link_name))
        return true;
    size_t length = strlen(module_name);
    return !wanted->is_shared_dwarf &&
           !(wanted->search->module->is_pe ? strncasecmp : strncmp)(name, module_name, length) &&
           strchr(".", name[length]);
}

static bool try_if_named(const void *wanted, const char *path) {
    return has_wanted_name(wanted, path_name(path)) && try_path(wanted, "%s", path);
}

/* Looks everywhere below `folder` for the module's name, with or without a suffix such as ".debug". */
static bool try_tree(const struct wanted *wanted, const char *folder) {
    return try_path(wanted, "%s", folder) || find_in_tree(folder, MAX_SEARCHED_ENTRIES, try_if_named, wanted);
}

static bool try_symbol_folders(const struct wanted *wanted) {
    ARRAY_EACH (folder, wanted->search->paths->symbol_folders)
        if (try_build_id(wanted, *folder, "") || try_build_id(wanted, *folder, SYSTEM_DEBUG_FOLDER) ||
            try_tree(wanted, *folder))
            return true;
    return false;
}

static struct wanted wanted_module(struct file_search *search, struct elf_file *found) {
    return (struct wanted){search, search->module->build_id, search->module->fingerprint, "", .found = found};
}

bool accept_binary(struct file_search *search, int fd, const char *path, struct elf_file *binary) {
    struct wanted wanted = wanted_module(search, binary);
    return try_descriptor(&wanted, fd, path);
}

static bool try_perf_cache(const struct wanted *wanted) {
    const char *cache = wanted->search->paths->perf_cache;
    if (!cache || !wanted->build_id.size)
        return false;
    AUTO_FREE char *entry = build_id_path(cache, "", wanted->build_id, "");
    return try_path(wanted, "%s/elf", entry) || try_path(wanted, "%s/vdso", entry);
}

bool find_binary(struct file_search *search, struct elf_file *binary) {
    struct wanted wanted = wanted_module(search, binary);
    const char *sysroot = search->paths->sysroot, *path = search->module->path;
    return (sysroot && try_path(&wanted, "%s%s", sysroot, path)) || try_symbol_folders(&wanted) ||
           (may_reach(search->paths, path) && try_path(&wanted, "%s", path)) || try_perf_cache(&wanted);
}

static bool try_system(const struct wanted *wanted, const char *root) {
    AUTO_FREE char *folder = path_folder(wanted->search->module->path);
    const char *link = wanted->link_name;
    if (try_build_id(wanted, root, SYSTEM_DEBUG_FOLDER))
        return true;
    return *link && may_reach(wanted->search->paths, folder) &&
           (try_path(wanted, "%s%s/%s", root, folder, link) ||
            try_path(wanted, "%s%s/.debug/%s", root, folder, link) ||
            try_path(wanted, "%s" SYSTEM_DEBUG_FOLDER "%s/%s", root, folder, link));
}

static bool try_everywhere(const struct wanted *wanted) {
    struct file_search *search = wanted->search;
    const char *sysroot = search->paths->sysroot;
    if (try_symbol_folders(wanted) || (sysroot && try_system(wanted, sysroot)) || try_system(wanted, ""))
        return true;
    if (search->stays_local || search->module->is_pe)
        return false;
    bool is_missing_library = false;
    int fd = debuginfod_fetch(wanted->build_id, &is_missing_library);
    if (is_missing_library && !search->problem.count)
        buffer_append(&search->problem, "DEBUGINFOD_URLS is set, but libdebuginfod is not installed.");
    return try_descriptor(wanted, fd, "the file from debuginfod");
}

bool find_debug_file(struct file_search *search, const struct elf_file *binary, struct elf_file *debug) {
    struct wanted wanted = wanted_module(search, debug);
    struct span link = elf_file_section(binary, ".gnu_debuglink");
    struct cursor name = cursor_over(link), checksum = cursor_at(link, link.size - sizeof(uint32_t));
    wanted.link_name = path_name(cursor_text(&name));
    wanted.link_checksum = cursor_u32(&checksum);
    wanted.is_debug_file = true;
    return try_everywhere(&wanted);
}

bool find_shared_debug_file(struct file_search *search, const struct elf_file *debug, struct span link,
                            struct elf_file *shared) {
    struct cursor cursor = cursor_over(link);
    const char *named = cursor_text(&cursor), *sysroot = search->paths->sysroot;
    struct wanted wanted = {search,
                            cursor_rest(&cursor),
                            .link_name = path_name(named),
                            .is_debug_file = true,
                            .is_shared_dwarf = true,
                            .found = shared};
    AUTO_FREE char *real_path = realpath(debug->path, NULL);
    AUTO_FREE char *folder = path_folder(real_path ? real_path : debug->path);
    AUTO_FREE char *path = path_resolve(folder, named);
    return wanted.build_id.size &&
           ((sysroot && try_path(&wanted, "%s%s", sysroot, path)) ||
            (may_reach(search->paths, path) && try_path(&wanted, "%s", path)) || try_everywhere(&wanted));
}

bool may_find_debug_file(const struct module_record *module, const struct search_paths *paths) {
    AUTO_FREE char *installed = build_id_path("", SYSTEM_DEBUG_FOLDER, module->build_id, ".debug");
    return paths->symbol_folders.count || paths->sysroot || debuginfod_is_configured() ||
           (module->is_pe ? pdb_may_be_found(module) : !access(installed, R_OK));
}
