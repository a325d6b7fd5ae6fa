/* Counts the calls of code built with -pg or -finstrument-functions; see channel/call_counts.h.
 *
 * The hooks find an arc in their thread's index and add one to it, in assembly, and then go on to the hook
 * that they hide. Only an arc's first call reaches C. That may be inside any function of the program, even
 * its malloc or a signal handler, so it takes no lock, and goes to the kernel directly. */
#pragma once
#include "agent/agent.h"
#include "channel/call_counts.h"

enum { INDEX_BITS = 15, ARC_HASH_FACTOR = 0x61c88647 };

/* A forked child finds it zeroed, and so starts arcs of its own. */
struct arc_index {
    int64_t generation;
    struct call_counts *shared;
    uint32_t chains[1 << INDEX_BITS]; /* offsets in `shared` */
    pid_t pid, tid;
    uint32_t page;            /* the latest, as a number from 1 */
    uint32_t calls_until_try; /* after it found no page free */
};

struct counting {
    /* 0 before the start, and negative if nothing is counted. It grows whenever addresses may have changed
     * their meaning. */
    int64_t generation;
    void *next_mcount, *next_fentry, *next_enter;
};

extern __attribute__((visibility("hidden"))) struct counting counting;
extern __attribute__((visibility("hidden"))) PER_THREAD struct arc_index *counting_index;

static inline uint32_t arc_chain(const uint64_t addresses[ARC_POINTS]) {
    return (uint32_t)(addresses[ARC_SITE] * 8 + addresses[ARC_HOOK]) * ARC_HASH_FACTOR >> (32 - INDEX_BITS);
}

/* For the hooks, which have saved every register. */
void counting_add_arc(const uint64_t addresses[ARC_POINTS]);
void counting_after_dlclose(void);
/* Gives up its memory. The process has one thread. */
void counting_stop(void);

/* Fills in the file and the offset of one of the arc's addresses. */
void counting_locate(struct call_counts *shared, struct shared_arc *arc, enum arc_point point);
void counting_forget_mappings(void);

/* Gives minus the error if it fails, and leaves errno alone. */
long counting_system_call(long number, long first, long second, long third, long fourth, long fifth);
/* Private and zeroed if `fd` is -1, and else shared. NULL if it fails. */
void *counting_map(size_t size, long fd);
void counting_unmap(void *memory, size_t size);
