/* Interprets a thread's integer instructions, one at a time, without running or changing it. Whatever else it
 * meets gives unknown results, but still tells which memory it touches. It does no I/O.
 *
 * Nothing here depends on the processor. Each has an instruction_set, in files of its own. */
#pragma once
#include "base/arena.h"
#include "capture/replays.h"
#include "machine/instruction.h"
#include "machine/replay/overlay.h"

/* The general registers have their DWARF numbers. Above them are the rest, of which only sources are kept. */
enum { EMULATED_REGISTERS = 64 };

/* base + index * scale + offset */
struct address_form {
    uint64_t offset;
    uint8_t base, index; /* or NO_REGISTER */
    uint8_t scale, size;
    bool is_hidden; /* it depends on more than that, as with thread-local storage */
};

/* One instruction's use of one place in memory. */
struct touch {
    struct value address;
    const struct address_form *form;
    uint64_t count; /* of elements that follow each other */
    uint16_t size;  /* of each */
    uint8_t flags;  /* enum access_flag */
    uint8_t operand;
    bool is_stack_slot;
};

/* Each processor's decoded instruction begins with this. */
struct emulated_operation {
    uint64_t address;
    uint64_t target;  /* of a branch, a direct jump or a direct call; else 0 */
    uint64_t written; /* a bit for each register */
    uint8_t size, flow;
    bool is_pause;  /* a hint that the thread is spinning */
    bool is_opaque; /* it is not interpreted */
    uint8_t bytes[MAX_INSTRUCTION_SIZE];
    uint64_t checked_in; /* the run in which the code last had those bytes */
};

enum outcome {
    OUTCOME_DONE,
    OUTCOME_GUESSED,   /* where it went rests on a guessed value */
    OUTCOME_UNDECIDED, /* a branch on something unknown: the caller sets program_counter */
    OUTCOME_ENDED,     /* it cannot be followed any further */
};

struct emulator;

struct instruction_set {
    size_t operation_size;
    uint8_t pause_size;
    /* Into zeroes, but for the address. What cannot be decoded has FLOW_STOP. */
    void (*decode)(const struct arch *arch, struct span bytes, struct emulated_operation *operation);
    /* The program counter is already past the instruction. */
    enum outcome (*execute)(struct emulator *emulator, const struct emulated_operation *operation);
};

extern const struct instruction_set x86_instruction_set, aarch64_instruction_set;

/* Bits as the processor has them. Unknown ones are zero, which serves as the guess. */
struct condition_flags {
    uint32_t bits, unknown, guessed;
    uint64_t sources;
};

/* All zeroes is ready for emulator_start. */
struct emulator {
    const struct arch *arch;
    const struct instruction_set *instructions;
    uint64_t program_counter;
    struct value registers[EMULATED_REGISTERS];
    struct condition_flags flags;
    struct overlay memory;
    /* Returns the sources to add to what is read. */
    uint64_t (*on_touch)(void *context, const struct touch *touch);
    void *context;
    uint64_t run;
    struct map decoded;
    struct arena storage;
};

/* False if there is no interpreter for that processor. The flags start out unknown. */
bool emulator_start(struct emulator *emulator, const struct arch *arch, const struct registers *registers,
                    const struct program_memory *memory);
void emulator_deinit(struct emulator *emulator);

/* Valid until the next start. */
const struct emulated_operation *emulator_operation(struct emulator *emulator, uint64_t address);
enum outcome emulator_execute(struct emulator *emulator, const struct emulated_operation *operation);

struct value address_from(const struct address_form *form, const struct value *registers);
