/* Between Win32 and the rest, which has UTF-8, errno and descriptors. */
#pragma once
#include "base/host.h"

#define WIN32_LEAN_AND_MEAN
#define NOGDI
#include <windows.h>

enum { LONGEST_PATH = 32768 };

/* Both are for the caller to free. */
wchar_t *wide_text(const char *text);
char *narrow_text(const wchar_t *text);

/* Closes *handle if it is open, and sets it to NULL. */
void close_handle(HANDLE *handle);
#define AUTO_HANDLE __attribute__((cleanup(close_handle))) HANDLE
HANDLE handle_of_fd(int fd);

static inline bool has_ended(HANDLE process_or_thread) {
    return WaitForSingleObject(process_or_thread, 0) == WAIT_OBJECT_0;
}

/* With slashes, for the caller to free; NULL if it has none. */
char *path_of_handle(HANDLE file);
char *own_program_path(void);
/* From beside whyslow.exe or from the system, and never from the working folder. NULL if there is none. */
HMODULE load_trusted_library(const wchar_t *name);
#define NATIVE_FUNCTION(name) host_function(GetModuleHandleW(L"ntdll.dll"), name)
#define KERNEL_FUNCTION(name) host_function(GetModuleHandleW(L"kernelbase.dll"), name)

/* Sets errno from GetLastError. */
void take_last_error(void);

struct failure_text {
    char text[256];
};

/* What Windows says of an error, with no full stop. */
struct failure_text failure_text(DWORD code);

static inline uint64_t filetime_ns(FILETIME time) {
    return ((uint64_t)time.dwHighDateTime << 32 | time.dwLowDateTime) * 100;
}

uint64_t filetime_unix_ns(FILETIME time);
