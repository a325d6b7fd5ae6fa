#include "profile/stages/warm_up.h"
#include "unit.h"

enum { MOST_CALLS = 3000, SEEDS = 20 };

/* Calls of that many microseconds, give or take 5%. */
static size_t warm_up_of(double (*length_us)(size_t call), size_t count, uint64_t seed) {
    static struct weighted_length series[MOST_CALLS];
    for (size_t i = 0; i < count; i++)
        series[i] =
            (struct weighted_length){(uint64_t)(length_us(i) * (double)(950 + random_below(&seed, 100))), 1};
    return find_warm_up(series, count);
}

#define ASSERT_WARM_UP(shape, count, least, most)                                                            \
    for (uint64_t seed = 1; seed <= SEEDS; seed++)                                                           \
    assert_in_range(warm_up_of(shape, count, seed), least, most)

#define SHAPE(name, length_us)                                                                               \
    static double name(size_t call) {                                                                        \
        return length_us;                                                                                    \
    }

SHAPE(slow_first, call ? 100 : 1000)
SHAPE(slow_thousand, call < 1000 ? 300 : 100)
SHAPE(slow_eighty, call < 80 ? 300 : 100)
SHAPE(decay, 100 + 900.0 / (double)(1 + call * call))
SHAPE(slow_five_and_a_burst, call < 5 ? 1000 : call >= 20 && call < 50 ? 200 : 100)

TEST(a_warm_up_is_found_however_long) {
    ASSERT_WARM_UP(slow_first, 5, 1, 1);
    ASSERT_WARM_UP(slow_first, 100, 1, 1);
    ASSERT_WARM_UP(slow_thousand, 3000, 1000, 1000);
    ASSERT_WARM_UP(slow_eighty, 100, 80, 80);
    ASSERT_WARM_UP(decay, 100, 4, 8);
    ASSERT_WARM_UP(slow_five_and_a_burst, 100, 5, 5);
}

SHAPE(level, 100 + 0 * (double)call)
SHAPE(falling, 1000 - 8 * (double)call)
SHAPE(rising, 100 + 8 * (double)call)
SHAPE(spike_in_sixty, call % 60 ? 100 : 1000)
SHAPE(spike_in_a_thousand, call % 1000 ? 100 : 1000)
SHAPE(bursts, call % 300 < 5 ? 1000 : 100)
SHAPE(early_burst, !call || (call >= 5 && call < 30) ? 150 : 100)

TEST(other_shapes_are_no_warm_up) {
    ASSERT_WARM_UP(level, 100, 0, 0);
    ASSERT_WARM_UP(falling, 100, 0, 0);
    ASSERT_WARM_UP(rising, 100, 0, 0);
    ASSERT_WARM_UP(spike_in_sixty, 100, 0, 0);
    ASSERT_WARM_UP(spike_in_sixty, 1000, 0, 0);
    ASSERT_WARM_UP(spike_in_a_thousand, 3000, 0, 0);
    ASSERT_WARM_UP(bursts, 3000, 0, 0);
    ASSERT_WARM_UP(early_burst, 100, 0, 0);
}

TEST(tallies_count_as_their_calls) {
    const struct weighted_length series[] = {{9000, 1},   {5000, 1},  {5000, 1}, {5000, 8e4},
                                             {5100, 8e4}, {900, 4e5}, {910, 4e5}};
    assert_int_equal(find_warm_up(series, COUNT_OF(series)), 5);
}

RUN_TESTS(CASE(a_warm_up_is_found_however_long), CASE(other_shapes_are_no_warm_up),
          CASE(tallies_count_as_their_calls))
