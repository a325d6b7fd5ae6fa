#include "cli/unfinished.h"

#include "base/windows/win32.h"
#include "cli/cli.h"

static wchar_t *unfinished_path;

static void remove_unfinished(void) {
    const wchar_t *path = __atomic_load_n(&unfinished_path, __ATOMIC_ACQUIRE);
    if (path)
        DeleteFileW(path);
}

static BOOL WINAPI on_interrupt(DWORD kind) {
    (void)kind;
    remove_unfinished();
    return FALSE; /* the next handler ends the process */
}

static void end_for_lack_of_memory(void) {
    remove_unfinished();
    exit_for_lack_of_memory();
}

void handle_interruptions(void) {
    SetConsoleCtrlHandler(on_interrupt, TRUE);
    memory_on_exhaustion(end_for_lack_of_memory);
}

bool open_removable_output(const char *path, struct output_file *output, struct error *error) {
    handle_interruptions();
    bool is_open = output_file_open(path, output, error);
    if (is_open && output->temporary)
        __atomic_store_n(&unfinished_path, wide_text(output->temporary), __ATOMIC_RELEASE);
    return is_open;
}
