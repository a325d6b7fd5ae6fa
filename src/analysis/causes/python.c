/* Scripts: loops that the interpreter paces, imports, garbage collection and the GIL, and advice in Python's
 * terms. */
#include "profile/python.h"
#include "analysis/causes/causes.h"
#include "base/file.h"
#include "base/text.h"

#include <inttypes.h>

/* Of a line's time, in the evaluation loop itself. With less, each call that it makes takes microseconds. */
#define LEAST_DISPATCH 0.012

/* In a build with tail calls, each instruction has a function. */
static bool is_dispatching(const struct capture *capture, uint32_t stack) {
    const struct frame *frame = capture_innermost_frame(capture, stack);
    const struct capture_module *module = frame ? capture_module(capture, frame->module) : NULL;
    const char *name =
        module && module->record.python_version ? names_function_at(&module->names, frame->address) : "";
    return *name ? starts_with(name, "_TAIL_CALL_") : module && module->record.kind == MODULE_PYTHON;
}

static uint32_t script_line(const struct inquiry *inquiry, uint32_t node) {
    return inquiry->profile->nodes.items[inquiry->facts[node].script].line;
}

void judge_scripts(struct inquiry *inquiry) {
    const struct profile *profile = inquiry->profile;
    AUTO_FREE struct {
        double all, dispatching;
    } *counts = allocate_zeroed(profile->lines.count, sizeof *counts);
    ARRAY_EACH (sample, profile->samples) {
        const struct stack_facts *facts = &inquiry->facts[sample->node];
        if (sample->state != STATE_USER || !facts->script || facts->chore)
            continue;
        counts[script_line(inquiry, sample->node)].all++;
        counts[script_line(inquiry, sample->node)].dispatching +=
            is_dispatching(inquiry->capture, sample->capture_stack);
    }
    inquiry->is_line_brief = NEW_ARRAY(bool, profile->lines.count);
    for (size_t line = 1; line < profile->lines.count; line++)
        inquiry->is_line_brief[line] = counts[line].dispatching > LEAST_DISPATCH * counts[line].all &&
                                       (counts[line].dispatching > 1 || counts[line].all < 10);
}

enum cause cause_in_script(const struct inquiry *inquiry, const struct profile_sample *sample) {
    const struct stack_facts *facts = &inquiry->facts[sample->node];
    if (facts->chore == CHORE_IMPORT || facts->chore == CHORE_COLLECTION)
        return facts->chore == CHORE_IMPORT ? CAUSE_WARM_UP : CAUSE_ALLOCATION;
    if (!facts->script || facts->chore || sample->state != STATE_USER)
        return CAUSE_NONE;
    if (inquiry->is_line_brief[script_line(inquiry, sample->node)])
        return CAUSE_INTERPRETER;
    return facts->script == sample->node ? CAUSE_SCALAR_COMPUTE : CAUSE_NONE;
}

static bool is_users_script(const struct inquiry *inquiry, uint32_t node) {
    uint32_t user = inquiry->facts[node].user;
    return user && is_python_function(inquiry->profile, node_function(inquiry->profile, user));
}

uint32_t place_in_script(const struct inquiry *inquiry, uint32_t node, enum cause cause) {
    const struct stack_facts *facts = &inquiry->facts[node];
    /* A library's loop is the user's doing only if it is the user's line that keeps calling it. */
    if (cause == CAUSE_INTERPRETER)
        return is_users_script(inquiry, node) &&
                       inquiry->is_line_brief[inquiry->profile->nodes.items[facts->user].line]
                   ? facts->user
                   : facts->script;
    bool is_scripts_doing = cause == CAUSE_COPYING || cause == CAUSE_ALLOCATION ||
                            cause == CAUSE_PAGE_FAULTS || cause == CAUSE_LOCK_CONTENTION ||
                            facts->chore == CHORE_IMPORT;
    return is_scripts_doing && is_users_script(inquiry, node) ? facts->user : 0;
}

static bool uses_arrays(const struct profile *profile) {
    ARRAY_EACH (module, profile->modules)
        if (strstr(module->path, "/numpy/") || starts_with(module->name, "cv2."))
            return true;
    return false;
}

void describe_interpreter(struct wording *wording) {
    const struct inquiry *inquiry = wording->inquiry;
    const struct profile *profile = inquiry->profile;
    bool is_own = wording->finding->node == wording->finding->user_node;
    uint32_t call = inquiry->facts[wording->sample->node].library_call;
    AUTO_FREE char *callee = call ? python_stage_name(profile, node_function(profile, call)) : NULL;
    buffer_format(&wording->headline, "%s is paced by the interpreter",
                  callee && !is_own && !starts_with(wording->subject, "Code all over") ? callee
                                                                                       : wording->subject);
    buffer_format(&wording->explanation, "%s of CPU time goes to Python statements that each do very little",
                  duration_figure(wording->suspicion->cpu_s).text);
    if (call && is_own)
        buffer_format(&wording->explanation, ", and to their many small calls into %.100s",
                      callee ? callee : name_at(profile, call));
    buffer_append(&wording->explanation, ". Each step costs tens of times what it would in compiled code.");
    buffer_append(
        &wording->advice,
        !is_own
            ? "this library is written in Python: call it less often or on less, or use one that is compiled."
        : profile->nodes.items[wording->finding->node].repeats_function
            ? "remember the results of the recursion (functools.cache), or compile it with Numba or Cython."
        : uses_arrays(profile)
            ? "replace the loop with one operation on the whole array (NumPy slices, masks and reductions; "
              "cv2.threshold, cv2.LUT, cv2.filter2D), or compile it with Numba or Cython."
            : "take fewer steps: hand the loop to a built-in function or to NumPy, move what does not change "
              "out "
              "of it, or compile it with Numba or Cython.");
}

