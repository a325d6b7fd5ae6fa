#include "record/python/messages.h"

static void set_sampled_by_agent(struct tasks *tasks, struct thread *thread, bool is_sampled) {
    thread->python.is_sampled_by_agent = is_sampled;
    if (is_sampled && !(thread->lane.flags & LANE_KERNEL_BY_TICKS) && tasks->has_task_events) {
        thread->lane.flags |= LANE_KERNEL_BY_TICKS;
        tasks_write_lane(tasks, thread, thread->name);
    }
}

void python_on_start(struct recorder *recorder, struct thread *thread, const struct message *message) {
    struct python_process *python = &thread->process->python;
    if (message->time_ns < thread->process->executed_at_ns)
        return;
    python->stamp_address = message->values[0];
    python->stamp = message->values[1];
    recorder->has_python_agents = true;
    set_sampled_by_agent(&recorder->tasks, thread, python->stamp);
    if (python->stamp)
        return;
    ARRAY_EACH (watched, recorder->tasks.watcher.threads)
        watched->thread->python.is_sampled_by_agent &= watched->thread->process != thread->process;
    pacers_tend(&recorder->pacers, &recorder->tasks);
}

bool python_on_sample(struct recorder *recorder, struct thread *thread, struct cursor *body,
                      struct raw_sample *sample) {
    struct python_pacing pacing = {cursor_u64(body), cursor_u64(body)};
    const struct python_stack *stack = (const struct python_stack *)body->at;
    cursor_take(body, offsetof(struct python_stack, frames));
    if (body->failed || stack->count > MOST_PYTHON_FRAMES) {
        cursor_fail(body);
        return false;
    }
    cursor_take(body, stack->count * sizeof *stack->frames);
    sample->python = stack;
    thread->python.thread_state = stack->thread_state;
    thread->python.is_sure = true;
    recorder->python_cost_ns += LESSER(pacing.cost_ns, 10 * MILLISECOND);
    recorder->python_sample_count++;
    if (thread->process->python.stamp)
        set_sampled_by_agent(&recorder->tasks, thread, true);
    if (sample->state == STATE_USER)
        pacers_on_sample(&recorder->pacers, &recorder->tasks, thread, pacing.signals);
    return sample->time_ns > thread->python.perf_sampled_at_ns;
}

bool python_on_reading(struct recorder *recorder, struct thread *thread, const struct message *message) {
    struct python_reading reading;
    if (message->body_size != sizeof reading)
        return false;
    memcpy(&reading, message->body, sizeof reading);
    if (reading.time_ns > message->time_ns || reading.paired_start_ns > reading.time_ns)
        return false;
    python_timers_on_reading(&recorder->python_timers, &recorder->python.places, (uint32_t)thread->lane.id,
                             &reading);
    return true;
}

/* A shell that waits for its child wakes only when that ends, which we see. */
bool python_agents_sample_all(const struct recorder *recorder) {
    bool has_any = false;
    for (size_t i = 0; recorder->has_python_agents && i < recorder->tasks.watcher.threads.count; i++) {
        const struct thread *thread = recorder->tasks.watcher.threads.items[i].thread;
        const struct account *account = &thread->watch.account;
        bool awaits_child = thread->watch.is_idle && account->wait.sample.state == STATE_JOIN &&
                            thread->process->living_count == 1;
        if (!thread->python.is_sampled_by_agent && !awaits_child)
            return false;
        has_any |= thread->python.is_sampled_by_agent;
    }
    return has_any;
}
