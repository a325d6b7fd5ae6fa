#include "python/frames.h"

#include <string.h>

enum {
    PAGE = 4096,
    THREAD_HEAD = 80,
    THREAD_SIZE = 512,
    FRAME_HEAD = 76,
    OLD_FRAME_HEAD = 100,
    FARTHEST_CALL = 64 << 20
};
enum { ON_HEAP, ON_NATIVE_STACK }; /* the windows */

/* Callers' frames mostly lie just below, and their native frames just above. NULL if it cannot be read. */
static const uint8_t *view(struct python_reader *reader, int kind, uint64_t address, size_t size) {
    for (struct python_window *each = reader->windows; each < reader->windows + WINDOW_COUNT; each++)
        if (each->size >= size && address - each->address <= each->size - size)
            return each->bytes + (address - each->address);
    struct python_window *window = &reader->windows[kind];
    size_t in_page = address % PAGE;
    window->address = kind == ON_HEAP ? address - in_page : address;
    window->size = kind == ON_HEAP ? in_page + size : in_page + size > PAGE ? size : PAGE - in_page;
    if (address % sizeof address ||
        !python_read(reader->tid, window->address, window->bytes, (size_t)window->size))
        window->size = 0;
    return window->size ? window->bytes + (address - window->address) : NULL;
}

static uint64_t word_at(const uint8_t *bytes, uint32_t offset) {
    uint64_t word;
    memcpy(&word, bytes + offset, sizeof word);
    return word;
}

struct call {
    uint64_t address, previous, frame;
};

/* The thread state holds the outermost one, which stands for no call. In 3.10 it is never cleared. */
static bool read_call(struct python_reader *reader, uint64_t address, struct call *call) {
    const struct python_layout *layout = &reader->python->layout;
    if (address - reader->stack.thread_state < THREAD_SIZE) {
        *call = (struct call){address};
        return true;
    }
    const uint8_t *bytes = view(reader, ON_NATIVE_STACK, address, 3 * sizeof address);
    if (bytes)
        *call =
            (struct call){address, word_at(bytes, layout->call.previous), word_at(bytes, layout->call.frame)};
    return bytes;
}

struct walk {
    uint64_t frame;
    struct call call;
};

static bool start_walk(struct python_reader *reader, uint64_t thread_state, struct walk *walk) {
    const struct python_layout *layout = &reader->python->layout;
    uint8_t head[THREAD_HEAD];
    reader->windows[ON_HEAP].size = reader->windows[ON_NATIVE_STACK].size = 0;
    reader->stack.thread_state = thread_state;
    *walk = (struct walk){0};
    if (!python_read(reader->tid, thread_state, head, sizeof head) ||
        (layout->thread.call && !read_call(reader, word_at(head, layout->thread.call), &walk->call)))
        return false;
    reader->interpreter = word_at(head, layout->thread.interpreter);
    walk->frame = layout->thread.frame ? word_at(head, layout->thread.frame) : walk->call.frame;
    return true;
}

enum step { STEP_FAILS, STEP_ADDS, STEP_MEETS_ANCHOR };

/* For now a frame holds the addresses of its code and its instruction; in 3.10, the offset. */
static enum step take_frame(struct python_reader *reader, struct walk *walk) {
    const struct python_layout *layout = &reader->python->layout;
    struct python_stack *stack = &reader->stack;
    const uint8_t *bytes =
        view(reader, ON_HEAP, walk->frame, layout->minor == 10 ? OLD_FRAME_HEAD : FRAME_HEAD);
    if (!bytes)
        return STEP_FAILS;
    walk->frame = word_at(bytes, layout->frame.previous);
    uint8_t owner = layout->frame.owner ? bytes[layout->frame.owner] : 0;
    if (owner >= PYTHON_OWNED_BY_NATIVE_STACK)
        return layout->minor >= 12 ? STEP_MEETS_ANCHOR : STEP_FAILS;
    int32_t index;
    memcpy(&index, bytes + layout->frame.instruction, sizeof index);
    reader->is_generator[stack->count] = owner == PYTHON_OWNED_BY_GENERATOR;
    /* From 3.14 the lowest bit of a reference is a tag. */
    stack->frames[stack->count++] = (struct python_frame){
        word_at(bytes, layout->frame.code) & ~(uint64_t)1, 0,
        layout->minor == 10 ? 2 * (int64_t)index : (int64_t)word_at(bytes, layout->frame.instruction)};
    return STEP_ADDS;
}

