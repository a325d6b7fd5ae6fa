/* arm_rules FILE [--returns]: at every instruction of an ARM or AArch64 binary, holds the rule that following
 * the code gives against the compiler's tables, and the guess of the instruction set against the symbols.
 * Prints counts; with more words, each fault too. */
#include "base/file.h"
#include "symbols/symbol_table.h"
#include "unwind/derived_rule.h"
#include "unwind/module.h"

#include <elf.h>
#include <inttypes.h>
#include <stdio.h>

static struct { uint64_t instructions, checked, wrong_mode, unfound, wrong; } counts;
static bool is_talkative, checks_only_returns;

static void blame(uint64_t *count, const char *what, const struct symbol *function, uint64_t address) {
    ++*count;
    if (is_talkative)
        fprintf(stderr, "%s %s %" PRIx64 "\n", what, function->name, address);
}

/* A return address that has been saved may still be in its register, and the other way round. */
static bool agree(const struct frame_rule *derived, const struct frame_rule *told) {
    if (derived->cfa.kind != RULE_REGISTER || derived->cfa.base != told->cfa.base)
        return true;
    return derived->cfa.offset == told->cfa.offset &&
           (derived->return_address.kind != RULE_AT_CFA || told->return_address.kind != RULE_AT_CFA ||
            derived->return_address.offset == told->return_address.offset);
}

static void check(struct unwind_module *module, const struct symbol *function, uint64_t entry,
                  bool is_return) {
    uint64_t address = arch_code_address(module->code.arch, arch_word(module->code.arch, entry));
    struct code_site *site = unwind_module_site(module, address, is_return);
    counts.instructions++;
    if ((code_entry(&module->code, address, is_return) ^ entry) & 1) {
        blame(&counts.wrong_mode, "mode", function, address);
        return;
    }
    if (!site->rule || site->is_thread_entry || (checks_only_returns && !is_return) ||
        (!site->function_start && module->code.arch->id != ARCH_ARM))
        return;
    counts.checked++;
    const struct frame_rule *derived = site_derived_rule(module, site);
    if (!derived)
        blame(&counts.unfound, "unfound", function, address);
    else if (!agree(derived, site->rule))
        blame(&counts.wrong, "wrong", function, address);
}

/* What follows a call may be a constant or padding, so there only the call's return is checked. */
static void walk_function(struct unwind_module *module, const struct symbol *function, uint64_t start,
                          struct map *seen) {
    ARRAY(uint64_t) pending = {0};
    ARRAY_PUSH(pending, start);
    uint64_t constants_at = UINT64_MAX;
    while (pending.count) {
        uint64_t entry = pending.items[--pending.count],
                 address = arch_word(module->code.arch, entry) & ~(uint64_t)1;
        struct instruction instruction = code_decode(&module->code, entry);
        if (address - function->address >= function->size || map_id(seen, address) ||
            address + 8 > constants_at || instruction.is_padding)
            continue;
        map_put_id(seen, address, 1);
        constants_at = instruction.constant_at
                           ? LESSER(constants_at, address + (uint64_t)instruction.constant_at)
                           : constants_at;
        check(module, function, entry, false);
        if (instruction.flow == FLOW_CALL)
            check(module, function, address_after(&instruction, entry), true);
        if (instruction.flow == FLOW_BRANCH || instruction.flow == FLOW_JUMP)
            ARRAY_PUSH(pending, instruction.target);
        if (may_fall_through(&instruction))
            ARRAY_PUSH(pending, address_after(&instruction, entry));
    }
    ARRAY_FREE(pending);
}

int main(int count, char **words) {
    AUTO_CLOSE int fd = count > 1 ? open_regular(words[1]) : -1;
    struct elf_image image;
    struct span file = map_file(fd);
    if (!elf_image_init(file, &image) || !image.arch)
        return 2;
    checks_only_returns = count > 2 && !strcmp(words[2], "--returns"); /* clang's tables hold only at calls */
    is_talkative = count > 2 + checks_only_returns;
    struct unwind_module module;
    unwind_module_init(&image, &module);
    AUTO_MAP seen = {0};
    const struct elf_section *table = elf_section_named(&image, ".symtab");
    struct symbol symbol;
    for (uint64_t index = 1; table && symbol_read(&image, table, index, &symbol); index++) {
        bool is_thumb = image.word_size == 4 &&
                        table->bytes.bytes[index * sizeof(Elf32_Sym) + offsetof(Elf32_Sym, st_value)] & 1;
        if (symbol.type == STT_FUNC)
            walk_function(&module, &symbol, symbol.address + is_thumb, &seen);
    }
    printf("{\"instructions\": %" PRIu64 ", \"checked\": %" PRIu64 ", \"wrong_mode\": %" PRIu64
           ", \"unfound\": %" PRIu64 ", \"wrong\": %" PRIu64 "}\n",
           counts.instructions, counts.checked, counts.wrong_mode, counts.unfound, counts.wrong);
    unwind_module_deinit(&module);
    elf_image_deinit(&image);
    unmap_file(&file);
    return 0;
}
