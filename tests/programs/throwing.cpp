// Throws in a tight loop, with an allocator of its own that tells if anyone else has used it.
#include "work.h"

#include <stdexcept>
#include <thread>

alignas(16) static char heap[1 << 20];
static size_t used, allocations;
static thread_local void *freed;

// Every block has one size, and only the last one freed is used again.
extern "C" void *malloc(size_t size) {
    __atomic_add_fetch(&allocations, 1, __ATOMIC_RELAXED);
    void *block = size <= 256 ? freed : nullptr;
    if (block)
        freed = nullptr;
    return block ? block : heap + __atomic_fetch_add(&used, (size + 271) / 16 * 16, __ATOMIC_RELAXED);
}
extern "C" void free(void *block) {
    freed = block ? block : freed;
}
extern "C" void *calloc(size_t count, size_t size) {
    __atomic_add_fetch(&allocations, 1, __ATOMIC_RELAXED);
    return heap + __atomic_fetch_add(&used, (count * size + 271) / 16 * 16, __ATOMIC_RELAXED);
}

APART static void throws(int depth) {
    if (!depth)
        throw depth;
    throws(depth - 1);
    STAY();
}

APART static void steady() {
    for (double until = thread_seconds() + 0.2; thread_seconds() < until;) {
        for (int i = 0; i < 50; i++) {
            try {
                throws(3);
            } catch (int) {
            }
        }
    }
}

int main() {
    printf("%zu allocations before main\n", allocations);
    std::thread([] { TIMED(steady); }).join();
}
