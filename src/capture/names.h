/* The names and lines of one module's sampled addresses: all that a report needs once the binary is gone.
 * Text is held as ids in `strings`. Function and place ids start at 1. */
#pragma once
#include "base/buffer.h"
#include "base/strings.h"
#include "base/work_kind.h"

#define MAX_INLINE_DEPTH 200

/* Better ones are higher. */
enum names_level {
    NAMES_NONE,
    NAMES_EXPORTS, /* stripped: exported names, and unwind ranges for the rest */
    NAMES_SYMBOLS,
    NAMES_LINES,
};

enum function_flag { FUNCTION_UNNAMED = 1 /* its name is a module and an offset */ };

struct named_function {
    uint32_t name;
    uint32_t file; /* where it is declared, which tells static functions of one name apart */
    uint32_t flags;
};

struct place {
    uint32_t function, file, line;
    uint32_t inlined_at; /* an earlier place, or 0 */
};

struct named_address {
    uint64_t address;
    uint32_t place; /* the innermost */
};

struct source_line {
    uint32_t file, line, text;
};

enum studied_flag {
    STUDIED_UNOPTIMIZED = 1,
    STUDIED_USES_DATA = 2,       /* the culprit reads or writes memory other than its frame */
    STUDIED_LOADS_AND_WORKS = 4, /* in one instruction */
    STUDIED_SANITIZED = 8,       /* this and the next hold for its whole module */
    STUDIED_COUNTS_COVERAGE = 16,
    STUDIED_PACED_BY_SLOW = 32, /* each turn of its short loop waits for the last one's division or root */
    STUDIED_MAY_FAULT = 64,     /* the instruction at the address itself uses data */
};

/* An address at which samples landed. */
struct studied_address {
    uint64_t address, culprit;
    uint64_t loop_start; /* of the culprit's innermost loop, or else its function */
    uint32_t loop_size;
    uint16_t vector_bits;
    uint8_t work, flags;
};

/* The code of a hot function. Each of its instructions is named. */
struct listing {
    uint64_t address;
    size_t size;
    uint8_t *bytes;
};

struct module_names {
    uint32_t module, level;
    uint32_t remedy;  /* how to get better names */
    uint32_t problem; /* what was refused or damaged */
    struct strings strings;
    ARRAY(struct named_function) functions;
    ARRAY(struct place) places;
    ARRAY(struct named_address) addresses; /* ascending */
    ARRAY(struct source_line) source_lines;
    ARRAY(struct studied_address) studied; /* ascending, as are the listings */
    ARRAY(struct listing) listings;
    struct map interned; /* functions and places, while they are being added */
};

void module_names_deinit(struct module_names *names);

uint32_t names_add_function(struct module_names *names, const char *name, const char *file, uint32_t flags);
uint32_t names_add_place(struct module_names *names, struct place place);
/* 0 if the address has no name. */
uint32_t names_place_at(const struct module_names *names, uint64_t address);
/* The innermost function there, or "". */
const char *names_function_at(const struct module_names *names, uint64_t address);

/* NULL if its code could not be read. */
const struct studied_address *names_study_at(const struct module_names *names, uint64_t address);
/* Also drops those that repeat. */
void names_sort_addresses(struct module_names *names);

static inline const char *names_text(const struct module_names *names, uint32_t id) {
    return strings_text(&names->strings, id);
}

void names_encode(const struct module_names *names, struct buffer *body);
/* Checks every id, so that users of the result need not. */
bool names_decode(struct span body, struct module_names *names);
