#include "record/machine_facts.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/map.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum { SMALLEST_TRIAL = 32 << 20, LARGEST_TRIAL = 256 << 20, ROUNDS = 4, FEWEST_FOR_BANDWIDTH = 50 };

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

static __attribute__((no_sanitize("address", "undefined"))) uint64_t time_streaming(size_t size) {
    typedef uint32_t lanes __attribute__((vector_size(16)));
    lanes *from = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
    size_t count = size / 2 / sizeof *from;
    uint64_t best_ns = NEVER;
    for (int round = 0; from != MAP_FAILED && round < ROUNDS; round++) {
        uint64_t start_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
        for (size_t i = 0; i < count; i++)
            from[count + i] = from[i] + 1;
        __asm__ volatile("" : : "r"(from) : "memory");
        best_ns = LESSER(best_ns, clock_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns + 1);
    }
    return size * SECOND / best_ns;
}

/* In a child, which a limit on memory may kill. */
static uint64_t measure_bandwidth(uint64_t cache_bytes) {
    uint64_t *shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (shared == MAP_FAILED)
        return 0;
    pid_t child = fork();
    if (!child) {
        *shared = time_streaming((size_t)LESSER(GREATER(4 * cache_bytes, SMALLEST_TRIAL), LARGEST_TRIAL));
        _exit(0);
    }
    if (child > 0)
        waitpid(child, NULL, 0);
    uint64_t bytes_per_s = *shared;
    munmap(shared, sizeof *shared);
    return bytes_per_s;
}

/* A home folder may be shared by unlike machines. NULL if there is none of this user's own. */
static char *cache_path(const struct machine_record *machine) {
    AUTO_FREE char *folder = own_cache_folder();
    if (!folder)
        return NULL;
    char host[256] = "";
    gethostname(host, sizeof host - 1);
    return format_text("%s/bandwidth-%016" PRIx64, folder,
                       hash_bytes(hash_bytes(0, host, strlen(host)), machine, sizeof *machine));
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

/* On a small board the trial could have something killed. */
static bool has_memory_to_spare(void) {
    AUTO_FREE char *facts = read_system_text("/proc/meminfo");
    const char *available = facts ? strstr(facts, "MemAvailable:") : NULL;
    return available && strtoull(available + strlen("MemAvailable:"), NULL, 10) << 10 > 2ULL * LARGEST_TRIAL;
}

struct machine_record machine_facts(uint64_t sample_count) {
    bool may_measure = sample_count >= FEWEST_FOR_BANDWIDTH && has_memory_to_spare();
    struct machine_record machine = {.widest_vector_bits = widest_vector_bits(), floating_point()};
    find_caches(&machine);
    AUTO_FREE char *path = may_measure ? cache_path(&machine) : NULL;
    long long known = path ? read_system_number(path, 0) : 0;
    machine.memory_bytes_per_s = known > 0     ? (uint64_t)known
                                 : may_measure ? measure_bandwidth(machine.cache_bytes[2])
                                               : 0;
    AUTO_CLOSE int fd =
        path && known <= 0 && machine.memory_bytes_per_s
            ? open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK, 0600)
            : -1;
    if (fd >= 0)
        dprintf(fd, "%" PRIu64 "\n", machine.memory_bytes_per_s);
    return machine;
}
