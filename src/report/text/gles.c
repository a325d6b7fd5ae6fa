/* An OpenGL ES program's frames, its timed calls, its shaders and its captured frames. */
#include "base/clock.h"
#include "base/text.h"
#include "profile/devices/words.h"
#include "profile/stages/code_roles.h"
#include "report/text/figures.h"
#include "report/text/sections.h"

static void add_amounts(struct item_line *line, const struct profile_gl *gl, const double *values) {
    static const char *const words[SERIES_COUNT] = {
        [SERIES_DRAWS] = "draw call", "primitive", "state change", "uploaded", "read back", "shader compile"};
    for (enum gl_series series = SERIES_DRAWS; series < SERIES_COUNT; series++) {
        bool is_bytes = series == SERIES_UPLOADED || series == SERIES_READ_BACK;
        struct figure amount = (is_bytes ? bytes_figure : count_figure)(values[series]);
        if (values[series] >= 0.5 || series == SERIES_DRAWS)
            item_line_add(line, "%s%s %s%s",
                          series == SERIES_PRIMITIVES && gl->lacks_primitives ? "over " : "", amount.text,
                          words[series], is_bytes || !strcmp(amount.text, "1") ? "" : "s");
    }
}

void print_gl_dashboard(const struct profile *profile, bool is_detailed, struct screen *screen) {
    const struct profile_gl *gl = &profile->gl;
    if (!gl->renderer)
        return;
    AUTO_FREE char *renderer = printable(gl->renderer);
    struct item_line line = item_line_start(screen, "GL ES");
    item_line_add(&line, "%s frames", grouped(gl->frame_count).text);
    if (gl->median_s > 0) {
        item_line_add(&line, "%.1f a second", 1 / gl->means[SERIES_FRAME_S]);
        item_line_add(&line, "median %s", duration_figure(gl->median_s).text);
        item_line_add(&line, "p95 %s", duration_figure(gl->p95_s).text);
        item_line_add(&line, "GPU %s",
                      isnan(gl->means[SERIES_GPU_S]) ? "unknown"
                                                     : duration_figure(gl->means[SERIES_GPU_S]).text);
    }
    item_line_add(&line, "on %.40s", renderer);
    screen_end_line(screen);
    if (gl->median_s > 0) {
        line = item_line_start(screen, "Each frame");
        add_amounts(&line, gl, gl->means);
        screen_end_line(screen);
    }
    if (is_detailed || !(gl->median_s > 0)) {
        line = item_line_start(screen, "In all");
        add_amounts(&line, gl, gl->totals);
        screen_end_line(screen);
    }
    AUTO_FREE char *limit = gl_limit_words(gl);
    if (*limit && (is_detailed || !profile->findings.count))
        screen_paragraph(screen, STYLE_PLAIN, "", limit);
    EACH_GL_ITEM (frame, gl, GL_ITEM_FRAME) {
        if (!is_detailed) {
            screen_paragraph(
                screen, STYLE_FAINT, "",
                "Capturing made its frames slow. To step through them: whyslow view, or whyslow report --gl");
            break;
        }
    }
}

static void print_timed_calls(const struct profile *profile, struct section_limits limits,
                              struct screen *screen) {
    const struct profile_devices *calls = &profile->gl.calls;
    AUTO_RANKING ranking = rank_operations(calls);
    AUTO_TABLE table = {{{"Timed calls", FIT_NAME},
                         TIME_COLUMN("time"),
                         TIME_COLUMN("calls"),
                         TIME_COLUMN("bytes"),
                         {"from", FIT_NAME}}};
    size_t count = 0;
    ARRAY_EACH (ranked, ranking) {
        const struct device_operation *operation = &calls->operations.items[ranked->id];
        ARRAY_EACH (place, operation->places) {
            if (count++ >= limits.rows)
                continue;
            AUTO_FREE char *from = name_with_line(profile, place->name, place->node);
            table_add(&table, STYLE_PLAIN, "%s", operation->name);
            table_add(&table, place->cost.host_s > 0.1 * profile->run.wall_s ? STYLE_HOT : STYLE_PLAIN, "%s",
                      duration_figure(place->cost.host_s).text);
            table_add(&table, STYLE_PLAIN, "%s", grouped(place->cost.calls).text);
            table_add(&table, STYLE_PLAIN, "%s",
                      place->cost.bytes ? bytes_figure((double)place->cost.bytes).text : "");
            table_add(&table, STYLE_FAINT, "%s", from);
        }
    }
    if (count)
        table_print(&table, screen);
    print_rows_left(count - LESSER(count, limits.rows), limits, screen);
}

/* Its main function says the most. */
static char *shader_excerpt(const char *source) {
    const char *start = strstr(source, "void main");
    AUTO_BUFFER text = {0};
    for (const char *at = start ? start : source; *at && text.count < 200; at++)
        if ((unsigned char)*at > ' ' || (text.count && text.items[text.count - 1] != ' '))
            buffer_byte(&text, (unsigned char)*at > ' ' ? (uint8_t)*at : ' ');
    return buffer_release_text(&text);
}

