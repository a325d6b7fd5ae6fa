#pragma once
#include "profile/profile.h"
#include "report/json/writer.h"

void put_opencl(struct json *json, const struct profile *profile);
/* Those of the kinds from `first` to `last`. */
void put_operations(struct json *json, const struct profile *profile, const struct profile_devices *devices,
                    const char *key, enum device_operation_kind first, enum device_operation_kind last);
