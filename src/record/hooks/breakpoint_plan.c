#include "record/hooks/breakpoint_plan.h"

#include "record/hooks/call_ends.h"

struct survey {
    struct hook_link *link;
    pid_t pid;
    struct breakpoint_plan *plan;
};

static void add_module(void *context, const struct mapping *mapping) {
    struct survey *survey = context;
    struct module_plan *module = module_plan_open(survey->link->finder, survey->pid, mapping);
    ARRAY_PUSH(survey->link->plans, module);
    uint64_t bias;
    if (module->searched && mapping_bias(mapping, &module->file.image, &bias))
        ARRAY_PUSH(survey->plan->modules, (struct placed_module){module, bias});
}

/* False if another name has that address. */
static bool add_breakpoint(struct breakpoint_plan *plan, struct planned_breakpoint wanted) {
    ARRAY_EACH (planned, plan->breakpoints) {
        if (planned->address == wanted.address) {
            planned->roles |= planned->name == wanted.name ? wanted.roles : 0;
            return planned->name == wanted.name;
        }
    }
    ARRAY_PUSH(plan->breakpoints, wanted);
    return true;
}

/* Its own returns see calls from anywhere. Its callers' return sites see tail calls too, and may be fewer. */
static bool prefers_return_sites(const struct call_ends *ends, size_t room) {
    size_t sites = ends->return_sites.count, returns = ends->returns.count;
    return sites && (ends->has_tail_calls ? sites <= room || !returns || sites <= returns
                                          : returns > room && sites < returns);
}

static const char *add_function(struct breakpoint_plan *plan, const struct placed_module *module,
                                const struct found_function *function, size_t name, size_t reserved) {
    struct call_ends ends;
    const char *refusal = call_ends_find(&module->plan->file.image, function, &ends);
    struct planned_breakpoint breakpoint = {function->address + module->bias, name,
                                            function->is_piece ? SEES_PIECE_START : SEES_START,
                                            module->plan->path};
    bool is_free = add_breakpoint(plan, breakpoint);
    size_t taken = plan->breakpoints.count + reserved;
    bool uses_sites = prefers_return_sites(&ends, MOST_BREAKPOINTS - LESSER(taken, MOST_BREAKPOINTS));
    const struct addresses *chosen = uses_sites ? &ends.return_sites : &ends.returns;
    breakpoint.roles = uses_sites ? SEES_RETURN_SITE : SEES_RETURN;
    for (size_t i = 0; i < chosen->count && plan->breakpoints.count <= MOST_BREAKPOINTS; i++) {
        breakpoint.address = chosen->items[i] + module->bias;
        is_free &= add_breakpoint(plan, breakpoint);
    }
    if (!refusal && !chosen->count)
        refusal = "it has no return instruction to put a breakpoint on";
    if (!refusal && !is_free)
        refusal = "its code is already being watched under another name";
    if (!refusal && plan->breakpoints.count > MOST_BREAKPOINTS)
        refusal = "without the agent, its start and each of its exits take a hardware breakpoint, and there "
                  "are only four for all functions";
    call_ends_deinit(&ends);
    return refusal;
}

static void add_name(struct hook_link *link, struct breakpoint_plan *plan, size_t name) {
    struct wanted_function *wanted = &link->wanted.items[name];
    size_t before = plan->breakpoints.count, reserved = name + 1 < link->wanted.count ? 2 : 0;
    ARRAY_EACH (module, plan->modules) {
        struct found_functions found = {0};
        link->finder->find(module->plan->searched, wanted->name, &found);
        for (size_t i = 0; i < found.count && !wanted->refused_count; i++) {
            const char *refusal = add_function(plan, module, &found.items[i], name, reserved);
            wanted->found_count++;
            if (refusal)
                wanted_function_refuse_all(wanted, module->plan->path, refusal);
        }
        ARRAY_FREE(found);
    }
    if (wanted->refused_count)
        plan->breakpoints.count = before;
}

void breakpoint_plan_init(struct hook_link *link, pid_t pid, struct breakpoint_plan *plan) {
    *plan = (struct breakpoint_plan){0};
    AUTO_FREE char *mappings = procfs_mappings(pid);
    if (mappings)
        procfs_each_code_mapping(mappings, add_module, &(struct survey){link, pid, plan});
    for (size_t name = 0; name < link->wanted.count; name++)
        add_name(link, plan, name);
}

void breakpoint_plan_deinit(struct breakpoint_plan *plan) {
    ARRAY_FREE(plan->modules);
    ARRAY_FREE(plan->breakpoints);
}
