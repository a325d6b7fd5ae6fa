#include "symbols/windows/pdb_places.h"

#include "base/file.h"
#include "symbols/demangle.h"
#include "unwind/pdata.h"

enum {
    TAG_FUNCTION = 5,
    TAG_PUBLIC = 10,
    HIDDEN_LINE = 0xf00f00
}; /* lines from there on are marks for debuggers */

struct rival_names {
    char *first, *second;
    bool has_more;
};

/* The linker folds functions whose code is the same. Their own names and their public ones are spelled
 * differently, and so are not compared with each other. */
struct rivals {
    struct rival_names by_kind[2];
};

struct reader {
    const struct dbghelp *dbghelp;
    HANDLE session;
    struct code_namer *namer;
    struct module_names *names;
    SYMBOL_INFOW *symbol;
    struct map rivals;   /* by a function's start */
    bool leaves_publics; /* to the DWARF and the COFF symbols that MinGW's libraries bring along */
};

static SYMBOL_INFOW *blank_symbol(const struct reader *reader) {
    *reader->symbol = (SYMBOL_INFOW){sizeof *reader->symbol, .MaxNameLen = MAX_NAME_LENGTH};
    return reader->symbol;
}

static char *name_of(const SYMBOL_INFOW *symbol) {
    AUTO_FREE char *name = narrow_text(symbol->Name);
    return is_mangled(name) ? readable_name(name) : shortened_msvc_name(name);
}

/* A public symbol has no size of its own, and DbgHelp gives the nearest one, however far that is. */
static bool find_function(const struct reader *reader, uint64_t address) {
    const SYMBOL_INFOW *symbol = reader->symbol;
    DWORD64 offset;
    if (reader->dbghelp->SymFromAddrW(reader->session, address, &offset, blank_symbol(reader)) &&
        symbol->Tag == TAG_FUNCTION && address - symbol->Address < symbol->Size)
        return true;
    struct pdata_function function;
    uint64_t end;
    if (!pdata_find(reader->namer->image, address, &function) &&
        !code_namer_extent(reader->namer, address, &function.entry, &end))
        return false;
    return reader->dbghelp->SymFromAddrW(reader->session, function.entry, &offset, blank_symbol(reader)) &&
           symbol->Address == function.entry && (symbol->Tag == TAG_FUNCTION || symbol->Tag == TAG_PUBLIC);
}

static BOOL CALLBACK on_symbol(SYMBOL_INFOW *symbol, ULONG size, void *context) {
    (void)size;
    struct rivals *rivals = map_pointer(&((struct reader *)context)->rivals, symbol->Address);
    if (!rivals || (symbol->Tag != TAG_FUNCTION && symbol->Tag != TAG_PUBLIC))
        return TRUE;
    AUTO_FREE char *name = name_of(symbol);
    if (!strcmp(name, "EntryPoint")) /* DbgHelp makes that one up */
        return TRUE;
    struct rival_names *same_kind = &rivals->by_kind[symbol->Tag == TAG_PUBLIC];
    if (same_kind->first && !strcmp(name, same_kind->first))
        return TRUE;
    if (!same_kind->first)
        same_kind->first = copy_text(name);
    else if (!same_kind->second)
        same_kind->second = copy_text(name);
    else
        same_kind->has_more |= strcmp(name, same_kind->second) != 0;
    return TRUE;
}

static void find_rivals(struct reader *reader) {
    ARRAY_EACH (named, reader->names->addresses)
        if (!named->place && find_function(reader, named->address) &&
            !map_pointer(&reader->rivals, reader->symbol->Address))
            map_put_pointer(&reader->rivals, reader->symbol->Address, NEW(struct rivals));
    reader->dbghelp->SymEnumSymbolsW(reader->session, reader->namer->image->pe.base, L"*", on_symbol, reader);
}

/* Of the symbol that was just found. NULL unless it is folded. */
static char *folded_name(const struct reader *reader) {
    const struct rivals *rivals = map_pointer(&reader->rivals, reader->symbol->Address);
    for (size_t kind = 0; rivals && kind < COUNT_OF(rivals->by_kind); kind++) {
        const struct rival_names *found = &rivals->by_kind[kind];
        if (found->second)
            return strcmp(found->first, found->second) < 0
                       ? either_name(found->first, found->second, found->has_more)
                       : either_name(found->second, found->first, found->has_more);
    }
    return NULL;
}

