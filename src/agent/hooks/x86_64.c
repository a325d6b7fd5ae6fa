/* The routines and the stubs around a timed function, and the jumps that lead there. */
#include "agent/hooks/hooks.h"

#include <cpuid.h>

#define STUB_COUNT 8192
#define AS_TEXT_(number) #number
#define AS_TEXT(number) AS_TEXT_(number)
enum { STUB_SIZE = 16, STUB_ENTRY = 1, STUB_AFTER_CALL = 6, STUB_PROBES = 256, SHORT_JUMP_SIZE = 2 };

extern const char hook_stubs[] __attribute__((visibility("hidden")));
__attribute__((used)) uintptr_t hook_returns[STUB_COUNT];
static bool has_xsave;

/* With -fipa-ra a caller keeps values in any register that the function leaves alone, so all are saved, and
 * the flags too. Nor need the stack be aligned. */
__asm__(".macro call_keeping_registers function, frame\n"
        " push %rbp\n .cfi_adjust_cfa_offset 8\n .cfi_rel_offset %rbp, 0\n"
        " mov %rsp, %rbp\n .cfi_def_cfa_register %rbp\n"
        " .irp name, rax, rcx, rdx, rsi, rdi, r8, r9, r10, r11\n push %\\name\n .endr\n"
        " seto %al\n lahf\n push %rax\n"
        " and $-16, %rsp\n"
        " .if \\frame == 16\n"
        "  mov %rdi, %rdx\n mov 8(%rbp), %rdi\n sub $30, %rdi\n" /* from past its call to the trampoline */
        " .endif\n"
        " lea \\frame(%rbp), %rsi\n"
        " .if \\frame == 8\n mov %rsi, %rdi\n .endif\n"
        " call \\function\n"
        " lea -80(%rbp), %rsp\n"
        " pop %rax\n add $0x7f, %al\n sahf\n"
        " .irp name, r11, r10, r9, r8, rdi, rsi, rdx, rcx, rax\n pop %\\name\n .endr\n"
        " pop %rbp\n .cfi_def_cfa %rsp, \\frame\n .cfi_restore %rbp\n"
        " ret\n"
        ".endm\n"
        ".pushsection .text\n"
        /* A trampoline has no CFI, so this one's leads straight to the function's caller. */
        ".globl hook_enter\n.hidden hook_enter\n.type hook_enter, @function\n.balign 16\nhook_enter:\n"
        " .cfi_startproc\n .cfi_def_cfa_offset 16\n call_keeping_registers hook_on_entry, 16\n .cfi_endproc\n"
        ".size hook_enter, . - hook_enter\n"
        ".type hook_leave, @function\n.balign 16\nhook_leave:\n"
        " .cfi_startproc\n call_keeping_registers hook_on_return, 8\n .cfi_endproc\n"
        ".size hook_leave, . - hook_leave\n"
        /* Unwinders tell frames apart by their CFA, so a stub claims a word of stack that it does not have.
         * Its last four bytes give the distance to its return address: with s = (rip & -16) + 12, that is at
         * s + *s. */
        ".globl hook_stubs\n.hidden hook_stubs\n.type hook_stubs, @function\n.balign 16\nhook_stubs:\n"
        " .cfi_startproc\n .cfi_personality 0x1b, hook_on_unwind\n"
        " .cfi_escape 0x14, 7, 1\n" /* DW_CFA_val_offset: rsp = CFA - 8 */
        " .cfi_escape 0x10, 16, 11, 0x80, 0, 0x09, 0xf0, 0x1a, 0x23, 12, 0x12, 0x94, 4, 0x22\n"
        " .set .Lstub, 0\n"
        " .rept " AS_TEXT(STUB_COUNT) "\n"
                                      "  nop\n call hook_leave\n jmp *hook_returns + 8 * .Lstub(%rip)\n"
                                      "  .long hook_returns + 8 * .Lstub - .\n .set .Lstub, .Lstub + 1\n"
                                      " .endr\n"
                                      " .cfi_endproc\n.size hook_stubs, . - hook_stubs\n"
                                      ".popsection\n");
_Static_assert(offsetof(struct trampoline, code) + 6 == 30, "hook_enter relies on it");

bool machine_start(void) {
    unsigned eax, ebx, features = 0, edx;
    __get_cpuid(1, &eax, &ebx, &features, &edx);
    has_xsave = features & bit_OSXSAVE;
    uint64_t shadow_stack = 0;
    __asm__ volatile("rdsspq %0" : "+r"(shadow_stack)); /* does nothing where there is none */
    return !shadow_stack;
}

