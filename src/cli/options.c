#include "cli/options.h"

#include "base/text.h"
#include "cli/option_values.h"

#include <getopt.h>

static const struct {
    struct option option;
    unsigned groups;
} known[] = {
    {{"help", no_argument, NULL, CODE_HELP}, ~0U},
    {{"output", required_argument, NULL, CODE_OUTPUT}, OPTIONS_RECORD | OPTIONS_EXPORT | OPTIONS_IMPORT},
    {{"rate", required_argument, NULL, CODE_RATE}, OPTIONS_RECORD | OPTIONS_TRIALS},
    {{"engine", required_argument, NULL, CODE_ENGINE}, OPTIONS_RECORD | OPTIONS_TRIALS},
    {{"no-agent", no_argument, NULL, CODE_NO_AGENT}, OPTIONS_RECORD | OPTIONS_TRIALS},
    {{"event", required_argument, NULL, CODE_EVENT}, OPTIONS_RECORD},
    {{"pid", required_argument, NULL, CODE_PID}, OPTIONS_RECORD},
    {{"delay", required_argument, NULL, CODE_DELAY}, OPTIONS_RECORD},
    {{"duration", required_argument, NULL, CODE_DURATION}, OPTIONS_RECORD},
    {{"paused", no_argument, NULL, CODE_PAUSED}, OPTIONS_RECORD},
    {{"stage", required_argument, NULL, CODE_TIMED_FUNCTION}, OPTIONS_RECORD | OPTIONS_TRIALS},
    {{"gl", no_argument, NULL, CODE_GL}, OPTIONS_RECORD},
    {{"gl-frame", required_argument, NULL, CODE_GL_FRAME}, OPTIONS_RECORD},
    {{"gl-shader", required_argument, NULL, CODE_GL_SHADER}, OPTIONS_RECORD},
    {{"gl", no_argument, NULL, CODE_SECTION + SECTION_GL}, OPTIONS_VIEW},
    {{"keep-stacks", no_argument, NULL, CODE_KEEP_STACKS}, OPTIONS_RECORD},
    {{"ssh", required_argument, NULL, CODE_SSH}, OPTIONS_RECORD},
    {{"adb", required_argument, NULL, CODE_ADB}, OPTIONS_RECORD},
    {{"app", required_argument, NULL, CODE_APP}, OPTIONS_RECORD},
    {{"tether", required_argument, NULL, CODE_TETHER}, OPTIONS_PORTABLE},
    {{"symbols", required_argument, NULL, CODE_SYMBOLS}, OPTIONS_NAMES},
    {{"sysroot", required_argument, NULL, CODE_SYSROOT}, OPTIONS_NAMES},
    {{"source", required_argument, NULL, CODE_SOURCE}, OPTIONS_NAMES},
    {{"binary", required_argument, NULL, CODE_BINARY}, OPTIONS_IMPORT | OPTIONS_FILTER | OPTIONS_COMPARE},
    {{"unit", required_argument, NULL, CODE_UNIT}, OPTIONS_IMPORT | OPTIONS_FILTER | OPTIONS_COMPARE},
    {{"thread", required_argument, NULL, CODE_THREAD}, OPTIONS_FILTER},
    {{"stage", required_argument, NULL, CODE_STAGE}, OPTIONS_FILTER},
    {{"rank", required_argument, NULL, CODE_RANK}, OPTIONS_FILTER},
    {{"opencl", no_argument, NULL, CODE_SECTION + SECTION_OPENCL}, OPTIONS_VIEW},
    {{"ranks", no_argument, NULL, CODE_SECTION + SECTION_RANKS}, OPTIONS_VIEW},
    {{"from", required_argument, NULL, CODE_FROM}, OPTIONS_FILTER},
    {{"to", required_argument, NULL, CODE_TO}, OPTIONS_FILTER},
    {{"wall", no_argument, NULL, CODE_WALL}, OPTIONS_FILTER},
    {{"interpreter", no_argument, NULL, CODE_INTERPRETER}, OPTIONS_FILTER},
    {{"json", no_argument, NULL, CODE_JSON}, OPTIONS_VIEW | OPTIONS_TRIALS},
    {{"callers", required_argument, NULL, CODE_CALLERS}, OPTIONS_VIEW},
    {{"limit", required_argument, NULL, CODE_LIMIT}, OPTIONS_VIEW | OPTIONS_ANNOTATE | OPTIONS_TRIALS},
    {{"html", required_argument, NULL, CODE_HTML}, OPTIONS_VIEW | OPTIONS_TRIALS},
    {{"no-source", no_argument, NULL, CODE_NO_SOURCE}, OPTIONS_VIEW | OPTIONS_SERVE},
    {{"port", required_argument, NULL, CODE_PORT}, OPTIONS_SERVE},
    {{"no-browser", no_argument, NULL, CODE_NO_BROWSER}, OPTIONS_SERVE},
    {{"findings", no_argument, NULL, CODE_SECTION + SECTION_FINDINGS}, OPTIONS_VIEW},
    {{"stages", no_argument, NULL, CODE_SECTION + SECTION_STAGES}, OPTIONS_VIEW},
    {{"functions", no_argument, NULL, CODE_SECTION + SECTION_FUNCTIONS}, OPTIONS_VIEW},
    {{"tree", no_argument, NULL, CODE_SECTION + SECTION_TREE}, OPTIONS_VIEW},
    {{"lines", no_argument, NULL, CODE_SECTION + SECTION_LINES}, OPTIONS_VIEW},
    {{"modules", no_argument, NULL, CODE_SECTION + SECTION_MODULES}, OPTIONS_VIEW},
    {{"threads", no_argument, NULL, CODE_SECTION + SECTION_THREADS}, OPTIONS_VIEW},
    {{"waits", no_argument, NULL, CODE_SECTION + SECTION_WAITS}, OPTIONS_VIEW},
    {{"syscalls", no_argument, NULL, CODE_SECTION + SECTION_SYSTEM_CALLS}, OPTIONS_VIEW},
    {{"timeline", no_argument, NULL, CODE_SECTION + SECTION_TIMELINE}, OPTIONS_VIEW},
    {{"events", no_argument, NULL, CODE_SECTION + SECTION_EVENTS}, OPTIONS_VIEW},
    {{"warnings", no_argument, NULL, CODE_SECTION + SECTION_WARNINGS}, OPTIONS_VIEW},
    {{"format", required_argument, NULL, CODE_FORMAT}, OPTIONS_EXPORT},
    {{"table", required_argument, NULL, CODE_TABLE}, OPTIONS_EXPORT},
    {{"cpus", required_argument, NULL, CODE_CPUS}, OPTIONS_RECORD},
    {{"run", required_argument, NULL, CODE_RUN}, OPTIONS_COMPARE},
    {{"markdown", no_argument, NULL, CODE_MARKDOWN}, OPTIONS_COMPARE},
    {{"fail-above", required_argument, NULL, CODE_FAIL_ABOVE}, OPTIONS_COMPARE},
    {{"threads", required_argument, NULL, CODE_THREADS}, OPTIONS_SWEEP},
    {{"env", required_argument, NULL, CODE_ENV}, OPTIONS_SWEEP},
    {{"budget", required_argument, NULL, CODE_BUDGET}, OPTIONS_TRIALS},
    {{"runs", required_argument, NULL, CODE_RUNS}, OPTIONS_TRIALS},
    {{"no-warm-up", no_argument, NULL, CODE_NO_WARM_UP}, OPTIONS_TRIALS},
    {{"ignore-failure", no_argument, NULL, CODE_IGNORE_FAILURE}, OPTIONS_TRIALS},
    {{"keep", required_argument, NULL, CODE_KEEP}, OPTIONS_TRIALS},
};

