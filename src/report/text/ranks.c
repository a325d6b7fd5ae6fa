#include "report/text/ranks.h"

#include "base/text.h"
#include "profile/hosts.h"
#include "profile/ranking.h"
#include "report/text/figures.h"

#include <inttypes.h>

#define UNEVEN 0.15

static struct figure time_figure(const struct profile *profile, double seconds) {
    return profile->run.unit
               ? cost_figure(profile, seconds)
               : seconds_figure(seconds, GREATER(profile->spreads.wall.most, profile->spreads.cpu.most));
}

static void add_spread(struct table *table, const struct profile *profile, const char *lead, const char *name,
                       const struct spread *spread) {
    table_add_led(table, STYLE_PLAIN, lead, name);
    table_add(table, STYLE_PLAIN, "%s", time_figure(profile, spread->least).text);
    table_add(table, STYLE_PLAIN, "%s", time_figure(profile, spread->mean).text);
    table_add(table, STYLE_PLAIN, "%s", time_figure(profile, spread->most).text);
    table_add(table, STYLE_FAINT, "%" PRIu64, profile->ranks.items[spread->most_at].number);
    table_add(table, spread_imbalance(spread) >= UNEVEN ? STYLE_HOT : STYLE_FAINT, "+%.0f%%",
              100 * spread_imbalance(spread));
}

enum group { GROUP_CALLS, GROUP_STAGES, GROUP_FUNCTIONS, GROUPS };

static const struct spread *spread_in(const struct profile *profile, enum group group, uint32_t id,
                                      const char **name) {
    *name = group == GROUP_CALLS    ? profile->mpi_calls.items[id].name
            : group == GROUP_STAGES ? profile->stages.items[id].name
                                    : profile->functions.items[id].name;
    return group == GROUP_CALLS    ? &profile->mpi_calls.items[id].spread
           : group == GROUP_STAGES ? &profile->stages.items[id].spread
                                   : &profile->functions.items[id].spread;
}

/* Briefly, it leaves out what another group has: sampled stages are functions, and MPI's functions are calls.
 */
static struct ranking rank_group(const struct profile *profile, enum group group,
                                 struct section_limits limits) {
    struct ranking ranking = {0};
    size_t count = group == GROUP_CALLS    ? profile->mpi_calls.count
                   : group == GROUP_STAGES ? profile->stages.count
                                           : profile->functions.count;
    double least_s = limits.least_share *
                     (group == GROUP_FUNCTIONS ? profile->spreads.cpu.mean : profile->spreads.wall.mean);
    for (uint32_t id = 0; id < count; id++) {
        const char *name;
        const struct spread *spread = spread_in(profile, group, id, &name);
        bool is_dull =
            group == GROUP_STAGES
                ? is_sampled_source(profile->stages.items[id].source)
                : group == GROUP_FUNCTIONS && (profile->functions.items[id].kind != FUNCTION_KIND_NAMED ||
                                               is_startup_function(profile, id) || !strcmp(name, "main") ||
                                               !profile->functions.items[id].is_outside_mpi);
        if (spread->most > least_s && !(is_dull && limits.least_share > 0))
            ARRAY_PUSH(ranking, (struct ranked){id, spread->most});
    }
    ranking_sort(&ranking);
    return ranking;
}

static void add_group(struct table *table, const struct profile *profile, enum group group,
                      const struct ranking *ranking, size_t rows) {
    static const char *const headings[] = {"Calls of MPI", "Stages", "Functions, with their callees"};
    if (!rows)
        return;
    table_add(table, STYLE_HEADING, "%s", headings[group]);
    for (size_t column = 1; table->columns[column].title; column++)
        table_add(table, STYLE_PLAIN, "%s", "");
    for (size_t i = 0; i < rows; i++) {
        const char *name;
        const struct spread *spread = spread_in(profile, group, ranking->items[i].id, &name);
        add_spread(table, profile, "  ", name, spread);
    }
}

