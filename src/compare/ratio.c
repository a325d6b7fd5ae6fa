#include "compare/ratio.h"

#define TRIFLING 0.01 /* a change that is surely smaller is no change */
#define SAME_WITHIN 0.02
#define ROUGHEST 0.1
/* What two runs of one program commonly differ by, which a single run cannot show. */
#define ASSUMED_SCATTER 0.03
enum { MOST_DEGREES = 120, FIRST_LOOK = 8 };

/* For whole degrees of freedom it is a finite series in the angle atan(t ÷ √degrees). */
static double chance_within(double angle, size_t degrees) {
    double square = cos(angle) * cos(angle), term = degrees % 2 ? cos(angle) : 1, sum = 0;
    for (size_t power = degrees % 2; power + 2 <= degrees; power += 2) {
        sum += term;
        term *= square * (double)(power + 1) / (double)(power + 2);
    }
    return degrees % 2 ? (angle + sin(angle) * sum) / M_PI_2 : sin(angle) * sum;
}

double student_limit(double risk, size_t degrees) {
    degrees = LESSER(degrees, MOST_DEGREES);
    double low = 0, high = M_PI_2;
    for (int step = 0; step < 40; step++) {
        double middle = (low + high) / 2;
        *(1 - chance_within(middle, degrees) > risk ? &low : &high) = middle;
    }
    return sqrt((double)degrees) * tan(high);
}

static int compare_doubles(const void *left, const void *right) {
    return ORDER(*(const double *)left, *(const double *)right);
}

/* At each end. With very few runs, none can be spared. */
static size_t trimmed_count(size_t count) {
    return count > 3 ? (count - 3) / 5 : 0;
}

struct trimming {
    double mean, least, most;
    double clamped_mean; /* of all values, once those outside are moved to `least` or `most` */
};

static struct trimming trim(const double *values, size_t count) {
    AUTO_FREE double *sorted = copy_bytes(values, count * sizeof *values);
    qsort(sorted, count, sizeof *sorted, compare_doubles);
    size_t cut = trimmed_count(count);
    double sum = 0, least = sorted[cut], most = sorted[count - 1 - cut];
    for (size_t i = cut; i < count - cut; i++)
        sum += sorted[i];
    return (struct trimming){sum / (double)(count - 2 * cut), least, most,
                             (sum + (double)cut * (least + most)) / (double)count};
}

double trimmed_mean(const double *values, size_t count) {
    return count ? trim(values, count).mean : NAN;
}

/* Of the two estimates. */
struct scatter {
    double before, after, both;
    size_t degrees;
};

static double clamped_deviation(const struct trimming *trimming, double value) {
    return fmin(fmax(value, trimming->least), trimming->most) - trimming->clamped_mean;
}

/* Yuen's, for trimmed means of pairs. */
static struct scatter scatter_of_pairs(struct readings before, struct readings after) {
    struct trimming first = trim(before.values, before.count), second = trim(after.values, after.count);
    size_t kept = before.count - 2 * trimmed_count(before.count);
    double scale = 1 / (double)(kept * (kept - 1));
    struct scatter scatter = {.degrees = kept - 1};
    for (size_t i = 0; i < before.count; i++) {
        double one = clamped_deviation(&first, before.values[i]),
               other = clamped_deviation(&second, after.values[i]);
        scatter.before += scale * one * one;
        scatter.after += scale * other * other;
        scatter.both += scale * one * other;
    }
    scatter.before += before.grain * before.grain / (double)(4 * kept);
    scatter.after += after.grain * after.grain / (double)(4 * kept);
    return scatter;
}

static double variance_of_one(struct readings readings) {
    return readings.is_exact ? 0
                             : readings.variance + readings.grain * readings.grain +
                                   pow(ASSUMED_SCATTER * *readings.values, 2);
}

/* Fieller's: every r for which after − r × before is within `limit` standard errors of nothing. */
static void find_interval(struct ratio *ratio, struct scatter scatter, double limit) {
    double square = limit * limit, first = ratio->before * ratio->before - square * scatter.before,
           cross = ratio->before * ratio->after - square * scatter.both,
           second = ratio->after * ratio->after - square * scatter.after,
           root = sqrt(fmax(cross * cross - first * second, 0));
    ratio->low = second > 0 && cross + root > 0 ? fmin(second / (cross + root), ratio->value) : 0;
    ratio->high = first > 0 ? fmax((cross + root) / first, ratio->value) : INFINITY;
}

struct ratio estimate_ratio(struct readings before, struct readings after, double risk) {
    struct ratio ratio = {trimmed_mean(before.values, before.count), trimmed_mean(after.values, after.count)};
    ratio.value = ratio.low = ratio.high = ratio.after / ratio.before;
    if (isnan(ratio.value))
        return ratio;
    struct scatter scatter =
        before.count > 1 ? scatter_of_pairs(before, after)
                         : (struct scatter){variance_of_one(before), variance_of_one(after), 0, MOST_DEGREES};
    find_interval(&ratio, scatter, student_limit(risk, scatter.degrees));
    ratio.change = ratio.low > 1 && ratio.high > 1 + TRIFLING                      ? CHANGE_SLOWER
                   : ratio.high < 1 && ratio.low < 1 - TRIFLING                    ? CHANGE_FASTER
                   : ratio.low >= 1 - SAME_WITHIN && ratio.high <= 1 + SAME_WITHIN ? CHANGE_SAME
                                                                                   : CHANGE_UNCLEAR;
    return ratio;
}

const char *change_name(enum change change) {
    static const char *const names[] = {"unclear", "same", "slower", "faster"};
    return names[change];
}

/* Each look comes after half as many rounds again. Their shares, 1/2 + 1/6 + 1/12 + …, add up to 1. */
double early_risk(size_t rounds) {
    size_t look = 1, at = FIRST_LOOK;
    for (; at < rounds; at += at / 2)
        look++;
    return at == rounds ? (0.05 - FINAL_RISK) / (double)(look * (look + 1)) : 0;
}

bool is_narrow(const struct ratio *ratio, double enough) {
    return ratio->low > 0 &&
           log(ratio->high / ratio->low) / 2 <= fmin(fmax(enough, fabs(log(ratio->value)) / 5), ROUGHEST);
}
