#include "base/progress.h"

#include "base/clock.h"
#include "base/text.h"

#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define ERASE_LINE "\r\033[K"

struct progress progress_start(void) {
    const char *terminal = getenv("TERM");
    bool can_show = isatty(STDERR_FILENO) && terminal && strcmp(terminal, "dumb") != 0;
    return (struct progress){.next_ns = can_show ? now_ns() + 400 * MILLISECOND : NEVER};
}

void progress_update(struct progress *progress, const char *format, ...) {
    if (progress->next_ns == NEVER || now_ns() < progress->next_ns)
        return;
    progress->next_ns = now_ns() + 100 * MILLISECOND;
    progress->is_shown = true;

    AUTO_BUFFER raw = {0};
    AUTO_BUFFER line = {0};
    va_list values;
    va_start(values, format);
    buffer_format_list(&raw, format, values);
    va_end(values);
    struct winsize window = {0};
    ioctl(STDERR_FILENO, TIOCGWINSZ, &window);
    raw.count = LESSER(raw.count, window.ws_col > 20 ? window.ws_col - 10U : 70U);
    text_put_printable(&line, buffer_text(&raw));
    fprintf(stderr, ERASE_LINE "whyslow: %s", buffer_text(&line));
}

void progress_end(struct progress *progress) {
    if (progress->is_shown)
        fputs(ERASE_LINE, stderr);
    progress->is_shown = false;
}
