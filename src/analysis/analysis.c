#include "analysis/analysis.h"

#include "analysis/causes/causes.h"
#include "base/clock.h"
#include "profile/counts.h"

static void tally_threads(struct inquiry *inquiry) {
    struct wall_time *wall = &inquiry->wall;
    EACH_SAMPLE (sample, clue, inquiry) {
        clue->is_spinning = is_running(sample) && is_spinning(inquiry, sample, clue);
        if (is_locked_out(inquiry, sample)) {
            wall_time_add(wall, sample, TALLY_LOCKED_OUT, 1);
        } else if (sample->state <= STATE_RUNNABLE) {
            wall_time_add(wall, sample, clue->is_spinning ? TALLY_SPINNING : TALLY_WORKING, 1);
            wall_time_add(wall, sample, TALLY_ON_CPU,
                          sample->cpu_s / GREATER(sample_span_s(wall, sample), 1e-9));
        }
    }
}

/* A wait for a CPU lies before one sample, which at high rates is often in the switch itself. So what it is
 * worth is spread over the thread's next millisecond. */
static void find_wall_times(struct inquiry *inquiry) {
    const double spread_s = 0.9e-3;
    const struct wall_time *wall = &inquiry->wall;
    AUTO_FREE double *waited_s = NEW_ARRAY(double, inquiry->profile->threads.count);
    EACH_SAMPLE (sample, clue, inquiry) {
        if (!is_running(sample) || clue->is_spinning)
            continue;
        double wall_s = 0;
        EACH_SLICE (walk, wall, sample)
            wall_s += walk.seconds / GREATER(wall->slices[walk.slice][TALLY_WORKING], 1);
        double running_s = wall_s * LESSER(sample->cpu_s / GREATER(sample_span_s(wall, sample), 1e-9), 1);
        waited_s[sample->thread] += wall_s - running_s;
        double taken_s = waited_s[sample->thread] * LESSER(sample->cpu_s / spread_s, 1);
        waited_s[sample->thread] -= taken_s;
        clue->wall_s = (float)(running_s + taken_s);
        inquiry->loops.items[inquiry->spots.items[clue->spot].loop].wall_s += clue->wall_s;
    }
}

static enum cause cause_in_code(const struct inquiry *inquiry, const struct profile_sample *sample,
                                const struct spot *spot) {
    const struct studied_address *studied = spot->studied;
    enum errand errand = inquiry->errands[sample->node].errand;
    if (studied && studied->flags & (STUDIED_USES_DATA | STUDIED_MAY_FAULT) &&
        hides_faults(inquiry->capture, inquiry->profile, sample->time_ns))
        return CAUSE_PAGE_FAULTS;
    if (errand == ERRAND_SOFT_FLOAT)
        return CAUSE_SOFT_FLOAT;
    if (errand == ERRAND_COPY || errand == ERRAND_MATH)
        return errand == ERRAND_COPY ? CAUSE_COPYING : CAUSE_SLOW_ARITHMETIC;
    if (!studied)
        return CAUSE_NONE;
    if (studied->work == WORK_COPY && spot->is_sequential)
        return CAUSE_COPYING;
    if (spot->cause)
        return spot->cause;
    if (studied->flags & (STUDIED_SANITIZED | STUDIED_COUNTS_COVERAGE))
        return CAUSE_INSTRUMENTATION;
    if (studied->flags & STUDIED_UNOPTIMIZED)
        return CAUSE_UNOPTIMIZED_BUILD;
    return studied->work == WORK_SLOW                                    ? CAUSE_SLOW_ARITHMETIC
           : studied->work == WORK_FILL && spot->is_sequential           ? CAUSE_COPYING
           : studied->work == WORK_VECTOR || studied->vector_bits >= 128 ? CAUSE_VECTOR_COMPUTE
                                                                         : CAUSE_SCALAR_COMPUTE;
}

