#include "profile/stages/pools.h"

#include "base/clock.h"
#include "profile/stages/jobs.h"

#include <math.h>

#define LONGEST_SPIN (200 * MILLISECOND)
#define SURE 0.9
enum { ROUNDS = 60 };
/* How many times likelier each kind of evidence makes a candidate. */
enum { BY_KINSHIP = 100, BY_ADDRESS = 30, BY_ORDER = 30 };

/* How a worker's function goes with one stage. */
struct pairing {
    uint32_t stage;
    double samples, ending_samples;
    double rate, charged; /* samples for each second of the stage, and those that this round gives it */
};

struct inference {
    struct stage_map *map;
    const struct stack_facts *facts;
    struct submitters submitters;
    struct jobs jobs;
    bool *refers_to_clients; /* by crew: to several, so not just to a pool that lives on some stack */
    ARRAY(struct pairing) pairings;
    struct map pairing_positions; /* by kind of job and stage */
    uint32_t *pairing_of;         /* by candidate */
    ARRAY(double) weights;        /* of the latest job's candidates */
};

#define WEIGHT_OF(i, inference, job) (inference)->weights.items[(i) - (job)->first_candidate]

/* Jobs that have the same evidence, and so the same weights. */
struct job_class {
    const struct job *example;
    double count;
};

static void pair_up(struct inference *inference) {
    struct map *positions = &inference->pairing_positions;
    ARRAY_EACH (job, inference->jobs.list) {
        uint32_t work = inference->facts[inference->map->samples.items[job->sample].node].job;
        EACH_CANDIDATE (i, job) {
            const struct candidate *candidate = &inference->jobs.candidates.items[i];
            if (!map_id(positions, key_pair(work, candidate->stage))) {
                ARRAY_PUSH(inference->pairings, (struct pairing){candidate->stage, .rate = 1});
                map_put_id(positions, key_pair(work, candidate->stage), (uint32_t)inference->pairings.count);
            }
            inference->pairing_of[i] = map_id(positions, key_pair(work, candidate->stage)) - 1;
            inference->pairings.items[inference->pairing_of[i]].samples++;
            inference->pairings.items[inference->pairing_of[i]].ending_samples += candidate->is_ending;
        }
    }
}

/* A lone worker mostly takes its jobs in turn, so it is working for the call that will end first. NULL if
 * that cannot be told. */
static const struct mapped_call *first_to_end(const struct inference *inference, const struct job *job) {
    const struct mapped_call *first = NULL;
    EACH_CANDIDATE (i, job) {
        const struct candidate *candidate = &inference->jobs.candidates.items[i];
        if (!candidate->call || !waits_for_threads(&inference->submitters.habits[candidate->stage]))
            return NULL;
        first = !first || candidate->call->end_ns < first->end_ns ? candidate->call : first;
    }
    return inference->jobs.crews.items[job->crew].thread_count == 1 ? first : NULL;
}

/* Sets the weights of a job's candidates, which add up to 1. */
static void weigh(struct inference *inference, const struct job *job, const double *boosts, bool uses_hints) {
    uint32_t closest = 0, client = inference->map->samples.items[job->sample].client;
    double sum = 0;
    ARRAY_RESERVE(inference->weights, job->candidate_count);
    const struct mapped_call *first = uses_hints ? first_to_end(inference, job) : NULL;
    bool by_address = uses_hints && inference->refers_to_clients[job->crew];
    EACH_CANDIDATE (i, job)
        closest = GREATER(closest, inference->jobs.candidates.items[i].kinship);
    EACH_CANDIDATE (i, job) {
        const struct candidate *candidate = &inference->jobs.candidates.items[i];
        uint32_t pairing = inference->pairing_of[i];
        sum += WEIGHT_OF(i, inference, job) = (inference->pairings.items[pairing].rate + 1e-9) *
                                              (first    ? candidate->call == first ? BY_ORDER : 1
                                               : boosts ? boosts[pairing]
                                                        : 1) *
                                              (candidate->kinship == closest ? BY_KINSHIP : 1) *
                                              (by_address && candidate->lane == client ? BY_ADDRESS : 1);
    }
    EACH_CANDIDATE (i, job)
        WEIGHT_OF(i, inference, job) /= sum;
}

