#include "symbols/symbolizer.h"

#include "base/clock.h"
#include "base/file.h"
#include "binary/pe_image.h"
#include "symbols/dwarf_places.h"
#include "symbols/pdb.h"
#include "symbols/pe_symbols.h"
#include "symbols/perf_map.h"
#include "symbols/python_names.h"
#include "symbols/unpack.h"

#include <sys/stat.h>
#include <unistd.h>

const char *module_display_name(const struct module_record *module) {
    return module->kind == MODULE_GENERATED ? "[generated]" : path_name(module->path);
}

PRINTF_LIKE(2, 3) static void set_problem(struct module_names *names, const char *format, ...) {
    AUTO_BUFFER problem = {0};
    va_list values;
    va_start(values, format);
    buffer_format_list(&problem, format, values);
    va_end(values);
    names->problem = strings_intern(&names->strings, buffer_text(&problem));
}

static int duplicate(int fd) {
    return fd < 0 ? -1 : dup(fd);
}

struct open_dwarf {
    struct buffer unpacked;
    Elf *elf;
    Dwarf *dwarf;
};

static bool open_dwarf(const struct elf_file *file, struct open_dwarf *opened) {
    elf_version(EV_CURRENT);
    if (!has_compressed_dwarf(file) && !file->image.is_pe)
        opened->elf = elf_begin(file->fd, ELF_C_READ_MMAP_PRIVATE, NULL);
    if (!opened->elf && unpack_dwarf(file, &opened->unpacked))
        opened->elf = elf_memory((char *)opened->unpacked.items, opened->unpacked.count);
    opened->dwarf = opened->elf ? dwarf_begin_elf(opened->elf, DWARF_C_READ, NULL) : NULL;
    return opened->dwarf;
}

static void close_dwarf(struct open_dwarf *opened) {
    dwarf_end(opened->dwarf);
    elf_end(opened->elf);
    buffer_deinit(&opened->unpacked);
}

static void name_from_dwarf(struct file_search *search, const struct elf_file *file, struct folding *folding,
                            struct module_names *names) {
    const struct code_namer *namer = folding->namer;
    struct span link = elf_file_section(file, ".gnu_debugaltlink");
    struct elf_file shared_file = {0};
    if (link.size && !find_shared_debug_file(search, file, link, &shared_file)) {
        struct cursor wanted = cursor_over(link);
        set_problem(names, "The debug info of %s needs %s, which is missing or of another build.",
                    namer->module_name, cursor_text(&wanted));
        return;
    }
    struct open_dwarf own = {0}, shared = {0};
    struct dwarf_outcome outcome = {.is_damaged = true};
    if (open_dwarf(file, &own) && (!link.size || open_dwarf(&shared_file, &shared))) {
        if (link.size)
            dwarf_setalt(own.dwarf, shared.dwarf);
        outcome = dwarf_find_places(own.dwarf, linker_may_fold(file), folding, names);
    }
    if (outcome.placed_count && !names->remedy)
        names->level = NAMES_LINES;
    if (outcome.is_damaged)
        set_problem(names,
                    "The debug info in %s is damaged, so lines may be missing or wrong. Build it again.",
                    file->path);
    else if (outcome.lacks_split_file)
        set_problem(names,
                    "A .dwo file of %s is missing or of another build, so inlined functions are counted as "
                    "their callers. "
                    "Keep the .dwo files where they were compiled.",
                    namer->module_name);
    close_dwarf(&own);
    close_dwarf(&shared);
    elf_file_close(&shared_file);
}

static void name_from_symbols(struct folding *folding, struct module_names *names) {
    ARRAY_EACH (named, names->addresses) {
        if (named->place)
            continue;
        uint32_t function = folded_function(folding, named->address, NULL, names);
        if (!function)
            function = code_namer_function(folding->namer, named->address, names);
        named->place = names_add_place(names, (struct place){function});
    }
}

static void open_binary(const struct naming_request *request, struct file_search *search,
                        struct elf_file *binary) {
    const char *path = request->module->path;
    bool is_whole = !request->held_is_partial;
    if (!(is_whole && request->image.size) &&
        ((is_whole && accept_binary(search, duplicate(request->held_fd), path, binary)) ||
         find_binary(search, binary)))
        return;
    if (request->image.size)
        elf_file_adopt(memory_file(request->image), path, binary);
    else if (!is_whole)
        elf_file_adopt(duplicate(request->held_fd), path, binary);
}