static enum cause cause_of_work(const struct inquiry *inquiry, const struct profile_sample *sample,
                                const struct clue *clue, const struct map *contended, enum cause of_faults) {
    const struct stack_errand *errand = &inquiry->errands[sample->node];
    if (!inquiry->profile->nodes.items[sample->node].parent && !clue->spot)
        return CAUSE_NONE;
    if (errand->errand == ERRAND_CHECK)
        return CAUSE_INSTRUMENTATION;
    if (inquiry->facts[sample->node].is_loading && !inquiry->facts[sample->node].root &&
        sample->state == STATE_USER)
        return CAUSE_NONE; /* nothing that the loader's instructions do is the user's to change */
    enum cause in_script = cause_in_script(inquiry, sample);
    if (in_script)
        return in_script;
    if (errand->errand == ERRAND_MUTEX && map_id(contended, errand->place))
        return CAUSE_LOCK_CONTENTION;
    if (errand->errand == ERRAND_ALLOCATE)
        return CAUSE_ALLOCATION;
    if (errand->system_call)
        return cause_of_system_call(inquiry, sample->node);
    if (sample->state == STATE_KERNEL)
        return errand->place ? of_faults : CAUSE_NONE;
    return cause_in_code(inquiry, sample, &inquiry->spots.items[clue->spot]);
}

/* A pattern in memory belongs to one function, a build to all of it, and anything else to a stage. */
static uint64_t suspicion_key(const struct inquiry *inquiry, const struct profile_sample *sample,
                              const struct clue *clue) {
    const struct profile *profile = inquiry->profile;
    uint32_t function = node_function(profile, inquiry->errands[sample->node].place);
    uint32_t stage = profile->contexts.items[sample->context].stage;
    enum chore chore = inquiry->facts[sample->node].chore;
    uint32_t in_script = place_in_script(inquiry, sample->node, clue->cause);
    if (chore == CHORE_IMPORT || chore == CHORE_COLLECTION)
        return chore_key(chore);
    if (in_script)
        return key_pair(UINT32_MAX - 1, node_function(profile, in_script));
    if (inquiry->facts[sample->node].script == sample->node)
        return key_pair(UINT32_MAX - 2, function);
    switch (clue->cause) {
    case CAUSE_UNOPTIMIZED_BUILD:
    case CAUSE_INSTRUMENTATION:
    case CAUSE_SWAPPING:
    case CAUSE_SOFT_FLOAT:
        return 0;
    case CAUSE_STRIDED_ACCESS:
    case CAUSE_FALSE_SHARING:
        return key_pair(stage, inquiry->facts[sample->node].work);
    case CAUSE_LOCK_CONTENTION:
        return function;
    case CAUSE_IRREGULAR_ACCESS:
        return key_pair(stage, function);
    default:
        return key_pair(stage, stage ? 0 : function);
    }
}

static void charge_work(struct inquiry *inquiry) {
    AUTO_MAP contended = {0};
    AUTO_MAP pages_by_stack = {0}; /* plus one */
    find_contended_places(inquiry, &contended);
    enum cause of_faults = cause_of_faults(inquiry);
    EACH_SAMPLE (sample, clue, inquiry) {
        if (!is_running(sample) || clue->is_spinning)
            continue;
        clue->cause = (uint8_t)cause_of_work(inquiry, sample, clue, &contended, of_faults);
        if (!clue->cause)
            continue;
        struct suspicion *suspicion =
            add_charge(inquiry, sample, clue->cause, suspicion_key(inquiry, sample, clue), clue->wall_s,
                       clue->wall_s * cause_kinds[clue->cause].saving);
        if (clue->cause != CAUSE_PAGE_FAULTS)
            continue;
        uint32_t stack = sample->capture_stack;
        if (!map_id(&pages_by_stack, stack))
            map_put_id(&pages_by_stack, stack, 1 + pages_of_fault(inquiry->capture, stack));
        suspicion->pages_s[map_id(&pages_by_stack, stack) - 1] += clue->wall_s;
    }
}

