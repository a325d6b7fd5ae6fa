#include "record/replay/live_memory.h"

#include "machine/replay/overlay.h"
#include "record/procfs.h"

#include <unistd.h>

enum { NOT_OPENED = -2, UNREADABLE_BLOCK = MAX_LIVE_BLOCKS + 1 };

enum page_kind { PAGE_ABSENT = 1, PAGE_PRIVATE, PAGE_OF_FILE /* or shared */ };

void live_memory_open(struct live_memory *memory, pid_t pid, pid_t tid, uint64_t since_ns) {
    if (!memory->blocks)
        memory->blocks = allocate_zeroed(MAX_LIVE_BLOCKS, LIVE_BLOCK);
    memory->tid = tid;
    memory->pagemap_fd = memory->mem_fd = NOT_OPENED;
    memory->block_count = 0;
    map_empty(&memory->page_kinds);
    map_empty(&memory->block_positions);
    memory_layout_open(&memory->layout, pid, tid, since_ns);
}

void live_memory_close(struct live_memory *memory) {
    memory_layout_close(&memory->layout);
    if (memory->pagemap_fd >= 0)
        close(memory->pagemap_fd);
    if (memory->mem_fd >= 0)
        close(memory->mem_fd);
}

void live_memory_deinit(struct live_memory *memory) {
    memory_layout_deinit(&memory->layout);
    map_deinit(&memory->page_kinds);
    map_deinit(&memory->block_positions);
    free(memory->blocks);
}

static bool read_entry(const struct live_memory *memory, int *fd, const char *name, uint64_t offset,
                       void *bytes, size_t size) {
    if (*fd == NOT_OPENED)
        *fd = procfs_open(memory->tid, name);
    return *fd >= 0 && pread(*fd, bytes, size, (off_t)offset) == (ssize_t)size;
}

static enum page_kind look_up_page(struct live_memory *memory, uint64_t page) {
    /* Bits of an entry, as in the kernel's pagemap.rst. */
    enum { FILE_OR_SHARED = 61, PRESENT = 63 };
    uint64_t entry;
    if (!read_entry(memory, &memory->pagemap_fd, "pagemap", page * sizeof entry, &entry, sizeof entry) ||
        !(entry >> PRESENT & 1))
        return PAGE_ABSENT;
    return entry >> FILE_OR_SHARED & 1 ? PAGE_OF_FILE : PAGE_PRIVATE;
}

static enum page_kind page_kind_at(struct live_memory *memory, uint64_t address) {
    uint64_t page = address / (uint64_t)getpagesize();
    uint32_t kind = map_id(&memory->page_kinds, page);
    if (!kind) {
        kind = look_up_page(memory, page);
        map_put_id(&memory->page_kinds, page, kind);
    }
    return kind;
}

bool live_memory_is_private(struct live_memory *memory, uint64_t address) {
    return page_kind_at(memory, address) == PAGE_PRIVATE;
}

static bool read_block(struct live_memory *memory, uint64_t address, uint8_t *bytes) {
    enum page_kind kind = page_kind_at(memory, address);
    if (kind == PAGE_ABSENT || !memory_layout_at(&memory->layout, address).may_be_read)
        return false;
    /* process_vm_readv would have a copy-on-write page copied, and would wait for userfaultfd if the page has
     * just been dropped. `mem` does neither, but it would ask a driver for what the kernel cannot read
     * itself. */
    if (kind == PAGE_PRIVATE)
        return read_entry(memory, &memory->mem_fd, "mem", address, bytes, LIVE_BLOCK);
    return process_read(memory->tid, address, bytes, LIVE_BLOCK) == LIVE_BLOCK;
}

static const uint8_t *block_at(struct live_memory *memory, uint64_t address) {
    uint32_t position = map_id(&memory->block_positions, address);
    if (!position) {
        if (memory->block_count == MAX_LIVE_BLOCKS)
            return NULL;
        position = read_block(memory, address, memory->blocks[memory->block_count])
                       ? (uint32_t)++memory->block_count
                       : UNREADABLE_BLOCK;
        map_put_id(&memory->block_positions, address, position);
    }
    return position == UNREADABLE_BLOCK ? NULL : memory->blocks[position - 1];
}

size_t live_memory_read(struct live_memory *memory, uint64_t address, void *bytes, size_t size) {
    size_t done = 0;
    while (done < size) {
        size_t offset = (address + done) % LIVE_BLOCK, part = LESSER(size - done, LIVE_BLOCK - offset);
        const uint8_t *block = block_at(memory, address + done - offset);
        if (!block)
            break;
        memcpy((uint8_t *)bytes + done, block + offset, part);
        done += part;
    }
    return done;
}
