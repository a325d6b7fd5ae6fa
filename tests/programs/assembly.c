/* Hand-written x86-64 as codecs have it: no CFI, or CFI that rests on unusual registers. */
#include "work.h"

#define FUNCTION(name, body)                                                                                 \
    void name(long steps);                                                                                   \
    __asm__(".text\n.p2align 4\n.type " #name ", @function\n" #name ":\n" body ".size " #name ", .-" #name   \
            "\n")
#define LOOP "1: imul %rsi, %rsi\n dec %rdi\n jnz 1b\n"

FUNCTION(bare_leaf, LOOP "ret\n");
FUNCTION(pushes, "push %rbx\n push %rbp\n sub $200, %rsp\n mov %rdi, %rbp\n" LOOP
                 "add $200, %rsp\n pop %rbp\n pop %rbx\n ret\n");
FUNCTION(aligns,
         "mov %rsp, %rax\n and $-64, %rsp\n sub $128, %rsp\n mov %rax, 64(%rsp)\n xor %eax, %eax\n" LOOP
         "mov 64(%rsp), %rsp\n ret\n");
/* A computed jump hides the way out, so that only the frame pointer, or only a scan, can help. */
#define HIDDEN_EXIT "lea 2f(%rip), %rax\n add %rdi, %rax\n jmp *%rax\n 2:\n"
FUNCTION(chains, "push %rbp\n mov %rsp, %rbp\n sub $96, %rsp\n" LOOP HIDDEN_EXIT "leave\n ret\n");
FUNCTION(hides,
         "push %rbp\n sub $96, %rsp\n mov $1, %ebp\n" LOOP HIDDEN_EXIT "add $96, %rsp\n pop %rbp\n ret\n");
FUNCTION(based_on_r9, ".cfi_startproc\n mov %rsp, %r9\n .cfi_def_cfa_register r9\n and $-256, %rsp\n" LOOP
                      "mov %r9, %rsp\n .cfi_def_cfa_register rsp\n ret\n .cfi_endproc\n");
/* The CFA is *(rsp + 8) + 8. */
FUNCTION(by_expression, ".cfi_startproc\n mov %rsp, %rax\n .cfi_def_cfa_register rax\n sub $64, %rsp\n and "
                        "$-64, %rsp\n mov %rax, 8(%rsp)\n"
                        ".cfi_escape 0x0f, 5, 0x77, 8, 0x06, 0x23, 8\n xor %eax, %eax\n" LOOP
                        "mov 8(%rsp), %rsp\n .cfi_def_cfa rsp, 8\n ret\n .cfi_endproc\n");

/* Leaves return addresses behind, where the next call's frame will be. */
APART static void litter(int depth) { // NOLINT(misc-no-recursion)
    if (depth)
        litter(depth - 1);
    STAY();
}

#define CALLER(name)                                                                                         \
    APART static void calls_##name(long steps) {                                                             \
        for (double until = thread_seconds() + 0.08; thread_seconds() < until;) {                            \
            litter(20);                                                                                      \
            name(steps);                                                                                     \
        }                                                                                                    \
    }
CALLER(bare_leaf)
CALLER(pushes)
CALLER(aligns)
CALLER(chains)
CALLER(hides)
CALLER(based_on_r9)
CALLER(by_expression)

int main(int count, char **words) {
    long steps = count > 1 ? strtol(words[1], NULL, 10) : 100000;
    TIMED(calls_bare_leaf, steps);
    TIMED(calls_pushes, steps);
    TIMED(calls_aligns, steps);
    TIMED(calls_chains, steps);
    TIMED(calls_hides, steps);
    TIMED(calls_based_on_r9, steps);
    TIMED(calls_by_expression, steps);
    return 0;
}
