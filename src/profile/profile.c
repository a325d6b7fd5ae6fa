#include "profile/profile.h"

#include "base/clock.h"
#include "base/progress.h"
#include "base/text.h"
#include "profile/calls.h"
#include "profile/counts.h"
#include "profile/devices/device_costs.h"
#include "profile/given_totals.h"
#include "profile/gles/gl_frames.h"
#include "profile/hosts.h"
#include "profile/python.h"
#include "profile/stacks.h"
#include "profile/stages/stage_costs.h"
#include "profile/totals.h"
#include "profile/waits.h"
#include "profile/warnings.h"

#include <math.h>

static void charge(struct profile *profile, uint32_t node, double cpu_s, double wait_s) {
    struct cost *cost = &profile->nodes.items[node].cost;
    cost->self_s += cpu_s + (profile->counts_waits ? wait_s : 0);
    cost->self_wait_s += wait_s;
    profile->run.cpu_s += cpu_s;
}

static uint64_t samples_in(const struct run_record *run, const struct sample *sample) {
    if (!(run->flags & RUN_HAS_NO_TIMES))
        return 1;
    return run->period_ns ? (sample->weight + run->period_ns / 2) / run->period_ns : 0;
}

static void add_cpu_sample(struct profile *profile, const struct sample *sample, uint64_t count, uint32_t id,
                           double cpu_s) {
    struct profile_run *run = &profile->run;
    struct profile_node *node = &profile->nodes.items[id];
    if (sample->end == END_BEFORE_AGENT || sample->end == END_HELD_BACK)
        return;
    node->cost.self_samples += profile->counts_waits ? 0 : count;
    run->samples += count;
    if (node->is_whole) {
        run->complete_stacks += cpu_s;
        run->repaired_stacks += sample->repairs ? cpu_s : 0;
    } else {
        run->cut_s[sample->end == END_THREAD_ENTRY ? END_UNKNOWN : sample->end] += cpu_s;
    }
}

/* Within a stage there is no ledger, so a thread has only what its samples add up to. */
static void add_to_thread(struct profile_thread *thread, const struct sample *sample,
                          struct sample_worth worth) {
    bool is_blocked = sample->state >= STATE_BLOCKED;
    thread->wall_s += worth.cpu_s + worth.wait_s;
    thread->cpu_s += worth.cpu_s;
    *(is_blocked ? &thread->blocked_s : &thread->runnable_s) += worth.wait_s;
    thread->state_s[sample->state] += worth.cpu_s;
    thread->state_s[STATE_RUNNABLE] = thread->runnable_s;
}

static void forget_ledger(struct lane_accounts *accounts, struct profile *profile) {
    memset(accounts->unsampled_s, 0, sizeof accounts->unsampled_s);
    accounts->unsampled_blocked_s = accounts->unsampled_runnable_s = accounts->brief_s = 0;
    ARRAY_EACH (thread, profile->threads)
        *thread = (struct profile_thread){thread->pid,
                                          thread->tid,
                                          thread->name,
                                          thread->is_main,
                                          .start_ns = thread->start_ns,
                                          .end_ns = thread->end_ns};
}

static void renumber(uint32_t *thread, const uint32_t *moved_to) {
    *thread = *thread == NO_THREAD ? NO_THREAD : moved_to[*thread];
}

