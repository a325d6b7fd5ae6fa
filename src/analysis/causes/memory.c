/* Loops that wait for memory. A pattern alone is no cause: its data also has to outgrow the caches, and the
 * time has to be spent on it. */
#include "analysis/causes/causes.h"
#include "base/text.h"

#include <math.h>

enum { FEWEST_LOOP_SAMPLES = 6, FEWEST_STEPS = 8, TYPICAL_INSTRUCTION_SIZE = 4 };
#define REGULAR 0.6                   /* the share of steps that makes a stride */
#define ACCESS_IS_THE_LOOP (1.0 / 24) /* misses for each instruction, from which on nothing else matters */
#define BUSY_CORE 6e9                 /* instructions a second */
#define FAR_FROM_THE_LIMIT 0.15
#define NEAR_THE_LIMIT 0.42 /* of the machine's bandwidth */
#define AT_THE_LIMIT 0.8

struct caches {
    double private_bytes, all_bytes;
};

static struct caches caches_of(const struct inquiry *inquiry) {
    const uint64_t *bytes = inquiry->capture->machine.cache_bytes;
    double all = bytes[2] ? (double)bytes[2] : 32 << 20;
    /* A server's last level is shared by so many cores, or guests, that one program never has it all. */
    double own = bytes[1] ? (double)bytes[1] : 1 << 20;
    return (struct caches){own, GREATER(LESSER(all, 48 << 20), own)};
}

static double footprint_within_memory(const struct inquiry *inquiry, double footprint) {
    const double *gauges = inquiry->profile->run.overall.gauges;
    double resident = gauges[COUNTER_RESIDENT_BYTES] + gauges[COUNTER_SWAPPED_BYTES];
    return resident > 0 ? LESSER(footprint, resident) : footprint;
}

static bool is_regular(const struct pattern *pattern) {
    return pattern->steps >= FEWEST_STEPS && pattern->stride_share >= REGULAR;
}

/* An unrolled loop over a dense array has large strides too, but uses all of each cache line. */
static bool wastes_lines(const struct patterns *patterns, const struct pattern *pattern) {
    double bytes[2] = {0}, lines = 0;
    ARRAY_EACH (other, *patterns) {
        if (other->stride != pattern->stride || !is_regular(other))
            continue;
        bytes[!(other->flags & ACCESS_READS)] += (double)other->size * other->per_instruction;
        lines += other->new_line_share * other->per_instruction;
    }
    return lines >= 0.4 * pattern->per_instruction && GREATER(bytes[0], bytes[1]) < 0.7 * CACHE_LINE * lines;
}

/* An unrolled loop takes several of the source's steps at once. */
static int64_t stride_in_source(const struct patterns *patterns, const struct pattern *pattern) {
    uint64_t whole = stride_size(pattern);
    for (uint64_t times = 16; times > 1; times--) {
        uint64_t step = whole / times, seen = 0;
        if (whole % times || step < CACHE_LINE)
            continue;
        ARRAY_EACH (other, *patterns) {
            for (const struct sighting *each = other->first; each < other->end; each++) {
                uint64_t offset = each->access.first - pattern->example->access.first + 4 * whole;
                if (each->replay == pattern->example->replay && other->stride == pattern->stride &&
                    offset < 8 * whole && !(offset % step))
                    seen |= (uint64_t)1 << offset / step % times;
            }
        }
        if (seen == ((uint64_t)1 << times) - 1)
            return pattern->stride / (int64_t)times;
    }
    return pattern->stride;
}

static enum cause far_kind(const struct inquiry *inquiry, const struct patterns *patterns,
                           const struct pattern *pattern) {
    if (footprint_within_memory(inquiry, pattern->footprint) <=
            LESSER(4 * caches_of(inquiry).private_bytes, caches_of(inquiry).all_bytes) ||
        pattern->replays < 2)
        return CAUSE_NONE;
    if (is_regular(pattern))
        return stride_size(pattern) >= CACHE_LINE && wastes_lines(patterns, pattern) ? CAUSE_STRIDED_ACCESS
                                                                                     : CAUSE_NONE;
    bool jumps =
        pattern->steps >= FEWEST_STEPS ? pattern->near_share < 0.7 : pattern->flags & ACCESS_FOLLOWS_DATA;
    return jumps ? CAUSE_IRREGULAR_ACCESS : CAUSE_NONE;
}

