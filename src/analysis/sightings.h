/* What the replays saw of each instruction's use of memory, summed up for a chain of callers. */
#pragma once
#include "capture/capture.h"

enum { CACHE_LINE = 64 };

/* An instruction, under its nearest callers. It has no padding. */
struct site {
    uint64_t address;
    uint32_t module;
    uint32_t callers[ACCESS_CALLERS]; /* frames */
};

/* Of the innermost frame of a capture's stack. Its module is 0 if that is no instruction. */
struct site site_of_stack(const struct capture *capture, uint64_t stack);

struct sighting {
    struct site site;
    const struct replay_record *replay;
    struct replayed_access access;
};

struct sightings {
    const struct capture *capture;
    ARRAY(struct sighting) all; /* by module, address and time */
};

void sightings_init(const struct capture *capture, struct sightings *sightings);
void sightings_deinit(struct sightings *sightings);

struct pattern {
    struct site site;
    const struct sighting *first, *end; /* of the instruction, under any callers */
    size_t callers_matched;             /* those that match fewer are left out */
    const struct sighting *example;     /* the one with the most addresses */
    uint64_t flags, size, replays;
    uint64_t steps; /* from one known address to the next */
    int64_t stride;
    double stride_share, near_share; /* of the steps */
    double new_line_share;           /* of its accesses, once a replay is under way */
    double per_instruction;          /* how many of all that ran were this one */
    double footprint;                /* bytes that its addresses range over, in the whole run */
    double advance_per_s;            /* of its address, in one thread; 0 if unknown */
};

struct patterns {
    struct pattern *items; /* by address */
    size_t count, capacity;
};

static inline uint64_t stride_size(const struct pattern *pattern) {
    return pattern->stride < 0 ? -(uint64_t)pattern->stride : (uint64_t)pattern->stride;
}

bool pattern_has(const struct pattern *pattern, const struct sighting *sighting);
/* Of each instruction from `start` on that was seen. Replays with other callers serve only where there are
 * no better ones. */
void find_patterns(const struct sightings *sightings, struct site start, uint64_t size,
                   struct patterns *patterns);