static void drop_absent_threads(struct profile *profile) {
    size_t kept = 0, focus = profile->focus;
    AUTO_FREE uint32_t *moved_to = NEW_ARRAY(uint32_t, profile->threads.count);
    AUTO_FREE bool *has_calls = NEW_ARRAY(bool, profile->threads.count);
    ARRAY_EACH (call, profile->stage_calls)
        if (call->thread != NO_THREAD)
            has_calls[call->thread] = true;
    ARRAY_EACH (command, profile->devices.commands)
        if (command->caller.thread != NO_THREAD)
            has_calls[command->caller.thread] = true;
    for (size_t i = 0; i < profile->threads.count; i++) {
        profile->focus = i == focus ? kept : profile->focus;
        bool stays = profile->threads.items[i].wall_s > 0 || has_calls[i];
        moved_to[i] = stays ? (uint32_t)kept : NO_THREAD;
        if (stays)
            profile->threads.items[kept++] = profile->threads.items[i];
    }
    profile->threads.count = kept;
    profile->focus = profile->focus < kept ? profile->focus : 0;
    ARRAY_EACH (sample, profile->samples)
        sample->thread = moved_to[sample->thread];
    ARRAY_EACH (call, profile->stage_calls)
        renumber(&call->thread, moved_to);
    ARRAY_EACH (command, profile->devices.commands)
        renumber(&command->caller.thread, moved_to);
    ARRAY_EACH (wait, profile->devices.waits) {
        renumber(&wait->waiter.thread, moved_to);
        renumber(&wait->queuer.thread, moved_to);
    }
}

/* In a pass of its own, since a sample's line can depend on how busy its moment was. */
static void add_cpu_to_timeline(const struct capture *capture, const struct lane_accounts *accounts,
                                const struct stage_costs *stages, struct profile *profile) {
    struct sample sample;
    size_t count = 0;
    for (struct sample_reader reader = {capture};
         profile->timeline.count && capture_next_sample(&reader, &sample); count++)
        if (sample.weight_kind == WEIGHT_CPU_NS && is_in_selected_stage(stages, count))
            add_to_timeline(profile, sample.time_ns, sample_worth(accounts, capture, &sample).cpu_s);
}

static void add_samples(struct stack_builder *builder, const struct lane_accounts *accounts,
                        struct stage_costs *stages, struct event_weights *events) {
    struct profile *profile = builder->profile;
    ARRAY_RESERVE(profile->samples, stages->map.sample_contexts.count);
    struct wait_table waits = {0};
    struct gil_table gil = {0};
    struct progress progress = progress_start();
    struct sample sample;
    size_t count = 0;
    for (struct sample_reader reader = {builder->capture}; capture_next_sample(&reader, &sample); count++) {
        struct sample_worth worth = sample_worth(accounts, builder->capture, &sample);
        size_t event = (size_t)sample.weight_kind - WEIGHT_FIRST_EVENT;
        if (event < MAX_EVENTS)
            events->all[event] += (double)sample.weight;
        if (!worth.account || !is_in_selected_stage(stages, count))
            continue;
        uint32_t node = node_for_worker(builder, &sample,
                                        count < stages->map.origins.count ? stages->map.origins.items[count]
                                                                          : (struct origin){0});
        charge(profile, node, worth.cpu_s, worth.wait_s);
        stage_costs_add(stages, count, &sample, node, worth);
        if (accounts->filter.stage)
            add_to_thread(&profile->threads.items[worth.account->thread], &sample, worth);
        if (event >= MAX_EVENTS && worth.cpu_s + worth.wait_s > 0)
            ARRAY_PUSH(profile->samples, (struct profile_sample){
                                             sample.time_ns, (float)worth.cpu_s, (float)worth.wait_s, node,
                                             worth.account->thread, stages->map.sample_contexts.items[count],
                                             sample.stack, sample.state});
        if (event < MAX_EVENTS) {
            ARRAY_EXTEND(events->by_node[event], node + (size_t)1);
            events->by_node[event].items[node] += (double)sample.weight;
        } else if (sample.weight_kind == WEIGHT_CPU_NS) {
            add_cpu_sample(profile, &sample, samples_in(&builder->capture->run, &sample), node, worth.cpu_s);
        } else if (sample.state >= STATE_BLOCKED) {
            add_wait(&waits, profile, node, &profile->threads.items[worth.account->thread], sample.state,
                     worth.wait_s);
        }
        if (sample.state == STATE_GIL)
            add_gil_wait(&gil, builder, &sample, worth.wait_s);
        if (!(count % 4096))
            progress_update(&progress, "adding up samples: %s", grouped(count).text);
    }
    progress_end(&progress);
    describe_python(&gil, builder->capture, accounts->losses, profile);
    wait_table_deinit(&waits);
}