static char *title_of(const struct profile *profile) {
    AUTO_MAP hosts = {0};
    ARRAY_EACH (rank, profile->ranks)
        map_put_id(&hosts, hash_text(rank->host), 1);
    AUTO_FREE char *where = format_text(" on %s hosts", grouped(hosts.count).text);
    return format_text("Across %s %s%s%s", grouped(profile->ranks.count).text, rank_word(profile),
                       profile->ranks.count == 1 ? "" : "s", hosts.count > 1 ? where : "");
}

void print_spreads(const struct profile *profile, struct section_limits limits, struct screen *screen) {
    AUTO_FREE char *title = title_of(profile);
    AUTO_TABLE table = {{{title, FIT_NAME},
                         TIME_COLUMN("least"),
                         TIME_COLUMN("mean"),
                         TIME_COLUMN("most"),
                         {"at", .is_right_aligned = true, .is_optional = true},
                         TIME_COLUMN("imbalance")}};
    if (profile->spreads.wall.most > 0)
        add_spread(&table, profile, "", "Wall time", &profile->spreads.wall);
    add_spread(&table, profile, "", profile->run.unit ? profile->run.unit : "CPU time",
               &profile->spreads.cpu);
    if (profile->mpi_calls.count)
        add_spread(&table, profile, "", "In MPI", &profile->spreads.mpi);
    if (profile->mpi_calls.count && !profile_is_imported(profile))
        add_spread(&table, profile, "", "Outside MPI", &profile->spreads.work);
    size_t left_out = 0;
    for (enum group group = 0; group < GROUPS; group++) {
        AUTO_RANKING ranking = rank_group(profile, group, limits);
        add_group(&table, profile, group, &ranking, LESSER(ranking.count, limits.rows));
        left_out += ranking.count - LESSER(ranking.count, limits.rows);
    }
    table_print(&table, screen);
    print_rows_left(left_out, limits, screen);
}

void print_ranks(const struct profile *profile, struct section_limits limits, struct screen *screen) {
    if (!profile->ranks.count) {
        screen_paragraph(screen, STYLE_PLAIN, "",
                         "This is one capture. `whyslow merge` joins those of several ranks.");
        return;
    }
    print_spreads(profile, limits, screen);
    screen_end_line(screen);
    AUTO_TABLE table = {{{profile->has_ranks ? "Rank" : "Capture", .is_right_aligned = true},
                         TIME_COLUMN("wall"),
                         TIME_COLUMN("CPU"),
                         TIME_COLUMN(profile->mpi_calls.count ? "in MPI" : ""),
                         {"host", FIT_CUT_END, .is_optional = true},
                         {"file", FIT_CUT_START},
                         {""}}};
    AUTO_RANKING ranking = {0};
    for (uint32_t i = 0; i < profile->ranks.count; i++) {
        const struct profile_rank *rank = &profile->ranks.items[i];
        /* If not all fit, then the busiest. */
        ARRAY_PUSH(ranking,
                   (struct ranked){i, profile->ranks.count > limits.rows ? rank->wall_s - rank->mpi_s : 0});
    }
    ranking_sort(&ranking);
    for (size_t i = 0; i < LESSER(ranking.count, limits.rows); i++) {
        const struct profile_rank *rank = &profile->ranks.items[ranking.items[i].id];
        AUTO_FREE char *status = format_text("exit status %u", (unsigned)rank->exit_status);
        table_add(&table, STYLE_PLAIN, "%" PRIu64, rank->number);
        table_add(&table, STYLE_PLAIN, "%s",
                  rank->wall_s > 0 ? time_figure(profile, rank->wall_s).text : "-");
        table_add(&table, STYLE_PLAIN, "%s", time_figure(profile, rank->cpu_s).text);
        table_add(&table, STYLE_PLAIN, "%s",
                  profile->mpi_calls.count ? time_figure(profile, rank->mpi_s).text : "");
        table_add(&table, STYLE_FAINT, "%s", rank->host);
        table_add(&table, STYLE_FAINT, "%s", rank->file);
        table_add(&table, STYLE_WARNING, "%s", rank->exit_status > 0 ? status : "");
    }
    table_print(&table, screen);
    print_rows_left(ranking.count - LESSER(ranking.count, limits.rows), limits, screen);
}
