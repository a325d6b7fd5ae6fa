#include "exchange/import/perf/chain.h"

struct link {
    const struct code_region *region;
    struct code_site *site; /* NULL if its code cannot be read */
};

static struct link link_at(const struct code_regions *regions, uint64_t address, bool is_return) {
    const struct code_region *region = code_region_at(regions, address - is_return);
    return (struct link){region, region && region->module
                                     ? unwind_module_site(region->module, address - region->bias, is_return)
                                     : NULL};
}

static void push(struct unwound_stack *stack, struct link link, uint64_t address, bool is_return) {
    ARRAY_PUSH(stack->frames, (struct unwound_frame){link.region, address, 0,
                                                     link.site ? link.site->function_start : 0, is_return});
}

static bool is_signal_frame(struct link link) {
    return link.site && link.site->rule && link.site->rule->is_signal_frame;
}

/* By its CFI. AArch64 finds frames by the stack pointer even so, but then it has saved the frame pointer. */
static bool lacks_frame_pointer(struct link link) {
    const struct frame_rule *rule = link.site ? link.site->rule : NULL;
    if (!rule || rule->cfa.kind != RULE_REGISTER || link.site->is_thread_entry)
        return false;
    const struct arch *arch = link.region->module->code.arch;
    if (arch->link_register)
        return rule->return_address.kind == RULE_REGISTER;
    return rule->cfa.base != arch->frame_pointer;
}

static bool put_back_caller(struct link caller, struct link callee, struct unwound_stack *stack) {
    if (!caller.site || caller.site->call_kind != CALL_DIRECT ||
        site_calls(caller.region->module, caller.site, callee.region->module, callee.site) == ANSWER_YES)
        return false;
    /* Its line is not known, so this stands for its first. */
    struct link skipped = {caller.region,
                           unwind_module_site(caller.region->module, caller.site->call_target, false)};
    if (skipped.site->function_start != caller.site->call_target ||
        code_instruction(&caller.region->module->code, caller.site->call_target).flow == FLOW_JUMP_IMPORTED)
        return false;
    push(stack, skipped, caller.site->call_target + caller.region->bias + 1, true);
    return true;
}

bool stack_from_chain(const struct code_regions *regions, const struct addresses *chain,
                      struct unwound_stack *stack) {
    struct link callee = link_at(regions, chain->items[0], false);
    bool lacks_caller = false;
    stack->frames.count = 0;
    stack->repairs = 0;
    push(stack, callee, chain->items[0], false);
    for (size_t depth = 1; depth < chain->count; depth++) {
        uint64_t address =
            arch_code_address(callee.site ? callee.region->module->code.arch : NULL, chain->items[depth]);
        struct link caller = link_at(regions, address, true);
        if (!caller.region || (caller.site && !caller.site->call_kind && !is_signal_frame(caller)))
            break;
        if (lacks_frame_pointer(callee) && !put_back_caller(caller, callee, stack))
            lacks_caller |= depth == 1;
        push(stack, callee = caller, address, true);
    }
    return lacks_caller || (stack->frames.count == 1 && lacks_frame_pointer(callee));
}
