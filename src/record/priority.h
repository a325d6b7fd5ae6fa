/* Keeps the recorder from being crowded out by the program, as far as it has the right: in practice, as root.
 *
 * Among hundreds of busy threads, even a high priority can mean a wait of seconds. Then it takes a real-time
 * one, for as long as the crowd lasts. Its work is only what the program gives it, so it cannot take over. */
#pragma once
#include <stdbool.h>

struct priority {
    int usual_niceness;
    bool may_be_urgent, is_urgent;
};

struct priority priority_raise(bool may_be_urgent);
void priority_tend(struct priority *priority, bool is_crowded);
void priority_restore(struct priority *priority);
