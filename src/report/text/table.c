#include "report/text/table.h"

enum { GAP = 2, READABLE_WIDTH = 20 };

void table_deinit(struct table *table) {
    ARRAY_EACH (cell, table->cells) {
        free(cell->lead);
        free(cell->text);
    }
    ARRAY_FREE(table->cells);
}

void table_add_led(struct table *table, enum style style, const char *lead, const char *text) {
    ARRAY_PUSH(table->cells, (struct cell){printable(lead), printable(text), style});
}

void table_add(struct table *table, enum style style, const char *format, ...) {
    AUTO_BUFFER text = {0};
    va_list values;
    va_start(values, format);
    buffer_format_list(&text, format, values);
    va_end(values);
    table_add_led(table, style, "", buffer_text(&text));
}

struct layout {
    size_t count;
    size_t widths[MAX_COLUMNS]; /* 0 hides a column */
};

static size_t gap_before(const struct table *table, size_t column) {
    return !column ? 0 : table->columns[column].is_joined ? 1 : GAP;
}

static size_t total_width(const struct table *table, const struct layout *layout) {
    size_t total = 0;
    for (size_t i = 0; i < layout->count; i++)
        total += layout->widths[i] ? gap_before(table, i) + layout->widths[i] : 0;
    return total;
}

/* False if nothing more can give way. */
static bool give_way(const struct table *table, struct layout *layout) {
    size_t *widest = NULL, *optional = NULL;
    for (size_t i = 0; i < layout->count; i++) {
        if (table->columns[i].fit != FIT_NEVER && (!widest || layout->widths[i] >= *widest))
            widest = &layout->widths[i];
        if (table->columns[i].is_optional && layout->widths[i])
            optional = &layout->widths[i];
    }
    if (optional && (!widest || *widest <= READABLE_WIDTH))
        *optional = 0;
    else if (widest && *widest > 1)
        --*widest;
    else
        return false;
    return true;
}

static struct layout lay_out(const struct table *table, size_t width) {
    struct layout natural = {0};
    for (; natural.count < MAX_COLUMNS && table->columns[natural.count].title; natural.count++)
        natural.widths[natural.count] = text_width(table->columns[natural.count].title);
    for (size_t i = 0; natural.count && i < table->cells.count; i++) {
        size_t needed = text_width(table->cells.items[i].lead) + text_width(table->cells.items[i].text);
        natural.widths[i % natural.count] = GREATER(natural.widths[i % natural.count], LESSER(needed, width));
    }
    struct layout layout = natural;
    while (total_width(table, &layout) > width && give_way(table, &layout)) {
        /* The room that a hidden column leaves is shared out afresh. */
        for (size_t i = 0; i < layout.count; i++) {
            if (!layout.widths[i] && natural.widths[i]) {
                natural.widths[i] = 0;
                layout = natural;
            }
        }
    }
    return layout;
}

static void print_cell(const struct column *column, const struct cell *cell, size_t width,
                       struct screen *screen) {
    AUTO_FREE char *lead =
        fitted(cell->lead, FIT_CUT_START, width - LESSER(text_width(cell->text), width / 3));
    size_t room = width - text_width(lead);
    AUTO_FREE char *text = fitted(cell->text, column->fit, room);
    size_t spare = room - LESSER(text_width(text), room);
    screen_pad(screen, column->is_right_aligned ? spare : 0);
    screen_put(screen, STYLE_FAINT, lead);
    screen_put(screen, cell->style, text);
    screen_pad(screen, column->is_right_aligned ? 0 : spare);
}

static void print_row(const struct table *table, const struct layout *layout, const struct cell *cells,
                      struct screen *screen) {
    for (size_t i = 0; i < layout->count; i++) {
        if (layout->widths[i]) {
            screen_pad(screen, gap_before(table, i));
            print_cell(&table->columns[i], &cells[i], layout->widths[i], screen);
        }
    }
    screen_end_line(screen);
}

void table_print(const struct table *table, struct screen *screen) {
    struct layout layout = lay_out(table, screen->width);
    struct cell titles[MAX_COLUMNS] = {0};
    for (size_t i = 0; i < layout.count; i++)
        titles[i] = (struct cell){"", (char *)table->columns[i].title, STYLE_HEADING};
    print_row(table, &layout, titles, screen);
    for (size_t i = 0; layout.count && i + layout.count <= table->cells.count; i += layout.count)
        print_row(table, &layout, &table->cells.items[i], screen);
}
