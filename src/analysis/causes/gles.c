/* Time in OpenGL ES: stalls, uploads, shader builds, swaps, and the driver's work in all other calls. */
#include "analysis/causes/devices.h"
#include "base/text.h"

#define LEAST_NAMED_SHARE 0.005 /* for what is a fault in itself, however little it costs */

/* The calls of one function from one line. */
struct gl_suspicion {
    const char *function;
    enum device_operation_kind kind; /* none for calls that are not timed */
    struct device_caller caller;
    uint32_t flags;
    uint64_t calls, bytes;
    double seconds, wall_s, longest_s;
};

struct gl_suspicions {
    struct gl_suspicion *items;
    size_t count, capacity;
    struct map positions;
};

static struct gl_suspicion *suspicion_at(struct gl_suspicions *all, uint64_t key, struct gl_suspicion fresh) {
    if (!map_id(&all->positions, key)) {
        ARRAY_PUSH(*all, fresh);
        map_put_id(&all->positions, key, (uint32_t)all->count);
    }
    return &all->items[map_id(&all->positions, key) - 1];
}

/* Builds are gathered over all lines, since a shader takes several calls. */
static void charge_timed_calls(const struct inquiry *inquiry, const struct stretches *stretches,
                               struct gl_suspicions *all) {
    const struct profile_devices *calls = &inquiry->profile->gl.calls;
    ARRAY_EACH (command, calls->commands) {
        const struct device_operation *operation = &calls->operations.items[command->operation];
        bool is_build = operation->kind == OPERATION_BUILD;
        uint32_t flags = command->flags & (COMMAND_REPEATS | COMMAND_IN_MID_RUN);
        uint64_t parts[] = {flags, is_build ? 0 : command->operation,
                            is_build ? 0 : command->caller.user_node};
        struct gl_suspicion *suspicion =
            suspicion_at(all, hash_bytes(0, parts, sizeof parts),
                         (struct gl_suspicion){operation->name, operation->kind, command->caller, flags});
        double seconds = command->cost.host_s, each_s = seconds / (double)GREATER(command->cost.calls, 1);
        EACH_STRETCH (walk, stretches, command->start_ns, command->end_ns)
            suspicion->wall_s += walk.part * seconds * walk.stretch->of_work;
        suspicion->seconds += seconds;
        suspicion->calls += command->cost.calls;
        suspicion->bytes += command->cost.bytes;
        if (each_s > suspicion->longest_s) {
            suspicion->longest_s = each_s;
            suspicion->caller = command->caller;
            suspicion->function = operation->name;
        }
    }
}

static bool is_in_compiler(const struct profile *profile, uint32_t node, uint32_t call) {
    for (; node && node != call; node = profile->nodes.items[node].parent)
        if (starts_with(module_at(profile, node)->name, "libLLVM"))
            return true;
    return false;
}

static void charge_other_calls(const struct inquiry *inquiry, const struct stretches *stretches,
                               struct gl_suspicions *all) {
    const struct profile *profile = inquiry->profile;
    AUTO_MAP timed = {0};
    ARRAY_EACH (operation, profile->gl.calls.operations)
        map_put_id(&timed, (uintptr_t)operation->name, 1);
    ARRAY_EACH (sample, profile->samples) {
        const struct stack_facts *facts = &inquiry->facts[sample->node];
        const char *name = name_at(profile, facts->device_call);
        if (!starts_with(name, "gl") || map_id(&timed, (uintptr_t)name) ||
            inquiry->errands[sample->node].errand == ERRAND_CHECK)
            continue;
        const char *asker = name_at(profile, facts->user ? facts->user : facts->device_call);
        bool compiles = is_in_compiler(profile, sample->node, facts->device_call);
        struct gl_suspicion *suspicion = suspicion_at(
            all, compiles ? 1 : hash_bytes((uintptr_t)name, &asker, sizeof asker),
            (struct gl_suspicion){
                name, .caller = {facts->device_call, facts->user, sample->context, sample->thread, asker},
                compiles ? COMMAND_IS_COMPILE : 0});
        double seconds = sample->cpu_s + sample->wait_s;
        suspicion->seconds += seconds;
        EACH_STRETCH (walk, stretches, sample->time_ns, sample->time_ns)
            suspicion->wall_s += seconds * walk.stretch->of_work;
    }
}

