#include "profile/stages/jobs.h"

#include "base/clock.h"

#include <math.h>

#define MOSTLY 0.6
#define NEARLY_ALL 0.9
/* Of the odds that a worker is seen with no candidate, against those for any moment. */
#define SURE_ODDS 0.15
#define LIKELY_ODDS 0.4
enum { PROBES = 200, ENOUGH_CHANCES = 8, ENOUGH_SAMPLES = 20 };

/* Counts of samples. Those that are a guess are left out. */
struct signs {
    double samples;
    double explained; /* it has a candidate */
    double awaited;   /* and that waits for threads */
    double enclosed;  /* its thread lives within the candidate's call */
    double nested; /* it is marked, and its thread is in no stage as the candidate's call starts and ends */
    double marked;
    double working, stray; /* not in a pool's own code; of those, begun outside every candidate */
};

/* One kind of job, of one crew. */
struct kind {
    uint32_t crew;
    struct signs signs;
    uint32_t stage; /* the candidate that it has most often */
    uint32_t samples_in_stage;
};

struct trial {
    struct submitters *submitters;
    struct jobs *jobs;
    ARRAY(struct kind) kinds;
    struct map kind_positions; /* by crew and job */
    struct map stage_samples;  /* by kind and stage */
    struct map stage_probes;   /* by crew and stage */
};

static bool is_marked(const struct stage_map *map, uint32_t context) {
    EACH_LINK (link, map, context)
        if (map->stages.items[link->stage].source == SOURCE_MARKED ||
            map->stages.items[link->stage].source == SOURCE_TIMER)
            return true;
    return false;
}

/* A thread in a marked stage that hands out work is no worker there. */
static bool may_be_worker(const struct submitters *submitters, const struct mapped_sample *sample) {
    if (submitters->facts[sample->node].is_pool_thread || !is_marked(submitters->map, sample->context))
        return true;
    EACH_LINK (link, submitters->map, sample->context)
        if (submitters->habits[link->stage].uses_pool || waits_for_threads(&submitters->habits[link->stage]))
            return false;
    return true;
}

static void add_lane(struct submitters *submitters, const struct mapped_lane *lane, uint32_t crew_index,
                     struct jobs *jobs) {
    struct crew *crew = &jobs->crews.items[crew_index];
    crew->thread_count++;
    for (uint32_t i = (uint32_t)lane->first_sample; i < lane->end_sample; i++) {
        const struct mapped_sample *sample = &submitters->map->samples.items[i];
        crew->sleeping_s += sample->state == STATE_SLEEP ? sample->busy_s : 0;
        crew->idle_s +=
            sample->state == STATE_LOCK || sample->state == STATE_STREAM || sample->state == STATE_OBJECT
                ? sample->busy_s
                : 0;
        bool may_work = may_be_worker(submitters, sample);
        crew->hands_out_work |= !may_work;
        if (sample->state > STATE_KERNEL || !may_work)
            continue;
        struct job job = {i, crew_index, (uint32_t)jobs->candidates.count};
        job.candidate_count =
            (uint32_t)find_candidates(submitters, sample, sample->seen_ns, &jobs->candidates);
        job.is_a_guess = jobs->candidates.is_a_guess;
        ARRAY_PUSH(jobs->list, job);
        crew->from_ns = LESSER(crew->from_ns, sample->seen_ns);
        crew->to_ns = GREATER(crew->to_ns, sample->seen_ns);
        crew->is_known_pool |= submitters->facts[sample->node].is_pool_thread;
        if (job.candidate_count && (sample->state == STATE_USER || crew->sample == UINT32_MAX))
            crew->sample = i;
    }
}

static void find_jobs(struct submitters *submitters, struct jobs *jobs) {
    AUTO_MAP positions = {0};
    for (size_t index = 0; index < submitters->map->lanes.count; index++) {
        const struct mapped_lane *lane = &submitters->map->lanes.items[index];
        const struct lane_record *record = &lane->lane->record;
        if (lane_is_first(record) || lane->is_drivers || lane->first_sample == lane->end_sample)
            continue;
        uint64_t key = key_pair((uint32_t)record->pid, submitters->roots[index]);
        if (!map_id(&positions, key)) {
            ARRAY_PUSH(jobs->crews, (struct crew){record->pid, UINT32_MAX, .from_ns = NEVER});
            map_put_id(&positions, key, (uint32_t)jobs->crews.count);
        }
        add_lane(submitters, lane, map_id(&positions, key) - 1, jobs);
    }
}

static const struct mapped_call *outermost_call(const struct stage_map *map, uint32_t lane,
                                                uint64_t time_ns) {
    const struct mapped_call *call = call_at(map, lane, time_ns);
    while (call && call->parent)
        call = &map->calls.items[call->parent - 1];
    return call;
}

/* What one sample shows. A marked job that is under way as a candidate's call starts or ends is not that
 * call's. */
