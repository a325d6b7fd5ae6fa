/* Reads in a script what becomes of a reading of cv2.getTickCount. Unlike bytecode, that is the same in every
 * version. */
#pragma once
#include "base/memory.h"

enum { MOST_VARIABLES = 4 };

/* A variable is a hash of its name, whose lowest bit says that it is an attribute. Lists end at a 0. */
struct timer_use {
    uint64_t subtracted[MOST_VARIABLES]; /* the earlier readings that are taken from this one */
    uint64_t kept_in[MOST_VARIABLES];
};

struct timer_use find_timer_use(const char *source, uint32_t line);
