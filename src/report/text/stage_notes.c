/* What the calls of stages show over time: frames, warm-up and slow calls. */
#include "base/clock.h"
#include "base/text.h"
#include "profile/ranking.h"
#include "report/text/figures.h"
#include "report/text/sections.h"

#include <inttypes.h>

#define NOTICEABLE 0.02 /* of the run, for the first screen */
enum { NAMED_PARTS = 3 };

static void describe_frames(const struct profile_frames *frames, struct buffer *text) {
    const struct call_times *times = &frames->times;
    buffer_format(text, "%s%s", times->is_prorated ? "~" : "", grouped(times->calls).text);
    if (times->groups[GROUP_WARM_UP].calls)
        buffer_format(text, ". After a warm-up of %s", grouped(times->groups[GROUP_WARM_UP].calls).text);
    if (times->has_percentiles)
        buffer_format(text, ", %.*f a second: median %s, p95 %s, p99 %s, slowest %s",
                      frames->per_second < 99.5, frames->per_second, duration_figure(times->median_s).text,
                      duration_figure(times->p95_s).text, duration_figure(times->p99_s).text,
                      duration_figure(times->slowest_s).text);
}

static void describe_slow_frame(const struct profile *profile, const struct slow_frame *frame,
                                struct buffer *text) {
    if (frame->number)
        buffer_format(text, "#%" PRIu64 " ", frame->number);
    buffer_format(text, "at %.3f s took %s", ns_seconds(frame->start_ns),
                  duration_figure(ns_seconds(frame->end_ns - frame->start_ns)).text);
    for (size_t i = 0; i < LESSER(frame->parts.count, NAMED_PARTS); i++) {
        const struct frame_part *part = &frame->parts.items[i];
        if (i && part->wall_s - part->usual_s <
                     0.1 * (frame->parts.items[0].wall_s - frame->parts.items[0].usual_s))
            break;
        buffer_format(text, "%s %s %s (on average %s)", i ? "," : ":",
                      profile->stages.items[part->stage].name, duration_figure(part->wall_s).text,
                      duration_figure(part->usual_s).text);
    }
}

static bool has_compiled_kernels(const struct profile *profile, const struct profile_stage *stage) {
    ARRAY_EACH (command, profile->devices.commands)
        if (command->flags & COMMAND_IS_COMPILE ||
            profile->devices.operations.items[command->operation].kind == OPERATION_BUILD)
            EACH_LINK (link, profile, command->caller.context)
                if (&profile->stages.items[link->stage] == stage)
                    return true;
    return false;
}

static void describe_group(const struct profile *profile, const struct profile_stage *stage,
                           enum call_group which, struct buffer *text) {
    const struct group_of_calls *group = &stage->times.groups[which];
    if (which == GROUP_WARM_UP)
        buffer_format(text, "%s's first %s%s", stage->name,
                      group->calls > 1 ? grouped(group->calls).text : "call",
                      group->calls > 1 ? " calls" : "");
    else
        buffer_format(text, "%s call%s of %s", grouped(group->calls).text, group->calls > 1 ? "s" : "",
                      stage->name);
    buffer_format(text, " took %s%s, not %s.", duration_figure(group->wall_s / (double)group->calls).text,
                  group->calls > 1 ? " each" : "", duration_figure(stage->times.median_s).text);
    const char *lead = " Longer in";
    ARRAY_EACH (difference, group->differences) {
        const char *name = profile->functions.items[difference->function].name;
        if (difference->is_only_then) {
            buffer_format(text, " Only then: %s (%s).", name, duration_figure(difference->extra_s).text);
            continue;
        }
        buffer_format(text, "%s %s (+%s)", lead, name, duration_figure(difference->extra_s).text);
        lead = ",";
    }
    buffer_append(text, *lead == ',' ? "." : "");
    if (group->queued_s > 0)
        buffer_format(text, " Not running for %s, most likely waiting for a CPU.",
                      duration_figure(group->queued_s).text);
    else if (!group->differences.count)
        buffer_append(text, which == GROUP_WARM_UP && has_compiled_kernels(profile, stage)
                                ? " OpenCL kernels were compiled for it."
                                : " The samples do not show why.");
}

static void add_note(const char *lead, struct buffer *text, size_t most_lines, struct screen *screen) {
    AUTO_SCREEN note = screen_like(screen);
    screen_paragraph(&note, STYLE_HEADING, lead, buffer_text(text));
    if (screen_line_count(screen) + screen_line_count(&note) - 1 <= most_lines)
        buffer_bytes(&screen->text, note.text.items, note.text.count);
    text->count = 0;
}

/* The ids stand for a stage and one of its groups. */
static struct ranking rank_odd_calls(const struct profile *profile, bool wants_all) {
    struct ranking ranking = {0};
    for (uint32_t id = 1; id < profile->stages.count; id++) {
        const struct profile_stage *stage = &profile->stages.items[id];
        for (uint32_t which = GROUP_WARM_UP;
             which < GROUP_COUNT && stage->is_shown && stage->times.has_percentiles; which++) {
            const struct group_of_calls *group = &stage->times.groups[which];
            double extra_s = group->wall_s - (double)group->calls * stage->times.median_s;
            bool is_worth_telling = wants_all || stage->is_selected
                                        ? extra_s > GREATER(0.01 * stage->wall_s, 1e-4) ||
                                              (which == GROUP_WARM_UP && extra_s > 1e-3)
                                        : extra_s > NOTICEABLE * profile->run.whole_wall_s &&
                                              (which == GROUP_WARM_UP || group->differences.count);
            if (group->calls && is_worth_telling)
                ARRAY_PUSH(ranking, (struct ranked){id * GROUP_COUNT + which, extra_s});
        }
    }
    ranking_sort(&ranking);
    return ranking;
}

void print_stage_notes(const struct profile *profile, struct section_limits limits, struct screen *screen) {
    const struct profile_frames *frames = &profile->frames;
    AUTO_BUFFER text = {0};
    if (frames->times.calls) {
        describe_frames(frames, &text);
        add_note("Frames      ", &text, limits.rows, screen);
    }
    for (size_t i = 0; i < frames->slowest.count; i++) {
        const struct slow_frame *frame = &frames->slowest.items[i];
        if (!limits.says_what_is_left &&
            (i || ns_seconds(frame->end_ns - frame->start_ns) < 1.5 * frames->times.median_s))
            break;
        describe_slow_frame(profile, frame, &text);
        add_note("Slow frame  ", &text, limits.rows, screen);
    }
    AUTO_RANKING ranking = rank_odd_calls(profile, limits.says_what_is_left);
    for (size_t i = 0; i < LESSER(ranking.count, limits.rows); i++) {
        enum call_group which = ranking.items[i].id % GROUP_COUNT;
        describe_group(profile, &profile->stages.items[ranking.items[i].id / GROUP_COUNT], which, &text);
        add_note(which == GROUP_WARM_UP ? "Warm-up     " : "Slow calls  ", &text, limits.rows, screen);
    }
}
