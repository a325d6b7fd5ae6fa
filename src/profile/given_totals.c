#include "profile/given_totals.h"

uint32_t *find_given_functions(struct stack_builder *builder) {
    const struct capture *capture = builder->capture;
    uint32_t *functions = NEW_ARRAY(uint32_t, capture->given_totals.count);
    for (size_t i = 0; i < capture->given_totals.count; i++) {
        uint64_t id = capture->given_totals.items[i].frame;
        const struct frame *frame = id < capture->frames.count ? &capture->frames.items[id] : NULL;
        const struct capture_module *module = frame ? capture_module(capture, frame->module) : NULL;
        uint32_t place = module ? names_place_at(&module->names, frame_running_address(frame)) : 0;
        uint32_t line = place ? line_of_place(builder, module, place) : 0;
        functions[i] = builder->profile->lines.items[line].function;
    }
    return functions;
}

static double within(double value, double least, double most) {
    return GREATER(LESSER(value, most), least);
}

static void replace_total(struct profile *profile, uint32_t id, uint64_t weight_kind, double weight) {
    struct profile_function *function = &profile->functions.items[id];
    if (weight_kind == WEIGHT_CPU_NS) {
        function->cost.total_s =
            within(weight / 1e9, function->cost.self_s, profile->nodes.items[0].cost.total_s);
        function->calls.each_s =
            function->calls.is_known ? function->cost.total_s / function->calls.calls : 0;
    } else if (weight_kind - WEIGHT_FIRST_EVENT < profile->events.count) {
        struct profile_event *event = &profile->events.items[weight_kind - WEIGHT_FIRST_EVENT];
        event->functions[id].total = within(weight, event->functions[id].self, event->count);
    }
}

void apply_given_totals(const struct capture *capture, const struct lane_accounts *accounts,
                        const uint32_t *functions, struct profile *profile) {
    if (!capture->given_totals.count || accounts->filter.stage)
        return;
    AUTO_FREE double *sums = NEW_ARRAY(double, WEIGHT_KIND_COUNT * profile->functions.count);
    for (size_t i = 0; i < capture->given_totals.count; i++) {
        const struct given_total_record *given = &capture->given_totals.items[i];
        const struct capture_lane *lane = capture_lane(capture, given->lane);
        if (!functions[i] || given->weight_kind >= WEIGHT_KIND_COUNT || !lane ||
            !accounts->lanes[lane - capture->lanes.items].is_selected)
            continue;
        double *sum = &sums[functions[i] * (size_t)WEIGHT_KIND_COUNT + given->weight_kind];
        replace_total(profile, functions[i], given->weight_kind, *sum += (double)given->weight);
    }
}
