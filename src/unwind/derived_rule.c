#include "unwind/derived_rule.h"

#include "base/buffer.h"
#include "machine/return_path.h"
#include "unwind/dwarf_codes.h"

static struct value_rule expression_for(const struct derived_value *value, struct arena *storage) {
    /* A plain load stays an address, so that the usual handling of popped registers applies to it. */
    bool is_plain_load = !value->offsets[value->loads];
    AUTO_BUFFER program = {0};
    buffer_byte(&program, OP_BREGX);
    buffer_uleb(&program, value->base);
    buffer_sleb(&program, value->offsets[0]);
    for (int i = 1; i <= value->loads - is_plain_load; i++) {
        buffer_bytes(&program, (uint8_t[]){OP_DEREF, OP_CONSTS}, 2);
        buffer_sleb(&program, value->offsets[i]);
        buffer_byte(&program, OP_PLUS);
    }
    return (struct value_rule){.kind = is_plain_load ? RULE_AT_EXPRESSION : RULE_EXPRESSION,
                               .expression = arena_copy(storage, program.items, program.count),
                               .expression_size = (uint32_t)program.count};
}

static struct value_rule rule_for(const struct derived_value *value, const struct derived_value *cfa,
                                  struct arena *storage) {
    if (!derived_is_known(value))
        return (struct value_rule){.kind = RULE_UNDEFINED};
    if (!value->loads)
        return (struct value_rule){RULE_REGISTER, .base = (uint8_t)value->base, .offset = value->offsets[0]};
    if (cfa && !cfa->loads && value->loads == 1 && value->base == cfa->base && !value->offsets[1])
        return (struct value_rule){RULE_AT_CFA, .offset = (int64_t)value->offsets[0] - cfa->offsets[0]};
    return expression_for(value, storage);
}

const struct frame_rule *derive_rule(struct code *code, uint64_t address, size_t max_instructions,
                                     struct arena *storage) {
    struct return_path path;
    if (!find_return_path(code, address, max_instructions, &path))
        return NULL;
    const struct arch *arch = code->arch;
    const struct derived_value *cfa = &path.registers[arch->stack_pointer];
    struct rule_row row = {.cfa = rule_for(cfa, NULL, storage), .return_column = arch->program_counter};
    for (uint8_t number = 0; number < arch->register_count; number++) {
        const struct derived_value *value = &path.registers[number];
        if (number == arch->stack_pointer || (value->base == number && !value->loads && !value->offsets[0]))
            continue;
        row.registers[number] = arch->preserved_by_calls >> number & 1
                                    ? rule_for(value, cfa, storage)
                                    : (struct value_rule){.kind = RULE_UNDEFINED};
    }
    row.registers[arch->program_counter] = rule_for(&path.return_address, cfa, storage);
    return rule_pack(&row, storage);
}

const struct frame_rule *derive_signal_rule(struct code *code, uint64_t address, struct arena *storage) {
    /* `mov $SYS_rt_sigreturn, %rax; syscall`, with a ucontext_t on top of the stack. */
    static const char stub[] = "\x48\xc7\xc0\x0f\x00\x00\x00\x0f\x05";
    static const uint8_t context_order[] = {8, 9, 10, 11, 12, 13, 14, 15, 5, 4, 6, 3, 1, 0, 2, 7, 16};
    enum { FIRST_REGISTER_OFFSET = 40 };
    const struct arch *arch = code->arch;
    if (arch->id != ARCH_X86_64 || !code_matches(code, address, stub, sizeof stub - 1))
        return NULL;
    struct rule_row row = {.return_column = arch->program_counter, .is_signal_frame = true};
    for (int i = 0; i < (int)COUNT_OF(context_order); i++) {
        struct derived_value saved = {arch->stack_pointer, .loads = 1,
                                      .offsets = {FIRST_REGISTER_OFFSET + 8 * i}};
        row.registers[context_order[i]] = expression_for(&saved, storage);
    }
    row.cfa = row.registers[arch->stack_pointer];
    return rule_pack(&row, storage);
}
