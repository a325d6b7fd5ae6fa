/* The instructions of the hot functions. Their costs come from the samples, which name them by id. */
#include "analysis/annotation.h"
#include "profile/python.h"
#include "report/page/parts.h"

#include <inttypes.h>
#include <stdio.h>

enum { MOST_FUNCTIONS = 150, MOST_INSTRUCTIONS = 40000, AROUND = 2 };
#define LEAST_SHARE 0.002

struct lister {
    struct page_writer *writer;
    uint32_t last_id;
    size_t listed;
};

/* An inlined function shares its instructions with its host. */
static uint32_t id_of(struct lister *lister, uint32_t module,
                      const struct annotated_instruction *instruction) {
    struct map *ids = &lister->writer->instructions;
    uint32_t id = map_id(ids, instruction_key(module, instruction->address));
    if (id)
        return id;
    id = ++lister->last_id;
    for (uint32_t byte = 0; byte < instruction->size; byte++)
        map_put_id(ids, instruction_key(module, instruction->address + byte), id);
    return id;
}

/* Of a host's own code, only what is close. */
static bool is_worth_listing(const struct annotated_code *code, size_t index) {
    for (size_t near = index - LESSER(index, AROUND);
         near <= index + AROUND && near < code->instructions.count; near++)
        if (!code->instructions.items[near].is_foreign)
            return true;
    return code->instructions.items[index].is_in_hot_loop;
}

static void put_unless_empty(struct json *json, const char *key, const char *text) {
    if (text && *text)
        json_text(json, key, text);
}

static void put_instruction(struct lister *lister, uint32_t module,
                            const struct annotated_instruction *each) {
    struct json *json = &lister->writer->json;
    char address[24];
    snprintf(address, sizeof address, "%" PRIx64, each->address);
    json_open(json, NULL, '{');
    json_count(json, "id", id_of(lister, module, each));
    json_text(json, "address", address);
    json_text(json, "text", each->assembly);
    json_count(json, "file", page_source_line(lister->writer, each->file, each->line, each->source));
    json_count(json, "line", each->line);
    json_count(json, "depth", each->depth);
    if (each->is_foreign)
        json_bool(json, "is_foreign", true);
    put_unless_empty(json, "loop", each->starts ? each->loop : NULL);
    put_unless_empty(json, "accesses", each->accesses);
    put_unless_empty(json, "inlined", each->inlined);
    json_close(json, '}');
    lister->listed++;
}

static void put_copy(struct lister *lister, uint32_t function, const struct annotated_code *code) {
    struct json *json = &lister->writer->json;
    json_open(json, NULL, '{');
    json_count(json, "function", function);
    json_text(json, "host", code->host);
    json_open(json, "instructions", '[');
    for (size_t i = 0; i < code->instructions.count; i++) {
        if (is_worth_listing(code, i))
            put_instruction(lister, code->module, &code->instructions.items[i]);
        else if (i && is_worth_listing(code, i - 1))
            json_null(json, NULL); /* a gap */
    }
    json_close(json, ']');
    json_close(json, '}');
}

static struct ranking choose_functions(const struct profile *profile) {
    struct ranking chosen = {0};
    for (uint32_t id = 1; id < profile->functions.count; id++) {
        const struct profile_function *function = &profile->functions.items[id];
        bool is_found = false;
        ARRAY_EACH (finding, profile->findings)
            is_found |= node_function(profile, finding->node) == id;
        if (function->kind <= FUNCTION_KIND_STRIPPED && !is_python_function(profile, id) &&
            (is_found || profile_share(profile, function->cost.total_s) >= LEAST_SHARE))
            ARRAY_PUSH(chosen, (struct ranked){id, is_found ? INFINITY : function->cost.self_s,
                                               function->cost.total_s});
    }
    ranking_sort(&chosen);
    chosen.count = LESSER(chosen.count, MOST_FUNCTIONS);
    return chosen;
}

static void put_copies(struct page_writer *writer) {
    struct lister lister = {writer};
    AUTO_RANKING chosen = choose_functions(writer->profile);
    AUTO_CODE_EVIDENCE evidence;
    code_evidence_init(writer->capture, writer->profile, &evidence);
    for (size_t i = 0; i < chosen.count && lister.listed < MOST_INSTRUCTIONS; i++) {
        struct annotation annotation;
        annotation_init(&evidence, chosen.items[i].id, &annotation);
        ARRAY_EACH (code, annotation.copies)
            put_copy(&lister, annotation.function, code);
        ARRAY_EACH (line, annotation.lines)
            page_source_line(writer, line->file, line->number, line->source);
        annotation_deinit(&annotation);
    }
}

void put_page_assembly(struct page_writer *writer) {
    json_open(&writer->json, "assembly", '[');
    if (!writer->request->omits_source)
        put_copies(writer);
    json_close(&writer->json, ']');
}
