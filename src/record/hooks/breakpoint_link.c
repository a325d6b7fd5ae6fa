#include "record/hooks/breakpoint_link.h"

#include "base/text.h"
#include "record/hooks/held_launch.h"
#include "record/hooks/hook_notes.h"

#define UNMEASURED_HIT_COST (20 * MICROSECOND)
/* Beyond a burst of this cost, hits may take one part in LEAST_TIME_PER_COST of one CPU. */
#define BURST_COST (500 * MILLISECOND)
enum { LEAST_TIME_PER_COST = 3, NOTICED_TIME_PER_COST = 20 };

static void set_obstacle(struct breakpoint_link *link, const char *why) {
    struct hook_link *hooks = link->hooks;
    hooks->obstacle =
        format_text("that takes whyslow's agent inside the program (%s), or hardware breakpoints (%s)",
                    hooks->agent_obstacle, why);
}

void breakpoint_link_init(struct hook_link *hooks, struct stage_log *log, const struct engine *engine,
                          struct breakpoint_link *link) {
    *link = (struct breakpoint_link){hooks->agent_obstacle ? hooks : NULL, log, engine->ready_fd};
    if (!link->hooks || engine->kind == &perf_engine)
        return;
    set_obstacle(link, "they need the perf engine");
    tell_of_wanted_functions(hooks);
    link->hooks = NULL;
}

static bool has_breakpoints(const struct breakpoint_link *link, pid_t pid) {
    const struct tasks *tasks = &link->log->recorder->tasks;
    const struct process *process = map_pointer(&tasks->processes, (uint64_t)pid);
    const struct thread *first = map_pointer(&tasks->threads, (uint64_t)pid);
    return process && process->executed_at_ns < link->armed_ns &&
           (pid == link->pid || (first && first->was_reported));
}

static void on_module(void *context, pid_t pid, const struct recorded_module *module, uint64_t bias) {
    struct breakpoint_link *link = context;
    bool is_watched = has_breakpoints(link, pid);
    struct module_sighting sighting = {module, is_watched ? bias : 0, is_watched};
    if (map_intern(&link->sighting_ids, link->sightings.items, link->sightings.count, &sighting,
                   sizeof sighting) > link->sightings.count)
        ARRAY_PUSH(link->sightings, sighting);
    if (link->on_module)
        link->on_module(link->module_context, pid, module, bias);
}

static void arm(void *context, pid_t pid) {
    struct breakpoint_link *link = context;
    breakpoint_plan_init(link->hooks, pid, &link->plan);
    ARRAY_EACH (planned, link->plan.breakpoints)
        link->breakpoints.items[link->breakpoints.count++].address = planned->address;
    uint64_t cost_ns = link->breakpoints.count ? measure_hit_cost_ns() : 0;
    link->hit_cost_ns = cost_ns ? cost_ns : UNMEASURED_HIT_COST;
    const char *obstacle = !link->plan.modules.count ? "it is not an x86-64 program that whyslow can read"
                           : link->breakpoints.count
                               ? breakpoints_arm(&link->breakpoints, pid, link->ready_fd)
                               : NULL;
    if (obstacle) {
        set_obstacle(link, obstacle);
        return;
    }
    link->pid = pid;
    link->armed_ns = now_ns();
    ARRAY_EACH (wanted, link->hooks->wanted)
        ARRAY_PUSH(link->functions, (struct watched_function){{link->log, wanted->name}});
    ARRAY_EACH (planned, link->plan.breakpoints)
        link->functions.items[planned->name].module_path = planned->module_path;
    struct tasks *tasks = &link->log->recorder->tasks;
    link->on_module = tasks->on_module;
    link->module_context = tasks->module_context;
    tasks->on_module = on_module;
    tasks->module_context = link;
}

static void arm_and_tell(void *context, pid_t pid) {
    arm(context, pid);
    tell_of_wanted_functions(((struct breakpoint_link *)context)->hooks);
}

