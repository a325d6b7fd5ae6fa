/* The findings about a compute device. */
#include "analysis/causes/devices.h"
#include "base/text.h"
#include "profile/devices/words.h"

#include <math.h>

enum { FEWEST_FOR_OVERHEAD = 20 };

struct device_wording {
    struct wording words;
    const struct profile *profile;
    const struct device_suspicion *suspicion;
    struct device_totals totals;
    bool is_opencv;
};

static void describe_compiling(struct device_wording *wording) {
    struct wording *words = &wording->words;
    const struct device_totals *totals = &wording->totals;
    double builds_s = totals->compile_s - totals->first_launch_s;
    buffer_format(&words->headline, "OpenCL kernels are compiled for %s", words->subject);
    buffer_format(&words->explanation, "Building programs took %s", duration_figure(builds_s).text);
    if (totals->builds > 1)
        buffer_format(&words->explanation, " in %s builds", grouped(totals->builds).text);
    if (totals->first_launch_s > 0)
        buffer_format(&words->explanation,
                      ", and first launches about %s more, in which the driver finishes the job",
                      duration_figure(totals->first_launch_s).text);
    buffer_append(&words->explanation, ".");
    add_evidence(words, "compile_s", totals->compile_s);
    add_evidence(words, "first_launch_s", totals->first_launch_s);
    add_evidence(words, "builds", (double)totals->builds);
    size_t kernels = 0;
    ARRAY_EACH (operation, wording->profile->devices.operations)
        kernels += operation->kind == OPERATION_KERNEL;
    if (totals->builds > 3 * kernels + 3 && !wording->is_opencv)
        buffer_append(&words->advice,
                      "build each program once and keep it; pass what varies as arguments. Then ");
    buffer_format(&words->advice,
                  "keep %s between runs, and warm up at start-up with one call of each kernel at its real "
                  "sizes. In a benchmark, leave the first calls out.",
                  wording->is_opencv ? "OpenCV's cache (OPENCV_OPENCL_CACHE_DIR) and the driver's"
                                     : "the driver's cache or the programs' binaries (CL_PROGRAM_BINARIES)");
}

static void describe_transfers(struct device_wording *wording) {
    struct wording *words = &wording->words;
    const struct device_totals *totals = &wording->totals;
    uint64_t trips = LESSER(totals->uploads, totals->downloads);
    double bytes = (double)totals->to_device_bytes + (double)totals->to_host_bytes;
    bool are_small = bytes < 64e3 * ((double)totals->uploads + (double)totals->downloads);
    buffer_format(&words->headline,
                  trips > 1 ? "%s moves data back and forth between host and device"
                            : "%s moves data between host and device",
                  words->subject);
    buffer_format(&words->explanation,
                  "The run made %s uploads (%s) and %s downloads (%s). They took %s, and all its kernels %s.",
                  grouped(totals->uploads).text, bytes_figure((double)totals->to_device_bytes).text,
                  grouped(totals->downloads).text, bytes_figure((double)totals->to_host_bytes).text,
                  duration_figure(totals->transfer_s).text, duration_figure(totals->kernel_s).text);
    add_evidence(words, "to_device_bytes", (double)totals->to_device_bytes);
    add_evidence(words, "to_host_bytes", (double)totals->to_host_bytes);
    add_evidence(words, "round_trips", (double)trips);
    add_evidence(words, "transfer_s", totals->transfer_s);
    if (totals->transfer_s > 0 && !totals->mapped_bytes)
        add_evidence(words, "bytes_per_s", bytes / totals->transfer_s);
    buffer_append(
        &words->advice,
        wording->is_opencv
            ? "keep images in UMats from the first step to the last: getMat(), get(), a copy to a Mat and "
              "a function with no kernel each bring them back. If the work is small, use Mat throughout."
        : are_small ? "gather small transfers into one, since each has a fixed cost."
                    : "leave data on the device between kernels, send only what has changed, and overlap the "
                      "rest with "
                      "kernels, through calls that do not block. Where memory is shared, map it.");
}

static const struct device_wait *longest_wait_for(const struct profile *profile, uint32_t operation) {
    ARRAY_EACH (wait, profile->devices.wait_sums)
        if (wait->operation == operation && wait->part != WAIT_COMPILING)
            return wait;
    return NULL;
}

static void describe_untraced_wait(struct device_wording *wording) {
    struct wording *words = &wording->words;
    buffer_format(&words->headline, "%s waits in OpenCL", words->subject);
    buffer_format(
        &words->explanation,
        "For %s of its blocking calls no command was seen to run: the driver was waking the "
        "thread, a user event was not set, or a command had no times or was queued outside the recording.",
        duration_figure(wording->suspicion->wall_s).text);
    buffer_append(&words->advice,
                  capture_has_note(words->inquiry->capture, "opencl-timestamps")
                      ? "record with a driver that gives times, to see which commands these waits are for."
                      : "block less often: queue more work before each clFinish or blocking read.");
}

