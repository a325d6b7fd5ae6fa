#include "report/json/findings.h"

#include "report/json/code.h"

void put_evidence(struct json *json, const struct profile_finding *finding) {
    json_open(json, "evidence", '{');
    for (const struct evidence *evidence = finding->evidence; evidence->name; evidence++)
        json_number(json, evidence->name, evidence->value);
    json_close(json, '}');
}

static void put_finding(struct json *json, const struct profile *profile,
                        const struct profile_finding *finding) {
    const struct profile_line *line = &profile->lines.items[profile->nodes.items[finding->node].line];
    json_open(json, NULL, '{');
    json_text(json, "cause", finding->cause_name);
    json_number(json, "share", finding->share);
    json_text(json, "function", profile->functions.items[line->function].name);
    put_file_and_line(json, line->file, finding->line_number);
    json_text(json, "source", unless_empty(finding->source));
    json_text(json, "stage", finding->stage ? profile->stages.items[finding->stage].name : NULL);
    put_callers(json, profile, finding->node);
    put_evidence(json, finding);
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