static struct spot *spot_at(const struct inquiry *inquiry, const struct hot_loop *loop, uint64_t address) {
    EACH_SPOT (spot, inquiry, loop)
        if (spot->studied->culprit == address)
            return spot;
    return NULL;
}

static void judge_far_accesses(struct inquiry *inquiry, struct hot_loop *loop,
                               const struct patterns *patterns, enum cause cause) {
    const struct pattern *chief = NULL;
    double stalled_s = 0, chief_s = -1, misses = 0, most_often = 0;
    bool writes = false;
    ARRAY_EACH (pattern, *patterns) {
        if (far_kind(inquiry, patterns, pattern) != cause)
            continue;
        const struct spot *spot = spot_at(inquiry, loop, pattern->site.address);
        double seconds = spot ? spot->cpu_s : 0;
        stalled_s += seconds;
        writes |= (pattern->flags & ACCESS_WRITES) != 0;
        misses += pattern->new_line_share * pattern->per_instruction;
        most_often = GREATER(most_often, pattern->per_instruction);
        chief = seconds > chief_s ? pattern : chief;
        chief_s = GREATER(chief_s, seconds);
    }
    if (!chief || misses < 0.3 * most_often)
        return;
    double footprint = footprint_within_memory(inquiry, chief->footprint), stalled = stalled_s / loop->cpu_s;
    /* No prefetcher hides the last cache's own delay from scattered reads. */
    bool outgrows_caches =
        footprint >= (cause == CAUSE_STRIDED_ACCESS ? 0.75 : 0.3) * caches_of(inquiry).all_bytes;
    bool stands_out = chief_s / loop->cpu_s * loop->size / TYPICAL_INSTRUCTION_SIZE >= 10 &&
                      chief_s / loop->cpu_s * loop->samples >= FEWEST_LOOP_SAMPLES;
    /* A write does not hold up its own instruction, but the ones that find no room behind it. */
    bool is_the_loop = outgrows_caches && misses >= ACCESS_IS_THE_LOOP && (writes || stalled >= 0.15);
    bool is_stalled = outgrows_caches ? stalled >= 0.3 || stands_out : stalled >= 0.6;
    if ((!is_stalled && !is_the_loop) || stalled <= loop->memory.stalled_share - 1e-9)
        return;
    loop->memory =
        (struct memory_evidence){cause == CAUSE_STRIDED_ACCESS ? stride_in_source(patterns, chief) : 0,
                                 footprint,
                                 0,
                                 stalled,
                                 chief->flags,
                                 chief->size};
    EACH_SPOT (spot, inquiry, loop)
        if (is_the_loop && spot->studied->work != WORK_SLOW && !spot->is_guilty)
            spot->cause = (uint8_t)cause;
    ARRAY_EACH (pattern, *patterns) {
        struct spot *spot = spot_at(inquiry, loop, pattern->site.address);
        if (spot && far_kind(inquiry, patterns, pattern) == cause) {
            spot->cause = (uint8_t)cause;
            spot->is_guilty = true;
        }
    }
}

static bool is_stream(const struct patterns *patterns, const struct pattern *pattern) {
    double covered = 0;
    ARRAY_EACH (other, *patterns)
        covered += other->stride == pattern->stride &&
                           (other->flags & ACCESS_READS) == (pattern->flags & ACCESS_READS)
                       ? (double)other->size
                       : 0;
    return is_regular(pattern) && pattern->stride &&
           (stride_size(pattern) < CACHE_LINE || covered >= 0.5 * (double)stride_size(pattern));
}

/* Accesses that are close together, as in a stencil, are one stream as far as memory is concerned. */
static bool is_same_stream(const struct pattern *one, const struct pattern *other, double closeness) {
    for (const struct sighting *each = other->first; each < other->end; each++)
        if (each->replay == one->example->replay)
            return fabs((double)each->access.first - (double)one->example->access.first) <= closeness;
    return false;
}

