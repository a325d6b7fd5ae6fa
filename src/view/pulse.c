#include "view/pulse.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "finish/finish.h"
#include "profile/ranking.h"
#include "report/json/ledger.h"
#include "view/live_gl.h"
#include "view/window.h"

#define WINDOW_NS (2 * SECOND)
#define NAMING_PATIENCE_NS (2 * SECOND)
#define WORTH_NAMING 0.02
enum { MOST_ROWS = 14, RESTS_PER_NAMING = 8 };

static bool is_out_of_patience(void *context) {
    const struct pulse *pulse = context;
    return pulse->skips_debug_info || now_ns() > pulse->naming_due_ns + NAMING_PATIENCE_NS;
}

static bool find_names(void *context, struct buffer *result) {
    struct pulse *pulse = context;
    pulse->naming_due_ns = now_ns();
    name_new_frames(&pulse->follower.capture, pulse->named_frames, pulse->paths,
                    (struct impatience){is_out_of_patience, pulse}, result);
    return true;
}

void pulse_tend(struct pulse *pulse) {
    AUTO_BUFFER encoded = {0};
    if (!pulse->naming.pid || side_job_collect(&pulse->naming, &encoded) == SIDE_PENDING)
        return;
    uint64_t cost_ns = now_ns() - pulse->naming.started_ns;
    pulse->skips_debug_info |= cost_ns > NAMING_PATIENCE_NS;
    pulse->naming_due_ns = now_ns() + RESTS_PER_NAMING * LESSER(cost_ns, SECOND);
    for (struct cursor all = cursor_over(buffer_span(&encoded)); all.left;) {
        struct module_names names;
        if (names_decode(cursor_counted(&all), &names))
            capture_set_names(&pulse->follower.capture, &names);
    }
}

/* The share of the time whose stacks have an address that has not been looked up. */
static double unnamed_share(const struct profile *profile) {
    double cpu_s = 0, wait_s = 0;
    ARRAY_EACH (function, profile->functions) {
        if (function->kind == FUNCTION_KIND_STRIPPED && ends_with(function->name, "+?")) {
            cpu_s += function->cost.total_s;
            wait_s += function->cost.total_wait_s;
        }
    }
    return (cpu_s + wait_s) / GREATER(profile->run.cpu_s + profile->nodes.items[0].cost.total_wait_s, 1e-9);
}

/* Reading names takes time from the program, so it is done only when enough is at stake. */
static void consider_naming(struct pulse *pulse, const struct profile *profile) {
    size_t frames = pulse->follower.capture.frames.count;
    if (!pulse->naming.pid && frames > pulse->named_frames && now_ns() >= pulse->naming_due_ns &&
        unnamed_share(profile) >= WORTH_NAMING && side_job_start(&pulse->naming, find_names, pulse))
        pulse->named_frames = frames;
}

static void put_hot_functions(struct json *json, const struct profile *profile) {
    AUTO_RANKING ranking = rank_functions(profile, BY_SELF);
    json_open(json, "functions", '[');
    for (size_t i = 0; i < LESSER(ranking.count, MOST_ROWS) && ranking.items[i].cost > 0; i++) {
        const struct profile_function *function = &profile->functions.items[ranking.items[i].id];
        json_open(json, NULL, '{');
        json_text(json, "name", function->name);
        json_text(json, "module", profile->modules.items[function->module].name);
        json_text(json, "runs_under",
                  function->kind != FUNCTION_KIND_NAMED && function->host
                      ? profile->functions.items[function->host].name
                      : NULL);
        json_number(json, "self_s", function->cost.self_s);
        json_number(json, "total_s", function->cost.total_s);
        json_close(json, '}');
    }
    json_close(json, ']');
}

