/* A frame's GPU time: the sum of its spans, each from its first draw to the call that hands the work over.
 *
 * A pair of time stamps marks each. Unlike an elapsed-time query they cannot collide with the program's own.
 * A software renderer takes both stamps as it goes through each tile, so there a span starts when it is
 * handed over. */
#include "agent/gles/gles.h"

#define CLOCK_SLACK MILLISECOND

void gpu_time_start(struct gl_context *context) {
    GLint bits = 0;
    bool had_debug_output = own_calls_begin(context);
    own.glGetQueryivEXT(GL_TIMESTAMP_EXT, GL_QUERY_COUNTER_BITS_EXT, &bits);
    if (bits > 32)
        own.glGenQueriesEXT(COUNT_OF(context->timer.queries), context->timer.queries);
    context->flags |= bits > 32 && own_calls_succeeded() ? GL_HAS_TIMER : 0;
    own_calls_end(context, had_debug_output);
}

static GLuint *queries_of(struct gpu_timer *timer, uint64_t span) {
    return &timer->queries[2 * (span % TIMED_SPANS)];
}

/* A span that has no time makes its frame's unknown. */
static void send_span(uint64_t frame, uint64_t length_ns, bool is_known) {
    if (!watch_is_on())
        return;
    LOCKED;
    watch_write(
        &(struct device_note){now_ns(), frame, DEVICE_GPU_TIME, .status = !is_known, .gpu_ns = length_ns});
}

void gpu_time_before_work(struct gl_context *context) {
    struct gpu_timer *timer = &context->timer;
    if (timer->is_open || !(context->flags & GL_HAS_TIMER) || !watch_is_on())
        return;
    if (timer->begun - timer->read == TIMED_SPANS)
        gpu_time_collect(context);
    if (timer->begun - timer->read == TIMED_SPANS) {
        send_span(frame_number(), 0, false);
        return;
    }
    timer->is_open = true;
    timer->spans[timer->begun % TIMED_SPANS] = (struct timed_span){frame_number(), .begun_ns = now_ns()};
    if (!(context->flags & GL_IS_SOFTWARE))
        own.glQueryCounterEXT(queries_of(timer, timer->begun)[0], GL_TIMESTAMP_EXT);
}

void gpu_time_before_flush(struct gl_context *context) {
    struct gpu_timer *timer = &context->timer;
    own.glQueryCounterEXT(queries_of(timer, timer->begun)[1], GL_TIMESTAMP_EXT);
    timer->spans[timer->begun++ % TIMED_SPANS].submitted_ns = now_ns();
    timer->is_open = false;
}

/* Each stamp lies between the start of its span and now. So does the first, which bounds the time between
 * them. */
static bool keeps_time(struct gpu_timer *timer, const struct timed_span *span, uint64_t start, uint64_t end,
                       uint64_t seen_ns) {
    if (!timer->first_stamp) {
        timer->first_stamp = end;
        timer->first_begun_ns = span->begun_ns;
        timer->first_seen_ns = seen_ns;
    }
    uint64_t since = end - timer->first_stamp, least = elapsed_ns(timer->first_seen_ns, span->begun_ns),
             most = seen_ns - timer->first_begun_ns;
    return end && end >= start && end - start <= seen_ns - span->begun_ns + CLOCK_SLACK &&
           since + since / 50 + CLOCK_SLACK >= least && since <= most + most / 50 + CLOCK_SLACK;
}

static void read_span(struct gl_context *context) {
    struct gpu_timer *timer = &context->timer;
    const struct timed_span *span = &timer->spans[timer->read % TIMED_SPANS];
    const GLuint *queries = queries_of(timer, timer->read++);
    GLuint64 start = 0, end = 0;
    own.glGetQueryObjectui64vEXT(queries[1], GL_QUERY_RESULT_EXT, &end);
    uint64_t seen_ns = now_ns();
    if (!(context->flags & GL_IS_SOFTWARE))
        own.glGetQueryObjectui64vEXT(queries[0], GL_QUERY_RESULT_EXT, &start);
    else if (end >= span->begun_ns && end <= seen_ns) /* and so its clock is ours */
        start = end < span->submitted_ns ? end : span->submitted_ns;
    bool is_true = keeps_time(timer, span, start, end, seen_ns);
    send_span(span->frame, elapsed_ns(start > timer->latest_stamp ? start : timer->latest_stamp, end),
              is_true);
    timer->latest_stamp = is_true ? end : 0;
    /* A GPU's clock may jump when it changes its speed or wakes, so one fault is forgiven in a hundred. */
    timer->first_stamp = is_true ? timer->first_stamp : 0;
    if (!is_true && ++timer->faults > 2 + timer->read / 100) {
        context->flags &= ~(uint32_t)GL_HAS_TIMER;
        note_trouble(GL_TIMER_IS_WRONG);
    }
}

void gpu_time_collect(struct gl_context *context) {
    struct gpu_timer *timer = &context->timer;
    while (timer->read < timer->begun && context->flags & GL_HAS_TIMER && !context->is_lost) {
        GLuint is_ready = 0;
        own.glGetQueryObjectuivEXT(queries_of(timer, timer->read)[1], GL_QUERY_RESULT_AVAILABLE_EXT,
                                   &is_ready);
        if (!is_ready)
            return;
        read_span(context);
    }
}
