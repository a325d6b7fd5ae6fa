/* What only a merged capture has. Both write nothing for any other. */
#pragma once
#include "profile/profile.h"
#include "report/json/writer.h"

void put_spread(struct json *json, const char *key, const struct profile *profile,
                const struct spread *spread);
void put_ranks(struct json *json, const struct profile *profile);
