/* What the code after a call of cv::getTickCount does with readings of that clock.
 *
 * Nothing in a call says whether it starts a timer or stops one, or which. What does is the subtraction that
 * follows. So the code after each call site is followed once, along every branch and with symbols in place of
 * values, to find where the operands of its subtractions are as the call returns. At each call those places
 * are read, and an earlier reading is known by its value. */
#pragma once
#include "agent/loaded.h"
#include "agent/opencv/step.h"

enum { MOST_CALLERS = 4, MOST_USES = 16, MOST_PLACES = 48 };

/* The first places are fixed, and one for each general register follows. */
enum {
    PLACE_UNKNOWN,
    PLACE_NEW_READING,
    PLACE_ZERO,
    PLACE_THREAD, /* the base of thread-local variables */

    PLACE_REGISTERS,
    FIXED_PLACES = PLACE_REGISTERS + GENERAL_REGISTERS
};

/* base + index * scale + offset, or the word at that address. Both are earlier places. */
struct place {
    int64_t offset;
    uint8_t base, index, scale;
    bool is_load;
    bool is_readable; /* the program is certain to read it next */
};

enum use_kind {
    USE_DIFFERENCE, /* end - start */
    USE_DEBIT,      /* start - the new reading, as in `total -= getTickCount()` */
    USE_CREDIT,     /* start + the new reading, where `start` may hold a debit */
};

struct use {
    uint8_t kind, start, end;
    uint8_t added;  /* to the end first. Were that a reading too, the pairs could not be told */
    uint8_t branch; /* 0 if none leads here; else it differs between branches */
    bool is_double;
};

struct uses {
    struct place places[MOST_PLACES]; /* from FIXED_PLACES on */
    struct use list[MOST_USES];
    uint8_t place_count, count;
    bool ends_a_timer;   /* something is subtracted from the new reading */
    uint8_t next_caller; /* where its return address is, if the code returns without a subtraction */
    uint8_t wrappers;    /* how many of the innermost functions only return the reading */
};

struct caller {
    uintptr_t return_address;
    struct loaded_code code;
};

/* The callers are innermost first. Finds none if memory is short. */
void uses_find(const struct caller *callers, size_t caller_count, struct uses *uses);

struct moment_of_return {
    const uint64_t *registers;
    uint64_t reading;
};

/* False if it is unknown, or in memory that cannot be read. */
bool place_value(const struct uses *uses, uint8_t place, const struct moment_of_return *moment,
                 uint64_t *value);