static bool mostly_runs(const struct profile *profile, const struct gl_suspicion *suspicion) {
    const struct cost *cost = &profile->functions.items[node_function(profile, suspicion->caller.node)].cost;
    return cost->total_s > cost->total_wait_s;
}

static enum cause describe_stall(const struct gl_suspicion *suspicion, struct wording *words) {
    bool is_read = suspicion->kind == OPERATION_DOWNLOAD,
         copies = is_read && mostly_runs(words->inquiry->profile, suspicion);
    buffer_format(&words->headline,
                  copies ? "%s reads data back from the GPU, in %s" : "%s stalls in %s until the GPU is done",
                  words->subject, suspicion->function);
    buffer_append(&words->advice, is_read
                                      ? "read into a GL_PIXEL_PACK_BUFFER and map it a frame later, behind a "
                                        "fence; read fewer pixels; or keep the next step on the GPU."
                                      : "leave it out, or wait on a fence from the frame before, so that the "
                                        "CPU and the GPU work at once.");
    return copies ? CAUSE_DEVICE_TRANSFER : CAUSE_DEVICE_WAIT;
}

static enum cause describe_upload(const struct gl_suspicion *suspicion, struct wording *words) {
    bool repeats = suspicion->flags & COMMAND_REPEATS;
    buffer_format(&words->headline,
                  repeats ? "%s uploads the same data in every frame, with %s" : "%s uploads data with %s",
                  words->subject, suspicion->function);
    if (repeats)
        buffer_append(&words->explanation, " Some of these were compared, and all were equal.");
    add_evidence(words, "repeats", repeats);
    buffer_append(&words->advice,
                  repeats ? "upload it once and keep the texture or buffer, or only when it has changed."
                          : "upload only the part that has changed, into storage that is there already "
                            "(glTexSubImage2D); or share the memory, as an EGLImage.");
    return CAUSE_DEVICE_TRANSFER;
}

static enum cause describe_build(const struct gl_suspicion *suspicion, struct wording *words) {
    bool is_late = suspicion->flags & COMMAND_IN_MID_RUN;
    buffer_format(&words->headline,
                  is_late ? "%s compiles shaders in mid-run" : "%s compiles shaders at the start",
                  words->subject);
    buffer_format(&words->explanation, " The longest was %s, of %s.", suspicion->function,
                  duration_figure(suspicion->longest_s).text);
    add_evidence(words, "mid_run", is_late);
    buffer_append(&words->advice, is_late ? "build every program before the first frame, or on another "
                                            "thread with a shared context, and keep it."
                                          : "keep the driver's shader cache, or the programs' binaries "
                                            "(glGetProgramBinary), between runs.");
    return CAUSE_KERNEL_COMPILE;
}

static enum cause describe_late_compile(const struct gl_suspicion *suspicion, struct wording *words) {
    buffer_format(&words->headline, "%s has the driver compile shaders in %s", words->subject,
                  suspicion->function);
    buffer_append(&words->explanation, " It does so at the first draw with each program and state.");
    buffer_append(&words->advice, "draw once with each program and state while loading, and keep the "
                                  "driver's shader cache between runs.");
    return CAUSE_KERNEL_COMPILE;
}

static enum cause describe_swap(struct wording *words) {
    enum gl_limit limit = words->inquiry->profile->gl.limit;
    buffer_format(&words->headline, "%s waits in its swaps for %s", words->subject,
                  limit == LIMIT_BY_VSYNC ? "the display"
                  : limit == LIMIT_BY_GPU ? "the GPU"
                                          : "the frame to be drawn and shown");
    buffer_append(
        &words->advice,
        limit == LIMIT_BY_VSYNC ? "nothing: it keeps up with the display. To see how fast it could go, use "
                                  "eglSwapInterval(display, 0)."
        : limit == LIMIT_BY_PRESENTING
            ? "use a smaller window or a local display: the time goes to handing the image over."
            : "find the costly draws with --gl-frame N; then shade fewer pixels, or simplify their shaders.");
    return limit == LIMIT_BY_VSYNC ? CAUSE_SLEEP : CAUSE_DEVICE_WAIT;
}

