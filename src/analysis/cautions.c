/* Warns where the run that was measured is not like the one that the user cares about. */
#include "analysis/causes/causes.h"
#include "profile/warnings.h"

static void warn_of_findings(struct profile *profile) {
    double shares[CAUSE_COUNT] = {0};
    ARRAY_EACH (finding, profile->findings)
        shares[finding->cause] += finding->share;
    if (shares[CAUSE_UNOPTIMIZED_BUILD] >= 0.1)
        warn(profile, "unoptimized",
             "%s of the run is in unoptimized code. An optimized build will spend its time elsewhere.",
             percent_figure(shares[CAUSE_UNOPTIMIZED_BUILD]).text);
    if (shares[CAUSE_INSTRUMENTATION] >= 0.1)
        warn(profile, "instrumented",
             "%s of the run is in instrumented code or its hooks. A plain build will spend its time "
             "elsewhere.",
             percent_figure(shares[CAUSE_INSTRUMENTATION]).text);
    shares[CAUSE_WARM_UP] += shares[CAUSE_KERNEL_COMPILE];
    if (shares[CAUSE_WARM_UP] >= 0.3)
        warn(profile, "warm-up",
             "%s of the run is warm-up, so the shares are not those of the steady state. Run for longer, or "
             "leave it out with --from.",
             percent_figure(LESSER(shares[CAUSE_WARM_UP], 1)).text);
}

/* The program's threads waited for a CPU although it was not using all that it may. */
static void warn_of_other_programs(const struct inquiry *inquiry) {
    struct profile *profile = inquiry->profile;
    const double *gauges = profile->run.overall.gauges;
    double kept_s = 0, wanted_s = 0;
    for (size_t i = 0; i < inquiry->wall.count; i++) {
        const float *threads = inquiry->wall.slices[i];
        double wanted =
            LESSER(threads[TALLY_WORKING] + threads[TALLY_SPINNING], (double)profile->run.cpu_count);
        wanted_s += wanted;
        kept_s += GREATER(wanted - threads[TALLY_ON_CPU], 0);
    }
    double kept =
        LESSER(kept_s / GREATER(wanted_s, 1e-9),
               profile->run.runnable_s / GREATER(profile->run.cpu_s + profile->run.runnable_s, 1e-9));
    if (kept > 0.15 && others_cpu_s(profile) > 0.3 * profile->run.whole_wall_s &&
        profile->run.whole_wall_s > 0.2 && gauges[COUNTER_THROTTLED_NS] == 0)
        warn(profile, "busy-machine",
             "Other programs kept this one from a CPU for %s of the time in which it wanted one, and they "
             "share its caches and memory. Record again when it is quieter.",
             percent_figure(kept).text);
}

static void warn_of_frequency(struct profile *profile) {
    double fastest = 0, busy_s = 0, slow_s = 0, slowest = 0;
    ARRAY_EACH (moment, profile->timeline)
        fastest = moment->cpu_s > 0.5 * moment->length_s ? GREATER(fastest, moment->gauges[COUNTER_CPU_KHZ])
                                                         : fastest;
    ARRAY_EACH (moment, profile->timeline) {
        double khz = moment->gauges[COUNTER_CPU_KHZ];
        bool is_slow = khz > 0 && khz < 0.75 * fastest && moment->cpu_s > 0.5 * moment->length_s;
        busy_s += moment->cpu_s;
        slow_s += is_slow ? moment->cpu_s : 0;
        slowest = is_slow && (slowest == 0 || khz < slowest) ? khz : slowest;
    }
    if (slow_s > 0.15 * busy_s)
        warn(profile, "frequency",
             "The CPUs ran at %.1f to %.1f GHz, so equal work took unequal time. Let the machine cool, or "
             "choose the performance governor.",
             slowest / 1e6, fastest / 1e6);
}

void warn_of_the_measurement(const struct inquiry *inquiry) {
    warn_of_findings(inquiry->profile);
    warn_of_other_programs(inquiry);
    warn_of_frequency(inquiry->profile);
}
