#include "agent/signal_frame.h"

/* With no CFI, unwinders know a signal frame by exactly these instructions. */
#define RETURN_STUB(instructions)                                                                            \
    " nop\n.globl agent_return_from_signal\n.hidden "                                                        \
    "agent_return_from_signal\nagent_return_from_signal:\n" instructions

#if defined(__x86_64__)
__asm__(".pushsection .text\n" RETURN_STUB(" movq $15, %rax\n syscall\n") ".popsection");

uint64_t context_register(const mcontext_t *context, unsigned number) {
    static const uint8_t order[SAMPLE_REGISTER_COUNT] = {REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI,
                                                         REG_RBP, REG_RSP, REG_R8,  REG_R9,  REG_R10, REG_R11,
                                                         REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP};
    return (uint64_t)context->gregs[order[number]];
}
#elif defined(__aarch64__)
__asm__(".pushsection .text\n.balign 4\n" RETURN_STUB(" mov x8, #139\n svc #0\n") ".popsection");

uint64_t context_register(const mcontext_t *context, unsigned number) {
    return number < SAMPLE_STACK_POINTER    ? context->regs[number]
           : number == SAMPLE_STACK_POINTER ? context->sp
                                            : context->pc;
}
#else
/* ARM's own unwinder has to be told where the registers are. */
__asm__(".pushsection .text\n.balign 4\n.arm\n.fnstart\n.save {r0-r15}\n.pad #160\n" RETURN_STUB(
    " mov r7, #173\n svc #0\n") ".fnend\n.popsection");

uint64_t context_register(const mcontext_t *context, unsigned number) {
    return ((const unsigned long *)context)[__builtin_offsetof(mcontext_t, arm_r0) / sizeof(long) + number];
}
#endif
