/* The JSON of compare and sweep. docs/comparing.md lists the fields. */
#pragma once
#include "compare/comparison.h"
#include "compare/sweep.h"
#include "report/json/writer.h"

void json_comparison(const struct comparison *comparison, struct gate gate, struct buffer *text);
void json_sweep(const struct sweep *sweep, struct buffer *text);

/* Parts that the page has too. */
void put_remarks(struct json *json, const char *key, const struct remarks *remarks);
void put_swept_time(struct json *json, const struct swept_time *time);
