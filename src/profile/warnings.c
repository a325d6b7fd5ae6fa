#include "profile/warnings.h"

#include "base/clock.h"
#include "base/text.h"
#include "profile/python.h"
#include "profile/ranking.h"
#include "profile/stacks.h"

#define NOTICEABLE 0.01

void warn(struct profile *profile, const char *kind, const char *format, ...) {
    AUTO_BUFFER message = {0};
    va_list values;
    va_start(values, format);
    buffer_format_list(&message, format, values);
    va_end(values);
    while (message.count && message.items[message.count - 1] == ' ')
        message.count--;
    ARRAY_PUSH(profile->warnings, (struct profile_warning){profile_text(profile, kind),
                                                           profile_text(profile, buffer_text(&message))});
}

static double percent(const struct profile *profile, double seconds) {
    return profile->run.cpu_s > 0 ? 100 * seconds / profile->run.cpu_s : 0;
}

static const char *whole_words(const struct profile *profile) {
    return profile->run.unit ? profile->run.unit : "CPU time";
}

static bool is_noticeable(const struct profile *profile, double seconds) {
    if (profile_is_imported(profile))
        return seconds > NOTICEABLE * profile->run.cpu_s;
    return seconds >= NOTICEABLE * profile->run.cpu_s && seconds >= 0.002 * profile->run.wall_s &&
           seconds >= 0.005;
}

static void warn_of_damage(const struct capture *capture, struct profile *profile) {
    if (capture->damaged_bytes || capture->missing_chunks)
        warn(profile, "damaged",
             "The capture is damaged, and %s of its %s bytes were skipped, so times may be too low. Copy it "
             "again, or record again.",
             grouped(capture->damaged_bytes).text, grouped(capture->file_size).text);
    if (!capture->has_end)
        warn(profile, "cut-short",
             "The capture is cut short: this is only the part of the run that it holds. Either whyslow was "
             "stopped or is still recording, or the file was not copied whole.");
    else if (!capture->is_closed)
        warn(profile, "cut-short",
             "The capture is cut short after its last sample, so names come from the files now on this "
             "machine.");
    ARRAY_EACH (warning, profile->warnings)
        warning->is_about_damage = true;
}

static void warn_of_losses(const struct lane_accounts *accounts, struct profile *profile) {
    if (profile->run.skipped_samples > GREATER(profile->run.samples / 100, 10))
        warn(profile, "skipped-samples",
             "The kernel skipped %s samples, though it had room for them. Their time is under [not sampled]. "
             "--engine timer does not depend on it.",
             grouped(profile->run.skipped_samples).text);
    const uint64_t *losses = accounts->losses;
    if (losses[LOSS_SAMPLES])
        warn(profile, "lost-samples",
             "Samples came faster than they could be read, and %s of them%s were lost. Their time is under "
             "[not sampled]. Lower the rate with -F, or leave a CPU free.",
             grouped(losses[LOSS_SAMPLES]).text, accounts->filter.thread ? " (in all threads)" : "");
    if (losses[LOSS_EVENTS])
        warn(profile, "lost-events",
             "%s notices of new threads, libraries or exits were lost, so some code may be unknown or "
             "misnamed. "
             "Raise `ulimit -l`, or leave a CPU free.",
             grouped(losses[LOSS_EVENTS]).text);
    if (losses[LOSS_THROTTLES])
        warn(profile, "throttled",
             "The kernel paused sampling %s times, for about %.0f ms in all. That time is under [not "
             "sampled]. "
             "Lower the rate with -F, or raise kernel.perf_event_max_sample_rate.",
             grouped(losses[LOSS_THROTTLES]).text, (double)losses[LOSS_THROTTLED_NS] / 1e6);
}

static void warn_of_python(struct profile *profile) {
    ARRAY_EACH (function, profile->functions)
        if (!strcmp(function->name, PYTHON_LABEL_UNKNOWN) && is_noticeable(profile, function->cost.total_s))
            warn(profile, "python-frames",
                 "%.0f%% of the time is under " PYTHON_LABEL_UNKNOWN
                 ": they were changing as they were read, or the "
                 "process had no agent. --engine pause needs none, and `report --interpreter` shows the "
                 "native frames.",
                 percent(profile, function->cost.total_s));
}

