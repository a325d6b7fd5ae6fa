/* Fills in a profile's stages, from the stage map and from the samples that the filter selects. */
#pragma once
#include "profile/stages/stage_map.h"

struct context_cost {
    uint32_t context, node;
    struct cost cost;
    double busy_s;
};

struct stage_costs {
    const struct capture *capture;
    const struct lane_accounts *accounts;
    struct profile *profile;
    struct stage_map map;
    ARRAY(struct context_cost) costs;
    struct map cost_positions, threads; /* by context and node; the set of (stage, lane) */
    double *variances;                  /* by stage, of its sampled wall time */
    bool *is_inside;                    /* by stage: it has been sampled within a selected one */
};

/* Fails only if the filter names no stage. Needs stage_costs_deinit either way. */
bool stage_costs_init(const struct capture *capture, const struct lane_accounts *accounts,
                      struct profile *profile, struct stage_costs *costs, struct error *error);
void stage_costs_deinit(struct stage_costs *costs);

/* `index` counts the capture's samples. */
bool is_in_selected_stage(const struct stage_costs *costs, size_t index);
void stage_costs_add(struct stage_costs *costs, size_t index, const struct sample *sample, uint32_t node,
                     struct sample_worth worth);
bool is_selected_context(const struct stage_costs *costs, uint32_t context);
void count_stage_thread(struct stage_costs *costs, uint32_t stage, uint32_t lane);
/* Needs the profile's totals. Returns the wall time of the selected stages. */
double stage_costs_finish(struct stage_costs *costs);
