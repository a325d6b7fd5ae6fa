#include "record/perf/thinning.h"

#include "base/clock.h"
#include "base/random.h"

#define JUDGED_SPAN (20 * MILLISECOND)
#define TURN (2 * MILLISECOND)
/* In switches for each second. */
enum { STARTING_RATE = 20000, ENDING_RATE = 8000 };

uint64_t thinning_update(struct thinning *thinning, uint64_t now, uint64_t switches, uint64_t cpu_ns) {
    uint64_t span_ns = now - thinning->judged_at_ns;
    if (thinning->is_allowed && span_ns >= JUDGED_SPAN) {
        /* Many CPUs share the cost. */
        uint64_t used_ns = cpu_ns - thinning->cpu_ns;
        uint64_t rate = (switches - thinning->switches) * SECOND / (used_ns > span_ns ? used_ns : span_ns);
        thinning->is_active = rate > (thinning->is_active ? ENDING_RATE : STARTING_RATE);
        thinning->judged_at_ns = now;
        thinning->switches = switches;
        thinning->cpu_ns = cpu_ns;
    }
    if (!thinning->is_active) {
        thinning->is_resting = false;
        thinning->toggle_at_ns = now;
        return NEVER;
    }
    if (now >= thinning->toggle_at_ns) {
        /* A turn that we ended late earns a longer rest. */
        uint64_t rest_ns = (THINNING_FACTOR - 1) * (TURN + now - thinning->toggle_at_ns);
        thinning->is_resting = !thinning->is_resting;
        thinning->toggle_at_ns =
            now +
            (thinning->is_resting ? rest_ns / 2 + random_below(&thinning->random_state, rest_ns) : TURN);
    }
    return thinning->toggle_at_ns;
}