static void print_shaders(const struct profile *profile, struct section_limits limits,
                          struct screen *screen) {
    AUTO_TABLE table = {
        {{"Shader", .is_right_aligned = true}, {"stage"}, TIME_COLUMN("program"), {"source", FIT_CUT_END}}};
    AUTO_MAP shown = {0};
    EACH_GL_ITEM (shader, &profile->gl, GL_ITEM_SHADER) {
        uint64_t key = key_pair((uint32_t)shader->record.pid, (uint32_t)shader->record.values[0]);
        bool is_shown = !map_id(&shown, key) && shown.count < limits.rows;
        map_put_id(&shown, key, 1);
        if (!is_shown)
            continue;
        AUTO_FREE char *excerpt = shader_excerpt(shader->record.text);
        table_add(&table, STYLE_PLAIN, "%s", grouped(shader->record.values[0]).text);
        table_add(&table, STYLE_PLAIN, "%s", shader->record.name);
        table_add(&table, STYLE_PLAIN, "%s", grouped(shader->record.values[1]).text);
        table_add(&table, STYLE_FAINT, "%s", excerpt);
    }
    if (shown.count)
        table_print(&table, screen);
    print_rows_left(shown.count - LESSER(shown.count, limits.rows), limits, screen);
}

static void add_call_row(struct table *table, const struct profile *profile, const struct stack_facts *facts,
                         const struct gl_item *call, const struct gl_item *draw) {
    const struct gl_item_record *record = &call->record;
    uint32_t user = draw ? facts[draw->node].user : 0;
    AUTO_FREE char *from =
        name_with_line(profile, profile->functions.items[node_function(profile, user)].name, user);
    table_add(table, STYLE_FAINT, "%s", grouped(record->call).text);
    table_add(table, STYLE_PLAIN, "%s",
              draw && draw->record.values[2] ? duration_figure(ns_seconds(draw->record.values[2])).text : "");
    table_add(table,
              record->bytes.size ? STYLE_WARNING
              : draw             ? STYLE_HEADING
                                 : STYLE_PLAIN,
              "%.*s%s%s%s", (int)LESSER(record->bytes.size, 100), (const char *)record->bytes.bytes,
              record->bytes.size ? " in " : "", record->name, record->text);
    table_add(table, STYLE_FAINT, "%s", from);
}

/* A trace that does not fit keeps its draws and its errors. */
static void print_captured_frame(const struct profile *profile, const struct stack_facts *facts,
                                 const struct gl_item *start, struct section_limits limits,
                                 struct screen *screen) {
    const struct gl_item *end = start + 1, *last = profile->gl.items.items + profile->gl.items.count;
    size_t count = 0, shown = 0;
    for (; end < last && end->record.capture == start->record.capture && end->record.kind > GL_ITEM_FRAME;
         end++)
        count += end->record.kind == GL_ITEM_CALL;
    AUTO_FREE char *title =
        format_text("Frame %s%s", grouped(start->record.values[0]).text,
                    end[-1].record.kind == GL_ITEM_FRAME_END ? "" : ", which no swap ended");
    AUTO_TABLE table = {{{"", .is_right_aligned = true},
                         TIME_COLUMN("GPU"),
                         {title, FIT_CUT_END},
                         {"from", FIT_NAME, .is_optional = true}}};
    for (const struct gl_item *item = start; item < end && shown < limits.rows; item++) {
        const struct gl_item *draw = item + 1 < end && item[1].record.kind == GL_ITEM_DRAW ? item + 1 : NULL;
        if (item->record.kind == GL_ITEM_CALL && (count <= limits.rows || draw || item->record.bytes.size)) {
            add_call_row(&table, profile, facts, item, draw);
            shown++;
        }
    }
    table_print(&table, screen);
    print_rows_left(count - shown, limits, screen);
}

void print_gl(const struct profile *profile, struct section_limits limits, struct screen *screen) {
    if (!profile->gl.renderer) {
        screen_paragraph(screen, STYLE_PLAIN, "",
                         profile->ranks.count
                             ? "GL is not added up over a merged capture. Choose one with --rank N."
                             : "No OpenGL ES was recorded. Record with --gl.");
        return;
    }
    print_gl_dashboard(profile, true, screen);
    section_printer *const parts[] = {print_timed_calls, print_shaders};
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        AUTO_SCREEN part = screen_like(screen);
        parts[i](profile, limits, &part);
        screen_add_part(screen, &part);
    }
    AUTO_FREE struct stack_facts *facts = find_roles(profile);
    EACH_GL_ITEM (frame, &profile->gl, GL_ITEM_FRAME) {
        screen_end_line(screen);
        print_captured_frame(profile, facts, frame, limits, screen);
    }
}
