/* A kept capture, with parts of it changed, for what this machine cannot be made to do. */
#include "unit.h"

#include "analysis/analysis.h"
#include "base/text.h"
#include "profile/ranking.h"
#include "report/json/json_report.h"
#include "report/page/profile_page.h"
#include "report/text/annotation.h"
#include "report/text/text_report.h"

struct run {
    struct capture capture;
    struct profile profile;
};

static void load(struct run *run) {
    struct error error;
    assert_true(capture_load(CAPTURES "/version-1-causes.whyslow", CAPTURE_USUAL, &run->capture, &error));
}

static void build(struct run *run) {
    struct error error;
    assert_true(profile_build(&run->capture, WHOLE_RUN, &run->profile, &error));
}

static void run_deinit(struct run *run) {
    profile_deinit(&run->profile);
    capture_deinit(&run->capture);
}

static const struct profile_finding *finding_of(const struct profile *profile, enum cause cause) {
    ARRAY_EACH (finding, profile->findings)
        if (finding->cause == cause)
            return finding;
    return NULL;
}

static bool finds_stride(uint64_t private_bytes, bool keeps_replays) {
    struct run run;
    load(&run);
    run.capture.machine.cache_bytes[1] = private_bytes;
    run.capture.machine.cache_bytes[2] = GREATER(private_bytes, run.capture.machine.cache_bytes[2]);
    run.capture.replays.count = keeps_replays ? run.capture.replays.count : 0;
    build(&run);
    analyze(&run.capture, &run.profile);
    bool is_found = finding_of(&run.profile, CAUSE_STRIDED_ACCESS);
    assert_true(finding_of(&run.profile, CAUSE_SLEEP));
    run_deinit(&run);
    return is_found;
}

TEST(a_stride_needs_replays_and_more_data_than_the_caches_hold) {
    assert_true(finds_stride(1 << 20, true));
    assert_true(!finds_stride(1 << 20, false));
    assert_true(!finds_stride(256 << 20, true));
}

TEST(hardware_events_add_evidence) {
    struct run run;
    load(&run);
    build(&run);
    const struct profile_event events[] = {{"cycles", 8e8}, {"instructions", 2e8}, {"cache-misses", 5e6}};
    for (size_t i = 0; i < COUNT_OF(events); i++) {
        struct profile_event event = events[i];
        event.functions = NEW_ARRAY(struct event_cost, run.profile.functions.count);
        for (size_t id = 0; id < run.profile.functions.count; id++)
            event.functions[id].self = strcmp(run.profile.functions.items[id].name, "bump") ? 0 : event.count;
        ARRAY_PUSH(run.profile.events, event);
    }
    analyze(&run.capture, &run.profile);
    const char *explanation = finding_of(&run.profile, CAUSE_STRIDED_ACCESS)->explanation;
    assert_true(strstr(explanation, "0.25 instructions a cycle") &&
                strstr(explanation, "5.0 M cache-misses"));
    run_deinit(&run);
}

static bool warns_of_frequency(double later_khz) {
    struct run run;
    load(&run);
    build(&run);
    ARRAY_EACH (moment, run.profile.timeline) {
        moment->cpu_s = moment->length_s;
        moment->gauges[COUNTER_CPU_KHZ] = moment == run.profile.timeline.items ? 3e6 : later_khz;
    }
    analyze(&run.capture, &run.profile);
    bool is_warned = false;
    ARRAY_EACH (warning, run.profile.warnings)
        is_warned |= !strcmp(warning->kind, "frequency") && strstr(warning->message, "1.2 to 3.0 GHz");
    run_deinit(&run);
    return is_warned;
}

TEST(a_cpu_that_slows_down_is_warned_of) {
    assert_true(warns_of_frequency(1.2e6));
    assert_true(!warns_of_frequency(2.9e6));
}

static void scramble(const void *bytes, size_t size, uint64_t *seed) {
    for (size_t times = size ? random_below(seed, 4) : 0; times; times--)
        memset((uint8_t *)bytes + random_below(seed, size),
               random_below(seed, 2) ? 0xff : (int)random_below(seed, 256), 1);
}

static void scramble_capture(struct capture *capture, uint64_t *seed) {
    scramble(&capture->machine, sizeof capture->machine, seed);
    ARRAY_EACH (replay, capture->replays) {
        scramble(replay, offsetof(struct replay_record, accesses), seed);
        scramble(replay->accesses.bytes, replay->accesses.size, seed);
        scramble(replay->runs.bytes, replay->runs.size, seed);
    }
    ARRAY_EACH (module, capture->modules) {
        ARRAY_EACH (listing, module->names.listings)
            scramble(listing->bytes, listing->size, seed);
        ARRAY_EACH (studied, module->names.studied)
            if (!random_below(seed, 4))
                scramble(&studied->culprit,
                         offsetof(struct studied_address, work) - offsetof(struct studied_address, culprit),
                         seed);
    }
}

TEST(nonsense_in_replays_and_code_weakens_only_their_findings) {
    for (uint64_t round = 1; round <= 150; round++) {
        struct run run;
        uint64_t seed = round;
        load(&run);
        scramble_capture(&run.capture, &seed);
        build(&run);
        analyze(&run.capture, &run.profile);
        assert_true(finding_of(&run.profile, CAUSE_SLEEP));
        ARRAY_EACH (finding, run.profile.findings)
            assert_true(finding->share > 0 && finding->share <= 1 && *finding->advice);
        AUTO_SCREEN screen = {.width = 40 + round, .height = 24};
        struct error error;
        assert_true(text_report(&run.profile, &(struct text_request){.filter = WHOLE_RUN}, &screen, &error));
        json_report(&run.profile, &screen.text);
        AUTO_RANKING hottest = rank_functions(&run.profile, BY_SELF);
        struct annotation annotation;
        struct code_evidence evidence;
        code_evidence_init(&run.capture, &run.profile, &evidence);
        annotation_init(&evidence, hottest.items[round % 3].id, &annotation);
        code_evidence_deinit(&evidence);
        print_annotation(&run.profile, &annotation, round % 2, &screen);
        annotation_deinit(&annotation);
        struct search_paths paths = {0};
        if (!(round % 8))
            profile_page(&run.capture, &run.profile,
                         &(struct page_request){.filter = WHOLE_RUN, .paths = &paths}, &screen.text);
        run_deinit(&run);
    }
}

RUN_TESTS(CASE(a_stride_needs_replays_and_more_data_than_the_caches_hold), CASE(hardware_events_add_evidence),
          CASE(a_cpu_that_slows_down_is_warned_of),
          CASE(nonsense_in_replays_and_code_weakens_only_their_findings))
