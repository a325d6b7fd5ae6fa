/* Times, sizes and shares, as people read them. */
#pragma once

struct figure {
    char text[48];
};

/* With as many decimals as suit a run of that length, so that a column lines up. */
struct figure seconds_figure(double seconds, double whole_s);
/* Three digits, in the unit that suits it. */
struct figure duration_figure(double seconds);
struct figure percent_figure(double share);
struct figure bytes_figure(double bytes);
struct figure count_figure(double count);
