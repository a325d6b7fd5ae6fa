#include "record/checkup.h"

#include "base/file.h"
#include "record/perf/events.h"
#include "record/period.h"

#include <unistd.h>

PRINTF_LIKE(4, 5)
static void add(struct checkup *checkup, const char *subject, bool works, const char *format, ...) {
    AUTO_BUFFER detail = {0};
    va_list values;
    va_start(values, format);
    buffer_format_list(&detail, format, values);
    va_end(values);
    struct check check = {subject, works};
    error_format(&check.detail, "%s", buffer_text(&detail));
    ARRAY_PUSH(checkup->checks, check);
}

static void check_engine(struct checkup *checkup, const char *subject, const char *name,
                         const struct engine_request *request, const char *use) {
    struct error error;
    struct engine *engine = engine_start(name, request, &error);
    if (!engine) {
        add(checkup, subject, false, "%s", error.message);
        return;
    }
    add(checkup, subject, true, "%.0f samples a second by default, %s.", 1e9 / (double)engine->period_ns,
        use);
    checkup->best_engine = checkup->best_engine ? checkup->best_engine : name;
    engine->kind->destroy(engine);
}

static void check_perf_features(struct checkup *checkup, struct engine_request request) {
    struct perf_events events;
    enum engine_failure failure;
    struct error error;
    if (perf_events_open(&request, &events, &failure, &error)) {
        add(checkup, "kernel frames", events.samples_kernel, "%s",
            events.samples_kernel ? "are sampled."
                                  : "need root, or `sudo sysctl kernel.perf_event_paranoid=1`. Without them "
                                    "the agent still charges kernel time to the code that caused it.");
        bool is_roomy = events.sample_ring_size >= 1 << 20;
        add(checkup, "sample buffers", is_roomy, "%zu KB for each CPU.%s", events.sample_ring_size >> 10,
            is_roomy ? ""
                     : " Large stacks may be cut: raise `ulimit -l` to 8192 or more (in Docker, --ulimit "
                       "memlock=8388608).");
        perf_events_close(&events);
        request.events = (struct event_names){{"cycles"}, 1};
        bool has_counters = perf_events_open(&request, &events, &failure, &error);
        add(checkup, "hardware events", has_counters, "%s",
            has_counters ? "can be counted with -e."
                         : "this machine has no counters. In a virtual machine, turn on its virtual PMU. "
                           "Only -e with a hardware event needs them.");
    }
    perf_events_close(&events);
}

static void check_proc(struct checkup *checkup) {
    AUTO_FREE char *counts = read_system_text("/proc/self/schedstat");
    AUTO_FREE char *children = read_system_text("/proc/self/task/%d/children", getpid());
    bool has_ledger = procfs_is_ours() && counts && *counts != '0';
    add(checkup, "wall-time ledger", has_ledger, "%s",
        has_ledger ? "the scheduler's counts can be read."
                   : "needs /proc mounted for this pid namespace, and a kernel with CONFIG_SCHED_INFO.");
    add(checkup, "finding children", children, "%s",
        children ? "works on every engine." : "without perf, needs a kernel with CONFIG_PROC_CHILDREN.");
    long long scope = read_system_number("/proc/sys/kernel/yama/ptrace_scope", 0);
    bool is_root = !geteuid();
    if (scope > (is_root ? 2 : 1))
        add(checkup, "stacks of waits", false, "kernel.yama.ptrace_scope is %lld. %s", scope,
            scope > 2 ? "Only a reboot with a lower setting undoes that."
                      : "Run as root, or `sudo sysctl kernel.yama.ptrace_scope=1`.");
    else
        add(checkup, "stacks of waits", true, "can be read.");
    if (scope > (is_root ? 2 : 0))
        add(checkup, "attaching (-p)", false,
            "kernel.yama.ptrace_scope is %lld. Run as root, or `sudo sysctl kernel.yama.ptrace_scope=0`.",
            scope);
    else
        add(checkup, "attaching (-p)", true, "to %s.", is_root ? "any process" : "your own processes");
}

void checkup_run(struct checkup *checkup) {
    *checkup = (struct checkup){0};
    struct agent_link agent;
    struct relay relay = {0};
    struct error no_agent;
    struct engine_request request = {getpid(), .period_ns = SECOND / DEFAULT_RATE_HZ, .agent = &agent,
                                     .relay = &relay};
    request.agent_obstacle = agent_link_open(request.period_ns, &agent, &no_agent)
                                 ? preload_obstacle(&agent.preload, "/bin/sh")
                                 : no_agent.message;
    check_engine(checkup, "perf engine", "perf", &request, "for any program");
    check_engine(checkup, "timer engine", "timer", &request, "for programs that use this system's glibc");
    check_engine(checkup, "pause engine", "pause", &request, "for any program, at a higher cost");
    check_perf_features(checkup, request);
    check_proc(checkup);
    agent_link_close(&agent);
}
