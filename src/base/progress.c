#include "base/progress.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/host.h"
#include "base/text.h"

#include <unistd.h>

#define ERASE_LINE "\r\033[K"

struct progress progress_start(void) {
    bool can_show = terminal_at(STDERR_FILENO).takes_escapes;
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
    size_t columns = terminal_at(STDERR_FILENO).columns;
    raw.count = LESSER(raw.count, columns > 20 ? columns - 10 : 70);
    buffer_append(&line, ERASE_LINE "whyslow: ");
    text_put_printable(&line, buffer_text(&raw));
    write_all(STDERR_FILENO, buffer_span(&line));
}

void progress_end(struct progress *progress) {
    if (progress->is_shown)
        write_all(STDERR_FILENO, (struct span){(const uint8_t *)ERASE_LINE, strlen(ERASE_LINE)});
    progress->is_shown = false;
}
