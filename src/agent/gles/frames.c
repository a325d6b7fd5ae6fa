/* The counts of the frame that is under way. They are the whole process's, since any context may work for it.
 */
#include "agent/gles/gles.h"

#include <unistd.h>

#define LONGEST_SILENCE SECOND

static uint64_t counts[FRAME_COUNTS];
static uint64_t number = 1, start_ns, told_ns; /* the last is when its counts were last sent */
static uint32_t flags;
static bool ignores_display;
static pid_t started_in;

void frame_add(enum frame_count count, uint64_t amount) {
    __atomic_add_fetch(&counts[count], amount, __ATOMIC_RELAXED);
}

uint64_t frame_number(void) {
    return __atomic_load_n(&number, __ATOMIC_RELAXED);
}

int64_t primitives_of(const struct gl_call *call) {
    static const struct {
        uint8_t first, further; /* vertices for the first primitive, and for each after it */
    } shapes[] = {[GL_POINTS] = {1, 1},
                  [GL_LINES] = {2, 2},
                  [GL_LINE_LOOP] = {1, 1},
                  [GL_LINE_STRIP] = {2, 1},
                  [GL_TRIANGLES] = {3, 3},
                  [GL_TRIANGLE_STRIP] = {3, 1},
                  [GL_TRIANGLE_FAN] = {3, 1},
                  [GL_LINES_ADJACENCY] = {4, 4},
                  [GL_LINE_STRIP_ADJACENCY] = {4, 1},
                  [GL_TRIANGLES_ADJACENCY] = {6, 6},
                  [GL_TRIANGLE_STRIP_ADJACENCY] = {6, 2}};
    uint64_t mode = argument(call, SLOT_MODE, UINT64_MAX);
    int64_t vertices = (int64_t)argument(call, SLOT_COUNT_OF, 0),
            instances = (int64_t)argument(call, SLOT_INSTANCES, 1);
    if (mode >= COUNT_OF(shapes) || !shapes[mode].first || !call->function->slots[SLOT_COUNT_OF])
        return -1;
    return vertices < shapes[mode].first || instances < 0
               ? 0
               : ((vertices - shapes[mode].first) / shapes[mode].further + 1) * instances;
}

void frame_add_draw(const struct gl_call *call) {
    int64_t primitives = primitives_of(call);
    frame_add(COUNT_DRAWS, 1);
    if (primitives < 0)
        __atomic_or_fetch(&flags, GL_FRAME_LACKS_PRIMITIVES, __ATOMIC_RELAXED);
    else
        frame_add(COUNT_PRIMITIVES, (uint64_t)primitives);
}

void frames_start(void) {
    if (__atomic_exchange_n(&started_in, getpid(), __ATOMIC_RELAXED))
        return;
    /* It makes the recorder open our ring. */
    operation_named(OPERATION_SWAP, "eglSwapBuffers");
    start_ns = told_ns = now_ns();
    capture_on_frame(1);
}

void frames_on_swap_interval(bool waits) {
    ignores_display = !waits;
}

/* Needs the lock. */
static void send_counts(uint32_t more_flags, uint64_t end_ns, uint64_t swap_ns, uint64_t cpu_ns) {
    uint64_t taken[FRAME_COUNTS];
    for (size_t i = 0; i < FRAME_COUNTS; i++)
        taken[i] = __atomic_exchange_n(&counts[i], 0, __ATOMIC_RELAXED);
    more_flags |=
        __atomic_exchange_n(&flags, 0, __ATOMIC_RELAXED) | (is_capturing() ? GL_FRAME_IS_CAPTURED : 0);
    if (watch_is_on()) {
        watch_write(&(struct device_note){end_ns, number, DEVICE_FRAME_COUNTS,
                                          .counts = {taken[COUNT_DRAWS], taken[COUNT_PRIMITIVES],
                                                     taken[COUNT_STATE_CHANGES], taken[COUNT_UPLOADED],
                                                     taken[COUNT_READ_BACK]}});
        watch_write(&(struct device_note){end_ns, number, DEVICE_FRAME, (uint16_t)more_flags,
                                          .frame = {more_flags & GL_FRAME_IS_UNSWAPPED ? told_ns : start_ns,
                                                    swap_ns, taken[COUNT_STALL_NS], cpu_ns,
                                                    (uint32_t)taken[COUNT_COMPILES], (uint32_t)watch_tid()}});
    }
    told_ns = end_ns;
}

void frames_on_swap(const struct gl_call *call) {
    static __thread uint64_t cpu_at_start_ns;
    uint64_t cpu_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID), next;
    {
        LOCKED;
        uint64_t end_ns = call->end_ns > told_ns ? call->end_ns : told_ns;
        send_counts(ignores_display ? 0 : GL_FRAME_MAY_WAIT_FOR_DISPLAY, end_ns,
                    call->end_ns - call->start_ns, cpu_at_start_ns ? cpu_ns - cpu_at_start_ns : 0);
        start_ns = end_ns;
        next = __atomic_add_fetch(&number, 1, __ATOMIC_RELAXED);
    }
    cpu_at_start_ns = cpu_ns;
    raise_to(&desk->most_frames, next - 1);
    capture_on_frame(next);
}

void frames_tend(uint64_t time_ns) {
    if (elapsed_ns(__atomic_load_n(&told_ns, __ATOMIC_RELAXED), time_ns) < LONGEST_SILENCE)
        return;
    LOCKED;
    if (time_ns > told_ns)
        send_counts(GL_FRAME_IS_UNSWAPPED, time_ns, 0, 0);
}

__attribute__((destructor)) static void send_last_counts(void) {
    KEEP_ERRNO;
    if (started_in != getpid() || watch_is_locked_by_this_thread())
        return;
    LOCKED;
    send_counts(GL_FRAME_IS_UNSWAPPED, now_ns(), 0, 0);
}