int breakpoint_link_launch(struct breakpoint_link *link, struct launch *launch, struct error *error) {
    if (!link->hooks)
        return launch_release(launch, error);
    struct launch_hold hold = {arm_and_tell, link};
    int status = launch_release_held(launch, &hold, error);
    if (hold.obstacle && !status) {
        set_obstacle(link, hold.obstacle);
        tell_of_wanted_functions(link->hooks);
    }
    return status;
}

void breakpoint_link_attach(struct breakpoint_link *link, pid_t pid) {
    if (link->hooks)
        arm_and_tell(link, pid);
}

static void withdraw(struct breakpoint_link *link, size_t name, const char *module_path, const char *why) {
    struct watched_function *function = &link->functions.items[name];
    wanted_function_refuse_all(&link->hooks->wanted.items[name], module_path, why);
    for (size_t i = 0; i < link->breakpoints.count; i++)
        if (link->plan.breakpoints.items[i].name == name)
            breakpoint_remove(&link->breakpoints.items[i]);
    if (function->pairs.stage)
        stage_log_withdraw(link->log, function->pairs.stage);
    function->pairs.log = NULL;
    call_pairs_finish(&function->pairs);
    *function = (struct watched_function){0};
}

static void on_hit(void *context, const struct breakpoint_hit *hit) {
    struct breakpoint_link *link = context;
    const struct planned_breakpoint *planned = &link->plan.breakpoints.items[hit->breakpoint];
    struct watched_function *function = &link->functions.items[planned->name];
    const struct thread *thread = map_pointer(&link->log->recorder->tasks.threads, (uint64_t)hit->tid);
    if (!thread || hit->time_ns < link->armed_ns) {
        if (run_clock_was_running(&link->log->recorder->clock, hit->time_ns))
            withdraw(link, planned->name, function->module_path, "the news of one of its threads was lost");
        return;
    }
    struct call_edge edge = {hit->time_ns, hit->stack_pointer, hit->stack_word, (uint32_t)thread->lane.id};
    if (planned->roles & SEES_RETURN_SITE)
        call_pairs_end(&function->pairs, (struct call_edge){edge.time_ns, edge.slot - sizeof(uint64_t),
                                                            hit->address, edge.lane});
    if (planned->roles & (SEES_START | SEES_PIECE_START))
        call_pairs_start(&function->pairs, edge, !(planned->roles & SEES_START));
    if (planned->roles & SEES_RETURN)
        call_pairs_end(&function->pairs, edge);
    function->hit_count++;
    function->paid_off_ns =
        GREATER(function->paid_off_ns, hit->time_ns) + LEAST_TIME_PER_COST * link->hit_cost_ns;
    if (function->paid_off_ns - hit->time_ns > LEAST_TIME_PER_COST * BURST_COST)
        withdraw(link, planned->name, function->module_path,
                 "it is called so often that hardware breakpoints made the program crawl, until they were "
                 "removed");
}

size_t breakpoint_link_drain(struct breakpoint_link *link, uint64_t until_ns) {
    if (!link->breakpoints.count)
        return 0;
    stage_log_prepare(link->log, LESSER(until_ns, now_ns()));
    return breakpoints_drain(&link->breakpoints, until_ns, on_hit, link);
}

static bool was_planned_for(const struct breakpoint_link *link, const struct module_sighting *sighting) {
    ARRAY_EACH (placed, link->plan.modules)
        if (sighting->has_breakpoints && placed->bias == sighting->bias &&
            elf_code_fingerprint(&placed->plan->file.image) ==
                elf_code_fingerprint(&sighting->module->file.image))
            return true;
    return false;
}

