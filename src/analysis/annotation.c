#include "analysis/annotation.h"

#include "base/text.h"
#include "machine/blame.h"

enum { FEWEST_TURNS = 6, MOST_COPIES = 3 };

struct annotator {
    const struct capture *capture;
    struct profile *profile;
    const struct profile_function *function;
    const struct instruction_costs *costs;
    const struct sightings *sightings;
    /* Of the module at hand. */
    const struct capture_module *module;
    struct map sources; /* by file and line */
};

static const struct named_function *function_at(const struct module_names *names, uint32_t place) {
    return &names->functions.items[names->places.items[place - 1].function - 1];
}

/* The outermost place of the annotated function in the inline chain at the address, or 0. */
static uint32_t own_place(const struct annotator *annotator, uint64_t address) {
    const struct module_names *names = &annotator->module->names;
    uint32_t found = 0;
    for (uint32_t place = names_place_at(names, address); place;
         place = names->places.items[place - 1].inlined_at)
        if (!strcmp(names_text(names, function_at(names, place)->name), annotator->function->name) &&
            !strcmp(names_text(names, function_at(names, place)->file), annotator->function->file))
            found = place;
    return found;
}

static const char *kept(const struct annotator *annotator, uint32_t text) {
    return profile_text(annotator->profile, names_text(&annotator->module->names, text));
}

static void place_instruction(const struct annotator *annotator, struct annotated_instruction *instruction,
                              struct annotated_code *code) {
    const struct module_names *names = &annotator->module->names;
    uint32_t innermost = names_place_at(names, instruction->address),
             own = own_place(annotator, instruction->address), outermost = innermost;
    instruction->is_foreign = !own;
    if (!innermost)
        return;
    const struct place *place = &names->places.items[(own ? own : innermost) - 1];
    instruction->file = kept(annotator, place->file);
    instruction->line = place->line;
    instruction->source = kept(annotator, map_id(&annotator->sources, key_pair(place->file, place->line)));
    instruction->inlined = own != innermost ? kept(annotator, function_at(names, innermost)->name) : "";
    while (names->places.items[outermost - 1].inlined_at)
        outermost = names->places.items[outermost - 1].inlined_at;
    if (own && own != outermost)
        code->host = kept(annotator, function_at(names, outermost)->name);
}

static void describe_loop(const struct routine *routine, struct loop loop, double turns,
                          struct buffer *text) {
    unsigned loads = 0, stores = 0, vector = 0, slow = 0;
    for (const struct operation *each = routine->operations.items + loop.first;
         each <= routine->operations.items + loop.last; each++) {
        loads += each->loads;
        stores += each->stores && each->flow != FLOW_CALL;
        vector += each->kind == OPERATION_VECTOR;
        slow += each->kind == OPERATION_SLOW;
    }
    struct work work = work_of_loop(routine, loop);
    buffer_format(text, "loop of %u instructions: %u read, %u write", loop.last - loop.first + 1, loads,
                  stores);
    if (work.kind == WORK_VECTOR)
        buffer_format(text, ", %u on %u-bit vectors", vector, work.vector_bits);
    if (slow)
        buffer_format(text, ", %u divide or the like", slow);
    if (turns > 0)
        buffer_format(text, "; about %.*f turns at a time", turns < 9.95, turns);
}

/* Its last instruction may be only one of its ways round. */
static double turns_of(const struct routine *routine, const struct listing *listing, const double *executions,
                       struct loop loop) {
    return GREATER(executions[routine->operations.items[loop.first].address - listing->address],
                   executions[routine->operations.items[loop.last].address - listing->address]);
}