/* compare and sweep give these to each recording as they came. */
static void hand_on(int code, const char *value, struct options *options) {
    for (size_t i = 0; i < COUNT_OF(known); i++) {
        if (known[i].option.val != code || !(known[i].groups & (OPTIONS_RECORD | OPTIONS_NAMES)) ||
            code == CODE_HELP)
            continue;
        ARRAY_PUSH(options->trials.recorder_words,
                   format_text("--%s%s%s", known[i].option.name, value ? "=" : "", value ? value : ""));
        options->has_trial_options |= !(known[i].groups & OPTIONS_NAMES);
    }
}

/* getopt takes any unique start of a name. A script that relied on that would break when an option is added.
 */
static bool is_spelled_out(const char *word, const struct option *option) {
    return starts_with(word + 2, option->name);
}

bool options_parse(int count, char **words, unsigned groups, struct options *options, struct error *error) {
    *options = (struct options){.session = {.engine = "auto"}, .view.filter = WHOLE_RUN};
    struct option offered[COUNT_OF(known) + 1] = {0};
    for (size_t i = 0, used = 0; i < COUNT_OF(known); i++)
        if (known[i].groups & groups)
            offered[used++] = known[i].option;
    const char *letters = groups & OPTIONS_RECORD                      ? "+:ho:F:e:p:"
                          : groups & OPTIONS_SWEEP                     ? "+:hF:"
                          : groups & OPTIONS_COMPARE                   ? ":hF:"
                          : groups & (OPTIONS_EXPORT | OPTIONS_IMPORT) ? ":ho:"
                                                                       : ":h";
    const char *help = groups & OPTIONS_RECORD && !(groups & OPTIONS_SERVE) ? "record" : words[0];

    for (int code, index = -1; (code = getopt_long(count, words, letters, offered, &index)) != -1;
         index = -1) {
        const char *word = words[optind - 1 - (index >= 0 && optarg && optarg == words[optind - 1])];
        if (code == ':')
            return FAIL(error, "%.100s needs a value. See whyslow %s --help.", word, help);
        if (code == '?' && optopt > 0 && optopt < 256 && !starts_with(word, "--"))
            return FAIL(error, "%s has no option -%c. See whyslow %s --help.", help, optopt, help);
        if (code == '?' || (index >= 0 && !is_spelled_out(word, &offered[index])))
            return FAIL(error, "%s has no option %.100s. See whyslow %s --help.", help, word, help);
        if (!take_option(code, optarg, options, error))
            return false;
        if (groups & OPTIONS_TRIALS)
            hand_on(code, optarg, options);
    }
    options->operands = words + optind;
    return options->view.filter.from_ns < options->view.filter.to_ns ||
           FAIL(error, "--to has to be later than --from, which is 0 unless it is given.");
}

void options_deinit(struct options *options) {
    ARRAY_EACH (word, options->trials.recorder_words)
        free(*word);
    ARRAY_FREE(options->trials.recorder_words);
    ARRAY_FREE(options->commands);
    gl_options_close(&options->session.gl);
    ARRAY_FREE(options->session.stage_functions);
    ARRAY_FREE(options->paths.symbol_folders);
    ARRAY_FREE(options->paths.source_folders);
}
