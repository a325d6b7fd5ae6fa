#include "profile/stages/frames.h"

#include "base/clock.h"
#include "profile/ranking.h"
#include "profile/stages/call_times.h"

enum { SLOW_FRAMES = 5 };

/* A captured GL frame is slow because of us. */
static bool is_captured(const struct capture *capture, const struct mapped_call *frame) {
    uint64_t middle_ns = frame->start_ns + (frame->end_ns - frame->start_ns) / 2;
    ARRAY_EACH (frames, capture->gl_frames)
        if (frames->flags & GL_FRAME_IS_CAPTURED && middle_ns - frames->start_ns < frames->length_ns)
            return true;
    return false;
}

void choose_slow_frames(struct stage_costs *costs) {
    const struct stage_map *map = &costs->map;
    struct profile_frames *frames = &costs->profile->frames;
    AUTO_RANKING ranking = {0};

    for (uint32_t i = 0; i < map->frames.count; i++) {
        const struct mapped_call *frame = &map->frames.items[i];
        if (frame->group == GROUP_WARM_UP || !is_selected_call(costs, frame))
            continue;
        frames->steady_from_ns = ranking.count ? frames->steady_from_ns : frame->start_ns;
        frames->steady_to_ns = GREATER(frames->steady_to_ns, frame->end_ns);

        ARRAY_PUSH(ranking, (struct ranked){i, (double)(frame->end_ns - frame->start_ns)});
    }
    ranking_sort(&ranking);
    for (size_t i = 0; i < ranking.count && frames->slowest.count < SLOW_FRAMES; i++) {
        const struct mapped_call *frame = &map->frames.items[ranking.items[i].id];
        uint64_t number = map->stages.items[frame->stage].is_tallied ? 0 : ranking.items[i].id + 1;
        if (!is_captured(costs->capture, frame))
            ARRAY_PUSH(frames->slowest, (struct slow_frame){number, frame->start_ns, frame->end_ns});
    }
}

static void add_part(struct slow_frame *frame, uint32_t stage, double seconds) {
    ARRAY_EXTEND(frame->parts, stage + (size_t)1); /* by stage, until they are sorted */
    frame->parts.items[stage].stage = stage;
    frame->parts.items[stage].wall_s += seconds;
}

void add_to_slow_frames(struct profile *profile, uint32_t stage, uint64_t time_ns, double seconds) {
    struct profile_frames *frames = &profile->frames;
    if (time_ns >= frames->steady_from_ns && time_ns < frames->steady_to_ns)
        profile->stages.items[stage].in_frames_s += seconds;
    ARRAY_EACH (frame, frames->slowest)
        if (time_ns >= frame->start_ns && time_ns < frame->end_ns)
            add_part(frame, stage, LESSER(seconds, ns_seconds(frame->end_ns - frame->start_ns)));
}

static double overlap_s(const struct mapped_call *call, uint64_t from_ns, uint64_t to_ns) {
    return call->is_recursive
               ? 0
               : ns_seconds(elapsed_ns(GREATER(call->start_ns, from_ns), LESSER(call->end_ns, to_ns)));
}

static int compare_excess(const void *left, const void *right) {
    const struct frame_part *one = left, *other = right;
    return ORDER(other->wall_s - other->usual_s, one->wall_s - one->usual_s);
}

/* Only the stored calls of a tallied stage could be placed in a frame. */
static void sort_parts(const struct stage_costs *costs, struct slow_frame *frame, double steady_frames) {
    size_t kept = 0;
    ARRAY_EACH (part, frame->parts) {
        const struct profile_stage *stage = &costs->profile->stages.items[part->stage];
        bool is_tallied = stage->times.are_from_specimens;
        part->wall_s = LESSER(part->wall_s, ns_seconds(frame->end_ns - frame->start_ns));
        part->usual_s = (is_tallied ? stage->wall_s : stage->in_frames_s) / steady_frames;
        if (part->wall_s > (is_tallied ? part->usual_s : 0))
            frame->parts.items[kept++] = *part;
    }
    frame->parts.count = kept;
    ARRAY_SORT(frame->parts, compare_excess);
}

void describe_frames(struct stage_costs *costs) {
    struct profile *profile = costs->profile;
    struct profile_frames *frames = &profile->frames;
    ARRAY_EACH (stage, profile->stages) {
        if (stage->source != SOURCE_FRAME || !stage->times.calls)
            continue;
        const struct group_of_calls *warm_up = &stage->times.groups[GROUP_WARM_UP];
        double steady_frames = (double)(stage->times.calls - warm_up->calls),
               steady_s = stage->wall_s - warm_up->wall_s;
        frames->times = stage->times;
        /* Tallied frames may lie outside the span of the stored ones. */
        uint64_t span_ns = elapsed_ns(GREATER(frames->steady_from_ns, costs->accounts->filter.from_ns),
                                      frames->steady_to_ns);
        double span_s = GREATER(ns_seconds(span_ns), steady_s / (double)stage->thread_count);
        frames->per_second = span_s > 0 ? steady_frames / span_s : 0;
        ARRAY_EACH (call, costs->map.calls) {
            profile->stages.items[call->stage].in_frames_s +=
                overlap_s(call, frames->steady_from_ns, frames->steady_to_ns);
            ARRAY_EACH (frame, frames->slowest)
                if (overlap_s(call, frame->start_ns, frame->end_ns) > 0)
                    add_part(frame, call->stage, overlap_s(call, frame->start_ns, frame->end_ns));
        }
        ARRAY_EACH (frame, frames->slowest)
            sort_parts(costs, frame, GREATER(steady_frames, 1));
    }
}
