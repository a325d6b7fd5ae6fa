/* What makes two sides less comparable than they look. */
#include "base/text.h"
#include "compare/comparison.h"
#include "profile/windows_code.h"

#include <inttypes.h>

static bool differ(const char *one, const char *other) {
    return *one && *other && strcmp(one, other) != 0;
}

static bool numbers_differ(uint64_t one, uint64_t other) {
    return one && other && one != other;
}

static void warn_of_setting(struct comparison *comparison) {
    const struct series *before = &comparison->sides[BEFORE], *after = &comparison->sides[AFTER];
    struct remarks *warnings = &comparison->warnings;
    if (differ(before->host, after->host) || numbers_differ(before->cpu_count, after->cpu_count) ||
        numbers_differ(before->cache_bytes, after->cache_bytes))
        add_remark(warnings, "machine",
                   "The machines differ: %s with %" PRIu64 " CPUs, and then %s with %" PRIu64
                   ". That alone can change every figure.",
                   before->host, before->cpu_count, after->host, after->cpu_count);
    if (differ(before->engine, after->engine))
        add_remark(warnings, "engine",
                   "The engines differ: %s, and then %s. They cost and see different things. Choose one with "
                   "--engine.",
                   before->engine, after->engine);
    else if (LESSER(before->period_ns, after->period_ns) &&
             GREATER(before->period_ns, after->period_ns) > 2 * LESSER(before->period_ns, after->period_ns))
        add_remark(warnings, "rate", "The sampling rates differ, and with them the cost of sampling.");
    size_t threads[] = {series_working_threads(before), series_working_threads(after)};
    if (numbers_differ(threads[BEFORE], threads[AFTER]) && !before->is_imported && !after->is_imported)
        add_remark(
            warnings, "threads",
            "The thread counts differ: %zu worked at once, and then %zu. CPU times are summed over them.",
            threads[BEFORE], threads[AFTER]);
    if (before->part_count != after->part_count)
        add_remark(warnings, "parts", "The sides add up different numbers of captures: %zu, and then %zu.",
                   before->part_count, after->part_count);
    if (stacks_differ(comparison->sides))
        add_remark(warnings, "stacks",
                   "One side has far more whole stacks than the other, so only the time in each function's "
                   "own code can be compared.");
    if ((!before->is_imported && !before->has_exit_status) ||
        (!after->is_imported && !after->has_exit_status))
        add_remark(warnings, "part-of-run",
                   "A recording ended before its program did, so its times say how long it was recorded, and "
                   "not how long the work takes.");
    if (before->has_exit_status && after->has_exit_status && before->exit_status != after->exit_status)
        add_remark(warnings, "exit-status",
                   "The exit statuses differ: %u, and then %u. The two may not have done the same work.",
                   (unsigned)before->exit_status, (unsigned)after->exit_status);
}

/* Any two programs share the C library, and a main. */
static bool is_own_code(const struct series_function *function) {
    return function->kind <= FUNCTION_KIND_STRIPPED && !function->is_startup &&
           !IS_ANY(function->name, "main", "[exec]", "[unknown]") &&
           !IS_ANY(function->module, "libc", "libm", "libstdc++", "ld-linux-x", "ld-linux", "[vdso]") &&
           !is_windows_runtime_name(function->module);
}

static bool are_unrelated(const struct comparison *comparison) {
    const struct series *sides = comparison->sides;
    if (*sides[BEFORE].program && !strcmp(sides[BEFORE].program, sides[AFTER].program))
        return false;
    bool has_own_code = false;
    size_t placed = 0;
    ARRAY_EACH (row, comparison->functions) {
        enum side side = row->match.ids[BEFORE] ? BEFORE : AFTER;
        const struct series_function *function = &sides[side].functions.items[row->match.ids[side]];
        if (row->match.basis <= MATCH_CODE && !strcmp(row->name, "main") &&
            row->self.before > 0.5 * comparison->cpu.before && row->self.after > 0.5 * comparison->cpu.after)
            return false;
        if (!is_own_code(function))
            continue;
        has_own_code = true;
        placed += row->match.basis == MATCH_PLACE && row->self.before > 0.05 * comparison->cpu.before &&
                  row->self.after > 0.05 * comparison->cpu.after;
        if (row->match.ids[BEFORE] && row->match.ids[AFTER] && function->build &&
            function->build == sides[AFTER].functions.items[row->match.ids[AFTER]].build)
            return false;
        if (row->match.basis <= MATCH_CODE && row->time.before > 0 && row->time.after > 0 && !row->is_routine)
            return false;
    }
    return has_own_code && placed < 2;
}

void warn_of_comparison(struct comparison *comparison) {
    const struct series *sides = comparison->sides;
    struct remarks *warnings = &comparison->warnings;
    comparison->is_unrelated = are_unrelated(comparison);
    if (comparison->is_unrelated)
        add_remark(warnings, "unrelated",
                   "These look like unrelated programs: no function of their own is on both sides. Only the "
                   "totals can be compared. Check that you named the right two.");
    warn_of_setting(comparison);
    add_run_warnings(warnings, &sides[AFTER], "After");
    add_run_warnings(warnings, &sides[BEFORE], "Before");
    if (comparison->rounds == 1 && !(sides[BEFORE].is_exact && sides[AFTER].is_exact))
        add_remark(
            warnings, "one-run",
            "One run of each cannot show how much runs differ by chance, through cold caches, clock speed "
            "or other programs. The intervals assume 3%%, besides the sampling error and the spread of "
            "stage calls. For smaller changes: whyslow compare --run COMMAND --run COMMAND");
    else if (comparison->rounds > 1 && comparison->wall.change == CHANGE_UNCLEAR &&
             comparison->end != TRIALS_INTERRUPTED)
        add_remark(warnings, "noisy",
                   "The runs differ too much to tell more. Allow more with --budget or --runs, or quieten "
                   "the machine.");
}
