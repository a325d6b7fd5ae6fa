/* The stack from which the program calls a device's API, in far less time than it takes to unwind.
 *
 * A stack is unwound when it is first met, which tells where its return addresses lie. A later call has the
 * same stack if it has the same stack pointer, and all those places hold the same again. */
#pragma once
#include <stdint.h>

/* The frame of the function that stands in for the API's. */
struct api_frame {
    const char *name;
    uintptr_t top, return_address;
};

#define API_FRAME(name)                                                                                      \
    ((struct api_frame){name, (uintptr_t)__builtin_dwarf_cfa(), (uintptr_t)__builtin_return_address(0)})

/* The id under which the recorder knows the stack, or 0. Needs the lock. */
uint32_t call_site_of(struct api_frame frame);
