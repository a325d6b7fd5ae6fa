#include "base/file.h"
#include "record/procfs.h"
#include "record/shared_memory.h"
#include "record/stages/stage_memory.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

/* The kernel drops the TSC from this list once it has seen it stop, drift or differ between CPUs. */
bool has_steady_ticks(void) {
    AUTO_FREE char *sources =
        read_system_text("/sys/devices/system/clocksource/clocksource0/available_clocksource");
    return WHYSLOW_READS_TICKS_ && sources &&
           (strstr(sources, "tsc ") || strstr(sources, "arch_sys_counter"));
}

void stage_memory_share(struct stage_memory *memory) {
    if (procfs_is_ours())
        memory->shared =
            shared_memory_create("whyslow-stages", WHOLE_STAGE_MEMORY, sizeof *memory->shared, &memory->fd);
    if (memory->shared)
        snprintf(memory->entry, sizeof memory->entry, WHYSLOW_VARIABLE_ "=/proc/%d/fd/%d", getpid(),
                 memory->fd);
}

void stage_memory_close(struct stage_memory *memory) {
    if (memory->shared) {
        WHYSLOW_STORE_(memory->shared->is_dismissed, 1);
        /* A program that runs on keeps its mapping. */
        fallocate(memory->fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, WHYSLOW_SIZE_(0),
                  WHOLE_STAGE_MEMORY);
        munmap(memory->shared, sizeof *memory->shared);
    }
    if (memory->whole)
        munmap(memory->whole, WHOLE_STAGE_MEMORY);
    close_fd(&memory->fd);
    *memory = (struct stage_memory){.fd = -1};
}

struct whyslow_block_ *stage_memory_block(struct stage_memory *memory, uint32_t index) {
    if (index < WHYSLOW_FIRST_BLOCKS_)
        return &memory->shared->blocks[index];
    if (!memory->whole) {
        void *mapped = mmap(NULL, WHOLE_STAGE_MEMORY, PROT_READ | PROT_WRITE, MAP_SHARED, memory->fd, 0);
        memory->whole = mapped == MAP_FAILED ? NULL : mapped;
    }
    return memory->whole ? (struct whyslow_block_ *)((char *)memory->whole + WHYSLOW_SIZE_(index)) : NULL;
}
