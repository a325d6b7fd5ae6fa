#include "base/file.h"
#include "record/machine_facts.h"
#include "record/procfs.h"

#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum { HAS_VFP = 1 << 6, HAS_NEON = 1 << 12 }; /* in AT_HWCAP */

static void find_caches(struct machine_record *machine) {
    for (int index = 0; index < 8; index++) {
        static const char folder[] = "/sys/devices/system/cpu/cpu0/cache/index";
        AUTO_FREE char *type = read_system_text("%s%d/type", folder, index),
                       *level = read_system_text("%s%d/level", folder, index),
                       *size = read_system_text("%s%d/size", folder, index);
        if (type && level && size && *type != 'I' && *level >= '1')
            machine->cache_bytes[LESSER(*level - '1', 2)] = strtoull(size, NULL, 10) << 10;
    }
#ifdef _SC_LEVEL1_DCACHE_SIZE
    const long told[] = {sysconf(_SC_LEVEL1_DCACHE_SIZE), sysconf(_SC_LEVEL2_CACHE_SIZE),
                         sysconf(_SC_LEVEL3_CACHE_SIZE)};
    for (size_t i = 0; i < COUNT_OF(told); i++)
        machine->cache_bytes[i] =
            machine->cache_bytes[i] ? machine->cache_bytes[i] : (uint64_t)GREATER(told[i], 0);
#endif
    machine->cache_bytes[2] = GREATER(machine->cache_bytes[2], machine->cache_bytes[1]);
}

static uint64_t widest_vector_bits(void) {
#if defined(__x86_64__) || defined(__i386__)
    return __builtin_cpu_supports("avx512f") ? 512 : __builtin_cpu_supports("avx2") ? 256 : 128;
#elif defined(__aarch64__)
    return 128;
#else
    return getauxval(AT_HWCAP) & HAS_NEON ? 128 : 0;
#endif
}

/* Only 32-bit ARM can be without. */
static enum floating_point floating_point(void) {
#ifdef __arm__
    return getauxval(AT_HWCAP) & HAS_VFP ? FLOATING_POINT_IN_HARDWARE : FLOATING_POINT_ABSENT;
#else
    return FLOATING_POINT_IN_HARDWARE;
#endif
}

struct machine_record describe_processor(void) {
    struct machine_record machine = {.widest_vector_bits = widest_vector_bits(), floating_point()};
    find_caches(&machine);
    return machine;
}

uint64_t available_memory(void) {
    AUTO_FREE char *facts = read_system_text("/proc/meminfo");
    return procfs_field(facts, "MemAvailable:") << 10;
}

/* In a child, which a limit on memory may kill. */
uint64_t measure_bandwidth(size_t size) {
    uint64_t *shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (shared == MAP_FAILED)
        return 0;
    pid_t child = fork();
    if (!child) {
        void *memory =
            mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
        *shared = memory == MAP_FAILED ? 0 : time_streaming(memory, size);
        _exit(0);
    }
    if (child > 0)
        waitpid(child, NULL, 0);
    uint64_t bytes_per_s = *shared;
    munmap(shared, sizeof *shared);
    return bytes_per_s;
}
