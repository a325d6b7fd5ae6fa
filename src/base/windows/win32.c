#include "base/windows/win32.h"

#include "base/file.h"
#include "base/text.h"

#include <io.h>
#include <stdio.h>

wchar_t *wide_text(const char *text) {
    int count = MultiByteToWideChar(CP_UTF8, 0, text, -1, NULL, 0);
    wchar_t *wide = NEW_ARRAY(wchar_t, (size_t)count + 1);
    MultiByteToWideChar(CP_UTF8, 0, text, -1, wide, count);
    return wide;
}

char *narrow_text(const wchar_t *text) {
    int size = WideCharToMultiByte(CP_UTF8, 0, text, -1, NULL, 0, NULL, NULL);
    char *narrow = NEW_ARRAY(char, (size_t)size + 1);
    WideCharToMultiByte(CP_UTF8, 0, text, -1, narrow, size, NULL, NULL);
    return narrow;
}

void close_handle(HANDLE *handle) {
    DWORD cause = GetLastError();
    if (*handle && *handle != INVALID_HANDLE_VALUE)
        CloseHandle(*handle);
    *handle = NULL;
    SetLastError(cause);
}

HANDLE handle_of_fd(int fd) {
    return fd < 0 ? INVALID_HANDLE_VALUE : (HANDLE)_get_osfhandle(fd);
}

char *path_of_handle(HANDLE file) {
    AUTO_FREE wchar_t *wide = NEW_ARRAY(wchar_t, LONGEST_PATH);
    DWORD length = GetFinalPathNameByHandleW(file, wide, LONGEST_PATH, FILE_NAME_NORMALIZED);
    if (!length || length >= LONGEST_PATH)
        return NULL;
    AUTO_FREE char *path = narrow_text(wide);
    path_use_slashes(path);
    return starts_with(path, "//?/UNC/") ? format_text("//%s", path + strlen("//?/UNC/"))
                                         : copy_text(path + (starts_with(path, "//?/") ? strlen("//?/") : 0));
}

char *own_program_path(void) {
    AUTO_FREE wchar_t *wide = NEW_ARRAY(wchar_t, LONGEST_PATH);
    GetModuleFileNameW(NULL, wide, LONGEST_PATH - 1);
    return narrow_text(wide);
}

HMODULE load_trusted_library(const wchar_t *name) {
    return LoadLibraryExW(name, NULL, LOAD_LIBRARY_SEARCH_APPLICATION_DIR | LOAD_LIBRARY_SEARCH_SYSTEM32);
}

void take_last_error(void) {
    switch (GetLastError()) {
    case ERROR_FILE_NOT_FOUND:
    case ERROR_PATH_NOT_FOUND:
    case ERROR_INVALID_DRIVE:
    case ERROR_BAD_NETPATH:
        errno = ENOENT;
        break;
    case ERROR_ACCESS_DENIED:
    case ERROR_SHARING_VIOLATION:
    case ERROR_LOCK_VIOLATION:
    case ERROR_WRITE_PROTECT:
        errno = EACCES;
        break;
    case ERROR_FILE_EXISTS:
    case ERROR_ALREADY_EXISTS:
        errno = EEXIST;
        break;
    case ERROR_DISK_FULL:
    case ERROR_HANDLE_DISK_FULL:
        errno = ENOSPC;
        break;
    case ERROR_BROKEN_PIPE:
    case ERROR_NO_DATA:
        errno = EPIPE;
        break;
    case ERROR_INVALID_NAME:
        errno = EINVAL;
        break;
    case ERROR_FILENAME_EXCED_RANGE:
        errno = ENAMETOOLONG;
        break;
    default:
        errno = EIO;
    }
}

struct failure_text failure_text(DWORD code) {
    wchar_t wide[200] = L"";
    FormatMessageW(FORMAT_MESSAGE_FROM_SYSTEM | FORMAT_MESSAGE_IGNORE_INSERTS | FORMAT_MESSAGE_MAX_WIDTH_MASK,
                   NULL, code, 0, wide, COUNT_OF(wide), NULL);
    AUTO_FREE char *words = narrow_text(wide);
    size_t length = strlen(words);
    while (length && strchr(". \r\n", words[length - 1]))
        length--;
    struct failure_text failure;
    snprintf(failure.text, sizeof failure.text, "%.*s%serror %lu", (int)LESSER(length, 220), words,
             length ? ", " : "", code);
    return failure;
}

uint64_t filetime_unix_ns(FILETIME time) {
    const uint64_t from_1601_to_1970 = 116444736000000000;
    uint64_t steps = (uint64_t)time.dwHighDateTime << 32 | time.dwLowDateTime;
    return steps > from_1601_to_1970 ? (steps - from_1601_to_1970) * 100 : 0;
}