static void warn_of_unsampled(const struct lane_accounts *accounts, struct profile *profile) {
    const double *seconds = accounts->unsampled_s;
    bool is_explained = accounts->losses[LOSS_SAMPLES] || accounts->losses[LOSS_THROTTLES];
    if (is_noticeable(profile, seconds[UNSAMPLED_KERNEL]))
        warn(profile, "kernel-not-sampled",
             "%.0f%% of the CPU time has no samples, and is missing from the functions' totals. It is the "
             "kernel's work where there was no agent to sample it, as in loading or in a static program. Run "
             "whyslow as root, or with --engine pause.",
             percent(profile, seconds[UNSAMPLED_KERNEL]));
    if (is_noticeable(profile, seconds[UNSAMPLED_SHORT_THREADS]))
        warn(profile, "short-threads",
             "%.0f%% of the CPU time is in threads that ended before their first sample. It is charged to "
             "each thread's first function, where the agent saw that. A higher rate, with -F, shows more.",
             percent(profile, seconds[UNSAMPLED_SHORT_THREADS]));
    if (is_noticeable(profile, accounts->brief_s / 20) && profile->run.samples >= ENOUGH_SAMPLES)
        warn(profile, "brief-threads",
             "%.0f%% of the CPU time is in threads that had only a few samples each, and none at their very "
             "start, so shares can be further off than ± says. Raise the rate with -F.",
             percent(profile, accounts->brief_s));
    if (is_noticeable(profile, seconds[UNSAMPLED_OTHER]) && !is_explained)
        warn(profile, "not-sampled", "%.0f%% of the CPU time has no samples. %s",
             percent(profile, seconds[UNSAMPLED_OTHER]),
             !strcmp(profile->run.engine, "timer")
                 ? "That code ran in brief bursts between the kernel's ticks, or without the agent: before "
                   "main, or in a static, sandboxed or foreign program. Try --engine pause."
                 : "Threads ran in very short bursts, or a busy virtual machine delayed the timer. Raise the "
                   "rate with -F, or record again.");
    if (is_noticeable(profile, seconds[UNSAMPLED_UNOBSERVED]))
        warn(profile, "not-observed",
             "%.0f%% of the CPU time was used by threads that could not be followed, or that came and went "
             "between two looks.",
             percent(profile, seconds[UNSAMPLED_UNOBSERVED]));
    if (accounts->unsampled_blocked_s > 0.05 * profile->run.wall_s + 0.01 &&
        accounts->unsampled_blocked_s > 0.1 * profile->nodes.items[0].cost.total_wait_s)
        warn(profile, "waits-not-sampled",
             "%.2f s of blocked time has no stacks, because those waits or their threads were too brief to "
             "be seen.",
             accounts->unsampled_blocked_s);
    double prorated_s = seconds[UNSAMPLED_OTHER] + seconds[UNSAMPLED_KERNEL];
    if (accounts->is_prorated && is_noticeable(profile, prorated_s))
        warn(
            profile, "estimated",
            "The time without samples is known only for whole threads. Its part within --from and --to is an "
            "estimate.");
}

