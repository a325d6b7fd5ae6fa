/* Samples come nearly in order of time within each thread, with the threads mixed. This sorts such items in
 * about linear time. */
#pragma once
#include "base/memory.h"

/* By the uint32_t at `group_offset` in each item, which is a small index, and then by the uint64_t that each
 * starts with. Equal ones keep their order. Frees the items, and returns them sorted. */
void *sort_by_group_and_key(void *items, size_t count, size_t item_size, size_t group_offset);
