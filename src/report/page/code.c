/* Modules, functions, lines, and the tree of stacks. */
#include "profile/terms.h"
#include "report/page/columns.h"
#include "report/page/parts.h"

enum node_flag { NODE_REPEATS_FUNCTION = 1, NODE_REPEATS_LINE = 2 };

static void put_modules(struct json *json, const struct profile *profile) {
    json_open(json, "modules", '[');
    ARRAY_EACH (module, profile->modules) {
        json_open(json, NULL, '{');
        json_text(json, "name", module->name);
        json_bool(json, "is_program",
                  module->is_python ? !module->is_python_library
                                    : module->is_program && !module->is_interpreter);
        json_bool(json, "is_python", module->is_python);
        json_text(json, "remedy", module->problem && *module->problem ? module->problem : module->remedy);
        json_close(json, '}');
    }
    json_close(json, ']');
}

static void put_functions(struct json *json, const struct profile *profile) {
    json_open(json, "functions", '[');
    ARRAY_EACH (function, profile->functions) {
        json_open(json, NULL, '{');
        json_text(json, "name", function->name ? function->name : "");
        json_count(json, "module", function->module);
        json_text(json, "kind", function_kind_name(function->kind));
        json_count(json, "host", function->host);
        json_number(json, "host_share", function->host_share);
        put_page_spread(json, &function->spread);
        if (function->calls.is_known)
            json_count(json, "calls", whole_calls(&function->calls));
        /* An import may know better than its stacks show. */
        if (profile_is_imported(profile)) {
            json_number(json, "given_total_s", function->cost.total_s);
            json_number(json, "given_error_s",
                        function->cost.total_samples && !has_estimated_totals(profile)
                            ? profile_error_s(profile, function->cost.total_s, function->cost.total_samples)
                            : NAN);
        }
        json_close(json, '}');
    }
    json_close(json, ']');
}

static void put_lines(struct page_writer *writer) {
    struct page_column columns[] = {{"line.function"}, {"line.file"}, {"line.number"}};
    ARRAY_EACH (line, writer->profile->lines) {
        column_add(&columns[0], line->function);
        column_add(&columns[1], page_source_line(writer, line->file, line->number, line->source));
        column_add(&columns[2], line->number);
    }
    columns_finish(columns, COUNT_OF(columns), &writer->columns);
}

static void put_nodes(struct page_writer *writer) {
    struct page_column columns[] = {{"node.back"}, {"node.line"}, {"node.flags"}};
    for (uint32_t id = 0; id < writer->profile->nodes.count; id++) {
        const struct profile_node *node = &writer->profile->nodes.items[id];
        column_add(&columns[0], id - node->parent); /* mostly 1, which packs well */
        column_add(&columns[1], node->line);
        column_add(&columns[2], (node->repeats_function ? NODE_REPEATS_FUNCTION : 0U) |
                                    (node->repeats_line ? NODE_REPEATS_LINE : 0U));
    }
    columns_finish(columns, COUNT_OF(columns), &writer->columns);
}

static void put_gil_holders(struct json *json, const struct profile *profile) {
    json_open(json, "gil_holders", '[');
    ARRAY_EACH (holder, profile->python.gil_holders) {
        json_open(json, NULL, '{');
        json_count(json, "line", holder->line);
        json_count(json, "tid", holder->tid);
        json_number(json, "wait_s", holder->wait_s);
        json_close(json, '}');
    }
    json_close(json, ']');
}

void put_page_code(struct page_writer *writer) {
    put_modules(&writer->json, writer->profile);
    put_functions(&writer->json, writer->profile);
    put_gil_holders(&writer->json, writer->profile);
    put_lines(writer);
    put_nodes(writer);
}
