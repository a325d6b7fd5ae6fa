/* One walk up one stack, shared by the files of the unwinder. */
#pragma once
#include "unwind/unwinder.h"

struct position {
    const struct code_region *region;
    struct code_site *site; /* NULL unless the region has a module */
    uint64_t meaning;       /* the address that it stands for, if it was an alias; else 0 */
};

struct walk {
    const struct unwind_start *start;
    struct registers registers;
    struct position here;
    bool is_strict;
    unsigned banned_repairs;
};

/* A proposed step to the caller. */
struct step {
    struct caller_state caller;
    struct position there;
    bool is_return;
    unsigned repair;
};

static inline struct rule_input walk_input(const struct walk *walk) {
    return (struct rule_input){walk->start->arch, &walk->registers, walk->start->stack};
}

static inline uint64_t walk_stack_pointer(const struct walk *walk) {
    return walk->registers.value[walk->start->arch->stack_pointer];
}

struct position walk_locate(const struct walk *walk, uint64_t address, bool is_return);
/* Whether `there` can be the caller of the walk's frame. */
enum answer walk_called_from(const struct walk *walk, struct position there);

/* END_UNKNOWN if there is a step; otherwise why there is none. */
enum stack_end walk_find_step(const struct walk *walk, struct step *step);
void walk_take_step(struct walk *walk, const struct step *step);

enum rule_outcome step_by_frame_pointer(const struct walk *walk, struct step *step);
bool step_by_scan(const struct walk *walk, struct step *step);
