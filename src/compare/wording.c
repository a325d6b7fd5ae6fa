/* The words in which every view gives a comparison's answer. */
#include "compare/comparison.h"
#include "profile/terms.h"
#include "profile/waits.h"

#include <stdio.h>

struct figure compared_figure(const struct comparison *comparison, double seconds) {
    const struct ratio *whole = comparison_headline(comparison);
    return comparison->sides->unit ? count_figure(profile_count(seconds))
                                   : seconds_figure(seconds, LESSER(whole->before, whole->after));
}

static bool is_large(double ratio) {
    return ratio >= 2 || ratio <= 0.5;
}

static struct figure size_figure(double ratio, bool is_in_times) {
    struct figure figure = {"any amount"};
    double times = ratio > 1 ? ratio : 1 / ratio;
    if (times < 1e15 && is_in_times)
        snprintf(figure.text, sizeof figure.text, "%.*f", times < 10 ? 2 : 0, times);
    else if (times < 1e15)
        snprintf(figure.text, sizeof figure.text, "%.1f%%", 100 * fabs(ratio - 1));
    return figure;
}

struct figure change_figure(double ratio) {
    struct figure figure;
    bool is_in_times = is_large(ratio) && ratio > 1e-15 && ratio < 1e15;
    snprintf(figure.text, sizeof figure.text, "%.24s %s", size_figure(ratio, is_in_times).text,
             is_in_times ? (ratio > 1 ? "times as long" : "times as fast")
             : ratio > 1 ? "longer"
                         : "shorter");
    return figure;
}

char *comparison_answer(const struct comparison *comparison) {
    const struct ratio *ratio = comparison_headline(comparison);
    if (isnan(ratio->value))
        return copy_text("Unclear: neither side has any time.");
    static const char *const leads[] = {"Unclear", "The same", "Slower", "Faster"};
    AUTO_FREE char *times =
        format_text("%s: %s → %s%s%s", leads[ratio->change], compared_figure(comparison, ratio->before).text,
                    compared_figure(comparison, ratio->after).text, ratio == &comparison->cpu ? " " : "",
                    ratio == &comparison->wall ? ""
                    : comparison->sides->unit  ? comparison->sides->unit
                                               : "of CPU time");
    if (ratio->low == 0 && isinf(ratio->high))
        return format_text("%s. Nothing follows from that.", times);
    if (!is_changed(ratio))
        return format_text("%s. It is between %s and %s.", times, change_figure(ratio->low).text,
                           change_figure(ratio->high).text);
    bool is_slower = ratio->change == CHANGE_SLOWER;
    return format_text("%s, %s (%s to %s).", times, change_figure(ratio->value).text,
                       size_figure(is_slower ? ratio->low : ratio->high, is_large(ratio->value)).text,
                       size_figure(is_slower ? ratio->high : ratio->low, is_large(ratio->value)).text);
}

char *comparison_method(const struct comparison *comparison) {
    if (comparison->sides[BEFORE].is_exact && comparison->sides[AFTER].is_exact)
        return copy_text("These are exact counts.");
    AUTO_FREE char *runs = comparison->end == TRIALS_NONE ? copy_text("One run of each")
                                                          : trials_words(comparison->rounds, comparison->end);
    return format_text("%s. The intervals hold at 95%% for all rows together.", runs);
}

const char *part_name(size_t part) {
    return part == PART_OTHER_THREADS ? "other-threads" : state_name((enum thread_state)part);
}

const char *part_words(size_t part) {
    return part == PART_OTHER_THREADS ? "other threads' CPU time"
                                      : thread_state_words((enum thread_state)part);
}
