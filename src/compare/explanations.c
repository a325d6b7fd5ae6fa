/* What accounts for a difference, what only moved, and which findings came or went. */
#include "base/text.h"
#include "compare/comparison.h"

#define WORTH_TELLING 0.015 /* of the run */
#define LEAST_FINDING 0.1
enum { MOST_NAMED = 3 };

static double least_gain(const struct comparison *comparison) {
    const struct ratio *whole = comparison_headline(comparison);
    return WORTH_TELLING * LESSER(whole->before, whole->after);
}

static struct figure amount(const struct comparison *comparison, double gain) {
    return comparison->sides->unit ? compared_figure(comparison, fabs(gain)) : duration_figure(fabs(gain));
}

/* A change that is beyond doubt, in something with a name. */
struct shift {
    double gain;
    const struct compared *row; /* or else a part of the main thread's time */
    size_t part;
    bool is_function;
};

struct shifts {
    struct shift *items; /* the largest first */
    size_t count, capacity;
};

static int compare_shifts(const void *left, const void *right) {
    return ORDER(fabs(((const struct shift *)right)->gain), fabs(((const struct shift *)left)->gain));
}

static void add_shift(const struct comparison *comparison, const struct ratio *ratio, struct shift shift,
                      struct shifts *shifts) {
    shift.gain = ratio_gain(ratio);
    if (is_changed(ratio) && fabs(shift.gain) >= least_gain(comparison))
        ARRAY_PUSH(*shifts, shift);
}

/* A stage gives way to those within it, if they account for its change. */
static bool is_explained_within(const struct comparison *comparison, const struct compared *stage) {
    double gain = 0;
    ARRAY_EACH (row, comparison->stages)
        if (row->parent && !strcmp(row->parent, stage->name) && is_changed(&row->elapsed))
            gain += ratio_gain(&row->elapsed);
    return gain / ratio_gain(&stage->elapsed) > 0.7;
}

static bool is_told_by_parent(const struct comparison *comparison, const struct compared *stage) {
    ARRAY_EACH (row, comparison->stages)
        if (stage->parent && !strcmp(stage->parent, row->name))
            return !row->is_routine && is_changed(&row->elapsed) && !is_explained_within(comparison, row);
    return false;
}

static void find_stage_shifts(const struct comparison *comparison, struct shifts *shifts) {
    ARRAY_EACH (row, comparison->stages)
        if (!row->is_routine && is_changed(&row->elapsed) &&
            fabs(ratio_gain(&row->elapsed)) >= least_gain(comparison) &&
            !is_explained_within(comparison, row) && !is_told_by_parent(comparison, row))
            add_shift(comparison, &row->elapsed, (struct shift){.row = row}, shifts);
    ARRAY_SORT(*shifts, compare_shifts);
}

/* Waits for other threads only mirror those threads' work. */
static void find_shifts(const struct comparison *comparison, struct shifts *shifts) {
    ARRAY_EACH (row, comparison->functions)
        add_shift(comparison, &row->self, (struct shift){.row = row, .is_function = true}, shifts);
    bool has_helpers =
        comparison->parts[PART_OTHER_THREADS].before + comparison->parts[PART_OTHER_THREADS].after >
        0.1 * (comparison->cpu.before + comparison->cpu.after);
    for (size_t part = STATE_RUNNABLE; part < STATE_COUNT; part++)
        if (!has_helpers || !is_wait_for_thread((unsigned)part))
            add_shift(comparison, &comparison->parts[part], (struct shift){.part = part}, shifts);
    ARRAY_SORT(*shifts, compare_shifts);
}

/* A helper's change may be all one caller's doing: the smallest that has changed by about as much. */
static const struct compared *responsible_caller(const struct comparison *comparison,
                                                 const struct shift *shift) {
    enum side side = shift->gain > 0 ? AFTER : BEFORE;
    const struct series *series = &comparison->sides[side];
    AUTO_FREE bool *leads_there = NEW_ARRAY(bool, series->nodes.count);
    AUTO_FREE uint32_t *deepest = NEW_ARRAY(uint32_t, series->functions.count);
    for (uint32_t id = (uint32_t)series->nodes.count - 1; id; id--) {
        const struct series_node *node = &series->nodes.items[id];
        if (leads_there[id] && !deepest[node->function])
            deepest[node->function] = id;
        leads_there[node->parent] |= leads_there[id] || node->function == shift->row->match.ids[side];
    }
    const struct compared *best = NULL;
    double best_size = INFINITY, own_size = GREATER(shift->row->time.before, shift->row->time.after);
    ARRAY_EACH (row, comparison->functions) {
        double part = ratio_gain(&row->time) / shift->gain, size = GREATER(row->time.before, row->time.after);
        /* Of a chain of callers that are equally large, the innermost. */
        size *= 1 - 0.01 * deepest[row->match.ids[side]] / (double)series->nodes.count;
        if (deepest[row->match.ids[side]] && row != shift->row && !row->is_routine &&
            is_changed(&row->time) && part > 0.6 && size < best_size && strcmp(row->name, "main") != 0) {
            best = row;
            best_size = size;
        }
    }
    const struct series_function *function = &series->functions.items[shift->row->match.ids[side]];
    bool says_little = *function->module || function->kind != FUNCTION_KIND_NAMED;
    return says_little || best_size < 0.85 * own_size ? best : NULL;
}

