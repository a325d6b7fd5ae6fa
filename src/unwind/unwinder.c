#include "machine/straight_line.h"
#include "unwind/walk.h"

const struct code_region *code_region_at(const struct code_regions *regions, uint64_t address) {
    size_t before = ARRAY_COUNT_AT_MOST(*regions, address);
    return before && address < regions->items[before - 1].end ? &regions->items[before - 1] : NULL;
}

static inline struct position locate(const struct walk *walk, uint64_t address, bool is_return) {
    const struct code_region *region = walk->here.region;
    uint64_t inside = address - is_return;
    if (!region || inside < region->start || inside >= region->end)
        region = code_region_at(walk->start->regions, inside);
    if (!region || !region->module)
        return (struct position){.region = region};
    return (struct position){region, unwind_module_site(region->module, address - region->bias, is_return)};
}

/* Trampolines are generated code, and a return stub finds its caller by an expression. */
static bool may_be_alias(struct position position) {
    return !position.site || !position.site->rule ||
           position.site->rule->return_address.kind == RULE_AT_EXPRESSION;
}

struct position walk_locate(const struct walk *walk, uint64_t address, bool is_return) {
    const struct address_aliases *aliases = walk->start->regions->aliases;
    struct position position = locate(walk, address, is_return);
    uint64_t meaning = aliases && may_be_alias(position) ? aliases->meaning_of(aliases->table, address) : 0;
    if (meaning)
        position = locate(walk, meaning, is_return);
    position.meaning = meaning;
    return position;
}

enum answer walk_called_from(const struct walk *walk, struct position there) {
    if (!there.site || !walk->here.site)
        return ANSWER_NO;
    return site_calls(there.region->module, there.site, walk->here.region->module, walk->here.site);
}

static bool can_be_returned_to(struct position there) {
    if (!there.site)
        return there.region;
    return there.site->call_kind != CALL_NONE || (there.site->rule && there.site->rule->is_signal_frame);
}

static enum rule_outcome step_by_rule(const struct walk *walk, const struct frame_rule *rule, unsigned repair,
                                      struct step *step) {
    struct rule_input input = walk_input(walk);
    enum rule_outcome outcome = rule ? rule_find_return(rule, &input, &step->caller) : RULE_FAILS;
    if (outcome != RULE_HOLDS)
        return outcome;
    step->repair = repair;
    step->is_return = !rule->is_signal_frame;
    step->there = walk_locate(walk, step->caller.return_address, step->is_return);
    bool is_plausible = !step->is_return            ? step->there.region != NULL
                        : repair || walk->is_strict ? walk_called_from(walk, step->there) != ANSWER_NO
                                                    : can_be_returned_to(step->there);
    if (!is_plausible)
        return RULE_FAILS;
    rule_restore_saved(rule, &input, &step->caller);
    return RULE_HOLDS;
}

static enum rule_outcome step_by_following(const struct walk *walk, struct step *step) {
    if (walk->banned_repairs & REPAIR_FOLLOWED_CODE)
        return RULE_FAILS;
    return step_by_rule(walk, site_derived_rule(walk->here.region->module, walk->here.site),
                        REPAIR_FOLLOWED_CODE, step);
}

/* /proc does not give a blocked thread's frame pointer. Unless the frame has grown, its prologue tells it. */
static enum rule_outcome step_by_prologue(const struct walk *walk, struct step *step) {
    const struct code_site *site = walk->here.site;
    unsigned frame_pointer = walk->start->arch->frame_pointer;
    uint64_t size = 0;
    if (!site->rule || site->rule->cfa.kind != RULE_REGISTER || site->rule->cfa.base != frame_pointer ||
        register_is_known(&walk->registers, frame_pointer) ||
        !code_frame_size(&walk->here.region->module->code, site->function_start, &size))
        return RULE_FAILS;
    struct walk assuming = *walk;
    register_set(&assuming.registers, frame_pointer, walk_stack_pointer(walk) + size);
    return step_by_rule(&assuming, site->rule, REPAIR_FOLLOWED_CODE, step);
}

