#include "symbols/dwarf_places.h"

#include "symbols/demangle.h"
#include "symbols/dwarf_names.h"

#include <dwarf.h>

enum { MAX_NESTING = 1000, FIRST_LIVE_ADDRESS = 2 }; /* linkers move discarded code to 0 or 1 */

/* A function's code, or an inlined copy of it. */
struct scope {
    uint32_t function; /* 0 if the DWARF gives no name */
    uint32_t inlined_at, depth;
    uint32_t as_declared; /* the function under its name in the DWARF */
    uint64_t entry;       /* of the outermost function */
};

struct search {
    struct code_namer *namer;
    struct module_names *names;
    struct scope *scopes;   /* the innermost so far, for each address */
    ARRAY(size_t) in_unit;  /* the addresses in the current unit, by index */
    struct map functions;   /* by the address of their abstract entry */
    uint64_t discarded_end; /* below this, the unit's lines are mixed with those of discarded code */
    struct folding *folding;
    struct definitions definitions;
    struct map unit_numbers;
    bool is_thorough;
    bool has_renamed; /* a function that inlined copies have named already */
    struct dwarf_outcome outcome;
};

typedef void address_visitor(struct search *search, size_t index, void *context);

/* Returns how many addresses without a place lie in the entry's ranges. */
static size_t each_address_in(struct search *search, Dwarf_Die *die, address_visitor *visit, void *context) {
    size_t count = 0;
    Dwarf_Addr base, start, end;
    for (ptrdiff_t next = 0; (next = dwarf_ranges(die, next, &base, &start, &end)) > 0;) {
        if (start < FIRST_LIVE_ADDRESS) {
            search->discarded_end = GREATER(search->discarded_end, end);
            continue;
        }
        const struct named_address *addresses = search->names->addresses.items;
        for (size_t i = ARRAY_COUNT_AT_MOST(search->names->addresses, start - 1);
             i < search->names->addresses.count && addresses[i].address < end; i++) {
            count += !addresses[i].place;
            if (visit && !addresses[i].place)
                visit(search, i, context);
        }
    }
    return count;
}

static void add_to_unit(struct search *search, size_t index, void *unused) {
    (void)unused;
    ARRAY_PUSH(search->in_unit, index);
}

static void set_scope(struct search *search, size_t index, void *scope) {
    search->scopes[index] = *(struct scope *)scope;
}

/* The same for all copies of a function. */
static uint64_t origin_key(Dwarf_Die *die) {
    Dwarf_Attribute attribute;
    Dwarf_Die origin = *die;
    dwarf_formref_die(dwarf_attr(die, DW_AT_abstract_origin, &attribute), &origin);
    return (uintptr_t)origin.addr;
}

static uint32_t name_function(struct search *search, Dwarf_Die *die, const char *name) {
    AUTO_FREE char *file = dwarf_function_file(search->definitions.dwarf, die, &search->unit_numbers);
    uint32_t function = names_add_function(search->names, name, file, 0);
    map_put_id(&search->functions, origin_key(die), function);
    return function;
}

static uint32_t function_of(struct search *search, Dwarf_Die *die) {
    uint32_t function = map_id(&search->functions, origin_key(die));
    AUTO_FREE char *name = function ? NULL : dwarf_function_name(die);
    return name ? name_function(search, die, name) : function;
}

/* Where the DWARF has no mangled name it may lack the scope, or spell different lambdas alike. */
static void prefer_mangled_symbol(struct search *search, Dwarf_Die *die, const struct symbol *symbol) {
    const char *declared = dwarf_symbol_name(die);
    if (!declared || is_mangled(declared) || !is_mangled(symbol->name))
        return;
    size_t other_count;
    const struct symbol *others = symbol_other_names(search->namer->symbols, symbol, &other_count);
    for (size_t i = 0; i < other_count; i++)
        if (!is_same_function(symbol->name, others[i].name))
            return;
    AUTO_FREE char *name = readable_name(symbol->name);
    uint32_t earlier = map_id(&search->functions, origin_key(die));
    search->has_renamed |= name_function(search, die, name) != earlier && earlier;
}

static struct scope outermost_scope(struct search *search, Dwarf_Die *die) {
    Dwarf_Addr base, start = 0, end;
    dwarf_ranges(die, 0, &base, &start, &end);
    const struct symbol *symbol = symbol_covering(search->namer->symbols, start);
    bool has_symbol = symbol && symbol->address == start;
    if (has_symbol)
        prefer_mangled_symbol(search, die, symbol);
    uint32_t declared = function_of(search, die);
    /* libc defines `malloc` as `__libc_malloc`, and the symbol has the name that its callers use. */
    bool is_internal =
        declared && *names_text(search->names, search->names->functions.items[declared - 1].name) == '_';
    bool has_public_alias = is_internal && has_symbol && symbol->is_global;
    return (struct scope){
        !declared || has_public_alias ? code_namer_function(search->namer, start, search->names) : declared,
        .as_declared = declared, .entry = start};
}

static struct scope inlined_scope(struct search *search, Dwarf_Die *die, struct scope outer) {
    uint32_t function = function_of(search, die);
    Dwarf_Attribute attribute;
    Dwarf_Word line = 0;
    int declared_line = 0;
    dwarf_formudata(dwarf_attr(die, DW_AT_call_line, &attribute), &line);
    dwarf_decl_line(die, &declared_line);
    /* GCC splits a function, and shows the part that it inlines back as a call from its own first line. */
    bool is_own_part = function == outer.as_declared && line == (Dwarf_Word)declared_line;
    if (!function || is_own_part || outer.depth >= MAX_INLINE_DEPTH)
        return outer;
    AUTO_FREE char *file = dwarf_file_path(dwarf_attr(die, DW_AT_call_file, &attribute));
    struct place call = {outer.function, strings_intern(&search->names->strings, file), (uint32_t)line,
                         outer.inlined_at};
    return (struct scope){function, names_add_place(search->names, call), outer.depth + 1, function,
                          outer.entry};
}