static void judge_streams(struct inquiry *inquiry, struct hot_loop *loop, const struct patterns *patterns) {
    struct caches caches = caches_of(inquiry);
    double bytes_per_s = 0, footprint = 0, instructions_per_s = 0;
    AUTO_FREE bool *is_counted = NEW_ARRAY(bool, patterns->count + 1);
    ARRAY_EACH (pattern, *patterns) {
        if (is_counted[pattern - patterns->items] || !is_stream(patterns, pattern) ||
            pattern->footprint <= 2 * caches.private_bytes)
            continue;
        uint64_t flags = 0;
        ARRAY_EACH (other, *patterns) {
            bool is_same =
                is_stream(patterns, other) && is_same_stream(pattern, other, caches.private_bytes / 2);
            is_counted[other - patterns->items] |= is_same;
            flags |= is_same ? other->flags : 0;
        }
        bytes_per_s += pattern->advance_per_s * (flags & ACCESS_READS && flags & ACCESS_WRITES ? 2 : 1);
        footprint += pattern->footprint;
        instructions_per_s =
            GREATER(instructions_per_s,
                    pattern->advance_per_s / (double)stride_size(pattern) / pattern->per_instruction);
    }
    double threads = LESSER(GREATER(loop->cpu_s / GREATER(loop->wall_s, 1e-9), 1),
                            (double)GREATER(inquiry->profile->run.cpu_count, 1));
    loop->memory =
        (struct memory_evidence){0, footprint_within_memory(inquiry, footprint), bytes_per_s * threads};
    /* The machine's figure is one thread's. Several get more together, but far from in proportion. */
    double limit = (double)inquiry->capture->machine.memory_bytes_per_s * sqrt(threads);
    /* A fast core runs many instructions while it keeps up with a bare copy, and fewer would gain little. */
    double busy = loop->memory.bytes_per_s >= AT_THE_LIMIT * limit ? 2 * BUSY_CORE : BUSY_CORE;
    if (limit == 0 || loop->memory.bytes_per_s < FAR_FROM_THE_LIMIT * limit ||
        loop->memory.footprint < 1.25 * caches.all_bytes || instructions_per_s > busy)
        return;
    loop->memory.may_be_bandwidth = loop->memory.bytes_per_s < NEAR_THE_LIMIT * limit;
    if (loop->memory.may_be_bandwidth)
        return;
    EACH_SPOT (spot, inquiry, loop) {
        spot->cause = CAUSE_MEMORY_BANDWIDTH;
        spot->is_guilty = spot->studied->flags & STUDIED_USES_DATA;
    }
}

void judge_accesses(struct inquiry *inquiry) {
    struct patterns patterns = {0};
    for (struct hot_loop *loop = inquiry->loops.items + 1; loop < inquiry->loops.items + inquiry->loops.count;
         loop++) {
        if (loop->samples < FEWEST_LOOP_SAMPLES || !(loop->cpu_s > 0))
            continue;
        find_patterns(&inquiry->sightings, loop->start, loop->size, &patterns);
        judge_far_accesses(inquiry, loop, &patterns, CAUSE_STRIDED_ACCESS);
        judge_far_accesses(inquiry, loop, &patterns, CAUSE_IRREGULAR_ACCESS);
        bool is_sequential = loop->memory.footprint == 0;
        if (is_sequential)
            judge_streams(inquiry, loop, &patterns);
        ARRAY_EACH (pattern, patterns)
            is_sequential &=
                pattern->steps < FEWEST_STEPS || pattern->near_share >= 0.5 || is_stream(&patterns, pattern);
        EACH_SPOT (spot, inquiry, loop) {
            spot->is_sequential = is_sequential;
            if (spot->studied->flags & STUDIED_PACED_BY_SLOW && !spot->cause) {
                spot->cause = CAUSE_SLOW_ARITHMETIC;
                spot->is_guilty = spot->studied->work == WORK_SLOW;
            }
        }
    }
    ARRAY_FREE(patterns);
}

static void describe_footprint(struct wording *wording) {
    const uint64_t *bytes = wording->inquiry->capture->machine.cache_bytes;
    double footprint = wording->loop->memory.footprint;
    bool is_within_last = footprint < (double)bytes[2];
    buffer_format(&wording->explanation, "over about %s", bytes_figure(footprint).text);
    add_evidence(wording, "footprint_bytes", footprint);
    if (bytes[2]) {
        buffer_format(&wording->explanation,
                      is_within_last ? "; a core's own caches hold %s" : "; the caches hold %s",
                      bytes_figure((double)bytes[is_within_last ? 1 : 2]).text);
        add_evidence(wording, "cache_bytes", (double)bytes[is_within_last ? 1 : 2]);
    }
    buffer_append(&wording->explanation, ".");
}

