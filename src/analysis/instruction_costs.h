/* What a profile's samples and a capture's replays say of single instructions. */
#pragma once
#include "analysis/sightings.h"
#include "profile/profile.h"

struct instruction_cost {
    double raw_s, own_s, below_s;
    uint32_t last_stack; /* so that a recursive one counts once */
};

struct instruction_costs {
    struct map positions;
    ARRAY(struct instruction_cost) all;
};

void instruction_costs_init(const struct capture *capture, const struct profile *profile,
                            struct instruction_costs *costs);
void instruction_costs_deinit(struct instruction_costs *costs);
/* Of the instruction with those bytes. */
struct instruction_cost instruction_cost(const struct instruction_costs *costs, uint64_t module,
                                         uint64_t address, size_t size);

/* For each byte of the listing, how often the replays ran it. For the caller to free. */
double *count_executions(const struct capture *capture, uint64_t module, const struct listing *listing);
/* How the instruction used memory, for each caller if they differ. Nothing if it was not seen to. */
void describe_accesses(const struct sightings *sightings, uint32_t module, uint64_t address,
                       struct buffer *text);
