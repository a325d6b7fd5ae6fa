/* How to get from a frame's registers to its caller's. The CFA (canonical frame address) is the caller's
 * stack pointer. A register with no rule keeps its value. */
#pragma once
#include "arch/arch.h"
#include "base/arena.h"
#include "unwind/stack_memory.h"

/* Anything further from the stack pointer than this is not the same stack, and so is a rule gone wrong. */
#define LARGEST_FRAME ((uint64_t)1 << 30)

enum rule_kind {
    RULE_SAME,
    RULE_UNDEFINED,
    RULE_AT_CFA,        /* *(CFA + offset) */
    RULE_CFA,           /* CFA + offset */
    RULE_REGISTER,      /* base + offset */
    RULE_AT_EXPRESSION, /* *expression */
    RULE_EXPRESSION,
};

struct value_rule {
    uint8_t kind;
    uint8_t target; /* the register that it gives */
    uint8_t base;
    uint32_t expression_size;
    union {
        int64_t offset;
        const uint8_t *expression;
    };
};

/* A rule while it is being worked out. */
struct rule_row {
    struct value_rule cfa, registers[MAX_REGISTERS];
    uint8_t return_column;
    bool is_signal_frame;
};

/* The same, packed. */
struct frame_rule {
    struct value_rule cfa, return_address; /* an undefined return address marks a thread's entry */
    uint64_t undefined;                    /* a bit for each register */
    bool is_signal_frame;                  /* the caller was interrupted, so its address is exact */
    uint8_t saved_count;
    /* Not 0 if the CFA is a register plus an offset, and all that is saved lies in so many bytes below it. */
    uint16_t plain_size;
    struct value_rule saved[];
};

const struct frame_rule *rule_pack(const struct rule_row *row, struct arena *storage);

enum rule_outcome {
    RULE_FAILS,
    RULE_NEEDS_MORE_STACK,
    RULE_HOLDS,
};

struct rule_input {
    const struct arch *arch;
    const struct registers *registers;
    struct stack_memory *stack;
};

/* The caller's registers, as differences from the frame's own. */
struct caller_state {
    uint64_t cfa, return_address;
    uint64_t undefined;
    unsigned changed_count;
    struct {
        uint8_t number;
        uint64_t value;
    } changed[MAX_REGISTERS];
};

enum rule_outcome rule_read_stack(const struct rule_input *input, uint64_t address, uint64_t *value);
/* Gives the CFA and the return address. */
enum rule_outcome rule_find_return(const struct frame_rule *rule, const struct rule_input *input,
                                   struct caller_state *caller);
/* Gives the rest, once the CFA is known. */
void rule_restore_saved(const struct frame_rule *rule, const struct rule_input *input,
                        struct caller_state *caller);
void caller_state_apply(const struct caller_state *caller, const struct arch *arch,
                        struct registers *registers);

/* Evaluates a DWARF expression. `pushed` is its first operand, or NULL. */
enum rule_outcome expression_evaluate(struct span expression, const struct rule_input *input,
                                      const uint64_t *pushed, uint64_t *result);
