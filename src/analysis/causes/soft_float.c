/* Floating point that is worked out by the compiler's routines, and not by the processor. */
#include "analysis/causes/causes.h"
#include "base/text.h"
#include "profile/devices/words.h"
#include "profile/ranking.h"

enum { NAMED_LINES = 3, FEWEST_CONVERSIONS = 2 };

struct emulation {
    double seconds, quadruple_s;
    uint32_t conversions,
        converting_node;  /* samples between float and double, and the costliest line that has any */
    struct ranking lines; /* by a node of each */
};

static struct emulation sum_emulation(const struct inquiry *inquiry) {
    const struct profile *profile = inquiry->profile;
    struct emulation all = {0};
    AUTO_MAP positions = {0};
    AUTO_MAP conversions = {0};
    EACH_SAMPLE (sample, clue, inquiry) {
        if (clue->cause != CAUSE_SOFT_FLOAT)
            continue;
        const struct stack_errand *errand = &inquiry->errands[sample->node];
        const char *routine = profile->functions.items[errand->first].name;
        uint32_t node = inquiry->facts[sample->node].user ? inquiry->facts[sample->node].user : errand->place,
                 line = profile->nodes.items[node].line;
        if (!map_id(&positions, line)) {
            ARRAY_PUSH(all.lines, (struct ranked){node});
            map_put_id(&positions, line, (uint32_t)all.lines.count);
        }
        all.lines.items[map_id(&positions, line) - 1].cost += sample->cpu_s;
        all.seconds += sample->cpu_s;
        all.quadruple_s += strstr(routine, "tf") ? sample->cpu_s : 0;
        if (!IS_ANY(routine, "__extendsfdf2", "__truncdfsf2", "__aeabi_f2d", "__aeabi_d2f"))
            continue;
        map_put_id(&conversions, line, map_id(&conversions, line) + 1);
        all.converting_node = map_id(&conversions, line) > all.conversions ? node : all.converting_node;
        all.conversions = GREATER(all.conversions, map_id(&conversions, line));
    }
    ranking_sort(&all.lines);
    return all;
}

static char *place_of(const struct profile *profile, uint32_t node) {
    return name_with_line(profile, name_at(profile, node), node);
}

static const char *remedy(const struct capture *capture, const struct emulation *emulation) {
    if (emulation->quadruple_s > emulation->seconds / 2)
        return "use double in place of long double or __float128, which this processor has no instructions "
               "for.";
    switch (capture->machine.floating_point) {
    case FLOATING_POINT_IN_HARDWARE:
        return "this board has an FPU, so build for it: with an armhf compiler, or beside soft-float "
               "libraries with -march=armv7-a -mfpu=vfp -mfloat-abi=softfp.";
    case FLOATING_POINT_ABSENT:
        return "this board has no FPU, so use integers or fixed point in those lines, or a table; float "
               "costs about half as much as double.";
    default:
        return "if /proc/cpuinfo on the board lists vfp, build with -mfpu=vfp -mfloat-abi=softfp. If not, "
               "use integers or fixed point in those lines.";
    }
}

void describe_soft_float(struct wording *wording) {
    const struct profile *profile = wording->inquiry->profile;
    struct emulation emulation = sum_emulation(wording->inquiry);
    buffer_append(&wording->headline, "Floating point is emulated in software");
    buffer_format(
        &wording->explanation,
        "%s of CPU time goes to routines such as %s, each of which takes the place of one instruction.",
        duration_figure(emulation.seconds).text, wording->errand);
    for (size_t i = 0; i < LESSER(emulation.lines.count, NAMED_LINES) &&
                       emulation.lines.items[i].cost > 0.05 * emulation.seconds;
         i++) {
        AUTO_FREE char *place = place_of(profile, emulation.lines.items[i].id);
        buffer_format(&wording->explanation, " %s is for %.150s.",
                      percent_figure(emulation.lines.items[i].cost / emulation.seconds).text, place);
    }
    buffer_append(&wording->advice, remedy(wording->inquiry->capture, &emulation));
    if (emulation.conversions >= FEWEST_CONVERSIONS) {
        AUTO_FREE char *place = place_of(profile, emulation.converting_node);
        buffer_format(&wording->advice,
                      " %.150s converts between float and double: if float will do, write 0.5f for 0.5 and "
                      "sqrtf for sqrt. -Wdouble-promotion finds them.",
                      place);
    }
    add_evidence(wording, "emulation_s", emulation.seconds);
    add_evidence(wording, "converts_to_double", emulation.conversions >= FEWEST_CONVERSIONS);
    if (wording->inquiry->capture->machine.floating_point)
        add_evidence(wording, "has_fpu",
                     wording->inquiry->capture->machine.floating_point == FLOATING_POINT_IN_HARDWARE);
    ARRAY_FREE(emulation.lines);
}
