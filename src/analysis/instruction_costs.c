#include "analysis/instruction_costs.h"

#include "base/figure.h"
#include "base/file.h"
#include "base/text.h"

static uint64_t key_of(uint64_t module, uint64_t address) {
    return hash_bytes(module, &address, sizeof address);
}

static struct instruction_cost *cost_at(struct instruction_costs *costs, uint64_t module, uint64_t address) {
    uint64_t key = key_of(module, address);
    if (!map_id(&costs->positions, key)) {
        ARRAY_PUSH(costs->all, (struct instruction_cost){0});
        map_put_id(&costs->positions, key, (uint32_t)costs->all.count);
    }
    return &costs->all.items[map_id(&costs->positions, key) - 1];
}

static void add_stack(const struct capture *capture, uint32_t innermost, const double seconds[2],
                      struct instruction_costs *costs) {
    const struct frame *frame;
    for (uint32_t stack = innermost; (frame = capture_innermost_frame(capture, stack));
         stack = capture->stacks.items[stack].parent) {
        struct instruction_cost *cost = cost_at(costs, frame->module, frame_running_address(frame));
        if (cost->last_stack == innermost)
            continue;
        cost->last_stack = innermost;
        cost->below_s += seconds[1] + (stack == innermost ? 0 : seconds[0]);
        const struct capture_module *module =
            stack == innermost ? capture_module(capture, frame->module) : NULL;
        if (!module)
            continue;
        cost->raw_s += seconds[0];
        const struct studied_address *studied = names_study_at(&module->names, frame->address);
        cost_at(costs, frame->module, studied ? studied->culprit : frame->address)->own_s += seconds[0];
    }
}

void instruction_costs_init(const struct capture *capture, const struct profile *profile,
                            struct instruction_costs *costs) {
    *costs = (struct instruction_costs){0};
    AUTO_FREE double(*by_stack)[2] = allocate_zeroed(capture->stacks.count + 1, sizeof *by_stack);
    ARRAY_EACH (sample, profile->samples) {
        if (sample->capture_stack >= capture->stacks.count)
            continue;
        by_stack[sample->capture_stack][sample->state != STATE_USER] +=
            sample->cpu_s + (profile->counts_waits ? sample->wait_s : 0);
    }
    for (uint32_t stack = 1; stack < capture->stacks.count; stack++)
        if (by_stack[stack][0] + by_stack[stack][1] > 0)
            add_stack(capture, stack, by_stack[stack], costs);
}

void instruction_costs_deinit(struct instruction_costs *costs) {
    map_deinit(&costs->positions);
    ARRAY_FREE(costs->all);
}

struct instruction_cost instruction_cost(const struct instruction_costs *costs, uint64_t module,
                                         uint64_t address, size_t size) {
    struct instruction_cost sum = {0};
    for (size_t i = 0; i < size; i++) {
        uint32_t position = map_id(&costs->positions, key_of(module, address + i));
        sum.raw_s += position ? costs->all.items[position - 1].raw_s : 0;
        sum.own_s += position ? costs->all.items[position - 1].own_s : 0;
        sum.below_s += position ? costs->all.items[position - 1].below_s : 0;
    }
    return sum;
}

double *count_executions(const struct capture *capture, uint64_t module, const struct listing *listing) {
    double *counts = NEW_ARRAY(double, listing->size + 1);
    ARRAY_EACH (replay, capture->replays) {
        for (struct cursor body = cursor_over(replay->runs); body.left;) {
            struct replayed_run run = replayed_run_decode(&body);
            uint64_t offset = run.address - listing->address;
            if (run.module != module || offset >= listing->size)
                continue;
            counts[offset] += (double)run.executions;
            counts[offset + LESSER(run.size, listing->size - offset)] -= (double)run.executions;
        }
    }
    for (size_t i = 1; i < listing->size; i++)
        counts[i] += counts[i - 1];
    return counts;
}

static void describe_pattern(const struct pattern *pattern, struct buffer *text) {
    if (pattern->steps < 4 && !(pattern->flags & ACCESS_FOLLOWS_DATA))
        return;
    if (pattern->steps >= 4 && pattern->stride_share >= 0.6 && !pattern->stride)
        buffer_append(text, "one address");
    else if (pattern->steps >= 4 && pattern->stride_share >= 0.6)
        buffer_format(text, "stride %s%s", pattern->stride < 0 ? "-" : "",
                      grouped(stride_size(pattern)).text);
    else
        buffer_append(text, pattern->flags & ACCESS_CHASES         ? "chained"
                            : pattern->flags & ACCESS_FOLLOWS_DATA ? "data-dependent"
                                                                   : "irregular");
}

static void describe_caller(const struct capture *capture, uint32_t frame_id, struct buffer *text) {
    const struct frame *frame =
        frame_id && frame_id < capture->frames.count ? &capture->frames.items[frame_id] : NULL;
    const struct capture_module *module = frame ? capture_module(capture, frame->module) : NULL;
    uint32_t id = module ? names_place_at(&module->names, frame_running_address(frame)) : 0;
    const struct place *place = id ? &module->names.places.items[id - 1] : NULL;
    if (place && place->line)
        buffer_format(text, " from %s:%u", path_name(names_text(&module->names, place->file)), place->line);
    else if (frame)
        buffer_format(text, " from 0x%llx", (unsigned long long)frame->address);
}

void describe_accesses(const struct sightings *sightings, uint32_t module, uint64_t address,
                       struct buffer *text) {
    enum { MOST_DESCRIBED = 3, MOST_TRIED = 24 };
    struct patterns any = {0}, own = {0};
    struct {
        struct buffer words;
        uint32_t caller;
        double footprint;
    } found[MOST_DESCRIBED + 1] = {0};
    size_t count = 0;
    AUTO_MAP tried = {0};
    find_patterns(sightings, (struct site){address, module}, 1, &any);
    for (const struct sighting *each = any.count ? any.items->first : NULL;
         each && each < any.items->end && count < MOST_DESCRIBED && tried.count < MOST_TRIED; each++) {
        if (map_id(&tried, each->site.callers[0]))
            continue;
        map_put_id(&tried, each->site.callers[0], 1);
        find_patterns(sightings, (struct site){address, module, {each->site.callers[0]}}, 1, &own);
        found[count].words.count = 0;
        describe_pattern(own.items, &found[count].words);
        found[count].caller = each->site.callers[0];
        found[count].footprint = own.items->footprint;
        bool is_new = found[count].words.count;
        for (size_t i = 0; i < count; i++)
            is_new &= !span_equal(buffer_span(&found[i].words), buffer_span(&found[count].words));
        count += is_new;
    }
    for (size_t i = 0; i < count; i++) {
        buffer_format(text, "%s%s", i ? "; " : "", buffer_text(&found[i].words));
        if (count > 1)
            describe_caller(sightings->capture, found[i].caller, text);
        else if (found[i].footprint > CACHE_LINE)
            buffer_format(text, ", over %s", bytes_figure(found[i].footprint).text);
    }
    for (size_t i = 0; i < COUNT_OF(found); i++)
        buffer_deinit(&found[i].words);
    ARRAY_FREE(any);
    ARRAY_FREE(own);
}