static void judge_addresses(struct inference *inference) {
    AUTO_MAP counts = {0};
    AUTO_FREE uint32_t *commonest = NEW_ARRAY(uint32_t, inference->jobs.crews.count),
                       *all = NEW_ARRAY(uint32_t, inference->jobs.crews.count);
    ARRAY_EACH (job, inference->jobs.list) {
        uint32_t client = inference->map->samples.items[job->sample].client;
        bool is_candidate = false;
        EACH_CANDIDATE (i, job)
            is_candidate |= inference->jobs.candidates.items[i].lane == client;
        if (!is_candidate)
            continue;
        uint32_t count = map_id(&counts, key_pair(job->crew, client)) + 1;
        map_put_id(&counts, key_pair(job->crew, client), count);
        commonest[job->crew] = GREATER(commonest[job->crew], count);
        all[job->crew]++;
    }
    for (size_t i = 0; i < inference->jobs.crews.count; i++)
        inference->refers_to_clients[i] = commonest[i] < 0.95 * all[i];
}

/* While all rates are still equal, the weights tell all the evidence. */
static uint64_t evidence_key(struct inference *inference, const struct job *job) {
    uint64_t key = job->candidate_count;
    weigh(inference, job, NULL, true);
    EACH_CANDIDATE (i, job)
        key = hash_pair(hash_pair(key, inference->pairing_of[i]),
                        (uint64_t)(WEIGHT_OF(i, inference, job) * 1e15));
    return key;
}

/* Each stage is taken to cause a function's work at a steady rate while it is open. The rates that fit best
 * are found by expectation and maximization. */
static void fit_rates(struct inference *inference) {
    ARRAY(struct job_class) classes = {0};
    AUTO_MAP positions = {0};
    ARRAY_EACH (job, inference->jobs.list) {
        if (job->is_a_guess)
            continue;
        uint64_t key = evidence_key(inference, job);
        if (!map_id(&positions, key)) {
            ARRAY_PUSH(classes, (struct job_class){job});
            map_put_id(&positions, key, (uint32_t)classes.count);
        }
        classes.items[map_id(&positions, key) - 1].count++;
    }
    for (int round = 0; round < ROUNDS; round++) {
        ARRAY_EACH (alike, classes) {
            weigh(inference, alike->example, NULL, true);
            EACH_CANDIDATE (i, alike->example)
                inference->pairings.items[inference->pairing_of[i]].charged +=
                    alike->count * WEIGHT_OF(i, inference, alike->example);
        }
        ARRAY_EACH (pairing, inference->pairings) {
            const struct stage_habits *habits = &inference->submitters.habits[pairing->stage];
            pairing->rate = pairing->charged / (habits->wall_s + habits->queued_s + 1e-3);
            pairing->charged = 0;
        }
    }
    ARRAY_FREE(classes);
}

/* By pairing: how much likelier the function is as the stage's calls end, where that is beyond chance. */
static double *find_boosts(const struct inference *inference) {
    AUTO_FREE struct pairing *sums = NEW_ARRAY(struct pairing, inference->map->stages.count);
    ARRAY_EACH (pairing, inference->pairings) {
        sums[pairing->stage].samples += pairing->samples;
        sums[pairing->stage].ending_samples += pairing->ending_samples;
    }
    double *boosts = NEW_ARRAY(double, inference->pairings.count);
    for (size_t i = 0; i < inference->pairings.count; i++) {
        const struct pairing *pairing = &inference->pairings.items[i], *sum = &sums[pairing->stage];
        double share = pairing->samples / sum->samples, expected = share * sum->ending_samples;
        bool is_telling = fabs(pairing->ending_samples - expected) > 1 + 3 * sqrt(expected * (1 - share));
        boosts[i] = is_telling ? pow((pairing->ending_samples + 1) / (expected + 1), 2) : 1;
    }
    return boosts;
}

/* Picks in proportion to the weights, evenly over the jobs. It is doubtful unless the rates alone agree.
 */
