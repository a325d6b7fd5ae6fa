#include "profile/profile.h"

#include "base/clock.h"
#include "base/progress.h"
#include "base/text.h"
#include "profile/hosts.h"
#include "profile/lanes.h"
#include "profile/stacks.h"
#include "profile/totals.h"
#include "profile/warnings.h"

#include <math.h>

static void add_samples(struct stack_builder *builder, const struct lane_accounts *accounts) {
    struct profile *profile = builder->profile;
    struct profile_run *run = &profile->run;
    struct progress progress = progress_start();
    struct sample sample;
    for (struct sample_reader reader = {builder->capture}; capture_next_sample(&reader, &sample);) {
        const struct lane_account *account = account_for_sample(accounts, builder->capture, &sample);
        if (!account)
            continue;
        double seconds = (double)sample.weight * account->scale;
        uint32_t id = node_for_sample(builder, &sample);
        struct profile_node *node = &profile->nodes.items[id];
        node->cost.self_s += seconds;
        node->cost.self_samples++;
        profile->threads.items[account->thread].cpu_s += seconds;
        profile->threads.items[account->thread].samples++;
        if (node->is_whole) {
            run->complete_stacks += seconds;
            run->repaired_stacks += sample.repairs ? seconds : 0;
        } else {
            bool is_reason = sample.end < END_COUNT && sample.end != END_THREAD_ENTRY;
            run->cut_s[is_reason ? sample.end : END_UNKNOWN] += seconds;
        }
        if (!(++run->samples % 4096))
            progress_update(&progress, "adding up samples: %s", grouped(run->samples).text);
    }
    progress_end(&progress);
}

static void add_unsampled(struct stack_builder *builder, const struct lane_accounts *accounts) {
    static const char *const names[UNSAMPLED_KIND_COUNT] = {
        [UNSAMPLED_OTHER] = "[not sampled]",
        [UNSAMPLED_KERNEL] = "[kernel, not sampled]",
        [UNSAMPLED_SHORT_THREADS] = "[threads too short to sample]",
        [UNSAMPLED_UNOBSERVED] = "[not observed]",
        [UNSAMPLED_BETWEEN_THREADS] = "[kernel, switching and ending threads]",
    };
    for (int kind = 0; kind < UNSAMPLED_KIND_COUNT; kind++) {
        if (accounts->unsampled_s[kind] > 0) {
            uint32_t node = node_for_unsampled(builder, names[kind]);
            builder->profile->nodes.items[node].cost.self_s += accounts->unsampled_s[kind];
        }
    }
}

static void describe_run(const struct capture *capture, const struct lane_accounts *accounts,
                         struct profile *profile) {
    struct profile_run *run = &profile->run;
    run->engine = profile_text(profile, capture->run.engine);
    for (struct cursor words = cursor_over(capture->run.command); words.left;)
        ARRAY_PUSH(run->command, profile_text(profile, cursor_text(&words)));
    run->wall_s =
        ns_seconds(elapsed_ns(accounts->filter.from_ns, LESSER(accounts->filter.to_ns, accounts->end_ns)));
    run->cpu_s = profile->nodes.items[0].cost.total_s;
    run->rate_hz = run->cpu_s > 0 ? (double)run->samples / run->cpu_s : 0;
    /* Time in which there is no stack lacks no caller. */
    run->complete_stacks += accounts->unsampled_s[UNSAMPLED_BETWEEN_THREADS];
    run->complete_stacks = LESSER(profile_share(profile, run->complete_stacks), 1);
    run->repaired_stacks = LESSER(profile_share(profile, run->repaired_stacks), 1);
    run->lost_samples = accounts->losses[LOSS_SAMPLES];
    /* The timer interrupts the program whether or not the kernel then keeps the sample. */
    double interrupts = capture->run.period_ns ? run->cpu_s / ns_seconds(capture->run.period_ns) : 0;
    run->overhead_s = capture->end.sample_cost_ns ? interrupts * ns_seconds(capture->end.sample_cost_ns) : -1;
    run->recorder_cpu_s = ns_seconds(capture->end.recorder_cpu_ns);
    run->recorder_peak_bytes = capture->end.recorder_peak_bytes;
    run->is_finished = capture->has_end && capture->is_closed;
    run->has_exit_status = capture->has_end;
    run->exit_status = (int)(capture->end.exit_status & 0xff);

    AUTO_MAP processes = {0};
    ARRAY_EACH (thread, profile->threads)
        map_put_id(&processes, thread->pid, 1);
    run->process_count = processes.count;
}

bool profile_build(const struct capture *capture, struct profile_filter filter, struct profile *profile,
                   struct error *error) {
    *profile = (struct profile){0};
    struct lane_accounts accounts;
    bool is_selected = lane_accounts_init(capture, filter, profile, &accounts, error);
    if (is_selected) {
        struct stack_builder builder;
        stack_builder_init(capture, profile, &builder);
        add_samples(&builder, &accounts);
        add_unsampled(&builder, &accounts);
        stack_builder_deinit(&builder);
        add_up_totals(profile);
        find_hosts(profile);
        describe_run(capture, &accounts, profile);
        add_warnings(capture, &accounts, profile);
    }
    lane_accounts_deinit(&accounts);
    return is_selected;
}

void profile_deinit(struct profile *profile) {
    ARRAY_FREE(profile->run.command);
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
    return error_count * seconds / count;
}
