#include "unwind/module.h"

#include "base/text.h"
#include "binary/pe_image.h"
#include "unwind/arm_index.h"
#include "unwind/derived_rule.h"
#include "unwind/pdata.h"

/* Generated code is followed afresh whenever it changes, so it gets less patience. */
enum { MAX_FOLLOWED = 30000, MAX_FOLLOWED_GENERATED = 500, ENTRY_STUB_SIZE = 80 };

static struct span image_code_at(void *image, uint64_t address) {
    return elf_code_segment(image, address) ? elf_bytes_at(image, address) : (struct span){0};
}

struct code code_of_image(const struct elf_image *image) {
    return (struct code){image->arch, image_code_at, (void *)image};
}

void unwind_module_init(const struct elf_image *image, struct unwind_module *module) {
    *module = (struct unwind_module){.code = code_of_image(image), .image = image};
    cfi_init(image, &module->cfi);
    struct pe_export export;
    size_t count = 0;
    for (uint32_t position = 0; image->is_pe && count < COUNT_OF(module->thread_entries) &&
                                pe_next_export(image, &position, &export);)
        if (IS_ANY(export.name, "RtlUserThreadStart", "RtlUserFiberStart", "LdrInitializeThunk"))
            module->thread_entries[count++] = export.address;
}

void unwind_module_init_generated(struct code code, struct unwind_module *module) {
    *module = (struct unwind_module){.code = code};
}

void unwind_module_deinit(struct unwind_module *module) {
    unwind_module_forget(module);
    cfi_deinit(&module->cfi);
}

void unwind_module_forget(struct unwind_module *module) {
    code_forget(&module->code);
    map_deinit(&module->sites);
    arena_deinit(&module->storage);
}

/* glibc's dynamic loader starts in a stub that has no CFI, and so does every program under musl. */
static bool is_in_entry_stub(struct unwind_module *module, uint64_t address) {
    if (!module->image || !module->image->entry_address)
        return false;
    uint64_t entry = arch_code_address(module->code.arch, module->image->entry_address), start = entry,
             end = entry + ENTRY_STUB_SIZE;
    cfi_narrow_to_gap(&module->cfi, address, &start, &end);
    return start == entry && address >= entry && address < code_function_end(&module->code, entry, end);
}

static bool is_in_plt(const struct elf_image *image, uint64_t address) {
    const struct elf_section *plt = elf_section_named(image, ".plt");
    return plt && address - plt->address < plt->size;
}

/* glibc's clone for ARM has no unwind data. When a thread's function returns to it, it exits. */
static bool exits_next(struct code *code, uint64_t address) {
    enum { SYSTEM_CALL_EXIT = 1, MOST_STEPS = 3 };
    uint32_t number = 0;
    address = code_entry(code, address, true);
    for (int step = 0; step < MOST_STEPS; step++) {
        struct instruction instruction = code_decode(code, address);
        if (instruction.is_system_call || instruction.flow != FLOW_NEXT)
            return instruction.is_system_call && number == SYSTEM_CALL_EXIT;
        number = instruction.is_assignment && instruction.assigned_to == code->arch->system_call_number
                     ? instruction.assigned_constant
                     : number;
        address += instruction.size;
    }
    return false;
}

static const struct frame_rule *pack_row(struct unwind_module *module, struct rule_row *row, bool is_return) {
    struct value_rule *return_address = &row->registers[row->return_column];
    /* A function that has made a call has lost what the link register held. */
    if (module->code.arch->link_register && return_address->kind == RULE_SAME && !is_return)
        *return_address = (struct value_rule){RULE_REGISTER, .base = row->return_column};
    return rule_pack(row, &module->storage);
}

static bool may_change(const struct instruction *instruction, uint8_t number) {
    bool moves_words = instruction->move == MOVE_LOAD_WORDS || instruction->move == MOVE_STORE_WORDS;
    bool loads_it = instruction->move == MOVE_LOAD_WORDS &&
                    (instruction->list >> number & 1 || memchr(instruction->pair, number, 2));
    return instruction->clobbered >> number & 1 ||
           (moves_words ? loads_it || (instruction->from == number && instruction->step)
                        : instruction->move != MOVE_NONE && instruction->move != MOVE_STORE &&
                              instruction->to == number);
}

/* ARM's index is exact at a call, and so wherever the code gets to one with the same frame. That spares
 * following most of a large C++ library. */
static bool has_frame_of_next_call(struct code *code, uint64_t address, uint8_t frame_base) {
    enum { MOST_STEPS = 100 };
    address = code_entry(code, address, false);
    for (int step = 0; step < MOST_STEPS; step++) {
        struct instruction instruction = code_decode(code, address);
        if (instruction.flow == FLOW_CALL)
            return true;
        if (may_change(&instruction, code->arch->stack_pointer) || may_change(&instruction, frame_base) ||
            (instruction.flow != FLOW_JUMP && !may_fall_through(&instruction)))
            return false;
        address = instruction.flow == FLOW_JUMP ? instruction.target : address_after(&instruction, address);
    }
    return false;
}

/* With a link register. Linkers give stubs no CFI, and ARM's own index describes only the body of a function.
 * Failing all else, it may be a leaf. */
