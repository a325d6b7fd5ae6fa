#include "symbols/dwarf_definitions.h"

#include "base/text.h"
#include "symbols/dwarf_names.h"

#include <dwarf.h>

enum { MAX_NESTING = 64 };
enum fact { DEFINED = 1, HAS_CODE = 2 };

/* A header's `extern inline` stands in for a function elsewhere, which may well be an alias. */
static bool is_stand_in(Dwarf_Die *function) {
    Dwarf_Attribute attribute;
    Dwarf_Word inlining = DW_INL_not_inlined;
    dwarf_formudata(dwarf_attr(function, DW_AT_inline, &attribute), &inlining);
    return inlining >= DW_INL_declared_not_inlined && dwarf_hasattr(function, DW_AT_external);
}

static void add_function(struct map *facts, Dwarf_Die *function) {
    if (dwarf_hasattr(function, DW_AT_declaration) || is_stand_in(function))
        return;
    const char *symbol = dwarf_symbol_name(function);
    if (!symbol)
        return;
    bool has_code = dwarf_hasattr(function, DW_AT_low_pc) || dwarf_hasattr(function, DW_AT_ranges) ||
                    dwarf_hasattr(function, DW_AT_inline);
    uint64_t key = symbol_stem_key(symbol);
    map_put_id(facts, key, map_id(facts, key) | DEFINED | (has_code ? HAS_CODE : 0));
}

// NOLINTNEXTLINE(misc-no-recursion): MAX_NESTING bounds it
static void add_children(struct map *facts, Dwarf_Die *parent, int nesting) {
    Dwarf_Die die;
    int status = nesting < MAX_NESTING ? dwarf_child(parent, &die) : 1;
    for (; !status; status = dwarf_siblingof(&die, &die)) {
        int tag = dwarf_tag(&die);
        if (tag == DW_TAG_subprogram)
            add_function(facts, &die);
        else if (tag == DW_TAG_namespace || tag == DW_TAG_module)
            add_children(facts, &die, nesting + 1);
    }
}

static void add_unit(struct map *facts, Dwarf_Die *unit) {
    /* Assemblers describe every symbol as a function, aliases too. */
    if (unit->addr && dwarf_srclang(unit) != DW_LANG_Mips_Assembler)
        add_children(facts, unit, 0);
}

static uint32_t facts_in_unit(struct definitions *definitions, const char *symbol) {
    if (!definitions->has_read_unit)
        add_unit(&definitions->in_unit, &definitions->entries);
    definitions->has_read_unit = true;
    return map_id(&definitions->in_unit, symbol_stem_key(symbol));
}

static uint32_t facts_in_all(struct definitions *definitions, const char *symbol) {
    Dwarf_CU *handle = NULL;
    Dwarf_Die unit, split;
    uint8_t type;
    while (!definitions->has_read_all &&
           !dwarf_get_units(definitions->dwarf, handle, &handle, NULL, &type, &unit, &split))
        add_unit(&definitions->in_all, type == DW_UT_skeleton ? &split : &unit);
    definitions->has_read_all = true;
    return map_id(&definitions->in_all, symbol_stem_key(symbol));
}

void definitions_enter_unit(struct definitions *definitions, Dwarf_Die *unit, Dwarf_Die *entries) {
    definitions->unit = *unit;
    definitions->entries = *entries;
    map_deinit(&definitions->in_unit);
    definitions->has_read_unit = false;
}

void definitions_deinit(struct definitions *definitions) {
    map_deinit(&definitions->in_unit);
    map_deinit(&definitions->in_all);
}

bool is_defined(struct definitions *definitions, const char *symbol) {
    return (definitions->linker_may_fold ? facts_in_all : facts_in_unit)(definitions, symbol) & DEFINED;
}

static bool is_from_gcc(Dwarf_Die *unit) {
    Dwarf_Attribute attribute;
    const char *producer = unit->addr ? dwarf_formstring(dwarf_attr(unit, DW_AT_producer, &attribute)) : NULL;
    return producer && starts_with(producer, "GNU ");
}

bool is_defined_without_code(struct definitions *definitions, const struct symbol *symbol) {
    if (!is_from_gcc(&definitions->entries) || facts_in_unit(definitions, symbol->name) != DEFINED)
        return false;
    /* An inline function, or a namesake, may have its code in another unit. */
    Dwarf_Die other;
    return dwarf_haspc(&definitions->unit, symbol->address) > 0 ||
           !dwarf_addrdie(definitions->dwarf, symbol->address, &other);
}
