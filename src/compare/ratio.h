/* The ratio of two times, with an interval and a verdict. docs/comparing.md states the method. */
#pragma once
#include "base/memory.h"

#include <math.h>

enum change { CHANGE_UNCLEAR, CHANGE_SAME, CHANGE_SLOWER, CHANGE_FASTER };

/* One quantity in each run of one side. The runs of two sides are paired by their place. */
struct readings {
    const double *values;
    size_t count;
    double variance; /* of one run, as far as that run can tell; used if there is no other */
    double grain;    /* what a sample is worth: runs that agree exactly may still be off by that */
    bool is_exact;
};

struct ratio {
    double before, after;
    double value, low, high; /* after ÷ before; infinite where `before` may be nothing */
    enum change change;
};

/* `risk` is the chance that the interval misses the truth. If a value is unknown, all is. */
struct ratio estimate_ratio(struct readings before, struct readings after, double risk);
/* What is left when the highest and the lowest are set aside. */
double trimmed_mean(const double *values, size_t count);
/* Student's: the size that is exceeded, in either direction, with that chance. */
double student_limit(double risk, size_t degrees);

const char *change_name(enum change change);

static inline bool is_changed(const struct ratio *ratio) {
    return ratio->change >= CHANGE_SLOWER;
}

/* Keeps the times, and claims nothing about them. */
static inline void withhold_verdict(struct ratio *ratio) {
    *ratio = (struct ratio){ratio->before, ratio->after, ratio->value, 0, INFINITY};
}

static inline double ratio_gain(const struct ratio *ratio) {
    return ratio->after - ratio->before;
}

/* The 5% chance of a false alarm is divided among all the moments at which the runs may end. */
#define FINAL_RISK 0.025
/* The part of it for ending early after so many rounds; 0 if they may not end there. */
double early_risk(size_t rounds);
/* Whether more runs would add little: it is known to within `enough`, or to a fifth of the change. */
bool is_narrow(const struct ratio *ratio, double enough);
