/* Random runs go through the capture format into a profile, whose times are held against a plain count. */
#include "unit.h"

#include "base/clock.h"
#include "base/file.h"
#include "capture/capture.h"
#include "capture/writer.h"
#include "profile/call_tree.h"
#include "report/json/json_report.h"
#include "report/text/text_report.h"

#include <math.h>
#include <unistd.h>

enum { FUNCTIONS = 6, SAMPLES = 300, LANES = 3, UNKNOWN_RECORD = 999 };

struct made_run {
    struct buffer file;
    int self[FUNCTIONS], total[FUNCTIONS];
    bool samples_kernel;
};

static void write_names(struct capture_writer *writer) {
    struct module_names names = {.module = 1, .level = NAMES_LINES};
    for (uint32_t i = 0; i < FUNCTIONS; i++) {
        uint32_t function = names_add_function(&names, (char[]){(char)('a' + i), 0}, NULL, 0);
        struct place place = {function, strings_intern(&names.strings, "made.c"), i + 1};
        ARRAY_PUSH(names.addresses, (struct named_address){i, names_add_place(&names, place)});
    }
    AUTO_BUFFER body = {0};
    names_encode(&names, &body);
    chunk_writer_add(&writer->chunks, RECORD_NAMES, buffer_span(&body));
    module_names_deinit(&names);
}

static void write_random_sample(struct capture_writer *writer, uint64_t *seed, uint32_t number,
                                struct made_run *run) {
    uint32_t stack = 0, function = 0, on_stack = 0;
    for (uint64_t depth = 1 + random_below(seed, 9); depth; depth--) {
        function = (uint32_t)random_below(seed, FUNCTIONS);
        on_stack |= 1U << function;
        stack = capture_write_stack(writer, (struct stack_node){stack, function + 1});
    }
    bool is_kernel = run->samples_kernel && !random_below(seed, 5);
    run->self[function] += !is_kernel;
    for (int i = 0; i < FUNCTIONS; i++)
        run->total[i] += (int)(on_stack >> i & 1);
    capture_write_sample(writer, &(struct sample){.time_ns = number * MILLISECOND,
                                                  .weight = MILLISECOND,
                                                  .lane = 1 + number % LANES,
                                                  .stack = stack,
                                                  .state = is_kernel ? STATE_KERNEL : STATE_USER,
                                                  .end = END_THREAD_ENTRY,
                                                  .weight_kind = WEIGHT_CPU_NS});
}

/* The first thread has `unsampled_ns` more CPU time than its samples show. */
static struct made_run make_run(uint64_t seed, uint64_t flags, uint64_t unsampled_ns) {
    struct made_run run = {.samples_kernel = flags & RUN_SAMPLES_KERNEL};
    AUTO_CLOSE int fd = memory_file((struct span){0});
    struct capture_writer writer;
    capture_writer_init(fd, &writer);
    capture_write(&writer, RECORD_RUN,
                  &(struct run_record){.engine = "made",
                                       .period_ns = MILLISECOND,
                                       .flags = flags | RUN_SAMPLES_EVENLY | RUN_TELLS_KERNEL});
    capture_write(&writer, RECORD_MODULE, &(struct module_record){1, MODULE_FILE, .path = "/made"});
    chunk_writer_add(&writer.chunks, UNKNOWN_RECORD, BYTES("from a later version"));
    for (uint64_t lane = 1; lane <= LANES; lane++)
        capture_write(&writer, RECORD_LANE, &(struct lane_record){lane, LANE_THREAD, 1, lane, 0, "lane"});
    for (uint64_t address = 0; address < FUNCTIONS; address++)
        capture_write_frame(&writer, (struct frame){address, 1, FRAME_EXACT});
    for (uint32_t number = 0; number < SAMPLES; number++) {
        write_random_sample(&writer, &seed, number, &run);
        if (number % 50 == 0)
            capture_flush(&writer);
    }
    for (uint64_t lane = 1; lane <= LANES; lane++)
        capture_write(
            &writer, RECORD_LANE_END,
            &(struct lane_end_record){lane, SECOND,
                                      SAMPLES / LANES * MILLISECOND + (lane == 1 ? unsampled_ns : 0), 0, 1});
    capture_write(&writer, RECORD_RUN_END, &(struct run_end_record){.time_ns = SECOND});
    write_names(&writer);
    capture_close(&writer);
    capture_writer_deinit(&writer);
    lseek(fd, 0, SEEK_SET);
    assert_true(read_all(fd, SIZE_MAX, &run.file));
    return run;
}

/* False if it is refused. */
static bool open_profile(struct span file, struct profile *profile) {
    AUTO_CLOSE int fd = memory_file(file);
    lseek(fd, 0, SEEK_SET);
    struct capture capture;
    struct error error;
    *profile = (struct profile){0};
    if (!capture_read(fd, CAPTURE_USUAL, &capture, &error))
        return false;
    assert_true(profile_build(&capture, WHOLE_RUN, profile, &error));
    capture_deinit(&capture);
    if (!profile_validate(profile, &error))
        fail_msg("%s", error.message);
    return true;
}

static uint32_t function_named(const struct profile *profile, const char *name) {
    AUTO_RANKING found = find_functions(profile, name);
    assert_int_equal(found.count, 1);
    return found.items[0].id;
}

static long milliseconds(double seconds) {
    return lround(seconds * 1000);
}

