/* Modules, functions, lines and stacks, and what is counted by them. */
#include "merge/sum.h"
#include "profile/hosts.h"
#include "profile/totals.h"

/* A build is one module, wherever each machine keeps it. */
static void add_modules(struct sum *sum, const struct profile *part) {
    struct profile *profile = sum->profile;
    for (size_t id = 1; id < part->modules.count; id++) {
        const struct profile_module *from = &part->modules.items[id];
        uint32_t index = sum->ids.modules[id] =
            SUM_INDEX(sum, SUMMED_MODULE, profile->modules, sum_text_id(sum, from->name),
                      sum_text_id(sum, *from->build_id ? from->build_id : from->path));
        if (index == profile->modules.count)
            ARRAY_PUSH(profile->modules,
                       (struct profile_module){
                           profile_text(profile, from->name), profile_text(profile, from->path),
                           profile_text(profile, from->remedy), profile_text(profile, from->problem),
                           .build_id = profile_text(profile, from->build_id), from->is_program,
                           from->is_python, from->is_python_library, from->is_interpreter});
    }
}

static void add_calls(struct call_count *calls, const struct call_count *more) {
    double all = calls->calls + more->calls;
    calls->each_s = all > 0 ? (calls->each_s * calls->calls + more->each_s * more->calls) / all : 0;
    calls->calls = all;
    calls->straddling += more->straddling;
    calls->is_known |= more->is_known;
    calls->is_from_pg |= more->is_from_pg;
    calls->lacks_inlined |= more->lacks_inlined;
}

static void add_functions(struct sum *sum, const struct profile *part) {
    struct profile *profile = sum->profile;
    for (size_t id = 1; id < part->functions.count; id++) {
        const struct profile_function *from = &part->functions.items[id];
        uint32_t module = sum->ids.modules[from->module];
        uint32_t index = sum->ids.functions[id] =
            SUM_INDEX(sum, SUMMED_FUNCTION, profile->functions, module, sum_text_id(sum, from->name),
                      sum_text_id(sum, from->file));
        if (index == profile->functions.count)
            ARRAY_PUSH(profile->functions,
                       (struct profile_function){
                           profile_text(profile, from->name), profile_text(profile, from->file), module,
                           from->kind,
                           .call_name = from->call_name ? profile_text(profile, from->call_name) : NULL});
        struct profile_function *function = &profile->functions.items[index];
        function->blocked_s += from->blocked_s;
        function->is_device_call |= from->is_device_call;
        add_calls(&function->calls, &from->calls);
        spread_add(&function->spread, from->cost.total_s, latest_rank(sum));
    }
}

static void add_stacks(struct sum *sum, const struct profile *part) {
    struct profile *profile = sum->profile;
    for (size_t id = 1; id < part->lines.count; id++) {
        const struct profile_line *from = &part->lines.items[id];
        uint32_t function = sum->ids.functions[from->function];
        sum->ids.lines[id] =
            SUM_INDEX(sum, SUMMED_LINE, profile->lines, function, from->number, sum_text_id(sum, from->file));
        if (sum->ids.lines[id] == profile->lines.count)
            ARRAY_PUSH(profile->lines,
                       (struct profile_line){function, from->number, profile_text(profile, from->file),
                                             profile_text(profile, from->source)});
    }
    for (size_t id = 0; id < part->nodes.count; id++) {
        const struct profile_node *from = &part->nodes.items[id];
        uint32_t parent = sum->ids.nodes[from->parent], line = sum->ids.lines[from->line];
        sum->ids.nodes[id] =
            id ? SUM_INDEX(sum, SUMMED_NODE, profile->nodes, parent, line, from->is_inlined) : 0;
        if (sum->ids.nodes[id] == profile->nodes.count)
            ARRAY_PUSH(profile->nodes, (struct profile_node){parent, line, from->is_inlined, from->is_whole,
                                                             .address = from->address, from->is_under_python,
                                                             from->is_in_device_call});
        /* The totals are worked out afresh. */
        cost_add(&profile->nodes.items[sum->ids.nodes[id]].cost, &from->cost, true);
    }
}

static void add_waits_and_arcs(struct sum *sum, const struct profile *part) {
    struct profile *profile = sum->profile;
    ARRAY_EACH (from, part->waits) {
        struct profile_wait wait = {sum->ids.lines[from->line], sum->ids.functions[from->system_call],
                                    from->state, from->is_for_device};
        uint32_t index = SUM_INDEX(sum, SUMMED_WAIT, profile->waits, wait.line, wait.system_call, wait.state);
        if (index == profile->waits.count)
            ARRAY_PUSH(profile->waits, wait);
        profile->waits.items[index].seconds += from->seconds;
        profile->waits.items[index].focus_s += from->focus_s;
    }
    ARRAY_EACH (from, part->arcs) {
        struct profile_arc arc = {sum->ids.lines[from->caller_line], sum->ids.functions[from->callee]};
        uint32_t index = SUM_INDEX(sum, SUMMED_ARC, profile->arcs, arc.caller_line, arc.callee);
        if (index == profile->arcs.count)
            ARRAY_PUSH(profile->arcs, arc);
        add_calls(&profile->arcs.items[index].calls, &from->calls);
    }
}

static void make_room_in_events(struct sum *sum) {
    size_t count = sum->profile->functions.count;
    ARRAY_EXTEND(sum->event_lengths, sum->profile->events.count);
    for (size_t i = 0; i < sum->profile->events.count; i++) {
        struct profile_event *event = &sum->profile->events.items[i];
        size_t *length = &sum->event_lengths.items[i];
        event->functions = reallocate(event->functions, count, sizeof *event->functions);
        memset(event->functions + *length, 0, (count - *length) * sizeof *event->functions);
        *length = count;
    }
}

static void add_events(struct sum *sum, const struct profile *part) {
    struct profile *profile = sum->profile;
    ARRAY_EACH (from, part->events) {
        uint32_t index = SUM_INDEX(sum, SUMMED_EVENT, profile->events, sum_text_id(sum, from->name));
        if (index == profile->events.count && index < MAX_EVENTS)
            ARRAY_PUSH(profile->events, (struct profile_event){profile_text(profile, from->name)});
        if (index >= profile->events.count)
            continue;
        make_room_in_events(sum);
        struct profile_event *event = &profile->events.items[index];
        event->count += from->count;
        event->is_estimated |= from->is_estimated;
        for (size_t id = 0; id < part->functions.count; id++) {
            event->functions[sum->ids.functions[id]].self += from->functions[id].self;
            event->functions[sum->ids.functions[id]].total += from->functions[id].total;
        }
    }
}

void sum_code(struct sum *sum, const struct profile *part) {
    add_modules(sum, part);
    add_functions(sum, part);
    add_stacks(sum, part);
    add_waits_and_arcs(sum, part);
    add_events(sum, part);
}

void finish_code(struct sum *sum) {
    struct profile *profile = sum->profile;
    make_room_in_events(sum);
    add_up_totals(profile);
    find_hosts(profile);
    ARRAY_EACH (function, profile->functions)
        spread_finish(&function->spread, profile->ranks.count);
    /* A wait's share is of the run, so it is the average rank's. */
    ARRAY_EACH (wait, profile->waits)
        wait->focus_s /= (double)profile->ranks.count;
}
