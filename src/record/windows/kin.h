/* Which processes descend from the program. */
#pragma once
#include "record/windows/program.h"

struct relative {
    DWORD pid;
    DWORD parent; /* 0 if it is known to descend */
};

struct relatives {
    struct relative *items;
    size_t count, capacity;
};

/* Those in its job; or without one, every process, for the caller to pick from. */
void list_relatives(const struct program *program, struct relatives *relatives);
/* How many its job has ever held; 0 if unknown. */
size_t count_all_relatives(const struct program *program);
