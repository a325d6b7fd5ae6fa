/* The report for scripts. docs/json.md lists its fields; once released, none may change its meaning. */
#pragma once
#include "base/buffer.h"
#include "profile/profile.h"

void json_report(const struct profile *profile, struct buffer *text);
