/* The part of a thread's stack that the unwinder may read. */
#pragma once
#include "base/cursor.h"

struct stack_memory {
    uint64_t address;
    struct span bytes;
    /* Optional: moves the window so that it starts at `address`. */
    void (*refill)(struct stack_memory *stack, uint64_t address);
};

static inline bool stack_holds(const struct stack_memory *stack, uint64_t address, size_t size) {
    return stack->bytes.size >= size && address - stack->address <= stack->bytes.size - size;
}

static inline bool stack_read(struct stack_memory *stack, uint64_t address, size_t size, uint64_t *value) {
    if (!stack_holds(stack, address, size)) {
        if (!stack->refill)
            return false;
        stack->refill(stack, address);
        if (!stack_holds(stack, address, size))
            return false;
    }
    struct cursor cursor = cursor_at(stack->bytes, address - stack->address);
    *value = size == 8 ? cursor_u64(&cursor) : cursor_unsigned(&cursor, size);
    return true;
}
