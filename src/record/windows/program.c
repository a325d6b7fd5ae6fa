#include "record/windows/program.h"

#include "base/file.h"
#include "base/text.h"
#include "base/windows/command_line.h"
#include "binary/pe_image.h"
#include "record/windows/confine.h"

#define BUILD_FOR_64 "Build it for x64."
enum { NEEDS_ELEVATION = 740 }; /* an error that MinGW has no name for */

static bool has_extension(const char *path, const char *extension) {
    const char *dot = strrchr(path_name(path), '.');
    return dot && !strcasecmp(dot, extension);
}

static bool is_batch_file(const char *path) {
    return has_extension(path, ".bat") || has_extension(path, ".cmd");
}

/* As cmd does: in the working folder, and then along PATH. */
static char *search_for(const char *word, const char *extension) {
    AUTO_FREE char *name = format_text("%s%s", word, extension),
                   *folders = format_text(".;%s", getenv("PATH") ? getenv("PATH") : "");
    AUTO_FREE wchar_t *wide_name = wide_text(name), *wide_folders = wide_text(folders),
                      *found = NEW_ARRAY(wchar_t, LONGEST_PATH);
    DWORD length = strpbrk(word, "/\\:")
                       ? GetFullPathNameW(wide_name, LONGEST_PATH, found, NULL)
                       : SearchPathW(wide_folders, wide_name, NULL, LONGEST_PATH, found, NULL);
    DWORD traits = length && length < LONGEST_PATH ? GetFileAttributesW(found) : INVALID_FILE_ATTRIBUTES;
    return traits == INVALID_FILE_ATTRIBUTES || traits & FILE_ATTRIBUTE_DIRECTORY ? NULL : narrow_text(found);
}

static bool is_fit_to_run(const char *word, struct span file, struct error *error) {
    struct elf_image image;
    bool is_pe = pe_image_init(file, &image);
    bool may_be_64_bit =
        image.arch || (is_pe && image.pe.machine == PE_X86 && pe_directory(&image, PE_MANAGED).size);
    struct pe_headers headers = image.pe;
    elf_image_deinit(&image);
    if (!is_pe && file.size >= 4 && !memcmp(file.bytes, "\177ELF", 4))
        return FAIL(error, "%s is a program for Linux. Profile it there, with whyslow for Linux.", word);
    if (!is_pe && (file.size < 2 || memcmp(file.bytes, "MZ", 2) != 0))
        return FAIL(error, "%s is not a program. If it is a script, name its interpreter first.", word);
    if (!is_pe || headers.is_cut)
        return FAIL(error, "%s is damaged or cut short. Copy or build it again.", word);
    if (headers.is_library)
        return FAIL(error, "%s is a library. Name a program that loads it.", word);
    return may_be_64_bit || FAIL(error, "%s is %s, and whyslow.exe profiles only x86-64. " BUILD_FOR_64, word,
                                 headers.machine == PE_X86 ? "a 32-bit program" : "for another processor");
}

int program_find(const char *word, struct program *program, struct error *error) {
    static const char *const extensions[] = {".exe", ".com", ".bat", ".cmd", ""};
    if (strchr(path_name(word), '.'))
        program->path = search_for(word, "");
    for (size_t i = 0; i < COUNT_OF(extensions) && !program->path; i++)
        program->path = search_for(word, extensions[i]);
    if (!program->path && is_folder(word)) {
        error_format(error, "%s is a folder. Name the program in it.", word);
        return STATUS_CANNOT_RUN;
    }
    if (!program->path) {
        error_format(error, "there is no program %s%s. Check its spelling and its folder.", word,
                     strpbrk(word, "/\\:") ? "" : " here or in PATH");
        return STATUS_NOT_FOUND;
    }
    /* One that cannot be read, as an alias of a Store app, may yet be run. */
    AUTO_CLOSE int fd = is_batch_file(program->path) ? -1 : open_regular(program->path);
    struct span file = fd < 0 ? (struct span){0} : map_file(fd);
    bool is_fit = fd < 0 || is_fit_to_run(word, file, error);
    unmap_file(&file);
    return is_fit ? 0 : STATUS_CANNOT_RUN;
}

/* Programs split their line by rules of their own, so it is passed on as it was typed. */
static bool create_suspended(const struct program *program, size_t word_count, PROCESS_INFORMATION *started) {
    bool is_batch = is_batch_file(program->path);
    AUTO_FREE char *typed = own_command_line_end(word_count - is_batch),
                   *shell = is_batch ? search_for("cmd", ".exe") : NULL;
    AUTO_FREE char *line =
        is_batch ? format_text("cmd.exe /d /s /c \"\"%s\" %s\"", program->path, typed) : copy_text(typed);
    const char *named_shell = getenv("ComSpec") ? getenv("ComSpec") : shell;
    AUTO_FREE wchar_t *wide_path = wide_text(is_batch && named_shell ? named_shell : program->path),
                      *wide_line = wide_text(line);
    STARTUPINFOW start;
    GetStartupInfoW(&start); /* so that it gets the handles, descriptors and window settings that we got */
    start.lpReserved = NULL;
    return CreateProcessW(wide_path, wide_line, NULL, NULL, TRUE, CREATE_SUSPENDED, NULL, NULL, &start,
                          started);
}

