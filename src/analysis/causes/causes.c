#include "analysis/causes/causes.h"

const struct cause_kind cause_kinds[CAUSE_COUNT] = {
    [CAUSE_NONE] = {"", 0, ACTIVITY_UNKNOWN},
    [CAUSE_STRIDED_ACCESS] = {"strided-access", 0.85, ACTIVITY_MEMORY, false, describe_strided_access},
    [CAUSE_IRREGULAR_ACCESS] = {"irregular-access", 0.7, ACTIVITY_MEMORY, true, describe_irregular_access},
    [CAUSE_MEMORY_BANDWIDTH] = {"memory-bandwidth", 0.6, ACTIVITY_MEMORY, true, describe_memory_bandwidth},
    [CAUSE_FALSE_SHARING] = {"false-sharing", 0.8, ACTIVITY_MEMORY, false, describe_false_sharing},
    [CAUSE_COPYING] = {"copying", 0.8, ACTIVITY_COPYING, true, describe_copying},
    [CAUSE_ALLOCATION] = {"allocation", 0.8, ACTIVITY_COPYING, true, describe_allocation},
    [CAUSE_PAGE_FAULTS] = {"page-faults", 0.6, ACTIVITY_KERNEL, true, describe_page_faults},
    [CAUSE_SWAPPING] = {"swapping", 0.95, ACTIVITY_KERNEL, true, describe_swapping},
    [CAUSE_LOCK_CONTENTION] = {"lock-contention", 0.8, ACTIVITY_SYNCHRONIZATION, true,
                               describe_lock_contention},
    [CAUSE_SPIN_WAIT] = {"spin-wait", 0.8, ACTIVITY_SYNCHRONIZATION, true, describe_spin_wait},
    [CAUSE_LOAD_IMBALANCE] = {"load-imbalance", 0.5, ACTIVITY_SYNCHRONIZATION, false,
                              describe_load_imbalance},
    [CAUSE_OVERSUBSCRIPTION] = {"oversubscription", 0.15, ACTIVITY_WAITS, true, describe_oversubscription},
    [CAUSE_IO_WAIT] = {"io-wait", 0.7, ACTIVITY_KERNEL, true, describe_io_wait},
    [CAUSE_SLEEP] = {"sleep", 0.9, ACTIVITY_KERNEL, true, describe_sleep},
    [CAUSE_SYSTEM_CALLS] = {"system-calls", 0.7, ACTIVITY_KERNEL, true, describe_system_calls},
    [CAUSE_UNOPTIMIZED_BUILD] = {"unoptimized-build", 0.75, ACTIVITY_SCALAR, true,
                                 describe_unoptimized_build},
    [CAUSE_INSTRUMENTATION] = {"instrumentation", 0.75, ACTIVITY_SCALAR, true, describe_instrumentation},
    [CAUSE_SOFT_FLOAT] = {"soft-float", 0.9, ACTIVITY_SCALAR, true, describe_soft_float},
    [CAUSE_SLOW_ARITHMETIC] = {"slow-arithmetic", 0.6, ACTIVITY_SCALAR, true, describe_slow_arithmetic},
    [CAUSE_INTERPRETER] = {"interpreter", 0.95, ACTIVITY_INTERPRETER, true, describe_interpreter},
    [CAUSE_WARM_UP] = {"warm-up", 0.9, ACTIVITY_UNKNOWN, false, describe_warm_up},
    [CAUSE_KERNEL_COMPILE] = {"kernel-compile", 0.9, ACTIVITY_DEVICE},
    [CAUSE_DEVICE_TRANSFER] = {"device-transfer", 0.7, ACTIVITY_DEVICE},
    [CAUSE_DEVICE_WAIT] = {"device-wait", 0.4, ACTIVITY_DEVICE},
    [CAUSE_SCALAR_COMPUTE] = {"scalar-compute", 0.25, ACTIVITY_SCALAR, true, describe_scalar_compute},
    [CAUSE_VECTOR_COMPUTE] = {"vector-compute", 0.2, ACTIVITY_VECTOR, true, describe_vector_compute},
};

void add_evidence(struct wording *wording, const char *name, double value) {
    struct evidence *slot = wording->finding->evidence;
    while (slot->name)
        slot++;
    if (slot < wording->finding->evidence + MOST_EVIDENCE)
        *slot = (struct evidence){name, value};
}
