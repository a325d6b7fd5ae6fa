#include "record/confine.h"

#include "base/file.h"

#include <errno.h>
#include <sched.h>

struct cpu {
    long long speed;
    size_t number;
    bool shares_core; /* with a lower one that the process may use */
};

static long long cpu_fact(size_t number, const char *name, long long otherwise) {
    AUTO_FREE char *path = format_text("/sys/devices/system/cpu/cpu%zu/%s", number, name);
    return read_system_number(path, otherwise);
}

static int compare_cpus(const void *left, const void *right) {
    const struct cpu *one = left, *other = right;
    return one->shares_core != other->shares_core ? ORDER(one->shares_core, other->shares_core)
           : one->speed != other->speed           ? ORDER(other->speed, one->speed)
                                                  : ORDER(one->number, other->number);
}

bool confine_to_cpus(pid_t pid, size_t count, struct error *error) {
    cpu_set_t set;
    if (sched_getaffinity(pid, sizeof set, &set))
        return FAIL(error, "--cpus: the CPUs cannot be listed: %s. Use taskset.", strerror(errno));
    if (count > (size_t)CPU_COUNT(&set))
        return FAIL(error, "--cpus %zu: there are only %d here.", count, CPU_COUNT(&set));
    AUTO_FREE struct cpu *cpus = NEW_ARRAY(struct cpu, CPU_SETSIZE);
    size_t found = 0;
    for (size_t number = 0; number < CPU_SETSIZE; number++) {
        if (!CPU_ISSET(number, &set))
            continue;
        size_t first = (size_t)cpu_fact(number, "topology/thread_siblings_list", (long long)number);
        cpus[found++] = (struct cpu){cpu_fact(number, "cpu_capacity", 0), number,
                                     first < number && CPU_ISSET(first, &set)};
    }
    qsort(cpus, found, sizeof *cpus, compare_cpus);
    CPU_ZERO(&set);
    for (size_t i = 0; i < count; i++)
        CPU_SET(cpus[i].number, &set);
    return !sched_setaffinity(pid, sizeof set, &set) ||
           FAIL(error, "--cpus: the program cannot be confined: %s.", strerror(errno));
}
