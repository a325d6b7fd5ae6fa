/* One module's machine code. */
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
    struct map answers; /* of code_leads_to, each plus one */
    struct arena storage;
};

/* The address as the functions below take it: that of Thumb code is odd. `is_return` if it may follow a call.
 */
uint64_t code_entry(struct code *code, uint64_t address, bool is_return);
/* The second keeps what is costly to decode. */
struct instruction code_decode(struct code *code, uint64_t address);
struct instruction code_instruction(struct code *code, uint64_t address);
/* Whether the instruction that ends at `address` is a call, and for a direct one, of what. The address is
 * plain. */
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
