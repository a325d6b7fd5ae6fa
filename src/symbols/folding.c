#include "symbols/folding.h"

#include "base/text.h"
#include "symbols/demangle.h"

#include <elf.h>

enum { MAX_STUB_SIZE = 9, MAX_TWINS = 3 };
enum remnant { REMNANT_JUMP, REMNANT_COPY };

struct keyed_symbol {
    uint64_t key;
    const struct symbol *symbol;
};

/* The functions that share some code, as many as its name needs. */
struct twins {
    char *names[MAX_TWINS];
    size_t name_count;
    const struct symbol *first;
    bool is_folded; /* possibly under one name, as overloads are */
};

static void add_twin(struct twins *twins, const struct symbol *symbol) {
    if (twins->name_count == MAX_TWINS)
        return;
    const struct symbol *first = twins->first = twins->first ? twins->first : symbol;
    bool is_from_another_file = *first->file && *symbol->file && first->unit != symbol->unit;
    twins->is_folded |= is_from_another_file || !is_same_function(first->name, symbol->name);
    AUTO_FREE char *name = readable_name(symbol->name);
    for (size_t i = 0; i < twins->name_count; i++)
        if (!strcmp(twins->names[i], name))
            return;
    twins->names[twins->name_count++] = copy_text(name);
}

/* Going by the symbol alone: libraries make their aliases weak, or give them names that are reserved. */
static bool looks_like_alias(const struct symbol *symbol, const struct symbol *best) {
    bool is_decorated = symbol != best && *symbol->name == '_' && ends_with(symbol->name, best->name);
    return symbol->is_weak || starts_with(symbol->name, "__") || is_decorated;
}

static bool may_be_twin(const struct symbol *symbol, const struct symbol *best) {
    return symbol->type == STT_FUNC && symbol->size == best->size && !symbol->is_old_version;
}

static void add_same_address(struct twins *twins, const struct symbol_table *table, const struct symbol *best,
                             struct definitions *definitions) {
    size_t count;
    const struct symbol *others = symbol_other_names(table, best, &count);
    bool has_rival = false, is_described = false;
    for (size_t i = 0; i < count; i++)
        has_rival |= may_be_twin(&others[i], best) && (strcmp(others[i].name, best->name) != 0 ||
                                                       (*others[i].file && others[i].unit != best->unit));
    if (!has_rival)
        return;
    for (size_t i = 0; i <= count; i++) {
        const char *name = i ? others[i - 1].name : best->name;
        is_described = is_described || (definitions && !is_mangled(name) && is_defined(definitions, name));
    }
    for (size_t i = 0; i <= count; i++) {
        const struct symbol *symbol = i ? &others[i - 1] : best;
        if (may_be_twin(symbol, best) &&
            (is_mangled(symbol->name) ||
             (is_described ? is_defined(definitions, symbol->name) : !looks_like_alias(symbol, best))))
            add_twin(twins, symbol);
    }
}

/* 0 unless the function is one jump, after at most a landing pad. */
static uint64_t stub_target(struct code *code, const struct symbol *symbol) {
    if (!symbol->size || symbol->size > MAX_STUB_SIZE)
        return 0;
    struct instruction first = code_instruction(code, symbol->address);
    bool is_pad = first.flow == FLOW_NEXT && first.move == MOVE_NONE && !first.clobbered;
    struct instruction jump = is_pad ? code_instruction(code, symbol->address + first.size) : first;
    return jump.flow == FLOW_JUMP ? jump.target : 0;
}

static void sort_functions(struct folding *folding) {
    folding->has_sorted = true;
    ARRAY_EACH (symbol, folding->namer->symbols->symbols) {
        uint64_t target = stub_target(&folding->namer->unwinder.code, symbol);
        if (target)
            ARRAY_PUSH(folding->stubs.sorted, (struct keyed_symbol){target, symbol});
        else
            ARRAY_PUSH(folding->bodies.sorted, (struct keyed_symbol){symbol->size, symbol});
    }
    ARRAY_SORT(folding->stubs.sorted, compare_leading_keys);
    ARRAY_SORT(folding->bodies.sorted, compare_leading_keys);
}

