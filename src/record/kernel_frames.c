#include "record/kernel_frames.h"

#include "record/system_calls.h"

#include <inttypes.h>

#define FIRST_CONTEXT_MARK ((uint64_t)-4095)

void kernel_frames_deinit(struct kernel_frames *frames) {
    map_deinit(&frames->known_places);
    ARRAY_FREE(frames->result);
}

uint32_t system_call_frame(struct kernel_frames *frames, const struct arch *arch, int64_t number) {
    enum { MOST_NUMBERS = 2048 };
    if (number == NO_SYSTEM_CALL)
        return intern_label_frame(frames->stacks, LABEL_KERNEL_WORK, "faults and interrupts");
    if (number < 0 || number > MOST_NUMBERS)
        return intern_label_frame(frames->stacks, LABEL_SYSTEM_CALL, "unknown call");
    const char *name = system_call_name(arch, number);
    AUTO_FREE char *numbered = name ? NULL : format_text("call %" PRId64, number);
    return intern_label_frame(frames->stacks, LABEL_SYSTEM_CALL, name ? name : numbered);
}

uint32_t kernel_entry_frame(struct kernel_frames *frames, const struct unwound_stack *user,
                            const struct registers *registers) {
    const struct code_region *region = user->frames.items[0].region;
    if (!region || !region->module)
        return 0;
    const struct arch *arch = region->module->code.arch;
    if (arch->link_register)
        return registers
                   ? system_call_frame(frames, arch, system_call_in_registers(user->frames.items, registers))
                   : 0;
    uint64_t key = 0;
    for (size_t depth = 0; depth < LESSER(user->frames.count, 4); depth++) {
        const struct unwound_frame *frame = &user->frames.items[depth];
        uint64_t place[] = {(uintptr_t)frame->region->owner, frame->address - frame->region->bias};
        key = hash_bytes(key, place, sizeof place);
    }
    uint32_t frame = map_id(&frames->known_places, key);
    if (!frame) {
        if (frames->known_places.count > 50000)
            map_deinit(&frames->known_places);
        frame = system_call_frame(frames, arch, system_call_before(user));
        map_put_id(&frames->known_places, key, frame);
    }
    return frame;
}

const struct frame_ids *kernel_frames_below(struct kernel_frames *frames, uint32_t entry, struct span chain) {
    frames->result.count = 0;

    if (entry)
        ARRAY_PUSH(frames->result, entry);
    if (chain.size && !frames->kernel)
        frames->kernel = module_for_kernel(frames->stacks->modules);
    struct code_region kernel = {.owner = frames->kernel};
    for (size_t index = chain.size / sizeof(uint64_t); index--;) {
        struct cursor cursor = cursor_at(chain, index * sizeof(uint64_t));
        uint64_t address = cursor_u64(&cursor);
        /* The chain starts with a mark, and then the exact address. */
        if (address < FIRST_CONTEXT_MARK)
            ARRAY_PUSH(
                frames->result,
                intern_frame(frames->stacks, &(struct unwound_frame){&kernel, address & KERNEL_ADDRESS_MASK,
                                                                     .is_return = index > 1}));
    }
    return &frames->result;
}
