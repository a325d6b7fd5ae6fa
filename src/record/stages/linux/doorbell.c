#include "record/stages/doorbell.h"

#include "base/clock.h"
#include "base/file.h"

#include <linux/futex.h>
#include <sys/eventfd.h>
#include <sys/syscall.h>
#include <unistd.h>

void futex_wake_all(uint32_t *futex) {
    syscall(SYS_futex, futex, FUTEX_WAKE, INT32_MAX);
}

static void *listen_for_rings(void *argument) {
    struct doorbell *doorbell = argument;
    struct timespec patience = ns_timespec(SECOND); /* in case the program undoes our last ring */
    for (uint32_t heard = 0; !__atomic_load_n(&doorbell->is_ending, __ATOMIC_ACQUIRE);) {
        syscall(SYS_futex, doorbell->futex, FUTEX_WAIT, heard, &patience);
        uint32_t rings = __atomic_load_n(doorbell->futex, __ATOMIC_ACQUIRE);
        if (rings != heard)
            eventfd_write(doorbell->fd, 1);
        heard = rings;
    }
    return NULL;
}

void doorbell_start(uint32_t *futex, struct doorbell *doorbell) {
    *doorbell = (struct doorbell){eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), futex};
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, 256 << 10);
    if (doorbell->fd >= 0 && pthread_create(&doorbell->thread, &small, listen_for_rings, doorbell))
        close_fd(&doorbell->fd);
    pthread_attr_destroy(&small);
}

void doorbell_silence(const struct doorbell *doorbell) {
    eventfd_read(doorbell->fd, &(eventfd_t){0});
}

void doorbell_stop(struct doorbell *doorbell) {
    if (doorbell->fd < 0)
        return;
    __atomic_store_n(&doorbell->is_ending, true, __ATOMIC_RELEASE);
    __atomic_add_fetch(doorbell->futex, 1, __ATOMIC_RELEASE);
    futex_wake_all(doorbell->futex);
    pthread_join(doorbell->thread, NULL);
    close_fd(&doorbell->fd);
}