/* For two functions of one size. Their 32-bit distances to other things differ by that between the two. */
static bool is_copy(const struct elf_image *image, const struct symbol *one, const struct symbol *other) {
    struct span a = span_part(elf_bytes_at(image, one->address), 0, one->size),
                b = span_part(elf_bytes_at(image, other->address), 0, one->size);
    if (!a.size || !b.size)
        return false;
    for (size_t at = 0; at < a.size;) {
        struct cursor in_a = cursor_at(a, at), in_b = cursor_at(b, at);
        if (cursor_u32(&in_a) - cursor_u32(&in_b) == (uint32_t)(other->address - one->address))
            at += sizeof(uint32_t);
        else if (a.bytes[at] == b.bytes[at])
            at++;
        else
            return false;
    }
    return true;
}

/* Where a twin needs an address of its own, GCC leaves a jump or a copy there, and still sends its callers to
 * the original. Unlike a true tail call, such a remnant has no code in the DWARF. */
static void add_remnants(struct twins *twins, struct folding *folding, enum remnant kind,
                         const struct symbol *best, struct definitions *definitions) {
    const struct keyed_symbols *candidates = kind == REMNANT_JUMP ? &folding->stubs : &folding->bodies;
    uint64_t key = kind == REMNANT_JUMP ? best->address : best->size;
    for (size_t i = ARRAY_COUNT_AT_MOST(candidates->sorted, key - 1);
         i < candidates->sorted.count && candidates->sorted.items[i].key == key; i++) {
        const struct symbol *remnant = candidates->sorted.items[i].symbol;
        if (remnant == best || !is_defined_without_code(definitions, remnant) ||
            (kind == REMNANT_COPY &&
             (is_defined_without_code(definitions, best) || !is_copy(folding->namer->image, best, remnant))))
            continue;
        if (!twins->first)
            add_twin(twins, best);
        add_twin(twins, remnant);
    }
}

static uint32_t judge(struct folding *folding, const struct symbol *best, struct definitions *definitions,
                      struct module_names *names) {
    struct twins twins = {0};
    add_same_address(&twins, folding->namer->symbols, best, definitions);
    if (definitions && folding->namer->image) {
        if (!folding->has_sorted)
            sort_functions(folding);
        add_remnants(&twins, folding, REMNANT_JUMP, best, definitions);
        add_remnants(&twins, folding, REMNANT_COPY, best, definitions);
    }
    AUTO_FREE char *either =
        twins.name_count > 1 ? either_name(twins.names[0], twins.names[1], twins.name_count > 2) : NULL;
    uint32_t function =
        twins.is_folded ? names_add_function(names, either ? either : twins.names[0], NULL, 0) : 0;
    for (size_t i = 0; i < twins.name_count; i++)
        free(twins.names[i]);
    return function;
}

uint32_t folded_function(struct folding *folding, uint64_t address, struct definitions *definitions,
                         struct module_names *names) {
    const struct symbol *best = symbol_covering(folding->namer->symbols, address);
    if (!best)
        return 0;
    if (!map_id(&folding->verdicts, best->address))
        map_put_id(&folding->verdicts, best->address, judge(folding, best, definitions, names) + 1);
    return map_id(&folding->verdicts, best->address) - 1;
}

void folding_deinit(struct folding *folding) {
    ARRAY_FREE(folding->stubs.sorted);
    ARRAY_FREE(folding->bodies.sorted);
    map_deinit(&folding->verdicts);
}

bool linker_may_fold(const struct elf_file *file) {
    struct cursor comments = cursor_over(elf_file_section(file, ".comment"));
    bool has_other_maker = !comments.left || elf_section_named(&file->image, ".note.gnu.gold-version");
    while (comments.left) {
        const char *maker = cursor_text(&comments);
        has_other_maker |= *maker && !starts_with(maker, "GCC:") && !strstr(maker, "clang version");
    }
    return has_other_maker;
}