static void mark_loops(const struct annotator *annotator, const struct routine *routine,
                       const struct listing *listing, struct annotated_code *code) {
    AUTO_FREE double *executions =
        count_executions(annotator->capture, annotator->module->record.id, listing);
    struct annotated_instruction *all = code->instructions.items;
    ARRAY_EACH (loop, routine->loops) {
        double seconds = 0;
        for (uint32_t i = loop->first; i <= loop->last; i++)
            seconds += all[i].depth++ || all[i].is_foreign ? 0 : all[i].own_s;
        for (uint32_t i = loop->first; i <= loop->last; i++)
            all[i].is_in_hot_loop |= all[i].depth == 1 && seconds >= 0.05 * code->seconds && seconds > 0;
        if (all[loop->first].starts++)
            continue;
        double exits = loop->last + 1 < routine->operations.count
                           ? executions[all[loop->last + 1].address - listing->address]
                           : 0;
        bool falls_out = routine->operations.items[loop->last].flow == FLOW_BRANCH && exits >= FEWEST_TURNS &&
                         !routine->operations.items[loop->last + 1].is_target;
        AUTO_BUFFER text = {0};
        describe_loop(routine, *loop, falls_out ? turns_of(routine, listing, executions, *loop) / exits : 0,
                      &text);
        all[loop->first].loop = profile_text(annotator->profile, buffer_text(&text));
    }
    for (uint32_t i = 0; i < code->instructions.count; i++) {
        double turns = all[i].depth ? turns_of(routine, listing, executions, routine_loop_at(routine, i))
                                    : executions[0];
        all[i].runs = turns >= FEWEST_TURNS ? executions[all[i].address - listing->address] / turns : -1;
    }
}

static void annotate_listing(const struct annotator *annotator, const struct listing *listing,
                             struct annotation *annotation) {
    const struct arch *arch = arch_by_id(annotator->module->record.arch);
    const struct module_names *names = &annotator->module->names;
    uint32_t module = (uint32_t)annotator->module->record.id;
    bool has_function = false;
    for (size_t i = ARRAY_COUNT_AT_MOST(names->addresses, listing->address + listing->size - 1);
         !has_function && i-- && names->addresses.items[i].address >= listing->address;)
        has_function = own_place(annotator, names->addresses.items[i].address);
    if (!arch || !has_function)
        return;
    struct routine routine;
    routine_init(arch, (struct span){listing->bytes, listing->size}, listing->address, &routine);
    struct annotated_code code = {.host = "", .module = module};
    ARRAY_EACH (operation, routine.operations) {
        size_t offset = (size_t)(operation->address - listing->address);
        AUTO_BUFFER assembly = {0};
        AUTO_BUFFER accesses = {0};
        format_operation(arch, (struct span){listing->bytes + offset, listing->size - offset},
                         operation->address + routine.is_thumb, &assembly);
        describe_accesses(annotator->sightings, module, operation->address, &accesses);
        struct instruction_cost cost =
            instruction_cost(annotator->costs, module, operation->address, GREATER(operation->size, 1));
        struct annotated_instruction instruction = {
            operation->address,
            profile_text(annotator->profile, buffer_text(&assembly)),
            "",
            "",
            .inlined = "",
            .raw_s = cost.raw_s,
            cost.own_s,
            cost.below_s,
            .accesses = profile_text(annotator->profile, buffer_text(&accesses)),
            .size = GREATER(operation->size, 1)};
        place_instruction(annotator, &instruction, &code);
        code.seconds += instruction.is_foreign ? 0 : cost.own_s + cost.below_s;
        ARRAY_PUSH(code.instructions, instruction);
    }
    if (code.instructions.count)
        mark_loops(annotator, &routine, listing, &code);
    ARRAY_PUSH(annotation->copies, code);
    routine_deinit(&routine);
}

static struct annotated_line *line_in(struct annotation *annotation, const char *file, uint32_t number,
                                      const char *source) {
    ARRAY_EACH (line, annotation->lines)
        if (line->file == file && line->number == number)
            return line;
    ARRAY_PUSH(annotation->lines, (struct annotated_line){file, source, number, .raw_s = -1, .runs = -1});
    return &annotation->lines.items[annotation->lines.count - 1];
}

/* The costs are the profile's, which also cover copies whose code was not kept. */
static void add_lines(const struct profile *profile, struct annotation *annotation) {
    ARRAY_EACH (line, profile->lines)
        if (line->function == annotation->function && line->number) {
            struct annotated_line *row = line_in(annotation, line->file, line->number, line->source);
            row->own_s = line->cost.self_s;
            row->below_s = line->cost.total_s - line->cost.self_s;
            row->has_code = true;
        }
    ARRAY_EACH (code, annotation->copies)
        ARRAY_EACH (instruction, code->instructions) {
            if (instruction->is_foreign || !instruction->line)
                continue;
            struct annotated_line *row =
                line_in(annotation, instruction->file, instruction->line, instruction->source);
            row->raw_s = GREATER(row->raw_s, 0) + (*instruction->inlined ? 0 : instruction->raw_s);
            row->runs = GREATER(row->runs, instruction->runs);
            row->has_code = true;
        }
}

