/* The DWARF stack machine, with every operation that has a meaning in call frame information. */
#include "unwind/dwarf_codes.h"
#include "unwind/rule.h"

enum { MAX_OPERANDS = 64, MAX_STEPS = 1000 };

struct machine {
    const struct rule_input *input;
    struct span program;
    struct cursor cursor; /* also fails on any other fault */
    bool needs_more_stack;
    unsigned depth;
    uint64_t operands[MAX_OPERANDS];
};

static void push(struct machine *machine, uint64_t value) {
    if (machine->depth < MAX_OPERANDS)
        machine->operands[machine->depth++] = arch_word(machine->input->arch, value);
    else
        cursor_fail(&machine->cursor);
}

static uint64_t peek(struct machine *machine, unsigned below_top) {
    if (below_top < machine->depth)
        return machine->operands[machine->depth - 1 - below_top];
    cursor_fail(&machine->cursor);
    return 0;
}

static uint64_t pop(struct machine *machine) {
    uint64_t value = peek(machine, 0);
    machine->depth -= machine->depth > 0;
    return value;
}

static int64_t as_signed(const struct machine *machine, uint64_t value) {
    return machine->input->arch->word_size == 4 ? (int32_t)value : (int64_t)value;
}

static void push_register(struct machine *machine, uint64_t number, bool has_offset) {
    int64_t offset = has_offset ? cursor_sleb(&machine->cursor) : 0;
    if (register_is_known(machine->input->registers, number))
        push(machine, machine->input->registers->value[number] + (uint64_t)offset);
    else
        cursor_fail(&machine->cursor);
}

static void dereference(struct machine *machine, unsigned size) {
    uint64_t value = 0;
    enum rule_outcome outcome = rule_read_stack(machine->input, pop(machine), &value);
    machine->needs_more_stack = outcome == RULE_NEEDS_MORE_STACK;
    if (outcome != RULE_HOLDS || !size || size > machine->input->arch->word_size)
        cursor_fail(&machine->cursor);
    else
        push(machine, value & UINT64_MAX >> (64 - 8 * size));
}

static void jump(struct machine *machine, bool is_taken) {
    int64_t distance = cursor_signed(&machine->cursor, 2);
    uint64_t target = machine->program.size - machine->cursor.left + (uint64_t)distance;
    if (is_taken && target > machine->program.size)
        cursor_fail(&machine->cursor);
    if (is_taken && !machine->cursor.failed)
        machine->cursor = cursor_at(machine->program, target);
}

static uint64_t combine(struct machine *machine, uint8_t code, uint64_t left, uint64_t right) {
    int64_t signed_left = as_signed(machine, left), signed_right = as_signed(machine, right);
    switch (code) {
    case OP_AND:
        return left & right;
    case OP_OR:
        return left | right;
    case OP_XOR:
        return left ^ right;
    case OP_PLUS:
        return left + right;
    case OP_MINUS:
        return left - right;
    case OP_MUL:
        return left * right;
    case OP_SHL:
        return right < 64 ? left << right : 0;
    case OP_SHR:
        return right < 64 ? left >> right : 0;
    case OP_SHRA:
        return (uint64_t)(signed_left >> LESSER(right, 63));
    case OP_EQ:
        return left == right;
    case OP_NE:
        return left != right;
    case OP_GE:
        return signed_left >= signed_right;
    case OP_GT:
        return signed_left > signed_right;
    case OP_LE:
        return signed_left <= signed_right;
    case OP_LT:
        return signed_left < signed_right;
    default:
        break;
    }
    if (code == OP_DIV && signed_right)
        return signed_right == -1 ? -left : (uint64_t)(signed_left / signed_right);
    if (code == OP_MOD && right)
        return left % right;
    cursor_fail(&machine->cursor);
    return 0;
}

/* Moves the top operand down under the next `count`. */
static void bury(struct machine *machine, unsigned count) {
    uint64_t top = peek(machine, 0);
    peek(machine, count);
    if (machine->cursor.failed)
        return;
    uint64_t *lowest = &machine->operands[machine->depth - 1 - count];
    memmove(lowest + 1, lowest, count * sizeof *lowest);
    *lowest = top;
}

static void step(struct machine *machine) {
    struct cursor *cursor = &machine->cursor;
    uint8_t code = cursor_u8(cursor);
    switch (code) {
    case OP_LIT0 ... OP_LIT31:
        push(machine, code - OP_LIT0);
        break;
    case OP_CONST1U ... OP_CONST8S: {
        size_t size = (size_t)1 << ((code - OP_CONST1U) / 2);
        push(machine, code & 1 ? (uint64_t)cursor_signed(cursor, size) : cursor_unsigned(cursor, size));
        break;
    }
    case OP_CONSTU:
    case OP_CONSTS:
        push(machine, cursor_leb128(cursor, code == OP_CONSTS));
        break;
    case OP_REG0 ... OP_REG31:
        push_register(machine, code - OP_REG0, false);
        break;
    case OP_BREG0 ... OP_BREG31:
        push_register(machine, code - OP_BREG0, true);
        break;
    case OP_REGX:
    case OP_BREGX:
        push_register(machine, cursor_uleb(cursor), code == OP_BREGX);
        break;
    case OP_DEREF:
    case OP_DEREF_SIZE:
        dereference(machine, code == OP_DEREF ? machine->input->arch->word_size : cursor_u8(cursor));
        break;
    case OP_DUP:
    case OP_OVER:
    case OP_PICK:
        push(machine, peek(machine, code == OP_PICK ? cursor_u8(cursor) : code == OP_OVER));
        break;
    case OP_DROP:
        pop(machine);
        break;
    case OP_SWAP:
    case OP_ROT:
        bury(machine, code == OP_SWAP ? 1 : 2);
        break;
    case OP_ABS:
    case OP_NEG:
    case OP_NOT: {
        uint64_t value = pop(machine);
        push(machine, code == OP_NOT                                    ? ~value
                      : code == OP_NEG || as_signed(machine, value) < 0 ? -value
                                                                        : value);
        break;
    }
    case OP_PLUS_UCONST: {
        uint64_t value = pop(machine);
        push(machine, value + cursor_uleb(cursor));
        break;
    }
    case OP_SKIP:
    case OP_BRA:
        jump(machine, code == OP_SKIP || pop(machine));
        break;
    case OP_NOP:
        break;
    default: {
        uint64_t right = pop(machine), left = pop(machine);
        push(machine, combine(machine, code, left, right));
    }
    }
}

enum rule_outcome expression_evaluate(struct span expression, const struct rule_input *input,
                                      const uint64_t *pushed, uint64_t *result) {
    struct machine machine = {.input = input, .program = expression, .cursor = cursor_over(expression)};
    if (pushed)
        push(&machine, *pushed);
    for (int steps = 0; machine.cursor.left; steps++) {
        if (steps == MAX_STEPS)
            return RULE_FAILS;
        step(&machine);
    }
    *result = pop(&machine);
    return machine.needs_more_stack ? RULE_NEEDS_MORE_STACK : machine.cursor.failed ? RULE_FAILS : RULE_HOLDS;
}