static void warn_of_cut_stacks(struct profile *profile) {
    static const char *const remedies[END_COUNT] = {
        [END_OF_COPY] = "Move large local arrays to the heap, or lower the rate with -F.",
        [END_UNKNOWN_CODE] = "Keep the program's files readable while it runs.",
        [END_NO_CALLER] = "Build that code with unwind tables or with -fno-omit-frame-pointer.",
        [END_COROUTINE] = "A coroutine's stack does not say who resumed it.",
        [END_TOO_DEEP] = "The limit is 65,536 frames.",
    };
    static const char *const remedies_for_perf[END_COUNT] = {
        [END_OF_COPY] = "perf copies more with --call-graph dwarf,65528.",
        [END_UNKNOWN_CODE] = "Give the files that ran, with --symbols DIR or --sysroot DIR.",
        [END_NO_CALLER] = "Build that code with -g or -funwind-tables.",
        [END_TOO_DEEP] = "By frame pointers, the kernel follows 127 frames.",
        [END_NOT_RECORDED] = "Give perf record the option --call-graph dwarf.",
    };
    const double *cut_s = profile->run.cut_s;
    double all_s = 0;
    enum stack_end chief = 0;
    for (enum stack_end end = 0; end < END_COUNT; end++) {
        all_s += cut_s[end];
        chief = cut_s[end] > cut_s[chief] ? end : chief;
    }
    const char *remedy = (profile_is_imported(profile) ? remedies_for_perf : remedies)[chief];
    if (is_noticeable(profile, all_s))
        warn(profile, "cut-stacks",
             "%.0f%% of the %s is on cut stacks (%s%s). Self times are right, but the totals of the "
             "missing callers are too low. %s",
             percent(profile, all_s), whole_words(profile), cut_s[chief] < 0.9 * all_s ? "chiefly: " : "",
             stack_end_reason(chief), remedy ? remedy : "");
}

/* By module. A driver's names, and its compiler's, would tell the user nothing. */
static double *find_driver_times(const struct profile *profile) {
    double *seconds = NEW_ARRAY(double, profile->modules.count);
    ARRAY_EACH (sample, profile->samples)
        if (profile->nodes.items[sample->node].is_in_device_call ||
            profile->threads.items[sample->thread].is_drivers)
            seconds[profile->functions.items[node_function(profile, sample->node)].module] += sample->cpu_s;
    return seconds;
}

static void warn_of_names(struct profile *profile) {
    AUTO_FREE double *driver_s = find_driver_times(profile);
    AUTO_RANKING modules = rank_modules(profile);
    ARRAY_EACH (ranked, modules) {
        const struct profile_module *module = &profile->modules.items[ranked->id];
        if (driver_s[ranked->id] > module->cost.self_s / 2)
            continue;
        if (*module->problem)
            warn(profile, "debug-info", "%s", module->problem);
        if (is_noticeable(profile, module->unnamed_s))
            warn(profile, "unnamed-code", "%s lacks names for %.0f%% of the %s. %s", module->name,
                 percent(profile, module->unnamed_s), whole_words(profile), module->remedy);
        else if (is_noticeable(profile, module->lineless_s / 10) && *module->remedy && *module->path)
            warn(profile, "no-lines", "%s lacks lines for %.0f%% of the %s. %s", module->name,
                 percent(profile, module->lineless_s), whole_words(profile), module->remedy);
    }
}

static void warn_of_the_run(const struct capture *capture, struct profile *profile) {
    const struct profile_run *run = &profile->run;
    if (capture->end.signal && capture->end.signal < 128)
        warn(profile, "signal", "The program was ended by signal %d (%s%s), so this is its run until then.",
             (int)capture->end.signal, strsignal((int)capture->end.signal),
             capture->end.dumped_core ? ", core dumped" : "");
    if (!strcmp(run->engine, "timer"))
        warn(profile, "engine",
             "The timer engine samples at the kernel's ticks, so a loop in step with those is misjudged. It "
             "sees no kernel frames, no loading of libraries before main, and no static children.");
    if (run->flags & RUN_ON_WINDOWS)
        warn(profile, "engine",
             "Windows counts only CPU time, so the rest of each thread's time is estimated from samples. "
             "Page faults "
             "count as a function's own time, and threads that live a few milliseconds are missed.");
    else if (!strcmp(run->engine, "pause"))
        warn(profile, "engine",
             "The pause engine counts page faults as a function's own time, sees no kernel frames, and "
             "misses threads and children that live only a few milliseconds.");
    const double *gauges = run->overall.gauges;
    if (gauges[COUNTER_THROTTLED_NS] / 1e9 > 0.02 * run->wall_s)
        warn(profile, "cpu-limit",
             "Its cgroup was held to its CPU limit for %.2f s, which shows as waiting for a CPU. Raise the "
             "limit (in Docker, --cpus), or use fewer threads.",
             gauges[COUNTER_THROTTLED_NS] / 1e9);
    if (gauges[COUNTER_CPU_STOLEN_NS] / 1e9 >
        GREATER(0.05 * run->wall_s * (double)run->overall.cpu_loads.count, 0.05))
        warn(profile, "stolen",
             "The host took this virtual machine's CPUs away for %.2f s, which shows as waiting. Record "
             "again when it is quieter.",
             gauges[COUNTER_CPU_STOLEN_NS] / 1e9);
    if (run->samples < ENOUGH_SAMPLES && run->verdict != VERDICT_WAITING)
        warn(profile, "few-samples", "%s Give the program more work, or raise the rate with -F 10000.",
             run->samples ? "With so few samples, every share is rough." : "There are no samples.");
}

