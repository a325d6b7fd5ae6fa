/* The hooks that instrumented code calls. Those of -pg run before a function has put its arguments away, so
 * all keep every register but r11 and the flags. */
#include "agent/counting.h"

_Static_assert(offsetof(struct counting, next_mcount) == 8 && offsetof(struct counting, next_fentry) == 16 &&
                   offsetof(struct counting, next_enter) == 24 && offsetof(struct arc_index, shared) == 8 &&
                   offsetof(struct arc_index, chains) == 16 && offsetof(struct shared_arc, calls) == 24 &&
                   offsetof(struct shared_arc, next) == 32 && INDEX_BITS == 15 &&
                   ARC_HASH_FACTOR == 0x61c88647,
               "the assembly has these numbers");

long counting_system_call(long number, long first, long second, long third, long fourth, long fifth) {
    register long r10 __asm__("r10") = fourth, r8 __asm__("r8") = fifth, r9 __asm__("r9") = 0;
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(first), "S"(second), "d"(third), "r"(r10), "r"(r8), "r"(r9)
                     : "rcx", "r11", "memory");
    return number;
}

/* A hook keeps rax and rcx in the red zone, and leaves the stack as it is for the hook that it hides. Its add
 * is one instruction, so a signal cannot split it. */
__asm__(".pushsection .text\n"
        ".macro HOOK name, site, function, next\n"
        "  .p2align 4\n"
        "  .globl \\name\n"
        "  .type \\name, @function\n"
        "\\name:\n"
        "  .cfi_startproc\n"
        "  endbr64\n"
        "  mov %rax, -8(%rsp)\n"
        "  mov %rcx, -16(%rsp)\n"
        "  mov counting(%rip), %rax\n"
        "  test %rax, %rax\n"
        "  js 3f\n"
        "  jz 5f\n"
        "  mov counting_index@gottpoff(%rip), %r11\n"
        "  mov %fs:(%r11), %r11\n"
        "  test %r11, %r11\n"
        "  jz 5f\n"
        "  cmp (%r11), %rax\n"
        "  jne 5f\n"
        "  mov \\site, %rax\n"
        "  mov (%rsp), %rcx\n"
        "  lea (%rcx, %rax, 8), %eax\n" /* as arc_chain does */
        "  imul $0x61c88647, %eax, %eax\n"
        "  shr $32 - 15, %eax\n"
        "  mov 16(%r11, %rax, 4), %eax\n"
        "  mov 8(%r11), %r11\n"
        "1:test %eax, %eax\n"
        "  jz 5f\n"
        "  mov \\site, %rcx\n"
        "  cmp (%r11, %rax), %rcx\n"
        "  jne 4f\n"
        "  mov (%rsp), %rcx\n"
        "  cmp 8(%r11, %rax), %rcx\n"
        "  jne 4f\n"
        "  cmpq \\function, 16(%r11, %rax)\n"
        "  jne 4f\n"
        "  incq 24(%r11, %rax)\n"
        "3:mov -8(%rsp), %rax\n"
        "  mov -16(%rsp), %rcx\n"
        "  mov counting + \\next(%rip), %r11\n"
        "  test %r11, %r11\n"
        "  jz 6f\n"
        "  jmp *%r11\n"
        "4:mov 32(%r11, %rax), %eax\n"
        "  jmp 1b\n"
        "5:mov \\site, %rax\n"
        "  mov (%rsp), %rcx\n"
        "  sub $16, %rsp\n"
        "  .cfi_adjust_cfa_offset 16\n"
        "  pushq \\function\n"
        "  .cfi_adjust_cfa_offset 8\n"
        "  push %rcx\n"
        "  .cfi_adjust_cfa_offset 8\n"
        "  push %rax\n"
        "  .cfi_adjust_cfa_offset 8\n"
        "  call counting_first_call\n"
        "  add $40, %rsp\n"
        "  .cfi_adjust_cfa_offset -40\n"
        "  jmp 3b\n"
        "6:ret\n"
        "  .cfi_endproc\n"
        "  .size \\name, . - \\name\n"
        ".endm\n"
        "HOOK counting_mcount, 8(%rbp), $0, 8\n"
        "HOOK __fentry__, 8(%rsp), $0, 16\n"
        "HOOK __cyg_profile_func_enter, %rsi, %rdi, 24\n"
        ".symver counting_mcount, mcount@GLIBC_2.2.5\n" /* see exports.map */
        ".popsection\n");

/* Calls counting_add_arc with the addresses above its return address. The C library may clear the upper parts
 * of vector arguments, so it saves the state of x87, SSE, AVX and AVX-512 (0xe7), which takes 2,688 bytes. */
__asm__(".pushsection .text\n"
        ".lcomm saving_method, 4\n" /* 1 for fxsave, and 2 for xsave */
        ".type counting_first_call, @function\n"
        "counting_first_call:\n"
        "  .cfi_startproc\n"
        "  push %rbp\n"
        "  .cfi_adjust_cfa_offset 8\n"
        "  .cfi_offset %rbp, -16\n"
        "  mov %rsp, %rbp\n"
        "  .cfi_def_cfa_register %rbp\n"
        "  .irp name, rbx, rdx, rsi, rdi, r8, r9, r10\n"
        "  push %\\name\n"
        "  .endr\n"
        "  .cfi_offset %rbx, -24\n"
        "  mov saving_method(%rip), %ebx\n"
        "  test %ebx, %ebx\n"
        "  jnz 1f\n"
        "  mov $1, %eax\n"
        "  cpuid\n"
        "  mov $1, %ebx\n"
        "  bt $27, %ecx\n" /* OSXSAVE */
        "  adc $0, %ebx\n"
        "  mov %ebx, saving_method(%rip)\n"
        "1:sub $2688, %rsp\n"
        "  and $-64, %rsp\n"
        "  lea 16(%rbp), %rdi\n"
        "  cmp $2, %ebx\n"
        "  je 2f\n"
        "  fxsave64 (%rsp)\n"
        "  call counting_add_arc\n"
        "  fxrstor64 (%rsp)\n"
        "  jmp 3f\n"
        "2:xor %edx, %edx\n"
        "  .irp at, 512, 520, 528, 536, 544, 552, 560, 568\n" /* xrstor wants a clean header */
        "  mov %rdx, \\at(%rsp)\n"
        "  .endr\n"
        "  mov $0xe7, %eax\n"
        "  xsave64 (%rsp)\n"
        "  call counting_add_arc\n"
        "  xor %edx, %edx\n"
        "  mov $0xe7, %eax\n"
        "  xrstor64 (%rsp)\n"
        "3:lea -56(%rbp), %rsp\n"
        "  .irp name, r10, r9, r8, rdi, rsi, rdx, rbx\n"
        "  pop %\\name\n"
        "  .endr\n"
        "  .cfi_restore %rbx\n"
        "  pop %rbp\n"
        "  .cfi_restore %rbp\n"
        "  .cfi_def_cfa %rsp, 8\n"
        "  ret\n"
        "  .cfi_endproc\n"
        "  .size counting_first_call, . - counting_first_call\n"
        ".popsection\n");