/* makecontext and its kind plant the first address of a function, where a call would leave a later one. */
static bool returns_to_start_of_function(const struct walk *walk) {
    struct rule_input input = walk_input(walk);
    struct caller_state caller;
    if (!walk->here.site->rule || rule_find_return(walk->here.site->rule, &input, &caller) != RULE_HOLDS)
        return false;
    const struct code_site *site = walk_locate(walk, caller.return_address, false).site;
    return site && site->function_start == site->address;
}

/* By the ABI, a thread's first function clears the frame pointer before it calls anything. */
static bool has_just_cleared_frame_pointer(const struct walk *walk) {
    unsigned frame_pointer = walk->start->arch->frame_pointer;
    if (!walk->here.site->is_return || !register_is_known(&walk->registers, frame_pointer) ||
        walk->registers.value[frame_pointer])
        return false;
    struct code *code = &walk->here.region->module->code;
    for (uint64_t back = 4; back <= 12; back++)
        if (code_matches(code, walk->here.site->address - back, "\x31\xed", 2))
            return !site_derived_rule(walk->here.region->module, walk->here.site);
    return false;
}

/* On ARM processors a frame pointer does not tell where the frame ends, and a leaf leaves nothing to scan
 * for. */
static enum stack_end find_step_with_link_register(const struct walk *walk, struct step *step) {
    struct code_site *site = walk->here.site;
    enum rule_outcome outcome = step_by_following(walk, step);
    if (outcome == RULE_FAILS && !site->derived_rule && !(walk->banned_repairs & REPAIR_FOLLOWED_CODE))
        outcome = step_by_rule(walk, site->rough_rule, REPAIR_FOLLOWED_CODE, step);
    return outcome == RULE_HOLDS              ? END_UNKNOWN
           : outcome == RULE_NEEDS_MORE_STACK ? END_OF_COPY
                                              : END_NO_CALLER;
}

/* Before ARMv6, atomic operations and the thread pointer are leaf functions in a page of the kernel's. */
static bool step_out_of_helper(const struct walk *walk, struct step *step) {
    static const struct frame_rule leaf = {{RULE_REGISTER, .base = 13}, {RULE_REGISTER, .base = 14}};
    const struct arch *arch = walk->start->arch;
    return arch->id == ARCH_ARM && walk->registers.value[arch->program_counter] >= 0xffff0fa0 &&
           !walk->is_strict && step_by_rule(walk, &leaf, 0, step) == RULE_HOLDS;
}

static enum stack_end find_repaired_step(const struct walk *walk, struct step *step) {
    if (!arch_has_decoder(walk->start->arch))
        return END_NO_CALLER;
    if (walk->start->arch->link_register)
        return find_step_with_link_register(walk, step);
    /* Code generators keep frame pointers for profilers, and following their code means reading it live. */
    bool prefers_frame_pointer = !walk->here.region->module->image && walk->here.site->is_return;
    if (prefers_frame_pointer && step_by_frame_pointer(walk, step) == RULE_HOLDS)
        return END_UNKNOWN;
    enum rule_outcome outcome = step_by_following(walk, step);
    if (outcome == RULE_NEEDS_MORE_STACK)
        return END_OF_COPY;
    if (outcome == RULE_HOLDS || step_by_prologue(walk, step) == RULE_HOLDS)
        return END_UNKNOWN;
    if (!walk->here.site->rule && has_just_cleared_frame_pointer(walk))
        return END_THREAD_ENTRY;
    outcome = step_by_frame_pointer(walk, step);
    if (outcome == RULE_HOLDS || step_by_scan(walk, step))
        return END_UNKNOWN;
    return outcome == RULE_NEEDS_MORE_STACK ? END_OF_COPY : END_NO_CALLER;
}

enum stack_end walk_find_step(const struct walk *walk, struct step *step) {
    if (step_out_of_helper(walk, step))
        return END_UNKNOWN;
    if (!walk->here.site)
        return END_UNKNOWN_CODE;
    if (walk->here.site->is_thread_entry)
        return END_THREAD_ENTRY;
    enum rule_outcome outcome = step_by_rule(walk, walk->here.site->rule, 0, step);
    if (outcome != RULE_FAILS)
        return outcome == RULE_HOLDS ? END_UNKNOWN : END_OF_COPY;
    return returns_to_start_of_function(walk) ? END_COROUTINE : find_repaired_step(walk, step);
}

