#include "base/sort.h"

struct sorter {
    size_t size;
    uint8_t *spare;
};

static uint64_t key_of(const uint8_t *item) {
    uint64_t key;
    memcpy(&key, item, sizeof key);
    return key;
}

/* Only the stretch in which the halves overlap is moved. */
// NOLINTNEXTLINE(misc-no-recursion)
static void merge_sort(const struct sorter *sorter, uint8_t *items, size_t count) {
    if (count < 2)
        return;
    size_t size = sorter->size;
    uint8_t *right = items + count / 2 * size, *end = items + count * size;
    merge_sort(sorter, items, count / 2);
    merge_sort(sorter, right, count - count / 2);
    if (key_of(right - size) <= key_of(right))
        return;
    uint8_t *to = items + count_at_most(items, count / 2, size, key_of(right)) * size;
    const uint8_t *left = memcpy(sorter->spare, to, (size_t)(right - to)), *left_end = left + (right - to);
    for (; left < left_end; to += size) {
        bool takes_right = right < end && key_of(right) < key_of(left);
        memcpy(to, takes_right ? right : left, size);
        right += takes_right ? size : 0;
        left += takes_right ? 0 : size;
    }
}

void sort_by_key(void *items, size_t count, size_t item_size) {
    AUTO_FREE uint8_t *spare = reallocate(NULL, count / 2, item_size);
    merge_sort(&(struct sorter){item_size, spare}, items, count);
}
