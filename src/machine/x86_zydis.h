/* What the x86 decoders share: the call into Zydis that each starts with, and the numbers of registers. */
#pragma once
#include "arch/arch.h"
#include "base/cursor.h"

#include <Zydis/Zydis.h>

static inline bool x86_decode_fully(const struct arch *arch, struct span bytes, ZydisDecodedInstruction *raw,
                                    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT]) {
    ZydisDecoder decoder;
    bool is_wide = arch->word_size == 8;
    ZydisDecoderInit(&decoder, is_wide ? ZYDIS_MACHINE_MODE_LONG_64 : ZYDIS_MACHINE_MODE_LONG_COMPAT_32,
                     is_wide ? ZYDIS_STACK_WIDTH_64 : ZYDIS_STACK_WIDTH_32);
    return bytes.size &&
           ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, bytes.bytes, bytes.size, raw, operands));
}

/* DWARF's number for a general register. */
static inline uint8_t x86_register_number(const struct arch *arch, unsigned encoding) {
    static const uint8_t long_mode_numbers[] = {0, 2, 1, 3, 7, 6, 4, 5};
    return arch->word_size == 8 && encoding < 8 ? long_mode_numbers[encoding] : (uint8_t)encoding;
}
