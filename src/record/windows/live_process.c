#include "record/live_process.h"

#include "base/windows/win32.h"

size_t process_read(pid_t pid, uint64_t address, void *bytes, size_t size) {
    AUTO_HANDLE process = OpenProcess(PROCESS_VM_READ, FALSE, (DWORD)pid);
    return process && ReadProcessMemory(process, (void *)address, bytes, size, NULL) ? size : 0;
}

bool process_write(pid_t pid, uint64_t address, const void *bytes, size_t size) {
    AUTO_HANDLE process = OpenProcess(PROCESS_VM_WRITE | PROCESS_VM_OPERATION, FALSE, (DWORD)pid);
    return process && WriteProcessMemory(process, (void *)address, bytes, size, NULL);
}

bool thread_is_gone(pid_t pid, pid_t tid) {
    AUTO_HANDLE thread = OpenThread(SYNCHRONIZE | THREAD_QUERY_LIMITED_INFORMATION, FALSE, (DWORD)tid);
    return thread ? GetProcessIdOfThread(thread) != (DWORD)pid || has_ended(thread)
                  : GetLastError() != ERROR_ACCESS_DENIED;
}

/* Its switch shows that, once it has tried. */
bool process_is_of_other_user(pid_t pid) {
    (void)pid;
    return false;
}
