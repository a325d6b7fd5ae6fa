#include "report/text/figures.h"

#include "base/file.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#define HOT_SHARE 0.1

struct figure cost_figure(const struct profile *profile, double seconds) {
    return profile->run.unit ? count_figure(profile_count(seconds))
                             : seconds_figure(seconds, profile->run.whole_s);
}

void add_time_cell(struct table *table, const struct profile *profile, double seconds, bool can_be_hot) {
    double share = profile_share(profile, seconds);
    if (seconds == 0)
        table_add(table, STYLE_FAINT, "-");
    else
        table_add(table, can_be_hot && share >= HOT_SHARE ? STYLE_HOT : STYLE_PLAIN, "%s %4s",
                  cost_figure(profile, seconds).text, percent_figure(share).text);
}

struct figure error_figure(double points) {
    struct figure figure;
    snprintf(figure.text, sizeof figure.text, "±%.*f", points <= 0.9,
             points <= 0.9 ? ceil(10 * points) / 10 : points);
    return figure;
}

void add_error_cell(struct table *table, const struct profile *profile, double seconds, uint64_t samples) {
    double points = 100 * profile_share(profile, profile_error_s(profile, seconds, samples));
    table_add(table, STYLE_FAINT, "%s",
              samples && !has_estimated_totals(profile) ? error_figure(points).text : "");
}

void add_place_cell(struct table *table, const struct profile *profile, const struct profile_line *line,
                    uint32_t function) {
    if (line->number)
        table_add(table, STYLE_FAINT, "%s:%" PRIu32, path_name(line->file), line->number);
    else
        table_add(table, STYLE_FAINT, "%s",
                  profile->modules.items[profile->functions.items[function].module].name);
}
