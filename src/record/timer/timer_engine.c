/* The timer engine: the agent samples from inside the program, so there is little to do here. See
 * agent/sampler.h. */
#include "record/engine.h"

#include <signal.h>
#include <unistd.h>

enum { TRIALS = 9, USUAL_COPY = 4096 };

static struct engine *start(const struct engine_request *request, enum engine_failure *failure,
                            struct error *error) {
    *failure = ENGINE_REFUSED;
    if (request->agent_obstacle) {
        error_format(
            error, "the timer engine needs its agent inside the program, but %s. --engine pause needs none.",
            request->agent_obstacle);
        return NULL;
    }
    struct engine *engine = NEW(struct engine);
    *engine = (struct engine){&timer_engine,
                              -1,
                              request->agent->period_ns,
                              RUN_SAMPLES_KERNEL | RUN_TELLS_KERNEL,
                              AGENT_SAMPLES_USER | AGENT_SAMPLES_KERNEL | AGENT_SAMPLES_PYTHON |
                                  AGENT_REPORTS_TASKS,
                              .longest_rest_ns = 8 * MILLISECOND,
                              .due_ns = NEVER};
    return engine;
}

static void act_like_agent(int number) {
    static uint8_t copy[USUAL_COPY];
    clock_ns(CLOCK_THREAD_CPUTIME_ID);
    clock_ns(CLOCK_THREAD_CPUTIME_ID);
    process_read(gettid(), (uintptr_t)&number, copy, sizeof copy);
}

static uint64_t sample_cost_ns(struct engine *engine) {
    (void)engine;
    struct sigaction before;
    sigset_t just_this, mask;
    sigemptyset(&just_this);
    sigaddset(&just_this, SIGURG);
    sigaction(SIGURG, &(struct sigaction){.sa_handler = act_like_agent}, &before);
    sigprocmask(SIG_UNBLOCK, &just_this, &mask);
    uint64_t costs[TRIALS];
    for (int i = 0; i < TRIALS; i++) {
        uint64_t start_ns = now_ns();
        raise(SIGURG);
        costs[i] = now_ns() - start_ns;
    }
    sigprocmask(SIG_SETMASK, &mask, NULL);
    sigaction(SIGURG, &before, NULL);
    qsort(costs, TRIALS, sizeof *costs, compare_leading_keys);
    return costs[TRIALS / 2];
}

static void destroy(struct engine *engine) {
    free(engine);
}

const struct engine_kind timer_engine = {"timer", start, .sample_cost_ns = sample_cost_ns,
                                         .destroy = destroy};
