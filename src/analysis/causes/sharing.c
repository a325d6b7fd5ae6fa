/* Threads that take a cache line from each other: for different variables in it, or for the same one. */
#include "analysis/causes/causes.h"
#include "base/clock.h"
#include "base/text.h"

enum { WIDEST_SHARED = 16 << 10, FEWEST_SAMPLES = 12, FEWEST_MEETINGS = 2, MOST_COMPARED = 256 };
#define AT_ONE_TIME_NS (400 * MILLISECOND)

struct use {
    uint64_t lowest; /* first, as the key for sorting */
    const struct sighting *sighting;
};

struct uses {
    struct use *items;
    size_t count, capacity;
};

static bool keeps_returning(const struct sighting *sighting) {
    const struct replayed_access *access = &sighting->access;
    return access->known >= 4 && access->highest - access->lowest <= WIDEST_SHARED &&
           access->executions >= sighting->replay->steps / 400 &&
           2 * access->later_new_lines <= access->later && !(sighting->replay->flags & REPLAY_SPINS);
}

static bool is_alive(const struct capture_lane *lane, uint64_t time_ns) {
    return lane->record.start_ns <= time_ns && (!lane->end.lane || time_ns <= lane->end.time_ns);
}

static bool meet(const struct capture *capture, const struct sighting *one, const struct sighting *other) {
    const struct capture_lane *lane = capture_lane(capture, one->replay->lane),
                              *other_lane = capture_lane(capture, other->replay->lane);
    uint64_t early_ns = LESSER(one->replay->time_ns, other->replay->time_ns),
             late_ns = GREATER(one->replay->time_ns, other->replay->time_ns);
    uint64_t first_line = GREATER(one->access.lowest, other->access.lowest) / CACHE_LINE,
             last_line = LESSER(one->access.highest, other->access.highest) / CACHE_LINE;
    uint64_t own_lines = one->access.highest / CACHE_LINE - one->access.lowest / CACHE_LINE + 1;
    return lane && other_lane && lane != other_lane && lane->record.pid == other_lane->record.pid &&
           (one->access.flags | other->access.flags) & ACCESS_WRITES &&
           late_ns - early_ns <= AT_ONE_TIME_NS && is_alive(lane, other->replay->time_ns) &&
           is_alive(other_lane, one->replay->time_ns) && first_line <= last_line &&
           4 * (last_line - first_line + 1) >= own_lines;
}

static uint64_t common_divisor(uint64_t one, uint64_t other) {
    while (other) {
        uint64_t rest = one % other;
        one = other;
        other = rest;
    }
    return one;
}

static uint64_t spacing_of(const struct replayed_access *access, uint64_t spacing) {
    spacing =
        common_divisor(spacing, access->stride_steps ? (uint64_t)llabs(access->stride % WIDEST_SHARED) : 0);
    return common_divisor(common_divisor(spacing, access->highest - access->lowest),
                          access->first - access->lowest);
}

/* 0 if they may use the same bytes. */
static uint64_t distance_between(const struct replayed_access *one, const struct replayed_access *other) {
    if (one->highest < other->lowest || other->highest < one->lowest)
        return one->highest < other->lowest ? other->lowest - one->highest : one->lowest - other->highest;
    uint64_t spacing = spacing_of(other, spacing_of(one, 0));
    uint64_t apart = GREATER(one->lowest, other->lowest) - LESSER(one->lowest, other->lowest);
    return spacing ? apart % spacing : 0;
}

struct meetings {
    size_t on_same_bytes, on_others;
    uint64_t distance;
};