/* Code that came later may have more of a function, or have taken the place of a library that had it. */
static void check_later_module(struct breakpoint_link *link, const struct module_sighting *sighting) {
    const struct function_finder *finder = link->hooks->finder;
    const struct recorded_module *module = sighting->module;
    ARRAY_EACH (planned, link->plan.breakpoints)
        if (sighting->has_breakpoints &&
            elf_code_segment(&module->file.image, planned->address - sighting->bias))
            withdraw(link, planned->name, planned->module_path, "other code was loaded in its place");
    struct searched_module *searched = NULL;
    for (size_t name = 0; name < link->functions.count; name++) {
        if (link->hooks->wanted.items[name].refused_count)
            continue;
        searched = searched ? searched : finder->open(finder->context, &module->file, module->record.path);
        struct found_functions found = {0};
        finder->find(searched, link->hooks->wanted.items[name].name, &found);
        if (found.count)
            withdraw(link, name, module->record.path,
                     "without the agent, breakpoints reach neither the libraries that are loaded later nor "
                     "other programs");
        ARRAY_FREE(found);
    }
    if (searched)
        finder->close(searched);
}

static void conclude(struct breakpoint_link *link, size_t name) {
    struct watched_function *function = &link->functions.items[name];
    struct call_pairs *pairs = &function->pairs;
    struct capture_writer *writer = link->log->recorder->writer;
    call_pairs_finish(pairs);
    if (pairs->unended_count)
        capture_write_note(
            writer, "stage-function",
            "%s was called %s time%s, and the end of %s was not seen. An exception, longjmp, "
            "tail call or coroutine left it, or it was still running. Those calls are counted, "
            "but not timed.",
            pairs->name, grouped(pairs->unended_count + pairs->timed_count).text,
            pairs->unended_count + pairs->timed_count > 1 ? "s" : "", grouped(pairs->unended_count).text);
    if (pairs->unended_count > pairs->timed_count)
        withdraw(link, name, function->module_path, "most of its calls ended where no breakpoint saw it");
    else if (pairs->timed_ns < pairs->timed_count * NOTICED_TIME_PER_COST * link->hit_cost_ns)
        capture_write_note(
            writer, "stage-cost",
            "%s was timed by hardware breakpoints, and its calls are brief. Each time includes "
            "about %.1f microseconds of theirs, and the program lost about %.3f s.",
            pairs->name, (double)link->hit_cost_ns / MICROSECOND,
            ns_seconds(function->hit_count * link->hit_cost_ns));
}

void breakpoint_link_finish(struct breakpoint_link *link) {
    breakpoints_stop(&link->breakpoints);
    breakpoint_link_drain(link, NEVER);
    for (size_t i = 0; i < link->breakpoints.count; i++) {
        const struct planned_breakpoint *planned = &link->plan.breakpoints.items[i];
        if (!breakpoint_lost_nothing(&link->breakpoints.items[i]))
            withdraw(link, planned->name, planned->module_path,
                     "they came faster than whyslow could read its breakpoints, and some were lost");
    }
    breakpoints_close(&link->breakpoints);
    ARRAY_EACH (sighting, link->sightings)
        if (sighting->module->record.kind == MODULE_FILE && sighting->module->can_unwind &&
            !was_planned_for(link, sighting))
            check_later_module(link, sighting);
    for (size_t name = 0; name < link->functions.count; name++)
        conclude(link, name);
    breakpoint_link_close(link);
}

void breakpoint_link_close(struct breakpoint_link *link) {
    if (link->armed_ns) {
        link->log->recorder->tasks.on_module = link->on_module;
        link->log->recorder->tasks.module_context = link->module_context;
    }
    breakpoints_close(&link->breakpoints);
    breakpoint_plan_deinit(&link->plan);
    ARRAY_EACH (function, link->functions) {
        function->pairs.log = NULL;
        call_pairs_finish(&function->pairs);
    }
    ARRAY_FREE(link->functions);
    ARRAY_FREE(link->sightings);
    map_deinit(&link->sighting_ids);
    *link = (struct breakpoint_link){0};
}