static void charge_unsampled(struct stack_builder *builder, uint32_t thread, uint64_t under, const char *name,
                             uint8_t state, double seconds) {
    if (seconds <= 0)
        return;
    bool is_cpu = state <= STATE_KERNEL;
    struct profile_unsampled part = {is_cpu ? seconds : 0, is_cpu ? 0 : seconds,
                                     node_for_unsampled(builder, under, name), thread, state};
    charge(builder->profile, part.node, part.cpu_s, part.wait_s);
    ARRAY_PUSH(builder->profile->unsampled, part);
}

static void add_unsampled(struct stack_builder *builder, const struct lane_accounts *accounts) {
    static const char *const names[UNSAMPLED_KIND_COUNT] = {
        [UNSAMPLED_OTHER] = "[not sampled]",
        [UNSAMPLED_KERNEL] = "[kernel, not sampled]",
        [UNSAMPLED_SHORT_THREADS] = "[too short to sample]",
        [UNSAMPLED_UNOBSERVED] = "[not observed]",
        [UNSAMPLED_BETWEEN_THREADS] = "[kernel, switching and ending threads]",
    };
    for (int kind = UNSAMPLED_UNOBSERVED; kind < UNSAMPLED_KIND_COUNT; kind++)
        charge_unsampled(builder, NO_THREAD, 0, names[kind], STATE_KERNEL, accounts->unsampled_s[kind]);
    for (const struct lane_account *account = accounts->lanes; account < accounts->lanes + accounts->count;
         account++) {
        enum unsampled_kind kind = account->unsampled_kind;
        charge_unsampled(builder, account->thread,
                         kind == UNSAMPLED_SHORT_THREADS ? account->lane->record.entry_frame : 0, names[kind],
                         kind == UNSAMPLED_KERNEL ? STATE_KERNEL : STATE_USER, account->unsampled_s);
        if (accounts->unsampled_blocked_s > 1e-6)
            charge_unsampled(builder, account->thread, 0, "[blocked, not sampled]", STATE_BLOCKED,
                             account->unsampled_blocked_s);
        if (accounts->unsampled_runnable_s > 1e-6)
            charge_unsampled(builder, account->thread, 0, "[waiting for a CPU, not sampled]", STATE_RUNNABLE,
                             account->unsampled_runnable_s);
    }
}

/* Samples show what the timing of stages and commands costs. */
static double marking_s(const struct profile *profile) {
    double seconds = 0;
    ARRAY_EACH (function, profile->functions)
        if (function->kind == FUNCTION_KIND_INSTRUMENTATION)
            seconds += function->cost.self_s;
    return seconds;
}