static void enclose_in_job(struct program *program) {
    JOBOBJECT_EXTENDED_LIMIT_INFORMATION limits = {.BasicLimitInformation.LimitFlags =
                                                       JOB_OBJECT_LIMIT_BREAKAWAY_OK};
    program->job = CreateJobObjectW(NULL, NULL);
    if (!program->job ||
        !SetInformationJobObject(program->job, JobObjectExtendedLimitInformation, &limits, sizeof limits) ||
        !AssignProcessToJobObject(program->job, program->process))
        close_handle(&program->job);
}

int program_create(struct program *program, size_t word_count, size_t cpus, struct error *error) {
    PROCESS_INFORMATION started = {0};
    if (!create_suspended(program, word_count, &started)) {
        DWORD cause = GetLastError();
        error_format(error, "cannot run %s (%s). %s", program->path, failure_text(cause).text,
                     cause == NEEDS_ELEVATION        ? "Start whyslow as administrator."
                     : cause == ERROR_BAD_EXE_FORMAT ? "Copy or build it again."
                                                     : "Check that it runs without whyslow.");
        return STATUS_CANNOT_RUN;
    }
    program->process = started.hProcess;
    program->first_thread = started.hThread;
    program->is_ours = true;
    if (is_32_bit(program->process)) {
        error_format(error, "%s is a 32-bit program, and whyslow.exe profiles only x86-64. " BUILD_FOR_64,
                     program->path);
        return STATUS_CANNOT_RUN;
    }
    enclose_in_job(program);
    return !cpus || confine_to_cpus(program->process, cpus, error) ? 0 : STATUS_OWN_FAILURE;
}

/* An administrator has it, but it starts switched off. */
static void claim_debug_privilege(void) {
    AUTO_HANDLE token = NULL;
    TOKEN_PRIVILEGES wanted = {1, {{.Attributes = SE_PRIVILEGE_ENABLED}}};
    if (OpenProcessToken(GetCurrentProcess(), TOKEN_ADJUST_PRIVILEGES, &token) &&
        LookupPrivilegeValueW(NULL, L"SeDebugPrivilege", &wanted.Privileges[0].Luid))
        AdjustTokenPrivileges(token, FALSE, &wanted, 0, NULL, NULL);
}

static bool may_attach(DWORD pid, struct program *program, struct error *error) {
    if (pid == GetCurrentProcessId())
        return FAIL(error, "%lu is whyslow itself. Give the id of another process.", pid);
    claim_debug_privilege();
    program->process = open_for_sampling(pid);
    if (!program->process && GetLastError() == ERROR_ACCESS_DENIED)
        return FAIL(
            error,
            "process %lu is another user's, is elevated, or is protected. Run whyslow as its user or as "
            "administrator. Nothing may read a protected process, so profile an unprotected build.",
            pid);
    if (!program->process || has_ended(program->process))
        return FAIL(error, "there is no process %lu, or it has ended. `%s` gives the id of a running one.",
                    pid, host_words.process_lister);
    program->path = process_path(program->process);
    return !is_32_bit(program->process) ||
           FAIL(error, "process %lu (%s) is 32-bit, and whyslow.exe profiles only x86-64. " BUILD_FOR_64, pid,
                path_name(program->path));
}

int program_attach(pid_t pid, struct program *program, struct error *error) {
    return may_attach((DWORD)pid, program, error) ? 0 : STATUS_OWN_FAILURE;
}

void program_let_go(struct program *program) {
    if (program->first_thread)
        ResumeThread(program->first_thread);
    close_handle(&program->first_thread);
}

bool program_runs_on(const struct program *program) {
    return program->is_ours && !has_ended(program->process);
}

size_t program_cpu_count(const struct program *program) {
    DWORD_PTR allowed = 0, all = 0;
    GetProcessAffinityMask(program->process, &allowed, &all);
    return allowed == all ? host_cpu_count() : (size_t)__builtin_popcountll(allowed);
}

void program_close(struct program *program) {
    if (program->first_thread)
        TerminateProcess(program->process, STATUS_OWN_FAILURE);
    close_handle(&program->first_thread);
    close_handle(&program->process);
    close_handle(&program->job);
    free(program->path);
    *program = (struct program){0};
}

HANDLE open_for_sampling(DWORD pid) {
    return OpenProcess(PROCESS_QUERY_INFORMATION | PROCESS_VM_READ | SYNCHRONIZE, FALSE, pid);
}

bool is_32_bit(HANDLE process) {
    BOOL is_on_wow64 = FALSE;
    return IsWow64Process(process, &is_on_wow64) && is_on_wow64;
}

char *process_path(HANDLE process) {
    AUTO_FREE wchar_t *wide = NEW_ARRAY(wchar_t, LONGEST_PATH);
    QueryFullProcessImageNameW(process, 0, wide, &(DWORD){LONGEST_PATH - 1});
    char *path = narrow_text(wide);
    path_use_slashes(path);
    return path;
}
