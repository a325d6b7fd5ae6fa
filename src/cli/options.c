#include "cli/options.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/host.h"
#include "base/text.h"
#include "record/perf/chosen_events.h"
#include "record/period.h"

#include <ctype.h>
#include <errno.h>
#include <getopt.h>

enum { MOST_CPUS = 1024 };

enum option_code {
    CODE_HELP = 'h',
    CODE_OUTPUT = 'o',
    CODE_RATE = 'F',
    CODE_EVENT = 'e',
    CODE_PID = 'p',
    CODE_ENGINE = 256,
    CODE_NO_AGENT,
    CODE_DELAY,
    CODE_DURATION,
    CODE_PAUSED,
    CODE_WALL,
    CODE_INTERPRETER,
    CODE_KEEP_STACKS,
    CODE_HTML,
    CODE_NO_SOURCE,
    CODE_PORT,
    CODE_NO_BROWSER,
    CODE_SYMBOLS,
    CODE_SYSROOT,
    CODE_SOURCE,
    CODE_THREAD,
    CODE_FROM,
    CODE_TO,
    CODE_JSON,
    CODE_CALLERS,
    CODE_LIMIT,
    CODE_FORMAT,
    CODE_TABLE,
    CODE_TIMED_FUNCTION,
    CODE_STAGE,
    CODE_GL,
    CODE_GL_FRAME,
    CODE_GL_SHADER,
    CODE_SSH,
    CODE_ADB,
    CODE_APP,
    CODE_TETHER,
    CODE_BINARY,
    CODE_UNIT,
    CODE_CPUS,
    CODE_RANK,
    CODE_MARKDOWN,
    CODE_FAIL_ABOVE,
    CODE_RUN,
    CODE_THREADS,
    CODE_ENV,
    CODE_BUDGET,
    CODE_RUNS,
    CODE_NO_WARM_UP,
    CODE_IGNORE_FAILURE,
    CODE_KEEP,
    CODE_SECTION = 512, /* plus its bit */
};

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

static bool read_number(const char *text, double least, double most, double *number) {
    char *end;
    *number = strtod(text, &end);
    return end != text && !*end && *number >= least && *number <= most;
}

static bool read_time(const char *option, const char *text, uint64_t *ns, struct error *error) {
    double seconds;
    if (!read_number(text, 0, 1e9, &seconds))
        return FAIL(error, "%s takes seconds, such as 1.5, not \"%.100s\".", option, text);
    *ns = (uint64_t)(seconds * 1e9 + 0.5);
    return true;
}

static bool read_limit(const char *text, size_t *limit, struct error *error) {
    double number = 0;
    if (strcmp(text, "all") != 0 && !(read_number(text, 1, 1e9, &number) && number == (double)(size_t)number))
        return FAIL(error, "--limit takes a number of rows, or all, not \"%.100s\".", text);
    *limit = number > 0 ? (size_t)number : SIZE_MAX;
    return true;
}

static bool read_pid(const char *text, pid_t *pid, struct error *error) {
    double number;
    if (!read_number(text, 1, INT32_MAX, &number) || text[strspn(text, "0123456789")])
        return FAIL(error, "-p takes one process id, not \"%.100s\". `%s` gives it.", text,
                    host_words.process_lister);
    *pid = (pid_t)number;
    return true;
}

static bool add_events(const char *list, struct options *options, struct error *error) {
    struct event_names *events = &options->session.events;
    AUTO_FREE char *copy = copy_text(list);
    char *rest = copy;
    for (const char *name; (name = strsep(&rest, ","));) {
        struct chosen_event event;
        bool is_new = true;
        for (size_t i = 0; i < events->count; i++)
            is_new &= strcmp(events->items[i], name) != 0;
        if (!chosen_event_named(name, &event, error))
            return false;
        if (is_new && events->count == MAX_EVENTS)
            return FAIL(error, "-e takes at most %d events. Record twice for more.", MAX_EVENTS);
        if (is_new)
            events->items[events->count++] = event.name;
    }
    return true;
}

