#include "record/machine_facts.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/host.h"
#include "base/map.h"

#include <fcntl.h>
#include <inttypes.h>

enum { SMALLEST_TRIAL = 32 << 20, LARGEST_TRIAL = 256 << 20, ROUNDS = 4, FEWEST_FOR_BANDWIDTH = 50 };

__attribute__((no_sanitize("address", "undefined"))) uint64_t time_streaming(void *memory, size_t size) {
    typedef uint32_t lanes __attribute__((vector_size(16)));
    lanes *from = memory;
    size_t count = size / 2 / sizeof *from;
    uint64_t best_ns = NEVER;
    for (int round = 0; round < ROUNDS; round++) {
        uint64_t start_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
        for (size_t i = 0; i < count; i++)
            from[count + i] = from[i] + 1;
        __asm__ volatile("" : : "r"(from) : "memory");
        best_ns = LESSER(best_ns, clock_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns + 1);
    }
    return size * SECOND / best_ns;
}

/* A home folder may be shared by unlike machines. NULL if there is none of this user's own. */
static char *cache_path(const struct machine_record *machine) {
    AUTO_FREE char *folder = own_cache_folder();
    if (!folder)
        return NULL;
    struct host_name host = host_name();
    return format_text("%s/bandwidth-%016" PRIx64, folder,
                       hash_bytes(hash_text(host.text), machine, sizeof *machine));
}

struct machine_record machine_facts(uint64_t sample_count) {
    /* On a small board the trial could have something killed. */
    bool may_measure = sample_count >= FEWEST_FOR_BANDWIDTH && available_memory() > 2ULL * LARGEST_TRIAL;
    struct machine_record machine = describe_processor();
    size_t trial_size = (size_t)LESSER(GREATER(4 * machine.cache_bytes[2], SMALLEST_TRIAL), LARGEST_TRIAL);
    AUTO_FREE char *path = may_measure ? cache_path(&machine) : NULL;
    long long known = path ? read_system_number(path, 0) : 0;
    machine.memory_bytes_per_s = known > 0     ? (uint64_t)known
                                 : may_measure ? measure_bandwidth(trial_size)
                                               : 0;
    AUTO_CLOSE int fd =
        path && known <= 0 && machine.memory_bytes_per_s
            ? open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK, 0600)
            : -1;
    AUTO_BUFFER text = {0};
    buffer_format(&text, "%" PRIu64 "\n", machine.memory_bytes_per_s);
    if (fd >= 0)
        write_all(fd, buffer_span(&text));
    return machine;
}
