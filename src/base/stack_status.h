/* How far a stack was followed, and by what means. The numbers are stored in captures. */
#pragma once

enum stack_end {
    END_UNKNOWN,
    END_THREAD_ENTRY, /* the stack is whole */
    END_OF_COPY,      /* the rest lies beyond the bytes that were copied */
    END_UNKNOWN_CODE, /* in no mapping, or in a file that could not be read */
    END_NO_CALLER,    /* no method gave a caller that passed the checks */
    END_COROUTINE,    /* at a return address that was planted, not pushed by a call */
    END_TOO_DEEP,
    END_IN_EXEC,   /* the kernel is loading the program, which has no stack yet */
    END_TOO_BRIEF, /* the wait ended while its stack was being read */
    /* The agent could not sample, and so these have no stack: */
    END_BEFORE_AGENT,
    END_HELD_BACK,
    END_NOT_RECORDED, /* an imported file has no call graph */
    END_COUNT,
};

/* Each is a bit. A stack with none came from CFI alone. */
enum stack_repair {
    REPAIR_FOLLOWED_CODE = 1,
    REPAIR_FRAME_POINTER = 2,
    REPAIR_SCAN = 4,
    REPAIR_LATER_READ = 8,
};