TEST(times_match_a_plain_count) {
    for (uint64_t seed = 0; seed < 30; seed++) {
        struct made_run run = make_run(seed, RUN_SAMPLES_KERNEL, 0);
        struct profile profile;
        assert_true(open_profile(buffer_span(&run.file), &profile));
        assert_true(profile.run.is_finished);
        for (int i = 0; i < FUNCTIONS; i++) {
            uint32_t id = function_named(&profile, (char[]){(char)('a' + i), 0});
            AUTO_CALL_TREE callers = tree_of_callers(&profile, id);
            AUTO_CALL_TREE callees = tree_of_callees(&profile, id);
            assert_int_equal(milliseconds(profile.functions.items[id].cost.self_s), run.self[i]);
            assert_int_equal(milliseconds(profile.functions.items[id].cost.total_s), run.total[i]);
            assert_int_equal(milliseconds(callers.items[0].cost.total_s), run.total[i]);
            assert_int_equal(milliseconds(callees.items[0].cost.total_s), run.total[i]);
        }
        profile_deinit(&profile);
        buffer_deinit(&run.file);
    }
}

TEST(time_without_samples_is_a_row_and_is_not_spread) {
    struct made_run run = make_run(1, 0, 200 * MILLISECOND);
    struct profile profile;
    assert_true(open_profile(buffer_span(&run.file), &profile));
    const struct profile_function *functions = profile.functions.items;
    assert_int_equal(milliseconds(profile.run.cpu_s), SAMPLES + 200);
    assert_int_equal(milliseconds(functions[function_named(&profile, "[kernel, not sampled]")].cost.self_s),
                     200);
    assert_int_equal(milliseconds(functions[function_named(&profile, "a")].cost.total_s), run.total[0]);
    assert_float_equal(profile.run.complete_stacks, 0.6, 1e-6);
    profile_deinit(&profile);
    buffer_deinit(&run.file);
}

TEST(the_error_covers_the_truth_19_times_in_20) {
    struct profile profile = {.run.samples = 400};
    uint64_t seed = 6;
    for (uint64_t percent = 1; percent < 100; percent += 14) {
        int covered = 0;
        for (int trial = 0; trial < 1000; trial++) {
            uint64_t hits = 0;
            for (uint64_t sample = 0; sample < profile.run.samples; sample++)
                hits += random_below(&seed, 100) < percent;
            covered +=
                fabs((double)hits - (double)(4 * percent)) <= profile_error_s(&profile, (double)hits, hits);
        }
        assert_in_range(covered, 935, 995);
    }
}

TEST(every_cut_and_every_flip_is_noticed) {
    struct made_run run = make_run(2, RUN_SAMPLES_KERNEL, 0);
    for (size_t at = 0; at < run.file.count; at += 1 + at / 400) {
        for (int flips = 0; flips < 2; flips++) {
            uint8_t bit = (uint8_t)(flips << at % 8);
            run.file.items[at] ^= bit;
            struct profile profile;
            if (open_profile(span_part(buffer_span(&run.file), 0, flips ? run.file.count : at), &profile))
                assert_true(profile.warnings.count && profile.warnings.items[0].is_about_damage);
            profile_deinit(&profile);
            run.file.items[at] ^= bit;
        }
    }
    buffer_deinit(&run.file);
}

struct scrambler {
    struct chunk_writer writer;
    uint64_t seed;
};

static void copy_scrambled(void *context, uint64_t kind, struct span body) {
    struct scrambler *scrambler = context;
    AUTO_FREE uint8_t *bytes = copy_bytes(body.bytes, body.size);
    while (body.size && !random_below(&scrambler->seed, 4))
        bytes[random_below(&scrambler->seed, body.size)] = (uint8_t)random_next(&scrambler->seed);
    chunk_writer_add(&scrambler->writer, kind, (struct span){bytes, body.size});
}

/* Checksums do not guard against a faulty writer. */
TEST(nonsense_with_right_checksums_gives_a_sound_profile) {
    struct made_run run = make_run(3, RUN_SAMPLES_KERNEL, 0);
    for (uint64_t seed = 0; seed < 1000; seed++) {
        AUTO_CLOSE int fd = memory_file((struct span){0});
        struct scrambler scrambler = {.seed = seed};
        chunk_writer_init(fd, &scrambler.writer);
        struct chunk_reader reader = {copy_scrambled, &scrambler};
        struct error error;
        assert_true(chunk_reader_feed(&reader, buffer_span(&run.file), &error));
        chunk_writer_flush(&scrambler.writer);
        struct span file = map_file(fd);
        struct profile profile;
        AUTO_SCREEN screen = {80, 24};
        assert_true(open_profile(file, &profile));
        assert_true(text_report(&profile, &(struct text_request){.sections = seed % 32, .filter = WHOLE_RUN},
                                &screen, &error));
        json_report(&profile, &screen.text);
        profile_deinit(&profile);
        unmap_file(&file);
        chunk_reader_deinit(&reader);
        chunk_writer_deinit(&scrambler.writer);
    }
    buffer_deinit(&run.file);
}

RUN_TESTS(CASE(times_match_a_plain_count), CASE(time_without_samples_is_a_row_and_is_not_spread),
          CASE(the_error_covers_the_truth_19_times_in_20), CASE(every_cut_and_every_flip_is_noticed),
          CASE(nonsense_with_right_checksums_gives_a_sound_profile))
