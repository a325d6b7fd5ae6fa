/* Threads, processes, waits and endings, on Windows. */
#include "work.h"

#include <whyslow.h>

APART static void nap(void) {
    Sleep(300); /* nap */
    STAY();
}

APART static DWORD WINAPI help(void *unused) {
    (void)unused;
    typedef HRESULT(WINAPI * namer)(HANDLE, const wchar_t *);
    ((namer)(void (*)(void))GetProcAddress(GetModuleHandleA("kernelbase.dll"), "SetThreadDescription"))(
        GetCurrentThread(), L"h\u00e9lper");
    WORK(0.3);
    return 0;
}

APART static void join(void) {
    WaitForSingleObject(CreateThread(NULL, 0, help, NULL, 0, NULL), INFINITE);
    STAY();
}

static CRITICAL_SECTION section;
static HANDLE pipe_in, pipe_out, is_locked;

static DWORD WINAPI hold_up(void *unused) {
    (void)unused;
    EnterCriticalSection(&section);
    SetEvent(is_locked);
    Sleep(300);
    LeaveCriticalSection(&section);
    Sleep(300);
    return (DWORD)WriteFile(pipe_in, "x", 1, &(DWORD){0}, NULL);
}

APART static void lock(void) {
    EnterCriticalSection(&section);
    STAY();
}

APART static void receive(void) {
    ReadFile(pipe_out, &(char){0}, 1, &(DWORD){0}, NULL);
    STAY();
}

APART static void compute(double seconds) {
    WORK(seconds);
}

SCENE(waits) {
    InitializeCriticalSection(&section);
    CreatePipe(&pipe_out, &pipe_in, NULL, 0);
    is_locked = CreateEventA(NULL, FALSE, FALSE, NULL);
    TIMED(nap);
    TIMED(join);
    CreateThread(NULL, 0, hold_up, NULL, 0, NULL);
    WaitForSingleObject(is_locked, INFINITE);
    TIMED(lock);
    TIMED(receive);
    TIMED(compute, 0.3);
}

static DWORD WINAPI idle(void *unused) {
    (void)unused;
    Sleep(INFINITE);
    return 0;
}

SCENE(crowd) {
    for (int i = 0; i < 200; i++)
        CreateThread(NULL, 0, idle, NULL, 0, NULL);
    TIMED(compute, 1.5);
}

/* Runs a command line, and waits for it. */
SCENE(parent) {
    PROCESS_INFORMATION child;
    if (!CreateProcessA(NULL, arguments[0], NULL, NULL, TRUE, 0, NULL, NULL,
                        &(STARTUPINFOA){sizeof(STARTUPINFOA)}, &child))
        exit(1);
    WaitForSingleObject(child.hProcess, INFINITE);
}

SCENE(child) {
    TIMED(compute, 0.4);
}

static DWORD WINAPI mark(void *unused) {
    (void)unused;
    for (int i = 0; i < 1000; i++) {
        SetLastError(77);
        { WHYSLOW_STAGE("brief"); }
        if (GetLastError() != 77)
            exit(1);
    }
    return 0;
}

APART static void unrecorded(void) {
    WORK(0.2);
}

SCENE(stages) {
    for (int frame = 0; frame < 10; frame++) {
        WHYSLOW_STAGE("whole");
        whyslow_tic("decode");
        compute(0.02);
        tell_truth("decode", whyslow_toc() / 1000);
        whyslow_frame();
    }
    whyslow_pause();
    unrecorded();
    whyslow_resume();
    for (int i = 0; i < 20; i++)
        WaitForSingleObject(CreateThread(NULL, 0, mark, NULL, 0, NULL), INFINITE);
}

/* Until a file of that name appears. It tells its id, and then each turn that it takes. */
SCENE(serve) {
    printf("%lu\n", GetCurrentProcessId());
    while (!fflush(stdout) && GetFileAttributesA(arguments[0]) == INVALID_FILE_ATTRIBUTES) {
        WHYSLOW_STAGE("turn");
        compute(0.02);
        putchar('.');
    }
}

/* Its command line in UTF-8, and then its input. */
SCENE(echo) {
    char line[4096];
    WideCharToMultiByte(CP_UTF8, 0, GetCommandLineW(), -1, line, sizeof line, NULL, NULL);
    puts(line);
    for (int byte; (byte = getchar()) != EOF;)
        putchar(byte);
    exit(7);
}

SCENE(crash) {
    compute(0.1);
    TerminateProcess(GetCurrentProcess(), 0xc0000005);
}

int main(int count, char **words) {
    static const struct scene scenes[] = {{"waits", waits}, {"crowd", crowd},   {"parent", parent},
                                          {"child", child}, {"stages", stages}, {"serve", serve},
                                          {"echo", echo},   {"crash", crash},   {0}};
    return play_scene(scenes, count, words);
}
