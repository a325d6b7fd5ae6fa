/* The sections about wall time: the verdict, a thread's states, waits, system calls and threads. */
#include "base/file.h"
#include "base/text.h"
#include "profile/ranking.h"
#include "profile/waits.h"
#include "report/text/figures.h"
#include "report/text/sections.h"

#include <inttypes.h>

#define WORTH_MENTIONING 0.005

static enum thread_state longest_wait(const struct profile_thread *thread) {
    enum thread_state longest = STATE_BLOCKED;
    for (enum thread_state state = STATE_BLOCKED; state < STATE_COUNT; state++)
        longest = thread->state_s[state] > thread->state_s[longest] ? state : longest;
    return longest;
}

void print_verdict(const struct profile *profile, struct screen *screen) {
    const struct profile_run *run = &profile->run;
    if (!run->verdict)
        return;
    static const char *const leads[] = {[VERDICT_CPU] = "It is the CPU: ",
                                        [VERDICT_MIXED] = "It is partly the CPU: ",
                                        [VERDICT_WAITING] = "It is not the CPU: ",
                                        [VERDICT_STARVED] = "It is short of CPU: "};
    const struct profile_thread *thread = &profile->threads.items[profile->focus];
    enum thread_state wait = longest_wait(thread);
    AUTO_BUFFER text = {0};
    buffer_format(&text, "it kept %.*f of %s CPUs busy", run->cpu_s < 0.1 * run->wall_s ? 2 : 1,
                  run->cpu_s / run->wall_s, grouped(run->cpu_count).text);
    if (run->verdict == VERDICT_STARVED)
        buffer_format(&text, ", and its threads waited %s for one",
                      seconds_figure(run->runnable_s, run->wall_s).text);
    else if (run->verdict != VERDICT_CPU && thread->state_s[wait] > 0.1 * run->wall_s)
        buffer_format(&text, ", and spent %s of the run %s",
                      percent_figure(thread->state_s[wait] / run->wall_s).text, thread_state_words(wait));
    buffer_append(&text, ".");
    screen_paragraph(screen, STYLE_HEADING, leads[run->verdict], buffer_text(&text));
}

void print_thread_states(const struct profile *profile, struct screen *screen) {
    if (!profile->threads.count)
        return;
    const struct profile_thread *thread = &profile->threads.items[profile->focus];
    AUTO_RANKING states = {0};
    for (uint32_t state = 0; state < STATE_COUNT; state++)
        if (thread->state_s[state] > WORTH_MENTIONING * thread->wall_s)
            ARRAY_PUSH(states, (struct ranked){state, thread->state_s[state]});
    ranking_sort(&states);
    AUTO_FREE char *title =
        thread->is_main ? copy_text("Main thread") : format_text("Thread %" PRIu64, thread->tid);
    struct item_line line = item_line_start(screen, title);
    ARRAY_EACH (state, states)
        item_line_add(&line, "%s %s", thread_state_words(state->id),
                      seconds_figure(state->cost, profile->run.wall_s).text);
    screen_end_line(screen);
}

static void add_wall_cell(struct table *table, const struct profile *profile, double seconds) {
    if (seconds > 0)
        table_add(table, STYLE_PLAIN, "%s", seconds_figure(seconds, profile->run.wall_s).text);
    else
        table_add(table, STYLE_FAINT, "-");
}

static void add_wait_row(struct table *table, const struct profile *profile, const struct profile_wait *wait,
                         double seconds) {
    const struct profile_line *line = &profile->lines.items[wait->line];
    double share = seconds / profile->run.wall_s;
    table_add(table, STYLE_PLAIN, "%s",
              wait->line ? profile->functions.items[line->function].name : "[unknown]");
    table_add(table, share >= 0.1 ? STYLE_HOT : STYLE_PLAIN, "%s %4s",
              seconds_figure(seconds, profile->run.wall_s).text, percent_figure(share).text);
    table_add(table, STYLE_PLAIN, "%s", thread_state_words(wait->state));
    table_add(table, STYLE_FAINT, "%s",
              profile->functions.items[wait->system_call].call_name
                  ? profile->functions.items[wait->system_call].call_name
                  : "");
    add_place_cell(table, profile, line, line->function);
}

static void print_wait_table(const struct profile *profile, bool is_of_focus, struct section_limits limits,
                             struct screen *screen) {
    AUTO_RANKING ranking = rank_waits(profile, is_of_focus);
    const char *title = !is_of_focus                                     ? "Waits of all threads"
                        : profile->threads.count == 1                    ? "Waits"
                        : profile->threads.items[profile->focus].is_main ? "Waits of the main thread"
                                                                         : "Waits of that thread";
    AUTO_TABLE table = {{{title, FIT_NAME},
                         TIME_COLUMN("of wall"),
                         {"kind", FIT_CUT_END},
                         {"at", FIT_CUT_END, .is_optional = true},
                         {"", FIT_CUT_START, .is_optional = true}}};
    size_t shown = 0;
    for (; shown < LESSER(ranking.count, limits.rows) &&
           ranking.items[shown].cost > limits.least_share * profile->run.wall_s;
         shown++)
        add_wait_row(&table, profile, &profile->waits.items[ranking.items[shown].id],
                     ranking.items[shown].cost);
    if (shown)
        table_print(&table, screen);
    else if (limits.says_what_is_left)
        screen_paragraph(screen, STYLE_PLAIN, "", "No thread was seen blocked.");
    print_rows_left(ranking.count - shown, limits, screen);
}