static struct signs examine(const struct trial *trial, const struct job *job) {
    const struct stage_map *map = trial->submitters->map;
    const struct mapped_sample *sample = &map->samples.items[job->sample];
    bool marked = is_marked(map, sample->context), explained = false, awaited = false, enclosed = false,
         nested = false, in_time = false;
    const struct mapped_call *own = marked ? outermost_call(map, sample->lane, sample->seen_ns) : NULL;
    EACH_CANDIDATE (i, job) {
        const struct candidate *candidate = &trial->jobs->candidates.items[i];
        const struct mapped_call *call = candidate->call;
        if (own && call && (own->start_ns < call->start_ns || own->end_ns > call->end_ns))
            continue;
        explained = true;
        awaited |= waits_for_threads(&trial->submitters->habits[candidate->stage]);
        enclosed |= candidate->encloses_thread;
        in_time |= !candidate->came_after_thread;
        nested |= own && call && !map->stages.items[own->stage].is_tallied &&
                  !call_at(map, sample->lane, call->start_ns) && !call_at(map, sample->lane, call->end_ns);
    }
    bool working = trial->submitters->facts[sample->node].work;
    return (struct signs){1, explained, awaited, enclosed, nested, marked, working, working && !in_time};
}

static void add_signs(struct signs *sum, struct signs more) {
    sum->samples += more.samples;
    sum->explained += more.explained;
    sum->awaited += more.awaited;
    sum->enclosed += more.enclosed;
    sum->nested += more.nested;
    sum->marked += more.marked;
    sum->working += more.working;
    sum->stray += more.stray;
}

static uint32_t count_once_more(struct map *counts, uint64_t key) {
    uint32_t count = map_id(counts, key) + 1;
    map_put_id(counts, key, count);
    return count;
}

static uint32_t kind_of(struct trial *trial, const struct job *job) {
    const struct submitters *submitters = trial->submitters;
    uint64_t key =
        key_pair(job->crew, submitters->facts[submitters->map->samples.items[job->sample].node].job);
    if (!map_id(&trial->kind_positions, key)) {
        ARRAY_PUSH(trial->kinds, (struct kind){job->crew});
        map_put_id(&trial->kind_positions, key, (uint32_t)trial->kinds.count);
    }
    return map_id(&trial->kind_positions, key) - 1;
}

/* A lane may offer one stage twice, and several lanes may too. */
static bool repeats_stage(const struct candidate *first, const struct candidate *candidate) {
    for (; first < candidate; first++)
        if (first->stage == candidate->stage)
            return true;
    return false;
}

static void hear_job(struct trial *trial, const struct job *job) {
    uint32_t index = kind_of(trial, job);
    struct kind *kind = &trial->kinds.items[index];
    add_signs(&kind->signs, examine(trial, job));
    EACH_CANDIDATE (i, job) {
        const struct candidate *candidates = trial->jobs->candidates.items;
        if (repeats_stage(candidates + job->first_candidate, candidates + i))
            continue;
        uint32_t count = count_once_more(&trial->stage_samples, key_pair(index, candidates[i].stage));
        kind->stage = count > kind->samples_in_stage ? candidates[i].stage : kind->stage;
        kind->samples_in_stage = GREATER(kind->samples_in_stage, count);
    }
}

/* Counts the moments of the crew's time at which each stage is a candidate, and under stage 0 all of them.
 * Returns the share that have any. */
static double probe(struct trial *trial, uint32_t index) {
    const struct crew *crew = &trial->jobs->crews.items[index];
    const struct mapped_sample *work = &trial->submitters->map->samples.items[crew->sample];
    struct candidates found = {0};
    double covered = 0;
    for (int round = 1; round <= PROBES; round++, found.count = 0) {
        double offset_ns =
            fmod(round * GOLDEN_RATIO, 1) * LESSER((double)(crew->to_ns - crew->from_ns), 1e18);
        find_candidates(trial->submitters, work, crew->from_ns + (uint64_t)offset_ns, &found);
        if (found.is_a_guess)
            continue;
        covered += found.count > 0;
        count_once_more(&trial->stage_probes, key_pair(index, 0));
        ARRAY_EACH (candidate, found)
            if (!repeats_stage(found.items, candidate))
                count_once_more(&trial->stage_probes, key_pair(index, candidate->stage));
    }
    ARRAY_FREE(found);
    return covered / GREATER(map_id(&trial->stage_probes, key_pair(index, 0)), 1);
}

/* How much rarer samples are outside some times than within them: 1 if no rarer. NAN if too few would be
 * there anyway. */
static double odds_outside(double samples, double within, double covered) {
    return samples * (1 - covered) < ENOUGH_CHANCES || covered > 0.97 ? NAN
           : within > 0 ? (samples - within) * covered / (within * (1 - covered))
                        : 1;
}

struct ruling {
    struct signs signs;
    double covered, tied; /* the latter counts samples of kinds that keep to one stage of several */
    bool has_rivals;      /* other threads that a stage might be waiting for */
    bool are_workers;
    enum pool_doubt doubt;
};