static uint32_t add_place(const struct reader *reader, const char *name, const IMAGEHLP_LINEW64 *line,
                          uint32_t inlined_at) {
    struct module_names *names = reader->names;
    AUTO_FREE char *written = line && line->FileName ? narrow_text(line->FileName) : NULL;
    if (written)
        path_use_slashes(written);
    AUTO_FREE char *file = written ? path_resolve(NULL, written) : NULL;
    names->level = GREATER(names->level, file ? NAMES_LINES : NAMES_SYMBOLS);
    return names_add_place(
        names, (struct place){names_add_function(names, name, file, 0), strings_intern(&names->strings, file),
                              file && line->LineNumber < HIDDEN_LINE ? line->LineNumber : 0, inlined_at});
}

/* Contexts count from the innermost outwards. */
static uint32_t add_inlined(const struct reader *reader, uint64_t address, DWORD context, DWORD depth,
                            uint32_t place) {
    const struct dbghelp *dbghelp = reader->dbghelp;
    for (DWORD level = depth; level-- && depth - level <= MAX_INLINE_DEPTH;) {
        IMAGEHLP_LINEW64 line = {sizeof line};
        if (!dbghelp->SymFromInlineContextW(reader->session, address, context + level, &(DWORD64){0},
                                            blank_symbol(reader)))
            break;
        AUTO_FREE char *name = name_of(reader->symbol);
        bool has_line = dbghelp->SymGetLineFromInlineContextW(reader->session, address, context + level, 0,
                                                              &(DWORD){0}, &line);
        place = add_place(reader, name, has_line ? &line : NULL, place);
    }
    return place;
}

static uint32_t place_of(const struct reader *reader, uint64_t address) {
    const struct dbghelp *dbghelp = reader->dbghelp;
    if (!find_function(reader, address))
        return 0;
    AUTO_FREE char *folded = folded_name(reader), *name = name_of(reader->symbol);
    if (reader->symbol->Tag != TAG_FUNCTION && reader->leaves_publics)
        return 0;
    if (folded || reader->symbol->Tag != TAG_FUNCTION)
        return add_place(reader, folded ? folded : name, NULL, 0);
    DWORD depth = dbghelp->SymAddrIncludeInlineTrace
                      ? dbghelp->SymAddrIncludeInlineTrace(reader->session, address)
                      : 0,
          context = 0;
    if (depth &&
        !dbghelp->SymQueryInlineTrace(reader->session, address, 0, address, address, &context, &(DWORD){0}))
        depth = 0;
    IMAGEHLP_LINEW64 line = {sizeof line};
    bool has_line = dbghelp->SymGetLineFromAddrW64(reader->session, address, &(DWORD){0}, &line);
    return add_inlined(reader, address, context, depth, add_place(reader, name, has_line ? &line : NULL, 0));
}

void find_places_in_pdb(const struct dbghelp *dbghelp, HANDLE session, struct code_namer *namer,
                        struct module_names *names) {
    AUTO_FREE SYMBOL_INFOW *symbol = allocate_zeroed(1, sizeof *symbol + MAX_NAME_LENGTH * sizeof(wchar_t));
    struct reader reader = {
        dbghelp,
        session,
        namer,
        names,
        symbol,
        .leaves_publics = namer->image->pe.symbols.size && elf_section_named(namer->image, ".debug_info")};
    find_rivals(&reader);
    ARRAY_EACH (named, names->addresses)
        named->place = named->place ? named->place : place_of(&reader, named->address);
    struct rivals *rivals;
    for (size_t position = 0; (rivals = map_next_pointer(&reader.rivals, &position)); free(rivals)) {
        for (size_t kind = 0; kind < COUNT_OF(rivals->by_kind); kind++) {
            free(rivals->by_kind[kind].first);
            free(rivals->by_kind[kind].second);
        }
    }
    map_deinit(&reader.rivals);
}
