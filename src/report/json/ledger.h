/* The arrays of the JSON report that are about wall time and counts. */
#pragma once
#include "profile/profile.h"
#include "report/json/writer.h"

void put_blocked(struct json *json, const struct profile *profile, const double state_s[STATE_COUNT]);
void put_threads(struct json *json, const struct profile *profile);
void put_waits(struct json *json, const struct profile *profile);
void put_python(struct json *json, const struct profile *profile);
void put_system_calls(struct json *json, const struct profile *profile);
void put_events(struct json *json, const struct profile *profile);
void put_timeline(struct json *json, const struct profile *profile);
