#include "unit.h"

#include "base/clock.h"
#include "record/perf/copy_policy.h"
#include "record/period.h"

TEST(the_period_sees_every_phase_of_a_frame_loop) {
    static const double loop_rates_hz[] = {24, 30, 59.94, 60, 100, 120, 144, 250, 1000};
    for (uint64_t seed = 0; seed < 50; seed++) {
        uint64_t period = choose_period_ns(seed % 2 ? 1000 : 0, seed);
        assert_in_range(period, (seed % 2 ? 1000 : 900) * MICROSECOND,
                        (seed % 2 ? 1020 : 1153) * MICROSECOND);
        for (size_t loop = 0; loop < COUNT_OF(loop_rates_hz); loop++) {
            int in_first_tenth = 0;
            for (uint64_t sample = 0; sample < 1000; sample++)
                in_first_tenth +=
                    (uint64_t)(ns_seconds(sample * period) * loop_rates_hz[loop] * 10) % 10 == 0;
            assert_in_range(in_first_tenth, 80, 120);
        }
    }
}

TEST(no_loop_is_in_step_with_the_default_period_in_most_runs) {
    for (uint64_t loop_ns = 900 * MICROSECOND; loop_ns < 1150 * MICROSECOND; loop_ns += 25 * MICROSECOND) {
        int in_step = 0;
        for (uint64_t seed = 0; seed < 100; seed++)
            in_step += choose_period_ns(0, seed) - loop_ns * 99 / 100 < loop_ns / 50;
        assert_in_range(in_step, 0, 30);
    }
}

static enum copy_size after_samples(struct copy_policy *policy, int count, size_t needed_bytes,
                                    uint64_t time_ns) {
    while (count--)
        copy_policy_on_sample(policy, needed_bytes);
    return copy_policy_decide(policy, time_ns, false);
}

TEST(the_copy_shrinks_slowly_and_grows_at_once) {
    struct copy_policy policy = copy_policy_start((uint32_t[]){65528, 16384, 2048}, false, true);
    assert_int_equal(after_samples(&policy, 100, 500, 1), COPY_LARGE);
    assert_int_equal(after_samples(&policy, 200, 500, 2), COPY_SMALL);
    assert_int_equal(after_samples(&policy, 300, 500, 3), COPY_TINY);
    assert_int_equal(after_samples(&policy, 1, SIZE_MAX, 4), COPY_LARGE);
    assert_int_equal(after_samples(&policy, 600, 500, 5), COPY_SMALL);
}

TEST(a_ring_under_pressure_gets_relief) {
    struct copy_policy policy = copy_policy_start((uint32_t[]){65528, 16384, 0}, true, false);
    assert_int_equal(after_samples(&policy, 9000, 0, 1), COPY_LARGE);
    assert_int_equal(copy_policy_decide(&policy, 2, true), COPY_SMALL);
    assert_int_equal(after_samples(&policy, 1, SIZE_MAX, 3), COPY_SMALL);
    assert_int_equal(after_samples(&policy, 0, 0, SECOND), COPY_LARGE);
}

RUN_TESTS(CASE(the_period_sees_every_phase_of_a_frame_loop),
          CASE(no_loop_is_in_step_with_the_default_period_in_most_runs),
          CASE(the_copy_shrinks_slowly_and_grows_at_once), CASE(a_ring_under_pressure_gets_relief))
