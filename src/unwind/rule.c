#include "unwind/rule.h"

#define RED_ZONE 128

static uint16_t plain_size(const struct frame_rule *rule) {
    int64_t size = 0;
    for (int i = -1; i < rule->saved_count; i++) {
        const struct value_rule *saved = i < 0 ? &rule->return_address : &rule->saved[i];
        if (saved->kind != RULE_AT_CFA || saved->offset > -(int64_t)sizeof(uint64_t) ||
            saved->offset < -UINT16_MAX)
            return 0;
        size = GREATER(size, -saved->offset);
    }
    return rule->cfa.kind == RULE_REGISTER && !rule->is_signal_frame && !rule->undefined ? (uint16_t)size : 0;
}

const struct frame_rule *rule_pack(const struct rule_row *row, struct arena *storage) {
    struct value_rule saved[MAX_REGISTERS];
    uint8_t count = 0;
    uint64_t undefined = 0;
    for (uint8_t number = 0; number < MAX_REGISTERS; number++) {
        if (number == row->return_column || row->registers[number].kind == RULE_SAME)
            continue;
        if (row->registers[number].kind == RULE_UNDEFINED) {
            undefined |= register_bit(number);
            continue;
        }
        saved[count] = row->registers[number];
        saved[count++].target = number;
    }
    struct frame_rule *rule = arena_allocate(storage, sizeof *rule + count * sizeof *saved);
    rule->cfa = row->cfa;
    rule->return_address = row->registers[row->return_column];
    rule->return_address.target = row->return_column;
    rule->undefined = undefined;
    rule->is_signal_frame = row->is_signal_frame;
    rule->saved_count = count;
    memcpy(rule->saved, saved, count * sizeof *saved);
    rule->plain_size = plain_size(rule);
    return rule;
}

enum rule_outcome rule_read_stack(const struct rule_input *input, uint64_t address, uint64_t *value) {
    address = arch_word(input->arch, address);
    if (stack_read(input->stack, address, input->arch->word_size, value))
        return RULE_HOLDS;
    uint64_t top = input->registers->value[input->arch->stack_pointer];
    return address - top < LARGEST_FRAME ? RULE_NEEDS_MORE_STACK : RULE_FAILS;
}

static enum rule_outcome register_plus(const struct rule_input *input, unsigned number, int64_t offset,
                                       uint64_t *value) {
    if (!register_is_known(input->registers, number))
        return RULE_FAILS;
    *value = arch_word(input->arch, input->registers->value[number] + (uint64_t)offset);
    return RULE_HOLDS;
}

static enum rule_outcome read_saved(const struct value_rule *rule, const struct rule_input *input,
                                    uint64_t address, uint64_t *value) {
    /* Compilers leave a register's rule in place after the epilogue has popped it. */
    uint64_t top = input->registers->value[input->arch->stack_pointer];
    if (address < top && top - address <= RED_ZONE && rule->target != input->arch->program_counter &&
        !stack_holds(input->stack, address, input->arch->word_size))
        return register_plus(input, rule->target, 0, value);
    return rule_read_stack(input, address, value);
}

static inline enum rule_outcome evaluate(const struct value_rule *rule, const struct rule_input *input,
                                         const uint64_t *cfa, uint64_t *value) {
    switch ((enum rule_kind)rule->kind) {
    case RULE_AT_CFA:
        return cfa ? read_saved(rule, input, *cfa + (uint64_t)rule->offset, value) : RULE_FAILS;
    case RULE_REGISTER:
        return register_plus(input, rule->base, rule->offset, value);
    case RULE_CFA:
        *value = cfa ? arch_word(input->arch, *cfa + (uint64_t)rule->offset) : 0;
        return cfa ? RULE_HOLDS : RULE_FAILS;
    case RULE_AT_EXPRESSION:
    case RULE_EXPRESSION: {
        enum rule_outcome outcome =
            expression_evaluate((struct span){rule->expression, rule->expression_size}, input, cfa, value);
        bool is_address = outcome == RULE_HOLDS && rule->kind == RULE_AT_EXPRESSION;
        return is_address ? read_saved(rule, input, *value, value) : outcome;
    }
    case RULE_SAME:
    case RULE_UNDEFINED:
        break;
    }
    return RULE_FAILS;
}

enum rule_outcome rule_find_return(const struct frame_rule *rule, const struct rule_input *input,
                                   struct caller_state *caller) {
    enum rule_outcome outcome = evaluate(&rule->cfa, input, NULL, &caller->cfa);
    if (outcome != RULE_HOLDS)
        return outcome;
    /* The stack only grows one way, except that a signal may have come from another stack. */
    uint64_t top = input->registers->value[input->arch->stack_pointer];
    bool may_stay = rule->return_address.kind == RULE_REGISTER; /* vfork pops its return address */
    if (!rule->is_signal_frame && (caller->cfa - top >= LARGEST_FRAME || (caller->cfa == top && !may_stay)))
        return RULE_FAILS;
    outcome = evaluate(&rule->return_address, input, &caller->cfa, &caller->return_address);
    if (outcome == RULE_HOLDS)
        caller->return_address = arch_code_address(input->arch, caller->return_address);
    return outcome;
}

void rule_restore_saved(const struct frame_rule *rule, const struct rule_input *input,
                        struct caller_state *caller) {
    caller->undefined = rule->undefined & ~register_bit(input->arch->stack_pointer);
    caller->changed_count = 0;
    for (const struct value_rule *saved = rule->saved; saved < rule->saved + rule->saved_count; saved++) {
        if (evaluate(saved, input, &caller->cfa, &caller->changed[caller->changed_count].value) == RULE_HOLDS)
            caller->changed[caller->changed_count++].number = saved->target;
        else if (saved->target != input->arch->stack_pointer)
            caller->undefined |= register_bit(saved->target);
    }
}

void caller_state_apply(const struct caller_state *caller, const struct arch *arch,
                        struct registers *registers) {
    registers->known &= ~caller->undefined;
    register_set(registers, arch->stack_pointer, caller->cfa);
    for (unsigned i = 0; i < caller->changed_count; i++)
        register_set(registers, caller->changed[i].number, caller->changed[i].value);
    register_set(registers, arch->program_counter, caller->return_address);
}
