#include "base/host.h"

#include <locale.h>
#include <sys/ioctl.h>
#include <unistd.h>
#include <wchar.h>

const struct host_words host_words = {"pgrep NAME", "TMPDIR", "", "unix-none"};

struct terminal terminal_at(int fd) {
    const char *kind = getenv("TERM");
    struct winsize window = {0};
    if (!isatty(fd))
        return (struct terminal){0};
    ioctl(fd, TIOCGWINSZ, &window);
    return (struct terminal){true, kind && strcmp(kind, "dumb") != 0, window.ws_col, window.ws_row};
}

/* The report is UTF-8 whatever the locale, so widths come from a locale that is. */
size_t terminal_character_width(uint32_t character) {
    static locale_t unicode;
    if (!unicode && !(unicode = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL)))
        return 2;
    locale_t before = uselocale(unicode);
    int width = wcwidth((wchar_t)character);
    uselocale(before);
    return width < 0 ? 1 : (size_t)width;
}

struct host_name host_name(void) {
    struct host_name name = {""};
    gethostname(name.text, sizeof name.text - 1);
    return name;
}

size_t host_cpu_count(void) {
    long count = sysconf(_SC_NPROCESSORS_ONLN);
    return (size_t)GREATER(count, 1);
}