static enum cause describe_other(const struct gl_suspicion *suspicion, struct wording *words) {
    const struct profile_gl *gl = &words->inquiry->profile->gl;
    bool runs = mostly_runs(words->inquiry->profile, suspicion);
    buffer_format(&words->headline, runs ? "%s spends its time in the driver, in %s" : "%s is held up in %s",
                  words->subject, suspicion->function);
    if (gl->means[SERIES_DRAWS] >= 2)
        buffer_format(&words->explanation, " A frame has %s draw calls, %s primitives and %s state changes.",
                      count_figure(gl->means[SERIES_DRAWS]).text,
                      count_figure(gl->means[SERIES_PRIMITIVES]).text,
                      count_figure(gl->means[SERIES_STATE_CHANGES]).text);
    buffer_append(&words->advice,
                  !runs ? "the driver waits there for earlier work: find the costly draws with --gl-frame N, "
                          "and do not change a buffer or texture that they still use."
                  : gl->means[SERIES_DRAWS] > 50
                      ? "join draws, or use instancing, and sort them by program and texture."
                      : "draw fewer vertices, from buffer objects. A driver also finishes compiling a shader "
                        "in its first draw.");
    return CAUSE_DEVICE_WAIT;
}

static void add_gl_finding(struct inquiry *inquiry, const struct gl_suspicion *suspicion) {
    struct profile_finding finding;
    struct wording words = {inquiry, .subject = suspicion->caller.name, .finding = &finding};
    start_device_finding(inquiry, &suspicion->caller, suspicion->wall_s, &finding);
    if (suspicion->calls)
        buffer_format(&words.explanation, "%s call%s took %s", grouped(suspicion->calls).text,
                      suspicion->calls == 1 ? "" : "s", duration_figure(suspicion->seconds).text);
    else
        buffer_format(&words.explanation, "Samples show %s in those calls",
                      duration_figure(suspicion->seconds).text);
    buffer_format(&words.explanation, "%s%s.", suspicion->bytes ? ", for " : "",
                  suspicion->bytes ? bytes_figure((double)suspicion->bytes).text : "");
    add_evidence(&words, "share_here", 1);
    if (suspicion->calls)
        add_evidence(&words, "calls", (double)suspicion->calls);
    if (suspicion->bytes)
        add_evidence(&words, suspicion->kind == OPERATION_UPLOAD ? "to_device_bytes" : "to_host_bytes",
                     (double)suspicion->bytes);
    enum cause cause = suspicion->kind == OPERATION_UPLOAD  ? describe_upload(suspicion, &words)
                       : suspicion->kind == OPERATION_BUILD ? describe_build(suspicion, &words)
                       : suspicion->kind == OPERATION_SWAP  ? describe_swap(&words)
                       : suspicion->kind                    ? describe_stall(suspicion, &words)
                       : suspicion->flags                   ? describe_late_compile(suspicion, &words)
                                                            : describe_other(suspicion, &words);
    set_device_cause(&finding, cause, suspicion->wall_s);
    add_cause_time(inquiry->profile, suspicion->caller.context, cause, suspicion->wall_s);
    publish_finding(inquiry->profile, &words);
}

void add_gl_findings(struct inquiry *inquiry, const struct stretches *stretches) {
    const struct profile *profile = inquiry->profile;
    struct gl_suspicions all = {0};
    charge_timed_calls(inquiry, stretches, &all);
    charge_other_calls(inquiry, stretches, &all);
    ARRAY_EACH (suspicion, all) {
        bool is_a_hitch =
            suspicion->flags & COMMAND_IN_MID_RUN && suspicion->longest_s > profile->gl.median_s / 4;
        bool is_a_fault = suspicion->flags & (COMMAND_REPEATS | COMMAND_IN_MID_RUN) ||
                          suspicion->kind == OPERATION_DOWNLOAD || suspicion->kind == OPERATION_STALL;
        if (is_worth_a_finding(profile, suspicion->wall_s) || is_a_hitch ||
            (is_a_fault && suspicion->wall_s > LEAST_NAMED_SHARE * profile->run.wall_s))
            add_gl_finding(inquiry, suspicion);
    }
    ARRAY_FREE(all);
    map_deinit(&all.positions);
}

void tell_frame_limit(struct profile *profile) {
    AUTO_FREE char *limit = gl_limit_words(&profile->gl);
    if (!*limit || !profile->findings.count)
        return;
    AUTO_FREE char *explanation = format_text("%s %s", profile->findings.items->explanation, limit);
    profile->findings.items->explanation = profile_text(profile, explanation);
}