static void describe_run(const struct capture *capture, const struct lane_accounts *accounts,
                         struct profile *profile) {
    struct profile_run *run = &profile->run;
    run->engine = profile_text(profile, capture->run.engine);
    for (struct cursor words = cursor_over(capture->run.command); words.left;)
        ARRAY_PUSH(run->command, profile_text(profile, cursor_text(&words)));
    run->host = profile_text(profile, capture->run.host);
    run->start_unix_ns = capture->run.start_unix_ns;
    run->period_ns = capture->run.period_ns;
    run->from_ns = accounts->filter.from_ns;
    run->to_ns = GREATER(run->from_ns, LESSER(accounts->filter.to_ns, accounts->end_ns));
    run->whole_wall_s = ns_seconds(run->to_ns - run->from_ns);
    run->wall_s =
        accounts->filter.stage ? (profile_is_imported(profile) ? 0 : run->wall_s) : run->whole_wall_s;
    run->whole_s = profile->nodes.items[0].cost.total_s;
    run->cpu_count = capture->run.cpu_count;
    run->paused_s = ns_seconds(capture->end.paused_ns);
    run->overall.cpu_s = run->cpu_s;
    run->rate_hz = run->cpu_s > 0 ? (double)run->samples / run->cpu_s : 0;
    /* Time in which there is no stack lacks no caller. */
    run->complete_stacks += accounts->unsampled_s[UNSAMPLED_BETWEEN_THREADS];
    run->complete_stacks = run->cpu_s > 0 ? LESSER(run->complete_stacks / run->cpu_s, 1) : 0;
    run->repaired_stacks = run->cpu_s > 0 ? LESSER(run->repaired_stacks / run->cpu_s, 1) : 0;
    run->lost_samples = accounts->losses[LOSS_SAMPLES];
    run->skipped_samples = accounts->losses[LOSS_SKIPPED];
    /* The timer interrupts the program whether or not the kernel then keeps the sample. */
    double interrupts = capture->run.period_ns && capture->run.flags & RUN_SAMPLES_EVENLY
                            ? run->cpu_s / ns_seconds(capture->run.period_ns)
                            : (double)run->samples;
    run->overhead_s = capture->end.sample_cost_ns ? interrupts * ns_seconds(capture->end.sample_cost_ns) : -1;
    run->overhead_s +=
        run->overhead_s >= 0 && !profile->counts_waits && (capture->stages.count || capture->commands.count)
            ? marking_s(profile)
            : 0;
    run->recorder_cpu_s = ns_seconds(capture->end.recorder_cpu_ns);
    run->recorder_peak_bytes = capture->end.recorder_peak_bytes;
    run->is_finished = capture->has_end && capture->is_closed && !capture_has_note(capture, NOTE_CUT_SHORT);
    run->has_exit_status = capture->has_end && !capture->end.is_exit_unknown;
    run->exit_status = (int64_t)(capture->end.exit_status & UINT32_MAX);

    AUTO_MAP processes = {0};
    ARRAY_EACH (thread, profile->threads)
        map_put_id(&processes, thread->pid, 1);
    run->process_count = processes.count;
}

/* The main thread, unless a timed stage is selected: then the one that was in it the longest. */
static size_t choose_focus(const struct profile *profile, const struct stage_costs *stages) {
    size_t focus = 0;
    double longest_s = 0;
    for (size_t i = profile->threads.count; i--;)
        focus = profile->threads.items[i].is_main ? i : focus;
    AUTO_FREE double *seconds = NEW_ARRAY(double, stages->accounts->count);
    ARRAY_EACH (call, stages->map.calls) {
        const struct lane_account *account = &stages->accounts->lanes[call->lane];
        seconds[call->lane] +=
            ns_seconds(call->end_ns - call->start_ns) * profile->stages.items[call->stage].is_selected;
        if (account->is_selected && seconds[call->lane] > longest_s) {
            longest_s = seconds[call->lane];
            focus = account->thread;
        }
    }
    return focus;
}

static void fill_in(const struct capture *capture, struct lane_accounts *accounts, struct stage_costs *stages,
                    struct profile *profile) {
    struct profile_filter filter = accounts->filter;
    struct stack_builder builder;
    struct event_weights events = {0};
    stack_builder_init(capture, profile, filter.folds_kernel, &builder);
    builder.shows_interpreter = filter.shows_interpreter;
    profile->focus = choose_focus(profile, stages);
    if (filter.stage)
        forget_ledger(accounts, profile);
    ARRAY_EACH (context, stages->map.contexts)
        ARRAY_PUSH(profile->contexts, *context);
    add_timeline(capture, filter, profile);
    add_cpu_to_timeline(capture, accounts, stages, profile);
    add_samples(&builder, accounts, stages, &events);
    add_devices(&builder, stages, API_OPENCL, &profile->devices);
    add_devices(&builder, stages, API_GLES, &profile->gl.calls);
    add_gl(&builder, stages);
    if (!filter.stage) {
        add_unsampled(&builder, accounts);
        add_calls(&builder, accounts);
    }
    AUTO_FREE uint32_t *given_functions = find_given_functions(&builder);
    stack_builder_deinit(&builder);
    add_up_totals(profile);
    add_events(capture, &events, profile);
    apply_given_totals(capture, accounts, given_functions, profile);
    find_hosts(profile);
    profile->run.wall_s = stage_costs_finish(stages);
    if (filter.stage)
        drop_absent_threads(profile);
    describe_run(capture, accounts, profile);
    find_verdict(profile);
    add_warnings(capture, accounts, profile);
    warn_of_calls(profile);
    warn_of_devices(profile);
    warn_of_gl(profile);
}