static bool check_folder(const char *option, const char *path, struct error *error) {
    return is_folder(path) ||
           (errno == ENOTDIR ? FAIL(error, "%s takes a folder. Give the one that holds %s.", option, path)
                             : FAIL(error, "%s %s: %s.", option, path, strerror(errno)));
}

static bool take_for_page(int code, const char *value, struct options *options, struct error *error) {
    double port = 0;
    switch (code) {
    case CODE_HTML:
        options->page_path = value;
        return (*value && !starts_with(value, "--")) ||
               FAIL(error, "--html needs the name of the page to write.");
    case CODE_NO_SOURCE:
        return options->omits_source = true;
    case CODE_PORT:
        if (!read_number(value, 0, UINT16_MAX, &port) || value[strspn(value, "0123456789")])
            return FAIL(error, "--port takes a number up to 65535, not \"%.100s\".", value);
        options->port = (unsigned)port;
        return true;
    default:
        return options->forgoes_browser = true;
    }
}

static bool read_count(const char *option, const char *text, size_t most, size_t *count,
                       struct error *error) {
    double number;
    if (!read_number(text, 1, (double)most, &number) || text[strspn(text, "0123456789")])
        return FAIL(error, "%s takes a whole number from 1 to %zu, not \"%.100s\".", option, most, text);
    *count = (size_t)number;
    return true;
}

static bool read_rank(const char *text, uint64_t *rank, struct error *error) {
    *rank = strtoull(text, NULL, 10);
    return (*text && !text[strspn(text, "0123456789")]) ||
           FAIL(error, "--rank takes a number, such as 0, not \"%.100s\".", text);
}

/* The sign is needed, since 0.1 could mean a tenth. */
static bool read_percentage(const char *text, double *fraction, struct error *error) {
    AUTO_FREE char *number = copy_text_part(text, strspn(text, "0123456789."));
    if (strcmp(text + strlen(number), "%") != 0 || !read_number(number, 0, 1e6, fraction))
        return FAIL(error, "--fail-above takes a percentage, such as 5%%, not \"%.100s\".", text);
    *fraction /= 100;
    return true;
}

static bool take_for_trials(int code, const char *value, struct options *options, struct error *error) {
    options->has_trial_options |= code >= CODE_BUDGET;
    switch (code) {
    case CODE_MARKDOWN:
        return options->wants_markdown = true;
    case CODE_FAIL_ABOVE:
        return options->has_gate = read_percentage(value, &options->fail_above, error);
    case CODE_RUN:
        ARRAY_PUSH(options->commands, value);
        return true;
    case CODE_THREADS:
    case CODE_ENV:
        if (options->swept_list)
            return FAIL(error, "sweep takes one --threads or one --env. Set other variables before whyslow.");
        options->swept_list = value;
        options->sweeps_threads = code == CODE_THREADS;
        return true;
    case CODE_BUDGET:
        return read_number(value, 1e-3, 1e7, &options->trials.budget_s) ||
               FAIL(error, "--budget takes seconds, such as 120, not \"%.100s\".", value);
    case CODE_RUNS:
        return read_count("--runs", value, MOST_ROUNDS, &options->trials.rounds, error);
    case CODE_NO_WARM_UP:
        return options->trials.skips_warm_up = true;
    case CODE_IGNORE_FAILURE:
        return options->trials.ignores_failure = true;
    default:
        options->trials.keep_folder = value;
        return true;
    }
}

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