static void put_script_lines(struct json *json, const struct profile *profile) {
    AUTO_RANKING ranking = rank_script_lines(profile);
    json_open(json, "script_lines", '[');
    for (size_t i = 0; i < LESSER(ranking.count, MOST_ROWS / 2); i++) {
        const struct profile_line *line = &profile->lines.items[ranking.items[i].id];
        json_open(json, NULL, '{');
        json_text(json, "file", path_name(line->file));
        json_count(json, "line", line->number);
        json_text(json, "source", line->source ? line->source : "");
        json_number(json, "total_s", line->script_s);
        json_close(json, '}');
    }
    json_close(json, ']');
}

static void put_busy_stages(struct json *json, const struct profile *profile) {
    AUTO_RANKING ranking = rank_stages(profile);
    json_open(json, "stages", '[');
    for (size_t i = 0; i < LESSER(ranking.count, MOST_ROWS); i++) {
        const struct profile_stage *stage = &profile->stages.items[ranking.items[i].id];
        json_open(json, NULL, '{');
        json_owned_text(json, "name",
                        format_text("%s%s", stage->name, stage->is_remainder ? " (the rest)" : ""));
        json_number(json, "wall_s", stage->wall_s);
        json_number(json, "cpu_s", stage->cpu_s);
        json_number(json, "median_s", stage->times.has_percentiles ? stage->times.median_s : NAN);
        json_close(json, '}');
    }
    json_close(json, ']');
}

/* A frame that is partly in the window counts by that part. NAN if the program has marked none. */
static double frames_per_second(const struct profile *profile) {
    double frames = NAN;
    ARRAY_EACH (stage, profile->stages)
        frames = stage->name && stage->source == SOURCE_FRAME ? 0 : frames;
    uint64_t last_end_ns = profile->run.from_ns;
    ARRAY_EACH (call, profile->stage_calls) {
        if (call->kind == SPAN_FRAME && call->length_ns) {
            frames += (double)(call->end_ns - call->start_ns) / (double)call->length_ns;
            last_end_ns = GREATER(last_end_ns, call->end_ns);
        }
    }
    ARRAY_EACH (tally, profile->tallies) {
        if (profile->stages.items[tally->stage].source == SOURCE_FRAME && tally->calls) {
            frames += (double)tally->calls;
            last_end_ns = GREATER(last_end_ns, tally->end_ns);
        }
    }
    /* The frame that is under way is not known yet. Its time is left out, unless it is overdue. */
    double known_s = ns_seconds(last_end_ns - profile->run.from_ns);
    bool is_overdue = !(frames > 0) || profile->run.wall_s - known_s > 1.5 * known_s / frames;
    return frames / (is_overdue ? profile->run.wall_s : known_s);
}

static void put_figures(struct json *json, const struct profile *profile) {
    json_open(json, "recent", '{');
    json_number(json, "end_s", ns_seconds(profile->run.to_ns));
    json_number(json, "wall_s", profile->run.wall_s);
    json_number(json, "cpu_s", profile->run.cpu_s);
    json_count(json, "samples", profile->run.samples);
    json_count(json, "lost_samples", profile->run.lost_samples);
    json_number(json, "frames_per_s", frames_per_second(profile));
    put_timeline(json, profile);
    put_busy_stages(json, profile);
    put_script_lines(json, profile);
    put_hot_functions(json, profile);
    json_close(json, '}');
}

void pulse_take(struct pulse *pulse, int capture_fd, struct json *json) {
    struct error error;
    if (!capture_follow(&pulse->follower, capture_fd, &error) || !pulse->follower.capture.has_run)
        return;
    struct window window;
    window_init(&pulse->follower.capture, WINDOW_NS, &window);
    struct profile profile;
    struct profile_filter filter = {NULL, window.from_ns, window.to_ns, .folds_kernel = true,
                                    .lists_stage_calls = true};
    if (profile_build(&window.capture, filter, &profile, &error) && profile.run.wall_s > 0) {
        put_figures(json, &profile);
        put_gl_pulse(json, &profile, &pulse->follower.capture);
        consider_naming(pulse, &profile);
    }
    profile_deinit(&profile);
    window_deinit(&window);
}

void pulse_deinit(struct pulse *pulse) {
    side_job_cancel(&pulse->naming);
    capture_follower_deinit(&pulse->follower);
}
