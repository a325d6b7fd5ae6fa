#include "record/system_calls.h"

#include "machine/straight_line.h"

enum { MOST_WRAPPERS = 4 };

static const char *const names_64[] = {
#include "system_calls_64.inc"
};
static const char *const names_32[] = {
#include "system_calls_32.inc"
};

const char *system_call_name(const struct arch *arch, int64_t number) {
    if (arch->word_size == 8)
        return (uint64_t)number < COUNT_OF(names_64) ? names_64[number] : NULL;
    return (uint64_t)number < COUNT_OF(names_32) ? names_32[number] : NULL;
}

/* There the number is still in its register. A call that will be made again has been stepped back to. */
int64_t system_call_in_registers(const struct unwound_frame *frame, const struct registers *registers) {
    struct code *code = &frame->region->module->code;
    uint64_t entry = code_entry(code, frame->address - frame->region->bias, false);
    bool is_call = code_decode(code, entry - (entry & 1 ? 2 : 4)).is_system_call ||
                   code_decode(code, entry).is_system_call;
    return is_call ? (int64_t)(uint32_t)registers->value[code->arch->system_call_number] : NO_SYSTEM_CALL;
}

int64_t system_call_before(const struct unwound_stack *stack) {
    const struct unwound_frame *frame = stack->frames.items;
    struct code *code = frame->region && frame->region->module ? &frame->region->module->code : NULL;
    const char *instruction = code && code->arch->word_size == 8 ? "\x0f\x05" : "\xcd\x80";
    if (!code || !code_matches(code, frame->address - frame->region->bias - 2, instruction, 2))
        return NO_SYSTEM_CALL;
    /* clone has no CFI at that point, and so no known start. But `mov $N, %eax` comes right before. */
    struct cursor before =
        cursor_over(code->bytes_at(code->source, frame->address - frame->region->bias - 7));
    uint32_t number = cursor_u8(&before) == 0xb8 ? cursor_u32(&before) : UINT32_MAX;
    if (number < 1024)
        return number;
    /* A wrapper such as syscall() is given the number by its caller. */
    struct origin origin = {ORIGIN_ARGUMENT, code->arch->system_call_number};
    for (size_t depth = 0;
         origin.kind == ORIGIN_ARGUMENT && depth < LESSER(stack->frames.count, MOST_WRAPPERS);
         depth++, frame++) {
        if (!frame->function_start || !frame->region->module)
            break;
        origin = code_origin_of(&frame->region->module->code, frame->function_start,
                                frame->address - frame->region->bias, origin.value);
    }
    return origin.kind == ORIGIN_CONSTANT ? (int64_t)origin.value : UNKNOWN_SYSTEM_CALL;
}
