#include "record/python/outside.h"

#include "base/clock.h"

#define MOST_SEARCH_CREDIT (50 * MILLISECOND)
enum { SEARCH_ONE_IN = 20, FARTHEST_ANCHOR = 8 << 20 };

bool python_may_be_running(const struct process *process, uint64_t program_counter, struct span stack) {
    uint64_t start = process->python.code_start, size = process->python.code_end - start,
             word = program_counter;
    for (size_t at = 0; word - start >= size && at + sizeof word <= stack.size; at += sizeof word)
        memcpy(&word, stack.bytes + at, sizeof word);
    return word - start < size;
}

static bool is_known(void *stacks, uint64_t key) {
    return python_known_code(&((struct python_stacks *)stacks)->places, key);
}

static void add_code(void *context, const struct python_code *code) {
    struct python_stacks *stacks = context;
    python_places_add(&stacks->places, stacks->reader->tid, code, python_code_size(code));
}

static struct python_reader *reader_for(struct python_stacks *stacks, struct thread *thread) {
    struct python_process *python = &thread->process->python;
    pid_t tid = (pid_t)thread->lane.tid;
    if (!python->opened.runtime) {
        struct python opened = python->binary->python;
        opened.runtime += python->bias;
        opened.code_type += python->bias;
        if (!python_open(tid, &opened))
            return NULL;
        python->opened = opened;
    }
    struct python_reader *reader = stacks->reader =
        stacks->reader ? stacks->reader : NEW(struct python_reader);
    reader->python = &python->opened;
    reader->tid = tid;
    reader->salt =
        python->stamp ? python->stamp
                      : thread->process->executed_at_ns ^ python->bias ^ (uint64_t)thread->process->pid << 40;
    reader->codes = (struct python_code_store){is_known, add_code, stacks};
    return reader;
}

/* A thread state's own ids may be missing, of another namespace, or from before a fork. Its anchor is not. */
static uint64_t find_thread_state(struct python_stacks *stacks, struct python_reader *reader,
                                  uint64_t stack_pointer) {
    uint64_t start_ns = now_ns(), found = 0, nearest = FARTHEST_ANCHOR;
    stacks->search_credit_ns = LESSER(
        stacks->search_credit_ns + (start_ns - stacks->credited_at_ns) / SEARCH_ONE_IN, MOST_SEARCH_CREDIT);
    stacks->credited_at_ns = start_ns;
    if (stacks->search_credit_ns < MILLISECOND)
        return 0;
    for (struct python_threads each = {0}; python_next_thread(reader->python, reader->tid, &each);) {
        uint64_t distance = python_read_anchor(reader, each.thread_state) - stack_pointer;
        found = distance < nearest ? each.thread_state : found;
        nearest = LESSER(distance, nearest);
        if (nearest < 4096) /* no other thread's stack can be as near */
            break;
    }
    stacks->search_credit_ns = elapsed_ns(now_ns() - start_ns, stacks->search_credit_ns);
    return found;
}

static bool lies_above(const struct python_stack *stack, uint64_t stack_pointer) {
    return stack->count &&
           (!stack->frames[0].anchor || stack->frames[0].anchor - stack_pointer < FARTHEST_ANCHOR);
}

const struct python_stack *python_read_outside(struct python_stacks *stacks, struct thread *thread,
                                               uint64_t stack_pointer) {
    struct python_reader *reader = reader_for(stacks, thread);
    if (!reader)
        return NULL;
    const struct python_stack *stack =
        python_read_stack(reader, thread->python.thread_state, MOST_PYTHON_FRAMES);
    if (lies_above(stack, stack_pointer))
        return stack;
    uint64_t found = find_thread_state(stacks, reader, stack_pointer);
    if (!found)
        return NULL;
    thread->python.is_sure &= found == thread->python.thread_state;
    thread->python.thread_state = found;
    return python_read_stack(reader, found, MOST_PYTHON_FRAMES);
}

void python_examine_lock(struct python_stacks *stacks, struct thread *thread, uint64_t futex,
                         struct sample *wait) {
    struct python_reader *reader = reader_for(stacks, thread);
    if (!reader)
        return;
    /* A thread that has not yet run any Python is taken to want the main interpreter. */
    struct python_threads first = {0};
    uint64_t own = thread->python.thread_state;
    if (!own && reader->python->layout.minor >= 12)
        python_next_thread(reader->python, reader->tid, &first);
    uint64_t address = python_gil_of(reader->python, reader->tid, own ? own : first.thread_state);
    if (!address || futex - address >= PYTHON_GIL_SIZE)
        return;
    wait->state = STATE_GIL;
    struct python_gil gil = python_read_gil(reader->tid, address);
    if (!gil.is_locked || gil.last_holder == own)
        return;
    const struct thread *holder =
        map_pointer(&stacks->tasks->threads,
                    map_id(&stacks->threads_by_state, thread_state_key(thread->process, gil.last_holder)));
    wait->client = holder ? (uint32_t)holder->lane.id : 0;
    /* It runs on meanwhile, but one frame that passes the checks is one that it was in just now. */
    const struct python_stack *running = python_read_stack(reader, gil.last_holder, 2);
    wait->held_in = running->count ? python_frame_id(&stacks->places, running->frames[0]) : 0;
}
