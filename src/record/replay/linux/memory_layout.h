/* What is mapped where in a running process. From Linux 6.11 the kernel answers for one address at a time.
 * Before that the whole list has to be read, which takes milliseconds, so it is remembered for a while. The
 * list also serves for the last samples of a process that has gone. */
#pragma once
#include "record/replay/live_pages.h"

enum { REMEMBERED_LISTS = 8 };

struct area_list {
    pid_t pid;
    uint64_t read_at_ns;
    ARRAY(struct memory_area) areas;
};

/* All zeroes to begin with. */
struct memory_layout {
    struct area_list lists[REMEMBERED_LISTS], *list;
    /* Since it was opened. */
    pid_t tid;
    int maps_fd;
    bool can_ask, has_old_list, has_read_list;
    ARRAY(struct memory_area) answers;
};

/* `since_ns` is when the process began to run its program. */
void memory_layout_open(struct memory_layout *layout, pid_t pid, pid_t tid, uint64_t since_ns);
void memory_layout_close(struct memory_layout *layout);
void memory_layout_deinit(struct memory_layout *layout);

struct memory_area memory_layout_at(struct memory_layout *layout, uint64_t address);