static uint32_t pick(struct inference *inference, const struct job *job, const double *boosts,
                     enum pool_doubt *doubt) {
    weigh(inference, job, boosts, true);
    double left = fmod(GOLDEN_RATIO * job->sample, 1), support = 0;
    size_t chosen = job->first_candidate;
    while (chosen + 1 < job->first_candidate + job->candidate_count &&
           (left -= WEIGHT_OF(chosen, inference, job)) >= 0)
        chosen++;
    weigh(inference, job, NULL, false);
    EACH_CANDIDATE (i, job)
        support += inference->jobs.candidates.items[i].stage == inference->jobs.candidates.items[chosen].stage
                       ? WEIGHT_OF(i, inference, job)
                       : 0;
    *doubt = support < SURE && *doubt != DOUBT_HANDED_OUT_EARLIER ? DOUBT_SHARED_POOL : *doubt;
    return inference->jobs.candidates.items[chosen].context;
}

static bool is_phase(const struct stage_map *map, uint32_t context) {
    return map->stages.items[map->contexts.items[context].stage].source == SOURCE_PHASE;
}

/* A worker that calls a library by itself, or runs a script, borrows only what was timed. */
static uint32_t with_borrowed(struct stage_map *map, const struct mapped_sample *sample, uint32_t borrowed,
                              enum pool_doubt doubt) {
    uint32_t own = is_phase(map, sample->context) && !map->whole.nodes.items[sample->node].is_under_python
                       ? 0
                       : sample->context;
    while (own && borrowed && map->stages.items[map->contexts.items[borrowed].stage].source >= SOURCE_REGION)
        borrowed = map->contexts.items[borrowed].parent;
    return context_append(map, context_append(map, 0, borrowed, TENURE_BORROWED + doubt), own, TENURE_OWN);
}

/* Of the job's kind under that context; 0 if they have not been seen together. */
static double rate_under(const struct inference *inference, uint32_t kind, uint32_t context) {
    uint32_t known =
        map_id(&inference->pairing_positions, key_pair(kind, inference->map->contexts.items[context].stage));
    return known ? inference->pairings.items[known - 1].rate : 0;
}

static bool has_likely_candidate(const struct inference *inference, const struct job *job,
                                 double usual_rate) {
    EACH_CANDIDATE (i, job)
        if (inference->pairings.items[inference->pairing_of[i]].rate >= usual_rate / 4)
            return true;
    return false;
}

/* Where a wait fell between two looks, the job goes where its like went before. A pool's thread spins for a
 * while after its last job, which is the cost of that job's stage. */
static void assign(struct inference *inference) {
    struct stage_map *map = inference->map;
    AUTO_FREE double *boosts = find_boosts(inference);
    AUTO_MAP by_job = {0};
    struct mapped_sample last = {0};
    ARRAY_EACH (job, inference->jobs.list) {
        struct mapped_sample *sample = &map->samples.items[job->sample];
        const struct stack_facts *facts = &inference->facts[sample->node];
        enum pool_doubt doubt = job->doubt;
        uint32_t usual = map_id(&by_job, facts->job), borrowed = job->is_a_guess && facts->work ? usual : 0;
        if (has_likely_candidate(inference, job, rate_under(inference, facts->job, borrowed))) {
            last = *sample;
            borrowed = last.context = pick(inference, job, boosts, &doubt);
            if (!job->is_a_guess &&
                rate_under(inference, facts->job, borrowed) > rate_under(inference, facts->job, usual) / 2)
                map_put_id(&by_job, facts->job, borrowed);
        }
        if (!borrowed && facts->is_pool_thread && last.lane == sample->lane &&
            sample->seen_ns < last.seen_ns + LONGEST_SPIN)
            borrowed = last.context;
        sample->borrowed = facts->script ? 0 : borrowed;
        if (borrowed)
            sample->context = with_borrowed(map, sample, borrowed, doubt);
    }
}

void charge_pool_work(struct stage_map *map, const struct stack_facts *facts) {
    struct inference inference = {map, facts};
    submitters_init(map, facts, &inference.submitters);
    jobs_init(&inference.submitters, &inference.jobs);
    inference.refers_to_clients = NEW_ARRAY(bool, inference.jobs.crews.count);
    inference.pairing_of = NEW_ARRAY(uint32_t, inference.jobs.candidates.count);
    pair_up(&inference);
    judge_addresses(&inference);
    fit_rates(&inference);
    assign(&inference);
    submitters_deinit(&inference.submitters);
    jobs_deinit(&inference.jobs);
    free(inference.refers_to_clients);
    free(inference.pairing_of);
    ARRAY_FREE(inference.weights);
    ARRAY_FREE(inference.pairings);
    map_deinit(&inference.pairing_positions);
}
