#include "record/python/stacks.h"

void python_stacks_deinit(struct python_stacks *stacks) {
    python_places_deinit(&stacks->places);
    ARRAY_FREE(stacks->woven);
    map_deinit(&stacks->threads_by_state);
    free(stacks->reader);
}

static void write_count(const struct python_stacks *stacks, uint64_t time_ns, enum loss_kind kind,
                        uint64_t *count) {
    if (*count)
        capture_write(stacks->tasks->modules->writer, RECORD_LOSS,
                      &(struct loss_record){run_time(stacks->tasks->clock, time_ns), kind, *count});
    *count = 0;
}

void python_stacks_flush(struct python_stacks *stacks, uint64_t time_ns) {
    write_count(stacks, time_ns, LOSS_PYTHON_FRAMES, &stacks->dropped_frames);
    write_count(stacks, time_ns, LOSS_PYTHON_STACKS, &stacks->unknown_stacks);
}

bool passes_through_interpreter(const struct unwound_stack *native) {
    ARRAY_EACH (frame, native->frames)
        if (is_in_interpreter(frame))
            return true;
    return false;
}

static bool is_in_loop(const struct unwound_frame *frame) {
    const struct recorded_module *module = frame->region ? frame->region->owner : NULL;
    return module &&
           frame->address - frame->region->bias - module->python.loop_start < module->python.loop_size;
}

static void add_label(struct python_stacks *stacks, const char *text) {
    ARRAY_PUSH(stacks->woven, intern_label_frame(stacks->places.stacks, LABEL_PYTHON_NOTE, text));
}

/* Adds those of the first `*left` frames that are anchored at or above the address, outermost first. */
static bool add_frames_above(struct python_stacks *stacks, const struct python_stack *python,
                             uint64_t address, uint32_t *left) {
    for (; *left && python->frames[*left - 1].anchor - 1 >= address - 1; --*left) {
        uint32_t id = python_frame_id(&stacks->places, python->frames[*left - 1]);
        if (!id)
            return false;
        ARRAY_PUSH(stacks->woven, id);
    }
    return true;
}

/* The flag is the whole interpreter's, and stays up while a finalizer lets other threads run. Those give
 * themselves away by running bytecode. So does the collector, but only in frames that it has added. */
static bool is_collecting(struct python_thread *thread, const struct python_stack *python,
                          bool runs_bytecode) {
    enum { LONG_DOUBT = 100 };
    if (!(python->flags & PYTHON_COLLECTING)) {
        thread->doubts_collection = 0;
        return false;
    }
    if (runs_bytecode) {
        if (!thread->doubts_collection || python->count < thread->doubted_depth)
            thread->doubted_depth = python->count;
        thread->doubts_collection = LONG_DOUBT;
    } else if (thread->doubts_collection) {
        thread->doubts_collection--;
    }
    return !thread->doubts_collection || python->count < thread->doubted_depth;
}

/* False unless every anchor lies in a frame of the interpreter, or beyond the end of a stack that is cut. */
static bool try_weaving(struct python_stacks *stacks, struct thread *thread,
                        const struct unwound_stack *native, const struct python_stack *python) {
    const struct unwound_frame *frames = native->frames.items;
    size_t count = native->frames.count;
    uint32_t left = python->count;
    bool is_tied = false;
    stacks->woven.count = 0;
    if (python->flags & PYTHON_TOO_DEEP)
        add_label(stacks, PYTHON_LABEL_TOO_DEEP);
    if (native->end != END_THREAD_ENTRY &&
        !add_frames_above(stacks, python, frames[count - 1].stack_pointer, &left))
        return false;
    for (size_t i = count; i--;) {
        ARRAY_PUSH(stacks->woven, intern_frame(stacks->places.stacks, &frames[i]));
        uint32_t before = left;
        if (!left || (!python->frames[left - 1].anchor && !is_in_loop(&frames[i])))
            continue;
        if (!add_frames_above(stacks, python, frames[i].stack_pointer, &left) ||
            (left < before && !is_in_interpreter(&frames[i])))
            return false;
        is_tied |= left < before;
        if (before && !left && is_collecting(&thread->python, python, !i))
            add_label(stacks, PYTHON_LABEL_COLLECTION);
    }
    thread->python.is_sure |= is_tied;
    stacks->dropped_frames += left + !!(python->flags & PYTHON_HALF_BUILT);
    return thread->python.is_sure && left < python->count;
}

/* The first call of the loop, and no deeper, may be seen just before or after its frame is there. */
static void weave_nothing(struct python_stacks *stacks, const struct unwound_stack *native,
                          bool is_known_empty) {
    size_t loops = 0;
    ARRAY_EACH (frame, native->frames)
        loops += is_in_loop(frame);
    bool is_told = !loops || (is_known_empty && loops == 1);
    stacks->woven.count = 0;
    stacks->unknown_stacks += !is_told;
    for (size_t i = native->frames.count; i--;) {
        ARRAY_PUSH(stacks->woven, intern_frame(stacks->places.stacks, &native->frames.items[i]));
        if (!is_told && is_in_loop(&native->frames.items[i])) {
            add_label(stacks, PYTHON_LABEL_UNKNOWN);
            is_told = true;
        }
    }
}

uint32_t python_weave(struct python_stacks *stacks, struct thread *thread, const struct unwound_stack *native,
                      const struct python_stack *python) {
    if (python && python->count && try_weaving(stacks, thread, native, python)) {
        if (stacks->threads_by_state.count > 100000)
            map_deinit(&stacks->threads_by_state);
        map_put_id(&stacks->threads_by_state, thread_state_key(thread->process, python->thread_state),
                   (uint32_t)thread->lane.tid);
    } else {
        weave_nothing(stacks, native, python && !python->count && !(python->flags & PYTHON_UNREADABLE));
        if (!thread->python.is_sampled_by_agent)
            thread->python = (struct python_thread){0};
    }
    return intern_calls(stacks->places.stacks, 0, stacks->woven.items, stacks->woven.count,
                        &thread->python_memo);
}
