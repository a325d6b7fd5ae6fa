/* What limits the rate of frames, from how the steady ones divide their time. */
#include "base/figure.h"
#include "profile/gles/model.h"
#include "profile/stages/durations.h"

#include <math.h>

#define NEARLY_ALL 0.7
#define A_PART 0.15
enum { WARM_UP_FRAMES = 2, FEWEST_FRAMES = 5 };

const char *gl_series_name(enum gl_series series) {
    static const char *const names[SERIES_COUNT] = {
        "frame_s",    "device_s",      "swap_s",         "stall_s",         "cpu_s",          "draw_calls",
        "primitives", "state_changes", "uploaded_bytes", "read_back_bytes", "shader_compiles"};
    return names[series];
}

const char *gl_limit_name(enum gl_limit limit) {
    static const char *const names[] = {NULL, "cpu", "gpu", "vsync", "presenting", "waits", "gpu-or-display"};
    return names[limit];
}

/* 0 unless the frames keep to a whole number of a common display's periods. */
static double find_refresh_hz(const struct durations *lengths) {
    static const double rates[] = {60, 120, 144, 90, 75, 50, 100, 165, 240, 85, 72};
    double median_ns = durations_quantile(lengths, 0.5);
    if (durations_quantile(lengths, 0.75) - durations_quantile(lengths, 0.25) > 0.15 * median_ns)
        return 0;
    for (int periods = 1; periods <= 4; periods++)
        for (size_t i = 0; i < COUNT_OF(rates); i++)
            if (fabs(median_ns / 1e9 * rates[i] / periods - 1) < 0.015)
                return rates[i];
    return 0;
}

static enum gl_limit judge(const struct profile_gl *gl, double refresh_hz) {
    const double *means = gl->means;
    double frame_s = means[SERIES_FRAME_S], gpu_s = means[SERIES_GPU_S], swap_s = means[SERIES_SWAP_S];
    double held_s = swap_s + means[SERIES_STALL_S], own_s = frame_s - held_s;
    /* Work that takes over a period misses the next, whatever the display does. */
    bool is_within_period = !(gpu_s * refresh_hz > 0.9) && (frame_s - swap_s) * refresh_hz < 0.9;
    if (refresh_hz > 0 && swap_s > A_PART * frame_s && is_within_period)
        return LIMIT_BY_VSYNC;
    if (gpu_s > NEARLY_ALL * frame_s && (held_s > A_PART * frame_s || !(means[SERIES_CPU_S] > gpu_s)))
        return LIMIT_BY_GPU;
    if (held_s > own_s && !(refresh_hz > 0 && own_s * refresh_hz >= 0.9))
        return isnan(gpu_s) ? (means[SERIES_STALL_S] > swap_s ? LIMIT_BY_GPU : LIMIT_BY_GPU_OR_DISPLAY)
               : gpu_s > held_s / 2 || gpu_s * refresh_hz > 0.9 ? LIMIT_BY_GPU
               : swap_s > means[SERIES_STALL_S]                 ? LIMIT_BY_PRESENTING
                                                                : LIMIT_BY_CPU;
    return means[SERIES_CPU_S] < own_s / 3 ? (gpu_s > own_s / 2 ? LIMIT_BY_GPU : LIMIT_BY_WAITS)
                                           : LIMIT_BY_CPU;
}

/* Where swaps do not block, as off screen, frames pile up, and a last finish waits for them all. */
static void spread_last_stall(struct profile_gl *gl, double steady) {
    double late_s = 0;
    for (size_t i = gl->frames.count;
         i-- && !gl->frames.items[i].count && gl->frames.items[i].sums[SERIES_DRAWS] == 0;)
        late_s += gl->frames.items[i].sums[SERIES_STALL_S];
    if (!(late_s > A_PART * steady * gl->means[SERIES_FRAME_S]))
        return;
    gl->means[SERIES_FRAME_S] += late_s / (double)gl->frame_count;
    gl->means[SERIES_STALL_S] += late_s / (double)gl->frame_count;
    gl->means[SERIES_GPU_S] = gl->totals[SERIES_GPU_S] / (double)gl->frame_count;
}

