#include "analysis/sightings.h"

#include "base/clock.h"

enum { PAGE = 4096, CROWDING_WALK = 128, PERIODS_OF_PAIR = 4, FEWEST_FOR_GAPS = 4 };

/* A replay's stack has only such frames. */
static bool is_native(const struct capture *capture, const struct frame *frame) {
    const struct capture_module *module = capture_module(capture, frame->module);
    return frame->kind != FRAME_LABEL && !(module && module->record.kind == MODULE_PYTHON);
}

struct site site_of_stack(const struct capture *capture, uint64_t stack) {
    const struct frame *frame = capture_innermost_frame(capture, stack);
    if (!frame || frame->kind != FRAME_EXACT)
        return (struct site){0};
    struct site site = {frame->address, frame->module};
    for (size_t i = 0; i < ACCESS_CALLERS; i++) {
        do
            stack = capture->stacks.items[stack].parent;
        while ((frame = capture_innermost_frame(capture, stack)) && !is_native(capture, frame));
        if (!frame)
            break;
        site.callers[i] = capture->stacks.items[stack].frame;
    }
    return site;
}

static int compare_sites(const struct site *one, const struct site *other) {
    return one->module != other->module ? ORDER(one->module, other->module)
                                        : ORDER(one->address, other->address);
}

static int compare_sightings(const void *left, const void *right) {
    const struct sighting *one = left, *other = right;
    int order = compare_sites(&one->site, &other->site);
    return order ? order : ORDER(one->replay->time_ns, other->replay->time_ns);
}

void sightings_init(const struct capture *capture, struct sightings *sightings) {
    *sightings = (struct sightings){capture};
    ARRAY_EACH (replay, capture->replays) {
        for (struct cursor body = cursor_over(replay->accesses); body.left && replay->steps;) {
            struct replayed_access access = replayed_access_decode(&body);
            struct site site = site_of_stack(capture, access.site);
            if (site.module && !body.failed && access.lowest <= access.highest)
                ARRAY_PUSH(sightings->all, (struct sighting){site, replay, access});
        }
    }
    ARRAY_SORT(sightings->all, compare_sightings);
}

void sightings_deinit(struct sightings *sightings) {
    ARRAY_FREE(sightings->all);
}

static size_t callers_in_common(const struct site *one, const struct site *other) {
    size_t count = 0;
    while (count < ACCESS_CALLERS && one->callers[count] == other->callers[count])
        count++;
    return count;
}

bool pattern_has(const struct pattern *pattern, const struct sighting *sighting) {
    return callers_in_common(&pattern->site, &sighting->site) >= pattern->callers_matched;
}

struct extent {
    uint64_t start, end;
};

/* Replays are a few glimpses of it. The gaps between them count, as far as they are like most gaps: two small
 * arrays may lie far apart. */
static double footprint_of(const struct pattern *pattern) {
    ARRAY(struct extent) extents = {0};
    ARRAY(uint64_t) gaps = {0};
    for (const struct sighting *each = pattern->first; each < pattern->end; each++)
        if (each->access.known && pattern_has(pattern, each))
            ARRAY_PUSH(extents,
                       (struct extent){each->access.lowest, each->access.highest + each->access.size});
    ARRAY_SORT(extents, compare_leading_keys);
    double bytes = 0;
    uint64_t reached = extents.count ? extents.items[0].start : 0;
    ARRAY_EACH (extent, extents) {
        if (extent != extents.items)
            ARRAY_PUSH(gaps, elapsed_ns(reached, extent->start));
        bytes += (double)elapsed_ns(GREATER(reached, extent->start), extent->end);
        reached = GREATER(reached, extent->end);
    }
    ARRAY_SORT(gaps, compare_leading_keys);
    size_t upper_third = (gaps.count - 1) * 2 / 3;
    double widest = gaps.count >= FEWEST_FOR_GAPS ? 4 * (double)gaps.items[upper_third] : 0;
    ARRAY_EACH (gap, gaps)
        bytes += LESSER((double)*gap, widest);
    ARRAY_FREE(extents);
    ARRAY_FREE(gaps);
    return bytes;
}

