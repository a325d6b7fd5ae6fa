/* The last resorts: the frame pointer, and a scan of the stack. Stacks are littered with the return
 * addresses of calls that have ended, so both give up when another reading of the stack fits as well. */
#include "unwind/walk.h"

enum {
    SCAN_BYTES = 4096,
    /* An indirect call may have led anywhere, so it is believed only near the top of the stack. */
    INDIRECT_SCAN_BYTES = 256,
    CONFIRMING_FRAMES = 64,
    LARGEST_CHAINED_FRAME = 8 << 20,
};

static enum answer caller_in_slot(const struct walk *walk, uint64_t slot, struct step *step) {
    struct rule_input input = walk_input(walk);
    if (rule_read_stack(&input, slot, &step->caller.return_address) != RULE_HOLDS ||
        !code_region_at(walk->start->regions, step->caller.return_address))
        return ANSWER_NO;
    step->is_return = true;
    step->there = walk_locate(walk, step->caller.return_address, true);
    step->caller.cfa = slot + walk->start->arch->word_size;
    step->caller.undefined = 0;
    step->caller.changed_count = 0;
    return walk_called_from(walk, step->there);
}

/* If this function left the frame pointer alone, it is its caller's, and using it would skip that caller. */
static bool frame_pointer_may_be_callers(const struct walk *walk, uint64_t frame) {
    const struct arch *arch = walk->start->arch;
    uint64_t top = walk_stack_pointer(walk);
    for (uint64_t slot = top; slot < frame && slot < top + INDIRECT_SCAN_BYTES; slot += arch->word_size) {
        struct step step;
        enum answer answer = caller_in_slot(walk, slot, &step);
        if (answer == ANSWER_YES)
            return true;
        if (answer == ANSWER_NO)
            continue;
        const struct frame_rule *rule = step.there.site->rule;
        if (rule ? rule->cfa.kind == RULE_REGISTER && rule->cfa.base == arch->frame_pointer
                 : slot == top && !walk->here.site->is_return)
            return true;
    }
    return false;
}

enum rule_outcome step_by_frame_pointer(const struct walk *walk, struct step *step) {
    const struct arch *arch = walk->start->arch;
    struct rule_input input = walk_input(walk);
    uint64_t frame = walk->registers.value[arch->frame_pointer], outer_frame;
    if (walk->banned_repairs & REPAIR_FRAME_POINTER ||
        !register_is_known(&walk->registers, arch->frame_pointer) || frame % arch->word_size ||
        frame - walk_stack_pointer(walk) > LARGEST_CHAINED_FRAME)
        return RULE_FAILS;
    enum rule_outcome outcome = rule_read_stack(&input, frame + arch->word_size, &outer_frame);
    if (outcome != RULE_HOLDS || rule_read_stack(&input, frame, &outer_frame) != RULE_HOLDS)
        return outcome == RULE_NEEDS_MORE_STACK ? outcome : RULE_FAILS;

    step->there.site = NULL;
    enum answer answer = caller_in_slot(walk, frame + arch->word_size, step);
    /* The JVM's interpreter pushes return addresses of its own making. */
    bool both_generated =
        step->there.site && !step->there.region->module->image && !walk->here.region->module->image;
    if ((answer == ANSWER_NO && !both_generated) ||
        (answer != ANSWER_YES && frame_pointer_may_be_callers(walk, frame)))
        return RULE_FAILS;
    step->repair = REPAIR_FRAME_POINTER;
    step->caller.changed[0].number = arch->frame_pointer;
    step->caller.changed[0].value = outer_frame;
    step->caller.changed_count = 1;
    return RULE_HOLDS;
}

/* Whether a slot in [from, to) holds the return address of a call that may have led to the walk's frame. */
static bool has_rival(const struct walk *walk, uint64_t from, uint64_t to) {
    uint64_t end = LESSER(to, walk_stack_pointer(walk) + SCAN_BYTES);
    struct step step;
    for (uint64_t slot = from; slot < end; slot += walk->start->arch->word_size)
        if (caller_in_slot(walk, slot, &step) != ANSWER_NO)
            return true;
    return false;
}

/* Whether the stack above a candidate holds together. Frames that have ended do that too, and lead to live
 * ones. So unless the candidate's call is known to lead here, any other call that may have done spoils it. */
static bool is_confirmed(const struct walk *walk, const struct step *candidate, bool is_proven) {
    struct walk trial = *walk;
    trial.is_strict = true;
    trial.banned_repairs |= REPAIR_SCAN;
    walk_take_step(&trial, candidate);
    for (int frames = 0; frames < CONFIRMING_FRAMES; frames++) {
        struct step step;
        enum stack_end end = walk_find_step(&trial, &step);
        if (end)
            return end == END_THREAD_ENTRY || (end == END_OF_COPY && frames >= 3);
        /* Live frames make indirect calls as well, so the chain's own count only near the top. */
        bool is_close = step.caller.cfa - walk_stack_pointer(walk) <= (uint64_t)2 * INDIRECT_SCAN_BYTES;
        if (!is_proven && has_rival(walk, walk_stack_pointer(&trial),
                                    step.caller.cfa - (is_close ? 0 : walk->start->arch->word_size)))
            return false;
        walk_take_step(&trial, &step);
    }
    return true;
}

bool step_by_scan(const struct walk *walk, struct step *step) {
    if (walk->banned_repairs & REPAIR_SCAN)
        return false;
    const struct frame_rule *rule = walk->here.site->rule;
    struct rule_input input = walk_input(walk);
    uint64_t top = walk_stack_pointer(walk);
    bool is_first = true;
    for (uint64_t offset = 0; offset < SCAN_BYTES; offset += walk->start->arch->word_size) {
        enum answer answer = caller_in_slot(walk, top + offset, step);
        if (answer == ANSWER_NO || (answer == ANSWER_UNKNOWN && (!is_first || offset > INDIRECT_SCAN_BYTES)))
            continue;
        is_first = false;
        /* OpenSSL's SHA-2 keeps its CFA below the stack pointer, but the rest of its CFI holds. */
        if (rule)
            rule_restore_saved(rule, &input, &step->caller);
        step->repair = REPAIR_SCAN;
        if (is_confirmed(walk, step, answer == ANSWER_YES))
            return true;
    }
    return false;
}
