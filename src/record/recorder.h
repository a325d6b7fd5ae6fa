/* Turns what an engine sees into a capture: unwinds each sample, interns its stack and writes it. */
#pragma once
#include "record/kernel_frames.h"
#include "record/python/pacers.h"
#include "record/python/stacks.h"
#include "record/python/timers.h"
#include "record/tasks.h"

/* What every engine yields. */
struct raw_sample {
    uint64_t time_ns, weight;
    enum weight_kind weight_kind;
    pid_t pid, tid;
    enum thread_state state;
    const struct arch *arch; /* NULL if the thread has no user registers */
    struct registers registers;
    struct span stack;           /* from the stack pointer up */
    struct span kernel_chain;    /* see kernel_frames_below */
    enum stack_end why_no_stack; /* if there are no registers */
    bool knows_system_call;
    int64_t system_call;
    const struct python_stack *python; /* NULL if it was not read */
};

/* When a thread was sampled, in the capture's time. */
struct moment {
    uint64_t time_ns;
    uint32_t lane;
};

struct recorder {
    struct capture_writer *writer;
    struct run_clock clock;
    struct module_table modules;
    struct stack_table stacks;
    struct kernel_frames kernel_frames;
    struct later_reads later_reads;
    struct tasks tasks;
    struct replayer *replayer;
    struct python_stacks python;
    struct pacers pacers;
    struct python_timers python_timers;
    struct unwound_stack unwound;
    ARRAY(struct moment) moments;          /* recent ones, for the stages, which also remove them */
    const struct address_aliases *aliases; /* NULL unless functions are timed */
    bool keeps_stacks, has_python_agents;
    uint64_t python_sample_count, python_cost_ns; /* of the agents */
    uint64_t sample_count, lost_count, layout_count;
};

void recorder_init(struct capture_writer *writer, uint64_t start_ns, uint64_t period_ns,
                   struct recorder *recorder);
void recorder_deinit(struct recorder *recorder);

/* Returns how many bytes of stack it took to unwind the sample; SIZE_MAX if there were too few. */
size_t recorder_on_sample(struct recorder *recorder, const struct raw_sample *raw);
void recorder_on_loss(struct recorder *recorder, uint64_t time_ns, enum loss_kind kind, uint64_t amount);

/* Into recorder->unwound, from mappings that are as fresh as the engine allows. */
void recorder_unwind(struct recorder *recorder, struct process *process, struct unwind_start start);

static inline void recorder_note_moment(struct recorder *recorder, const struct thread *thread,
                                        uint64_t time_ns) {
    ARRAY_PUSH(recorder->moments, (struct moment){time_ns, (uint32_t)thread->lane.id});
}
