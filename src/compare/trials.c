#include "compare/trials.h"

#include "base/clock.h"
#include "base/progress.h"
#include "base/random.h"
#include "compare/ratio.h"
#include "compare/runner.h"

#include <unistd.h>

void words_deinit(struct words *words) {
    for (size_t i = 0; i < words->count; i++)
        free(words->items[i]);
    ARRAY_FREE(*words);
}

void contender_deinit(struct contender *contender) {
    free(contender->label);
    words_deinit(&contender->words);
    words_deinit(&contender->assignments);
}

struct course {
    struct trials *trials;
    struct runner runner;
    struct progress progress;
    uint64_t random, deadline_ns;
    double doubt;
};

/* It shows how wide the answer is, but not the answer: whoever stops at one that they like is misled. */
static void show_progress(struct course *course, const struct contender *contender, bool is_warm_up) {
    const struct trials *trials = course->trials;
    AUTO_BUFFER text = {0};
    if (is_warm_up)
        buffer_append(&text, "warming up");
    else
        buffer_format(&text, "round %zu", trials->rounds + 1);
    if (trials->options->rounds && !is_warm_up)
        buffer_format(&text, " of %zu", trials->options->rounds);
    else if (!is_warm_up && now_ns() < course->deadline_ns)
        buffer_format(&text, ", at most %.0f s more",
                      ceil(ns_seconds(elapsed_ns(now_ns(), course->deadline_ns))));
    if (course->doubt > 0 && course->doubt < 1)
        buffer_format(&text, ", ±%.1f%% so far", 100 * course->doubt);
    course->progress.next_ns = course->progress.next_ns == NEVER ? NEVER : 0;
    progress_update(&course->progress, "%s: %s", buffer_text(&text), contender->label);
}

static bool run_round(struct course *course, bool is_warm_up, struct error *error) {
    struct trials *trials = course->trials;
    AUTO_FREE size_t *order = NEW_ARRAY(size_t, trials->count);
    for (size_t i = 0; i < trials->count; i++) {
        size_t other = is_warm_up ? i : random_below(&course->random, i + 1);
        order[i] = order[other];
        order[other] = i;
    }
    for (size_t i = 0; i < trials->count; i++) {
        const struct contender *contender = &trials->contenders[order[i]];
        show_progress(course, contender, is_warm_up);
        if (!runner_record(&course->runner, contender, &trials->series[order[i]], &trials->error_output,
                           error))
            return false;
    }
    return true;
}

static bool warm_up(struct course *course, struct error *error) {
    struct trials *trials = course->trials;
    if (trials->options->skips_warm_up)
        return true;
    if (!run_round(course, true, error))
        return false;
    if (trials->after_warm_up)
        trials->after_warm_up(trials);
    for (size_t i = 0; i < trials->count; i++)
        series_deinit(&trials->series[i]);
    return true;
}

static enum trials_end reason_to_end(struct course *course, uint64_t round_ns) {
    struct trials *trials = course->trials;
    size_t wanted = trials->options->rounds;
    double risk = wanted ? 0 : early_risk(trials->rounds);
    course->doubt = trials->rounds >= FEWEST_ROUNDS ? trials->doubt(trials, FINAL_RISK) : 0;
    if (risk > 0 && trials->doubt(trials, risk) == 0) {
        trials->risk = risk;
        return TRIALS_NARROW;
    }
    if (trials->rounds == (wanted ? wanted : MOST_ROUNDS))
        return TRIALS_COUNT;
    return !wanted && trials->rounds >= FEWEST_ROUNDS && now_ns() + round_ns > course->deadline_ns
               ? TRIALS_BUDGET
               : TRIALS_NONE;
}

static bool run_rounds(struct course *course, struct error *error) {
    struct trials *trials = course->trials;
    for (uint64_t start_ns = now_ns(); !trials->end;) {
        if (!run_round(course, false, error))
            return false;
        trials->rounds++;
        trials->end = reason_to_end(course, (now_ns() - start_ns) / trials->rounds);
    }
    return true;
}

bool trials_run(struct trials *trials, struct error *error) {
    double budget_s = trials->options->budget_s > 0 ? trials->options->budget_s : DEFAULT_BUDGET_S;
    struct course course = {trials, .progress = progress_start(),
                            .random = now_ns() ^ (uint64_t)getpid() << 32,
                            .deadline_ns = now_ns() + (uint64_t)(1e9 * budget_s)};
    trials->risk = FINAL_RISK;
    if (!runner_init(trials->options, &course.runner, error))
        return false;
    bool is_done = warm_up(&course, error) && run_rounds(&course, error);
    progress_end(&course.progress);
    if (!is_done && runner_was_interrupted()) {
        trials->end = TRIALS_INTERRUPTED;
        trials->error_output.count = 0;
        is_done = trials->rounds ||
                  FAIL(error, "interrupted before each had been measured once, so there is no result.");
    }
    runner_deinit(&course.runner);
    return is_done;
}

const char *trials_end_name(enum trials_end end) {
    static const char *const names[] = {"captures", "narrow", "budget", "count", "interrupted"};
    return names[end];
}

char *trials_words(size_t rounds, enum trials_end end) {
    static const char *const endings[] = {"", ", until the answer was narrow", ", until the time was up", "",
                                          ", until it was interrupted"};
    return format_text("%zu run%s of each in random order%s", rounds, rounds == 1 ? "" : "s", endings[end]);
}
