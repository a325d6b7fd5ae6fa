#include "base/file.h"
#include "base/shell.h"
#include "base/text.h"
#include "report/text/figures.h"
#include "report/text/imported.h"
#include "report/text/sections.h"

#include <math.h>

#define GAP "   "
enum { GAP_WIDTH = sizeof GAP - 1, SHORTEST_COMMAND = 24 };

static const char *plural(uint64_t count, const char *ending) {
    return count == 1 ? "" : ending;
}

static void describe_times(const struct profile *profile, struct buffer *text) {
    const struct profile_run *run = &profile->run;
    double longest_s = GREATER(run->wall_s, run->cpu_s);
    buffer_format(text, "%s wall, %s CPU, ", seconds_figure(run->wall_s, longest_s).text,
                  seconds_figure(run->cpu_s, longest_s).text);
    if (run->process_count < 2 || run->process_count < profile->threads.count)
        buffer_format(text, "%s thread%s%s", grouped(profile->threads.count).text,
                      plural(profile->threads.count, "s"), run->process_count > 1 ? " in " : "");
    if (run->process_count > 1)
        buffer_format(text, "%s processes", grouped(run->process_count).text);
    if (run->paused_s >= 0.01)
        buffer_format(text, ", %s not recorded", seconds_figure(run->paused_s, longest_s).text);
    if (run->exit_status)
        buffer_format(text, run->exit_status > INT32_MAX ? ", exit status 0x%08X" : ", exit status %u",
                      (unsigned)run->exit_status);
}

static void describe_samples(const struct profile *profile, struct buffer *text) {
    const struct profile_run *run = &profile->run;
    buffer_format(text, "%s sample%s by %.8s", grouped(run->samples).text, plural(run->samples, "s"),
                  strspn(run->engine, "abcdefghijklmnopqrstuvwxyz") == strlen(run->engine) ? run->engine
                                                                                           : "?");
    if (run->lost_samples)
        buffer_format(text, " (%s lost)", grouped(run->lost_samples).text);
    if (run->samples)
        buffer_format(text, ", %.4g%% whole stacks", floor(1000 * run->complete_stacks + 1e-6) / 10);
    double overhead = run->cpu_s > 0 ? 100 * run->overhead_s / GREATER(run->cpu_s, run->wall_s) : 0;
    if (overhead >= 0.75)
        buffer_format(text, ", overhead about %.0f%%", overhead);
    else if (overhead > 0)
        buffer_append(text, ", overhead under 1%");
}

void print_header(const struct profile *profile, const char *selection, struct screen *screen) {
    AUTO_BUFFER command = {0};
    AUTO_BUFFER facts = {0};
    ARRAY_EACH (word, profile->run.command) {
        buffer_append(&command, command.count ? " " : "");
        shell_put_word(&command,
                       **word == '/' && strlen(*word) > SHORTEST_COMMAND ? path_name(*word) : *word);
    }
    (profile_is_imported(profile) ? describe_imported_totals : describe_times)(profile, &facts);
    size_t times_length = facts.count;
    buffer_append(&facts, GAP);
    (profile_is_imported(profile) ? describe_imported_source : describe_samples)(profile, &facts);

    /* The command gives way a little, and then the figures move to the next line. */
    AUTO_FREE char *whole = printable(buffer_text(&command));
    size_t least = LESSER(text_width(whole), SHORTEST_COMMAND) + GAP_WIDTH;
    size_t on_first_line = least + facts.count <= screen->width    ? facts.count
                           : least + times_length <= screen->width ? times_length
                                                                   : 0;
    AUTO_FREE char *shown =
        fitted(whole, FIT_CUT_END, screen->width - (on_first_line ? on_first_line + GAP_WIDTH : 0));
    screen_put(screen, STYLE_HEADING, shown);
    buffer_format(&screen->text, GAP "%.*s", (int)on_first_line, buffer_text(&facts));
    screen_end_line(screen);
    if (on_first_line < facts.count)
        screen_paragraph(screen, STYLE_PLAIN, "",
                         buffer_text(&facts) + (on_first_line ? on_first_line + GAP_WIDTH : 0));
    if (*selection)
        screen_paragraph(screen, STYLE_HEADING, "Showing ", selection);
}