void gl_find_limit(struct profile_gl *gl) {
    struct durations lengths = {0};
    double counts[SERIES_COUNT] = {0}, may_wait = 0;
    bool skips_first = gl->frame_count > 2 * (uint64_t)WARM_UP_FRAMES;
    ARRAY_EACH (frames, gl->frames) {
        if (!frames->count || frames->flags & GL_FRAME_IS_CAPTURED ||
            (skips_first && frames->number <= WARM_UP_FRAMES))
            continue;
        double count = (double)frames->count;
        durations_add(&lengths, (uint64_t)(1e9 * LESSER(frames->sums[SERIES_FRAME_S] / count, 1e9)), count);
        gl->slowest_s = GREATER(gl->slowest_s, frames->longest_s);
        may_wait += frames->flags & GL_FRAME_MAY_WAIT_FOR_DISPLAY ? count : 0;
        for (size_t i = 0; i < SERIES_COUNT; i++) {
            counts[i] += isnan(frames->sums[i]) ? 0 : count;
            gl->means[i] += isnan(frames->sums[i]) ? 0 : frames->sums[i];
        }
    }
    double steady = counts[SERIES_FRAME_S];
    for (size_t i = 0; i < SERIES_COUNT; i++)
        gl->means[i] = counts[i] > steady / 2 ? gl->means[i] / counts[i] : NAN;
    spread_last_stall(gl, steady);
    durations_sort(&lengths);
    gl->median_s = steady > 0 ? durations_quantile(&lengths, 0.5) / 1e9 : NAN;
    gl->p95_s = steady > 0 ? durations_quantile(&lengths, 0.95) / 1e9 : NAN;
    gl->slowest_s = steady > 0 ? gl->slowest_s : NAN;
    if (steady >= FEWEST_FRAMES && gl->means[SERIES_FRAME_S] > 0) {
        double refresh_hz = may_wait > steady / 2 ? find_refresh_hz(&lengths) : 0;
        gl->limit = judge(gl, refresh_hz);
        gl->refresh_hz = gl->limit == LIMIT_BY_VSYNC ? refresh_hz : 0;
    }
    ARRAY_FREE(lengths.lengths);
}

char *gl_limit_words(const struct profile_gl *gl) {
    static const char *const leads[] = {
        "", "The CPU", "The GPU", "Vsync", "Presenting", "A wait outside GL", "The GPU or the display"};
    const double *means = gl->means;
    if (!gl->limit)
        return copy_text("");
    double own_s = GREATER(means[SERIES_FRAME_S] - means[SERIES_SWAP_S] - means[SERIES_STALL_S], 0);
    AUTO_FREE char *display =
        gl->refresh_hz > 0
            ? format_text(", at %.0f Hz,", gl->refresh_hz)
            : copy_text(gl->limit == LIMIT_BY_GPU && gl->is_software ? ", here a software renderer," : "");
    AUTO_FREE char *stalled = means[SERIES_STALL_S] > 0.01 * means[SERIES_FRAME_S]
                                  ? format_text(", %s is stalled in reads and finishes",
                                                duration_figure(means[SERIES_STALL_S]).text)
                                  : copy_text("");
    AUTO_FREE char *gpu = isnan(means[SERIES_GPU_S]) ? copy_text("The GPU's time is not known.")
                                                     : format_text("The GPU works for %s.",
                                                                   duration_figure(means[SERIES_GPU_S]).text);
    return format_text("%s%s limits the frame rate: of a frame's %s, %s goes to the program and its calls%s, "
                       "and %s to the swap. %s",
                       leads[gl->limit], display, duration_figure(means[SERIES_FRAME_S]).text,
                       duration_figure(own_s).text, stalled, duration_figure(means[SERIES_SWAP_S]).text, gpu);
}