static const char *doubt_words(const struct profile_stage *stage) {
    static const char *const words[DOUBT_COUNT] = {
        [DOUBT_SHARED_POOL] = "Several stages used one pool at once.",
        [DOUBT_HANDED_OUT_EARLIER] =
            "That work also ran before the stage, or beside it, so an earlier one may have handed it out.",
        [DOUBT_OWN_ACCORD] = "Those threads may have been working of their own accord.",
    };
    return words[stage->chief_doubt];
}

static void warn_of_stages(struct profile *profile) {
    AUTO_RANKING stages = rank_stages(profile);
    const struct profile_stage *open = NULL, *doubtful = NULL, *prorated = NULL;
    size_t open_count = 0;
    double doubtful_s = 0;
    ARRAY_EACH (ranked, stages) {
        const struct profile_stage *stage = &profile->stages.items[ranked->id];
        prorated = stage->times.is_prorated && !prorated ? stage : prorated;
        open = stage->was_left_open && !open_count++ ? stage : open;
        if (stage->doubtful_cpu_s > GREATER(doubtful_s, 0.15 * stage->cpu_s) &&
            is_noticeable(profile, stage->doubtful_cpu_s))
            doubtful_s = (doubtful = stage)->doubtful_cpu_s;
    }
    if (open)
        warn(profile, "stage-open",
             "The stage \"%.100s\"%s was still open when its thread ended. Such a call counts until then, "
             "unless "
             "the "
             "stage was begun again inside it. Check that each whyslow_tic has a whyslow_toc.",
             open->name, open_count > 1 ? ", among others," : "");
    if (doubtful)
        warn(profile, "stage-estimate",
             "Which stage other threads worked for is an estimate: %.0f%% of the CPU time of %.100s, and of "
             "its "
             "functions, may belong elsewhere. %s Marking the jobs themselves gives their true times.",
             100 * doubtful_s / doubtful->cpu_s, doubtful->name, doubt_words(doubtful));
    if (prorated)
        warn(profile, "stage-prorated",
             "The calls of %.100s were too many to store one by one, so its wall time and calls within this "
             "selection are estimates, as for any stage with ~ or no count.",
             prorated->name);
}

/* The importer has said what its source lacks and has lost. */
static void warn_of_import(const struct capture *capture, struct profile *profile) {
    ARRAY_EACH (note, capture->notes) {
        warn(profile, note->kind, "%s", note->message);
        profile->warnings.items[profile->warnings.count - 1].is_about_damage = note_is_about_damage(note);
    }
    if (profile->run.samples && profile->run.samples < ENOUGH_SAMPLES)
        warn(profile, "few-samples", "With so few samples, every share is rough.");
    warn_of_cut_stacks(profile);
    warn_of_names(profile);
}

void add_warnings(const struct capture *capture, const struct lane_accounts *accounts,
                  struct profile *profile) {
    warn_of_damage(capture, profile);
    if (profile_is_imported(profile)) {
        warn_of_import(capture, profile);
        return;
    }
    warn_of_losses(accounts, profile);
    ARRAY_EACH (note, capture->notes)
        warn(profile, note->kind, "%s", note->message);
    warn_of_the_run(capture, profile);
    warn_of_unsampled(accounts, profile);
    warn_of_python(profile);
    warn_of_stages(profile);
    warn_of_cut_stacks(profile);
    warn_of_names(profile);
}
