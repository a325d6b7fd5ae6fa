/* Functions with every kind of frame that a compiler makes for Windows. */
#pragma once
#include "work.h"

#include <malloc.h>

#define USE(value) __asm__ volatile("" : : "g"(value) : "memory")

APART static uint32_t leaf(uint32_t value) {
    return value * 69069 + 1;
}

/* So brief that most samples fall in a prologue or an epilogue. */
APART static uint32_t saves_registers(uint32_t value) {
    __asm__ volatile("" : : : "rbx", "rsi", "rdi", "r12", "r13", "r14", "r15", "xmm6", "xmm7");
    return leaf(value) + 1;
}

APART static uint32_t large_frame(uint32_t value) {
    char room[600 << 10];
    USE(room);
    return saves_registers(value) + 1;
}

APART static uint32_t growing_frame(uint32_t value) {
    USE(alloca(value % 64 * 100 + 8));
    return saves_registers(value) + 1;
}

APART static uint32_t jumps_away(uint32_t value) {
    return saves_registers(leaf(value));
}

APART static int compare(const void *left, const void *right) {
    return (int)(leaf(*(const uint32_t *)left) >> 8) - (int)(leaf(*(const uint32_t *)right) >> 8);
}

APART static uint32_t through_library(uint32_t value) {
    uint32_t items[100];
    for (size_t i = 0; i < 100; i++)
        items[i] = value = leaf(value);
    qsort(items, 100, sizeof *items, compare);
    return items[0];
}
