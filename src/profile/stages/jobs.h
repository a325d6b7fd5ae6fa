/* Which samples are of work for another thread, and how sure that is.
 *
 * Threads of a known pool are workers. Any others have to show it: they live within a call, or their marked
 * jobs do, or they rest while no stage could want them, or each of their jobs keeps to one stage. If some
 * stage waits all the time, none of that may show. Then they are workers for sure only if it can be waiting
 * for nobody else. */
#pragma once
#include "profile/stages/submitters.h"

#define GOLDEN_RATIO 0.6180339887498949 /* its multiples spread evenly */

/* A sample of a thread that may be a worker. */
struct job {
    uint32_t sample, crew;
    uint32_t first_candidate, candidate_count;
    bool is_a_guess;
    uint8_t doubt; /* whichever candidate is chosen */
};

/* The threads that start in one function. */
struct crew {
    uint64_t pid;
    uint32_t sample; /* one that has a candidate */
    uint32_t thread_count;
    uint64_t from_ns, to_ns;
    double sleeping_s, idle_s; /* the latter on locks and pipes, where workers wait for jobs */
    bool is_known_pool, hands_out_work;
};

struct jobs {
    ARRAY(struct job) list; /* by lane and then by time */
    ARRAY(struct crew) crews;
    struct candidates candidates;
};

#define EACH_CANDIDATE(i, job)                                                                               \
    for (size_t i = (job)->first_candidate; i < (job)->first_candidate + (job)->candidate_count; i++)

/* Leaves out the threads that go their own way. */
void jobs_init(struct submitters *submitters, struct jobs *jobs);
void jobs_deinit(struct jobs *jobs);
