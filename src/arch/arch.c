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
#else
    (void)word_size;
    return NULL;
#endif
}
