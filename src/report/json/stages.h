#pragma once
#include "profile/profile.h"
#include "report/json/writer.h"

void put_stages(struct json *json, const struct profile *profile);
void put_frames(struct json *json, const struct profile *profile);
