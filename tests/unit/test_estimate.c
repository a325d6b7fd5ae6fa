/* A simulated thread is looked at as on Windows, with exact cycles and with Wine's coarse times. */
#include "unit.h"

#include "base/clock.h"
#include "base/file.h"
#include "capture/capture.h"
#include "profile/profile.h"
#include "record/ledger/estimate.h"

#include <unistd.h>

struct simulation {
    struct capture_writer writer;
    struct estimate estimate;
    uint64_t step_ns; /* of the count; 0 if it is exact */
    uint64_t seed, now_ns, next_look_ns, cpu_ns;
    double true_s[STATE_COUNT];
};

static void start(struct simulation *simulation, uint64_t step_ns) {
    *simulation = (struct simulation){.estimate.ledger.lane = 1, .step_ns = step_ns, .seed = 5};
    capture_writer_init(memory_file((struct span){0}), &simulation->writer);
    capture_write(&simulation->writer, RECORD_RUN,
                  &(struct run_record){.engine = "pause",
                                       .period_ns = MILLISECOND,
                                       .flags = RUN_ON_WINDOWS | RUN_SAMPLES_KERNEL});
    capture_write(&simulation->writer, RECORD_LANE, &(struct lane_record){1, LANE_THREAD, 1, 1, 0, "made"});
}

static struct cpu_count count_of(const struct simulation *simulation, uint64_t cpu_ns) {
    uint64_t step_ns = simulation->step_ns, least_ns = step_ns ? cpu_ns - cpu_ns % step_ns : cpu_ns + 1;
    return (struct cpu_count){least_ns, least_ns + 2 * step_ns};
}

/* It is in `truth`, and looks as if it were in `seeming`. */
static void spend(struct simulation *simulation, enum thread_state truth, enum thread_state seeming,
                  uint64_t usual_ns) {
    uint64_t length_ns = usual_ns / 2 + random_below(&simulation->seed, usual_ns);
    bool runs = truth <= STATE_KERNEL;
    while (simulation->next_look_ns < simulation->now_ns + length_ns) {
        uint64_t time_ns = simulation->next_look_ns;
        estimate_add(
            &simulation->estimate,
            (struct sight){{time_ns, .lane = 1, .state = (uint8_t)seeming}, seeming == STATE_TRANSFER},
            NEVER);
        if (estimate_is_due(&simulation->estimate))
            estimate_settle(
                &simulation->estimate, &simulation->writer,
                count_of(simulation, simulation->cpu_ns + (runs ? time_ns - simulation->now_ns : 0)));
        simulation->next_look_ns += MILLISECOND * 3 / 4 + random_below(&simulation->seed, MILLISECOND / 2);
    }
    simulation->now_ns += length_ns;
    simulation->cpu_ns += runs ? length_ns : 0;
    simulation->true_s[truth] += ns_seconds(length_ns);
}

static void assert_true_to_life(struct simulation *simulation) {
    struct capture_writer *writer = &simulation->writer;
    estimate_close(&simulation->estimate, writer, simulation->now_ns,
                   count_of(simulation, simulation->cpu_ns));
    estimate_deinit(&simulation->estimate);
    capture_write(writer, RECORD_LANE_END, &(struct lane_end_record){1, simulation->now_ns});
    capture_write(writer, RECORD_RUN_END, &(struct run_end_record){simulation->now_ns});
    capture_close(writer);
    AUTO_CLOSE int fd = writer->chunks.fd;
    capture_writer_deinit(writer);
    struct capture capture;
    struct profile profile;
    struct error error;
    lseek(fd, 0, SEEK_SET);
    assert_true(capture_read(fd, CAPTURE_USUAL, &capture, &error));
    assert_true(profile_build(&capture, WHOLE_RUN, &profile, &error));
    assert_true(profile_validate(&profile, &error));
    const struct profile_thread *thread = profile.threads.items;
    assert_float_equal(thread->cpu_s, ns_seconds(simulation->cpu_ns), (simulation->step_ns ? 0.025 : 0.001));
    for (int state = 0; state < STATE_COUNT; state++)
        assert_float_equal(thread->state_s[state], simulation->true_s[state], (0.025 * thread->wall_s));
    profile_deinit(&profile);
    capture_deinit(&capture);
}

#define EACH_SIMULATION(simulation, usual_ns)                                                                \
    for (uint64_t step_ns = 0; step_ns <= 10 * MILLISECOND; step_ns += 10 * MILLISECOND)                     \
        for (uint64_t usual_ns = 50 * MICROSECOND; usual_ns < SECOND && (start(&simulation, step_ns), true); \
             usual_ns *= 10)

TEST(bursts_of_any_length_and_the_wait_for_a_cpu) {
    struct simulation simulation;
    EACH_SIMULATION (simulation, usual_ns) {
        while (simulation.now_ns < 20 * SECOND) {
            spend(&simulation, STATE_USER, STATE_USER, usual_ns);
            if (simulation.now_ns > 10 * SECOND)
                spend(&simulation, STATE_RUNNABLE, STATE_USER, usual_ns);
            spend(&simulation, STATE_LOCK, STATE_LOCK, usual_ns);
        }
        assert_true_to_life(&simulation);
    }
}

TEST(the_count_tells_a_read_that_works_from_one_that_waits) {
    struct simulation simulation;
    EACH_SIMULATION (simulation, usual_ns) {
        while (simulation.now_ns < 20 * SECOND) {
            spend(&simulation, STATE_USER, STATE_USER, usual_ns);
            spend(&simulation, STATE_KERNEL, STATE_TRANSFER, usual_ns / 4);
            spend(&simulation, STATE_TRANSFER, STATE_TRANSFER, usual_ns);
        }
        assert_true_to_life(&simulation);
    }
}

TEST(a_sleep_that_returns_at_once_is_work) {
    struct simulation simulation;
    start(&simulation, 0);
    spend(&simulation, STATE_SLEEP, STATE_SLEEP, 3 * SECOND);
    spend(&simulation, STATE_KERNEL, STATE_SLEEP, 3 * SECOND);
    assert_true_to_life(&simulation);
}

RUN_TESTS(CASE(bursts_of_any_length_and_the_wait_for_a_cpu),
          CASE(the_count_tells_a_read_that_works_from_one_that_waits),
          CASE(a_sleep_that_returns_at_once_is_work))
