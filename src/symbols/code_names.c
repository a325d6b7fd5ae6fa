#include "symbols/code_names.h"

#include "symbols/demangle.h"
#include "symbols/plt.h"
#include "unwind/pdata.h"

#include <elf.h>
#include <inttypes.h>

void code_namer_init(const char *module_name, const struct symbol_table *symbols,
                     const struct elf_image *image, struct code_namer *namer) {
    *namer = (struct code_namer){module_name, symbols, image && image->arch ? image : NULL};
    if (namer->image)
        unwind_module_init(image, &namer->unwinder);
}

void code_namer_deinit(struct code_namer *namer) {
    unwind_module_deinit(&namer->unwinder);
    map_deinit(&namer->functions);
}

static uint32_t symbol_function(struct code_namer *namer, const struct symbol *symbol,
                                struct module_names *names) {
    uint32_t function = map_id(&namer->functions, symbol->address);
    if (!function) {
        AUTO_FREE char *name = symbol->is_readable ? copy_text(symbol->name) : readable_name(symbol->name);
        AUTO_FREE char *file = symbol_distinction(namer->symbols, symbol);
        function = names_add_function(names, name, file, 0);
        map_put_id(&namer->functions, symbol->address, function);
    }
    return function;
}

static bool find_unwind_range(struct code_namer *namer, uint64_t address, uint64_t *start, uint64_t *end) {
    struct fde fde;
    struct pdata_function function;
    bool is_pe = namer->image && namer->image->is_pe;
    if (!(is_pe ? pdata_find(namer->image, address, &function)
                : cfi_find(&namer->unwinder.cfi, address, &fde)))
        return false;
    *start = is_pe ? function.start : fde.start;
    *end = is_pe ? function.end : fde.end;
    return true;
}

/* The stretch around `address` that has neither unwind ranges nor symbols. False if it is not code. */
static bool find_gap(struct code_namer *namer, uint64_t address, uint64_t *start, uint64_t *end) {
    const struct elf_segment *segment = elf_code_segment(namer->image, address);
    if (!segment || !elf_bytes_at(namer->image, address).size)
        return false;
    *start = segment->address;
    *end = address + elf_bytes_at(namer->image, address).size;
    ARRAY_EACH (section, namer->image->sections)
        if (section->flags & SHF_EXECINSTR && address - section->address < section->size)
            *start = GREATER(*start, section->address);
    if (namer->image->is_pe)
        pdata_narrow_to_gap(namer->image, address, start, end);
    else
        cfi_narrow_to_gap(&namer->unwinder.cfi, address, start, end);
    const struct symbol *before = symbol_before(namer->symbols, address);
    if (before)
        *start = GREATER(*start, before->address + before->size);
    return *start <= address && address < *end;
}

static uint64_t start_by_reading(struct code_namer *namer, uint64_t address, uint64_t gap_start,
                                 uint64_t gap_end) {
    /* An entry of .pdata ends before the padding that follows its function. */
    struct code *code = &namer->unwinder.code;
    while (namer->image->is_pe && gap_start < address &&
           (code_matches(code, gap_start, "\x90", 1) || code_matches(code, gap_start, "\xcc", 1)))
        gap_start++;
    if (namer->last_start < gap_start || namer->last_start > address)
        namer->last_start = namer->last_end = gap_start;
    while (namer->last_end <= address) {
        namer->last_start = namer->last_end;
        namer->last_end = code_function_end(code, namer->last_start, gap_end);
    }
    return namer->last_start;
}

/* 0 if it cannot be told. */
static uint64_t function_start(struct code_namer *namer, uint64_t address, const struct symbol *label) {
    uint64_t start, end;
    if (find_unwind_range(namer, address, &start, &end))
        return start;
    if (!namer->image || !find_gap(namer, address, &start, &end))
        return 0;
    /* Where every function has a symbol, one with no size runs until the next. */
    if (label && !label->is_exported_only && label->address == start)
        return start;
    return start_by_reading(namer, address, start, end);
}

bool code_namer_extent(struct code_namer *namer, uint64_t address, uint64_t *start, uint64_t *end) {
    const struct symbol *symbol = symbol_covering(namer->symbols, address);
    if (find_unwind_range(namer, address, start, end))
        return true;
    if (symbol) {
        *start = symbol->address;
        *end = symbol->address + symbol->size;
    } else if (find_gap(namer, address, start, end)) {
        *start = start_by_reading(namer, address, *start, *end);
        *end = namer->last_end;
    } else {
        return false;
    }
    return true;
}

uint32_t code_namer_function(struct code_namer *namer, uint64_t address, struct module_names *names) {
    AUTO_FREE char *stub =
        namer->image ? plt_stub_name(namer->image, namer->symbols, &namer->unwinder.code, address) : NULL;
    if (stub)
        return names_add_function(names, stub, NULL, 0);
    struct pdata_function piece;
    if (namer->image && namer->image->is_pe && pdata_find(namer->image, address, &piece))
        address = piece.entry;
    const struct symbol *symbol = symbol_covering(namer->symbols, address);
    if (symbol)
        return symbol_function(namer, symbol, names);

    const struct symbol *before = symbol_before(namer->symbols, address),
                        *label = before && !before->size ? before : NULL;
    uint64_t start = function_start(namer, address, label);
    if (label && label->address == start)
        return symbol_function(namer, label, names);
    /* Windows' tools count from the start of the module. */
    uint64_t base = namer->image ? namer->image->pe.base : 0;
    AUTO_FREE char *name = start ? format_text("%s+0x%" PRIx64, namer->module_name, start - base)
                                 : format_text("%s+?", namer->module_name);
    return names_add_function(names, name, NULL, FUNCTION_UNNAMED);
}
