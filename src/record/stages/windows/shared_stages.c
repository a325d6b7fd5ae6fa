/* The memory is a named mapping. It is only reserved, and each side commits a block when it first needs it.
 */
#include "base/clock.h"
#include "base/windows/win32.h"
#include "record/stages/stage_memory.h"

#include <cpuid.h>

static HANDLE mapping; /* its name lasts as long as this is open */

bool has_steady_ticks(void) {
    enum { POWER_LEAF = 7, IS_INVARIANT = 1 << 8 };
    unsigned unused, features = 0;
    return __get_cpuid(0x80000000U + POWER_LEAF, &unused, &unused, &unused, &features) &&
           features & IS_INVARIANT;
}

void stage_memory_share(struct stage_memory *memory) {
    AUTO_FREE char *name =
        format_text("Local\\whyslow-%lx-%llx", GetCurrentProcessId(), (unsigned long long)now_ns());
    mapping = CreateFileMappingA(INVALID_HANDLE_VALUE, NULL, PAGE_READWRITE | SEC_RESERVE,
                                 (DWORD)(WHOLE_STAGE_MEMORY >> 32), (DWORD)WHOLE_STAGE_MEMORY, name);
    memory->whole = mapping ? MapViewOfFile(mapping, FILE_MAP_WRITE, 0, 0, WHOLE_STAGE_MEMORY) : NULL;
    memory->shared =
        memory->whole ? VirtualAlloc(memory->whole, WHYSLOW_SIZE_(0), MEM_COMMIT, PAGE_READWRITE) : NULL;
    if (memory->shared)
        snprintf(memory->entry, sizeof memory->entry, WHYSLOW_VARIABLE_ "=%s", name);
}

void stage_memory_close(struct stage_memory *memory) {
    if (memory->shared)
        WHYSLOW_STORE_(memory->shared->is_dismissed, 1);
    if (memory->whole)
        UnmapViewOfFile(memory->whole);
    close_handle(&mapping);
    *memory = (struct stage_memory){.fd = -1};
}

struct whyslow_block_ *stage_memory_block(struct stage_memory *memory, uint32_t index) {
    struct whyslow_block_ *block = (void *)((char *)memory->whole + WHYSLOW_SIZE_(index));
    return VirtualAlloc(block, sizeof *block, MEM_COMMIT, PAGE_READWRITE) ? block : NULL;
}
