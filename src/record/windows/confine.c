#include "record/windows/confine.h"

enum { MOST_CPUS = 64, SPEEDS = 256 };

/* The lower the better: the first CPU of each core, fastest first, and then the second of each. */
static void rank_cpus(DWORD_PTR allowed, unsigned ranks[MOST_CPUS]) {
    GROUP_AFFINITY own = {0};
    DWORD size = 0;
    GetThreadGroupAffinity(GetCurrentThread(), &own);
    GetLogicalProcessorInformationEx(RelationProcessorCore, NULL, &size);
    AUTO_FREE uint8_t *cores = allocate_zeroed(size, 1);
    if (!GetLogicalProcessorInformationEx(RelationProcessorCore, (void *)cores, &size))
        return;
    for (const SYSTEM_LOGICAL_PROCESSOR_INFORMATION_EX *core = (void *)cores;
         (const uint8_t *)core < cores + size && core->Size;
         core = (const void *)((const uint8_t *)core + core->Size)) {
        const GROUP_AFFINITY *cpus = core->Processor.GroupMask;
        uint8_t speed =
            ((const uint8_t *)&core->Processor)[1]; /* EfficiencyClass, which MinGW has no name for */
        unsigned siblings = 0;
        for (DWORD_PTR left = cpus->Group == own.Group ? cpus->Mask & allowed : 0; left; left &= left - 1)
            ranks[__builtin_ctzll(left)] = ++siblings * SPEEDS - speed;
    }
}

bool confine_to_cpus(HANDLE process, size_t count, struct error *error) {
    DWORD_PTR left = 0, all, chosen = 0;
    GetProcessAffinityMask(process, &left, &all);
    if (count > (size_t)__builtin_popcountll(left))
        return FAIL(error, "--cpus %zu is more than the %d that there are to use.", count,
                    __builtin_popcountll(left));
    unsigned ranks[MOST_CPUS] = {0};
    rank_cpus(left, ranks);
    while (count--) {
        int best = __builtin_ctzll(left);
        for (int cpu = best; cpu < MOST_CPUS; cpu++)
            best = left >> cpu & 1 && ranks[cpu] < ranks[best] ? cpu : best;
        chosen |= (DWORD_PTR)1 << best;
        left &= ~chosen;
    }
    if (left) /* we keep out of its way */
        SetThreadAffinityMask(GetCurrentThread(), left);
    return SetProcessAffinityMask(process, chosen) ||
           FAIL(error, "cannot confine the program to those CPUs (%s). Leave --cpus out.",
                failure_text(GetLastError()).text);
}
