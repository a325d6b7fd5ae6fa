#include "merge/sum.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "profile/stacks.h"
#include "profile/warnings.h"

#include <inttypes.h>

#define CLOCK_SKEW (30 * SECOND)
#define HIGHEST_TASK_ID (1U << 22)
#define LIMITING_FLAGS (RUN_HAS_NO_TIMES | RUN_STACKS_AS_GIVEN | RUN_STACKS_ESTIMATED)

void sum_init(struct profile_filter filter, struct profile *profile, struct sum *sum) {
    *profile = (struct profile){.counts_waits = filter.counts_waits};
    add_empty_items(profile);
    ARRAY_PUSH(profile->stages, (struct profile_stage){""});
    ARRAY_EXTEND(profile->contexts, 1);
    *sum = (struct sum){profile, .spare_task_id = HIGHEST_TASK_ID, .first_end_unix_ns = NEVER,
                        .is_cut_in_time = filter.to_ns != NEVER};
}

void sum_deinit(struct sum *sum) {
    map_deinit(&sum->known);
    map_deinit(&sum->task_ids);
    ARRAY_FREE(sum->warnings);
    ARRAY_FREE(sum->event_lengths);
}

uint32_t sum_index(struct sum *sum, enum summed_kind kind, const uint64_t *key, size_t key_size,
                   size_t count) {
    uint64_t hash = hash_bytes(kind, key, key_size);
    if (!map_id(&sum->known, hash))
        map_put_id(&sum->known, hash, (uint32_t)count + 1);
    return map_id(&sum->known, hash) - 1;
}

static void start_run(struct profile *profile, const struct profile_run *first) {
    struct profile_run *run = &profile->run;
    *run = (struct profile_run){profile_text(profile, first->engine),
                                .host = profile_text(profile, first->host),
                                first->start_unix_ns,
                                first->period_ns,
                                first->from_ns,
                                .is_finished = true,
                                .has_exit_status = true,
                                .flags = first->flags,
                                .unit = first->unit ? profile_text(profile, first->unit) : NULL};
    ARRAY_EACH (word, first->command)
        ARRAY_PUSH(run->command, profile_text(profile, *word));
}

static void add_run(struct profile *profile, const struct profile_run *part) {
    struct profile_run *run = &profile->run;
    run->engine = strcmp(run->engine, part->engine) ? "mixed" : run->engine;
    run->flags = (run->flags & part->flags) | ((run->flags | part->flags) & LIMITING_FLAGS);
    run->period_ns = GREATER(run->period_ns, part->period_ns);
    run->to_ns = GREATER(run->to_ns, part->to_ns);
    run->wall_s = GREATER(run->wall_s, part->wall_s);
    run->whole_wall_s = GREATER(run->whole_wall_s, part->whole_wall_s);
    run->paused_s = GREATER(run->paused_s, part->paused_s);
    run->cpu_s += part->cpu_s;
    run->runnable_s += part->runnable_s;
    run->cpu_count = GREATER(run->cpu_count, part->cpu_count);
    run->overhead_s = run->overhead_s < 0 || part->overhead_s < 0 ? -1 : run->overhead_s + part->overhead_s;
    run->recorder_cpu_s += part->recorder_cpu_s;
    run->recorder_peak_bytes = GREATER(run->recorder_peak_bytes, part->recorder_peak_bytes);
    run->complete_stacks += part->complete_stacks * part->cpu_s;
    run->repaired_stacks += part->repaired_stacks * part->cpu_s;
    for (size_t end = 0; end < END_COUNT; end++)
        run->cut_s[end] += part->cut_s[end];
    for (size_t cause = 0; cause < CAUSE_COUNT; cause++)
        run->cause_s[cause] += part->cause_s[cause];
    run->samples += part->samples;
    run->lost_samples += part->lost_samples;
    run->skipped_samples += part->skipped_samples;
    run->process_count += part->process_count;
    run->is_finished &= part->is_finished;
    run->has_exit_status &= part->has_exit_status;
    run->exit_status = run->exit_status ? run->exit_status : part->exit_status;
}

/* Processes on two machines can have one id. The later gets one that is free. */
static uint64_t task_id(struct sum *sum, struct map *own, uint64_t id) {
    if (id && !map_id(own, id)) {
        uint64_t chosen = id;
        while (chosen > UINT32_MAX || (map_id(&sum->task_ids, chosen) && sum->spare_task_id > 1))
            chosen = --sum->spare_task_id;
        map_put_id(&sum->task_ids, chosen, 1);
        map_put_id(own, id, (uint32_t)chosen);
    }
    return map_id(own, id);
}

static void add_threads(struct sum *sum, const struct profile *part) {
    struct profile *profile = sum->profile;
    sum->ids.first_thread = (uint32_t)profile->threads.count;
    AUTO_MAP own = {0};
    ARRAY_EACH (each, part->threads) {
        struct profile_thread thread = *each;
        AUTO_FREE char *name = format_text("%s %" PRIu64 ": %s", rank_word(profile),
                                           profile->ranks.items[latest_rank(sum)].number, each->name);
        thread.name = profile_text(profile, name);
        thread.pid = task_id(sum, &own, each->pid);
        thread.tid = task_id(sum, &own, each->tid);
        ARRAY_PUSH(profile->threads, thread);
    }
}

