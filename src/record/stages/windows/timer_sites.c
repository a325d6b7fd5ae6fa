#include "record/stages/timer_sites.h"

/* Only the agent reports timers, and Windows has none. */
uint32_t timer_site_stack(struct recorder *recorder, pid_t pid, const char *text) {
    (void)recorder, (void)pid, (void)text;
    return 0;
}