static void name_binary(const struct naming_request *request, struct module_names *names) {
    struct file_search search = {request->module, request->paths};
    struct elf_file binary = {0}, debug = {0}, mini = {0};
    open_binary(request, &search, &binary);
    if (!elf_file_has_dwarf(&binary) && !request->skips_dwarf)
        find_debug_file(&search, &binary, &debug);
    if (!elf_file_is_open(&debug))
        unpack_mini_debug_info(&binary, &mini);

    struct symbol_table symbols = {0};
    symbol_table_add(&symbols, &binary.image);
    symbol_table_add(&symbols, elf_file_is_open(&debug) ? &debug.image : &mini.image);
    struct arena texts = {0};
    if (binary.image.is_pe)
        add_pe_symbols(&symbols, elf_file_is_open(&debug) ? &debug.image : &binary.image, &texts);
    symbol_table_sort(&symbols);
    add_extension_functions(request->module->path, &binary.image, &symbols, &texts);
    names->level = symbols.is_full ? NAMES_SYMBOLS : elf_file_is_open(&binary) ? NAMES_EXPORTS : NAMES_NONE;

    struct code_namer namer;
    code_namer_init(module_display_name(request->module), &symbols,
                    elf_file_is_open(&binary) ? &binary.image : NULL, &namer);
    study_code(&namer, &request->study, names);
    struct folding folding = {&namer};
    const struct elf_file *with_dwarf = elf_file_has_dwarf(&binary) ? &binary : &debug;
    /* MinGW's own libraries bring DWARF into a program whose code is described by a PDB file. */
    bool has_pdb = binary.image.is_pe && *pe_debug_link(&binary.image).path;
    if (has_pdb && !request->skips_dwarf)
        pdb_find_places(&search, &binary, &namer, names);
    if (has_pdb && names->remedy && search.problem.count)
        set_problem(names, "%s", buffer_text(&search.problem));
    if (elf_file_has_dwarf(with_dwarf) && !request->skips_dwarf)
        name_from_dwarf(&search, with_dwarf, &folding, names);
    else if (binary.image.pe.is_cut && !request->held_is_partial)
        set_problem(names, "%s is cut short, so names may be missing. Copy or build it again.", binary.path);
    else if (search.problem.count && names->level < NAMES_LINES)
        set_problem(names, "%s", buffer_text(&search.problem));
    else if (names->level == NAMES_NONE)
        set_problem(names, "%s is gone, or cannot be read.", request->module->path);
    name_from_symbols(&folding, names);

    folding_deinit(&folding);
    code_namer_deinit(&namer);
    symbol_table_deinit(&symbols);
    arena_deinit(&texts);
    elf_file_close(&mini);
    elf_file_close(&debug);
    elf_file_close(&binary);
    buffer_deinit(&search.problem);
}

static void name_generated_code(const struct naming_request *request, struct module_names *names) {
    const char *path = request->module->path;
    AUTO_CLOSE int fd = request->held_fd >= 0             ? duplicate(request->held_fd)
                        : may_reach(request->paths, path) ? open_regular(path)
                                                          : -1;
    struct stat status;
    if (fd < 0 || fstat(fd, &status))
        return;
    /* File times come from a coarser clock, and some runtimes write the map only as they exit. */
    uint64_t modified = file_modified_ns(fd);
    if (modified + 50 * MILLISECOND < request->start_unix_ns ||
        modified > request->end_unix_ns + 10 * SECOND) {
        set_problem(names, "%s was written by another process with the same id, so it is not used.", path);
    } else if ((uint64_t)status.st_size > MAX_PERF_MAP_SIZE) {
        set_problem(names, "%s is over the limit of %zu MB, so it is not used.", path,
                    MAX_PERF_MAP_SIZE >> 20);
    } else {
        struct span map = map_file(fd);
        size_t unreadable_count = perf_map_find_places(map, names);
        unmap_file(&map);
        names->level = NAMES_SYMBOLS;
        if (unreadable_count)
            set_problem(names, "%s has lines that are not `START SIZE name`: %zu skipped.", path,
                        unreadable_count);
    }
}

void name_addresses(const struct naming_request *request, struct module_names *names) {
    const struct module_record *module = request->module;
    if (module->kind == MODULE_FILE || module->kind == MODULE_VDSO)
        name_binary(request, names);
    else if (module->kind == MODULE_PYTHON)
        name_python_places(request, names);
    else if (module->kind == MODULE_GENERATED)
        name_generated_code(request, names);
    else
        set_problem(
            names,
            "%s could not be read while the program ran: it was deleted too soon, or we may not read it.",
            module->path);

    AUTO_FREE char *unknown = module->kind == MODULE_GENERATED
                                  ? copy_text("[generated code]")
                                  : format_text("%s+?", module_display_name(module));
    ARRAY_EACH (named, names->addresses)
        if (!named->place)
            named->place = names_add_place(
                names, (struct place){names_add_function(names, unknown, NULL, FUNCTION_UNNAMED)});
}
