/* A simulated thread is looked at from time to time, and its ledger is held against what it really did. */
#include "unit.h"

#include "base/clock.h"
#include "base/file.h"
#include "capture/capture.h"
#include "profile/profile.h"
#include "record/ledger/account.h"
#include "record/perf/thinning.h"

#include <unistd.h>

struct simulation {
    struct capture_writer writer;
    struct account account;
    struct scheduler_counts counts;
    uint64_t seed, now_ns, next_look_ns;
    double true_s[STATE_COUNT];
};

static void start(struct simulation *simulation, uint64_t seed) {
    *simulation = (struct simulation){.account = {.lane = 1}, .seed = seed};
    capture_writer_init(memory_file((struct span){0}), &simulation->writer);
    capture_write(&simulation->writer, RECORD_RUN,
                  &(struct run_record){.engine = "made", .period_ns = MILLISECOND});
    capture_write(&simulation->writer, RECORD_LANE, &(struct lane_record){1, LANE_THREAD, 1, 1, 0, "made"});
}

static void spend(struct simulation *simulation, enum thread_state state, uint64_t length_ns) {
    struct account *account = &simulation->account;
    for (bool is_first = true; simulation->next_look_ns < simulation->now_ns + length_ns; is_first = false) {
        /* As in the kernel, a running thread's counts lag behind. */
        if (state < STATE_BLOCKED)
            account_saw_running(account, &simulation->writer, simulation->next_look_ns, simulation->counts);
        else if (is_first)
            account_saw_waiting(account, &simulation->writer, simulation->next_look_ns, simulation->counts,
                                (struct sample){.state = (uint8_t)state});
        else
            account_saw_no_change(account, simulation->next_look_ns);
        simulation->next_look_ns += MILLISECOND + random_below(&simulation->seed, 2 * MILLISECOND);
    }
    simulation->now_ns += length_ns;
    simulation->true_s[state] += ns_seconds(length_ns);
    simulation->counts.cpu_ns += state == STATE_USER ? length_ns : 0;
    simulation->counts.runnable_ns += state == STATE_RUNNABLE ? length_ns : 0;
    simulation->counts.timeslices += state == STATE_RUNNABLE;
}

static void finish(struct simulation *simulation, struct profile *profile) {
    struct capture_writer *writer = &simulation->writer;
    account_close(&simulation->account, writer, simulation->now_ns, simulation->counts, true);
    capture_write(writer, RECORD_LANE_END, &(struct lane_end_record){1, simulation->now_ns});
    capture_write(writer, RECORD_RUN_END, &(struct run_end_record){simulation->now_ns});
    capture_close(writer);
    AUTO_CLOSE int fd = writer->chunks.fd;
    capture_writer_deinit(writer);
    struct capture capture;
    struct error error;
    lseek(fd, 0, SEEK_SET);
    assert_true(capture_read(fd, CAPTURE_USUAL, &capture, &error));
    assert_true(profile_build(&capture, WHOLE_RUN, profile, &error));
    assert_true(profile_validate(profile, &error));
    capture_deinit(&capture);
}

TEST(totals_are_exact_and_waits_of_any_length_get_their_share) {
    for (uint64_t usual_ns = 100 * MICROSECOND, seed = 1; usual_ns <= SECOND; usual_ns *= 10, seed++) {
        struct simulation simulation;
        start(&simulation, seed);
        while (simulation.now_ns < 20 * SECOND) {
            bool sleeps = random_below(&seed, 2);
            spend(&simulation, STATE_RUNNABLE, 1 + random_below(&seed, usual_ns / 10));
            spend(&simulation, STATE_USER, 1 + random_below(&seed, usual_ns));
            spend(&simulation, sleeps ? STATE_SLEEP : STATE_LOCK,
                  1 + random_below(&seed, sleeps ? usual_ns : 3 * usual_ns));
        }
        struct profile profile;
        finish(&simulation, &profile);
        const struct profile_thread *thread = profile.threads.items;
        const double *truth = simulation.true_s;
        assert_float_equal(thread->cpu_s, truth[STATE_USER], 1e-4);
        assert_float_equal(thread->runnable_s, truth[STATE_RUNNABLE], 1e-4);
        assert_float_equal(thread->blocked_s, (truth[STATE_SLEEP] + truth[STATE_LOCK]), 1e-4);
        assert_float_equal(thread->state_s[STATE_SLEEP], truth[STATE_SLEEP], (0.015 * thread->wall_s));
        assert_float_equal(thread->state_s[STATE_LOCK], truth[STATE_LOCK], (0.015 * thread->wall_s));
        profile_deinit(&profile);
    }
}

TEST(blocked_time_that_no_look_explains_goes_to_no_wait) {
    struct simulation simulation;
    start(&simulation, 1);
    spend(&simulation, STATE_SLEEP, 100 * MILLISECOND);
    spend(&simulation, STATE_USER, 100 * MILLISECOND);
    simulation.now_ns += SECOND;
    simulation.next_look_ns += SECOND;
    spend(&simulation, STATE_USER, 100 * MILLISECOND);
    spend(&simulation, STATE_LOCK, 100 * MILLISECOND);
    struct profile profile;
    finish(&simulation, &profile);
    assert_float_equal(profile.threads.items->state_s[STATE_BLOCKED], 1, 0.01);
    assert_float_equal(profile.threads.items->state_s[STATE_LOCK], 0.1, 0.005);
    profile_deinit(&profile);
}

TEST(thinning_samples_a_tenth_of_the_time_and_only_while_threads_switch_often) {
    struct thinning thinning = {.is_allowed = true};
    uint64_t switches = 0, sampled[3] = {0};
    for (uint64_t now = 0; now < 30 * SECOND; now += 100 * MICROSECOND) {
        size_t phase = now / (10 * SECOND);
        switches += phase == 1 ? 20 : now % MILLISECOND == 0;
        thinning_update(&thinning, now, switches, now);
        sampled[phase] += thinning.is_resting ? 0 : thinning.is_active ? THINNING_FACTOR : 1;
        assert_true(phase || !thinning.is_active);
    }
    assert_false(thinning.is_active);
    assert_in_range(sampled[1], 95000, 105000);
}

TEST(instructions_per_cycle_needs_enough_of_both) {
    struct event_cost cycles[] = {{0}, {800}, {199}, {1}}, instructions[] = {{0}, {400}, {1590}, {10}};
    struct profile_event events[] = {{"cycles", 1000, false, cycles},
                                     {"instructions", 2000, false, instructions}};
    struct profile profile = {.events = {events, 2}};
    assert_float_equal(instructions_per_cycle(&profile, 0), 2, 1e-6);
    assert_float_equal(instructions_per_cycle(&profile, 1), 0.5, 1e-6);
    assert_float_equal(instructions_per_cycle(&profile, 3), 0, 1e-6);
}

RUN_TESTS(CASE(totals_are_exact_and_waits_of_any_length_get_their_share),
          CASE(blocked_time_that_no_look_explains_goes_to_no_wait),
          CASE(thinning_samples_a_tenth_of_the_time_and_only_while_threads_switch_often),
          CASE(instructions_per_cycle_needs_enough_of_both))
