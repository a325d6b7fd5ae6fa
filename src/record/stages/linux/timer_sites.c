#include "record/stages/timer_sites.h"

#include "record/mappings.h"

uint32_t timer_site_stack(struct recorder *recorder, pid_t pid, const char *text) {
    struct process *process = map_pointer(&recorder->tasks.processes, (uint64_t)pid);
    uint32_t stack = 0;
    uint64_t address;
    for (char *rest = (char *)text; process && (address = strtoull(rest, &rest, 16));) {
        if (!code_region_at(&process->regions, address) || process->has_stale_mappings)
            mappings_refresh(&recorder->tasks, process, DOUBT_UNKNOWN_CODE);
        struct unwound_frame frame = {code_region_at(&process->regions, address), address, .is_return = true};
        stack = intern_call(&recorder->stacks, stack, intern_frame(&recorder->stacks, &frame));
    }
    return stack;
}