static void print_gil_holders(const struct profile *profile, struct section_limits limits,
                              struct screen *screen) {
    AUTO_TABLE table = {{{"The GIL was held by", FIT_NAME},
                         TIME_COLUMN("others waited"),
                         {"thread", .is_right_aligned = true},
                         {"", FIT_CUT_START, .is_optional = true}}};
    size_t count = profile->python.gil_holders.count, shown = LESSER(count, limits.rows);
    for (size_t i = 0; i < shown; i++) {
        const struct gil_holder *holder = &profile->python.gil_holders.items[i];
        const struct profile_line *line = &profile->lines.items[holder->line];
        table_add(&table, STYLE_PLAIN, "%s",
                  holder->line ? profile->functions.items[line->function].name
                               : "[changing hands, or unknown]");
        add_wall_cell(&table, profile, holder->wait_s);
        table_add(&table, STYLE_FAINT, "%.0" PRIu64, holder->tid);
        table_add(&table, STYLE_FAINT, "%s%s%.0" PRIu32, path_name(line->file), line->number ? ":" : "",
                  line->number);
    }
    if (!shown)
        return;
    screen_end_line(screen);
    table_print(&table, screen);
    print_rows_left(count - shown, limits, screen);
}

void print_waits(const struct profile *profile, struct section_limits limits, struct screen *screen) {
    print_wait_table(profile, false, limits, screen);
    print_gil_holders(profile, limits, screen);
}

void print_focus_waits(const struct profile *profile, struct section_limits limits, struct screen *screen) {
    limits.least_share *= 4;
    if (profile->threads.count)
        print_wait_table(profile, true, limits, screen);
}

void print_system_calls(const struct profile *profile, struct section_limits limits, struct screen *screen) {
    AUTO_RANKING ranking = rank_system_calls(profile);
    AUTO_TABLE table = {{{"System call", FIT_CUT_END},
                         TIME_COLUMN("running"),
                         ERROR_COLUMN,
                         TIME_COLUMN("blocked"),
                         {"chiefly from", FIT_NAME, .is_optional = true}}};
    size_t shown = LESSER(ranking.count, limits.rows);
    for (size_t i = 0; i < shown; i++) {
        const struct profile_function *call = &profile->functions.items[ranking.items[i].id];
        table_add(&table, STYLE_PLAIN, "%s", call->call_name);
        add_time_cell(&table, profile,
                      call->cost.total_s - (profile->counts_waits ? call->cost.total_wait_s : 0), true);
        add_error_cell(&table, profile, call->cost.total_s,
                       profile->counts_waits ? 0 : call->cost.total_samples);
        add_wall_cell(&table, profile, call->blocked_s);
        table_add(&table, STYLE_FAINT, "%s", profile->functions.items[call->host].name);
    }
    if (shown)
        table_print(&table, screen);
    else
        screen_paragraph(screen, STYLE_PLAIN, "", "No sample fell in a system call.");
    print_rows_left(ranking.count - shown, limits, screen);
}

void print_threads(const struct profile *profile, struct section_limits limits, struct screen *screen) {
    AUTO_RANKING ranking = rank_threads(profile);
    AUTO_TABLE table = {{{"Thread", FIT_CUT_END},
                         {"id", .is_right_aligned = true},
                         TIME_COLUMN("wall"),
                         {"user", .is_right_aligned = true, .is_optional = true},
                         {"kernel", .is_right_aligned = true, .is_optional = true},
                         {"for a CPU", .is_right_aligned = true, .is_optional = true},
                         {"blocked", .is_right_aligned = true, .is_optional = true},
                         {"chiefly", FIT_CUT_END, .is_optional = true},
                         {"process", .is_right_aligned = true, .is_optional = true}}};
    size_t shown = LESSER(ranking.count, limits.rows);
    for (size_t i = 0; i < shown; i++) {
        const struct profile_thread *thread = &profile->threads.items[ranking.items[i].id];
        const double seconds[] = {thread->wall_s, thread->state_s[STATE_USER], thread->state_s[STATE_KERNEL],
                                  thread->runnable_s, thread->blocked_s};
        table_add(&table, STYLE_PLAIN, "%s", thread->name);
        table_add(&table, STYLE_PLAIN, "%" PRIu64, thread->tid);
        for (size_t column = 0; column < COUNT_OF(seconds); column++)
            add_wall_cell(&table, profile, seconds[column]);
        table_add(&table, STYLE_FAINT, "%s",
                  thread->blocked_s > 0.02 * thread->wall_s ? thread_state_words(longest_wait(thread)) : "");
        table_add(&table, STYLE_FAINT, "%" PRIu64, thread->pid);
    }
    table_print(&table, screen);
    print_rows_left(ranking.count - shown, limits, screen);
}
