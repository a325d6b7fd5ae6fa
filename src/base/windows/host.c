#include "base/host.h"

#include "base/windows/win32.h"

#include <stdio.h>

const struct host_words host_words = {"tasklist", "TMP", "<>:\"|?*", "win32-none"};

struct terminal terminal_at(int fd) {
    HANDLE console = handle_of_fd(fd);
    DWORD mode;
    CONSOLE_SCREEN_BUFFER_INFO screen;
    if (!GetConsoleMode(console, &mode) || !GetConsoleScreenBufferInfo(console, &screen))
        return (struct terminal){0};
    /* Wine's console accepts the mode, and then shows the escapes as they are. */
    bool takes_escapes = !NATIVE_FUNCTION("wine_get_version") &&
                         SetConsoleMode(console, mode | ENABLE_VIRTUAL_TERMINAL_PROCESSING);
    SetConsoleMode(console, mode);
    /* A line that fills the last column wraps on an older console. */
    return (struct terminal){true, takes_escapes, (size_t)(screen.srWindow.Right - screen.srWindow.Left),
                             (size_t)(screen.srWindow.Bottom - screen.srWindow.Top + 1)};
}

size_t terminal_character_width(uint32_t character) {
    WORD type = 0;
    if (character > UINT16_MAX)
        return 2;
    GetStringTypeW(CT_CTYPE3, &(wchar_t){(wchar_t)character}, 1, &type);
    bool is_hangul = character >= 0xac00 && character <= 0xd7a3;
    if (type & C3_NONSPACING)
        return 0;
    return is_hangul || (type & (C3_FULLWIDTH | C3_IDEOGRAPH | C3_KATAKANA | C3_HIRAGANA) &&
                         !(type & C3_HALFWIDTH))
               ? 2
               : 1;
}

struct host_name host_name(void) {
    wchar_t wide[256] = L"";
    GetComputerNameExW(ComputerNameDnsHostname, wide, &(DWORD){COUNT_OF(wide)});
    AUTO_FREE char *text = narrow_text(wide);
    struct host_name name;
    snprintf(name.text, sizeof name.text, "%s", text);
    return name;
}

size_t host_cpu_count(void) {
    DWORD count = GetActiveProcessorCount(ALL_PROCESSOR_GROUPS);
    return GREATER(count, 1);
}

void *host_load_sqlite(struct error *error) {
    HMODULE library = load_trusted_library(L"sqlite3.dll");
    library = library ? library : load_trusted_library(L"winsqlite3.dll");
    if (!library)
        error_format(error, "cannot load SQLite. Put sqlite3.dll beside whyslow.exe, or use --format csv.");
    return library;
}

any_function host_function(void *library, const char *name) {
    return library ? (any_function)GetProcAddress(library, name) : NULL;
}
