/* What can be told by reading a function from its start, without following its jumps. */
#pragma once
#include "machine/code.h"

enum origin_kind { ORIGIN_UNKNOWN, ORIGIN_CONSTANT, ORIGIN_ARGUMENT };

struct origin {
    enum origin_kind kind;
    uint32_t value; /* the constant, or the register that held it when the function was called */
};

/* Where a register's value comes from, just before the instruction that ends at `end`. */
struct origin code_origin_of(struct code *code, uint64_t function_start, uint64_t end, unsigned number);

/* How far the prologue moves the stack pointer below the frame pointer. False if there is no usual prologue.
 */
bool code_frame_size(struct code *code, uint64_t function_start, uint64_t *size);
