#include "unwind/module.h"

#include "unwind/derived_rule.h"

/* Generated code is followed afresh whenever it changes, so it gets less patience. */
enum { MAX_FOLLOWED = 30000, MAX_FOLLOWED_GENERATED = 500, ENTRY_STUB_SIZE = 80 };

static struct span image_code_at(void *image, uint64_t address) {
    return elf_code_segment(image, address) ? elf_bytes_at(image, address) : (struct span){0};
}

void unwind_module_init(const struct elf_image *image, struct unwind_module *module) {
    *module = (struct unwind_module){.code = {image->arch, image_code_at, (void *)image}, .image = image};
    cfi_init(image, &module->cfi);
}

void unwind_module_init_generated(struct code code, struct unwind_module *module) {
    *module = (struct unwind_module){.code = code};
}

void unwind_module_deinit(struct unwind_module *module) {
    unwind_module_forget(module);
    cfi_deinit(&module->cfi);
}

size_t unwind_module_cached_count(const struct unwind_module *module) {
    return module->sites.count + module->code.decoded.count;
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
    uint64_t entry = module->image->entry_address, start = entry, end = entry + ENTRY_STUB_SIZE;
    cfi_narrow_to_gap(&module->cfi, address, &start, &end);
    return start == entry && address >= entry && address < code_function_end(&module->code, entry, end);
}

struct code_site *unwind_module_new_site(struct unwind_module *module, uint64_t address, bool is_return) {
    struct code_site *site = arena_allocate(&module->storage, sizeof *site);
    map_put_pointer(&module->sites, address << 1 | is_return, site);
    site->address = address;
    site->is_return = is_return;
    if (is_return)
        site->call_kind = (uint8_t)code_call_before(&module->code, address, &site->call_target);

    struct fde fde;
    struct rule_row row;
    if (cfi_find(&module->cfi, address - is_return, &fde)) {
        site->function_start = fde.start;
        site->function_size = (uint32_t)(fde.end - fde.start);
        if (cfi_row_at(&fde, address - is_return, &row))
            site->rule = rule_pack(&row, &module->storage);
    }
    if (!site->rule || (is_return && !site->call_kind && !site->rule->is_signal_frame)) {
        const struct frame_rule *signal_rule = derive_signal_rule(&module->code, address, &module->storage);
        site->rule = signal_rule ? signal_rule : site->rule;
    }
    site->is_thread_entry = site->rule ? site->rule->return_address.kind == RULE_UNDEFINED
                                       : is_in_entry_stub(module, address - is_return);
    return site;
}

const struct frame_rule *site_derived_rule(struct unwind_module *module, struct code_site *site) {
    if (!site->has_tried_deriving)
        site->derived_rule =
            derive_rule(&module->code, site->address, module->image ? MAX_FOLLOWED : MAX_FOLLOWED_GENERATED,
                        &module->storage);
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
