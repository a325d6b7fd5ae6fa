#include "report/json/findings.h"

#include "report/json/code.h"

#include <math.h>

enum { MOST_CALLERS = 256 };

static void put_place(struct json *json, const struct profile *profile, uint32_t node, uint32_t number) {
    const struct profile_line *line = &profile->lines.items[profile->nodes.items[node].line];
    json_text(json, "function", profile->functions.items[line->function].name);
    json_text(json, "file", unless_empty(line->file));
    json_number(json, "line", number ? (double)number : NAN);
}

static void put_finding(struct json *json, const struct profile *profile,
                        const struct profile_finding *finding) {
    const struct profile_node *nodes = profile->nodes.items;
    json_open(json, NULL, '{');
    json_text(json, "cause", finding->cause_name);
    json_number(json, "share", finding->share);
    put_place(json, profile, finding->node, finding->line_number);
    json_text(json, "source", unless_empty(finding->source));
    json_text(json, "stage", finding->stage ? profile->stages.items[finding->stage].name : NULL);
    json_open(json, "callers", '[');
    for (uint32_t node = nodes[finding->node].parent, count = 0; node && count < MOST_CALLERS;
         node = nodes[node].parent, count++) {
        json_open(json, NULL, '{');
        put_place(json, profile, node, profile->lines.items[nodes[node].line].number);
        json_close(json, '}');
    }
    json_close(json, ']');
    json_open(json, "evidence", '{');
    for (const struct evidence *evidence = finding->evidence; evidence->name; evidence++)
        json_number(json, evidence->name, evidence->value);
    json_close(json, '}');
    json_text(json, "headline", finding->headline);
    json_text(json, "explanation", finding->explanation);
    json_text(json, "advice", finding->advice);
    json_close(json, '}');
}

void put_findings(struct json *json, const struct profile *profile) {
    json_open(json, "findings", '[');
    ARRAY_EACH (finding, profile->findings)
        put_finding(json, profile, finding);
    json_close(json, ']');
}
