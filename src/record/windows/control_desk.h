/* The recorder's end of `whyslow pause`, `resume` and `stop`: a page of memory that is named after the
 * capture. */
#pragma once
#include "base/windows/win32.h"
#include "record/control.h"

struct control_page {
    DWORD recorder;
    enum control_request request;
    enum recording_state state;
};

struct control_desk {
    HANDLE mapping;
    struct control_page *page; /* NULL if there is none */
};

void control_desk_open(int capture_fd, struct control_desk *desk);
void control_desk_close(struct control_desk *desk);
enum control_request control_desk_take(const struct control_desk *desk);
void control_desk_announce(const struct control_desk *desk, bool is_paused);
