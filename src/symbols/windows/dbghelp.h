/* Microsoft's reader of PDB files. It is loaded when it is first needed, and serves one thread at a time. */
#pragma once
#include "base/windows/win32.h"

#include <dbghelp.h>

#define DBGHELP_FUNCTIONS(X)                                                                                 \
    X(SymSetOptions)                                                                                         \
    X(SymInitializeW)                                                                                        \
    X(SymCleanup)                                                                                            \
    X(SymLoadModuleExW)                                                                                      \
    X(SymGetModuleInfoW64) X(SymFromAddrW) X(SymGetLineFromAddrW64) X(SymEnumSymbolsW) X(UnDecorateSymbolName)

struct dbghelp {
#define DECLARE_MEMBER(name) __typeof__(name) *name; // NOLINT(bugprone-macro-parentheses)
    DBGHELP_FUNCTIONS(DECLARE_MEMBER)
#undef DECLARE_MEMBER
    /* These may be NULL, all together. */
    DWORD(WINAPI *SymAddrIncludeInlineTrace)(HANDLE, DWORD64 address);
    BOOL(WINAPI *SymQueryInlineTrace)
    (HANDLE, DWORD64 start, DWORD start_context, DWORD64 start_return, DWORD64 address, DWORD *context,
     DWORD *index);
    BOOL(WINAPI *SymFromInlineContextW)
    (HANDLE, DWORD64 address, ULONG context, DWORD64 *offset, SYMBOL_INFOW *);
    BOOL(WINAPI *SymGetLineFromInlineContextW)
    (HANDLE, DWORD64 address, ULONG context, DWORD64 base, DWORD *offset, IMAGEHLP_LINEW64 *);
};

/* NULL if it is missing, or is still busy for a thread that was left behind. A thread may take it more than
 * once. */
const struct dbghelp *dbghelp_take(void);
void dbghelp_release(void);
