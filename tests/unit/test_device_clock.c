#include "unit.h"

#include "base/clock.h"
#include "record/devices/device_clock.h"

/* A device whose clock starts anywhere, and runs up to 500 parts in a million off. */
static void any_offset_and_drift_is_followed(void **state) {
    (void)state;
    for (uint64_t seed = 0; seed < 200; seed++) {
        uint64_t random = seed, origin = random_next(&random) >> 1, now = SECOND;
        double rate = 1 + ((double)random_below(&random, 1001) - 500) / 1e6;
        struct device_clock clock = {0};
        for (int command = 0; command < 300; command++) {
            uint64_t called = now + random_below(&random, SECOND),
                     queued = called + random_below(&random, 20000),
                     returned = queued + random_below(&random, 20000),
                     started = queued + random_below(&random, MILLISECOND),
                     ended = started + random_below(&random, MILLISECOND);
            now = GREATER(ended, returned) + random_below(&random, MILLISECOND);
            struct device_stamps stamps = {origin + (uint64_t)((double)queued * rate), 0,
                                           origin + (uint64_t)((double)started * rate),
                                           origin + (uint64_t)((double)ended * rate)};
            uint64_t length = stamps.ended - stamps.started;
            assert_true(device_clock_convert(&clock, (struct host_times){called, returned, now}, &stamps));
            assert_in_range(stamps.started, started - 22000, started + 22000);
            assert_int_equal(stamps.ended - stamps.started, length);
        }
    }
}

static void a_start_and_an_end_alone_are_enough(void **state) {
    (void)state;
    struct device_clock clock = {0};
    struct device_stamps stamps = {0, 0, 50 * SECOND, 50 * SECOND + MILLISECOND};
    assert_true(device_clock_convert(
        &clock, (struct host_times){SECOND, SECOND + 100, SECOND + 2 * MILLISECOND}, &stamps));
    assert_in_range(stamps.started, SECOND, SECOND + MILLISECOND);
}

RUN_TESTS(CASE(any_offset_and_drift_is_followed), CASE(a_start_and_an_end_alone_are_enough))
