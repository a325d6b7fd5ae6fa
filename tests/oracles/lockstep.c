/* Holds the replay's interpreter against the processor, by single-stepping: whatever it calls known has to be
 * true. x86-64 hosts only; a program may be a 32-bit one.
 *
 *   lockstep program BURSTS STEPS PROGRAM [ARG]...   bursts of a single-threaded program, once it has stopped
 * itself lockstep random BITS SEED STEPS                  random instructions, in 32-bit or 64-bit mode */
#include "random_code.h"
#include "record/procfs.h"

#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

/* The kernel changes the clock's page under the vDSO, so that code is left out. */
static bool is_in_vdso(const char *maps, uint64_t address) {
    const char *line = strstr(maps, "[vdso]");
    while (line && line > maps && line[-1] != '\n')
        line--;
    char *rest = NULL;
    return line && address >= strtoull(line, &rest, 16) && address < strtoull(rest + 1, NULL, 16);
}

static int run_burst(struct stepper *stepper, long steps) {
    AUTO_FREE char *maps = procfs_mappings(stepper->pid);
    /* A system call that the stop has cut short would be started again. */
    int stop = stepper_resume(stepper, PTRACE_SINGLESTEP, 0);
    stepper_start(stepper);
    for (; maps && steps && stop == SIGTRAP && !is_in_vdso(maps, stepper->at.rip); steps--)
        stop = stepper_step(stepper);
    return stop;
}

static void step_program(struct stepper *stepper, long bursts, long steps) {
    ptrace(PTRACE_CONT, stepper->pid, NULL, 0);
    waitpid(stepper->pid, NULL, 0);
    for (int stop = 0; bursts > 0 && stop >= 0;) {
        stop = stepper_resume(stepper, PTRACE_CONT, stop == SIGSTOP || stop == SIGTRAP ? 0 : stop);
        if (stop == SIGSTOP) {
            stop = run_burst(stepper, steps);
            bursts--;
        }
    }
}

/* With no command, it is a copy of this process. */
static pid_t start_traced(char **command) {
    pid_t pid = fork();
    if (!pid) {
        ptrace(PTRACE_TRACEME, 0, NULL, NULL);
        dup2(STDERR_FILENO, STDOUT_FILENO);
        if (command)
            execvp(command[0], command);
        else
            raise(SIGSTOP);
        _exit(127);
    }
    waitpid(pid, NULL, 0);
    ptrace(PTRACE_SETOPTIONS, pid, NULL, PTRACE_O_EXITKILL);
    return pid;
}

/* A step is several times quicker if it wakes no other CPU. */
static void stay_on_this_cpu(void) {
    cpu_set_t cpus;
    CPU_ZERO(&cpus);
    CPU_SET((size_t)sched_getcpu(), &cpus);
    sched_setaffinity(0, sizeof cpus, &cpus);
}

static void print_share(const char *name, struct share share) {
    printf("%s all=%zu known=%zu\n", name, share.all, share.known);
}

int main(int count, char **words) {
    static struct stepper stepper;
    bool is_random = count == 5 && !strcmp(words[1], "random");
    if (!is_random && (count < 5 || strcmp(words[1], "program") != 0)) {
        fputs("usage: lockstep program BURSTS STEPS PROGRAM [ARG]... | lockstep random BITS SEED STEPS\n",
              stderr);
        return 2;
    }
    long first = strtol(words[2], NULL, 10), second = strtol(words[3], NULL, 10);
    stay_on_this_cpu();
    if (is_random) {
        struct playground ground = playground_create((uint64_t)second);
        stepper.pid = start_traced(NULL);
        playground_run(&ground, &stepper, first == 32, strtoul(words[4], NULL, 10));
    } else {
        stepper.pid = start_traced(words + 4);
        step_program(&stepper, first, second);
    }
    printf("stepped steps=%zu mnemonics=%zu wrong=%zu\n", stepper.steps, stepper.mnemonics.count,
           stepper.wrong);
    print_share("results", stepper.results);
    print_share("addresses", stepper.addresses);
    print_share("guesses", stepper.guesses);
    print_share("branches", stepper.branches);
    return stepper.wrong != 0;
}
