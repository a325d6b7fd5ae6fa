/* Text for a terminal or a file, built in memory. */
#pragma once
#include "base/buffer.h"

enum style { STYLE_PLAIN, STYLE_HEADING, STYLE_FAINT, STYLE_HOT, STYLE_WARNING };

struct screen {
    size_t width, height;
    bool has_colour, is_terminal;
    struct buffer text;
};

/* Sized for what `fd` leads to. */
struct screen screen_for(int fd);
/* An empty one of the same kind, for text whose length has to be known first. */
struct screen screen_like(const struct screen *other);
void screen_deinit(struct screen *screen);
#define AUTO_SCREEN __attribute__((cleanup(screen_deinit))) struct screen

/* The text is printable. */
void screen_put(struct screen *screen, enum style style, const char *text);
void screen_pad(struct screen *screen, size_t width);
void screen_end_line(struct screen *screen);
/* After a blank line, unless it is empty. */
void screen_add_part(struct screen *screen, const struct screen *part);
/* Wraps any text at its spaces, with `lead` before the first line and as much indent before the others. */
void screen_paragraph(struct screen *screen, enum style lead_style, const char *lead, const char *text);

/* A title and then items, which are never split between lines. The caller ends the last line. */
struct item_line {
    struct screen *screen;
    size_t indent, used;
};

struct item_line item_line_start(struct screen *screen, const char *title);
PRINTF_LIKE(2, 3) void item_line_add(struct item_line *line, const char *format, ...);

size_t screen_line_count(const struct screen *screen);