static enum activity activity_of(const struct inquiry *inquiry, const struct profile_sample *sample,
                                 const struct clue *clue) {
    enum errand errand = inquiry->errands[sample->node].errand;
    const struct studied_address *studied = inquiry->spots.items[clue->spot].studied;
    if (!is_running(sample))
        return (is_wait_for_thread(sample->state) || sample->state == STATE_GIL) && clue->cause != CAUSE_SLEEP
                   ? ACTIVITY_SYNCHRONIZATION
                   : ACTIVITY_WAITS;
    if (clue->is_spinning || errand == ERRAND_MUTEX || errand == ERRAND_COORDINATE ||
        errand == ERRAND_TIMED_WAIT || is_in_pool_code(inquiry, sample->node) ||
        (studied && studied->work == WORK_ATOMIC && !inquiry->spots.items[clue->spot].cause))
        return ACTIVITY_SYNCHRONIZATION;
    if (sample->state == STATE_KERNEL && clue->cause != CAUSE_ALLOCATION)
        return ACTIVITY_KERNEL;
    enum activity activity =
        clue->cause == CAUSE_WARM_UP ? ACTIVITY_SCALAR : cause_kinds[clue->cause].activity;
    return activity == ACTIVITY_SCALAR && studied && studied->vector_bits ? ACTIVITY_VECTOR : activity;
}

static void split_stages(struct inquiry *inquiry) {
    ARRAY_EACH (sample, inquiry->profile->samples) {
        const struct clue *clue = &inquiry->clues[sample - inquiry->profile->samples.items];
        enum activity activity = clue->is_devices ? ACTIVITY_DEVICE : activity_of(inquiry, sample, clue);
        sample->activity = (uint8_t)activity;
        sample->cause = clue->cause;
        EACH_LINK (link, inquiry->profile, sample->context) {
            double *seconds = inquiry->profile->stages.items[link->stage].activity_s;
            seconds[activity] += sample->cpu_s;
            if (!link->tenure)
                seconds[is_running(sample) ? ACTIVITY_WAITS : activity] += sample->wait_s;
        }
    }
}

static void inquiry_deinit(struct inquiry *inquiry) {
    free(inquiry->facts);
    free(inquiry->errands);
    free(inquiry->clues);
    free(inquiry->is_line_brief);
    sightings_deinit(&inquiry->sightings);
    wall_time_deinit(&inquiry->wall);
    ARRAY_FREE(inquiry->loops);
    ARRAY_FREE(inquiry->spots);
    ARRAY_FREE(inquiry->suspicions);
    ARRAY_FREE(inquiry->charges);
    map_deinit(&inquiry->suspicion_ids);
    map_deinit(&inquiry->charge_ids);
}

void analyze(const struct capture *capture, struct profile *profile) {
    if (!profile->samples.count || !(profile->run.wall_s > 0) || profile_is_imported(profile))
        return;
    struct inquiry inquiry = {capture, profile, find_roles(profile),
                              .clues = NEW_ARRAY(struct clue, profile->samples.count)};
    inquiry.errands = find_errands(profile, inquiry.facts);
    sightings_init(capture, &inquiry.sightings);
    wall_time_init(profile, capture->run.period_ns, &inquiry.wall);
    set_aside_device_samples(&inquiry);
    find_spots(&inquiry);
    tally_threads(&inquiry);
    find_wall_times(&inquiry);
    judge_accesses(&inquiry);
    judge_sharing(&inquiry);
    judge_scripts(&inquiry);

    charge_work(&inquiry);
    charge_spinning(&inquiry);
    charge_lock_waits(&inquiry);
    charge_idle_time(&inquiry);
    charge_oversubscription(&inquiry);
    charge_imbalance(&inquiry);
    charge_warm_up(&inquiry);
    add_device_findings(&inquiry);

    split_stages(&inquiry);
    conclude(&inquiry);
    tell_frame_limit(profile);
    warn_of_the_measurement(&inquiry);
    inquiry_deinit(&inquiry);
}
