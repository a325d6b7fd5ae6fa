/* What a thread is doing in the kernel, told by the stub in ntdll.dll or win32u.dll that it is to return to.
 */
#pragma once
#include "record/stack_table.h"

struct native_call {
    const char *name; /* NULL if the thread is in none */
    enum thread_state state;
    bool may_be_working; /* though that state is a wait */
};

/* `known` remembers the answers. */
struct native_call native_call_at(const struct unwound_frame *innermost, struct map *known);
void native_calls_forget(struct map *known);
