#include "compare/sweep.h"
#include "cli/cli.h"
#include "cli/pages.h"
#include "cli/trial_commands.h"
#include "compare/command_text.h"
#include "report/json/comparison.h"
#include "report/page/trials.h"
#include "report/text/sweep.h"

#include <unistd.h>

enum { MOST_SETTINGS = 64, MOST_THREADS = 4096 };

static bool read_threads(char *text, struct setting *setting, struct error *error) {
    text += strspn(text, " ");
    size_t digits = strspn(text, "0123456789");
    setting->threads = digits < 6 && !text[digits + strspn(text + digits, " ")] ? strtoul(text, NULL, 10) : 0;
    if (!setting->threads || setting->threads > MOST_THREADS)
        return FAIL(error,
                    "--threads takes numbers from 1 to %d with commas between, as in 1,2,4, not \"%.100s\".",
                    MOST_THREADS, text);
    text[digits] = '\0';
    setting->value = text + strspn(text, "0");
    return true;
}

/* Cuts the next value off the list. \, is a comma within one. */
static char *next_value(char **list) {
    char *value = *list, *to = value, *from = value;
    for (; *from && *from != ','; from++)
        *to++ = *(from += from[0] == '\\' && from[1] == ',');
    *list = *from ? from + 1 : NULL;
    *to = '\0';
    return value;
}

/* The settings point into the list. */
static bool read_settings(char *list, bool is_of_threads, struct sweep *sweep, struct error *error) {
    if (!is_of_threads) {
        size_t length = assigned_name_length(list);
        if (!length || !list[length + 1])
            return FAIL(error, "--env takes a name and its values, as in MODE=fast,exact, not \"%.100s\".",
                        list);
        list[length] = '\0';
        sweep->variable = list;
        list += length + 1;
    }
    while (list) {
        if (sweep->count == MOST_SETTINGS)
            return FAIL(error, "a sweep has at most %d settings. Divide it.", MOST_SETTINGS);
        struct setting *setting = &sweep->settings[sweep->count++];
        char *value = next_value(&list);
        setting->value = value;
        if (is_of_threads && !read_threads(value, setting, error))
            return false;
        for (const struct setting *earlier = sweep->settings; earlier < setting; earlier++)
            if (!strcmp(earlier->value, setting->value))
                return FAIL(error,
                            "the list has \"%.100s\" twice. Give each once: it is run many times anyway.",
                            setting->value);
    }
    return true;
}

static int run_sweep(const struct options *options, struct sweep *sweep) {
    struct trials trials = {0};
    sweep_prepare(sweep, options->operands, &trials);
    int status = run_trials(options, &trials);
    if (!status) {
        sweep_conclude(sweep, &trials);
        AUTO_SCREEN screen = screen_for(STDOUT_FILENO);
        if (options->wants_json)
            json_sweep(sweep, &screen.text);
        else
            print_sweep(sweep, options->view.limit, &screen);
        status = page_takes_output(options) ? 0 : print_result(buffer_span(&screen.text));
    }
    if (options->page_path && !status) {
        AUTO_BUFFER page = {0};
        sweep_page(sweep, options->operands, &page);
        status = save_page(options->page_path, buffer_span(&page));
    }
    sweep_deinit(sweep, &trials);
    return status;
}

int command_sweep(int count, char **words) {
    struct error error;
    AUTO_OPTIONS options;
    if (!options_parse(count, words, OPTIONS_NAMES | OPTIONS_TRIALS | OPTIONS_SWEEP, &options, &error))
        return fail_with(STATUS_BAD_INPUT, &error);
    if (options.wants_help)
        return print_help("sweep");
    if (!options.swept_list || !options.operands[0]) {
        complain("sweep needs %s, as in: whyslow sweep --threads 1,2,4 -- ./program",
                 options.swept_list ? "a program" : "--threads or --env");
        return STATUS_BAD_INPUT;
    }
    if (check_page_path(&options, options.operands))
        return STATUS_BAD_INPUT;
    AUTO_FREE char *list = copy_text(options.swept_list);
    struct setting settings[MOST_SETTINGS] = {0};
    struct sweep sweep = {.settings = settings};
    return read_settings(list, options.sweeps_threads, &sweep, &error) ? run_sweep(&options, &sweep)
                                                                       : fail_with(STATUS_BAD_INPUT, &error);
}
