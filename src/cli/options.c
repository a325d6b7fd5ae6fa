#include "cli/options.h"

#include "base/clock.h"
#include "base/text.h"
#include "record/perf/chosen_events.h"
#include "record/period.h"

#include <errno.h>
#include <getopt.h>
#include <sys/stat.h>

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
    CODE_KEEP_STACKS,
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
    CODE_SECTION = 512, /* plus its bit */
};

static const struct {
    struct option option;
    unsigned groups;
} known[] = {
    {{"help", no_argument, NULL, CODE_HELP}, ~0U},
    {{"output", required_argument, NULL, CODE_OUTPUT}, OPTIONS_RECORD | OPTIONS_EXPORT},
    {{"rate", required_argument, NULL, CODE_RATE}, OPTIONS_RECORD},
    {{"engine", required_argument, NULL, CODE_ENGINE}, OPTIONS_RECORD},
    {{"no-agent", no_argument, NULL, CODE_NO_AGENT}, OPTIONS_RECORD},
    {{"event", required_argument, NULL, CODE_EVENT}, OPTIONS_RECORD},
    {{"pid", required_argument, NULL, CODE_PID}, OPTIONS_RECORD},
    {{"delay", required_argument, NULL, CODE_DELAY}, OPTIONS_RECORD},
    {{"duration", required_argument, NULL, CODE_DURATION}, OPTIONS_RECORD},
    {{"paused", no_argument, NULL, CODE_PAUSED}, OPTIONS_RECORD},
    {{"keep-stacks", no_argument, NULL, CODE_KEEP_STACKS}, OPTIONS_RECORD},
    {{"symbols", required_argument, NULL, CODE_SYMBOLS}, OPTIONS_NAMES},
    {{"sysroot", required_argument, NULL, CODE_SYSROOT}, OPTIONS_NAMES},
    {{"source", required_argument, NULL, CODE_SOURCE}, OPTIONS_NAMES},
    {{"thread", required_argument, NULL, CODE_THREAD}, OPTIONS_FILTER},
    {{"from", required_argument, NULL, CODE_FROM}, OPTIONS_FILTER},
    {{"to", required_argument, NULL, CODE_TO}, OPTIONS_FILTER},
    {{"wall", no_argument, NULL, CODE_WALL}, OPTIONS_FILTER},
    {{"json", no_argument, NULL, CODE_JSON}, OPTIONS_VIEW},
    {{"callers", required_argument, NULL, CODE_CALLERS}, OPTIONS_VIEW},
    {{"limit", required_argument, NULL, CODE_LIMIT}, OPTIONS_VIEW},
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
        return FAIL(error, "-p takes one process id, not \"%.100s\". `pgrep NAME` gives it.", text);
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

static bool is_folder(const char *option, const char *path, struct error *error) {
    struct stat status;
    if (stat(path, &status))
        return FAIL(error, "%s %s: %s.", option, path, strerror(errno));
    return S_ISDIR(status.st_mode) ||
           FAIL(error, "%s takes a folder. Give the one that holds %s.", option, path);
}

static bool take(int code, const char *value, struct options *options, struct error *error) {
    switch (code) {
    case CODE_HELP:
        return options->wants_help = true;
    case CODE_OUTPUT:
        options->output_path = value;
        return true;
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
    case CODE_WALL:
        return options->view.filter.counts_waits = true;
    case CODE_RATE:
        return read_number(value, 1, MAX_RATE_HZ, &options->session.rate_hz) ||
               FAIL(error, "-F takes samples a second, from 1 to %d, not \"%.100s\".", MAX_RATE_HZ, value);
    case CODE_ENGINE:
        options->session.engine = value;
        return true;
    case CODE_NO_AGENT:
        return options->session.forgoes_agent = true;
    case CODE_KEEP_STACKS:
        return options->session.keeps_stacks = true;
    case CODE_SYMBOLS:
        ARRAY_PUSH(options->paths.symbol_folders, value);
        return is_folder("--symbols", value, error);
    case CODE_SOURCE:
        ARRAY_PUSH(options->paths.source_folders, value);
        return is_folder("--source", value, error);
    case CODE_SYSROOT:
        return is_folder("--sysroot", options->paths.sysroot = value, error);
    case CODE_THREAD:
        options->view.filter.thread = value;
        return true;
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
    default:
        options->view.sections |= (unsigned)(code - CODE_SECTION);
        return true;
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
    const char *letters = groups & OPTIONS_RECORD ? "+:ho:F:e:p:" : groups & OPTIONS_EXPORT ? ":ho:" : ":h";
    const char *help = groups & OPTIONS_RECORD ? "record" : words[0];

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
    }
    options->operands = words + optind;
    return options->view.filter.from_ns < options->view.filter.to_ns ||
           FAIL(error, "--to has to be later than --from, which is 0 unless it is given.");
}

void options_deinit(struct options *options) {
    ARRAY_FREE(options->paths.symbol_folders);
    ARRAY_FREE(options->paths.source_folders);
}