static void judge(const struct crew *crew, double period_s, struct ruling *ruling) {
    const struct signs *seen = &ruling->signs;
    double odds = odds_outside(seen->samples, seen->explained, ruling->covered);
    double span_s = ns_seconds(elapsed_ns(crew->from_ns, crew->to_ns));
    bool is_busy = seen->samples * period_s > span_s / 2;
    bool is_awaited = seen->awaited > MOSTLY * seen->samples;
    bool waits_for_jobs = crew->idle_s > crew->sleeping_s;
    /* On a shared CPU any thread makes way while a stage computes. A worker is blocked then. */
    bool rests = crew->idle_s + crew->sleeping_s > (1 - ruling->covered) * span_s / 4;
    bool is_proved = seen->enclosed > NEARLY_ALL * seen->samples || (odds < SURE_ODDS && rests) ||
                     ruling->tied > MOSTLY * seen->samples ||
                     (is_busy && is_awaited && waits_for_jobs && seen->nested > NEARLY_ALL * seen->samples);
    ruling->are_workers =
        crew->is_known_pool || (seen->samples > 0 && seen->explained >= MOSTLY * seen->samples);
    if (crew->is_known_pool || !ruling->are_workers || is_proved)
        return;
    ruling->doubt = DOUBT_OWN_ACCORD;
    if (!isnan(odds))
        ruling->are_workers = odds < LIKELY_ODDS;
    else if (crew->sleeping_s > crew->idle_s || !(is_awaited || waits_for_jobs))
        ruling->are_workers = false;
    else if (seen->marked > MOSTLY * seen->samples)
        ruling->are_workers = is_awaited && !ruling->has_rivals;
    else if (is_awaited && waits_for_jobs && !ruling->has_rivals)
        ruling->doubt = DOUBT_NONE;
}

static void find_rivals(const struct jobs *jobs, struct ruling *rulings) {
    AUTO_MAP counts = {0};
    ARRAY_EACH (crew, jobs->crews)
        if (!crew->hands_out_work)
            count_once_more(&counts, crew->pid);
    for (size_t i = 0; i < jobs->crews.count; i++)
        rulings[i].has_rivals =
            map_id(&counts, jobs->crews.items[i].pid) > !jobs->crews.items[i].hands_out_work;
}

static struct ruling *judge_crews(struct trial *trial) {
    const struct jobs *jobs = trial->jobs;
    struct ruling *rulings = NEW_ARRAY(struct ruling, jobs->crews.count);
    for (uint32_t i = 0; i < jobs->crews.count; i++)
        if (!jobs->crews.items[i].is_known_pool && jobs->crews.items[i].sample != UINT32_MAX)
            rulings[i].covered = probe(trial, i);
    ARRAY_EACH (kind, trial->kinds) {
        double covered = (double)map_id(&trial->stage_probes, key_pair(kind->crew, kind->stage)) /
                         GREATER(map_id(&trial->stage_probes, key_pair(kind->crew, 0)), 1);
        add_signs(&rulings[kind->crew].signs, kind->signs);
        if (covered < NEARLY_ALL * rulings[kind->crew].covered &&
            odds_outside(kind->signs.samples, kind->samples_in_stage, covered) < SURE_ODDS)
            rulings[kind->crew].tied += kind->signs.samples;
    }
    find_rivals(jobs, rulings);
    for (size_t i = 0; i < jobs->crews.count; i++)
        judge(&jobs->crews.items[i], ns_seconds(trial->submitters->map->period_ns), &rulings[i]);
    return rulings;
}

/* Work that a stage hands out and waits for is seen only within it. */
static bool runs_ahead(const struct signs *seen) {
    return seen->stray > 2 + (1 - NEARLY_ALL) * seen->working;
}

void jobs_init(struct submitters *submitters, struct jobs *jobs) {
    *jobs = (struct jobs){0};
    if (submitters->lanes.count)
        find_jobs(submitters, jobs);
    struct trial trial = {submitters, jobs};
    ARRAY_EACH (job, jobs->list)
        if (!job->is_a_guess)
            hear_job(&trial, job);
    AUTO_FREE struct ruling *rulings = judge_crews(&trial);
    size_t kept = 0;
    ARRAY_EACH (job, jobs->list) {
        const struct ruling *ruling = &rulings[job->crew];
        uint32_t kind = kind_of(&trial, job);
        const struct signs *seen = &trial.kinds.items[kind].signs;
        seen = seen->samples < ENOUGH_SAMPLES ? &ruling->signs : seen;
        job->doubt = (uint8_t)(runs_ahead(seen) ? DOUBT_HANDED_OUT_EARLIER : ruling->doubt);
        if (ruling->are_workers)
            jobs->list.items[kept++] = *job;
    }
    jobs->list.count = kept;
    ARRAY_FREE(trial.kinds);
    map_deinit(&trial.kind_positions);
    map_deinit(&trial.stage_samples);
    map_deinit(&trial.stage_probes);
}

void jobs_deinit(struct jobs *jobs) {
    ARRAY_FREE(jobs->list);
    ARRAY_FREE(jobs->crews);
    ARRAY_FREE(jobs->candidates);
}
