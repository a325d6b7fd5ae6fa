#include "report/text/figures.h"

#include "base/text.h"

#include <math.h>
#include <stdio.h>

#define HOT_SHARE 0.1

struct figure seconds_figure(double seconds, double whole_s) {
    struct figure figure;
    if (whole_s < 0.1)
        snprintf(figure.text, sizeof figure.text, "%.1f ms", seconds * 1000);
    else
        snprintf(figure.text, sizeof figure.text, "%.*f s", whole_s < 2 ? 3 : whole_s < 200 ? 2 : 1, seconds);
    return figure;
}

struct figure percent_figure(double share) {
    struct figure figure = {"<1%"};
    if (share >= 0.005 || share <= 0)
        snprintf(figure.text, sizeof figure.text, "%.0f%%", 100 * share);
    return figure;
}

static struct figure scaled_figure(double value, const char *const units[5]) {
    int step = 0;
    for (; value >= 999.5 && step < 4; step++)
        value /= 1000;
    struct figure figure;
    snprintf(figure.text, sizeof figure.text, "%.*f%s", step && value < 9.95, value, units[step]);
    return figure;
}

struct figure bytes_figure(double bytes) {
    return scaled_figure(bytes, (const char *const[]){" B", " kB", " MB", " GB", " TB"});
}

struct figure count_figure(double count) {
    if (count >= 1e6)
        return scaled_figure(count, (const char *const[]){"", "k", " M", " G", " T"});
    struct figure figure;
    snprintf(figure.text, sizeof figure.text, "%s", grouped((uint64_t)(count + 0.5)).text);
    return figure;
}

void add_time_cell(struct table *table, const struct profile *profile, double seconds, bool can_be_hot) {
    double share = profile_share(profile, seconds);
    if (seconds == 0)
        table_add(table, STYLE_FAINT, "-");
    else
        table_add(table, can_be_hot && share >= HOT_SHARE ? STYLE_HOT : STYLE_PLAIN, "%s %4s",
                  seconds_figure(seconds, profile->run.whole_s).text, percent_figure(share).text);
}

void add_error_cell(struct table *table, const struct profile *profile, double seconds, uint64_t samples) {
    double points = 100 * profile_share(profile, profile_error_s(profile, seconds, samples));
    if (!samples)
        table_add(table, STYLE_PLAIN, "%s", "");
    else if (points <= 0.9)
        table_add(table, STYLE_FAINT, "±%.1f", ceil(10 * points) / 10);
    else
        table_add(table, STYLE_FAINT, "±%.0f", points);
}
