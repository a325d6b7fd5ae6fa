#include "record/hooks/hook_notes.h"

#include "base/file.h"
#include "base/text.h"
#include "record/stack_table.h"

#define KIND "stage-function"
#define FROM_SAMPLES "Its time can only be estimated from samples."

static void examine(const struct hook_link *link, struct wanted_function *wanted) {
    for (; wanted->examined_count < link->plans.count; wanted->examined_count++) {
        const struct module_plan *plan = link->plans.items[wanted->examined_count];
        if (!plan->searched || wanted->inlined_in)
            continue;
        if (link->finder->inlines(plan->searched, wanted->name))
            wanted->inlined_in = path_name(plan->path);
    }
}

static void put_near_names(const struct hook_link *link, struct wanted_function *wanted,
                           struct buffer *message) {
    for (; wanted->compared_count < link->plans.count; wanted->compared_count++)
        if (link->plans.items[wanted->compared_count]->searched)
            link->finder->add_near_names(link->plans.items[wanted->compared_count]->searched, wanted->name,
                                         &wanted->near);
    for (size_t i = 0; i < wanted->near.count; i++)
        buffer_format(message, "%s%s", i ? ", " : " The nearest names: ", wanted->near.items[i].text);
    if (wanted->near.count)
        buffer_byte(message, '.');
}

static bool is_in_script(const struct hook_link *link, const char *name) {
    AUTO_FREE char *ending = format_text(".%s", name);
    for (size_t id = 1; link->stacks && id < link->stacks->labels.count; id++) {
        const struct label_record *label = &link->stacks->labels.items[id];
        if (label->kind == LABEL_PYTHON_FUNCTION &&
            (!strcmp(label->text, name) || ends_with(label->text, ending)))
            return true;
    }
    return false;
}

/* Leaves the message empty if all is well. */
static void describe(const struct hook_link *link, struct wanted_function *wanted, bool is_over,
                     struct buffer *message) {
    const char *name = wanted->name;
    if (is_over || !wanted->found_count) /* it takes a CPU from the program */
        examine(link, wanted);
    if (!wanted->found_count && (is_over ? is_in_script(link, name) : link->runs_script)) {
        if (is_over)
            buffer_format(message,
                          "%s is a Python function, and is timed by samples. @whyslow.stage counts and times "
                          "its calls.",
                          name);
        return;
    }
    if (link->obstacle) {
        buffer_format(message, "The calls of %s cannot be timed: %s. " FROM_SAMPLES, name, link->obstacle);
    } else if (wanted->refused_count && wanted->refused_count >= wanted->found_count) {
        buffer_format(message, "The calls of %s in %s cannot be timed: %s. " FROM_SAMPLES, name,
                      wanted->refused_in, wanted->refusal);
    } else if (wanted->refused_count) {
        buffer_format(message,
                      "Of the %zu functions named %s, %zu cannot be timed and are left out. In %s, %s.",
                      wanted->found_count, name, wanted->refused_count, wanted->refused_in, wanted->refusal);
    } else if (wanted->inlined_in && wanted->found_count) {
        buffer_format(message,
                      "%s is inlined in places in %s, and only its real calls are counted and timed. To have "
                      "them all, mark it __attribute__((noinline)).",
                      name, wanted->inlined_in);
    } else if (wanted->inlined_in) {
        buffer_format(message,
                      "%s is inlined in %s, so it has no calls to time. " FROM_SAMPLES
                      " Mark it __attribute__((noinline)), or put WHYSLOW_STAGE in it.",
                      name, wanted->inlined_in);
    } else if (!wanted->found_count) {
        buffer_format(
            message,
            "No function is named %s in the program or its libraries%s. It may be inlined or stripped.", name,
            is_over ? "" : " so far");
    }
    if (!link->obstacle && !wanted->found_count)
        put_near_names(link, wanted, message);
}

void tell_of_wanted_functions(struct hook_link *link) {
    ARRAY_EACH (wanted, link->wanted) {
        AUTO_BUFFER message = {0};
        describe(link, wanted, false, &message);
        if (message.count && link->desk && !link->obstacle && !wanted->found_count && !wanted->inlined_in)
            buffer_append(&message, " It will be timed if a later library or process has it.");
        if (message.count)
            link->finder->tell("%s", buffer_text(&message));
    }
}

static void write_problems(const struct hook_link *link, size_t name, struct capture_writer *writer) {
    static const struct {
        const char *what, *why;
    } problems[HOOK_PROBLEMS] = {
        [HOOK_NOT_PATCHED] = {"could not be patched, so calls are missing",
                              "The system forbids changing code, or something else has already changed it."},
        [HOOK_NOT_TIMED] = {"was counted but not timed",
                            "A signal handler called it while another call was being recorded, or there were "
                            "thousands of open calls or of call sites."},
        [HOOK_END_UNSEEN] =
            {"was counted but not timed",
             "It was left by a jump that whyslow does not see, or its coroutine was dropped."},
        [HOOK_ENDED_EARLY] = {"ended with a jump to dlopen or dlsym",
                              "Their time is not in that of the call."}};
    for (size_t i = 0; i < HOOK_PROBLEMS; i++) {
        uint32_t count = __atomic_load_n(&link->desk->problems[name][i], __ATOMIC_RELAXED);
        if (count)
            capture_write_note(writer, KIND, "%s %s (%s time%s). %s", link->wanted.items[name].name,
                               problems[i].what, grouped(count).text, count > 1 ? "s" : "", problems[i].why);
    }
}

static void write_process_problems(const struct hook_link *link, struct capture_writer *writer) {
    bool hides_loads = link->desk->cannot_see_loads;
    ARRAY_EACH (plan, link->plans)
        hides_loads |= (*plan)->hides_loads;
    if (hides_loads)
        capture_write_note(writer, KIND,
                           "The loader could not be patched, so --stage times nothing in libraries that "
                           "dlopen loads.");
    if (link->plans.count && (link->desk->unanswered_count || link->desk->has_shadow_stack))
        capture_write_note(
            writer, KIND,
            "In some processes --stage timed nothing: they have a shadow stack, whyslow may not "
            "read their mappings, or it was too slow to answer.");
}

void write_hook_notes(struct hook_link *link, struct capture_writer *writer) {
    if (link->surplus_count)
        capture_write_note(
            writer, KIND,
            "--stage times the calls of at most %d names, of up to %d bytes. Only estimated from "
            "samples: %zu more.",
            MOST_TIMED_NAMES, TIMED_NAME_SIZE - 1, link->surplus_count);
    if (link->desk && !link->obstacle && !link->plans.count)
        link->obstacle = copy_text(link->desk->has_shadow_stack
                                       ? "the processor checks the program's returns against a shadow stack"
                                       : "whyslow's agent in the program did not get as far as patching it");
    ARRAY_EACH (wanted, link->wanted) {
        AUTO_BUFFER message = {0};
        describe(link, wanted, true, &message);
        if (message.count)
            capture_write_note(writer, KIND, "%s", buffer_text(&message));
        if (link->desk)
            write_problems(link, (size_t)(wanted - link->wanted.items), writer);
    }
    if (link->desk)
        write_process_problems(link, writer);
}
