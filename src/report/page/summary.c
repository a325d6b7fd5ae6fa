/* The figures and words of the whole profile, as the other reports have them. */
#include "base/clock.h"
#include "base/text.h"
#include "profile/terms.h"
#include "profile/waits.h"
#include "report/json/findings.h"
#include "report/json/json_report.h"
#include "report/json/ledger.h"
#include "report/page/parts.h"
#include "report/text/sections.h"

/* So that the text report's printers neither wrap nor cut. */
static struct screen endless_screen(void) {
    return (struct screen){.width = 1 << 20, .height = 1 << 20};
}

static void put_lines_of(struct json *json, const char *key, struct screen *screen) {
    json_open(json, key, '[');
    for (char *rest = buffer_text(&screen->text), *line; (line = strsep(&rest, "\n"));)
        if (*line)
            json_text(json, NULL, line);
    json_close(json, ']');
    screen->text.count = 0;
}

static void put_words(struct json *json, const struct profile *profile) {
    AUTO_SCREEN screen = endless_screen();
    print_verdict(profile, &screen);
    put_lines_of(json, "verdict", &screen);
    print_stage_notes(profile, (struct section_limits){40, .says_what_is_left = true}, &screen);
    put_lines_of(json, "stage_notes", &screen);
    json_owned_text(json, "command", command_line(profile));
    json_open(json, "state_words", '[');
    for (enum thread_state state = 0; state < STATE_COUNT; state++)
        json_text(json, NULL, thread_state_words(state));
    json_close(json, ']');
}

static void put_scope(struct json *json, const struct profile *profile, const struct page_request *request) {
    json_open(json, "scope", '{');
    json_count(json, "from_ns", profile->run.from_ns);
    json_count(json, "to_ns", profile->run.to_ns);
    json_bool(json, "is_part", request->filter.from_ns || request->filter.to_ns != NEVER);
    json_number(json, "rank", request->rank ? (double)*request->rank : NAN);
    json_text(json, "thread", request->filter.thread);
    json_text(json, "stage", request->filter.stage);
    json_count(json, "focus", profile->focus);
    json_count(json, "cpu_count", profile->run.cpu_count);
    json_number(json, "period_s", ns_seconds(profile->run.period_ns));
    json_bool(json, "opens_on_wall", request->filter.counts_waits);
    json_bool(json, "omits_source", request->omits_source);
    json_bool(json, "has_estimated_totals", has_estimated_totals(profile));
    json_bool(json, "has_estimated_stacks", profile->run.flags & RUN_STACKS_ESTIMATED);
    json_close(json, '}');
}

static void put_numbers(struct json *json, const char *key, const double *numbers, size_t count) {
    json_open(json, key, '[');
    for (size_t i = 0; i < count; i++)
        json_number(json, NULL, numbers[i]);
    json_close(json, ']');
}

static void put_thread_list(struct json *json, const struct profile *profile) {
    json_open(json, "threads", '[');
    ARRAY_EACH (thread, profile->threads) {
        json_open(json, NULL, '{');
        json_count(json, "pid", thread->pid);
        json_count(json, "tid", thread->tid);
        json_text(json, "name", thread->name);
        json_bool(json, "is_main", thread->is_main);
        json_count(json, "start_ns", thread->start_ns);
        json_count(json, "end_ns", thread->end_ns);
        put_numbers(json, "state_s", thread->state_s, STATE_COUNT);
        json_close(json, '}');
    }
    json_close(json, ']');
}

static void put_place(struct page_writer *writer, const char *key, uint32_t node, uint32_t number,
                      const char *source) {
    const struct profile_line *line = &writer->profile->lines.items[writer->profile->nodes.items[node].line];
    json_open(&writer->json, key, '{');
    json_count(&writer->json, "function", line->function);
    json_count(&writer->json, "file", page_source_line(writer, line->file, number, source));
    json_count(&writer->json, "line", number);
    json_close(&writer->json, '}');
}

static void put_finding(struct page_writer *writer, const struct profile_finding *finding) {
    const struct profile *profile = writer->profile;
    struct json *json = &writer->json;
    json_open(json, NULL, '{');
    json_text(json, "cause", finding->cause_name);
    json_bool(json, "is_plain_work", is_plain_work(finding->cause));
    json_number(json, "share", finding->share);
    json_count(json, "stage", finding->stage);
    json_text(json, "headline", finding->headline);
    json_text(json, "explanation", finding->explanation);
    json_text(json, "advice", finding->advice);
    put_place(writer, "place", finding->node, finding->line_number, finding->source);
    bool is_own = finding->node == finding->user_node;
    uint32_t caller = is_own ? profile->nodes.items[finding->node].parent : finding->user_node;
    const struct profile_line *line = &profile->lines.items[profile->nodes.items[caller].line];
    put_place(writer, "caller", caller, line->number, line->source);
    json_bool(json, "is_own", is_own);
    put_evidence(json, finding);
    json_close(json, '}');
}

static void put_stage(struct json *json, const struct profile_stage *stage) {
    const struct call_times *times = &stage->times;
    bool has_count = !is_sampled_source(stage->source) && !times->lacks_count;
    double known = times->has_percentiles ? 1 : NAN;
    json_open(json, NULL, '{');
    json_text(json, "name", stage->name);
    json_text(json, "source", stage_source_name(stage->source));
    json_count(json, "parent", stage->parent);
    json_count(json, "threads", stage->thread_count);
    json_bool(json, "is_shown", stage->is_shown);
    json_bool(json, "is_remainder", stage->is_remainder);
    json_bool(json, "is_doubtful", stage->doubtful_cpu_s > 0.15 * stage->cpu_s);
    put_numbers(json, "activity_s", stage->activity_s, ACTIVITY_COUNT);
    put_page_spread(json, &stage->spread);
    json_open(json, "figures", '{');
    json_number(json, "wall_s", stage->wall_s);
    json_number(json, "error_s", is_sampled_source(stage->source) ? stage->wall_error_s : NAN);
    json_number(json, "cpu_s", stage->cpu_s);
    json_number(json, "calls", has_count ? (double)times->calls : NAN);
    json_count(json, "warmup_calls", times->groups[GROUP_WARM_UP].calls);
    json_bool(json, "is_prorated", times->is_prorated);
    json_number(json, "median_s", known * times->median_s);
    json_number(json, "p95_s", known * times->p95_s);
    json_close(json, '}');
    json_close(json, '}');
}

void put_page_summary(struct page_writer *writer) {
    const struct profile *profile = writer->profile;
    struct json *json = &writer->json;
    put_run(json, profile);
    put_scope(json, profile, writer->request);
    put_words(json, profile);
    put_thread_list(json, profile);
    put_page_ranks(json, profile);
    json_open(json, "findings", '[');
    ARRAY_EACH (finding, profile->findings)
        put_finding(writer, finding);
    json_close(json, ']');
    json_open(json, "stages", '[');
    ARRAY_EACH (stage, profile->stages)
        put_stage(json, stage);
    json_close(json, ']');
    json_open(json, "contexts", '[');
    ARRAY_EACH (context, profile->contexts) {
        json_open(json, NULL, '{');
        json_count(json, "parent", context->parent);
        json_count(json, "stage", context->stage);
        json_bool(json, "is_borrowed", context->tenure);
        json_close(json, '}');
    }
    json_close(json, ']');
    put_timeline(json, profile);
    put_warnings(json, profile);
}
