#include "report/markdown.h"

#include "base/text.h"
#include "report/comparison_rows.h"
#include "report/text/fit.h"

enum { LONGEST_NAME = 80, LONGEST_COMMAND = 400 };

/* Nothing is markup within it, except that a bar still ends a table's cell. */
static void put_code(struct buffer *text, const char *words, enum fit fit, size_t width) {
    AUTO_FREE char *shown = fitted(words, fit, width);
    size_t longest = 0;
    for (const char *at = shown; *at; at++)
        longest = GREATER(longest, strspn(at, "`"));
    for (size_t i = 0; i <= longest; i++)
        buffer_byte(text, '`');
    buffer_append(text, longest || !*shown ? " " : "");
    for (const char *at = shown; *at; at++) {
        /* A backslash of the name's own must not undo the bar's. */
        buffer_append(text, *at != '|' ? "" : at > shown && at[-1] == '\\' ? " \\" : "\\");
        buffer_byte(text, (uint8_t)*at);
    }
    buffer_append(text, longest ? " " : "");
    for (size_t i = 0; i <= longest; i++)
        buffer_byte(text, '`');
}

/* Sentences have a program's names in them. An empty comment keeps @name and #1 from becoming links. */
static void put_prose(struct buffer *text, const char *words) {
    AUTO_FREE char *shown = printable(words);
    for (const char *at = shown; *at; at++) {
        if (strchr("\\`*_[]<>&|~$!#@", *at) || (*at == ':' && at[1] != ' ') ||
            (*at == '.' && at > shown && at[-1] == 'w'))
            buffer_byte(text, '\\');
        buffer_byte(text, (uint8_t)*at);
        if (*at == '@' || *at == '#')
            buffer_append(text, "<!-- -->");
    }
}

static void put_row(const struct shown_row *row, struct buffer *text) {
    buffer_append(text, "| ");
    if (row->is_heading) {
        buffer_format(text, "**%s** | | | | | |\n", row->name);
        return;
    }
    if (row->is_programs_word)
        put_code(text, row->name, FIT_NAME, LONGEST_NAME);
    else
        buffer_append(text, row->name);
    const char *stress = row->change >= CHANGE_SLOWER ? "**" : "";
    buffer_format(text, " | %s | %s | %s | %s | %s%s%s |\n", row->before.text, row->after.text,
                  row->ratio.text, row->interval.text, stress, row->verdict, stress);
}

static void put_remarks(const struct remarks *remarks, const char *lead, struct buffer *text) {
    ARRAY_EACH (remark, *remarks) {
        buffer_append(text, lead);
        put_prose(text, remark->message);
        buffer_byte(text, '\n');
    }
    buffer_append(text, remarks->count ? "\n" : "");
}

void markdown_comparison(const struct comparison *comparison, struct gate gate, size_t limit,
                         struct buffer *text) {
    AUTO_FREE char *answer = comparison_answer(comparison);
    AUTO_FREE char *judgement = gate_words(comparison, gate);
    buffer_append(text, "**");
    put_prose(text, answer);
    buffer_format(text, "**%s%s\n\n", judgement ? " " : "", judgement ? judgement : "");
    put_remarks(&comparison->explanations, "- ", text);
    buffer_append(text, "| | before | after | ratio | 95% interval | verdict |\n|---|--:|--:|--:|--:|---|\n");
    struct shown_rows rows = show_rows(comparison, limit);
    ARRAY_EACH (row, rows)
        put_row(row, text);
    shown_rows_deinit(&rows);
    buffer_byte(text, '\n');
    put_remarks(&comparison->warnings, "- Warning: ", text);
    for (enum side side = BEFORE; side < SIDE_COUNT; side++) {
        AUTO_FREE char *words = side_words(&comparison->sides[side]);
        buffer_append(text, side == BEFORE ? "Before: " : ". After: ");
        put_code(text, words, FIT_CUT_END, LONGEST_COMMAND);
    }
    AUTO_FREE char *method = comparison_method(comparison);
    buffer_format(text, ". %s\n", method);
}
