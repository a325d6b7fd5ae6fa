#include "record/replay/linux/memory_layout.h"

#include "base/clock.h"
#include "base/text.h"
#include "record/procfs.h"

#include <errno.h>
#include <limits.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define LIST_LIFE_NS (250 * MILLISECOND)

/* PROCMAP_QUERY, which older headers lack. */
struct area_query {
    uint64_t size, flags, address;
    uint64_t start, end, rights, page_size, file_offset, inode;
    uint32_t device_major, device_minor, name_size, build_id_size;
    uint64_t name, build_id;
};

#define QUERY_AREA _IOWR('f', 17, struct area_query)

enum { QUERY_READABLE = 1, QUERY_WRITABLE = 2, QUERY_THIS_OR_NEXT = 0x10 };

/* A device's node can be anywhere, but the kernel too refuses to read I/O memory for us. */
static bool is_of_device(const char *path) {
    if (starts_with(path, "/dev/"))
        return !starts_with(path, "/dev/shm/") && !starts_with(path, "/dev/zero") &&
               !starts_with(path, "/dev/hugepages/");
    return starts_with(path, "/sys/") || starts_with(path, "/proc/") || starts_with(path, "/dmabuf") ||
           starts_with(path, "anon_inode:") || starts_with(path, "[vvar");
}

static void read_list(struct area_list *list, pid_t tid) {
    enum { FIELDS_BEFORE_PATH = 4 };
    AUTO_FREE char *maps = procfs_mappings(tid);
    list->read_at_ns = now_ns();
    if (!maps || !*maps)
        return;
    list->areas.count = 0;
    /* start-end rwxp offset major:minor inode path */
    for (char *rest = maps, *line; (line = strsep(&rest, "\n")) && *line;) {
        struct memory_area area = {strtoull(line, &line, 16), .is_mapped = true};
        area.end = strtoull(line + (*line != 0), &line, 16);
        const char *rights = line + strspn(line, " "), *path = rights;
        for (int i = 0; i < FIELDS_BEFORE_PATH; i++) {
            path += strcspn(path, " ");
            path += strspn(path, " ");
        }
        area.may_be_read = rights[0] == 'r' && !is_of_device(path);
        area.is_writable = rights[0] && rights[1] == 'w';
        ARRAY_PUSH(list->areas, area);
    }
}

void memory_layout_open(struct memory_layout *layout, pid_t pid, pid_t tid, uint64_t since_ns) {
    struct area_list *list = layout->list = &layout->lists[pid % REMEMBERED_LISTS];
    layout->has_read_list = list->pid != pid || list->read_at_ns < since_ns;
    if (layout->has_read_list) {
        list->pid = pid;
        list->areas.count = 0;
        read_list(list, tid);
    }
    layout->has_old_list = now_ns() - list->read_at_ns > LIST_LIFE_NS;
    layout->tid = tid;
    layout->maps_fd = procfs_open(tid, "maps");
    layout->can_ask = layout->maps_fd >= 0;
    layout->answers.count = 0;
}

void memory_layout_close(struct memory_layout *layout) {
    if (layout->maps_fd >= 0)
        close(layout->maps_fd);
}

void memory_layout_deinit(struct memory_layout *layout) {
    for (size_t i = 0; i < REMEMBERED_LISTS; i++)
        ARRAY_FREE(layout->lists[i].areas);
    ARRAY_FREE(layout->answers);
}

static bool ask_kernel(int maps_fd, uint64_t address, struct memory_area *area) {
    char path[PATH_MAX];
    struct area_query query = {sizeof query, QUERY_THIS_OR_NEXT, address, .name_size = sizeof path,
                               .name = (uintptr_t)path};
    path[0] = 0;
    *area = (struct memory_area){address, UINT64_MAX};
    if (ioctl(maps_fd, QUERY_AREA, &query))
        return errno == ENOENT;
    if (address < query.start)
        area->end = query.start;
    else
        *area = (struct memory_area){query.start, query.end, true,
                                     (query.rights & QUERY_READABLE) && !is_of_device(path),
                                     query.rights & QUERY_WRITABLE};
    return true;
}

static struct memory_area find_in(const struct area_list *list, uint64_t address) {
    size_t count = ARRAY_COUNT_AT_MOST(list->areas, address);
    return count && address < list->areas.items[count - 1].end ? list->areas.items[count - 1]
                                                               : (struct memory_area){0};
}

struct memory_area memory_layout_at(struct memory_layout *layout, uint64_t address) {
    ARRAY_EACH (answer, layout->answers)
        if (answer->start <= address && address < answer->end)
            return *answer;
    struct memory_area area;
    layout->can_ask = layout->can_ask && ask_kernel(layout->maps_fd, address, &area);
    if (layout->can_ask) {
        ARRAY_PUSH(layout->answers, area);
        return area;
    }
    area = find_in(layout->list, address);
    if ((area.is_mapped && !layout->has_old_list) || layout->has_read_list)
        return area;
    layout->has_read_list = true;
    read_list(layout->list, layout->tid);
    return find_in(layout->list, address);
}