static void put_shift(const struct comparison *comparison, const struct shift *shift, struct buffer *text) {
    if (shift->row) {
        buffer_append(text, shift->row->name);
        const struct compared *caller =
            shift->is_function && !*shift->row->host ? responsible_caller(comparison, shift) : NULL;
        if (caller || *shift->row->host)
            buffer_format(text, " under %s", caller ? caller->name : shift->row->host);
    } else {
        const char *place = comparison->sides[shift->gain > 0 ? AFTER : BEFORE].wait_places[shift->part];
        buffer_format(text, "%s%s%s", part_words(shift->part), place ? " in " : "", place ? place : "");
    }
    buffer_format(text, " (%s%s%s)", shift->gain > 0 ? "+" : "−", amount(comparison, shift->gain).text,
                  shift->row && shift->row->match.basis == MATCH_PLACE ? ", if it is rightly paired by order"
                                                                       : "");
}

/* Lists the largest of those that go one way, and returns the size of all that do. */
static double list_shifts(const struct comparison *comparison, const struct shifts *shifts, bool are_gains,
                          struct buffer *text) {
    double sum = 0, largest = 0;
    size_t count = 0;
    ARRAY_EACH (shift, *shifts) {
        if ((shift->gain > 0) != are_gains)
            continue;
        sum += fabs(shift->gain);
        largest = GREATER(largest, fabs(shift->gain));
        if (count < MOST_NAMED && fabs(shift->gain) >= largest / 8) {
            buffer_append(text, count++ ? ", " : "");
            put_shift(comparison, shift, text);
        }
    }
    return sum;
}

static void explain_shifts(struct comparison *comparison, const struct shifts *shifts, const char *lead) {
    const struct ratio *whole = comparison_headline(comparison);
    AUTO_BUFFER rises = {0};
    AUTO_BUFFER falls = {0};
    double rise = list_shifts(comparison, shifts, true, &rises),
           fall = list_shifts(comparison, shifts, false, &falls);
    if (LESSER(rise, fall) > 0.25 * GREATER(rise, fall))
        add_remark(&comparison->explanations, "moved", "%s, time moved from %s into %s.", lead,
                   buffer_text(&falls), buffer_text(&rises));
    else if (whole->change == (rise > fall ? CHANGE_SLOWER : CHANGE_FASTER) && shifts->count)
        add_remark(&comparison->explanations, "accounts", "%s, the difference is in %s.", lead,
                   buffer_text(rise > fall ? &rises : &falls));
    else if (shifts->count)
        add_remark(&comparison->explanations, "changed", "%s, %s time goes to %s.", lead,
                   rise > fall ? "more" : "less", buffer_text(rise > fall ? &rises : &falls));
}

static void explain_threads(struct comparison *comparison) {
    const struct ratio *own = &comparison->parts[STATE_USER],
                       *others = &comparison->parts[PART_OTHER_THREADS];
    double moved = LESSER(fabs(ratio_gain(own)), fabs(ratio_gain(others))),
           waited = ratio_gain(&comparison->parts[STATE_JOIN]) + ratio_gain(&comparison->parts[STATE_LOCK]) +
                    ratio_gain(&comparison->parts[STATE_OBJECT]);
    if (!is_changed(own) || !is_changed(others) || own->change == others->change ||
        moved < least_gain(comparison))
        return;
    AUTO_BUFFER text = {0};
    buffer_format(&text, "%s of work moved from %s.", amount(comparison, moved).text,
                  own->change == CHANGE_FASTER ? "the main thread to other threads"
                                               : "other threads to the main thread");
    if (own->change == CHANGE_FASTER && waited > 0.25 * moved)
        buffer_format(&text, " The main thread now waits %s longer for them.",
                      amount(comparison, waited).text);
    add_remark(&comparison->explanations, "moved", "%s", buffer_text(&text));
}

