#include "profile/profile.h"

#include <math.h>

static bool agree(double one, double other) {
    return fabs(one - other) <= 1e-9 + 1e-7 * GREATER(one, other);
}

static bool is_sound(const struct profile *profile, const struct cost *cost) {
    double slack = 1e-9 + 1e-7 * profile->run.whole_s;
    return cost->self_s >= 0 && cost->self_s <= cost->total_s + slack &&
           cost->total_s <= profile->run.whole_s + slack && cost->total_samples <= profile->run.samples;
}

#define CHECK_COSTS(array)                                                                                   \
    do {                                                                                                     \
        double self_s = 0;                                                                                   \
        ARRAY_EACH (item, profile->array) {                                                                  \
            if (!is_sound(profile, &item->cost))                                                             \
                return FAIL(error, "one of the " #array " has an impossible cost");                          \
            self_s += item->cost.self_s;                                                                     \
        }                                                                                                    \
        if (!agree(self_s, profile->run.whole_s))                                                            \
            return FAIL(error, "the " #array " add up to %g s of %g s", self_s, profile->run.whole_s);       \
    } while (0)

static bool has_sound_ids(const struct profile *profile) {
    for (size_t id = 1; id < profile->nodes.count; id++) {
        const struct profile_node *node = &profile->nodes.items[id];
        if (node->parent >= id || !node->line || node->line >= profile->lines.count)
            return false;
    }
    ARRAY_EACH (line, profile->lines)
        if (line->function >= profile->functions.count)
            return false;
    ARRAY_EACH (function, profile->functions)
        if (function->module >= profile->modules.count || function->host >= profile->functions.count)
            return false;
    return true;
}

bool profile_validate(const struct profile *profile, struct error *error) {
    if (!has_sound_ids(profile))
        return FAIL(error, "an id is out of range");
    ARRAY_EACH (thread, profile->threads) {
        double sum_s = 0;
        for (int state = 0; state < STATE_COUNT; state++)
            sum_s += thread->state_s[state];
        if (!agree(sum_s, thread->wall_s))
            return FAIL(error, "a thread's states add up to %g s of %g s", sum_s, thread->wall_s);
    }
    CHECK_COSTS(nodes);
    CHECK_COSTS(lines);
    CHECK_COSTS(functions);
    CHECK_COSTS(modules);
    return true;
}
