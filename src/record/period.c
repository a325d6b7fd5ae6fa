#include "record/period.h"

#include "base/memory.h"
#include "base/random.h"

enum { CANDIDATES = 48, JUDGED_SAMPLES = 1000, MOST_PHASES = 50 };

static const double usual_loop_rates_hz[] = {
    1,   10,  15,  20,  23.976, 24,  25,  29.97, 30,  48,   50,   59.94, 60,   75,   90,
    100, 120, 125, 144, 187.5,  200, 240, 250,   500, 1000, 2000, 4000,  5000, 8000, 10000,
};

/* Roughly the largest error in a share that sampling such a loop can give. When `phases` periods are close
 * to a whole number of loops, the samples fall on that many phases, which spread only as fast as they drift.
 */
static double resonance(double period_ns, double loop_rate_hz) {
    double worst = 0;
    for (int phases = 1; phases <= MOST_PHASES; phases++) {
        double loops = phases * period_ns * loop_rate_hz / 1e9;
        double drift = loops - (double)(uint64_t)(loops + 0.5);
        double sweeps = (drift < 0 ? -drift : drift) * JUDGED_SAMPLES;
        if (loops > 0.5)
            worst = GREATER(worst, 1 / (phases * GREATER(sweeps, 1)));
    }
    return worst;
}

/* It skips those from which no candidate would be far enough from the round one. */
static uint64_t draw_default_period_ns(uint64_t *seed) {
    const uint64_t percent = 1000000000 / DEFAULT_RATE_HZ / 100;
    uint64_t period = 90 * percent + random_below(seed, 20 * percent);
    return period < 97 * percent ? period : period + 3 * percent;
}

uint64_t choose_period_ns(double rate_hz, uint64_t seed) {
    uint64_t asked = rate_hz > 0 ? (uint64_t)(1e9 / rate_hz) : draw_default_period_ns(&seed), best = asked;
    double least_resonance = 2;
    for (int i = 0; i < CANDIDATES; i++) {
        uint64_t period = asked + random_below(&seed, asked / 50);
        double worst = 0;
        for (size_t loop = 0; loop < COUNT_OF(usual_loop_rates_hz); loop++) {
            double error = resonance((double)period, usual_loop_rates_hz[loop]);
            worst = GREATER(worst, error);
        }
        if (worst < least_resonance) {
            least_resonance = worst;
            best = period;
        }
    }
    return best;
}
