#include "record/priority.h"

#include <sched.h>
#include <sys/resource.h>

struct priority priority_raise(bool may_be_urgent) {
    struct priority priority = {getpriority(PRIO_PROCESS, 0),
                                may_be_urgent && sched_getscheduler(0) == SCHED_OTHER};
    setpriority(PRIO_PROCESS, 0, -15);
    return priority;
}

void priority_tend(struct priority *priority, bool is_crowded) {
    if (!priority->may_be_urgent || is_crowded == priority->is_urgent)
        return;
    /* A user who may take it by RLIMIT_RTPRIO may not clear the flag again. */
    int policy = (is_crowded ? SCHED_RR : SCHED_OTHER) | SCHED_RESET_ON_FORK;
    priority->may_be_urgent = !sched_setscheduler(0, policy, &(struct sched_param){is_crowded});
    priority->is_urgent = is_crowded;
}

void priority_restore(struct priority *priority) {
    priority_tend(priority, false);
    setpriority(PRIO_PROCESS, 0, priority->usual_niceness);
}
