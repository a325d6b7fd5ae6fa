/* Turns a sweep's settings into commands, and checks that the program follows them. */
#include "compare/comparison.h"
#include "compare/sweep.h"

#define ENOUGH 0.02

static const char *const thread_variables[] = {"OPENCV_FOR_THREADS_NUM", "OMP_NUM_THREADS",
                                               "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "BLIS_NUM_THREADS"};

static char *with_value(const char *word, const char *mark, const char *value) {
    struct buffer text = {0};
    for (const char *at; (at = strstr(word, mark)); word = at + strlen(mark)) {
        /* ${NAME} is the shell's. */
        bool is_shells = at > word && at[-1] == '$';
        buffer_bytes(&text, word, (size_t)(at - word));
        buffer_append(&text, is_shells ? mark : value);
    }
    buffer_append(&text, word);
    return buffer_release_text(&text);
}

static void make_contender(const struct sweep *sweep, const char *value, char **words,
                           struct contender *contender) {
    const char *name = sweep->variable ? sweep->variable : "threads";
    AUTO_FREE char *mark = format_text("{%s}", name);
    contender->label = format_text("%s=%s", name, value);
    for (; *words; words++)
        ARRAY_PUSH(contender->words, with_value(*words, mark, value));
    if (sweep->variable)
        ARRAY_PUSH(contender->assignments, copy_text(contender->label));
    for (size_t i = 0; !sweep->variable && i < COUNT_OF(thread_variables); i++)
        ARRAY_PUSH(contender->assignments, format_text("%s=%s", thread_variables[i], value));
}

static double doubt_of_sweep(const struct trials *trials, double risk) {
    const struct sweep *sweep = trials->context;
    double widest = 0;
    for (size_t i = 0; i < sweep->count; i++) {
        struct ratio ratio = compare_wall_times(&trials->series[sweep->base], &trials->series[i],
                                                trials->rounds, risk / (double)GREATER(sweep->count - 1, 1));
        if (i != sweep->base && !is_narrow(&ratio, ENOUGH))
            widest = GREATER(widest, (ratio.high - ratio.low) / 2 / ratio.value);
    }
    return widest;
}

/* One more than was asked for may be a thread that reads or writes, unless no setting makes any difference.
 */
static bool has_too_many(const struct sweep *sweep, const struct trials *trials, size_t index) {
    size_t asked = sweep->settings[index].threads, seen = series_working_threads(&trials->series[index]);
    bool responds = sweep->count == 1;
    for (size_t i = 0; i < sweep->count; i++)
        responds |= series_working_threads(&trials->series[i]) != seen;
    return seen > asked + responds;
}

/* TBB and many other pools heed no variable, but take their size from the CPUs that they may use. */
static void confine_if_ignored(struct trials *trials) {
    struct sweep *sweep = trials->context;
    for (size_t i = 0; i < sweep->count; i++)
        sweep->is_confined |=
            has_too_many(sweep, trials, i) && sweep->settings[i].threads < trials->series[i].cpu_count;
    for (size_t i = 0; sweep->is_confined && i < sweep->count; i++)
        trials->contenders[i].cpus = LESSER(sweep->settings[i].threads, trials->series[i].cpu_count);
}

void sweep_prepare(struct sweep *sweep, char **words, struct trials *trials) {
    trials->count = sweep->count;
    trials->contenders = NEW_ARRAY(struct contender, sweep->count);
    trials->series = NEW_ARRAY(struct series, sweep->count);
    trials->doubt = doubt_of_sweep;
    trials->after_warm_up = sweep->variable ? NULL : confine_if_ignored;
    trials->context = sweep;
    for (size_t i = 0; i < sweep->count; i++) {
        make_contender(sweep, sweep->settings[i].value, words, &trials->contenders[i]);
        sweep->base = sweep->settings[i].threads < sweep->settings[sweep->base].threads ? i : sweep->base;
    }
}

void judge_obedience(struct sweep *sweep, const struct trials *trials) {
    AUTO_BUFFER counts = {0};
    bool has_excess = false;
    for (size_t i = 0; i < sweep->count; i++) {
        struct setting *setting = &sweep->settings[i];
        setting->threads_seen = series_working_threads(&trials->series[i]);
        if (sweep->variable)
            continue;
        /* Brief jobs keep no more threads busy than there are CPUs. */
        size_t fewest = LESSER(setting->threads, trials->series[i].cpu_count);
        has_excess |= has_too_many(sweep, trials, i);
        setting->is_obeyed = !has_too_many(sweep, trials, i) && setting->threads_seen >= fewest;
        if (!setting->is_obeyed)
            buffer_format(&counts, "%s%zu worked at once where %zu %s asked for", counts.count ? ", " : "",
                          setting->threads_seen, setting->threads, setting->threads == 1 ? "was" : "were");
    }
    if (sweep->is_confined)
        add_remark(
            &sweep->warnings, "confined",
            "The program ignored the thread variables, as OpenCV does when it is built on TBB. So each "
            "setting was confined to that many CPUs, from which most pools take their size.");
    if (counts.count)
        add_remark(
            &sweep->warnings, "threads-ignored",
            "The program did not obey the thread count: %s. %s If it has an option for its threads, write "
            "{threads} in its arguments.",
            buffer_text(&counts),
            has_excess ? "It sets its own." : "It sets its own, or has little parallel work.");
}
