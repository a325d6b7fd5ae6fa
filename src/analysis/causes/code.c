/* Code that is slower than what it computes: by how it was built, by its arithmetic, or only at first. */
#include "analysis/causes/causes.h"
#include "base/text.h"

static double extra_s(const struct profile_stage *stage) {
    const struct group_of_calls *first = &stage->times.groups[GROUP_WARM_UP],
                                *usual = &stage->times.groups[GROUP_USUAL];
    return first->calls && usual->calls && stage->is_shown
               ? first->wall_s - (double)first->calls * usual->wall_s / (double)usual->calls
               : 0;
}

/* A machine's own speed can drift by half. */
static bool is_more_than_drift(const struct profile_stage *stage) {
    const struct group_of_calls *first = &stage->times.groups[GROUP_WARM_UP];
    ARRAY_EACH (difference, first->differences)
        if (difference->is_only_then)
            return true;
    return extra_s(stage) > 0.5 * first->wall_s;
}

/* A stage is slow at first whenever one inside it is. The innermost is the one to name. */
static uint32_t warming_stage(const struct profile *profile, uint32_t context) {
    uint32_t stage = 0;
    EACH_LINK (link, profile, context)
        if (link->group == GROUP_WARM_UP && is_more_than_drift(&profile->stages.items[link->stage]) &&
            extra_s(&profile->stages.items[link->stage]) > 1.5 * extra_s(&profile->stages.items[stage]))
            stage = link->stage;
    return stage;
}

void charge_warm_up(struct inquiry *inquiry) {
    const struct profile *profile = inquiry->profile;
    EACH_SAMPLE (sample, clue, inquiry) {
        uint32_t id = clue->wall_s > 0 ? warming_stage(profile, sample->context) : 0;
        if (!id)
            continue;
        const struct profile_stage *stage = &profile->stages.items[id];
        double wall_s = clue->wall_s * extra_s(stage) / stage->times.groups[GROUP_WARM_UP].wall_s;
        add_charge(inquiry, sample, CAUSE_WARM_UP, id, wall_s, wall_s * cause_kinds[CAUSE_WARM_UP].saving);
    }
}

void describe_warm_up(struct wording *wording) {
    const struct profile *profile = wording->inquiry->profile;
    const struct profile_stage *stage =
        &profile->stages.items[wording->finding->stage = warming_stage(profile, wording->sample->context)];
    const struct group_of_calls *first = &stage->times.groups[GROUP_WARM_UP];
    double each_s = first->wall_s / (double)first->calls;
    buffer_format(&wording->headline, "%s is slow at first", stage->name);
    if (first->calls == 1)
        buffer_format(&wording->explanation, "Its first call took %s", duration_figure(each_s).text);
    else
        buffer_format(&wording->explanation, "Its first %s calls took %s each", grouped(first->calls).text,
                      duration_figure(each_s).text);
    buffer_format(&wording->explanation, ", chiefly in %s, and later ones %s.", wording->subject,
                  duration_figure(stage->times.median_s).text);
    add_evidence(wording, "warmup_calls", (double)first->calls);
    add_evidence(wording, "warmup_call_s", each_s);
    add_evidence(wording, "median_s", stage->times.median_s);
    buffer_append(&wording->advice, "save what the first call works out, or make that call at start-up on "
                                    "another thread. In a benchmark, leave it out.");
}

static const char *module_of(const struct wording *wording) {
    return module_at(wording->inquiry->profile, wording->finding->node)->name;
}

void describe_unoptimized_build(struct wording *wording) {
    buffer_format(&wording->headline, "%s was built without optimization", module_of(wording));
    buffer_format(&wording->explanation, "%s keeps every variable in memory, as code does without -O.",
                  wording->subject);
    buffer_format(&wording->advice, "%s, and profile again before changing anything else.",
                  profile_is_of_windows(wording->inquiry->profile)
                      ? "build Release in place of Debug (/O2 /Zi, or under MinGW -O2 -g)"
                      : "build with -O2 -g (in CMake, -DCMAKE_BUILD_TYPE=RelWithDebInfo)");
}

void describe_instrumentation(struct wording *wording) {
    unsigned flags = wording->spot->studied ? wording->spot->studied->flags : 0;
    const struct profile *profile = wording->inquiry->profile;
    const struct stack_errand *errand = &wording->inquiry->errands[wording->sample->node];
    bool is_hook = errand->errand == ERRAND_CHECK &&
                   profile->functions.items[errand->first].kind == FUNCTION_KIND_INSTRUMENTATION;
    bool is_coverage = !is_hook && flags & STUDIED_COUNTS_COVERAGE && !(flags & STUDIED_SANITIZED);
    buffer_format(&wording->headline,
                  is_hook       ? "Counting and timing calls slows %s down"
                  : is_coverage ? "%s was built to count coverage"
                                : "%s was built with a sanitizer",
                  is_hook ? wording->subject : module_of(wording));
    buffer_format(&wording->explanation,
                  is_hook ? "%s of CPU time goes to the hooks that run on each call."
                          : "%s of CPU time is in code that has checks or counters all through it, whose own "
                            "part cannot be told from the work.",
                  duration_figure(wording->suspicion->cpu_s).text);
    buffer_append(&wording->advice,
                  is_hook ? "build without -pg and -finstrument-functions, and mark or time only stages that "
                            "take a microsecond or more."
                  : is_coverage ? "build without --coverage and -fprofile-generate, and profile again."
                                : "build without -fsanitize, and profile again.");
}

void describe_slow_arithmetic(struct wording *wording) {
    bool is_call = wording->inquiry->errands[wording->sample->node].errand == ERRAND_MATH;
    const char *callee =
        *wording->errand ? wording->errand + strspn(wording->errand, "_") : "the math library";
    buffer_format(&wording->headline, "%s waits for slow arithmetic", wording->subject);
    buffer_format(
        &wording->explanation, "%s of CPU time goes to %.*s.",
        duration_figure(wording->suspicion->cpu_s).text, is_call ? (int)strcspn(callee, "@") : 100,
        is_call ? callee
                : "divisions, remainders or square roots, each of which takes as long as 10 to 40 additions");
    buffer_append(&wording->advice,
                  wording->is_in_library ? "call it on fewer values, or in single precision; for 8-bit data, "
                                           "look the results up in a table (cv::LUT)."
                  : is_call ? "compute it once outside the loop, or once for each possible input in a table; "
                              "write small powers as products, and use float if it will do."
                            : "multiply by a reciprocal that is computed once, make the divisor a constant "
                              "or a power of two, wrap an index by comparing, or compare squares.");
}