static void anchor_rest(struct python_stack *stack, uint64_t anchor) {
    for (uint32_t i = stack->count; i-- && !stack->frames[i].anchor;)
        stack->frames[i].anchor = anchor;
}

/* From 3.12 each call puts a frame of its own into the chain. */
static bool walk_with_shims(struct python_reader *reader, struct walk *walk, uint32_t most) {
    struct python_stack *stack = &reader->stack;
    for (uint64_t anchor = 0; walk->frame && stack->count < most;) {
        uint64_t address = walk->frame;
        enum step step = take_frame(reader, walk);
        if (step == STEP_FAILS || (step == STEP_MEETS_ANCHOR && address <= anchor))
            return false;
        if (step == STEP_MEETS_ANCHOR)
            anchor_rest(stack, anchor = address);
    }
    return walk->frame || !stack->count || stack->frames[stack->count - 1].anchor;
}

/* In 3.11 each call runs the frames up to the one at which the call before it stands. */
static bool walk_with_calls(struct python_reader *reader, struct walk *walk, uint32_t most) {
    struct python_stack *stack = &reader->stack;
    for (struct call outer; walk->call.previous; walk->call = outer) {
        if (!read_call(reader, walk->call.previous, &outer) ||
            (outer.previous && outer.address - walk->call.address - 1 > FARTHEST_CALL))
            return false;
        while (walk->frame != outer.frame && stack->count < most)
            if (take_frame(reader, walk) == STEP_FAILS)
                return false;
        anchor_rest(stack, walk->call.address);
        if (stack->count == most)
            return true;
    }
    return !walk->frame;
}

/* In 3.10 each call runs one frame. The two chains change one after the other, so they are matched from the
 * outside. */
static bool walk_in_pairs(struct python_reader *reader, struct walk *walk, uint32_t most) {
    struct python_stack *stack = &reader->stack;
    while (walk->frame && stack->count < most)
        if (take_frame(reader, walk) == STEP_FAILS)
            return false;
    uint32_t calls = 0;
    uint64_t spare = 0;
    for (; walk->call.previous && calls < stack->count + !walk->frame; calls++) {
        *(calls < stack->count ? &stack->frames[calls].anchor : &spare) = walk->call.address;
        if (!read_call(reader, walk->call.previous, &walk->call))
            return false;
    }
    if (!stack->count || walk->frame)
        return true;
    if (!calls || walk->call.previous)
        return false;
    for (uint32_t i = 0; spare && i < stack->count; i++)
        stack->frames[i].anchor = i + 1 < stack->count ? stack->frames[i + 1].anchor : spare;
    for (uint32_t i = stack->count, extra = stack->count - calls; calls < stack->count && i--;)
        stack->frames[i].anchor = stack->frames[i > extra ? i - extra : 0].anchor;
    return true;
}

const struct python_stack *python_read_stack(struct python_reader *reader, uint64_t thread_state,
                                             uint32_t most) {
    struct python_stack *stack = &reader->stack;
    stack->thread_state = thread_state;
    stack->count = stack->flags = 0;
    if (!thread_state)
        return stack;
    uint32_t minor = reader->python->layout.minor;
    struct walk walk;
    if (start_walk(reader, thread_state, &walk) && (minor == 10   ? walk_in_pairs
                                                    : minor == 11 ? walk_with_calls
                                                                  : walk_with_shims)(reader, &walk, most)) {
        stack->flags = walk.frame ? PYTHON_TOO_DEEP : 0;
        python_identify_codes(reader);
    } else {
        stack->flags = PYTHON_UNREADABLE;
    }
    stack->count = stack->flags & PYTHON_UNREADABLE ? 0 : stack->count;
    return stack;
}

uint64_t python_read_anchor(struct python_reader *reader, uint64_t thread_state) {
    struct walk walk;
    if (!start_walk(reader, thread_state, &walk))
        return 0;
    if (reader->python->layout.thread.call)
        return walk.call.previous ? walk.call.address : 0;
    for (unsigned steps = 0; walk.frame && steps < 100 * MOST_PYTHON_FRAMES; steps++) {
        uint64_t address = walk.frame;
        reader->stack.count = 0;
        enum step step = take_frame(reader, &walk);
        if (step != STEP_ADDS)
            return step == STEP_MEETS_ANCHOR ? address : 0;
    }
    return 0;
}
