/* An instruction, reduced to what explains its cost. Nothing here depends on the processor. */
#pragma once
#include "base/buffer.h"
#include "machine/instruction.h"

enum operation_kind {
    OPERATION_OTHER,
    OPERATION_MOVE,    /* of any width */
    OPERATION_INTEGER, /* that takes a cycle */
    OPERATION_SCALAR,  /* a product, or floating point */
    OPERATION_VECTOR,
    OPERATION_SLOW, /* a quotient, a root or the like */
    OPERATION_BRANCH,
    OPERATION_ATOMIC,
    OPERATION_PAUSE,
    OPERATION_BLOCK_COPY,
};

struct operation {
    uint64_t address, target;
    uint64_t reads, writes;   /* registers of every kind, and the flags, by bits that the decoder chooses */
    uint64_t stack_registers; /* the stack pointer, if it uses a fixed slot by that; or a frame pointer made
                                 from it */
    uint16_t vector_bits;
    uint8_t size, flow, kind;
    bool loads, stores;
    bool uses_stack;           /* its memory is a fixed slot of the frame, or a constant */
    bool uses_frame;           /* a fixed slot, by the frame pointer */
    bool sets_frame;           /* it makes the frame pointer */
    bool uses_spare_registers; /* those that only an optimizing compiler takes the trouble to save */
    bool is_padding;
    bool is_target; /* of a jump within its routine */
};

/* Its size is 0 if it cannot be decoded. Both take the address of Thumb code as odd. */
struct operation decode_operation(const struct arch *arch, struct span bytes, uint64_t address);
/* Appends it as assembly. */
void format_operation(const struct arch *arch, struct span bytes, uint64_t address, struct buffer *text);

/* The same, for each kind of processor. */
struct operation x86_operation(const struct arch *arch, struct span bytes, uint64_t address);
struct operation arm_operation(const struct arch *arch, struct span bytes, uint64_t address);
void x86_format(const struct arch *arch, struct span bytes, uint64_t address, struct buffer *text);
void arm_format(const struct arch *arch, struct span bytes, uint64_t address, struct buffer *text);
