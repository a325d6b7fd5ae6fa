/* Each scene has stacks that are hard to unwind in one way, on Windows. */
#include "frames.h"

APART static void first_part(void) {
    WORK(0.6);
}

INLINE void inlined_part(void) {
    WORK(0.3); /* inlined */
}

APART static void second_part(void) {
    inlined_part(); /* calls inlined */
    STAY();
}

APART static void third_part(void) {
    WORK(0.1); /* third */
}

SCENE(shares) {
    for (long rounds = arguments[0] ? strtol(arguments[0], NULL, 10) : 1; rounds--;) {
        TIMED(first_part);
        TIMED(second_part);
        TIMED(third_part);
    }
}

APART static uint32_t descend(uint32_t depth) { // NOLINT(misc-no-recursion)
    for (uint32_t i = 0; !depth && i < 20000; i++)
        USE(leaf(i));
    uint32_t result = depth ? descend(depth - 1) : 0;
    STAY();
    return result;
}

APART static uint32_t deep(uint32_t value) {
    return descend(3000) + value;
}

SCENE(frames) {
    uint32_t (*const kinds[])(uint32_t) = {saves_registers, large_frame,     growing_frame,
                                           jumps_away,      through_library, deep};
    for (size_t kind = 0; kind < sizeof kinds / sizeof *kinds; kind++)
        for (double until = thread_seconds() + 0.25; thread_seconds() < until;)
            for (uint32_t i = 0; i < (kind < 4 ? 2000 : 10); i++)
                USE(kinds[kind](i));
}

APART static LONG WINAPI handle(EXCEPTION_POINTERS *exception) {
    WORK(0.3);
    exception->ContextRecord->Rip += 2;
    return EXCEPTION_CONTINUE_EXECUTION;
}

APART static void fault(void) {
    __asm__ volatile("ud2");
}

static void *first_fiber;

APART static void WINAPI in_fiber(void *unused) {
    (void)unused;
    WORK(0.3);
    SwitchToFiber(first_fiber);
}

SCENE(detours) {
    AddVectoredExceptionHandler(1, handle);
    fault();
    first_fiber = ConvertThreadToFiber(NULL);
    SwitchToFiber(CreateFiber(0, in_fiber, NULL));
}

/* It stays a while with its stack pointer in the guard page. If that page were read, the stack could not
 * grow. */
APART static void grow(int depth) { // NOLINT(misc-no-recursion)
    __asm__ volatile(
        "sub $4000, %%rsp; mov $600000, %%ecx; 1: dec %%ecx; jnz 1b; movq $0, (%%rsp); add $4000, %%rsp"
        :
        :
        : "rcx", "memory");
    char room[3900];
    USE(room);
    if (depth)
        grow(depth - 1);
    STAY();
}

SCENE(guard_pages) {
    grow(400);
}

static void *run_library(const char *path) {
    HMODULE library = LoadLibraryA(path);
    ((void (*)(void))GetProcAddress(library, "plugin_run"))();
    FreeLibrary(library);
    return library;
}

/* The second takes the place of the first, and then the file of the second is overwritten. */
SCENE(plugins) {
    void *first = run_library(arguments[0]);
    Sleep(30);
    printf("same place: %d\n", run_library(arguments[1]) == first);
    printf("overwritten: %d\n",
           CopyFileA(arguments[1], "spare.dll", FALSE) && CopyFileA("spare.dll", arguments[1], FALSE));
}

int main(int count, char **words) {
    static const struct scene scenes[] = {{"shares", shares},   {"frames", frames},
                                          {"detours", detours}, {"guard_pages", guard_pages},
                                          {"plugins", plugins}, {0}};
    return play_scene(scenes, count, words);
}
