#include "compare/thread_use.h"

#include "base/clock.h"
#include "profile/stages/code_roles.h"

enum { SHORTEST_SOLO = 4 }; /* samples */

struct timed_sample {
    uint64_t time_ns;
    const struct profile_sample *sample;
};

struct thread_work {
    uint32_t stage;
    double all_s, pooled_s;
};

/* A stage's samples so far, the latest first. */
struct tally {
    uint64_t covered_from_ns;
    double covered_s, own_s;
    uint32_t streak_thread, streak_length;
    double streak_s;
    const struct profile_sample *last;
};

struct survey {
    struct thread_use *uses;
    struct tally *tallies;
    struct stack_facts *facts;
    uint64_t locked_from_ns; /* some thread waits for a mutex from then until after the sample at hand */
    struct map work_ids;
    ARRAY(struct thread_work) works;
};

static uint64_t start_of(const struct profile_sample *sample) {
    return elapsed_ns((uint64_t)(1e9 * (sample->cpu_s + sample->wait_s)), sample->time_ns);
}

static void cover(struct tally *tally, const struct profile_sample *sample) {
    uint64_t end_ns = tally->own_s > 0 ? LESSER(sample->time_ns, tally->covered_from_ns) : sample->time_ns;
    tally->covered_s += ns_seconds(elapsed_ns(start_of(sample), end_ns));
    tally->covered_from_ns = LESSER(start_of(sample), end_ns);
    tally->own_s += sample->cpu_s + sample->wait_s;
}

/* Threads that work side by side take turns in the samples. */
static void follow_streak(struct tally *tally, const struct profile_sample *sample, double *solo_s) {
    if (sample->thread != tally->streak_thread) {
        tally->streak_thread = sample->thread;
        tally->streak_length = 0;
        tally->streak_s = 0;
    }
    tally->streak_s += sample->cpu_s;
    if (++tally->streak_length >= SHORTEST_SOLO) {
        *solo_s += tally->streak_s;
        tally->streak_s = 0;
    }
}

static void add_sample(struct survey *survey, uint32_t stage, const struct profile_sample *sample,
                       bool is_own) {
    struct tally *tally = &survey->tallies[stage];
    double *seconds = survey->uses[stage].seconds;
    if (tally->last == sample)
        return;
    tally->last = sample;
    if (is_own)
        cover(tally, sample);
    seconds[USE_QUEUED] += sample->state <= STATE_RUNNABLE ? sample->wait_s : 0;
    if (sample->cpu_s <= 0 || sample->activity == ACTIVITY_SYNCHRONIZATION)
        return;
    seconds[USE_WORK] += sample->cpu_s;
    seconds[USE_LOCKED] += sample->time_ns > survey->locked_from_ns ? sample->cpu_s : 0;
    if (sample->activity == ACTIVITY_MEMORY || sample->cause == CAUSE_COPYING)
        seconds[USE_MEMORY] += sample->cpu_s;
    else if (sample->activity == ACTIVITY_KERNEL || sample->cause == CAUSE_ALLOCATION)
        seconds[USE_KERNEL] += sample->cpu_s;
    follow_streak(tally, sample, &seconds[USE_SOLO]);
    uint64_t key = key_pair(stage, sample->thread);
    if (!map_id(&survey->work_ids, key)) {
        ARRAY_PUSH(survey->works, (struct thread_work){stage});
        map_put_id(&survey->work_ids, key, (uint32_t)survey->works.count);
    }
    struct thread_work *work = &survey->works.items[map_id(&survey->work_ids, key) - 1];
    work->all_s += sample->cpu_s;
    work->pooled_s += survey->facts[sample->node].is_in_pool ? sample->cpu_s : 0;
}

