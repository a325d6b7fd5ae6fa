#include "report/text/comparison.h"

#include "report/comparison_rows.h"
#include "report/text/sections.h"
#include "report/text/table.h"

void print_remarks(const struct remarks *remarks, enum style style, const char *lead, struct screen *screen) {
    if (remarks->count)
        screen_end_line(screen);
    ARRAY_EACH (remark, *remarks)
        screen_paragraph(screen, style, lead, remark->message);
}

static void print_sides(const struct comparison *comparison, struct screen *screen) {
    for (enum side side = BEFORE; side < SIDE_COUNT; side++) {
        const char *lead = side == BEFORE ? "before  " : "after   ";
        AUTO_FREE char *words = side_words(&comparison->sides[side]);
        AUTO_FREE char *shown = fitted(words, FIT_CUT_END, screen->width - strlen(lead));
        screen_put(screen, STYLE_FAINT, lead);
        screen_put(screen, STYLE_PLAIN, shown);
        screen_end_line(screen);
    }
}

/* Its first words are the verdict. */
static void print_judgement(const char *sentence, enum style style, struct screen *screen) {
    size_t length = strcspn(sentence, ":,") + 2;
    AUTO_FREE char *lead = copy_text_part(sentence, length);
    screen_paragraph(screen, style, lead, sentence + length);
}

static void print_table(const struct comparison *comparison, size_t limit, struct screen *screen) {
    AUTO_TABLE table = {{{"", FIT_NAME},
                         {"before", .is_right_aligned = true},
                         {"after", .is_right_aligned = true},
                         {"ratio", .is_right_aligned = true},
                         {"95% interval", .is_right_aligned = true, .is_optional = true},
                         {"", FIT_CUT_END}}};
    struct shown_rows rows = show_rows(comparison, limit);
    bool is_indented = false;
    ARRAY_EACH (row, rows) {
        is_indented |= row->is_heading;
        table_add_led(&table, row->is_heading ? STYLE_HEADING : STYLE_PLAIN,
                      is_indented && !row->is_heading ? "  " : "", row->name);
        table_add(&table, STYLE_PLAIN, "%s", row->before.text);
        table_add(&table, STYLE_PLAIN, "%s", row->after.text);
        table_add(&table, STYLE_PLAIN, "%s", row->ratio.text);
        table_add(&table, STYLE_FAINT, "%s", row->interval.text);
        table_add(&table,
                  row->change == CHANGE_SLOWER   ? STYLE_HOT
                  : row->change == CHANGE_FASTER ? STYLE_HEADING
                                                 : STYLE_FAINT,
                  "%s", row->verdict ? row->verdict : "");
    }
    table_print(&table, screen);
    print_rows_left(rows.left_out, (struct section_limits){.says_what_is_left = true}, screen);
    shown_rows_deinit(&rows);
}

void print_comparison(const struct comparison *comparison, struct gate gate, size_t limit,
                      struct screen *screen) {
    print_sides(comparison, screen);
    screen_end_line(screen);
    AUTO_FREE char *answer = comparison_answer(comparison);
    print_judgement(
        answer, comparison_headline(comparison)->change == CHANGE_SLOWER ? STYLE_HOT : STYLE_HEADING, screen);
    ARRAY_EACH (remark, comparison->explanations)
        screen_paragraph(screen, STYLE_FAINT, "· ", remark->message);
    screen_end_line(screen);
    print_table(comparison, limit, screen);
    screen_end_line(screen);
    AUTO_FREE char *method = comparison_method(comparison);
    screen_paragraph(screen, STYLE_PLAIN, "", method);
    print_remarks(&comparison->warnings, STYLE_WARNING, "! ", screen);
    AUTO_FREE char *judgement = gate_words(comparison, gate);
    if (judgement) {
        screen_end_line(screen);
        print_judgement(judgement, gate.is_tripped ? STYLE_HOT : STYLE_HEADING, screen);
    }
}
