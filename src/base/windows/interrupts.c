#include "base/windows/interrupts.h"

#include "base/windows/win32.h"

static unsigned count;
static bool is_closing;

/* In a thread of its own. After a closing, the process ends when this returns. */
static BOOL WINAPI on_interrupt(DWORD kind) {
    bool closes = kind != CTRL_C_EVENT && kind != CTRL_BREAK_EVENT;
    if (closes)
        __atomic_store_n(&is_closing, true, __ATOMIC_RELEASE);
    __atomic_add_fetch(&count, 1, __ATOMIC_RELEASE);
    if (closes)
        Sleep(INFINITE);
    return TRUE;
}

void interrupts_catch(void) {
    SetConsoleCtrlHandler(on_interrupt, TRUE);
}

void interrupts_release(void) {
    SetConsoleCtrlHandler(on_interrupt, FALSE);
}

unsigned interrupts_count(void) {
    return __atomic_load_n(&count, __ATOMIC_ACQUIRE);
}

bool console_is_closing(void) {
    return __atomic_load_n(&is_closing, __ATOMIC_ACQUIRE);
}
