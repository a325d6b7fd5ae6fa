/* Samples come nearly in order of time within each thread. This sorts such items in about linear time. */
#pragma once
#include "base/memory.h"

/* By the uint64_t that each starts with. Equal ones keep their order. */
void sort_by_key(void *items, size_t count, size_t item_size);
