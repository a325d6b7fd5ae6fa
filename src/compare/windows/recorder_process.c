#include "compare/recorder_process.h"

#include "base/shell.h"
#include "base/windows/interrupts.h"
#include "base/windows/win32.h"

enum { POLL_MS = 10, PIPE_SIZE = 1 << 20 };

void watch_interrupts(void) {
    interrupts_catch();
}

void stop_watching_interrupts(void) {
    interrupts_release();
}

bool runner_was_interrupted(void) {
    return interrupts_count();
}

static wchar_t *recorder_line(const struct words *options, const struct contender *contender) {
    AUTO_BUFFER line = {0};
    buffer_append(&line, "whyslow record");
    ARRAY_EACH (word, *options) {
        buffer_byte(&line, ' ');
        shell_put_word(&line, *word);
    }
    buffer_append(&line, " --");
    char *const *words = contender->words.items;
    /* With /s, cmd takes away the outer quotes and reads the rest by its own rules. */
    bool is_for_shell =
        contender->words.count == 5 && !strcmp(words[0], "cmd.exe") && !strcmp(words[2], "/s");
    for (size_t i = 0; i < contender->words.count; i++) {
        buffer_byte(&line, ' ');
        if (is_for_shell && i == 4)
            buffer_format(&line, "\"%s\"", words[i]);
        else
            shell_put_word(&line, words[i]);
    }
    return wide_text(buffer_text(&line));
}

/* Sets our own variables, and leaves in each of `assignments` the one that undoes it. NAME alone unsets. */
static void exchange_variable(char **assignment) {
    size_t length = strcspn(*assignment, "=");
    AUTO_FREE char *name = copy_text_part(*assignment, length);
    AUTO_FREE wchar_t *wide_name = wide_text(name);
    AUTO_FREE wchar_t *value = (*assignment)[length] ? wide_text(*assignment + length + 1) : NULL;
    DWORD size = GetEnvironmentVariableW(wide_name, NULL, 0);
    AUTO_FREE wchar_t *wide_earlier = NEW_ARRAY(wchar_t, size + 1);
    GetEnvironmentVariableW(wide_name, wide_earlier, size);
    AUTO_FREE char *earlier = narrow_text(wide_earlier);
    SetEnvironmentVariableW(wide_name, value);
    free(*assignment);
    *assignment = size ? format_text("%s=%s", name, earlier) : copy_text(name);
}

static HANDLE start_recorder(const struct words *options, const struct contender *contender, HANDLE errors) {
    SECURITY_ATTRIBUTES inherited = {sizeof inherited, NULL, TRUE};
    AUTO_HANDLE nothing = CreateFileW(L"NUL", GENERIC_READ | GENERIC_WRITE,
                                      FILE_SHARE_READ | FILE_SHARE_WRITE, &inherited, OPEN_EXISTING, 0, NULL);
    SetHandleInformation(errors, HANDLE_FLAG_INHERIT, HANDLE_FLAG_INHERIT);
    AUTO_FREE char *path = own_program_path();
    AUTO_FREE wchar_t *wide_path = wide_text(path), *line = recorder_line(options, contender);
    STARTUPINFOW start = {sizeof start, .dwFlags = STARTF_USESTDHANDLES, .hStdInput = nothing,
                          .hStdOutput = nothing, .hStdError = errors};
    PROCESS_INFORMATION started = {0};
    struct words changes = {0};
    ARRAY_EACH (assignment, contender->assignments) {
        ARRAY_PUSH(changes, copy_text(*assignment));
        exchange_variable(&changes.items[changes.count - 1]);
    }
    CreateProcessW(wide_path, line, NULL, NULL, TRUE, 0, NULL, NULL, &start, &started);
    DWORD cause = GetLastError();
    for (size_t i = changes.count; i--;)
        exchange_variable(&changes.items[i]);
    words_deinit(&changes);
    close_handle(&started.hThread);
    SetLastError(cause);
    return started.hProcess;
}

/* Takes what is there, and returns whether there was anything. */
static bool take_output(HANDLE pipe, struct buffer *output) {
    static uint8_t piece[PIPE_SIZE];
    DWORD size = 0;
    if (!PeekNamedPipe(pipe, NULL, 0, NULL, &size, NULL) || !size ||
        !ReadFile(pipe, piece, LESSER(size, sizeof piece), &size, NULL))
        return false;
    keep_end_of_output(output, piece, size);
    return true;
}

long long run_recorder(const struct words *options, const struct contender *contender,
                       struct buffer *error_output, struct error *error) {
    AUTO_HANDLE our_end = NULL;
    AUTO_HANDLE its_end = NULL;
    AUTO_HANDLE recorder =
        CreatePipe(&our_end, &its_end, NULL, PIPE_SIZE) ? start_recorder(options, contender, its_end) : NULL;
    if (!recorder) {
        error_format(error, "cannot start itself again (%s).", failure_text(GetLastError()).text);
        return -1;
    }
    close_handle(&its_end);
    /* A child that it leaves behind may keep the pipe open, so the pipe's end is not its. */
    while (WaitForSingleObject(recorder, take_output(our_end, error_output) ? 0 : POLL_MS) == WAIT_TIMEOUT)
        if (interrupts_count() > MOST_PATIENT)
            TerminateProcess(recorder, STATUS_OWN_FAILURE);
    take_output(our_end, error_output);
    DWORD status = STATUS_OWN_FAILURE;
    GetExitCodeProcess(recorder, &status);
    return status;
}