// NOLINTNEXTLINE(misc-no-recursion): MAX_NESTING bounds it
static void walk_children(struct search *search, Dwarf_Die *parent, struct scope outer, int nesting) {
    Dwarf_Die die;
    int status = nesting < MAX_NESTING ? dwarf_child(parent, &die) : 1;
    for (; !status; status = dwarf_siblingof(&die, &die)) {
        int tag = dwarf_tag(&die);
        bool is_code = tag == DW_TAG_subprogram || (tag == DW_TAG_inlined_subroutine && outer.function);
        if (is_code && each_address_in(search, &die, NULL, NULL)) {
            struct scope scope =
                tag == DW_TAG_subprogram ? outermost_scope(search, &die) : inlined_scope(search, &die, outer);
            each_address_in(search, &die, set_scope, &scope);
            walk_children(search, &die, scope, nesting + 1);
        } else if (tag == DW_TAG_namespace || tag == DW_TAG_module || tag == DW_TAG_lexical_block ||
                   search->is_thorough) {
            walk_children(search, &die, outer, nesting + 1);
        }
    }
    search->outcome.is_damaged |= status < 0;
}

static bool has_found_all_scopes(const struct search *search) {
    ARRAY_EACH (index, search->in_unit)
        if (!search->scopes[*index].function)
            return false;
    return true;
}

/* Most functions are at the top or in namespaces. Only lambdas and their kin need a walk through everything.
 */
static void find_scopes(struct search *search, Dwarf_Die *unit) {
    search->is_thorough = search->has_renamed = false;
    walk_children(search, unit, (struct scope){0}, 0);
    search->is_thorough = !has_found_all_scopes(search);
    if (search->is_thorough)
        walk_children(search, unit, (struct scope){0}, 0);
    if (search->has_renamed)
        walk_children(search, unit, (struct scope){0}, 0);
}

/* The function for code whose lines may be those of another one, or else 0. */
static uint32_t function_without_lines(struct search *search, uint64_t address, struct scope scope) {
    uint32_t folded = folded_function(search->folding, scope.function ? scope.entry : address,
                                      &search->definitions, search->names);
    if (folded || scope.function)
        return folded;
    const struct symbol *symbol = symbol_covering(search->namer->symbols, address);
    bool is_copy = symbol && is_defined_without_code(&search->definitions, symbol);
    return is_copy ? code_namer_function(search->namer, address, search->names) : 0;
}

static void place_address(struct search *search, Dwarf_Die *unit, size_t index) {
    struct named_address *named = &search->names->addresses.items[index];
    struct scope scope = search->scopes[index];
    uint32_t lineless = function_without_lines(search, named->address, scope);
    if (lineless) {
        named->place = names_add_place(search->names, (struct place){lineless});
        search->outcome.placed_count++;
        return;
    }
    Dwarf_Line *row = named->address >= search->discarded_end ? dwarf_getsrc_die(unit, named->address) : NULL;
    const char *path = row ? dwarf_linesrc(row, NULL, NULL) : NULL;
    int line = 0;
    if (!path && !scope.function)
        return;
    struct place place = {scope.function ? scope.function
                                         : code_namer_function(search->namer, named->address, search->names),
                          .inlined_at = scope.inlined_at};
    if (path && !dwarf_lineno(row, &line) && line > 0) {
        AUTO_FREE char *file = dwarf_path_in_unit(unit, path);
        place.file = strings_intern(&search->names->strings, file);
        place.line = (uint32_t)line;
    }
    named->place = names_add_place(search->names, place);
    search->outcome.placed_count++;
}

static void search_unit(struct search *search, Dwarf_CU *handle, Dwarf_Die *unit, bool is_skeleton) {
    search->in_unit.count = 0;
    search->discarded_end = 0;
    if (!each_address_in(search, unit, add_to_unit, NULL))
        return;
    Dwarf_Die entries = *unit;
    if (is_skeleton && (dwarf_cu_info(handle, NULL, NULL, NULL, &entries, NULL, NULL, NULL) || !entries.addr))
        search->outcome.lacks_split_file = true;
    else
        find_scopes(search, &entries);
    definitions_enter_unit(&search->definitions, unit, &entries);
    ARRAY_EACH (index, search->in_unit)
        place_address(search, unit, *index);
}

struct dwarf_outcome dwarf_find_places(Dwarf *dwarf, bool linker_may_fold, struct folding *folding,
                                       struct module_names *names) {
    struct search search = {folding->namer, names, NEW_ARRAY(struct scope, names->addresses.count),
                            .folding = folding, .definitions = {dwarf, linker_may_fold}};
    Dwarf_CU *handle = NULL;
    Dwarf_Die unit;
    uint8_t type;
    int status = 0;
    while (search.outcome.placed_count < names->addresses.count &&
           !(status = dwarf_get_units(dwarf, handle, &handle, NULL, &type, &unit, NULL)))
        if (type == DW_UT_compile || type == DW_UT_skeleton)
            search_unit(&search, handle, &unit, type == DW_UT_skeleton);
    search.outcome.is_damaged |= status < 0;
    free(search.scopes);
    ARRAY_FREE(search.in_unit);
    map_deinit(&search.functions);
    map_deinit(&search.unit_numbers);
    definitions_deinit(&search.definitions);
    return search.outcome;
}