static bool take_for_reading(int code, const char *value, struct options *options, struct error *error) {
    switch (code) {
    case CODE_HELP:
        return options->wants_help = true;
    case CODE_OUTPUT:
        options->output_path = value;
        return true;
    case CODE_WALL:
        return options->view.filter.counts_waits = true;
    case CODE_INTERPRETER:
        return options->view.filter.shows_interpreter = true;
    case CODE_RANK:
        return options->view.has_rank = read_rank(value, &options->view.rank, error);
    case CODE_SYMBOLS:
        ARRAY_PUSH(options->paths.symbol_folders, value);
        return check_folder("--symbols", value, error);
    case CODE_SOURCE:
        ARRAY_PUSH(options->paths.source_folders, value);
        return check_folder("--source", value, error);
    case CODE_SYSROOT:
        return check_folder("--sysroot", options->paths.sysroot = value, error);
    case CODE_BINARY:
        if (options->import.binary)
            return FAIL(error,
                        "there can be one --binary. For files of two programs, first `whyslow import` each.");
        options->import.binary = value;
        return true;
    case CODE_UNIT:
        options->import.unit = value;
        return true;
    case CODE_THREAD:
        options->view.filter.thread = value;
        return true;
    case CODE_STAGE:
        options->view.filter.stage = value;
        return *value || FAIL(error, "--stage needs the name of a stage.");
    case CODE_FROM:
        return read_time("--from", value, &options->view.filter.from_ns, error);
    case CODE_TO:
        return read_time("--to", value, &options->view.filter.to_ns, error);
    case CODE_JSON:
        return options->wants_json = true;
    case CODE_CALLERS:
        options->view.callers_of = value;
        return *value || FAIL(error, "--callers needs the name of a function.");
    case CODE_LIMIT:
        return read_limit(value, &options->view.limit, error);
    case CODE_FORMAT:
        options->format = value;
        return true;
    case CODE_TABLE:
        options->table = value;
        return true;
    default:
        options->view.sections |= (unsigned)(code - CODE_SECTION);
        return true;
    }
}

static bool take(int code, const char *value, struct options *options, struct error *error) {
    switch (code) {
    case CODE_EVENT:
        return add_events(value, options, error);
    case CODE_PID:
        return read_pid(value, &options->session.running, error);
    case CODE_DELAY:
        return read_time("--delay", value, &options->session.delay_ns, error);
    case CODE_DURATION:
        return read_time("--duration", value, &options->session.duration_ns, error) &&
               (options->session.duration_ns || FAIL(error, "--duration has to be more than 0."));
    case CODE_PAUSED:
        return options->session.starts_paused = true;
    case CODE_RATE:
        return read_number(value, 1, MAX_RATE_HZ, &options->session.rate_hz) ||
               FAIL(error, "-F takes samples a second, from 1 to %d, not \"%.100s\".", MAX_RATE_HZ, value);
    case CODE_ENGINE:
        options->session.engine = value;
        return true;
    case CODE_NO_AGENT:
        return options->session.forgoes_agent = true;
    case CODE_CPUS:
        return read_count("--cpus", value, MOST_CPUS, &options->session.cpus, error);
    case CODE_KEEP_STACKS:
        return options->session.keeps_stacks = true;
    case CODE_SSH:
    case CODE_ADB:
        if (options->target.name)
            return FAIL(error, "give one --ssh or one --adb.");
        options->target = (struct target){value, code == CODE_ADB, options->target.app};
        return (*value && *value != '-') ||
               FAIL(error, code == CODE_ADB ? "--adb needs a serial number from `adb devices`, or any."
                                            : "--ssh needs a host, such as pi@board.");
    case CODE_APP:
        options->target.app = value;
        return (isalpha((unsigned char)*value) &&
                !value[strspn(value, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._")]) ||
               FAIL(error, "--app takes a package's name, such as com.example.camera, not \"%.100s\".",
                    value);
    case CODE_TETHER:
        options->tether = value;
        return true;
    case CODE_GL:
        return gl_options_open(&options->session.gl, error);
    case CODE_GL_FRAME:
        return gl_want_frame(&options->session.gl, value, error);
    case CODE_GL_SHADER:
        return gl_want_shader(&options->session.gl, value, error);
    case CODE_TIMED_FUNCTION:
        ARRAY_PUSH(options->session.stage_functions, value);
        return *value || FAIL(error, "--stage needs the name of a function.");
    case CODE_MARKDOWN ... CODE_KEEP:
        return take_for_trials(code, value, options, error);
    case CODE_HTML ... CODE_NO_BROWSER:
        return take_for_page(code, value, options, error);
    default:
        return take_for_reading(code, value, options, error);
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
        if (!take(code, optarg, options, error))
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
