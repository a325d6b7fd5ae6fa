#include "record/windows/snapshot.h"

enum { RESTS_PER_READING = 200 };

/* What NtQueryInformationThread gives for ThreadBasicInformation. */
struct thread_basics {
    LONG exit_status;
    void *environment_block;
    uintptr_t unused[4];
};

static uint64_t find_environment_block(HANDLE thread) {
    typedef LONG(WINAPI * query)(HANDLE, int, void *, ULONG, ULONG *);
    query ask = (query)NATIVE_FUNCTION("NtQueryInformationThread");
    struct thread_basics basics = {0};
    return ask && ask(thread, 0, &basics, sizeof basics, NULL) >= 0 ? (uintptr_t)basics.environment_block : 0;
}

static bool is_within_stack(const struct member_thread *thread, uint64_t address) {
    return thread->stack_low <= address && address < thread->stack_high;
}

/* Below the part that is in use lies a guard page. Reading that would disarm it, and the stack could grow no
 * more. */
static void find_stack(struct member_thread *thread, uint64_t pointer) {
    HANDLE process = process_of(thread)->handle;
    uint64_t began_ns = now_ns();
    if (began_ns < thread->stack_trusted_until_ns && is_within_stack(thread, pointer))
        return;
    NT_TIB block = {0};
    ReadProcessMemory(process, (void *)thread->environment_block, &block, sizeof block, NULL);
    thread->stack_low = (uintptr_t)block.StackLimit;
    thread->stack_high = (uintptr_t)block.StackBase;
    thread->stack_trusted_until_ns =
        began_ns + LESSER(RESTS_PER_READING * (now_ns() - began_ns), 20 * MILLISECOND);
    if (is_within_stack(thread, pointer))
        return;
    /* Either its frame is not yet touched, or it runs on a stack of the program's own making. */
    MEMORY_BASIC_INFORMATION area = {0}, own = {0};
    VirtualQueryEx(process, (void *)pointer, &area, sizeof area);
    VirtualQueryEx(process, block.StackLimit, &own, sizeof own);
    if (area.AllocationBase == own.AllocationBase && pointer < thread->stack_low)
        return;
    bool may_read = area.State == MEM_COMMIT && area.Protect == PAGE_READWRITE;
    thread->stack_low = pointer;
    thread->stack_high =
        pointer + (may_read ? LESSER((uintptr_t)area.BaseAddress + area.RegionSize - pointer, 256 << 10) : 0);
    thread->stack_trusted_until_ns = 0;
}

static struct span copy_stack(struct member_thread *thread, uint64_t pointer, uint8_t *room) {
    find_stack(thread, pointer);
    size_t size = LESSER(elapsed_ns(pointer, thread->stack_high), LARGEST_STACK),
           untouched = LESSER(elapsed_ns(pointer, thread->stack_low), size);
    memset(room, 0, untouched);
    bool is_read = ReadProcessMemory(process_of(thread)->handle, (void *)(pointer + untouched),
                                     room + untouched, size - untouched, NULL);
    return (struct span){room, is_read ? size : 0};
}

static struct registers registers_in(const CONTEXT *context) {
    const uint64_t values[] = {context->Rax, context->Rdx, context->Rcx, context->Rbx, context->Rsi,
                               context->Rdi, context->Rbp, context->Rsp, context->R8,  context->R9,
                               context->R10, context->R11, context->R12, context->R13, context->R14,
                               context->R15, context->Rip};
    struct registers registers = {0};
    for (unsigned number = 0; number < COUNT_OF(values); number++)
        register_set(&registers, number, values[number]);
    return registers;
}

bool take_snapshot(struct member_thread *thread, const struct guardian *guardian, uint8_t *room,
                   struct snapshot *snapshot) {
    if (!thread->environment_block)
        thread->environment_block = find_environment_block(thread->handle);
    // NOLINTNEXTLINE(misc-redundant-expression)
    CONTEXT context = {.ContextFlags = CONTEXT_CONTROL | CONTEXT_INTEGER};
    uint64_t asked_ns = now_ns();
    guardian_mind(guardian, (DWORD)thread->shared.lane.tid);
    DWORD earlier_count = SuspendThread(thread->handle);
    bool is_suspended = earlier_count != (DWORD)-1;
    /* The suspension is only asked for so far. This waits for it. */
    bool is_taken = is_suspended && GetThreadContext(thread->handle, &context);
    uint64_t stopped_ns = now_ns();
    struct span stack = is_taken ? copy_stack(thread, context.Rsp, room) : (struct span){0};
    uint64_t copied_ns = now_ns();
    if (is_suspended)
        ResumeThread(thread->handle);
    guardian_mind(guardian, 0);
    uint64_t stopping_ns = stopped_ns - asked_ns + (now_ns() - copied_ns);
    *snapshot = (struct snapshot){
        stopped_ns, stopping_ns, copied_ns - stopped_ns, registers_in(&context), stack, earlier_count > 0};
    return stack.size;
}
