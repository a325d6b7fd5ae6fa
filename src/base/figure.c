#include "base/figure.h"

#include "base/text.h"

#include <stdio.h>

struct figure seconds_figure(double seconds, double whole_s) {
    struct figure figure;
    if (whole_s < 0.1)
        snprintf(figure.text, sizeof figure.text, "%.1f ms", seconds * 1000);
    else
        snprintf(figure.text, sizeof figure.text, "%.*f s", whole_s < 2 ? 3 : whole_s < 200 ? 2 : 1, seconds);
    return figure;
}

struct figure duration_figure(double seconds) {
    static const char *const units[] = {"ns", "µs", "ms", "s"};
    double value = seconds * 1e9;
    size_t step = 0;
    for (; value >= 999.5 && step + 1 < COUNT_OF(units); step++)
        value /= 1000;
    struct figure figure;
    snprintf(figure.text, sizeof figure.text, "%.*f %s", step ? (value < 9.995) + (value < 99.95) : 0, value,
             units[step]);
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