static struct meetings meetings_of(const struct inquiry *inquiry, const struct uses *uses,
                                   const struct pattern *pattern) {
    struct meetings meetings = {0};
    for (const struct sighting *own = pattern->first; own < pattern->end; own++) {
        if (!pattern_has(pattern, own) || !keeps_returning(own))
            continue;
        size_t end = ARRAY_COUNT_AT_MOST(*uses, own->access.highest + CACHE_LINE), same = 0, others = 0;
        for (size_t i = end; i-- && end - i <= MOST_COMPARED;) {
            if (!meet(inquiry->capture, own, uses->items[i].sighting))
                continue;
            uint64_t distance = distance_between(&own->access, &uses->items[i].sighting->access);
            *(distance ? &others : &same) += 1;
            meetings.distance = distance ? distance : meetings.distance;
        }
        meetings.on_same_bytes += same > others;
        meetings.on_others += others && others >= same;
    }
    return meetings;
}

static void judge_loop(struct inquiry *inquiry, const struct uses *uses, struct hot_loop *loop,
                       const struct patterns *patterns) {
    ARRAY_EACH (pattern, *patterns) {
        struct meetings meetings = meetings_of(inquiry, uses, pattern);
        size_t count = meetings.on_same_bytes + meetings.on_others;
        if (count < FEWEST_MEETINGS || 4 * count < pattern->replays)
            continue;
        enum cause cause =
            meetings.on_others >= meetings.on_same_bytes ? CAUSE_FALSE_SHARING : CAUSE_LOCK_CONTENTION;
        loop->memory = (struct memory_evidence){
            .flags = pattern->flags, .size = pattern->size, .distance = meetings.distance};
        /* A plain write holds up whatever comes after it. */
        bool is_the_loop = pattern->flags & ACCESS_WRITES && !(pattern->flags & ACCESS_ATOMIC) &&
                           pattern->per_instruction >= 1.0 / 40;
        EACH_SPOT (spot, inquiry, loop) {
            bool is_guilty = spot->studied->culprit == pattern->site.address;
            spot->cause = is_guilty || (is_the_loop && !spot->cause) ? (uint8_t)cause : spot->cause;
            spot->is_guilty |= is_guilty;
        }
    }
}

void judge_sharing(struct inquiry *inquiry) {
    struct uses uses = {0};
    struct patterns patterns = {0};
    ARRAY_EACH (sighting, inquiry->sightings.all)
        if (keeps_returning(sighting))
            ARRAY_PUSH(uses, (struct use){sighting->access.lowest, sighting});
    ARRAY_SORT(uses, compare_leading_keys);
    /* Threads that take turns on one CPU share its cache. */
    AUTO_FREE double *side_by_side_s = NEW_ARRAY(double, inquiry->loops.count);
    EACH_SAMPLE (sample, clue, inquiry)
        if (clue->spot && wall_time_average(&inquiry->wall, sample, TALLY_ON_CPU) > 1.15)
            side_by_side_s[inquiry->spots.items[clue->spot].loop] += sample->cpu_s;
    for (size_t id = 1; id < inquiry->loops.count; id++) {
        struct hot_loop *loop = &inquiry->loops.items[id];
        if (loop->samples < FEWEST_SAMPLES || side_by_side_s[id] < 0.25 * loop->cpu_s ||
            loop->memory.stalled_share > 0)
            continue;
        find_patterns(&inquiry->sightings, loop->start, loop->size, &patterns);
        judge_loop(inquiry, &uses, loop, &patterns);
    }
    ARRAY_FREE(uses);
    ARRAY_FREE(patterns);
}

void describe_false_sharing(struct wording *wording) {
    uint64_t distance = wording->loop->memory.distance;
    buffer_format(&wording->headline, "Threads in %s take a cache line from each other", wording->subject);
    buffer_format(&wording->explanation,
                  "They use different variables %s bytes apart, in one line of %d, and each write takes the "
                  "line from the other cores.",
                  grouped(distance).text, CACHE_LINE);
    add_evidence(wording, "distance_bytes", (double)distance);
    add_evidence(wording, "line_bytes", CACHE_LINE);
    buffer_append(&wording->advice, "let each thread work in local variables and store the result once, or "
                                    "give its data a line of its own with alignas(128).");
}
