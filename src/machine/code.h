/* One module's machine code, with each instruction decoded at most once. */
#pragma once
#include "base/arena.h"
#include "base/map.h"
#include "machine/instruction.h"

struct code {
    const struct arch *arch;
    /* The bytes at an address, valid until the next call; empty where there is no code. At least one whole
     * instruction's worth, unless the code ends sooner. */
    struct span (*bytes_at)(void *source, uint64_t address);
    void *source;
    struct map decoded;
    struct arena storage;
};

/* Valid until code_forget. */
const struct instruction *code_instruction(struct code *code, uint64_t address);
/* Whether the instruction that ends at `address` is a call, and for a direct one, of what. */
enum call_kind code_call_before(struct code *code, uint64_t address, uint64_t *target);
bool code_matches(struct code *code, uint64_t address, const char *bytes, size_t size);
/* Frees what has been decoded. The code can be used again. */
void code_forget(struct code *code);

enum answer { ANSWER_UNKNOWN, ANSWER_NO, ANSWER_YES };

/* Whether control can get from `entry` into [start, end) without a call. It is unknown past a computed or
 * imported jump. */
enum answer code_leads_to(struct code *code, uint64_t entry, uint64_t start, uint64_t end);

/* Where the function that begins at `start` ends, padding included, judged from the code alone. */
uint64_t code_function_end(struct code *code, uint64_t start, uint64_t limit);
