#include "base/windows/win32.h"
#include "record/machine_facts.h"

struct machine_record describe_processor(void) {
    struct machine_record machine = {.widest_vector_bits = __builtin_cpu_supports("avx512f") ? 512
                                                           : __builtin_cpu_supports("avx2")  ? 256
                                                                                             : 128,
                                     FLOATING_POINT_IN_HARDWARE};
    DWORD size = 0;
    GetLogicalProcessorInformation(NULL, &size);
    AUTO_FREE SYSTEM_LOGICAL_PROCESSOR_INFORMATION *parts = allocate_zeroed(size, 1);
    size_t count = GetLogicalProcessorInformation(parts, &size) ? size / sizeof *parts : 0;
    for (size_t i = 0; i < count; i++) {
        const CACHE_DESCRIPTOR *cache = &parts[i].Cache;
        if (parts[i].Relationship != RelationCache || cache->Type == CacheInstruction || !cache->Level)
            continue;
        uint64_t *bytes = &machine.cache_bytes[LESSER(cache->Level - 1, 2)];
        *bytes = GREATER(*bytes, cache->Size);
    }
    machine.cache_bytes[2] = GREATER(machine.cache_bytes[2], machine.cache_bytes[1]);
    return machine;
}

uint64_t available_memory(void) {
    MEMORYSTATUSEX status = {sizeof status};
    return GlobalMemoryStatusEx(&status) ? status.ullAvailPhys : 0;
}

uint64_t measure_bandwidth(size_t size) {
    void *memory = VirtualAlloc(NULL, size, MEM_RESERVE | MEM_COMMIT, PAGE_READWRITE);
    if (!memory)
        return 0;
    uint64_t bytes_per_s = time_streaming(memset(memory, 1, size), size);
    VirtualFree(memory, 0, MEM_RELEASE);
    return bytes_per_s;
}
