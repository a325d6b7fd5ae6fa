#include "record/replay/live_pages.h"

#include "base/windows/win32.h"

#include <psapi.h>

struct live_pages {
    HANDLE process;
    ARRAY(struct memory_area) areas; /* that have been asked about */
};

struct live_pages *live_pages_create(void) {
    return NEW(struct live_pages);
}

void live_pages_destroy(struct live_pages *pages) {
    ARRAY_FREE(pages->areas);
    free(pages);
}

void live_pages_open(struct live_pages *pages, pid_t pid, pid_t tid, uint64_t since_ns) {
    (void)tid, (void)since_ns;
    pages->process = OpenProcess(PROCESS_QUERY_INFORMATION | PROCESS_VM_READ, FALSE, (DWORD)pid);
    pages->areas.count = 0;
}

void live_pages_close(struct live_pages *pages) {
    close_handle(&pages->process);
}

struct memory_area live_pages_area(struct live_pages *pages, uint64_t address) {
    enum {
        WRITABLE = PAGE_READWRITE | PAGE_WRITECOPY | PAGE_EXECUTE_READWRITE | PAGE_EXECUTE_WRITECOPY,
        READABLE = WRITABLE | PAGE_READONLY | PAGE_EXECUTE_READ,
        /* Reading a guard page disarms it, and the other two are for devices. */
        TOUCHY = PAGE_GUARD | PAGE_NOCACHE | PAGE_WRITECOMBINE,
    };
    ARRAY_EACH (area, pages->areas)
        if (area->start <= address && address < area->end)
            return *area;
    MEMORY_BASIC_INFORMATION region;
    if (!VirtualQueryEx(pages->process, (void *)address, &region, sizeof region))
        return (struct memory_area){0};
    bool is_mapped = region.State == MEM_COMMIT;
    struct memory_area area = {(uintptr_t)region.BaseAddress,
                               (uintptr_t)region.BaseAddress + region.RegionSize, is_mapped,
                               is_mapped && region.Protect & READABLE && !(region.Protect & TOUCHY),
                               is_mapped && region.Protect & WRITABLE};
    ARRAY_PUSH(pages->areas, area);
    return area;
}

/* Wine answers only for the process that asks. */
static bool look_up_page(const struct live_pages *pages, uint64_t address, PSAPI_WORKING_SET_EX_BLOCK *page) {
    PSAPI_WORKING_SET_EX_INFORMATION query = {(void *)address};
    bool is_known = QueryWorkingSetEx(pages->process, &query, sizeof query);
    *page = query.VirtualAttributes;
    return is_known;
}

bool live_pages_are_private(struct live_pages *pages, uint64_t address) {
    PSAPI_WORKING_SET_EX_BLOCK page;
    return look_up_page(pages, address, &page) && page.Valid && !page.Shared;
}

bool live_pages_read(struct live_pages *pages, uint64_t address, void *bytes, size_t size) {
    PSAPI_WORKING_SET_EX_BLOCK page;
    return live_pages_area(pages, address).may_be_read &&
           (!look_up_page(pages, address, &page) || page.Valid) &&
           ReadProcessMemory(pages->process, (void *)address, bytes, size, NULL);
}