/* Two samples in a row of one thread are replayed, which shows how far it really got between them. */
static double advance_of(const struct pattern *pattern, const struct capture *capture) {
    uint64_t period_ns = capture->run.period_ns,
             held_ns = capture->run.flags & RUN_ON_WINDOWS ? capture->end.sample_cost_ns : 0;
    ARRAY(uint64_t) rates = {0};
    for (const struct sighting *one = pattern->first; one < pattern->end; one++) {
        for (const struct sighting *next = one + 1; next < pattern->end && next < one + 16; next++) {
            uint64_t between_ns = next->replay->time_ns - one->replay->time_ns - held_ns;
            if (next->replay->lane != one->replay->lane || between_ns < GREATER(period_ns / 4, held_ns))
                continue;
            uint64_t moved = pattern->stride > 0 ? next->access.first - one->access.first
                                                 : one->access.first - next->access.first;
            if (between_ns <= GREATER(PERIODS_OF_PAIR * period_ns, 12 * MILLISECOND) && one->access.known &&
                next->access.known && pattern_has(pattern, one) && pattern_has(pattern, next) &&
                moved < 200 * between_ns) /* beyond that it has jumped */
                ARRAY_PUSH(rates, moved * 1000 / between_ns);
            break;
        }
    }
    ARRAY_SORT(rates, compare_leading_keys);
    size_t middle = (rates.count - 1) / 2;
    double median = rates.count >= 2 ? 1e6 * (double)rates.items[middle] : 0;
    ARRAY_FREE(rates);
    return median;
}

static void find_stride(struct pattern *pattern) {
    AUTO_MAP votes = {0};
    uint32_t most = 0;
    for (const struct sighting *each = pattern->first; each < pattern->end; each++) {
        if (!pattern_has(pattern, each))
            continue;
        uint32_t count = map_id(&votes, (uint64_t)each->access.stride) +
                         (uint32_t)LESSER(each->access.stride_steps, each->replay->steps);
        if (count)
            map_put_id(&votes, (uint64_t)each->access.stride, count);
        pattern->stride = count > most ? each->access.stride : pattern->stride;
        most = GREATER(most, count);
    }
}

static void sum_up(struct pattern *pattern, const struct capture *capture) {
    double in_step = 0, near = 0, later = 0, new_lines = 0, executions = 0, instructions = 0;
    find_stride(pattern);
    for (const struct sighting *each = pattern->first; each < pattern->end; each++) {
        const struct replayed_access *access = &each->access;
        if (!pattern_has(pattern, each))
            continue;
        if (!pattern->example || access->known > pattern->example->access.known)
            pattern->example = each;
        pattern->replays++;
        pattern->flags |= access->flags;
        pattern->size = access->size;
        pattern->steps += access->known - (access->known > 0);
        /* Callers may walk arrays of several widths, each with a stride of its own. */
        bool is_alike = access->stride == pattern->stride ||
                        (llabs(access->stride / 2) >= CACHE_LINE &&
                         llabs(pattern->stride / 2) >= CACHE_LINE && access->stride_steps > 2);
        in_step += is_alike ? (double)access->stride_steps : 0;
        near += (double)access->near_steps;
        later += (double)access->later;
        new_lines += (double)access->later_new_lines;
        executions += (double)access->executions;
        instructions += (double)each->replay->steps;
    }
    pattern->stride_share = in_step / (double)GREATER(pattern->steps, 1);
    pattern->near_share = near / (double)GREATER(pattern->steps, 1);
    pattern->new_line_share = later > 0 ? new_lines / later : 1;
    /* Lines that are whole pages apart compete for a few places, so a long walk finds none left from the
     * last. */
    if (pattern->stride && !(pattern->stride % PAGE) && pattern->stride_share > 1 - 1.0 / CROWDING_WALK &&
        pattern->new_line_share > 0.05)
        pattern->new_line_share = 1;
    pattern->per_instruction = executions / GREATER(instructions, 1);
    pattern->footprint = footprint_of(pattern);
    pattern->advance_per_s = pattern->stride ? advance_of(pattern, capture) : 0;
}

void find_patterns(const struct sightings *sightings, struct site start, uint64_t size,
                   struct patterns *patterns) {
    patterns->count = 0;
    size_t low = 0;
    for (size_t high = sightings->all.count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (compare_sites(&sightings->all.items[middle].site, &start) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    size_t end = low, matched = 0;
    for (; end < sightings->all.count && sightings->all.items[end].site.module == start.module &&
           sightings->all.items[end].site.address - start.address < size;
         end++)
        matched = GREATER(matched, callers_in_common(&start, &sightings->all.items[end].site));
    for (size_t next = low; low < end; low = next) {
        struct pattern pattern = {start, &sightings->all.items[low], .callers_matched = matched};
        pattern.site.address = pattern.first->site.address;
        while (next < end && sightings->all.items[next].site.address == pattern.site.address)
            next++;
        pattern.end = sightings->all.items + next;
        sum_up(&pattern, sightings->capture);
        if (pattern.replays)
            ARRAY_PUSH(*patterns, pattern);
    }
}
