/* The events that -e can name. */
#pragma once
#include "base/error.h"

struct chosen_event {
    const char *name;
    uint32_t type, config;
    bool happens_in_kernel; /* so that only root can count it */
};

/* False, with the names that there are, for an unknown one. */
bool chosen_event_named(const char *name, struct chosen_event *event, struct error *error);
