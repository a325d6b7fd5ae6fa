#include "profile/stages/phases.h"
#include "base/text.h"

#define NEARLY_ALL 0.9
#define A_PART 0.05

/* The call tree of the user's functions alone. */
struct user_call {
    uint32_t parent, function, phase;
    double wall_s;
    unsigned part_count;
    bool splits, is_opened;
};

static bool is_dominant(const struct user_call *calls, uint32_t id) {
    return calls[id].wall_s >= NEARLY_ALL * calls[calls[id].parent].wall_s;
}

void find_phases(const struct profile *profile, struct stack_facts *facts) {
    AUTO_MAP by_caller = {0};
    AUTO_FREE uint32_t *call_of = NEW_ARRAY(uint32_t, profile->nodes.count);
    AUTO_FREE struct user_call *calls = NEW_ARRAY(struct user_call, profile->nodes.count);
    uint32_t count = 1;
    for (uint32_t node = 1; node < profile->nodes.count; node++) {
        uint32_t function = node_function(profile, node), id = call_of[profile->nodes.items[node].parent];
        /* A cut stack lacks just the callers that would tell its phase. */
        if (facts[node].role == ROLE_USER && profile->nodes.items[node].is_whole &&
            function != calls[id].function) {
            uint32_t parent = id;
            if (!(id = map_id(&by_caller, key_pair(parent, function)))) {
                map_put_id(&by_caller, key_pair(parent, function), id = count++);
                calls[id] = (struct user_call){parent, function};
            }
        }
        call_of[node] = id;
        calls[id].wall_s += facts[node].chore == CHORE_IMPORT ? 0 : profile->nodes.items[node].cost.self_s;
    }
    for (uint32_t id = count; --id;)
        calls[calls[id].parent].wall_s += calls[id].wall_s;
    for (uint32_t id = count; --id;) {
        struct user_call *parent = &calls[calls[id].parent];
        parent->part_count += calls[id].wall_s >= A_PART * parent->wall_s;
        parent->splits |= parent->part_count > 1 || (is_dominant(calls, id) && calls[id].splits);
    }
    for (uint32_t id = 1; id < count; id++) {
        struct user_call *call = &calls[id];
        const struct user_call *parent = &calls[call->parent];
        call->is_opened = call->parent ? parent->is_opened && is_dominant(calls, id) && call->splits
                                       : call->splits || IS_ANY(profile->functions.items[call->function].name,
                                                                "main", "<module>");
        call->phase = !call->parent || parent->is_opened ? call->function : parent->phase;
    }
    for (uint32_t node = 1; node < profile->nodes.count; node++)
        facts[node].phase = calls[call_of[node]].phase;
}
