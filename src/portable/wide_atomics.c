/* ARMv5 has no 64-bit atomic instructions. libatomic may take a lock in their place, which serves neither
 * between processes nor in a signal handler. libgcc's __sync functions go through the kernel's helper
 * instead. */
#include <stdbool.h>
#include <stdint.h>

#if defined(__arm__) && __ARM_ARCH < 7
#define PROVIDE(type, name, ...)                                                                             \
    __attribute__((visibility("hidden"))) type wide_##name(__VA_ARGS__) __asm__("__atomic_" #name "_8");     \
    type wide_##name(__VA_ARGS__)

PROVIDE(uint64_t, load, uint64_t *place) {
    return __sync_val_compare_and_swap(place, 0, 0);
}

PROVIDE(uint64_t, exchange, uint64_t *place, uint64_t value) {
    return __sync_lock_test_and_set(place, value);
}

PROVIDE(uint64_t, fetch_add, uint64_t *place, uint64_t value) {
    return __sync_fetch_and_add(place, value);
}

PROVIDE(uint64_t, fetch_or, uint64_t *place, uint64_t value) {
    return __sync_fetch_and_or(place, value);
}

PROVIDE(void, store, uint64_t *place, uint64_t value) {
    wide_exchange(place, value);
}

PROVIDE(bool, compare_exchange, uint64_t *place, uint64_t *expected, uint64_t value) {
    uint64_t wanted = *expected;
    return (*expected = __sync_val_compare_and_swap(place, wanted, value)) == wanted;
}
#endif