/* Those between two of the function's lines, which have no code of their own. */
static void add_lines_between(const struct annotator *annotator, struct annotation *annotation) {
    ARRAY_EACH (line, annotator->module->names.source_lines) {
        const char *file = kept(annotator, line->file);
        bool has_before = false, has_after = false;
        ARRAY_EACH (row, annotation->lines) {
            has_before |= row->has_code && row->file == file && row->number < line->line;
            has_after |= row->has_code && row->file == file && row->number > line->line &&
                         row->number <= line->line + 2;
        }
        if (has_before && has_after && line->text)
            line_in(annotation, file, line->line, kept(annotator, line->text));
    }
}

static void find_callees(const struct profile *profile, struct annotation *annotation) {
    AUTO_FREE bool *is_below = NEW_ARRAY(bool, profile->nodes.count);
    AUTO_FREE double *seconds = NEW_ARRAY(double, profile->functions.count);
    for (uint32_t node = 1; node < profile->nodes.count; node++) {
        is_below[node] = is_below[profile->nodes.items[node].parent] ||
                         node_function(profile, node) == annotation->function;
        seconds[node_function(profile, node)] += is_below[node] ? profile->nodes.items[node].cost.self_s : 0;
    }
    for (uint32_t id = 1; id < profile->functions.count; id++)
        if (id != annotation->function &&
            seconds[id] > 0.05 * profile->functions.items[annotation->function].cost.total_s &&
            profile->functions.items[id].kind <= FUNCTION_KIND_STRIPPED)
            ARRAY_PUSH(annotation->callees, (struct ranked){id, seconds[id]});
    ranking_sort(&annotation->callees);
}

static int compare_lines(const void *left, const void *right) {
    const struct annotated_line *one = left, *other = right;
    return one->file != other->file ? strcmp(one->file, other->file) : ORDER(one->number, other->number);
}

static int compare_copies(const void *left, const void *right) {
    return ORDER(((const struct annotated_code *)right)->seconds,
                 ((const struct annotated_code *)left)->seconds);
}

static bool is_its_module(const struct annotator *annotator, const struct capture_module *module) {
    return !strcmp(module->record.path, annotator->profile->modules.items[annotator->function->module].path);
}

void code_evidence_init(const struct capture *capture, struct profile *profile,
                        struct code_evidence *evidence) {
    *evidence = (struct code_evidence){capture, profile};
    instruction_costs_init(capture, profile, &evidence->costs);
    sightings_init(capture, &evidence->sightings);
}

void code_evidence_deinit(struct code_evidence *evidence) {
    instruction_costs_deinit(&evidence->costs);
    sightings_deinit(&evidence->sightings);
}

void annotation_init(const struct code_evidence *evidence, uint32_t function, struct annotation *annotation) {
    const struct capture *capture = evidence->capture;
    struct profile *profile = evidence->profile;
    *annotation = (struct annotation){function};
    struct annotator annotator = {capture, profile, &profile->functions.items[function], &evidence->costs,
                                  &evidence->sightings};
    ARRAY_EACH (module, capture->modules) {
        if (!is_its_module(&annotator, module))
            continue;
        annotator.module = module;
        ARRAY_EACH (line, module->names.source_lines)
            if (line->text)
                map_put_id(&annotator.sources, key_pair(line->file, line->line), line->text);
        ARRAY_EACH (listing, module->names.listings)
            annotate_listing(&annotator, listing, annotation);
        map_deinit(&annotator.sources);
    }
    add_lines(profile, annotation);
    find_callees(profile, annotation);
    if (annotator.module && annotation->copies.count)
        add_lines_between(&annotator, annotation);
    ARRAY_SORT(annotation->lines, compare_lines);
    ARRAY_SORT(annotation->copies, compare_copies);
    while (
        annotation->copies.count > MOST_COPIES ||
        (annotation->copies.count > 1 && annotation->copies.items[annotation->copies.count - 1].seconds == 0))
        free(annotation->copies.items[--annotation->copies.count].instructions.items);
}

void annotation_deinit(struct annotation *annotation) {
    ARRAY_EACH (code, annotation->copies)
        ARRAY_FREE(code->instructions);
    ARRAY_FREE(annotation->copies);
    ARRAY_FREE(annotation->lines);
    ranking_deinit(&annotation->callees);
}
