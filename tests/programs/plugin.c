/* A library whose hidden function lies just after an exported one, which invites a wrong name. */
#include "work.h"

#ifndef HIDDEN
#define HIDDEN hidden_kernel
#endif
#define TIMED_BY_MACRO(function) TIMED(function)

void plugin_decoy(void);
void plugin_run(void);

void plugin_decoy(void) {
    puts("never called");
}

APART static void HIDDEN(void) {
    WORK(0.2);
}

void plugin_run(void) {
    TIMED_BY_MACRO(HIDDEN);
}
