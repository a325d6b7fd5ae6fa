#include "cli/option_values.h"

#include "base/file.h"
#include "base/host.h"
#include "base/text.h"
#include "record/perf/chosen_events.h"
#include "record/period.h"

#include <ctype.h>
#include <errno.h>

enum { MOST_CPUS = 1024 };

static bool read_number(const char *text, double least, double most, double *number) {
    char *end;
    *number = strtod(text, &end);
    return end != text && !*end && *number >= least && *number <= most;
}

static bool is_all_digits(const char *text) {
    return *text && !text[strspn(text, "0123456789")];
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
    if (!read_number(text, 1, INT32_MAX, &number) || !is_all_digits(text))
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
        if (!read_number(value, 0, UINT16_MAX, &port) || !is_all_digits(value))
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
    if (!read_number(text, 1, (double)most, &number) || !is_all_digits(text))
        return FAIL(error, "%s takes a whole number from 1 to %zu, not \"%.100s\".", option, most, text);
    *count = (size_t)number;
    return true;
}

static bool read_rank(const char *text, uint64_t *rank, struct error *error) {
    *rank = strtoull(text, NULL, 10);
    return is_all_digits(text) || FAIL(error, "--rank takes a number, such as 0, not \"%.100s\".", text);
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

bool take_option(int code, const char *value, struct options *options, struct error *error) {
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
