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

const struct frame_rule *derive_rule(struct code *code, uint64_t address, bool is_return,
                                     size_t max_instructions, struct arena *storage) {
    struct return_path path;
    address = code_entry(code, address, is_return);
    if (!find_return_path(code, address, is_return, max_instructions, &path) &&
        !(code->arch->link_register && find_entry_path(code, address, max_instructions, &path)))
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

/* Each sets the number of sigreturn or rt_sigreturn, and makes the call. The registers are then on the stack.
 */
static const struct signal_stub {
    enum arch_id arch;
    uint8_t size;
    char bytes[10];
    int32_t registers_at;
} signal_stubs[] = {
    {ARCH_X86_64, 9, "\x48\xc7\xc0\x0f\x00\x00\x00\x0f\x05", 40},
    {ARCH_AARCH64, 8, "\x68\x11\x80\xd2\x01\x00\x00\xd4", 312},
    {ARCH_ARM, 7, "\x77\x70\xa0\xe3\x00\x00\x00", 32},
    {ARCH_ARM, 7, "\xad\x70\xa0\xe3\x00\x00\x00", 160},
    {ARCH_ARM, 6, "\x4f\xf0\x77\x07\x00\xdf", 32},
    {ARCH_ARM, 6, "\x4f\xf0\xad\x07\x00\xdf", 160},
    {ARCH_ARM, 4, "\x77\x27\x00\xdf", 32},
    {ARCH_ARM, 4, "\xad\x27\x00\xdf", 160},
};

const struct frame_rule *derive_signal_rule(struct code *code, uint64_t address, struct arena *storage) {
    static const uint8_t x86_order[] = {8, 9, 10, 11, 12, 13, 14, 15, 5, 4, 6, 3, 1, 0, 2, 7, 16};
    const struct arch *arch = code->arch;
    const struct signal_stub *stub = signal_stubs, *end = stub + COUNT_OF(signal_stubs);
    while (stub < end && (stub->arch != arch->id || !code_matches(code, address, stub->bytes, stub->size)))
        stub++;
    if (stub == end)
        return NULL;
    struct rule_row row = {.return_column = arch->program_counter, .is_signal_frame = true};
    for (uint8_t i = 0; i < arch->register_count; i++) {
        struct derived_value saved = {arch->stack_pointer, .loads = 1,
                                      .offsets = {stub->registers_at + arch->word_size * i}};
        row.registers[arch->id == ARCH_X86_64 ? x86_order[i] : i] = expression_for(&saved, storage);
    }
    row.cfa = row.registers[arch->stack_pointer];
    return rule_pack(&row, storage);
}