bool profile_build(const struct capture *capture, struct profile_filter filter, struct profile *profile,
                   struct error *error) {
    *profile = (struct profile){.counts_waits = filter.counts_waits};
    profile->run.flags = capture->run.flags;
    profile->run.unit =
        capture->run.flags & RUN_IS_NOT_TIME ? profile_text(profile, capture->run.unit) : NULL;
    if (filter.counts_waits && profile_is_imported(profile))
        return FAIL(error,
                    "is imported, and so has no waits for --wall to count. `whyslow record` sees those.");
    if ((filter.from_ns || filter.to_ns != NEVER) && capture->run.flags & RUN_HAS_NO_TIMES)
        return FAIL(error, "does not say when anything happened, so --from and --to cannot apply.");
    struct lane_accounts accounts;
    struct stage_costs stages = {0};
    bool is_selected = lane_accounts_init(capture, filter, profile, &accounts, error) &&
                       stage_costs_init(capture, &accounts, profile, &stages, error);
    if (is_selected)
        fill_in(capture, &accounts, &stages, profile);
    stage_costs_deinit(&stages);
    lane_accounts_deinit(&accounts);
    return is_selected;
}

void profile_deinit(struct profile *profile) {
    ARRAY_FREE(profile->run.command);
    ARRAY_FREE(profile->run.overall.cpu_loads);
    ARRAY_EACH (moment, profile->timeline)
        ARRAY_FREE(moment->cpu_loads);
    ARRAY_EACH (event, profile->events)
        free(event->functions);
    ARRAY_EACH (stage, profile->stages) {
        ARRAY_FREE(stage->functions);
        ARRAY_FREE(stage->lines);
        for (int group = 0; group < GROUP_COUNT; group++)
            ARRAY_FREE(stage->times.groups[group].differences);
    }
    ARRAY_EACH (frame, profile->frames.slowest)
        ARRAY_FREE(frame->parts);
    ARRAY_FREE(profile->frames.slowest);
    ARRAY_FREE(profile->stages);
    ARRAY_FREE(profile->contexts);
    ARRAY_FREE(profile->samples);
    ARRAY_FREE(profile->unsampled);
    ARRAY_FREE(profile->stage_calls);
    ARRAY_FREE(profile->findings);
    ARRAY_FREE(profile->timeline);
    ARRAY_FREE(profile->events);
    ARRAY_FREE(profile->waits);
    ARRAY_FREE(profile->python.gil_holders);
    ARRAY_EACH (tally, profile->tallies)
        ARRAY_FREE(tally->durations.lengths);
    ARRAY_FREE(profile->tallies);
    ARRAY_FREE(profile->arcs);
    ARRAY_FREE(profile->threads);
    ARRAY_FREE(profile->modules);
    ARRAY_FREE(profile->functions);
    ARRAY_FREE(profile->lines);
    ARRAY_FREE(profile->nodes);
    ARRAY_FREE(profile->warnings);
    ARRAY_FREE(profile->ranks);
    ARRAY_FREE(profile->mpi_calls);
    devices_deinit(&profile->devices);
    gl_deinit(&profile->gl);
    strings_deinit(&profile->strings);
}

/* The wider side of Wilson's interval, which stays honest for a handful of samples. */
double profile_error_s(const struct profile *profile, double seconds, uint64_t samples) {
    if (!samples)
        return 0;
    const double z = 1.96;
    double count = (double)samples, all = (double)profile->run.samples;
    double error_count = z * z / 2 + z * sqrt(count * GREATER(1 - count / all, 0) + z * z / 4);
    return LESSER(error_count, all) * seconds / count;
}
