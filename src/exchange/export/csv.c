/* One table as CSV (RFC 4180), in UTF-8, with a row of column names. */
#include "base/text.h"
#include "exchange/export/export.h"
#include "exchange/export/tables.h"

#include <inttypes.h>

struct csv {
    struct row_sink sink;
    struct stream *stream;
    struct buffer printable;
};

static void put_text(struct csv *csv, const char *text) {
    struct buffer *out = &csv->stream->buffer;
    csv->printable.count = 0;
    text_put_printable(&csv->printable, text);
    const char *printable = buffer_text(&csv->printable);
    /* A spreadsheet would run it as a formula, even in quotes. */
    bool is_like_formula = strspn(printable + strspn(printable, " "), "=+-@") > 0;
    buffer_append(out, is_like_formula ? "\"'" : "\"");
    for (; *printable; printable++) {
        if (*printable == '"')
            buffer_byte(out, '"');
        buffer_byte(out, (uint8_t)*printable);
    }
    buffer_byte(out, '"');
}

static void put_row(struct row_sink *sink, const struct cell *cells, size_t count) {
    struct csv *csv = (struct csv *)sink;
    struct buffer *out = &csv->stream->buffer;
    if (!stream_drain(csv->stream))
        return;
    for (const struct cell *cell = cells; cell < cells + count; cell++) {
        if (cell->type == CELL_INTEGER)
            buffer_format(out, "%" PRId64, cell->integer);
        else if (cell->type == CELL_REAL)
            buffer_format(out, "%.13g", cell->real);
        else if (cell->type == CELL_TEXT)
            put_text(csv, cell->text);
        buffer_append(out, cell + 1 < cells + count ? "," : "\r\n");
    }
}

void write_csv(const struct export_request *request, struct stream *stream) {
    const struct data_table *table = request->table ? request->table : data_tables;
    for (const char *column = table->columns; column;) {
        buffer_bytes(&stream->buffer, column, strcspn(column, " "));
        const char *comma = strchr(column, ',');
        buffer_append(&stream->buffer, comma ? "," : "\r\n");
        column = comma ? comma + 2 : NULL;
    }
    struct csv csv = {{put_row}, stream};
    table->put_rows(request->profile, &csv.sink);
    buffer_deinit(&csv.printable);
}
