/* A DLL for the oracle to single-step. */
#include "frames.h"

/* What MSVC makes of a function that saves a register on only one path: a second entry, chained to the first.
 */
uint32_t chained(uint32_t (*callee)(uint32_t));
__asm__(".text\n"
        ".globl chained\n"
        "chained: push %rbx; sub $48, %rsp\n"
        "mov %rcx, %rbx\n"
        ".Lsaves: mov %rsi, 40(%rsp)\n"
        "xor %esi, %esi; call *%rbx; mov 40(%rsp), %rsi\n"
        ".Lleaves: add $48, %rsp; pop %rbx; ret\n"
        ".Lend:\n"
        ".section .xdata, \"dr\"\n"
        ".balign 4\n"
        ".Lfirst: .byte 1, 5, 2, 0,  5, 0x52,  1, 0x30\n"
        ".Lsecond: .byte 0x21, 5, 2, 0,  5, 0x64, 5, 0; .rva chained, .Lsaves, .Lfirst\n"
        ".Lthird: .byte 0x21, 0, 0, 0; .rva chained, .Lsaves, .Lfirst\n"
        ".section .pdata, \"dr\"\n"
        ".rva chained, .Lsaves, .Lfirst,  .Lsaves, .Lleaves, .Lsecond,  .Lleaves, .Lend, .Lthird\n"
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