static void find_rule_without_cfi(struct unwind_module *module, struct code_site *site) {
    const struct arch *arch = module->code.arch;
    uint64_t address = site->address - site->is_return;
    struct rule_row leaf = {.cfa = {RULE_REGISTER, .base = arch->stack_pointer},
                            .return_column = arch->link_register},
                    indexed = leaf;
    bool is_indexed =
        arch->id == ARCH_ARM && module->image && arm_index_row_at(module->image, address, &indexed);
    if (site->is_return || (is_indexed && has_frame_of_next_call(&module->code, address, indexed.cfa.base)))
        site->rule = is_indexed ? pack_row(module, &indexed, true) : NULL;
    else if (arch->id == ARCH_AARCH64 && module->image && is_in_plt(module->image, address))
        site->rule = pack_row(module, &leaf, false);
    else
        site->rough_rule = pack_row(module, is_indexed ? &indexed : &leaf, false);
}

/* Code with no entry is a leaf by Windows' rules. Assembly such as MinGW's ___chkstk_ms breaks them. */
static bool is_true_leaf(struct unwind_module *module, struct code_site *site) {
    const struct frame_rule *derived = site_derived_rule(module, site);
    return !derived || (derived->cfa.base == module->code.arch->stack_pointer &&
                        derived->cfa.offset == module->code.arch->word_size);
}

static void find_rule_in_pe(struct unwind_module *module, struct code_site *site) {
    struct pdata_function function = {0};
    struct rule_row row = pdata_leaf_row();
    bool has_entry = pdata_find(module->image, site->address - site->is_return, &function);
    site->function_start = function.start;
    site->function_size = (uint32_t)(function.end - function.start);
    if (has_entry ? pdata_row_at(module->image, site->address, site->is_return, &row)
                  : !site->is_return && is_true_leaf(module, site))
        site->rule = rule_pack(&row, &module->storage);
    for (size_t i = 0; i < COUNT_OF(module->thread_entries); i++)
        site->is_thread_entry |= module->thread_entries[i] &&
                                 module->thread_entries[i] == (has_entry ? function.entry : site->address);
}

/* A goroutine's first function returns to just inside runtime.goexit: a NOP, a call and a NOP. */
static bool is_end_of_goroutine(struct code *code, uint64_t address) {
    return code->arch->id == ARCH_X86_64 && code_matches(code, address - 1, "\x90\xe8", 2) &&
           code_matches(code, address + 5, "\x90\xcc", 2);
}

struct code_site *unwind_module_new_site(struct unwind_module *module, uint64_t address, bool is_return) {
    struct code_site *site = arena_allocate(&module->storage, sizeof *site);
    map_put_pointer(&module->sites, address << 1 | is_return, site);
    site->address = address;
    site->is_return = is_return;
    if (is_return)
        site->call_kind = (uint8_t)code_call_before(&module->code, address, &site->call_target);
    if (is_return && !site->call_kind && is_end_of_goroutine(&module->code, address)) {
        site->call_kind = CALL_INDIRECT;
        site->is_thread_entry = true;
        return site;
    }
    if (module->image && module->image->is_pe) {
        find_rule_in_pe(module, site);
        return site;
    }

    struct fde fde;
    struct rule_row row;
    if (cfi_find(&module->cfi, address - is_return, &fde)) {
        site->function_start = fde.start;
        site->function_size = (uint32_t)(fde.end - fde.start);
        if (cfi_row_at(&fde, address - is_return, &row))
            site->rule = pack_row(module, &row, is_return);
    } else if (module->code.arch->link_register) {
        find_rule_without_cfi(module, site);
    }
    if (!site->rule || (is_return && !site->call_kind && !site->rule->is_signal_frame)) {
        const struct frame_rule *signal_rule = derive_signal_rule(&module->code, address, &module->storage);
        site->rule = signal_rule ? signal_rule : site->rule;
    }
    site->is_thread_entry = site->rule ? site->rule->return_address.kind == RULE_UNDEFINED
                                       : is_in_entry_stub(module, address - is_return) ||
                                             (is_return && module->code.arch->id == ARCH_ARM &&
                                              exits_next(&module->code, address));
    return site;
}

const struct frame_rule *site_derived_rule(struct unwind_module *module, struct code_site *site) {
    if (!site->has_tried_deriving)
        site->derived_rule =
            derive_rule(&module->code, site->address, site->is_return,
                        module->image ? MAX_FOLLOWED : MAX_FOLLOWED_GENERATED, &module->storage);
    site->has_tried_deriving = true;
    return site->derived_rule;
}

enum answer site_calls(struct unwind_module *module, struct code_site *caller,
                       const struct unwind_module *callee_module, const struct code_site *callee) {
    if (caller->call_kind == CALL_NONE)
        return caller->rule && caller->rule->is_signal_frame ? ANSWER_UNKNOWN : ANSWER_NO;
    if (caller->call_kind == CALL_INDIRECT || !module->image)
        return ANSWER_UNKNOWN;

    /* A call into another module has to pass an indirect jump, so there the search looks for nothing. */
    if (callee_module != module)
        callee = caller;
    else if (caller->call_target - callee->function_start < callee->function_size)
        return ANSWER_YES;
    if (caller->last_callee != callee) {
        uint64_t start = callee->function_size ? callee->function_start : callee->address;
        uint64_t end = callee_module != module ? start : start + GREATER(callee->function_size, 1);
        caller->last_answer = code_leads_to(&module->code, caller->call_target, start, end);
        caller->last_callee = callee;
    }
    return caller->last_answer;
}