static const char *access_word(const struct memory_evidence *memory) {
    return memory->flags & ACCESS_READS ? "read" : "write";
}

void describe_strided_access(struct wording *wording) {
    enum { WIDEST_RECORD = 1000 };
    const struct memory_evidence *memory = &wording->loop->memory;
    uint64_t stride = memory->stride < 0 ? -(uint64_t)memory->stride : (uint64_t)memory->stride;
    bool is_of_records = stride < WIDEST_RECORD;
    buffer_format(&wording->headline,
                  is_of_records ? "%s skips most of the memory that it fetches" : "%s walks down columns",
                  wording->subject);
    buffer_format(&wording->explanation, "Each %s is %s bytes from the last, ", access_word(memory),
                  grouped(stride).text);
    add_evidence(wording, "stride_bytes", (double)stride);
    add_evidence(wording, "access_bytes", (double)memory->size);
    add_evidence(wording, "stalled_share", memory->stalled_share);
    describe_footprint(wording);
    if (wording->is_in_library)
        buffer_append(&wording->advice, "keep the data in the layout that the next step needs, so that this "
                                        "call is not needed; or call it on tiles that fit the cache.");
    else if (is_of_records)
        buffer_append(&wording->advice, "keep the fields that this loop needs in an array of their own; or, "
                                        "if these are rows, swap the loops.");
    else
        buffer_append(&wording->advice, "swap the loops, so that the inner one runs along a row; if both "
                                        "directions are needed, work in tiles of about 32 by 32.");
    if (stride && !(stride % 4096) && !wording->is_in_library)
        buffer_append(&wording->advice, " Rows of this length also evict each other: pad them by 64 bytes.");
}

void describe_irregular_access(struct wording *wording) {
    const struct memory_evidence *memory = &wording->loop->memory;
    bool chases = memory->flags & ACCESS_CHASES;
    buffer_format(&wording->headline, "%s waits for scattered memory", wording->subject);
    buffer_format(&wording->explanation,
                  chases ? "Each %s's address depends on the one before, "
                         : "Each %s lands far from the last, ",
                  access_word(memory));
    add_evidence(wording, "stalled_share", memory->stalled_share);
    add_evidence(wording, "is_chained", chases);
    describe_footprint(wording);
    buffer_append(&wording->advice,
                  wording->is_in_library
                      ? "give it less data at a time, or data that is sorted or laid out in the order of use."
                  : chases ? "keep the items in one array, in the order of use; or sort the look-ups, or "
                             "interleave several so that their waits overlap."
                           : "make the table smaller, sort the look-ups, or __builtin_prefetch the entry "
                             "that is needed some 16 turns later.");
}

void mention_possible_bandwidth(struct wording *wording) {
    const struct memory_evidence *memory = &wording->loop->memory;
    if (!memory->may_be_bandwidth)
        return;
    double limit = (double)wording->inquiry->capture->machine.memory_bytes_per_s;
    buffer_format(&wording->explanation,
                  " Memory may hold it up too, if other programs are using it: it streams %s a second, and a "
                  "bare copy reached %s.",
                  bytes_figure(memory->bytes_per_s).text, bytes_figure(limit).text);
    add_evidence(wording, "bytes_per_s", memory->bytes_per_s);
    add_evidence(wording, "machine_bytes_per_s", limit);
}

void describe_memory_bandwidth(struct wording *wording) {
    double bytes_per_s = wording->loop->memory.bytes_per_s,
           limit = (double)wording->inquiry->capture->machine.memory_bytes_per_s;
    buffer_format(&wording->headline, "%s is held up by memory bandwidth", wording->subject);
    buffer_format(&wording->explanation, "It streams %s a second, where a bare copy on one core reaches %s, ",
                  bytes_figure(bytes_per_s).text, bytes_figure(limit).text);
    add_evidence(wording, "bytes_per_s", bytes_per_s);
    add_evidence(wording, "machine_bytes_per_s", limit);
    describe_footprint(wording);
    buffer_format(&wording->advice,
                  "move fewer bytes: do all the steps on one strip of about %s before the next, or use a "
                  "narrower type. Faster arithmetic will not help.",
                  bytes_figure(caches_of(wording->inquiry).private_bytes / 2).text);
}
