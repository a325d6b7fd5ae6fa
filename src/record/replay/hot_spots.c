#include "record/replay/hot_spots.h"

#include "base/clock.h"
#include "base/random.h"

#define TIME_ALLOWANCE_NS (16 * MILLISECOND)

enum {
    SPOT_SIZE = 256,
    SPOT_CALLERS = 2,
    MAX_SPOTS = 16384,
    FIRST_DUE = 3,
    WELL_KNOWN = 1000,   /* samples, from which on the gaps double */
    WAIT_FOR_THREAD = 8, /* samples, for one that is not the last one replayed */
    CHEAP_REPLAYS = 16,
    HOT_ONE_IN = 50,
    TIME_ONE_IN = 160,
    BYTE_ALLOWANCE = 32 << 10,
    BYTES_A_SECOND = 3 << 10,
};

void hot_spots_deinit(struct hot_spots *spots) {
    map_deinit(&spots->positions);
    ARRAY_FREE(spots->spots);
}

static struct hot_spot *spot_of(struct hot_spots *spots, const struct unwound_stack *stack) {
    uint64_t key = 0;
    for (size_t depth = 0; depth <= SPOT_CALLERS && depth < stack->frames.count; depth++) {
        const struct unwound_frame *frame = &stack->frames.items[depth];
        if (!frame->region)
            break;
        key += (frame->address - frame->region->bias) / (depth ? 1 : SPOT_SIZE) +
               ((uint64_t)(uintptr_t)frame->region->owner << 16);
        key = random_next(&key);
    }
    uint32_t position = map_id(&spots->positions, key);
    if (position)
        return &spots->spots.items[position - 1];
    if (spots->spots.count == MAX_SPOTS)
        hot_spots_deinit(spots);
    ARRAY_PUSH(spots->spots, (struct hot_spot){.due_at = FIRST_DUE, .all_samples_then = spots->all_samples});
    map_put_id(&spots->positions, key, (uint32_t)spots->spots.count);
    return &spots->spots.items[spots->spots.count - 1];
}

static bool can_afford(struct hot_spots *spots, uint64_t time_ns, bool is_hot) {
    uint64_t passed_ms = elapsed_ns(spots->refilled_at_ns, time_ns) / MILLISECOND;
    spots->refilled_at_ns += passed_ms * MILLISECOND;
    spots->spent_ns -= LESSER(spots->spent_ns, passed_ms * MILLISECOND / TIME_ONE_IN);
    spots->spent_bytes -= LESSER(spots->spent_bytes, passed_ms * BYTES_A_SECOND / 1000);
    unsigned part = is_hot ? 1 : 2;
    return spots->spent_ns < TIME_ALLOWANCE_NS / part && spots->spent_bytes < BYTE_ALLOWANCE / part;
}

static bool is_due(const struct hot_spot *spot, pid_t tid) {
    bool wants_other_thread = spot->has_several_threads && tid == spot->replayed_tid;
    return spot->samples >= spot->due_at + (wants_other_thread ? WAIT_FOR_THREAD : 0);
}

bool hot_spots_choose(struct hot_spots *spots, uint64_t time_ns, pid_t tid,
                      const struct unwound_stack *stack) {
    pid_t *awaited = &spots->awaited[tid % PAIRING_SLOTS];
    bool completes_pair = *awaited == tid;
    if (completes_pair)
        *awaited = 0;
    spots->all_samples++;
    if (!stack)
        return false;
    struct hot_spot *spot = spot_of(spots, stack);
    spot->samples++;
    spot->has_several_threads |= spot->latest_tid && spot->latest_tid != tid;
    spot->latest_tid = tid;
    if (completes_pair || !is_due(spot, tid))
        return completes_pair;

    bool is_hot =
        (spot->samples - spot->samples_then) * HOT_ONE_IN >= spots->all_samples - spot->all_samples_then;
    spot->samples_then = spot->samples;
    spot->all_samples_then = spots->all_samples;
    if (!can_afford(spots, time_ns, is_hot)) {
        /* Those that have had little try again soon. */
        spot->due_at = spot->samples + FIRST_DUE + spot->replayed_at / 2;
        return false;
    }
    /* The jitter keeps it from always meeting the same one of several threads. */
    uint64_t gap = spot->samples < WELL_KNOWN ? spot->samples / 2 : spot->samples;
    spot->due_at = spot->samples + 2 + gap + random_below(&spots->random_state, 2);
    spot->replayed_at = spot->samples;
    spot->replayed_tid = *awaited = tid;
    return true;
}

void hot_spots_charge(struct hot_spots *spots, uint64_t cpu_ns, uint64_t bytes) {
    /* On a slow board the first few would use up the allowance for seconds. */
    spots->spent_ns +=
        ++spots->replay_count <= CHEAP_REPLAYS ? LESSER(cpu_ns, TIME_ALLOWANCE_NS / CHEAP_REPLAYS) : cpu_ns;
    spots->spent_bytes += bytes;
}