static void describe_wait(struct device_wording *wording) {
    struct wording *words = &wording->words;
    const struct device_suspicion *suspicion = wording->suspicion;
    const struct device_operation *operation =
        &wording->profile->devices.operations.items[suspicion->operation];
    const struct device_cost *cost = &operation->cost;
    bool is_overhead = suspicion->overhead_s > suspicion->wall_s / 2 &&
                       (cost->calls >= FEWEST_FOR_OVERHEAD || suspicion->has_others);
    const char *more = suspicion->has_others ? " and smaller ones" : "";
    buffer_format(&words->headline,
                  is_overhead ? "%s's %s %s%s cost%s more to launch than to run"
                              : "%s's %s %s%s keep%s the program waiting",
                  words->subject, operation->kind == OPERATION_KERNEL ? "kernel" : "command", operation->name,
                  more, *more ? "" : "s");
    uint64_t runs = GREATER((uint64_t)ceil(cost->runs - 1e-6), 1) + cost->untimed_calls;
    if (cost->runs > 0 && runs == 1)
        buffer_format(&words->explanation, "%s ran once, for %s on the device.", operation->name,
                      duration_figure(cost->device_s / cost->runs).text);
    else if (cost->runs > 0)
        buffer_format(&words->explanation, "%s ran %s times, for %s each on the device.", operation->name,
                      grouped(runs).text, duration_figure(cost->device_s / cost->runs).text);
    else
        buffer_format(&words->explanation, "%s's time on the device is not known.", operation->name);
    const struct device_wait *wait = longest_wait_for(wording->profile, suspicion->operation);
    AUTO_FREE char *waiter =
        wait ? name_with_line(wording->profile, wait->waiter.name, wait->waiter.user_node) : NULL;
    if (is_overhead)
        buffer_format(&words->explanation, " Queuing and starting took %s.",
                      duration_figure(suspicion->overhead_s).text);
    else if (wait && wait->seconds > suspicion->wall_s / 10)
        buffer_format(&words->explanation, " The cost turns up in %.200s, which waited %s for it.", waiter,
                      duration_figure(wait->seconds).text);
    else
        buffer_append(&words->explanation,
                      " Meanwhile the program polled, or waited on a lock or condition of its own.");
    add_evidence(words, "calls", (double)cost->calls);
    add_evidence(words, "device_s", cost->device_s);
    add_evidence(words, "launch_s", suspicion->overhead_s);
    buffer_append(&words->advice,
                  is_overhead ? "launch less often, with more work in each: join kernels, or cover the whole "
                                "input at once. Do not wait after each."
                  : wording->totals.is_on_cpu
                      ? wording->is_opencv
                            ? "this device is the CPU itself, so compare with plain Mat: whyslow compare "
                              "--run … --run 'OPENCV_OPENCL_DEVICE=disabled …'."
                            : "make the kernel cheaper, or give it less data. This device is the CPU itself, "
                              "so overlapping gains little."
                      : "make the kernel cheaper, or give it less data; and work on the next frame before "
                        "asking for this one's result.");
}

void start_device_finding(const struct inquiry *inquiry, const struct device_caller *caller, double wall_s,
                          struct profile_finding *finding) {
    const struct profile *profile = inquiry->profile;
    const struct stack_facts *facts = &inquiry->facts[caller->node];
    uint32_t node = facts->library_call ? facts->library_call : facts->user ? facts->user : caller->node;
    const struct profile_line *line = &profile->lines.items[profile->nodes.items[node].line];
    *finding = (struct profile_finding){.share = LESSER(wall_s / profile->run.wall_s, 1),
                                        .node = node,
                                        facts->user,
                                        stage_to_blame(profile, caller->context),
                                        line->number,
                                        line->source};
}

void set_device_cause(struct profile_finding *finding, enum cause cause, double wall_s) {
    finding->cause = cause;
    finding->cause_name = cause_kinds[cause].name;
    finding->saving_s = wall_s * cause_kinds[cause].saving;
}

void add_device_finding(struct inquiry *inquiry, const struct device_suspicion *suspicion) {
    struct profile *profile = inquiry->profile;
    const struct device_caller *caller = suspicion->caller;
    struct profile_finding finding;
    start_device_finding(inquiry, caller, suspicion->wall_s, &finding);
    set_device_cause(&finding, suspicion->cause, suspicion->wall_s);
    struct device_wording wording = {{inquiry, .subject = caller->name, .finding = &finding},
                                     profile,
                                     suspicion,
                                     device_totals_of(&profile->devices)};
    for (uint32_t frame = caller->node; frame; frame = profile->nodes.items[frame].parent)
        wording.is_opencv |= starts_with(name_at(profile, frame), "cv::");
    (suspicion->cause == CAUSE_KERNEL_COMPILE    ? describe_compiling
     : suspicion->cause == CAUSE_DEVICE_TRANSFER ? describe_transfers
     : suspicion->operation                      ? describe_wait
                                                 : describe_untraced_wait)(&wording);
    double share_here = LESSER(suspicion->here_s / suspicion->wall_s, 1);
    add_evidence(&wording.words, "share_here", share_here);
    if (share_here < 0.7)
        buffer_format(&wording.words.explanation,
                      " %s of that time is for this line, and the rest for others.",
                      percent_figure(share_here).text);
    publish_finding(profile, &wording.words);
}
