/* The report for scripts. docs/json.md lists its fields; once released, none may change its meaning. */
#pragma once
#include "base/buffer.h"
#include "profile/profile.h"
#include "report/json/writer.h"

void json_report(const struct profile *profile, struct buffer *text);

/* Parts that the page has too. */
void put_run(struct json *json, const struct profile *profile);
void put_warnings(struct json *json, const struct profile *profile);
