/* Single-steps the `run` that a DLL exports, and holds the unwinder against the calls and returns that
 * happen. */
#include "base/file.h"
#include "base/windows/win32.h"
#include "binary/pe_image.h"
#include "unwind/unwinder.h"

#include <psapi.h>
#include <stdio.h>

enum { TRAP_FLAG = 0x100, DEEPEST = 256, MOST_STEPS = 150000 };

struct call {
    uint64_t slot, return_address;
};

static struct code_regions regions;
static struct unwound_stack unwound;
static struct call calls[DEEPEST];
static size_t depth, checked, wrong, cut;
static ULONG_PTR stack_base;
static uint64_t earlier_address, earlier_pointer;
static volatile bool is_over;

static void add_modules(void) {
    HMODULE handles[64];
    DWORD size = 0;
    EnumProcessModules(GetCurrentProcess(), handles, sizeof handles, &size);
    for (size_t i = 0; i < LESSER(size, sizeof handles) / sizeof(HMODULE); i++) {
        char path[MAX_PATH];
        GetModuleFileNameA(handles[i], path, sizeof path);
        struct elf_image *image = NEW(struct elf_image);
        struct unwind_module *module = NEW(struct unwind_module);
        pe_image_init(map_file(open_regular(path)), image);
        unwind_module_init(image, module);
        uint64_t base = (uintptr_t)handles[i];
        ARRAY_PUSH(regions,
                   (struct code_region){base, base + image->pe.memory_size, base - image->pe.base, module});
    }
    ARRAY_SORT(regions, compare_leading_keys);
}

static void follow_calls(const CONTEXT *context) {
    uint64_t top = *(const uint64_t *)context->Rsp;
    while (depth && calls[depth - 1].slot < context->Rsp)
        depth--;
    if (context->Rsp == earlier_pointer - 8 && top - earlier_address - 2 < 8 && context->Rip != top &&
        depth < DEEPEST)
        calls[depth++] = (struct call){context->Rsp, top};
    earlier_address = context->Rip;
    earlier_pointer = context->Rsp;
}

static void check(const CONTEXT *context) {
    const uint64_t values[] = {context->Rax, context->Rdx, context->Rcx, context->Rbx, context->Rsi,
                               context->Rdi, context->Rbp, context->Rsp, context->R8,  context->R9,
                               context->R10, context->R11, context->R12, context->R13, context->R14,
                               context->R15, context->Rip};
    struct stack_memory stack = {context->Rsp, {(const uint8_t *)context->Rsp, stack_base - context->Rsp}};
    struct unwind_start start = {arch_by_id(ARCH_X86_64), &regions, &stack,
                                 .banned_repairs = REPAIR_FRAME_POINTER | REPAIR_SCAN};
    for (unsigned number = 0; number < COUNT_OF(values); number++)
        register_set(&start.registers, number, values[number]);
    unwind(&start, &unwound);
    bool is_wrong = false, is_cut = unwound.end != END_THREAD_ENTRY;
    for (size_t i = 1; i <= depth && i < unwound.frames.count; i++)
        is_wrong |= unwound.frames.items[i].address != calls[depth - i].return_address;
    if ((is_wrong || is_cut) && wrong + cut < 20)
        fprintf(stderr, "%s at %llx\n", is_wrong ? "wrong" : "cut",
                context->Rip - unwound.frames.items[0].region->bias);
    checked++;
    wrong += is_wrong;
    cut += is_cut;
}

static LONG WINAPI on_step(EXCEPTION_POINTERS *exception) {
    CONTEXT *context = exception->ContextRecord;
    if (exception->ExceptionRecord->ExceptionCode != EXCEPTION_SINGLE_STEP)
        return EXCEPTION_CONTINUE_SEARCH;
    follow_calls(context);
    if (depth)
        check(context);
    context->EFlags |= is_over || checked == MOST_STEPS ? 0 : TRAP_FLAG;
    return EXCEPTION_CONTINUE_EXECUTION;
}

int main(int count, char **words) {
    any_function run = count == 2 ? host_function(LoadLibraryA(words[1]), "run") : NULL;
    if (!run)
        return 2;
    run(); /* so that the heap has its memory */
    add_modules();
    GetCurrentThreadStackLimits(&(ULONG_PTR){0}, &stack_base);
    AddVectoredExceptionHandler(1, on_step);
    __writeeflags(__readeflags() | TRAP_FLAG);
    run();
    is_over = true;
    printf("steps checked=%zu wrong=%zu cut=%zu\n", checked, wrong, cut);
    return 0;
}