static void describe_gil(struct wording *wording) {
    const struct profile *profile = wording->inquiry->profile;
    double waiting = wording->suspicion->weighted_threads / wording->suspicion->wall_s;
    buffer_format(&wording->headline, "%s waits for the GIL", wording->subject);
    buffer_format(
        &wording->explanation,
        "Only one thread runs Python at a time: on average %.1f waited for it while a CPU was free.",
        waiting);
    add_evidence(wording, "waiting_threads", waiting);
    ARRAY_EACH (holder, profile->python.gil_holders) {
        const struct profile_line *line = &profile->lines.items[holder->line];
        if (!holder->line)
            continue;
        buffer_format(&wording->explanation, " It was held the most by %.100s, at %.100s:%" PRIu32 ".",
                      profile->functions.items[line->function].name, path_name(line->file), line->number);
        break;
    }
    buffer_append(&wording->advice,
                  "move the holder's work into calls that release the GIL, as those of cv2 and NumPy do, or "
                  "into processes (concurrent.futures.ProcessPoolExecutor).");
}

static void describe_imports(struct wording *wording) {
    buffer_append(&wording->headline, "Importing modules delays the script");
    buffer_format(&wording->explanation, "%s goes to finding, loading and running them.",
                  duration_figure(wording->suspicion->wall_s).text);
    buffer_append(&wording->advice,
                  "import a module in the function that needs it, or handle many inputs in one run. In "
                  "a benchmark, leave it out.");
}

static void describe_collection(struct wording *wording) {
    buffer_format(&wording->headline, "%s keeps the garbage collector busy", wording->subject);
    buffer_format(
        &wording->explanation,
        "%s of CPU time goes to searching for cycles, which making many lists, tuples or objects sets off.",
        duration_figure(wording->suspicion->cpu_s).text);
    buffer_append(&wording->advice,
                  "keep the data in arrays; or call gc.freeze() after start-up, raise gc.set_threshold, or "
                  "gc.disable() around this code.");
}

static void describe_built_ins(struct wording *wording) {
    buffer_format(&wording->headline, "%s is busy in Python's built-in functions", wording->subject);
    buffer_format(&wording->explanation,
                  "%s of CPU time goes to long operations inside the interpreter, such as sorting, "
                  "searching or building containers.",
                  duration_figure(wording->suspicion->cpu_s).text);
    buffer_append(&wording->advice,
                  "do it once, on less data, or on a NumPy array; `whyslow report --interpreter` shows "
                  "which functions they are.");
}

bool describe_in_script(struct wording *wording) {
    const struct stack_facts *facts = &wording->inquiry->facts[wording->sample->node];
    enum cause cause = wording->suspicion->cause;
    void (*describe)(struct wording *) =
        wording->sample->state == STATE_GIL                                       ? describe_gil
        : cause == CAUSE_WARM_UP && facts->chore == CHORE_IMPORT                  ? describe_imports
        : cause == CAUSE_ALLOCATION && facts->chore == CHORE_COLLECTION           ? describe_collection
        : cause == CAUSE_SCALAR_COMPUTE && facts->script == wording->sample->node ? describe_built_ins
                                                                                  : NULL;
    if (describe)
        describe(wording);
    return describe;
}

void advise_script(struct wording *wording) {
    static const char reuse[] =
        "make the result once, outside the loop, and write into it: out= in NumPy, dst= in cv2, and "
        "+= in place of +.";
    static const char *const advice[CAUSE_COUNT] = {
        [CAUSE_COPYING] = "work on a view (a slice, reshape) and not on a copy, or write to the final place "
                          "with out= or dst=. "
                          "To grow an array, collect its pieces in a list and join them once.",
        [CAUSE_ALLOCATION] = reuse,
        [CAUSE_PAGE_FAULTS] = reuse,
        [CAUSE_STRIDED_ACCESS] =
            "work along the last axis, or make the array contiguous once (np.ascontiguousarray, "
            "cv2.transpose) in place of using .T or a column each time.",
        [CAUSE_MEMORY_BANDWIDTH] =
            "use a smaller dtype, and fewer passes and temporaries (out=, +=); or take the array in "
            "blocks that fit the cache.",
        [CAUSE_SLEEP] = "if it is polling, wait for the event itself, with a queue.Queue or a "
                        "threading.Event; if it sets "
                        "a pace, subtract the time that the work took.",
        [CAUSE_OVERSUBSCRIPTION] =
            "use one worker for each CPU, and in each of them cv2.setNumThreads(1) and "
            "OMP_NUM_THREADS=1.",
    };
    const char *own = advice[wording->suspicion->cause];
    if (own && !wording->keeps_advice && is_users_script(wording->inquiry, wording->sample->node)) {
        wording->advice.count = 0;
        buffer_append(&wording->advice, own);
    }
}
