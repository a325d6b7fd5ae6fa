/* Which stages each sample and each call of a capture belongs to. It is worked out for the whole run, so that
 * no filter changes it.
 *
 * A context is a chain of stages, outermost first. A pool thread's starts with stages that it has borrowed
 * from the thread that it works for. Ids start at 1, and item 0 of `stages` and `contexts` stands for none.
 */
#pragma once
#include "profile/lanes.h"
#include "profile/stacks.h"

struct mapped_stage {
    const char *name;
    enum stage_source source;
    uint32_t parent;
    bool is_tallied; /* not all of its calls are stored */
    bool was_left_open, is_remainder;
    uint64_t steady_from_ns; /* calls and tallies that start earlier are its warm-up */
};

struct mapped_call {
    uint64_t start_ns, end_ns;
    uint32_t lane; /* its index in the capture */
    uint32_t stage, context;
    uint32_t parent; /* the call that it is in: an index plus one */
    uint8_t ending, group;
    bool is_recursive, holds_sample;
};

struct mapped_sample {
    uint64_t seen_ns;
    float seconds, busy_s; /* of its thread's wall time; the latter without waiting for a CPU */
    uint32_t index;        /* in the order in which the capture gives them */
    uint32_t lane, node, context;
    uint32_t client;   /* the id of a lane */
    uint32_t borrowed; /* the context that it works for */
    uint32_t stack;    /* in the capture */
    uint8_t state, end;
};

struct mapped_lane {
    size_t first_call, end_call, first_sample, end_sample;
    const struct capture_lane *lane;
    bool is_drivers; /* its work is a device's, and so is charged through the commands */
};

struct stage_map {
    struct profile whole; /* has only stacks, with their wall times */
    uint64_t period_ns;
    ARRAY(struct mapped_stage) stages;
    ARRAY(struct stage_context) contexts;
    ARRAY(struct mapped_call) calls, frames; /* by lane and then by start; frames only by start */
    ARRAY(struct mapped_sample) samples;     /* by lane and then by time */
    ARRAY(struct mapped_lane) lanes;         /* as in lane_accounts */
    ARRAY(uint32_t) sample_contexts;         /* by index */
    ARRAY(struct origin) origins;            /* likewise, as far as there are any */
    ARRAY(uint32_t) device_contexts; /* for each of the capture's commands, and then for each of its waits */
    struct map by_name, by_capture_id, interned_contexts, likenesses;
};

/* Running or blocked. A wait for a CPU is not timed finely enough to go to one call. */
static inline double busy_seconds(const struct sample *sample, struct sample_worth worth) {
    return sample->state >= STATE_BLOCKED ? worth.wait_s : worth.cpu_s;
}

/* Lanes that damage has lost share the last index. */
static inline uint32_t lane_index(const struct capture *capture, uint64_t id) {
    const struct capture_lane *lane = capture_lane(capture, id);
    return (uint32_t)(lane ? (size_t)(lane - capture->lanes.items) : capture->lanes.count);
}

/* The accounts only save work, if they are of the whole run. */
void stage_map_build(const struct capture *capture, const struct lane_accounts *selected,
                     struct stage_map *map);
void stage_map_deinit(struct stage_map *map);

uint32_t stage_map_find(struct stage_map *map, enum stage_source source, const char *name);
uint32_t stage_map_add(struct stage_map *map, enum stage_source source, const char *name);

/* Gives `link.parent` itself if the stage is in it already, or is 0. */
uint32_t context_extend(struct stage_map *map, struct stage_context link);
/* Extends it by all the stages of another. */
uint32_t context_append(struct stage_map *map, uint32_t context, uint32_t more, unsigned tenure);
bool context_has(const struct stage_map *map, uint32_t context, uint32_t stage);

/* The innermost call that is open then, or NULL. */
const struct mapped_call *call_at(const struct stage_map *map, uint32_t lane, uint64_t time_ns);
