/* Runs an FDE's instructions, which describe how the rule changes along the function. */
#include "unwind/cfi.h"
#include "unwind/dwarf_codes.h"

enum { MAX_REMEMBERED = 16 };

struct run {
    const struct fde *fde;
    struct cursor cursor;
    uint64_t location;
    struct rule_row *row, initial;
    /* Hand-written code goes back from an expression to "this register", and means the old offset. */
    struct value_rule last_plain_cfa;
    unsigned remembered_count;
    struct rule_row remembered[MAX_REMEMBERED];
};

static void set_rule(struct run *run, uint64_t number, struct value_rule rule) {
    if (number < MAX_REGISTERS) /* vector registers play no part in unwinding */
        run->row->registers[number] = rule;
}

static void restore_rule(struct run *run, uint64_t number) {
    if (number < MAX_REGISTERS)
        run->row->registers[number] = run->initial.registers[number];
}

static int64_t scaled_offset(struct run *run, bool is_signed) {
    return (int64_t)(cursor_leb128(&run->cursor, is_signed) * (uint64_t)run->fde->data_alignment);
}

static struct value_rule expression_rule(struct run *run, enum rule_kind kind) {
    struct span bytes = cursor_counted(&run->cursor);
    return (struct value_rule){
        .kind = (uint8_t)kind, .expression = bytes.bytes, .expression_size = (uint32_t)bytes.size};
}

static uint8_t register_operand(struct run *run) {
    uint64_t number = cursor_uleb(&run->cursor);
    return (uint8_t)LESSER(number, MAX_REGISTERS);
}

static void define_cfa(struct run *run, uint8_t code) {
    struct value_rule *cfa = &run->last_plain_cfa;
    cfa->kind = RULE_REGISTER;
    if (code == CFA_DEF_CFA || code == CFA_DEF_CFA_SF || code == CFA_DEF_CFA_REGISTER)
        cfa->base = register_operand(run);
    if (code == CFA_DEF_CFA || code == CFA_DEF_CFA_OFFSET)
        cfa->offset = (int64_t)cursor_uleb(&run->cursor);
    if (code == CFA_DEF_CFA_SF || code == CFA_DEF_CFA_OFFSET_SF)
        cfa->offset = scaled_offset(run, true);
    bool sets_only_offset = code == CFA_DEF_CFA_OFFSET || code == CFA_DEF_CFA_OFFSET_SF;
    if (!sets_only_offset || run->row->cfa.kind != RULE_EXPRESSION)
        run->row->cfa = *cfa;
}

static struct value_rule register_rule(struct run *run, uint8_t code) {
    switch (code) {
    case CFA_OFFSET_EXTENDED:
    case CFA_OFFSET_EXTENDED_SF:
        return (struct value_rule){RULE_AT_CFA, .offset = scaled_offset(run, code == CFA_OFFSET_EXTENDED_SF)};
    case CFA_GNU_NEGATIVE_OFFSET_EXTENDED:
        return (struct value_rule){RULE_AT_CFA, .offset = (int64_t)(0 - (uint64_t)scaled_offset(run, false))};
    case CFA_VAL_OFFSET:
    case CFA_VAL_OFFSET_SF:
        return (struct value_rule){RULE_CFA, .offset = scaled_offset(run, code == CFA_VAL_OFFSET_SF)};
    case CFA_REGISTER:
        return (struct value_rule){RULE_REGISTER, .base = register_operand(run)};
    case CFA_EXPRESSION:
        return expression_rule(run, RULE_AT_EXPRESSION);
    case CFA_VAL_EXPRESSION:
        return expression_rule(run, RULE_EXPRESSION);
    case CFA_UNDEFINED:
        return (struct value_rule){.kind = RULE_UNDEFINED};
    case CFA_SAME_VALUE:
        return (struct value_rule){.kind = RULE_SAME};
    default:
        cursor_fail(&run->cursor);
        return (struct value_rule){0};
    }
}

static void swap_state(struct run *run, bool remember) {
    if (remember ? run->remembered_count == MAX_REMEMBERED : !run->remembered_count) {
        cursor_fail(&run->cursor);
    } else if (remember) {
        run->remembered[run->remembered_count++] = *run->row;
    } else {
        *run->row = run->remembered[--run->remembered_count];
        if (run->row->cfa.kind == RULE_REGISTER)
            run->last_plain_cfa = run->row->cfa;
    }
}

static void step(struct run *run) {
    struct cursor *cursor = &run->cursor;
    uint8_t code = cursor_u8(cursor), low_bits = code & 0x3f;
    switch (code) {
    case CFA_ADVANCE_LOC ... CFA_ADVANCE_LOC + 0x3f:
        run->location += low_bits * run->fde->code_alignment;
        break;
    case CFA_ADVANCE_LOC1 ... CFA_ADVANCE_LOC4:
        run->location +=
            cursor_unsigned(cursor, (size_t)1 << (code - CFA_ADVANCE_LOC1)) * run->fde->code_alignment;
        break;
    case CFA_SET_LOC:
        run->location = cfi_read_pointer(run->fde->section, run->fde->pointer_encoding, cursor);
        break;
    case CFA_OFFSET ... CFA_OFFSET + 0x3f:
        set_rule(run, low_bits, register_rule(run, CFA_OFFSET_EXTENDED));
        break;
    case CFA_RESTORE ... CFA_RESTORE + 0x3f:
        restore_rule(run, low_bits);
        break;
    case CFA_RESTORE_EXTENDED:
        restore_rule(run, cursor_uleb(cursor));
        break;
    case CFA_REMEMBER_STATE:
    case CFA_RESTORE_STATE:
        swap_state(run, code == CFA_REMEMBER_STATE);
        break;
    case CFA_DEF_CFA ... CFA_DEF_CFA_OFFSET:
    case CFA_DEF_CFA_SF:
    case CFA_DEF_CFA_OFFSET_SF:
        define_cfa(run, code);
        break;
    case CFA_DEF_CFA_EXPRESSION:
        run->row->cfa = expression_rule(run, RULE_EXPRESSION);
        break;
    case CFA_GNU_ARGS_SIZE:
        cursor_uleb(cursor);
        break;
    case CFA_AARCH64_NEGATE_RA_STATE: /* signatures are taken off every return address */
    case CFA_NOP:
        break;
    default: {
        uint64_t number = cursor_uleb(cursor);
        set_rule(run, number, register_rule(run, code));
    }
    }
}

static bool run_until(struct run *run, struct span program, uint64_t address) {
    run->cursor = cursor_over(program);
    while (run->cursor.left && run->location <= address)
        step(run);
    return !run->cursor.failed;
}

bool cfi_row_at(const struct fde *fde, uint64_t address, struct rule_row *row) {
    if (fde->return_column >= MAX_REGISTERS)
        return false;
    *row = (struct rule_row){.return_column = (uint8_t)fde->return_column,
                             .is_signal_frame = fde->is_signal_frame};
    struct run run; /* `remembered` is large, and is written before it is read */
    run.fde = fde;
    run.location = fde->start;
    run.row = row;
    run.initial = *row;
    run.last_plain_cfa = row->cfa;
    run.remembered_count = 0;
    if (!run_until(&run, fde->initial_program, address))
        return false;
    run.initial = *row;
    return run_until(&run, fde->program, address) && row->cfa.kind != RULE_SAME;
}