/* Why a saving does not show: it was a small part of the run, or on a thread that nothing waited for. */
static void explain_small_effect(struct comparison *comparison) {
    const struct ratio *wall = &comparison->wall, *cpu = &comparison->cpu;
    if (isnan(wall->value) || wall->change == CHANGE_SLOWER)
        return;
    if (cpu->change == CHANGE_FASTER && wall->low > 1 + 0.2 * ratio_gain(cpu) / wall->before &&
        ratio_gain(&comparison->parts[PART_OTHER_THREADS]) < 0.8 * ratio_gain(cpu)) {
        add_remark(&comparison->explanations, "hidden",
                   "%s of CPU time was saved on other threads, but those are not what the run waits for.",
                   amount(comparison, ratio_gain(cpu)).text);
        return;
    }
    ARRAY_EACH (row, comparison->functions) {
        double share = row->time.before / cpu->before;
        if (row->time.change == CHANGE_FASTER && row->time.value < 0.7 && row->match.ids[AFTER] &&
            share < 0.25 && wall->value > 0.8 && !row->is_routine) {
            add_remark(&comparison->explanations, "small-part",
                       "%s is %s, but it was only %s of the CPU time, and could save no more than that.",
                       row->name, change_figure(GREATER(row->time.value, 1e-3)).text,
                       percent_figure(share).text);
            return;
        }
    }
}

static double mean_share(const struct series *series, const struct series_finding *finding) {
    return finding->share / (double)series->runs.count;
}

/* A cause that stays is not news because its place changes. Plain work is, where it turns into the other
 * kind. */
static bool is_only_on(const struct comparison *comparison, enum side side,
                       const struct series_finding *finding) {
    const struct series *near = &comparison->sides[side], *far = &comparison->sides[!side];
    const struct matching *matching = &comparison->function_matching;
    double near_share = 0, far_share = 0;
    bool has_other_work = false;
    ARRAY_EACH (other, near->findings)
        near_share += other->cause == finding->cause && other != finding ? mean_share(near, other) : 0;
    ARRAY_EACH (other, far->findings) {
        bool is_here =
            matching->match_of[!side][other->function] == matching->match_of[side][finding->function];
        if (is_here && other->cause == finding->cause && 5 * other->runs.count > far->runs.count)
            return false;
        has_other_work |= is_here && is_plain_work(other->cause) && mean_share(far, other) >= LEAST_FINDING;
        far_share += other->cause == finding->cause ? mean_share(far, other) : 0;
    }
    if (is_plain_work(finding->cause))
        return has_other_work && side == AFTER;
    /* Shares grow when the run shrinks, so the rest is judged in seconds. */
    double scale = side == BEFORE ? comparison->wall.value : 1 / comparison->wall.value;
    return far_share * scale - near_share < 0.5 * mean_share(near, finding);
}

static void find_finding_changes(struct comparison *comparison, enum side side) {
    const struct series *series = &comparison->sides[side];
    ARRAY_EACH (finding, series->findings) {
        double share = mean_share(series, finding);
        if (share < LEAST_FINDING || 3 * finding->runs.count < 2 * series->runs.count ||
            !is_only_on(comparison, side, finding))
            continue;
        ARRAY_PUSH(
            comparison->findings,
            (struct finding_change){finding, side, series->functions.items[finding->function].name, share});
        add_remark(&comparison->explanations, side == BEFORE ? "finding-went" : "finding-appeared",
                   side == BEFORE ? "No longer found: %s (%s of the run)." : "Found now: %s (%s of the run).",
                   finding->headline, percent_figure(share).text);
    }
}

void explain_comparison(struct comparison *comparison) {
    struct shifts shifts = {0};
    explain_devices(comparison);
    find_stage_shifts(comparison, &shifts);
    explain_shifts(comparison, &shifts, "By stage");
    shifts.count = 0;
    find_shifts(comparison, &shifts);
    explain_shifts(comparison, &shifts, "By function");
    ARRAY_FREE(shifts);
    explain_threads(comparison);
    explain_small_effect(comparison);
    if (!comparison->sides[BEFORE].is_imported && !comparison->sides[AFTER].is_imported) {
        find_finding_changes(comparison, BEFORE);
        find_finding_changes(comparison, AFTER);
    }
}
