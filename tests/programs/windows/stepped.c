/* A DLL for the oracle to single-step. */
#include "frames.h"

/* What MSVC makes of a function that saves a register on only one path: a second entry, chained to the first.
 */
uint32_t chained(uint32_t (*callee)(uint32_t));
__asm__(".text\n"
        ".globl chained\n"
        "chained: push %rbx; sub $48, %rsp\n"
        "mov %rcx, %rbx\n"
        "2: mov %rsi, 40(%rsp)\n"
        "xor %esi, %esi; call *%rbx; mov 40(%rsp), %rsi\n"
        "4: add $48, %rsp; pop %rbx; ret\n"
        "5:\n"
        ".section .xdata, \"dr\"\n"
        ".balign 4\n"
        "6: .byte 1, 5, 2, 0,  5, 0x52,  1, 0x30\n"
        "7: .byte 0x21, 5, 2, 0,  5, 0x64, 5, 0; .rva chained, 2b, 6b\n"
        "8: .byte 0x21, 0, 0, 0; .rva chained, 2b, 6b\n"
        ".section .pdata, \"dr\"\n"
        ".rva chained, 2b, 6b,  2b, 4b, 7b,  4b, 5b, 8b\n"
        ".text");

__declspec(dllexport) void run(void);

void run(void) {
    char text[40];
    for (uint32_t i = 0; i < 2; i++) {
        USE(large_frame(i) + growing_frame(70 * i + 60) + jumps_away(i) + chained(growing_frame));
        USE(snprintf(text, sizeof text, "%u %f", i, 0.5 + i));
    }
    USE(through_library(1));
}
