/* What Task Manager would show, four times a second. */
#pragma once
#include "record/windows/family.h"

struct gauges {
    ARRAY(uint64_t) busy_ns; /* by CPU */
    uint64_t due_ns;
};

/* While the recording is paused, it only notes where the counts stand. */
void gauges_read(struct gauges *gauges, struct family *family);
