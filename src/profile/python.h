/* Python in a profile: which frames are folded away, what the others are called, and who held the GIL. */
#pragma once
#include "profile/stacks.h"

#define PYTHON_INTERPRETER_NAME "[Python interpreter]" /* where it runs no frame, as it starts and ends */
#define PYTHON_IMPORT_NAME "[import]"
#define WORKER_NAME "[worker thread]"

enum python_part {
    PART_OF_NO_PYTHON,
    PART_INTERPRETER, /* one of its own native frames */
    PART_SCRIPT,
    PART_IMPORTER,
    PART_MARK,    /* of the whyslow module */
    PART_WRAPPER, /* its decorator's */
};

enum python_part python_part_of(const struct capture_module *module, const struct frame *frame);

/* As a stage: "numpy.sort" for a function in Python, and "numpy" for one with no name. NULL if it is of no
 * Python library; else for the caller to free. */
char *python_stage_name(const struct profile *profile, uint32_t id);
/* Whether it only passes a script's call on to that function. */
bool is_binding_of(const struct profile *profile, uint32_t binding, uint32_t function);

/* The stack up to its innermost Python frame, or 0. */
uint32_t python_part_of_stack(const struct capture *capture, uint32_t stack);

struct gil_table {
    struct map positions;
};

void add_gil_wait(struct gil_table *table, struct stack_builder *builder, const struct sample *sample,
                  double seconds);
/* Also frees the table. */
void describe_python(struct gil_table *table, const struct capture *capture, const uint64_t *losses,
                     struct profile *profile);

static inline bool is_python_function(const struct profile *profile, uint32_t function) {
    return profile->modules.items[profile->functions.items[function].module].is_python;
}
