/* The calls of timed stages, and the frames: those that are stored, and the tallies of the others. */
#include "report/page/columns.h"
#include "report/page/parts.h"

/* Above the call's group. */
enum call_flag { CALL_IS_RECURSIVE = 4, CALL_IS_UNFINISHED = 8 };

static int compare_calls(const void *left, const void *right) {
    const struct stage_span *one = left, *other = right;
    return one->stage != other->stage ? ORDER(one->stage, other->stage)
                                      : ORDER(one->start_ns, other->start_ns);
}

/* By stage, and then by time. */
static void put_stored(struct page_writer *writer) {
    struct page_column columns[] = {{"call.stage"},
                                    {"call.thread"},
                                    {"call.flags"},
                                    {"call.start", COLUMN_AMOUNTS},
                                    {"call.length", COLUMN_AMOUNTS},
                                    {"call.cut", COLUMN_AMOUNTS}};
    ARRAY_SORT(writer->profile->stage_calls, compare_calls);
    ARRAY_EACH (call, writer->profile->stage_calls) {
        column_add(&columns[0], call->stage);
        column_add(&columns[1], call->thread);
        column_add(&columns[2], call->group | (call->is_recursive ? CALL_IS_RECURSIVE : 0U) |
                                    (call->is_unfinished ? CALL_IS_UNFINISHED : 0U));
        column_add(&columns[3], call->start_ns);
        column_add(&columns[4], call->end_ns - call->start_ns);
        column_add(&columns[5], call->length_ns - (call->end_ns - call->start_ns));
    }
    columns_finish(columns, COUNT_OF(columns), &writer->columns);
}

static void put_tally(struct json *json, const struct listed_tally *tally) {
    json_open(json, NULL, '{');
    json_count(json, "stage", tally->stage);
    json_count(json, "thread", tally->thread);
    json_count(json, "start_ns", tally->start_ns);
    json_count(json, "end_ns", tally->end_ns);
    json_count(json, "calls", tally->calls);
    json_number(json, "wall_s", tally->wall_s);
    json_bool(json, "is_warm_up", tally->is_warm_up);
    json_open(json, "lengths", '[');
    ARRAY_EACH (length, tally->durations.lengths) {
        json_open(json, NULL, '[');
        json_count(json, NULL, length->length_ns);
        json_number(json, NULL, round(length->calls * 100) / 100);
        json_close(json, ']');
    }
    json_close(json, ']');
    json_close(json, '}');
}

void put_page_calls(struct page_writer *writer) {
    put_stored(writer);
    json_open(&writer->json, "tallies", '[');
    ARRAY_EACH (tally, writer->profile->tallies)
        if (tally->calls)
            put_tally(&writer->json, tally);
    json_close(&writer->json, ']');
}
