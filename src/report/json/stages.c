#include "report/json/stages.h"

#include "base/clock.h"
#include "profile/ranking.h"
#include "profile/terms.h"
#include "report/json/code.h"
#include "report/json/ledger.h"
#include "report/json/ranks.h"

#include <math.h>

static void put_group(struct json *json, const struct profile *profile, const char *key,
                      const struct group_of_calls *group) {
    if (!group->calls) {
        json_null(json, key);
        return;
    }
    json_open(json, key, '{');
    json_count(json, "calls", group->calls);
    json_number(json, "wall_s", group->wall_s);
    json_number(json, "extra_runnable_s", group->queued_s);
    json_open(json, "differences", '[');
    ARRAY_EACH (difference, group->differences) {
        json_open(json, NULL, '{');
        json_text(json, "function", profile->functions.items[difference->function].name);
        json_number(json, "extra_s", difference->extra_s);
        json_bool(json, "only_then", difference->is_only_then);
        json_close(json, '}');
    }
    json_close(json, ']');
    json_close(json, '}');
}

static void put_percentiles(struct json *json, const struct call_times *times) {
    double known = times->has_percentiles ? 1 : NAN;
    json_number(json, "median_s", known * times->median_s);
    json_number(json, "p95_s", known * times->p95_s);
    json_number(json, "p99_s", known * times->p99_s);
    json_number(json, "slowest_s", known * times->slowest_s);
    json_number(json, "slowest_at_s", times->slowest_at_s < 0 ? NAN : known * times->slowest_at_s);
    json_bool(json, "percentiles_estimated", times->are_from_specimens);
}

static void put_stage(struct json *json, const struct profile *profile, const struct profile_stage *stage) {
    bool is_sampled = is_sampled_source(stage->source);
    json_open(json, NULL, '{');
    json_text(json, "name", stage->name);
    json_text(json, "source", stage_source_name(stage->source));
    json_text(json, "parent", stage->parent ? profile->stages.items[stage->parent].name : NULL);
    json_number(json, "wall_s", known_wall_s(profile, stage->wall_s));
    json_number(json, "error_s", known_wall_s(profile, stage->wall_error_s));
    json_number(json, "share", known_wall_s(profile, stage->wall_s) / profile->run.whole_wall_s);
    json_count(json, "threads", stage->thread_count);
    json_number(json, "cpu_s", known_cpu_s(profile, stage->cpu_s));
    put_count_of_unit(json, profile, "total", stage->cpu_s);
    double error_s = profile->run.flags & RUN_HAS_NO_TIMES
                         ? NAN
                         : profile_error_s(profile, stage->cpu_s, stage->cpu_samples);
    json_number(json, "cpu_error_s", known_cpu_s(profile, error_s));
    json_number(json, "pool_cpu_s", known_cpu_s(profile, stage->pool_cpu_s));
    json_number(json, "doubtful_cpu_s", known_cpu_s(profile, stage->doubtful_cpu_s));
    json_number(json, "device_s", stage->untimed_commands && stage->device_s == 0 ? NAN : stage->device_s);
    json_number(json, "runnable_s", known_wall_s(profile, stage->state_s[STATE_RUNNABLE]));
    put_blocked(json, profile, stage->state_s);
    static const char *const activities[ACTIVITY_COUNT] = {
        "vector_s", "scalar_s", "memory_s",      "copying_s", "synchronization_s",
        "kernel_s", "waits_s",  "interpreter_s", "driver_s",  "unknown_s"};
    json_open(json, "split", '{');
    for (enum activity activity = 0; activity < ACTIVITY_COUNT; activity++)
        json_number(json, activities[activity], known_wall_s(profile, stage->activity_s[activity]));
    json_close(json, '}');
    bool lacks_count = is_sampled || stage->times.lacks_count;
    json_number(json, "calls", lacks_count ? NAN : (double)stage->times.calls);
    json_bool(json, "prorated", stage->times.is_prorated);
    json_number(json, "warmup_calls",
                lacks_count || profile->ranks.count ? NAN : (double)stage->times.groups[GROUP_WARM_UP].calls);
    put_spread(json, "across_ranks", profile, &stage->spread);
    put_percentiles(json, &stage->times);
    put_group(json, profile, "warmup", &stage->times.groups[GROUP_WARM_UP]);
    put_group(json, profile, "slow", &stage->times.groups[GROUP_SLOW]);
    json_open(json, "functions", '[');
    ARRAY_EACH (part, stage->functions)
        put_function(json, profile, part->id, &part->cost);
    json_close(json, ']');
    json_open(json, "lines", '[');
    ARRAY_EACH (part, stage->lines)
        put_line(json, profile, part->id, &part->cost);
    json_close(json, ']');
    json_close(json, '}');
}

void put_stages(struct json *json, const struct profile *profile) {
    AUTO_RANKING ranking = rank_stages(profile);
    json_open(json, "stages", '[');
    ARRAY_EACH (ranked, ranking)
        put_stage(json, profile, &profile->stages.items[ranked->id]);
    json_close(json, ']');
}

static void put_slow_frame(struct json *json, const struct profile *profile, const struct slow_frame *frame) {
    json_open(json, NULL, '{');
    json_number(json, "number", frame->number ? (double)frame->number : NAN);
    json_number(json, "start_s", ns_seconds(frame->start_ns));
    json_number(json, "wall_s", ns_seconds(frame->end_ns - frame->start_ns));
    json_open(json, "stages", '[');
    ARRAY_EACH (part, frame->parts) {
        json_open(json, NULL, '{');
        json_text(json, "name", profile->stages.items[part->stage].name);
        json_number(json, "wall_s", part->wall_s);
        json_number(json, "usual_s", part->usual_s);
        json_close(json, '}');
    }
    json_close(json, ']');
    json_close(json, '}');
}

void put_frames(struct json *json, const struct profile *profile) {
    const struct profile_frames *frames = &profile->frames;
    if (!frames->times.calls) {
        json_null(json, "frames");
        return;
    }
    json_open(json, "frames", '{');
    json_count(json, "count", frames->times.calls);
    json_bool(json, "prorated", frames->times.is_prorated);
    json_count(json, "warmup_frames", frames->times.groups[GROUP_WARM_UP].calls);
    json_number(json, "per_second", frames->per_second);
    put_percentiles(json, &frames->times);
    json_open(json, "slowest", '[');
    ARRAY_EACH (frame, frames->slowest)
        put_slow_frame(json, profile, frame);
    json_close(json, ']');
    json_close(json, '}');
}
