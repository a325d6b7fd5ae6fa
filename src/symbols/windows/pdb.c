/* Finds a module's PDB file, and has DbgHelp load it. */
#include "symbols/pdb.h"

#include "base/file.h"
#include "base/text.h"
#include "binary/pdb_identity.h"
#include "binary/pe_image.h"
#include "symbols/demangle.h"
#include "symbols/windows/pdb_places.h"

struct wanted_pdb {
    struct file_search *search;
    const char *name;
    char **found;
};

static bool try_pdb(const struct wanted_pdb *wanted, const char *path) {
    AUTO_CLOSE int fd = open_regular(path);
    if (fd < 0)
        return false;
    struct span file = map_file(fd);
    enum pdb_match match = pdb_compare(file, wanted->search->module->build_id);
    unmap_file(&file);
    if (match != PDB_MATCHES && !wanted->search->problem.count)
        buffer_format(&wanted->search->problem, "%s is %s, so it is not used.", path,
                      match == PDB_DAMAGED ? "damaged or cut short"
                                           : "of another build than the one that ran");
    if (match == PDB_MATCHES && wanted->found)
        *wanted->found = realpath(path, NULL);
    return match == PDB_MATCHES;
}

static bool try_if_named(const void *context, const char *path) {
    const struct wanted_pdb *wanted = context;
    return !strcasecmp(path_name(path), wanted->name) && try_pdb(wanted, path);
}

/* NULL if none matches. */
static char *find_nearby(struct file_search *search, const char *linked_path, const char *binary_path) {
    char *found = NULL;
    const struct wanted_pdb wanted = {search, path_name(linked_path), &found};
    ARRAY_EACH (folder, search->paths->symbol_folders)
        if (try_if_named(&wanted, *folder) ||
            find_in_tree(*folder, MAX_SEARCHED_ENTRIES, try_if_named, &wanted))
            return found;
    AUTO_FREE char *folder = path_folder(binary_path), *beside = format_text("%s/%s", folder, wanted.name);
    if (!(may_reach(search->paths, beside) && try_pdb(&wanted, beside)) && path_has_drive(linked_path))
        try_pdb(&wanted, linked_path);
    return found;
}

static char *configured_path(void) {
    const char *first = getenv("_NT_SYMBOL_PATH"), *second = getenv("_NT_ALT_SYMBOL_PATH");
    return format_text("%s%s%s", first ? first : "", first && second ? ";" : "", second ? second : "");
}

bool pdb_may_be_found(const struct module_record *module) {
    AUTO_FREE char *configured = configured_path();
    return module->build_id.size && *configured;
}

static wchar_t *native_path(const char *path) {
    wchar_t *wide = wide_text(path);
    for (wchar_t *slash = wide; (slash = wcschr(slash, '/'));)
        *slash = '\\';
    return wide;
}

/* Versions of DbgHelp differ in what they put up with, so the file that it chose is checked again. */
static bool has_loaded_match(const struct dbghelp *dbghelp, HANDLE session, uint64_t base,
                             struct file_search *search) {
    IMAGEHLP_MODULEW64 loaded = {sizeof loaded};
    bool is_known = dbghelp->SymGetModuleInfoW64(session, base, &loaded);
    loaded.SizeOfStruct = sizeof loaded - 8; /* as it was in Windows 7 */
    is_known = is_known || dbghelp->SymGetModuleInfoW64(session, base, &loaded);
    if (!is_known || (loaded.SymType != SymPdb && loaded.SymType != SymDia) || loaded.PdbUnmatched)
        return false;
    AUTO_FREE char *path = narrow_text(loaded.LoadedPdbName);
    AUTO_CLOSE int fd = open_regular(path);
    return fd < 0 || try_pdb(&(struct wanted_pdb){search}, path);
}

static bool read_pdb(const wchar_t *search_path, struct file_search *search, const struct elf_file *binary,
                     struct code_namer *namer, struct module_names *names) {
    static uintptr_t session_count; /* one that crashed is never cleaned up */
    const struct dbghelp *dbghelp = dbghelp_take();
    if (!dbghelp) {
        buffer_append(&search->problem,
                      " dbghelp.dll, which reads PDB files, is missing or is busy with another.");
        return false;
    }
    HANDLE session = (HANDLE)(0x77730000 + 4 * ++session_count);
    dbghelp->SymSetOptions(SYMOPT_LOAD_LINES | SYMOPT_EXACT_SYMBOLS | SYMOPT_FAIL_CRITICAL_ERRORS |
                           SYMOPT_NO_PROMPTS | SYMOPT_IGNORE_CVREC | SYMOPT_NO_UNQUALIFIED_LOADS);
    AUTO_FREE wchar_t *path = native_path(binary->path);
    const struct pe_headers *headers = &binary->image.pe;
    bool is_read =
        dbghelp->SymInitializeW(session, search_path, FALSE) &&
        dbghelp->SymLoadModuleExW(session, NULL, path, NULL, headers->base, headers->memory_size, NULL, 0) &&
        has_loaded_match(dbghelp, session, headers->base, search);
    if (is_read)
        find_places_in_pdb(dbghelp, session, namer, names);
    dbghelp->SymCleanup(session);
    dbghelp_release();
    return is_read;
}

static char *remedy_for(const struct module_record *module, const char *name) {
    if (strcasestr(module->path, "/windows/system32/") || strcasestr(module->path, "/windows/winsxs/"))
        return copy_text(
            "Set _NT_SYMBOL_PATH to a symbol server, and put dbghelp.dll and symsrv.dll from the Debugging "
            "Tools beside whyslow.exe.");
    return format_text("Put the %s of this very build beside it, or give its folder with --symbols DIR or in "
                       "_NT_SYMBOL_PATH.",
                       name);
}

void pdb_find_places(struct file_search *search, const struct elf_file *binary, struct code_namer *namer,
                     struct module_names *names) {
    AUTO_FREE char *linked_path = copy_text(pe_debug_link(&binary->image).path);
    path_use_slashes(linked_path);
    AUTO_FREE char *found = find_nearby(search, linked_path, binary->path),
                   *folder = found ? path_folder(found) : NULL, *configured = configured_path();
    AUTO_FREE wchar_t *search_path = folder ? native_path(folder) : wide_text(configured);
    if (*search_path && namer->image && read_pdb(search_path, search, binary, namer, names)) {
        search->problem.count = 0;
        return;
    }
    if (found && !search->problem.count)
        buffer_format(&search->problem, "DbgHelp could not read %s, or %s has changed since it ran.", found,
                      binary->path);
    AUTO_FREE char *remedy = remedy_for(search->module, path_name(linked_path));
    names->remedy = strings_intern(&names->strings, remedy);
}

char *undecorate_msvc_name(const char *symbol) {
    const struct dbghelp *dbghelp = dbghelp_take();
    if (!dbghelp)
        return NULL;
    char name[MAX_NAME_LENGTH + 1] = "";
    DWORD length = dbghelp->UnDecorateSymbolName(symbol, name, MAX_NAME_LENGTH, UNDNAME_NAME_ONLY);
    dbghelp_release();
    return length && *name != '?' ? copy_text(name) : NULL;
}
