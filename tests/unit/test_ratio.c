#include "unit.h"

#include "compare/ratio.h"
#include "compare/scaling.h"

#include <math.h>

enum { MOST_RUNS = 60, TRIALS = 1000 };

static double uniform(uint64_t *seed) {
    return ((double)random_below(seed, 1U << 30) + 0.5) / (1U << 30);
}

static double normal(uint64_t *seed) {
    double radius = sqrt(-2 * log(uniform(seed)));
    return radius * cos(2 * M_PI * uniform(seed));
}

enum noise { NOISE_NORMAL, NOISE_SPIKES, NOISE_DRIFT, NOISE_TWO_SPEEDS, NOISE_COUNT };

static double run_time(enum noise noise, size_t round, uint64_t *seed) {
    double seconds = 1 + 0.015 * normal(seed), chance = uniform(seed);
    return seconds + (noise == NOISE_SPIKES && chance < 0.1 ? -0.5 * log(uniform(seed)) : 0) +
           (noise == NOISE_DRIFT ? 0.02 * (double)round : 0) +
           (noise == NOISE_TWO_SPEEDS && chance < 0.4 ? 0.1 : 0);
}

/* As the trials do it, but with all of the risk for this one row. */
static struct ratio run_until_narrow(enum noise noise, double truth, uint64_t *seed) {
    double before[MOST_RUNS], after[MOST_RUNS];
    for (size_t count = 1;; count++) {
        before[count - 1] = run_time(noise, count, seed);
        after[count - 1] = truth * run_time(noise, count, seed);
        double risk = count == MOST_RUNS ? FINAL_RISK : early_risk(count);
        if (risk == 0)
            continue;
        struct ratio ratio =
            estimate_ratio((struct readings){before, count}, (struct readings){after, count}, risk);
        if (count == MOST_RUNS || is_narrow(&ratio, 0.01))
            return ratio;
    }
}

TEST(students_limits_are_those_of_the_tables) {
    assert_true(fabs(student_limit(0.05, 1) - 12.706) < 0.001);
    assert_true(fabs(student_limit(0.05, 2) - 4.303) < 0.001);
    assert_true(fabs(student_limit(0.01, 7) - 3.499) < 0.001);
    assert_true(fabs(student_limit(0.001, 30) - 3.646) < 0.001);
}

TEST(all_the_ways_to_end_share_five_percent) {
    double risk = FINAL_RISK;
    for (size_t rounds = 1; rounds < 100000; rounds++)
        risk += early_risk(rounds);
    assert_true(risk > 0.045 && risk <= 0.05);
}

TEST(stopping_early_keeps_the_truth_in_the_interval) {
    uint64_t seed = 1;
    for (enum noise noise = 0; noise < NOISE_COUNT; noise++) {
        unsigned alarms = 0, misses = 0;
        for (int trial = 0; trial < TRIALS; trial++) {
            struct ratio same = run_until_narrow(noise, 1, &seed),
                         other = run_until_narrow(noise, 1.2, &seed);
            alarms += is_changed(&same);
            misses += other.low > 1.2 || other.high < 1.2;
        }
        assert_in_range(alarms, 0, TRIALS / 20);
        assert_in_range(misses, 1, TRIALS / 20);
    }
}

TEST(three_percent_is_found_despite_spikes_and_drift) {
    uint64_t seed = 2;
    for (enum noise noise = 0; noise < NOISE_TWO_SPEEDS; noise++) {
        unsigned found = 0;
        for (int trial = 0; trial < TRIALS; trial++)
            found += run_until_narrow(noise, 1.03, &seed).change == CHANGE_SLOWER;
        assert_in_range(found, 0.9 * TRIALS, TRIALS);
    }
}

TEST(what_is_new_or_only_a_sample_apart) {
    const double none[4] = {0}, much[4] = {0.1, 0.1, 0.1, 0.1}, one[4] = {0.001, 0.001, 0.001, 0.001};
    struct readings nothing = {none, 4, 0, 0.001};
    struct ratio fresh = estimate_ratio(nothing, (struct readings){much, 4, 0, 0.001}, 0.01);
    assert_true(fresh.change == CHANGE_SLOWER && isinf(fresh.value) && fresh.low > 10);
    assert_int_equal(estimate_ratio((struct readings){much, 4, 0, 0.001}, nothing, 0.01).change,
                     CHANGE_FASTER);
    assert_int_equal(estimate_ratio(nothing, (struct readings){one, 4, 0, 0.001}, 0.01).change,
                     CHANGE_UNCLEAR);
}

static enum scaling_limit limit_at(double threads, struct thread_use use) {
    AUTO_BUFFER evidence = {0};
    struct scaling_point base = {1, 8, {{[USE_ELAPSED] = 8, [USE_WORK] = 8}}};
    return find_scaling_limit(&base, &(struct scaling_point){threads, 8, use}, &evidence);
}

TEST(limits_that_need_more_cpus_than_a_test_has) {
    assert_int_equal(
        limit_at(8, (struct thread_use){{[USE_ELAPSED] = 3, [USE_WORK] = 23, [USE_MEMORY] = 20}}),
        LIMIT_BANDWIDTH);
    assert_int_equal(limit_at(8, (struct thread_use){{[USE_ELAPSED] = 2, [USE_WORK] = 15}}),
                     LIMIT_SLOWER_THREADS);
    assert_int_equal(
        limit_at(32, (struct thread_use){{[USE_ELAPSED] = 1.1, [USE_WORK] = 8, [USE_QUEUED] = 25}}),
        LIMIT_CORES);
    assert_int_equal(limit_at(32, (struct thread_use){{[USE_ELAPSED] = 4.5, [USE_WORK] = 8, [USE_SOLO] = 4}}),
                     LIMIT_SERIAL);
    assert_int_equal(limit_at(8, (struct thread_use){{[USE_ELAPSED] = 3, [USE_WORK] = 8, [USE_BUSIEST] = 1}}),
                     LIMIT_SYNCHRONIZATION);
    assert_int_equal(limit_at(8, (struct thread_use){{[USE_ELAPSED] = 2, [USE_WORK] = 8, [USE_QUEUED] = 7}}),
                     LIMIT_BUSY_MACHINE);
}

RUN_TESTS(CASE(students_limits_are_those_of_the_tables), CASE(all_the_ways_to_end_share_five_percent),
          CASE(stopping_early_keeps_the_truth_in_the_interval),
          CASE(three_percent_is_found_despite_spikes_and_drift), CASE(what_is_new_or_only_a_sample_apart),
          CASE(limits_that_need_more_cpus_than_a_test_has))
