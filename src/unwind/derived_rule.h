/* Rules worked out from machine code, for code that has no CFI or wrong CFI. Both give NULL for none. */
#pragma once
#include "machine/code.h"
#include "unwind/rule.h"

const struct frame_rule *derive_rule(struct code *code, uint64_t address, bool is_return,
                                     size_t max_instructions, struct arena *storage);

/* For the stub that a signal handler returns to, which has no CFI in musl or Go. */
const struct frame_rule *derive_signal_rule(struct code *code, uint64_t address, struct arena *storage);
