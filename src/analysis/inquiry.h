/* What the analysis knows of a profile while it works.
 *
 * Each sample of CPU time gets one cause, and each wait one at most. Charges then gather into suspicions,
 * which become findings. A cause that is about threads together, or about warm-up, charges samples a second
 * time. */
#pragma once
#include "analysis/errands.h"
#include "analysis/sightings.h"
#include "analysis/wall_time.h"

/* What the memory's patterns amount to in one loop. */
struct memory_evidence {
    int64_t stride;
    double footprint, bytes_per_s;
    double stalled_share; /* of the loop's time, on the guilty accesses */
    uint64_t flags, size;
    uint64_t distance;     /* between two threads' variables */
    bool may_be_bandwidth; /* too slow to say so, but others may have been using the memory too */
};

/* A loop, or a function without one, under one chain of callers. */
struct hot_loop {
    struct site start;
    uint32_t size;
    uint32_t first_spot; /* an id; each names the next */
    uint32_t samples, replays, spinning_replays;
    double cpu_s, wall_s;
    struct memory_evidence memory;
};

/* One instruction of such a loop, with the samples that are blamed on it. */
struct spot {
    const struct studied_address *studied;
    uint32_t loop, next;
    double cpu_s;
    uint8_t cause;      /* what its accesses amount to */
    bool is_guilty;     /* it is the access, and does not only wait behind it */
    bool is_sequential; /* nothing says that its loop jumps about */
};

struct clue {
    float wall_s;
    uint32_t spot; /* 0 for none */
    uint8_t cause;
    bool is_spinning;
    bool is_devices; /* in a call for a device, or of its driver. EACH_SAMPLE leaves it out */
};

/* The charges of one stack to one suspicion. */
struct charge {
    uint32_t suspicion, place, stage;
    uint32_t sample;     /* the index of one of them */
    double wall_s, pull; /* the latter decides which place stands for the suspicion */
};

enum pages { PAGES_UNKNOWN, PAGES_FRESH, PAGES_OF_FILE, PAGES_COUNT };

struct suspicion {
    enum cause cause;
    double wall_s, saving_s, cpu_s;
    double weighted_threads, weighted_cpus; /* sums, for causes that need averages by wall time */
    double pages_s[PAGES_COUNT];            /* for page faults: what they were for */
    uint32_t samples;
    uint32_t merged_into; /* an id */
};

struct inquiry {
    const struct capture *capture;
    struct profile *profile;
    struct stack_facts *facts;    /* by node */
    struct stack_errand *errands; /* by node */
    struct clue *clues;           /* by sample */
    bool *is_line_brief;          /* by line: Python, of which each execution takes next to no time */
    struct sightings sightings;
    struct wall_time wall;
    /* Item 0 of these stands for none. */
    ARRAY(struct hot_loop) loops;
    ARRAY(struct spot) spots;
    ARRAY(struct suspicion) suspicions;
    ARRAY(struct charge) charges;
    struct map suspicion_ids, charge_ids;
};

#define EACH_SAMPLE(sample, clue, inquiry)                                                                   \
    ARRAY_EACH (sample, (inquiry)->profile->samples)                                                         \
        for (struct clue *clue = &(inquiry)->clues[sample - (inquiry)->profile->samples.items];              \
             clue && !clue->is_devices; clue = NULL)

#define EACH_SPOT(spot, inquiry, loop)                                                                       \
    for (struct spot *spot = &(inquiry)->spots.items[(loop)->first_spot]; spot->studied;                     \
         spot = &(inquiry)->spots.items[spot->next])

/* Directly, or through a smaller suspicion that has joined it. */
static inline bool is_charged_to(const struct inquiry *inquiry, const struct charge *charge,
                                 uint32_t suspicion) {
    return charge->suspicion == suspicion ||
           inquiry->suspicions.items[charge->suspicion].merged_into == suspicion;
}

static inline bool is_running(const struct profile_sample *sample) {
    return sample->state <= STATE_KERNEL;
}

/* In a pool's own code, and in no job. */
static inline bool is_in_pool_code(const struct inquiry *inquiry, uint32_t node) {
    return inquiry->facts[node].is_under_pool && !inquiry->facts[node].work;
}

/* "" unless the stack is in a system call. */
static inline const char *system_call_of(const struct inquiry *inquiry, uint32_t node) {
    const char *name = inquiry->profile->functions.items[inquiry->errands[node].system_call].call_name;
    return name ? name : "";
}

/* What the rest of the machine used meanwhile. */
static inline double others_cpu_s(const struct profile *profile) {
    return profile->run.overall.gauges[COUNTER_CPU_BUSY_NS] / 1e9 - profile->run.cpu_s -
           profile->run.recorder_cpu_s;
}

/* Fills in the loops and spots, and each clue's spot. */
void find_spots(struct inquiry *inquiry);

/* `key` tells suspicions of one cause apart. The result is valid until the next charge. */
struct suspicion *add_charge(struct inquiry *inquiry, const struct profile_sample *sample, enum cause cause,
                             uint64_t key, double wall_s, double saving_s);
void add_cause_time(struct profile *profile, uint32_t context, enum cause cause, double wall_s);
bool is_worth_a_finding(const struct profile *profile, double wall_s);
/* The user's own word for it, or else the call that the user made. */
uint32_t stage_to_blame(const struct profile *profile, uint32_t context);
/* Turns the suspicions into findings. */
void conclude(struct inquiry *inquiry);
void warn_of_the_measurement(const struct inquiry *inquiry);
