/* Looks ahead along the code of one function, where a replay cannot tell which way it goes. */
#pragma once
#include "machine/replay/emulator.h"

/* Whether control can soon get from `from` to `to`, without passing `barrier`. Calls are stepped over. */
bool path_exists(struct emulator *emulator, uint64_t from, uint64_t to, uint64_t barrier);

/* Where a branch most likely goes: the way that stays in its loop, and then the way to where the thread was
 * sampled. */
uint64_t path_likely_after(struct emulator *emulator, const struct emulated_operation *branch,
                           uint64_t sampled);