void machine_run_freely(void (*work)(void *), void *argument) {
    enum { UP_TO_AVX512 = 0xe7, AREA_WORDS = 2688 / 8, HEADER = 512 / 8, HEADER_WORDS = 8 };
    _Alignas(64) volatile uint64_t area[AREA_WORDS];
    for (int i = 0; i < HEADER_WORDS; i++)
        area[HEADER + i] = 0;
    if (has_xsave)
        __asm__ volatile("xsave64 (%0)" : : "r"(area), "a"(UP_TO_AVX512), "d"(0) : "memory");
    else
        __asm__ volatile("fxsave64 (%0)" : : "r"(area) : "memory");
    {
        KEEP_ERRNO;
        work(argument);
    }
    if (has_xsave)
        __asm__ volatile("xrstor64 (%0)" : : "r"(area), "a"(UP_TO_AVX512), "d"(0) : "memory");
    else
        __asm__ volatile("fxrstor64 (%0)" : : "r"(area) : "memory");
}

bool machine_is_stub(uintptr_t address) {
    return address - (uintptr_t)hook_stubs < (uintptr_t)STUB_COUNT * STUB_SIZE;
}

uintptr_t machine_stub_for(uintptr_t return_address) {
    for (unsigned probe = 0; probe < STUB_PROBES; probe++) {
        size_t index = ((return_address * 0x9e3779b97f4a7c15U >> 40) + probe) % STUB_COUNT;
        uintptr_t stub = (uintptr_t)hook_stubs + index * STUB_SIZE,
                  known = __atomic_load_n(&hook_returns[index], __ATOMIC_ACQUIRE);
        /* After a fork, two processes have the same stubs to give out. */
        if (!known && hooks_publish_alias(stub + STUB_ENTRY, return_address) &&
            hooks_publish_alias(stub + STUB_AFTER_CALL, return_address) &&
            __atomic_compare_exchange_n(&hook_returns[index], &known, return_address, false, __ATOMIC_ACQ_REL,
                                        __ATOMIC_ACQUIRE))
            known = return_address;
        if (known == return_address)
            return stub + STUB_ENTRY;
    }
    return 0;
}

uintptr_t machine_return_of(uintptr_t stub) {
    return hook_returns[(stub - (uintptr_t)hook_stubs) / STUB_SIZE];
}

/* glibc scrambles it with a secret of the thread's descriptor. */
uintptr_t machine_longjmp_stack(const void *buffer) {
    enum { SAVED_STACK_POINTER = 6 };
    uintptr_t pointer = ((const uintptr_t *)buffer)[SAVED_STACK_POINTER];
    __asm__("ror $17, %0\n xor %%fs:0x30, %0" : "+r"(pointer) : : "cc");
    return pointer;
}

typedef int32_t __attribute__((aligned(1), may_alias)) distance_field;

bool machine_move_code(const struct patch *patch, struct trampoline *trampoline) {
    __builtin_memcpy(trampoline->code, patch->code, sizeof patch->code);
    for (size_t i = 0; i < patch->distance_count; i++) {
        distance_field *field = (distance_field *)(trampoline->code + patch->distances[i]);
        int64_t distance = *field + (int64_t)(patch->address - (uintptr_t)trampoline->code);
        if (distance != (int32_t)distance)
            return false;
        *field = (int32_t)distance;
    }
    return true;
}

bool machine_divert(const struct patch *patch, const struct trampoline *trampoline) {
    uint8_t *jump = pointer_to(patch->address - patch->lead);
    int64_t distance = (int64_t)((uintptr_t)trampoline->code - (uintptr_t)(jump + JUMP_SIZE));
    if (distance != (int32_t)distance ||
        __builtin_memcmp(jump + patch->lead, patch->replaced, patch->lead ? SHORT_JUMP_SIZE : JUMP_SIZE) !=
            0 ||
        (patch->lead && __builtin_memcmp(jump, patch->replaced_at_lead, JUMP_SIZE) != 0))
        return false;
    *(distance_field *)(jump + 1) = (int32_t)distance;
    jump[0] = 0xe9;
    if (patch->lead) {
        jump[patch->lead] = 0xeb;
        jump[patch->lead + 1] = (uint8_t)(-patch->lead - SHORT_JUMP_SIZE);
    }
    return true;
}
