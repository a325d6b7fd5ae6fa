#pragma once
#include "profile/profile.h"
#include "report/json/writer.h"

void put_findings(struct json *json, const struct profile *profile);