void walk_take_step(struct walk *walk, const struct step *step) {
    caller_state_apply(&step->caller, walk->start->arch, &walk->registers);
    walk->here = step->there;
}

/* What walk_find_step and walk_take_step do for nearly every frame, in a third of the time. */
static inline bool take_plain_step(struct walk *walk) {
    const struct code_site *site = walk->here.site;
    const struct frame_rule *rule = site ? site->rule : NULL;
    const struct arch *arch = walk->start->arch;
    const struct stack_memory *stack = walk->start->stack;
    struct registers *registers = &walk->registers;
    if (!rule || !rule->plain_size || site->is_thread_entry || arch->word_size != sizeof(uint64_t) ||
        !register_is_known(registers, rule->cfa.base))
        return false;
    uint64_t cfa = registers->value[rule->cfa.base] + (uint64_t)rule->cfa.offset, value;
    if (cfa - walk_stack_pointer(walk) - 1 >= LARGEST_FRAME - 1 ||
        !stack_holds(stack, cfa - rule->plain_size, rule->plain_size))
        return false;
    const uint8_t *at_cfa = stack->bytes.bytes + (cfa - stack->address);
    memcpy(&value, at_cfa + rule->return_address.offset, sizeof value);
    value &= ~arch->code_tag_bits;
    bool is_recursion = site->is_return && value == registers->value[arch->program_counter];
    struct position there = is_recursion ? walk->here : walk_locate(walk, value, true);
    if (walk->is_strict ? walk_called_from(walk, there) == ANSWER_NO : !can_be_returned_to(there))
        return false;

    walk->here = there;
    registers->value[arch->program_counter] = value;
    registers->value[arch->stack_pointer] = cfa;
    for (const struct value_rule *saved = rule->saved; saved < rule->saved + rule->saved_count; saved++) {
        memcpy(&value, at_cfa + saved->offset, sizeof value);
        register_set(registers, saved->target, value);
    }
    return true;
}

void unwind(const struct unwind_start *start, struct unwound_stack *result) {
    struct walk walk = {.start = start,
                        .registers = start->registers,
                        .is_strict = start->is_strict,
                        .banned_repairs = start->banned_repairs};
    uint64_t *program_counter = &walk.registers.value[start->arch->program_counter];
    struct step step;
    step.is_return = start->is_return;
    walk.here = walk_locate(&walk, *program_counter, step.is_return);
    result->frames.count = 0;
    result->repairs = 0;
    for (;;) {
        if (walk.here.meaning)
            *program_counter = walk.here.meaning;
        ARRAY_PUSH(result->frames, (struct unwound_frame){
                                       walk.here.region, *program_counter, walk_stack_pointer(&walk),
                                       walk.here.site ? walk.here.site->function_start : 0, step.is_return});
        if (result->frames.count < MAX_STACK_DEPTH && take_plain_step(&walk)) {
            step.is_return = true;
            continue;
        }
        result->end = walk_find_step(&walk, &step);
        if (!result->end && result->frames.count == MAX_STACK_DEPTH)
            result->end = END_TOO_DEEP;
        if (result->end)
            break;
        result->repairs |= step.repair;
        walk_take_step(&walk, &step);
    }
    result->last_registers = walk.registers;
}

uint64_t unplaced_address(const struct unwind_start *start, const struct unwound_stack *result) {
    const struct unwound_frame *last = &result->frames.items[result->frames.count - 1];
    if (!last->region)
        return last->address;
    if (result->end != END_NO_CALLER)
        return 0;
    struct walk walk = {.start = start, .registers = result->last_registers};
    struct code_site *site = walk_locate(&walk, last->address, last->is_return).site;
    const struct frame_rule *rule = !site        ? NULL
                                    : site->rule ? site->rule
                                                 : site_derived_rule(last->region->module, site);
    struct rule_input input = walk_input(&walk);
    struct caller_state caller;
    bool is_found = rule && rule_find_return(rule, &input, &caller) == RULE_HOLDS;
    return is_found && !code_region_at(start->regions, caller.return_address) ? caller.return_address : 0;
}
