#include "arch/arch.h"

#include <elf.h>

static const struct arch arches[] = {
    {
        /* rax rdx rcx rbx rsi rdi rbp rsp r8-r15 rip */
        .id = ARCH_X86_64,
        .name = "x86-64",
        .elf_machine = EM_X86_64,
        .word_size = 8,
        .register_count = 17,
        .stack_pointer = 7,
        .frame_pointer = 6,
        .program_counter = 16,
        .preserved_by_calls = 1 << 3 | 1 << 6 | 0xf << 12,
        .system_call_arguments = {5, 4, 1, 10, 8, 9},
        .perf_number = {0, 3, 2, 1, 4, 5, 6, 7, 16, 17, 18, 19, 20, 21, 22, 23, 8},
    },
    {
        /* eax ecx edx ebx esp ebp esi edi eip */
        .id = ARCH_X86,
        .name = "x86",
        .elf_machine = EM_386,
        .word_size = 4,
        .register_count = 9,
        .stack_pointer = 4,
        .frame_pointer = 5,
        .program_counter = 8,
        .preserved_by_calls = 1 << 3 | 1 << 5 | 1 << 6 | 1 << 7,
        .system_call_arguments = {3, 1, 2, 6, 7, 5},
        .perf_number = {0, 2, 3, 1, 7, 6, 4, 5, 8},
    },
    {
        /* x0-x30 sp pc */
        .id = ARCH_AARCH64,
        .name = "AArch64",
        .elf_machine = EM_AARCH64,
        .word_size = 8,
        .register_count = 33,
        .stack_pointer = 31,
        .frame_pointer = 29,
        .program_counter = 32,
        .preserved_by_calls = 0x7ffU << 19,
        .system_call_number = 8,
        .system_call_arguments = {0, 1, 2, 3, 4, 5},
        .perf_number = {0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10, 11, 12, 13, 14, 15, 16,
                        17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31, 32},
        .link_register = 30,
        .code_tag_bits = UINT64_MAX << 48, /* pointer authentication */
    },
    {
        /* r0-r12 sp lr pc */
        .id = ARCH_ARM,
        .name = "ARM",
        .elf_machine = EM_ARM,
        .word_size = 4,
        .register_count = 16,
        .stack_pointer = 13,
        .frame_pointer = 11,
        .program_counter = 15,
        .preserved_by_calls = 0xff << 4,
        .system_call_number = 7,
        .system_call_arguments = {0, 1, 2, 3, 4, 5},
        .perf_number = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15},
        .link_register = 14,
        .code_tag_bits = 1, /* Thumb */
    },
};

const struct arch *arch_by_id(uint64_t id) {
    for (size_t i = 0; i < COUNT_OF(arches); i++)
        if (arches[i].id == id)
            return &arches[i];
    return NULL;
}

const struct arch *arch_by_elf(uint16_t machine, unsigned word_size) {
    for (size_t i = 0; i < COUNT_OF(arches); i++)
        if (arches[i].elf_machine == machine && arches[i].word_size == word_size)
            return &arches[i];
    return NULL;
}

const struct arch *arch_of_host(unsigned word_size) {
#if defined(__x86_64__) || defined(__i386__)
    return arch_by_id(word_size == 8 ? ARCH_X86_64 : ARCH_X86);
#elif defined(__aarch64__) || defined(__arm__)
    return arch_by_id(word_size == 8 ? ARCH_AARCH64 : ARCH_ARM);
#else
    (void)word_size;
    return NULL;
#endif
}
