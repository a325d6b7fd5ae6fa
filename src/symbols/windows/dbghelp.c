#include "symbols/windows/dbghelp.h"

static struct dbghelp functions;
static HANDLE mutex;

static BOOL WINAPI load(INIT_ONCE *once, void *unused, void **result) {
    (void)once, (void)unused, (void)result;
    HMODULE library = load_trusted_library(L"dbghelp.dll");
    bool is_whole = true;
#define FIND(name)                                                                                           \
    is_whole &= (functions.name = (__typeof__(functions.name))host_function(library, #name)) != NULL;
    DBGHELP_FUNCTIONS(FIND)
    mutex = is_whole ? CreateMutexW(NULL, FALSE, NULL) : NULL;
    FIND(SymAddrIncludeInlineTrace)
    FIND(SymQueryInlineTrace)
    FIND(SymFromInlineContextW)
    FIND(SymGetLineFromInlineContextW)
    if (!is_whole)
        functions.SymAddrIncludeInlineTrace = NULL;
    return TRUE;
}

const struct dbghelp *dbghelp_take(void) {
    static INIT_ONCE once = INIT_ONCE_STATIC_INIT;
    InitOnceExecuteOnce(&once, load, NULL, NULL);
    DWORD outcome = mutex ? WaitForSingleObject(mutex, 0) : WAIT_FAILED;
    return outcome == WAIT_OBJECT_0 || outcome == WAIT_ABANDONED ? &functions : NULL;
}

void dbghelp_release(void) {
    ReleaseMutex(mutex);
}
