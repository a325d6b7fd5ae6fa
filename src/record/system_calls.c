#include "record/system_calls.h"

#include "machine/straight_line.h"

enum { NUMBER_REGISTER = 0, MOST_WRAPPERS = 4 };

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
    struct origin origin = {ORIGIN_ARGUMENT, NUMBER_REGISTER};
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
