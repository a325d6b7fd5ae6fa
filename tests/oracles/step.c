/* step BURSTS STEPS PROGRAM [ARG]...: holds the unwinder against the calls and returns that really happen.
 *
 * Now and then it single-steps the program's main thread, keeps a shadow stack, and unwinds at every
 * instruction. It needs no CFI, so it can judge hand-written assembly. x86-64 only. */
#include "record/mappings.h"
#include "record/recorder.h"

#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <sys/ptrace.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

enum { COPY = 64 << 10, PAUSE_US = 4000, LONGEST_INSTRUCTION = 15 };

struct shadow_call {
    uint64_t slot, return_address;
};

/* What the unwinder said of a call that was made before the burst began. A return will tell. */
struct claim {
    uint64_t return_address;
    struct unwound_frame callee;
};

struct stepper {
    pid_t pid;
    struct capture_writer writer;
    struct recorder recorder;
    struct process *process;
    ARRAY(struct shadow_call) shadow;
    ARRAY(struct claim) claims;
    uint8_t copy[COPY];
    size_t steps, whole, repaired, checked, wrong;
};

static void count_wrong(struct stepper *stepper, const struct unwound_frame *callee) {
    const struct recorded_module *module = callee->region->owner;
    if (stepper->wrong++ < 20)
        fprintf(stderr, "wrong caller for %s+0x%" PRIx64 "\n", module->record.path,
                callee->address - callee->region->bias);
}

static void unwind_and_check(struct stepper *stepper, const struct user_regs_struct *at) {
    struct stack_memory stack = {at->rsp,
                                 {stepper->copy, process_read(stepper->pid, at->rsp, stepper->copy, COPY)}};
    struct registers registers = {register_bit(17) - 1,
                                  {at->rax, at->rdx, at->rcx, at->rbx, at->rsi, at->rdi, at->rbp, at->rsp,
                                   at->r8, at->r9, at->r10, at->r11, at->r12, at->r13, at->r14, at->r15,
                                   at->rip}};
    struct unwound_stack *unwound = &stepper->recorder.unwound;
    unwind(&(struct unwind_start){arch_by_id(ARCH_X86_64), &stepper->process->regions, &stack, registers},
           unwound);
    stepper->steps++;
    stepper->whole += unwound->end == END_THREAD_ENTRY;
    stepper->repaired += unwound->repairs != 0;

    const struct unwound_frame *frames = unwound->frames.items;
    size_t known = stepper->shadow.count;
    for (size_t depth = 1; depth < unwound->frames.count && depth <= known; depth++) {
        stepper->checked++;
        if (frames[depth].address != stepper->shadow.items[known - depth].return_address) {
            count_wrong(stepper, &frames[depth - 1]);
            return;
        }
    }
    if (unwound->frames.count > known + 1)
        ARRAY_PUSH(stepper->claims, (struct claim){frames[known + 1].address, frames[known]});
}

static uint64_t word_at(const struct stepper *stepper, uint64_t address) {
    uint64_t word = 0;
    process_read(stepper->pid, address, &word, sizeof word);
    return word;
}

static void follow(struct stepper *stepper, const struct user_regs_struct *before,
                   const struct user_regs_struct *now) {
    if (now->rsp == before->rsp - 8) {
        uint64_t pushed = word_at(stepper, now->rsp);
        if (pushed - before->rip - 1 < LONGEST_INSTRUCTION && now->rip != pushed)
            ARRAY_PUSH(stepper->shadow, (struct shadow_call){now->rsp, pushed});
    } else if (now->rsp == before->rsp + 8 && !stepper->shadow.count &&
               now->rip == word_at(stepper, before->rsp)) {
        stepper->checked += stepper->claims.count;
        ARRAY_EACH (claim, stepper->claims)
            if (claim->return_address != now->rip)
                count_wrong(stepper, &claim->callee);
        stepper->claims.count = 0;
    }
    while (stepper->shadow.count && stepper->shadow.items[stepper->shadow.count - 1].slot < now->rsp)
        stepper->shadow.count--;
}

/* The signal that stopped the program, or -1 once it has ended. */
static int resume(const struct stepper *stepper, enum __ptrace_request how, long signal_number) {
    int status = 0;
    ptrace(how, stepper->pid, NULL, signal_number);
    if (how == PTRACE_CONT) {
        usleep(PAUSE_US);
        tgkill(stepper->pid, stepper->pid, SIGSTOP);
    }
    return waitpid(stepper->pid, &status, 0) > 0 && WIFSTOPPED(status) ? WSTOPSIG(status) : -1;
}

/* Returns what resume last did. A signal of the program's own ends the burst. */
static int run_burst(struct stepper *stepper, long steps) {
    mappings_reread(&stepper->recorder.tasks, stepper->process);
    stepper->shadow.count = stepper->claims.count = 0;
    struct user_regs_struct before, now;
    ptrace(PTRACE_GETREGS, stepper->pid, NULL, &now);
    int stop = SIGTRAP;
    for (; steps && stop == SIGTRAP; steps--) {
        unwind_and_check(stepper, &now);
        before = now;
        stop = resume(stepper, PTRACE_SINGLESTEP, 0);
        if (stop == SIGTRAP && !ptrace(PTRACE_GETREGS, stepper->pid, NULL, &now))
            follow(stepper, &before, &now);
    }
    return stop;
}

int main(int count, char **words) {
    static struct stepper stepper;
    if (count < 4) {
        fputs("usage: step BURSTS STEPS PROGRAM [ARG]...\n", stderr);
        return 2;
    }
    stepper.pid = fork();
    if (!stepper.pid) {
        ptrace(PTRACE_TRACEME, 0, NULL, NULL);
        dup2(STDERR_FILENO, STDOUT_FILENO);
        execvp(words[3], words + 3);
        _exit(127);
    }
    waitpid(stepper.pid, NULL, 0);
    capture_writer_init(open("/dev/null", O_WRONLY), &stepper.writer);
    recorder_init(&stepper.writer, 0, 1, &stepper.recorder);
    stepper.process = tasks_thread(&stepper.recorder.tasks, 0, stepper.pid, stepper.pid)->process;

    int stop = 0;
    for (long bursts = strtol(words[1], NULL, 10); bursts > 0 && stop >= 0;) {
        stop = resume(&stepper, PTRACE_CONT, stop == SIGSTOP || stop == SIGTRAP ? 0 : stop);
        if (stop == SIGSTOP) {
            stop = run_burst(&stepper, strtol(words[2], NULL, 10));
            bursts--;
        }
    }
    if (stop >= 0 && !kill(stepper.pid, SIGKILL))
        while (wait(NULL) > 0)
            ;
    printf("stepped tried=%zu whole=%zu repaired=%zu checked=%zu wrong=%zu\n", stepper.steps, stepper.whole,
           stepper.repaired, stepper.checked, stepper.wrong);
    return 0;
}
