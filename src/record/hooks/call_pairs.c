#include "record/hooks/call_pairs.h"

struct open_call {
    struct call_edge start;
    bool is_recorded; /* it did not start in a pause */
};

/* Outermost first, and so with falling slots. */
struct open_calls {
    struct open_call *items;
    size_t count, capacity;
};

static uint32_t stage_of(struct call_pairs *pairs) {
    if (!pairs->stage)
        pairs->stage = stage_log_define(pairs->log, STAGE_FUNCTION, pairs->name, 0);
    return pairs->stage;
}

static struct open_call *innermost(const struct open_calls *open) {
    return open->count ? &open->items[open->count - 1] : NULL;
}

/* The stack is in use again above them. */
static void drop_calls_below(struct call_pairs *pairs, struct open_calls *open, uint64_t slot) {
    for (; open->count && innermost(open)->start.slot < slot; open->count--) {
        if (!innermost(open)->is_recorded)
            continue;
        stage_log_tally(pairs->log, innermost(open)->start.lane, stage_of(pairs),
                        (struct tallied_calls){.untimed_calls = 1});
        pairs->unended_count++;
    }
}

void call_pairs_start(struct call_pairs *pairs, struct call_edge start, bool is_piece) {
    struct open_calls *open = map_pointer(&pairs->open_calls, start.lane);
    if (!open)
        map_put_pointer(&pairs->open_calls, start.lane, open = NEW(struct open_calls));
    drop_calls_below(pairs, open, start.slot + !is_piece);
    if (!is_piece || !open->count)
        ARRAY_PUSH(*open, (struct open_call){
                              start, run_clock_was_running(&pairs->log->recorder->clock, start.time_ns)});
}

void call_pairs_end(struct call_pairs *pairs, struct call_edge end) {
    struct open_calls *open = map_pointer(&pairs->open_calls, end.lane);
    if (!open)
        return;
    drop_calls_below(pairs, open, end.slot);
    const struct open_call *call = innermost(open);
    if (call && call->start.slot == end.slot && call->start.return_address == end.return_address) {
        open->count--;
        stage_log_call(pairs->log,
                       (struct stage_call){call->start.time_ns, end.time_ns, end.lane, stage_of(pairs)},
                       open->count);
        pairs->timed_count += call->is_recorded;
        pairs->timed_ns += call->is_recorded && !open->count ? end.time_ns - call->start.time_ns : 0;
    }
    if (open->count)
        return;
    map_remove(&pairs->open_calls, end.lane);
    ARRAY_FREE(*open);
    free(open);
}

void call_pairs_finish(struct call_pairs *pairs) {
    struct open_calls *open;
    for (size_t position = 0; (open = map_next_pointer(&pairs->open_calls, &position));) {
        if (pairs->log)
            drop_calls_below(pairs, open, UINT64_MAX);
        ARRAY_FREE(*open);
        free(open);
    }
    map_deinit(&pairs->open_calls);
}
