#include "symbols/dwarf_places.h"

#include "symbols/dwarf_names.h"

#include <dwarf.h>

enum { MAX_NESTING = 1000, FIRST_LIVE_ADDRESS = 2 }; /* linkers move discarded code to 0 or 1 */

/* A function's code, or an inlined copy of it. */
struct scope {
    uint32_t function; /* 0 if the DWARF gives no name */
    uint32_t inlined_at, depth;
    uint32_t as_declared; /* the function under its name in the DWARF */
};

struct search {
    struct code_namer *namer;
    struct module_names *names;
    struct scope *scopes;   /* the innermost so far, for each address */
    ARRAY(size_t) in_unit;  /* the addresses in the current unit, by index */
    struct map functions;   /* by the address of their abstract entry */
    uint64_t discarded_end; /* below this, the unit's lines are mixed with those of discarded code */
    bool is_thorough;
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

static uint32_t function_of(struct search *search, Dwarf_Die *die) {
    Dwarf_Attribute attribute;
    Dwarf_Die origin = *die;
    dwarf_formref_die(dwarf_attr(die, DW_AT_abstract_origin, &attribute), &origin);
    uint32_t function = map_id(&search->functions, (uintptr_t)origin.addr);
    AUTO_FREE char *name = function ? NULL : dwarf_function_name(die);
    if (!name)
        return function;
    bool is_public = dwarf_hasattr_integrate(die, DW_AT_external);
    AUTO_FREE char *file =
        is_public ? NULL : dwarf_file_path(dwarf_attr_integrate(die, DW_AT_decl_file, &attribute));
    function = names_add_function(search->names, name, file, 0);
    map_put_id(&search->functions, (uintptr_t)origin.addr, function);
    return function;
}

/* libc defines `malloc` as `__libc_malloc`, and the symbol has the name that its callers use. */
static uint32_t outermost_function(struct search *search, Dwarf_Die *die) {
    uint32_t function = function_of(search, die);
    Dwarf_Addr base, start, end;
    if (dwarf_ranges(die, 0, &base, &start, &end) <= 0)
        return function;
    const struct symbol *symbol = symbol_covering(search->namer->symbols, start);
    bool is_internal =
        function && *names_text(search->names, search->names->functions.items[function - 1].name) == '_';
    bool has_public_alias = is_internal && symbol && symbol->is_global && symbol->address == start;
    return !function || has_public_alias ? code_namer_function(search->namer, start, search->names)
                                         : function;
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
    return (struct scope){function, names_add_place(search->names, call), outer.depth + 1, function};
}

// NOLINTNEXTLINE(misc-no-recursion): MAX_NESTING bounds it
static void walk_children(struct search *search, Dwarf_Die *parent, struct scope outer, int nesting) {
    Dwarf_Die die;
    int status = nesting < MAX_NESTING ? dwarf_child(parent, &die) : 1;
    for (; !status; status = dwarf_siblingof(&die, &die)) {
        int tag = dwarf_tag(&die);
        bool is_code = tag == DW_TAG_subprogram || (tag == DW_TAG_inlined_subroutine && outer.function);
        if (is_code && each_address_in(search, &die, NULL, NULL)) {
            struct scope scope = tag == DW_TAG_subprogram
                                     ? (struct scope){outermost_function(search, &die),
                                                      .as_declared = function_of(search, &die)}
                                     : inlined_scope(search, &die, outer);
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
    search->is_thorough = false;
    walk_children(search, unit, (struct scope){0}, 0);
    search->is_thorough = true;
    if (!has_found_all_scopes(search))
        walk_children(search, unit, (struct scope){0}, 0);
}

static void place_address(struct search *search, Dwarf_Die *unit, size_t index) {
    struct named_address *named = &search->names->addresses.items[index];
    struct scope scope = search->scopes[index];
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
    ARRAY_EACH (index, search->in_unit)
        place_address(search, unit, *index);
}

struct dwarf_outcome dwarf_find_places(Dwarf *dwarf, struct code_namer *namer, struct module_names *names) {
    struct search search = {namer, names, NEW_ARRAY(struct scope, names->addresses.count)};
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
    return search.outcome;
}
