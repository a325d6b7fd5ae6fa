#include "record/pause/stopped_call.h"

#ifdef __x86_64__
#include <sys/ptrace.h>
#include <sys/user.h>

/* The kernel's own: make the call again, unless a signal handler runs first; and make it again in any case.
 */
enum { RESTART_UNLESS_HANDLED = 514, RESTART_ALWAYS = 513, USER_CODE_32 = 0x23 };

bool stopped_call_read(pid_t tid, struct raw_sample *sample, struct stopped_call *call) {
    struct user_regs_struct at;
    if (ptrace(PTRACE_GETREGS, tid, NULL, &at))
        return false;
    const uint64_t by_perf_number[] = {at.rax, at.rbx, at.rcx, at.rdx,       at.rsi, at.rdi,
                                       at.rbp, at.rsp, at.rip, [16] = at.r8, at.r9,  at.r10,
                                       at.r11, at.r12, at.r13, at.r14,       at.r15};
    const struct arch *arch = sample->arch = arch_of_host(at.cs == USER_CODE_32 ? 4 : 8);
    for (unsigned number = 0; number < arch->register_count; number++)
        register_set(&sample->registers, number, arch_word(arch, by_perf_number[arch->perf_number[number]]));
    *call = (struct stopped_call){
        (int32_t)at.orig_rax, arch->word_size == 8 ? (int64_t)at.rax : (int32_t)at.rax, {0}};
    for (size_t i = 0; i < COUNT_OF(call->arguments); i++)
        call->arguments[i] = sample->registers.value[arch->system_call_arguments[i]];
    return true;
}

void stopped_call_repeat(pid_t tid, const struct stopped_call *call, bool yields_to_handler) {
    struct user_regs_struct at;
    (void)call;
    if (ptrace(PTRACE_GETREGS, tid, NULL, &at))
        return;
    at.rax = (uint64_t) - (yields_to_handler ? RESTART_UNLESS_HANDLED : RESTART_ALWAYS);
    ptrace(PTRACE_SETREGS, tid, NULL, &at);
}
#endif
