#include "analysis/wall_time.h"

#include "base/clock.h"
#include "base/sort.h"

enum { MOST_SLICES = 1 << 20, MOST_VISITS = 1 << 25 };

#define WINDOW_NS (250 * MILLISECOND)

static uint64_t start_of(const struct wall_time *wall, const struct profile_sample *sample) {
    return elapsed_ns((uint64_t)LESSER(1e9 * sample_span_s(wall, sample), 1e18), sample->time_ns);
}

struct turn {
    uint64_t time_ns;
    uint32_t index;
    float gap_s; /* before it, in which its thread was neither sampled nor seen to be blocked */
};

/* The profile spreads a thread's wait for a CPU evenly over its samples. It really lies in the gaps between
 * them, which would otherwise look idle. */
static void fill_gaps(struct wall_time *wall, struct turn *turns, size_t count) {
    double unspent_s = 0, waited_s = 0;
    uint64_t ran_until_ns = count ? start_of(wall, &wall->samples[turns->index]) : 0;
    for (size_t first = 0, end = 0; first < count; first = end) {
        double gaps_s = 0;
        for (; end < count && turns[end].time_ns - turns[first].time_ns < WINDOW_NS; end++) {
            const struct profile_sample *sample = &wall->samples[turns[end].index];
            if (sample->state > STATE_KERNEL) {
                /* A thread that keeps waking only to find the lock taken has waits too brief to be seen. */
                double since_s = end ? ns_seconds(sample->time_ns - turns[end - 1].time_ns) : 0;
                if (sample->state == STATE_LOCK && since_s > sample->wait_s)
                    wall->spans_s[turns[end].index] = (float)LESSER(since_s, 4 * sample->wait_s + 0.004);
                waited_s += sample_span_s(wall, sample);
                continue;
            }
            double gap_s = ns_seconds(elapsed_ns(ran_until_ns, sample->time_ns)) - sample->cpu_s - waited_s;
            gaps_s += turns[end].gap_s = (float)GREATER(gap_s, 0);
            unspent_s += sample->wait_s;
            ran_until_ns = sample->time_ns;
            waited_s = 0;
        }
        double part = gaps_s > 0 ? LESSER(unspent_s / gaps_s, 1) : 0;
        unspent_s -= part * gaps_s;
        for (size_t i = first; i < end; i++)
            if (wall->samples[turns[i].index].state <= STATE_KERNEL)
                wall->spans_s[turns[i].index] =
                    wall->samples[turns[i].index].cpu_s + (float)(part * turns[i].gap_s);
    }
}

static void find_spans(const struct profile *profile, struct wall_time *wall) {
    size_t count = profile->samples.count;
    AUTO_FREE struct turn *turns = NEW_ARRAY(struct turn, count);
    wall->samples = profile->samples.items;
    wall->spans_s = NEW_ARRAY(float, count);
    AUTO_FREE size_t *ends = NEW_ARRAY(size_t, profile->threads.count + 1); /* their starts, until filled */
    ARRAY_EACH (sample, profile->samples)
        ends[sample->thread + 1]++;
    for (size_t thread = 0; thread < profile->threads.count; thread++)
        ends[thread + 1] += ends[thread];
    for (uint32_t i = 0; i < count; i++) {
        turns[ends[wall->samples[i].thread]++] = (struct turn){wall->samples[i].time_ns, i};
        wall->spans_s[i] = wall->samples[i].cpu_s + wall->samples[i].wait_s;
    }
    for (size_t thread = 0, first = 0; thread < profile->threads.count; first = ends[thread++]) {
        sort_by_key(turns + first, ends[thread] - first, sizeof *turns);
        fill_gaps(wall, turns + first, ends[thread] - first);
    }
}

void wall_time_init(const struct profile *profile, uint64_t period_ns, struct wall_time *wall) {
    find_spans(profile, wall);
    uint64_t start_ns = NEVER, end_ns = 0;
    double all_ns = 0;
    ARRAY_EACH (sample, profile->samples) {
        start_ns = LESSER(start_ns, start_of(wall, sample));
        end_ns = GREATER(end_ns, sample->time_ns);
        all_ns += (double)(sample->time_ns - start_of(wall, sample));
    }
    uint64_t length_ns = elapsed_ns(start_ns, end_ns);
    if (profile->run.rate_hz > 0)
        period_ns = GREATER(period_ns, (uint64_t)LESSER(1e9 / profile->run.rate_hz, 2e7));
    /* A thousand idle threads would otherwise each visit every slice. */
    uint64_t slice_ns = GREATER(length_ns / MOST_SLICES, (uint64_t)LESSER(all_ns / MOST_VISITS, 1e18));
    wall->start_ns = start_ns;
    wall->slice_ns = GREATER(GREATER(2 * LESSER(period_ns, SECOND), MILLISECOND), slice_ns);
    wall->count = (size_t)(length_ns / wall->slice_ns) + 1;
    wall->slices = allocate_zeroed(wall->count, sizeof *wall->slices);
}

void wall_time_deinit(struct wall_time *wall) {
    free(wall->slices);
    free(wall->spans_s);
}

struct slice_walk slice_walk_start(const struct wall_time *wall, const struct profile_sample *sample) {
    return (struct slice_walk){.at_ns = start_of(wall, sample) - wall->start_ns,
                               sample->time_ns - wall->start_ns};
}

bool slice_walk_next(const struct wall_time *wall, struct slice_walk *walk) {
    if (walk->at_ns >= walk->end_ns)
        return false;
    walk->slice = walk->seconds > 0 ? walk->slice + 1 : (size_t)(walk->at_ns / wall->slice_ns);
    uint64_t length_ns = LESSER(walk->end_ns - walk->at_ns, (walk->slice + 1) * wall->slice_ns - walk->at_ns);
    walk->seconds = 1e-9 * (double)(int64_t)length_ns;
    walk->at_ns += length_ns;
    return true;
}

void wall_time_add(struct wall_time *wall, const struct profile_sample *sample, enum tally tally,
                   double part) {
    EACH_SLICE (walk, wall, sample)
        wall->slices[walk.slice][tally] += (float)(part * walk.seconds / ns_seconds(wall->slice_ns));
}

double wall_time_average(const struct wall_time *wall, const struct profile_sample *sample,
                         enum tally tally) {
    double sum = 0, seconds = 0;
    EACH_SLICE (walk, wall, sample) {
        sum += wall->slices[walk.slice][tally] * walk.seconds;
        seconds += walk.seconds;
    }
    return seconds > 0 ? sum / seconds : 0;
}
