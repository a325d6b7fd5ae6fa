#include "record/windows/guardian.h"

/* It inherits these two alone, so that it holds no pipe open. It has no console, and so gets no Ctrl-C. */
static HANDLE spawn(HANDLE mapping, HANDLE recorder) {
    HANDLE inherited[] = {mapping, recorder};
    SIZE_T size = 0;
    InitializeProcThreadAttributeList(NULL, 1, 0, &size);
    AUTO_FREE void *attributes = allocate_zeroed(size, 1);
    if (!InitializeProcThreadAttributeList(attributes, 1, 0, &size))
        return NULL;
    AUTO_FREE char *path = own_program_path(), *line = format_text("whyslow " GUARDIAN_OPTION " %llu",
                                                                   (unsigned long long)(uintptr_t)mapping);
    AUTO_FREE wchar_t *wide_path = wide_text(path), *wide_line = wide_text(line);
    STARTUPINFOEXW start = {{sizeof start}, attributes};
    PROCESS_INFORMATION started = {0};
    const DWORD flags = DETACHED_PROCESS | EXTENDED_STARTUPINFO_PRESENT;
    /* Outside any job of ours, if that allows it, since the end of a job kills all that is in it. */
    if (UpdateProcThreadAttribute(attributes, 0, PROC_THREAD_ATTRIBUTE_HANDLE_LIST, inherited,
                                  sizeof inherited, NULL, NULL) &&
        !CreateProcessW(wide_path, wide_line, NULL, NULL, TRUE, flags | CREATE_BREAKAWAY_FROM_JOB, NULL, NULL,
                        &start.StartupInfo, &started))
        CreateProcessW(wide_path, wide_line, NULL, NULL, TRUE, flags, NULL, NULL, &start.StartupInfo,
                       &started);
    DeleteProcThreadAttributeList(attributes);
    close_handle(&started.hThread);
    return started.hProcess;
}

void guardian_start(struct guardian *guardian) {
    SECURITY_ATTRIBUTES inherited = {sizeof inherited, NULL, TRUE};
    AUTO_HANDLE mapping =
        CreateFileMappingW(INVALID_HANDLE_VALUE, &inherited, PAGE_READWRITE, 0, sizeof *guardian->desk, NULL);
    AUTO_HANDLE recorder = OpenProcess(SYNCHRONIZE, TRUE, GetCurrentProcessId());
    *guardian = (struct guardian){
        .desk = mapping && recorder ? MapViewOfFile(mapping, FILE_MAP_WRITE, 0, 0, 0) : NULL};
    if (!guardian->desk)
        return;
    guardian->desk->recorder = recorder;
    guardian->process = spawn(mapping, recorder);
}

void guardian_stop(struct guardian *guardian) {
    if (guardian->process)
        TerminateProcess(guardian->process, 0);
    close_handle(&guardian->process);
    if (guardian->desk)
        UnmapViewOfFile(guardian->desk);
    guardian->desk = NULL;
}

int guardian_main(const char *argument) {
    const struct guardian_desk *desk =
        MapViewOfFile((HANDLE)strtoull(argument, NULL, 10), FILE_MAP_READ, 0, 0, sizeof *desk);
    if (!desk || WaitForSingleObject(desk->recorder, INFINITE) != WAIT_OBJECT_0)
        return 1;
    DWORD id = __atomic_load_n(&desk->held_thread, __ATOMIC_SEQ_CST);
    AUTO_HANDLE thread = id ? OpenThread(THREAD_SUSPEND_RESUME, FALSE, id) : NULL;
    if (thread)
        ResumeThread(thread); /* which does nothing to one that runs */
    return 0;
}
