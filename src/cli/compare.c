#include "base/text.h"
#include "cli/cli.h"
#include "cli/pages.h"
#include "cli/trial_commands.h"
#include "compare/command_text.h"
#include "report/json/comparison.h"
#include "report/markdown.h"
#include "report/page/trials.h"
#include "report/text/comparison.h"

#include <unistd.h>

#define ENOUGH 0.01
enum { STATUS_TRIPPED = 1 };

static double doubt_of_comparison(const struct trials *trials, double risk) {
    const struct options *options = trials->context;
    struct ratio wall =
        compare_wall_times(&trials->series[BEFORE], &trials->series[AFTER], trials->rounds, risk);
    double half_width = (wall.high - wall.low) / 2 / wall.value, limit = 1 + options->fail_above;
    bool straddles_limit =
        options->has_gate && wall.low <= limit && wall.high > limit && half_width > ENOUGH / 2;
    return is_narrow(&wall, ENOUGH) && !straddles_limit ? 0 : half_width;
}

static int run_commands(struct options *options, struct trials *trials) {
    struct contender contenders[SIDE_COUNT] = {{copy_text("before")}, {copy_text("after")}};
    struct error error;
    int status = 0;
    for (enum side side = BEFORE; side < SIDE_COUNT && !status; side++) {
        if (!split_command(options->commands.items[side], &contenders[side], &error)) {
            complain("--run \"%.300s\" %s", options->commands.items[side], error.message);
            status = STATUS_BAD_INPUT;
        }
    }
    trials->contenders = contenders;
    trials->count = SIDE_COUNT;
    trials->doubt = doubt_of_comparison;
    trials->context = options;
    status = status ? status : run_trials(options, trials);
    trials->contenders = NULL;
    for (enum side side = BEFORE; side < SIDE_COUNT; side++) {
        trials->series[side].command = options->commands.items[side];
        contender_deinit(&contenders[side]);
    }
    return status;
}

static int read_side(const struct options *options, const char *path, struct series *series) {
    struct error error;
    struct capture capture;
    if (!load_any_profile(path, &options->import, &options->paths, &capture, &error))
        return fail_with(STATUS_BAD_INPUT, &error);
    bool is_added = series_add(series, &capture, &options->paths, &error);
    capture_deinit(&capture);
    if (!is_added)
        complain("%s %s", path, error.message);
    series->file = path;
    return is_added ? 0 : STATUS_BAD_INPUT;
}

static int read_captures(const struct options *options, struct series sides[SIDE_COUNT]) {
    int status = read_side(options, options->operands[BEFORE], &sides[BEFORE]);
    if (status || (status = read_side(options, options->operands[AFTER], &sides[AFTER])))
        return status;
    const char *before = sides[BEFORE].unit ? sides[BEFORE].unit : "time",
               *after = sides[AFTER].unit ? sides[AFTER].unit : "time";
    if (!strcmp(before, after))
        return 0;
    complain("%s measures %s, and %s %s. Give two of one kind.", sides[BEFORE].file, before,
             sides[AFTER].file, after);
    return STATUS_BAD_INPUT;
}

static const char *usage_problem(const struct options *options) {
    size_t files = 0;
    while (options->operands[files])
        files++;
    if (options->wants_json && options->wants_markdown)
        return "give either --json or --markdown, not both.";
    if (options->commands.count && files)
        return "give either two captures or two --run commands. Quote each command, as in --run './old "
               "a.png'.";
    if (options->commands.count + files != SIDE_COUNT)
        return "compare needs two things: whyslow compare BEFORE AFTER, or --run COMMAND --run COMMAND.";
    return files && options->has_trial_options
               ? "options for running and recording need --run. Two captures have been recorded already."
               : NULL;
}

static int conclude(const struct options *options, const struct comparison *comparison) {
    struct gate gate = {options->has_gate, options->fail_above};
    gate.is_tripped = gate.is_set && comparison_headline(comparison)->low > 1 + gate.limit;
    bool is_cut = comparison->end == TRIALS_INTERRUPTED || comparison->sides[BEFORE].is_damaged ||
                  comparison->sides[AFTER].is_damaged;
    gate.is_undecided = gate.is_set && is_cut && !gate.is_tripped &&
                        !(comparison_headline(comparison)->high <= 1 + gate.limit);
    AUTO_SCREEN screen = screen_for(STDOUT_FILENO);
    if (options->wants_json)
        json_comparison(comparison, gate, &screen.text);
    else if (options->wants_markdown)
        markdown_comparison(comparison, gate, options->view.limit, &screen.text);
    else
        print_comparison(comparison, gate, options->view.limit, &screen);
    int status = page_takes_output(options) ? 0 : print_result(buffer_span(&screen.text));
    if (options->page_path && !status) {
        AUTO_BUFFER page = {0};
        comparison_page(comparison, gate, &page);
        status = save_page(options->page_path, buffer_span(&page));
    }
    ARRAY_EACH (warning, comparison->warnings)
        if (IS_ANY(warning->kind, "damaged", "cut-short", "unrelated") &&
            !(isatty(STDOUT_FILENO) && !options->wants_json))
            complain("warning: %s", warning->message);
    return status ? status : gate.is_tripped ? STATUS_TRIPPED : gate.is_undecided ? STATUS_BAD_INPUT : 0;
}

int command_compare(int count, char **words) {
    struct error error;
    AUTO_OPTIONS options;
    if (!options_parse(count, words, OPTIONS_NAMES | OPTIONS_TRIALS | OPTIONS_COMPARE, &options, &error))
        return fail_with(STATUS_BAD_INPUT, &error);
    if (options.wants_help)
        return print_help("compare");
    if (usage_problem(&options)) {
        complain("%s", usage_problem(&options));
        return STATUS_BAD_INPUT;
    }
    if (check_page_path(&options, options.operands))
        return STATUS_BAD_INPUT;
    struct series sides[SIDE_COUNT] = {0};
    struct trials trials = {.series = sides, .rounds = !options.commands.count, .risk = 2 * FINAL_RISK};
    int status = options.commands.count ? run_commands(&options, &trials) : read_captures(&options, sides);
    if (!status) {
        struct comparison comparison;
        comparison_init(sides, trials.rounds, trials.risk, trials.end, &comparison);
        status = conclude(&options, &comparison);
        comparison_deinit(&comparison);
    }
    series_deinit(&sides[BEFORE]);
    series_deinit(&sides[AFTER]);
    return status;
}
