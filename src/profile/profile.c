#include "profile/profile.h"

#include "base/clock.h"
#include "base/progress.h"
#include "base/text.h"
#include "profile/counts.h"
#include "profile/hosts.h"
#include "profile/stacks.h"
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

static void add_cpu_sample(struct profile *profile, const struct sample *sample, uint32_t id, double cpu_s) {
    struct profile_run *run = &profile->run;
    struct profile_node *node = &profile->nodes.items[id];
    add_to_timeline(profile, sample->time_ns, cpu_s);
    if (sample->end == END_BEFORE_AGENT || sample->end == END_HELD_BACK)
        return;
    node->cost.self_samples += !profile->counts_waits;
    run->samples++;
    if (node->is_whole) {
        run->complete_stacks += cpu_s;
        run->repaired_stacks += sample->repairs ? cpu_s : 0;
    } else {
        run->cut_s[sample->end == END_THREAD_ENTRY ? END_UNKNOWN : sample->end] += cpu_s;
    }
}

static void add_samples(struct stack_builder *builder, const struct lane_accounts *accounts,
                        struct event_weights *events) {
    struct profile *profile = builder->profile;
    struct wait_table waits = {0};
    struct progress progress = progress_start();
    struct sample sample;
    uint64_t count = 0;
    for (struct sample_reader reader = {builder->capture}; capture_next_sample(&reader, &sample);) {
        struct sample_worth worth = sample_worth(accounts, builder->capture, &sample);
        size_t event = (size_t)sample.weight_kind - WEIGHT_FIRST_EVENT;
        if (event < MAX_EVENTS)
            events->all[event] += (double)sample.weight;
        if (!worth.account)
            continue;
        uint32_t node = node_for_sample(builder, &sample);
        charge(profile, node, worth.cpu_s, worth.wait_s);
        if (event < MAX_EVENTS) {
            ARRAY_EXTEND(events->by_node[event], node + (size_t)1);
            events->by_node[event].items[node] += (double)sample.weight;
        } else if (sample.weight_kind == WEIGHT_CPU_NS) {
            add_cpu_sample(profile, &sample, node, worth.cpu_s);
        } else if (sample.state >= STATE_BLOCKED) {
            add_wait(&waits, profile, node, &profile->threads.items[worth.account->thread], sample.state,
                     worth.wait_s);
        }
        if (!(++count % 4096))
            progress_update(&progress, "adding up samples: %s", grouped(count).text);
    }
    progress_end(&progress);
    wait_table_deinit(&waits);
}

static void add_unsampled(struct stack_builder *builder, const struct lane_accounts *accounts) {
    static const char *const names[UNSAMPLED_KIND_COUNT] = {
        [UNSAMPLED_OTHER] = "[not sampled]",
        [UNSAMPLED_KERNEL] = "[kernel, not sampled]",
        [UNSAMPLED_SHORT_THREADS] = "[too short to sample]",
        [UNSAMPLED_UNOBSERVED] = "[not observed]",
        [UNSAMPLED_BETWEEN_THREADS] = "[kernel, switching and ending threads]",
    };
    struct profile *profile = builder->profile;
    for (int kind = 0; kind < UNSAMPLED_KIND_COUNT; kind++)
        if (accounts->unsampled_s[kind] > 0 && kind != UNSAMPLED_SHORT_THREADS)
            charge(profile, node_for_unsampled(builder, 0, names[kind]), accounts->unsampled_s[kind], 0);
    for (const struct lane_account *account = accounts->lanes; account < accounts->lanes + accounts->count;
         account++)
        if (account->short_s > 0)
            charge(profile,
                   node_for_unsampled(builder, account->lane->record.entry_frame,
                                      names[UNSAMPLED_SHORT_THREADS]),
                   account->short_s, 0);
    if (accounts->unsampled_blocked_s > 1e-6)
        charge(profile, node_for_unsampled(builder, 0, "[blocked, not sampled]"), 0,
               accounts->unsampled_blocked_s);
    if (accounts->unsampled_runnable_s > 1e-6)
        charge(profile, node_for_unsampled(builder, 0, "[waiting for a CPU, not sampled]"), 0,
               accounts->unsampled_runnable_s);
}

static void describe_run(const struct capture *capture, const struct lane_accounts *accounts,
                         struct profile *profile) {
    struct profile_run *run = &profile->run;
    run->engine = profile_text(profile, capture->run.engine);
    for (struct cursor words = cursor_over(capture->run.command); words.left;)
        ARRAY_PUSH(run->command, profile_text(profile, cursor_text(&words)));
    run->wall_s =
        ns_seconds(elapsed_ns(accounts->filter.from_ns, LESSER(accounts->filter.to_ns, accounts->end_ns)));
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
    /* The timer interrupts the program whether or not the kernel then keeps the sample. */
    double interrupts = capture->run.period_ns && capture->run.flags & RUN_SAMPLES_EVENLY
                            ? run->cpu_s / ns_seconds(capture->run.period_ns)
                            : (double)run->samples;
    run->overhead_s = capture->end.sample_cost_ns ? interrupts * ns_seconds(capture->end.sample_cost_ns) : -1;
    run->recorder_cpu_s = ns_seconds(capture->end.recorder_cpu_ns);
    run->recorder_peak_bytes = capture->end.recorder_peak_bytes;
    run->is_finished = capture->has_end && capture->is_closed;
    run->has_exit_status = capture->has_end && !capture->end.is_exit_unknown;
    run->exit_status = (int)(capture->end.exit_status & 0xff);

    AUTO_MAP processes = {0};
    ARRAY_EACH (thread, profile->threads)
        map_put_id(&processes, thread->pid, 1);
    run->process_count = processes.count;
}

bool profile_build(const struct capture *capture, struct profile_filter filter, struct profile *profile,
                   struct error *error) {
    *profile = (struct profile){.counts_waits = filter.counts_waits};
    struct lane_accounts accounts;
    bool is_selected = lane_accounts_init(capture, filter, profile, &accounts, error);
    if (is_selected) {
        struct stack_builder builder;
        struct event_weights events = {0};
        stack_builder_init(capture, profile, filter.folds_kernel, &builder);
        for (size_t i = profile->threads.count; i--;)
            profile->focus = profile->threads.items[i].is_main ? i : profile->focus;
        add_timeline(capture, filter, profile);
        add_samples(&builder, &accounts, &events);
        add_unsampled(&builder, &accounts);
        stack_builder_deinit(&builder);
        add_up_totals(profile);
        add_events(capture, &events, profile);
        find_hosts(profile);
        describe_run(capture, &accounts, profile);
        find_verdict(profile);
        add_warnings(capture, &accounts, profile);
    }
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
    ARRAY_FREE(profile->timeline);
    ARRAY_FREE(profile->events);
    ARRAY_FREE(profile->waits);
    ARRAY_FREE(profile->threads);
    ARRAY_FREE(profile->modules);
    ARRAY_FREE(profile->functions);
    ARRAY_FREE(profile->lines);
    ARRAY_FREE(profile->nodes);
    ARRAY_FREE(profile->warnings);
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