static void add_samples(struct sum *sum, const struct profile *part) {
    struct profile *profile = sum->profile;
    ARRAY_EACH (each, part->samples) {
        struct profile_sample sample = *each;
        sample.node = sum->ids.nodes[each->node];
        sample.thread = thread_in_sum(sum, each->thread);
        sample.context = sum->ids.contexts[each->context];
        sample.capture_stack = 0;
        ARRAY_PUSH(profile->samples, sample);
    }
    ARRAY_EACH (each, part->unsampled)
        ARRAY_PUSH(profile->unsampled,
                   (struct profile_unsampled){each->cpu_s, each->wait_s, sum->ids.nodes[each->node],
                                              thread_in_sum(sum, each->thread), each->state});
    ARRAY_EACH (each, part->stage_calls) {
        struct stage_span call = *each;
        call.stage = sum->ids.stages[each->stage];
        call.thread = thread_in_sum(sum, each->thread);
        ARRAY_PUSH(profile->stage_calls, call);
    }
    ARRAY_EACH (each, part->tallies)
        ARRAY_PUSH(profile->tallies,
                   (struct listed_tally){each->start_ns, each->end_ns, sum->ids.stages[each->stage],
                                         thread_in_sum(sum, each->thread), each->calls, each->wall_s});
}

static void add_warnings_of(struct sum *sum, const struct profile *part) {
    ARRAY_EACH (warning, part->warnings) {
        uint32_t index = SUM_INDEX(sum, SUMMED_WARNING, sum->warnings, sum_text_id(sum, warning->kind));
        if (index == sum->warnings.count)
            ARRAY_PUSH(sum->warnings, (struct summed_warning){{profile_text(sum->profile, warning->kind),
                                                               profile_text(sum->profile, warning->message),
                                                               warning->is_about_damage},
                                                              latest_rank(sum)});
        bool is_repeat = false;
        for (const struct profile_warning *earlier = part->warnings.items; earlier < warning; earlier++)
            is_repeat |= !strcmp(earlier->kind, warning->kind);
        sum->warnings.items[index].count += !is_repeat;
    }
}

static const char *program_of(const struct profile_run *run) {
    return run->command.count ? path_name(run->command.items[0]) : "";
}

static void note_origin(struct sum *sum, const struct profile_run *part) {
    const struct profile_run *run = &sum->profile->run;
    sum->last_start_unix_ns = GREATER(sum->last_start_unix_ns, part->start_unix_ns);
    sum->first_end_unix_ns =
        LESSER(sum->first_end_unix_ns, part->start_unix_ns + part->to_ns + (uint64_t)(1e9 * part->paused_s));
    sum->has_several_hosts |= strcmp(run->host, part->host) != 0;
    if (strcmp(program_of(run), program_of(part)) != 0)
        sum->other_program = profile_text(sum->profile, program_of(part));
}

bool is_one_job(const struct sum *sum) {
    uint64_t slack_ns = sum->has_several_hosts || sum->is_cut_in_time ? CLOCK_SKEW : 0;
    return elapsed_ns(sum->first_end_unix_ns, sum->last_start_unix_ns) <= slack_ns;
}

void sum_add(struct sum *sum, const struct profile *part) {
    if (!sum->added++)
        start_run(sum->profile, &part->run);
    add_run(sum->profile, &part->run);
    note_origin(sum, &part->run);
    struct renumbering *ids = &sum->ids;
    *ids = (struct renumbering){
        NEW_ARRAY(uint32_t, part->modules.count), NEW_ARRAY(uint32_t, part->functions.count),
        NEW_ARRAY(uint32_t, part->lines.count),   NEW_ARRAY(uint32_t, part->nodes.count),
        NEW_ARRAY(uint32_t, part->stages.count),  NEW_ARRAY(uint32_t, part->contexts.count)};
    sum_code(sum, part);
    sum_stages(sum, part);
    add_threads(sum, part);
    add_samples(sum, part);
    sum_devices(sum, part);
    sum_ranks(sum, part);
    add_warnings_of(sum, part);
    uint32_t *const all[] = {ids->modules, ids->functions, ids->lines,
                             ids->nodes,   ids->stages,    ids->contexts};
    for (size_t i = 0; i < COUNT_OF(all); i++)
        free(all[i]);
}

static void finish_warnings(struct sum *sum) {
    struct profile *profile = sum->profile;
    if (profile->has_ranks && !is_one_job(sum))
        warn(profile, "other-job",
             "These ranks did not all run at the same time. Is a file left over from an earlier job? --ranks "
             "lists them.");
    if (sum->other_program)
        warn(profile, "other-program", "Not all of these ran %s: some ran %s.", program_of(&profile->run),
             sum->other_program);
    ARRAY_EACH (warning, sum->warnings) {
        /* The samples of all ranks count together. */
        if (!strcmp(warning->first.kind, "few-samples") && profile->run.samples >= ENOUGH_SAMPLES)
            continue;
        AUTO_FREE char *others = format_text(" (and likewise %s more)", grouped(warning->count - 1).text);
        warn(profile, warning->first.kind, "In %s %" PRIu64 "%s: %s", rank_word(profile),
             profile->ranks.items[warning->rank].number, warning->count > 1 ? others : "",
             warning->first.message);
        profile->warnings.items[profile->warnings.count - 1].is_about_damage = warning->first.is_about_damage;
    }
}

void sum_finish(struct sum *sum) {
    struct profile_run *run = &sum->profile->run;
    finish_code(sum);
    run->whole_s = sum->profile->nodes.items[0].cost.total_s;
    run->rate_hz = run->cpu_s > 0 ? (double)run->samples / run->cpu_s : 0;
    run->complete_stacks = run->cpu_s > 0 ? LESSER(run->complete_stacks / run->cpu_s, 1) : 0;
    run->repaired_stacks = run->cpu_s > 0 ? LESSER(run->repaired_stacks / run->cpu_s, 1) : 0;
    finish_stages(sum);
    devices_add_up(sum->profile, &sum->profile->devices);
    finish_ranks(sum);
    finish_warnings(sum);
}
