#include "report/json/comparison.h"
#include "report/comparison_rows.h"
#include "report/page/columns.h"
#include "report/page/document.h"
#include "report/page/trials.h"

/* A function under its callers, on both sides at once. */
struct paired_call {
    uint32_t parent, function; /* the latter is one of the comparison's, from 1 */
};

static void put_sides(struct json *json, const struct comparison *comparison) {
    json_open(json, "sides", '[');
    for (const struct series *side = comparison->sides; side < comparison->sides + SIDE_COUNT; side++) {
        json_open(json, NULL, '{');
        json_owned_text(json, "words", side_words(side));
        json_open(json, "wall_s", '[');
        for (size_t round = 0; round < comparison->rounds; round++)
            json_number(json, NULL, side->runs.items[round].wall_s);
        json_close(json, ']');
        json_close(json, '}');
    }
    json_close(json, ']');
}

static void put_shown_rows(struct json *json, const char *key, const struct comparison *comparison,
                           size_t limit) {
    struct shown_rows rows = show_rows(comparison, limit);
    json_open(json, key, '[');
    ARRAY_EACH (row, rows) {
        const char *const texts[][2] = {{"name", row->name},
                                        {"before", row->before.text},
                                        {"after", row->after.text},
                                        {"ratio", row->ratio.text},
                                        {"verdict", row->verdict},
                                        {"interval", row->interval.text},
                                        {"change", change_name(row->change)}};
        json_open(json, NULL, '{');
        for (size_t i = 0; i < COUNT_OF(texts); i++)
            json_text(json, texts[i][0], texts[i][1]);
        json_bool(json, "is_heading", row->is_heading);
        json_number(json, "low", row->numbers.low);
        json_number(json, "value", row->numbers.value);
        json_number(json, "high", row->numbers.high);
        json_close(json, '}');
    }
    json_close(json, ']');
    shown_rows_deinit(&rows);
}

/* Returns, for each match, its place among them from 1. The caller frees that. */
static uint32_t *put_functions(struct json *json, const struct comparison *comparison) {
    const struct matching *matching = &comparison->function_matching;
    uint32_t *places = NEW_ARRAY(uint32_t, matching->matches.count), place = 0;
    json_open(json, "functions", '[');
    ARRAY_EACH (row, comparison->functions) {
        enum side side = row->match.ids[BEFORE] ? BEFORE : AFTER;
        places[matching->match_of[side][row->match.ids[side]]] = ++place;
        json_open(json, NULL, '{');
        json_text(json, "name", row->name);
        json_text(json, "change", change_name(row->time.change));
        json_bool(json, "is_comparable", is_comparable(&row->match));
        json_close(json, '}');
    }
    json_close(json, ']');
    return places;
}

/* Each call's own time is its mean over the rounds. A function that calls itself is one call. */
static void put_calls(const struct comparison *comparison, const uint32_t *places, struct buffer *all) {
    size_t most = comparison->sides[BEFORE].nodes.count + comparison->sides[AFTER].nodes.count + 1;
    AUTO_FREE struct paired_call *calls = NEW_ARRAY(struct paired_call, most);
    AUTO_FREE double(*seconds)[SIDE_COUNT] = allocate_zeroed(most, sizeof *seconds);
    AUTO_MAP ids = {0};
    size_t count = 1;
    for (enum side side = BEFORE; side < SIDE_COUNT; side++) {
        const struct series *series = &comparison->sides[side];
        AUTO_FREE uint32_t *call_of = NEW_ARRAY(uint32_t, series->nodes.count + 1);
        for (size_t id = 1; id < series->nodes.count; id++) {
            const struct series_node *node = &series->nodes.items[id];
            struct paired_call call = {call_of[node->parent],
                                       places[comparison->function_matching.match_of[side][node->function]]};
            uint64_t key = key_pair(call.parent, call.function);
            bool is_folded = !call.function || calls[call.parent].function == call.function;
            if (!is_folded && !map_id(&ids, key)) {
                calls[count] = call;
                map_put_id(&ids, key, (uint32_t)count++);
            }
            call_of[id] = is_folded ? call.parent : map_id(&ids, key);
        }
        for (size_t round = 0; round < comparison->rounds; round++)
            ARRAY_EACH (time, series->runs.items[round].nodes)
                seconds[call_of[time->node]][side] += time->cpu_s / (double)comparison->rounds;
    }
    struct page_column columns[] = {
        {"call.parent"}, {"call.function"}, {"call.before", COLUMN_AMOUNTS}, {"call.after", COLUMN_AMOUNTS}};
    for (size_t id = 0; id < count; id++) {
        column_add(&columns[0], calls[id].parent);
        column_add(&columns[1], calls[id].function);
        column_add_seconds(&columns[2], seconds[id][BEFORE]);
        column_add_seconds(&columns[3], seconds[id][AFTER]);
    }
    columns_finish(columns, COUNT_OF(columns), all);
}

void comparison_page(const struct comparison *comparison, struct gate gate, struct buffer *page) {
    AUTO_BUFFER model = {0};
    AUTO_BUFFER columns = {0};
    struct json json = {&model};
    json_open(&json, NULL, '{');
    json_text(&json, "kind", "comparison");
    json_text(&json, "unit", comparison->sides->unit);
    json_owned_text(&json, "answer", comparison_answer(comparison));
    json_owned_text(&json, "method", comparison_method(comparison));
    json_owned_text(&json, "gate", gate_words(comparison, gate));
    json_text(&json, "cpu_change", change_name(comparison->cpu.change));
    put_sides(&json, comparison);
    put_shown_rows(&json, "chief_rows", comparison, 0);
    put_shown_rows(&json, "all_rows", comparison, SIZE_MAX);
    put_remarks(&json, "explanations", &comparison->explanations);
    put_remarks(&json, "warnings", &comparison->warnings);
    AUTO_FREE uint32_t *places = put_functions(&json, comparison);
    put_calls(comparison, places, &columns);
    json_close(&json, '}');
    put_document("comparison", buffer_span(&model), buffer_span(&columns), page);
}
