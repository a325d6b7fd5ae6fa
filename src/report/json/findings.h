#pragma once
#include "profile/profile.h"
#include "report/json/writer.h"

void put_findings(struct json *json, const struct profile *profile);
/* A part that the page has too. */
void put_evidence(struct json *json, const struct profile_finding *finding);