static void add_wall_times(const struct profile *profile, size_t id, const struct tally *tally,
                           double *seconds) {
    const struct profile_stage *stage = &profile->stages.items[id];
    const double *cause_s = id ? stage->cause_s : profile->run.cause_s;
    seconds[USE_ELAPSED] = id ? stage->wall_s : profile->run.wall_s;
    if (id && stage->thread_count > 1 && tally->own_s > 0)
        seconds[USE_ELAPSED] *= tally->covered_s / tally->own_s;
    seconds[USE_UNEVEN] = cause_s[CAUSE_LOAD_IMBALANCE];
    /* A pool's thread is in no stage while it is blocked, but the lock's holder is. */
    seconds[USE_LOCKED] =
        GREATER(LESSER(seconds[USE_LOCKED], seconds[USE_SOLO]), cause_s[CAUSE_LOCK_CONTENTION]);
    seconds[USE_FALSELY_SHARED] = cause_s[CAUSE_FALSE_SHARING];
    seconds[USE_OUTSIDE] = cause_s[CAUSE_SLEEP] + cause_s[CAUSE_IO_WAIT];
}

struct thread_use *find_thread_use(const struct profile *profile) {
    struct survey survey = {NEW_ARRAY(struct thread_use, profile->stages.count),
                            NEW_ARRAY(struct tally, profile->stages.count), find_roles(profile), NEVER};
    ARRAY_RESERVE(survey.works, 1);
    size_t count = profile->samples.count;
    AUTO_FREE struct timed_sample *in_order = NEW_ARRAY(struct timed_sample, count);
    for (size_t i = 0; i < count; i++)
        in_order[i] = (struct timed_sample){profile->samples.items[i].time_ns, &profile->samples.items[i]};
    qsort(in_order, count, sizeof *in_order, compare_leading_keys);
    while (count--) {
        const struct profile_sample *sample = in_order[count].sample;
        if ((sample->state == STATE_LOCK || sample->state == STATE_GIL) &&
            sample->cause == CAUSE_LOCK_CONTENTION)
            survey.locked_from_ns = LESSER(survey.locked_from_ns, start_of(sample));
        add_sample(&survey, 0, sample, true);
        EACH_LINK (link, profile, sample->context)
            add_sample(&survey, link->stage, sample, link->tenure == TENURE_OWN);
    }
    ARRAY_EACH (work, survey.works) {
        double *seconds = survey.uses[work->stage].seconds;
        seconds[USE_BUSIEST] = GREATER(seconds[USE_BUSIEST], work->all_s);
        seconds[USE_BUSIEST_POOLED] = GREATER(seconds[USE_BUSIEST_POOLED], work->pooled_s);
        seconds[USE_POOLED] += work->pooled_s;
    }
    for (size_t id = 0; id < profile->stages.count; id++)
        add_wall_times(profile, id, &survey.tallies[id], survey.uses[id].seconds);
    free(survey.tallies);
    free(survey.facts);
    map_deinit(&survey.work_ids);
    ARRAY_FREE(survey.works);
    return survey.uses;
}

struct edge {
    uint64_t time_ns;
    uint32_t thread;
    int step;
};

size_t count_working_threads(const struct profile *profile) {
    ARRAY(struct edge) edges = {0};
    ARRAY_EACH (sample, profile->samples) {
        if (sample->state <= STATE_RUNNABLE && start_of(sample) < sample->time_ns) {
            ARRAY_PUSH(edges, (struct edge){start_of(sample), sample->thread, 1});
            ARRAY_PUSH(edges, (struct edge){sample->time_ns, sample->thread, -1});
        }
    }
    ARRAY_SORT(edges, compare_leading_keys);
    /* A thread's own samples can overlap a little. */
    AUTO_FREE int *open = NEW_ARRAY(int, profile->threads.count);
    AUTO_FREE uint64_t *level_ns = NEW_ARRAY(uint64_t, profile->threads.count + 1);
    uint64_t last_ns = 0, busy_ns = 0;
    size_t level = 0;
    ARRAY_EACH (edge, edges) {
        level_ns[level] += edge->time_ns - last_ns;
        busy_ns += level ? edge->time_ns - last_ns : 0;
        last_ns = edge->time_ns;
        level -= open[edge->thread] > 0;
        open[edge->thread] += edge->step;
        level += open[edge->thread] > 0;
    }
    ARRAY_FREE(edges);
    uint64_t above_ns = 0;
    for (level = profile->threads.count; level > 1; level--)
        if ((above_ns += level_ns[level]) > GREATER(busy_ns / 25, 3 * profile->run.period_ns))
            break;
    return level;
}
