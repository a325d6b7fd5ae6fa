#include "report/text/screen.h"

#include "base/host.h"
#include "report/text/fit.h"

enum { FILE_WIDTH = 132, FILE_HEIGHT = 56, NARROWEST = 40, WIDEST = 4000 };

struct screen screen_for(int fd) {
    struct terminal terminal = terminal_at(fd);
    struct screen screen = {FILE_WIDTH, FILE_HEIGHT, .is_terminal = terminal.is_there};
    const char *columns = getenv("COLUMNS"), *no_colour = getenv("NO_COLOR");
    if (terminal.columns) {
        screen.width = terminal.columns;
        screen.height = terminal.rows;
    } else if (columns && strtol(columns, NULL, 10) > 0) {
        screen.width = (size_t)strtol(columns, NULL, 10);
    } else if (screen.is_terminal) {
        screen.width = 80;
    }
    screen.width = LESSER(GREATER(screen.width, NARROWEST), WIDEST);
    screen.has_colour = terminal.takes_escapes && !(no_colour && *no_colour);
    return screen;
}

struct screen screen_like(const struct screen *other) {
    struct screen screen = *other;
    screen.text = (struct buffer){0};
    return screen;
}

void screen_deinit(struct screen *screen) {
    buffer_deinit(&screen->text);
}

void screen_put(struct screen *screen, enum style style, const char *text) {
    static const char *const codes[] = {
        [STYLE_HEADING] = "1", [STYLE_FAINT] = "2", [STYLE_HOT] = "1;31", [STYLE_WARNING] = "1;33"};
    if (screen->has_colour && style != STYLE_PLAIN && *text)
        buffer_format(&screen->text, "\033[%sm%s\033[0m", codes[style], text);
    else
        buffer_append(&screen->text, text);
}

void screen_pad(struct screen *screen, size_t width) {
    buffer_format(&screen->text, "%*s", (int)width, "");
}

void screen_end_line(struct screen *screen) {
    while (screen->text.count && screen->text.items[screen->text.count - 1] == ' ')
        screen->text.count--;
    buffer_byte(&screen->text, '\n');
}

void screen_add_part(struct screen *screen, const struct screen *part) {
    if (part->text.count)
        screen_end_line(screen);
    buffer_bytes(&screen->text, part->text.items, part->text.count);
}

void screen_paragraph(struct screen *screen, enum style lead_style, const char *lead, const char *text) {
    AUTO_FREE char *words = printable(text);
    size_t indent = text_width(lead), used = indent;
    screen_put(screen, lead_style, lead);
    for (char *rest = words, *word; (word = strsep(&rest, " "));) {
        AUTO_FREE char *shown = fitted(word, FIT_CUT_START, screen->width - indent);
        if (used > indent && used + text_width(shown) > screen->width) {
            screen_end_line(screen);
            screen_pad(screen, used = indent);
        }
        screen_put(screen, STYLE_PLAIN, shown);
        screen_pad(screen, 1);
        used += text_width(shown) + 1;
    }
    screen_end_line(screen);
}

struct item_line item_line_start(struct screen *screen, const char *title) {
    screen_put(screen, STYLE_HEADING, title);
    return (struct item_line){screen, screen->width < 60 ? 0 : text_width(title), text_width(title)};
}

void item_line_add(struct item_line *line, const char *format, ...) {
    enum { GAP = 3 };
    AUTO_BUFFER text = {0};
    va_list values;
    va_start(values, format);
    buffer_format_list(&text, format, values);
    va_end(values);
    AUTO_FREE char *item = fitted(buffer_text(&text), FIT_NAME, line->screen->width - line->indent - GAP);
    if (line->used + GAP + text_width(item) > line->screen->width) {
        screen_end_line(line->screen);
        screen_pad(line->screen, line->used = line->indent);
    }
    screen_pad(line->screen, GAP);
    screen_put(line->screen, STYLE_PLAIN, item);
    line->used += GAP + text_width(item);
}

size_t screen_line_count(const struct screen *screen) {
    size_t count = 0;
    ARRAY_EACH (byte, screen->text)
        count += *byte == '\n';
    return count;
}
