#include "profile/stages/warm_up.h"

#include <math.h>

#define LEAST_SLOWDOWN 1.25
#define DWARFING 20
#define FALSE_ALARMS 0.005
#define STEADY_SHARE 0.1
#define USUAL_CALL_PENALTY 1.5
enum { FEWEST_CALLS = 4, FEWEST_STEADY_CALLS = 8 };

struct stretch {
    const struct weighted_length *items;
    size_t count;
};

static double calls_in(struct stretch stretch) {
    double calls = 0;
    for (size_t i = 0; i < stretch.count; i++)
        calls += stretch.items[i].calls;
    return calls;
}

/* These two take whole items, and at least one. */
static struct stretch first_calls(struct stretch stretch, double calls) {
    size_t count = 0;
    do
        calls -= stretch.items[count++].calls;
    while (calls > 0 && count < stretch.count);
    return (struct stretch){stretch.items, count};
}

static struct stretch last_calls(struct stretch stretch, double calls) {
    size_t first = stretch.count;
    do
        calls -= stretch.items[--first].calls;
    while (calls > 0 && first);
    return (struct stretch){stretch.items + first, stretch.count - first};
}

static double quantile(struct stretch stretch, double share) {
    struct durations durations = {0};
    for (size_t i = 0; i < stretch.count; i++)
        durations_add(&durations, stretch.items[i].length_ns, stretch.items[i].calls);
    durations_sort(&durations);
    double length_ns = durations_quantile(&durations, share);
    ARRAY_FREE(durations.lengths);
    return length_ns;
}

static double median(struct stretch stretch) {
    return quantile(stretch, 0.5);
}

/* The last calls stand for the steady state. The change point is where calls above its range most outnumber
 * the others. The search ends once usual calls have set in, so that no later burst can move it. */
static size_t find_change_point(struct stretch all) {
    double calls = calls_in(all);
    double fewest = GREATER(LESSER(calls / 3, FEWEST_STEADY_CALLS), FEWEST_CALLS - 1);
    struct stretch steady = last_calls(all, GREATER(STEADY_SHARE * calls, fewest));
    double usual_ns = median(steady);
    double limit_ns = GREATER(LEAST_SLOWDOWN * usual_ns, usual_ns + 3 * (quantile(steady, 0.75) - usual_ns));
    double score = 0, best_score = 0;
    size_t best = 0;
    for (size_t i = 0; i < all.count - steady.count && score >= -1 && score > 0.9 * best_score - 4; i++) {
        score += all.items[i].calls * ((double)all.items[i].length_ns > limit_ns ? 1 : -USUAL_CALL_PENALTY);
        if (score > best_score) {
            best_score = score;
            best = i + 1;
        }
    }
    return best;
}

/* Either there is a step between the two, or the later calls have stopped getting quicker. */
static bool settles(struct stretch warm, struct stretch later) {
    double warm_calls = calls_in(warm), later_calls = calls_in(later), warm_ns = median(warm);
    double near_calls = LESSER(warm_calls, later_calls) / 4;
    double step_ns = median(last_calls(warm, near_calls)) - median(first_calls(later, near_calls));
    double sooner_ns = median(first_calls(later, later_calls / 2));
    double slope = (warm_ns - sooner_ns) / (warm_calls / 2 + later_calls / 4);
    double later_slope = (sooner_ns - median(last_calls(later, later_calls / 2))) / (later_calls / 2);
    return step_ns > 0.5 * (warm_ns - median(later)) || later_slope < 0.3 * slope;
}

static double excess_ns(const struct weighted_length *item, double usual_ns) {
    return item->calls * ((double)item->length_ns - usual_ns);
}

/* How often something about as slow, and as costly, happens later. */
static unsigned count_recurrences(struct stretch warm, struct stretch later) {
    double usual_ns = median(later), high_ns = usual_ns + 0.6 * (median(warm) - usual_ns);
    double cost_ns = 0, run_ns = 0;
    for (size_t i = 0; i < warm.count; i++)
        cost_ns += excess_ns(&warm.items[i], usual_ns);
    unsigned count = 0;
    for (size_t i = 0; i < later.count; i++) {
        bool was_costly = run_ns > cost_ns / 2;
        run_ns =
            (double)later.items[i].length_ns > high_ns ? run_ns + excess_ns(&later.items[i], usual_ns) : 0;
        count += !was_costly && run_ns > cost_ns / 2;
    }
    return count;
}

/* From how often a later call is as slow as half of the early ones are. */
static double chance_of(struct stretch warm, struct stretch later) {
    double typical_ns = median(warm), as_slow = 0;
    for (size_t i = 0; i < later.count; i++)
        as_slow += (double)later.items[i].length_ns >= typical_ns ? later.items[i].calls : 0;
    return pow((as_slow + 0.5) / (calls_in(later) + 1), floor((double)warm.count / 2) + 1);
}

static size_t find_slow_start(struct stretch all) {
    struct stretch warm = {all.items, calls_in(all) < FEWEST_CALLS ? 0 : find_change_point(all)};
    struct stretch later = {all.items + warm.count, all.count - warm.count};
    if (!warm.count || !settles(warm, later))
        return 0;
    /* Most of the calls are no warm-up just because the machine then happened to speed up. */
    if (calls_in(warm) > calls_in(later) && median(warm) < 2 * median(later))
        return 0;
    unsigned recurrences = count_recurrences(warm, later);
    bool stands_alone = !recurrences && quantile(warm, 1) > 2 * quantile(later, 0.98);
    return stands_alone || (recurrences < 2 && chance_of(warm, later) < FALSE_ALARMS) ? warm.count : 0;
}

/* A first call that dwarfs all the others is one, however those scatter. */
size_t find_warm_up(const struct weighted_length *series, size_t count) {
    struct stretch all = {series, count};
    size_t found = find_slow_start(all);
    return found ? found
                 : count > 1 && calls_in(all) >= FEWEST_CALLS &&
                       (double)series->length_ns >
                           DWARFING * quantile((struct stretch){series + 1, count - 1}, 1);
}
