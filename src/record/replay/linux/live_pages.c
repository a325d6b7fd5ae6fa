#include "record/replay/live_pages.h"

#include "base/map.h"
#include "record/procfs.h"
#include "record/replay/linux/memory_layout.h"

#include <unistd.h>

enum { NOT_OPENED = -2 };

enum page_kind { PAGE_ABSENT = 1, PAGE_PRIVATE, PAGE_OF_FILE /* or shared */ };

struct live_pages {
    pid_t tid;
    int pagemap_fd, mem_fd;
    struct memory_layout layout;
    struct map page_kinds;
};

struct live_pages *live_pages_create(void) {
    return NEW(struct live_pages);
}

void live_pages_destroy(struct live_pages *pages) {
    memory_layout_deinit(&pages->layout);
    map_deinit(&pages->page_kinds);
    free(pages);
}

void live_pages_open(struct live_pages *pages, pid_t pid, pid_t tid, uint64_t since_ns) {
    pages->tid = tid;
    pages->pagemap_fd = pages->mem_fd = NOT_OPENED;
    map_empty(&pages->page_kinds);
    memory_layout_open(&pages->layout, pid, tid, since_ns);
}

void live_pages_close(struct live_pages *pages) {
    memory_layout_close(&pages->layout);
    if (pages->pagemap_fd >= 0)
        close(pages->pagemap_fd);
    if (pages->mem_fd >= 0)
        close(pages->mem_fd);
}

static bool read_entry(const struct live_pages *pages, int *fd, const char *name, uint64_t offset,
                       void *bytes, size_t size) {
    if (*fd == NOT_OPENED)
        *fd = procfs_open(pages->tid, name);
    return *fd >= 0 && pread(*fd, bytes, size, (off_t)offset) == (ssize_t)size;
}

static enum page_kind look_up_page(struct live_pages *pages, uint64_t page) {
    /* Bits of an entry, as in the kernel's pagemap.rst. */
    enum { FILE_OR_SHARED = 61, PRESENT = 63 };
    uint64_t entry;
    if (!read_entry(pages, &pages->pagemap_fd, "pagemap", page * sizeof entry, &entry, sizeof entry) ||
        !(entry >> PRESENT & 1))
        return PAGE_ABSENT;
    return entry >> FILE_OR_SHARED & 1 ? PAGE_OF_FILE : PAGE_PRIVATE;
}

static enum page_kind page_kind_at(struct live_pages *pages, uint64_t address) {
    uint64_t page = address / (uint64_t)getpagesize();
    uint32_t kind = map_id(&pages->page_kinds, page);
    if (!kind) {
        kind = look_up_page(pages, page);
        map_put_id(&pages->page_kinds, page, kind);
    }
    return kind;
}

bool live_pages_are_private(struct live_pages *pages, uint64_t address) {
    return page_kind_at(pages, address) == PAGE_PRIVATE;
}

bool live_pages_read(struct live_pages *pages, uint64_t address, void *bytes, size_t size) {
    enum page_kind kind = page_kind_at(pages, address);
    if (kind == PAGE_ABSENT || !memory_layout_at(&pages->layout, address).may_be_read)
        return false;
    /* process_vm_readv would have a copy-on-write page copied, and would wait for userfaultfd if the page has
     * just been dropped. `mem` does neither, but it would ask a driver for what the kernel cannot read
     * itself. */
    if (kind == PAGE_PRIVATE)
        return read_entry(pages, &pages->mem_fd, "mem", address, bytes, size);
    return process_read(pages->tid, address, bytes, size) == size;
}

struct memory_area live_pages_area(struct live_pages *pages, uint64_t address) {
    return memory_layout_at(&pages->layout, address);
}
