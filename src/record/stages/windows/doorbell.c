/* The recorder looks every millisecond anyway, and so needs no waking. */
#include "record/stages/doorbell.h"

void doorbell_start(uint32_t *futex, struct doorbell *doorbell) {
    *doorbell = (struct doorbell){-1, futex};
}

void doorbell_stop(struct doorbell *doorbell) {
    (void)doorbell;
}

void futex_wake_all(uint32_t *futex) {
    (void)futex;
}
