/* The one call into Zydis that each of the x86 decoders starts with. */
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
