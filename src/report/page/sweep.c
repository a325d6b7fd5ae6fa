#include "base/shell.h"
#include "report/json/comparison.h"
#include "report/page/document.h"
#include "report/page/trials.h"

static void put_row(struct json *json, const struct sweep *sweep, const struct swept_row *row) {
    json_open(json, NULL, '{');
    json_text(json, "name", row == sweep->rows.items ? "The whole run" : row->name);
    json_number(json, "best", is_all_alike(sweep, row) ? NAN : (double)row->best);
    json_owned_text(json, "limit",
                    row->limit ? format_text("At %s threads: %s. %s", sweep->settings[row->limited_at].value,
                                             scaling_limit_words(row->limit), row->evidence)
                               : NULL);
    json_open(json, "times", '[');
    for (size_t i = 0; i < sweep->count; i++) {
        json_open(json, NULL, '{');
        put_swept_time(json, &row->times[i]);
        json_close(json, '}');
    }
    json_close(json, ']');
    json_close(json, '}');
}

void sweep_page(const struct sweep *sweep, char **words, struct buffer *page) {
    AUTO_BUFFER model = {0};
    struct json json = {&model};
    json_open(&json, NULL, '{');
    json_text(&json, "kind", "sweep");
    json_owned_text(&json, "command", shell_command(words));
    json_text(&json, "variable", sweep->variable);
    json_count(&json, "base", sweep->base);
    json_owned_text(&json, "answer", sweep_answer(sweep));
    json_owned_text(&json, "method", trials_words(sweep->rounds, sweep->end));
    json_open(&json, "settings", '[');
    for (size_t i = 0; i < sweep->count; i++)
        json_text(&json, NULL, sweep->settings[i].value);
    json_close(&json, ']');
    json_open(&json, "rows", '[');
    ARRAY_EACH (row, sweep->rows)
        put_row(&json, sweep, row);
    json_close(&json, ']');
    put_remarks(&json, "warnings", &sweep->warnings);
    json_close(&json, '}');
    put_document("sweep", buffer_span(&model), (struct span){0}, page);
}
