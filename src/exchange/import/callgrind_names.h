/* The names of a callgrind file, and the functions and frames that they make up. */
#pragma once
#include "exchange/import/listed_code.h"

enum name_kind { NAME_OBJECT, NAME_FILE, NAME_FUNCTION, NAME_KIND_COUNT };

/* Ids in the importer's texts. */
struct function_key {
    uint32_t object, file, name;
};

struct callgrind_names {
    struct listed_code code;
    struct map abbreviations[NAME_KIND_COUNT]; /* to an id plus one */
    ARRAY(struct function_key) functions;      /* id 1 is the first */
    struct map function_ids;
    ARRAY(struct parsed_name) parsed; /* by the id of a function's name */
};

/* Takes `name`, `(7) name` or `(7)`. False if the last was never given a name. */
bool callgrind_read_name(struct callgrind_names *names, enum name_kind kind, const char *text, uint32_t *id);
uint32_t callgrind_function(struct callgrind_names *names, struct function_key key);
uint32_t callgrind_frame(struct callgrind_names *names, uint32_t function, uint32_t file, uint64_t line);
/* Valgrind names a function's inner activations apart, so the plain name's costs count nothing twice. This
 * gives the frames of those functions, except for overloads, which are one function here and may call each
 * other. Returns whether any name has a level, as none does with --separate-recs=1. */
bool callgrind_find_outermost_frames(struct callgrind_names *names, struct map *frames);
void callgrind_names_deinit(struct callgrind_names *names);
