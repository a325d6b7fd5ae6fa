/* What code does, as far as reading it tells. The numbers are stored in captures. */
#pragma once

enum work_kind {
    WORK_UNKNOWN,
    WORK_SCALAR,
    WORK_VECTOR,
    WORK_COPY,
    WORK_FILL,
    WORK_SLOW,
    WORK_SPIN,
    WORK_ATOMIC,
    WORK_KIND_COUNT
};
