#include "agent/agent.h"
#include "agent/opencv/uses.h"

#include <string.h>
#include <sys/syscall.h>

enum { SMALLEST_PAGE = 4096 };

/* The kernel copies the new mask before it finds that `how` makes no sense. No sandbox forbids this call. */
static bool kernel_can_read(uint64_t address) {
    KEEP_ERRNO;
    return address >= SMALLEST_PAGE && syscall(SYS_rt_sigprocmask, -1L, address, 0L, sizeof address) &&
           errno == EINVAL;
}

// NOLINTNEXTLINE(misc-no-recursion)
bool place_value(const struct uses *uses, uint8_t place, const struct moment_of_return *moment,
                 uint64_t *value) {
    if (place < FIXED_PLACES) {
        *value = place >= PLACE_REGISTERS     ? moment->registers[place - PLACE_REGISTERS]
                 : place == PLACE_NEW_READING ? moment->reading
                 : place == PLACE_THREAD      ? (uint64_t)pthread_self()
                                              : 0;
        return place != PLACE_UNKNOWN;
    }
    const struct place *parts = &uses->places[place - FIXED_PLACES];
    uint64_t base, index = 0;
    if (!place_value(uses, parts->base, moment, &base) ||
        (parts->scale && !place_value(uses, parts->index, moment, &index)))
        return false;
    uint64_t address = *value = base + index * parts->scale + (uint64_t)parts->offset;
    if (!parts->is_load)
        return true;
    uint64_t page_in_use =
        (moment->registers[STACK_REGISTER] - sizeof address) / SMALLEST_PAGE * SMALLEST_PAGE;
    if (!parts->is_readable && address - page_in_use > SMALLEST_PAGE - sizeof address &&
        !kernel_can_read(address))
        return false;
    memcpy(value, (const void *)address, sizeof *value); // NOLINT(performance-no-int-to-ptr)
    return true;
}
