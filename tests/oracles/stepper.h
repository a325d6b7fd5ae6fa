/* Runs a traced process and the replay's interpreter side by side, and counts where they differ.
 *
 * The interpreter sees each page as it was when first touched, so a write that it overlooks shows later. */
#pragma once
#include "machine/replay/x86.h"

#include <sys/ptrace.h>
#include <sys/user.h>

enum { PAGE = 4096, USER_CODE_32 = 0x23 };

/* How many things could have been known for certain, and how many were. */
struct share {
    size_t all, known;
};

struct stepper {
    pid_t pid;
    struct user_regs_struct at;
    struct emulator emulator;
    struct program_memory memory;
    struct map pages;
    struct arena page_storage;
    uint8_t code[MAX_INSTRUCTION_SIZE];
    struct touch touches[X86_PLACES];
    size_t touch_count;
    const struct emulated_operation *latest;

    size_t steps, wrong;
    struct map mnemonics;                      /* of those interpreted */
    struct share results, addresses, branches; /* results are the general registers that were written */
    struct share guesses;                      /* at addresses; "known" are those that came true */
};

const struct arch *stepper_arch(const struct stepper *stepper);
/* Starts the interpreter afresh, from the process as it is now. */
void stepper_start(struct stepper *stepper);
/* The signal that stopped the process, or -1 once it has ended. PTRACE_CONT runs it for a few milliseconds.
 */
int stepper_resume(struct stepper *stepper, enum __ptrace_request how, long signal_number);
/* As stepper_resume, or 0 if the interpreter cannot go on. */
int stepper_step(struct stepper *stepper);
/* Of a page that is shared with the process: takes it as it is, and later checks all of it. */
void stepper_keep_page(struct stepper *stepper, const uint8_t *page);
void stepper_check_page(struct stepper *stepper, const uint8_t *page);
