/* Notes that the program has given a cv::UMat memory, which is seldom seen in a sample. */
#include "agent/agent.h"
#include "agent/loaded.h"
#include "agent/opencv/opencv.h"

typedef void *allocator_finder(void);
INTERPOSES allocator_finder whyslow_umat_allocator;
OPENCV_SYMBOL(whyslow_umat_allocator, UMAT_ALLOCATOR);

static allocator_finder *real_finder;

void umat_on_unload(void) {
    __atomic_store_n(&real_finder, NULL, __ATOMIC_RELAXED);
}

void *whyslow_umat_allocator(void) {
    allocator_finder *finder = __atomic_load_n(&real_finder, __ATOMIC_RELAXED);
    if (!finder) {
        finder = (allocator_finder *)loaded_definition(UMAT_ALLOCATOR).address;
        __atomic_store_n(&real_finder, finder, __ATOMIC_RELAXED);
        struct channel *channel = agent.channel;
        if (channel)
            __atomic_store_n(&channel->has_used_umat, true, __ATOMIC_RELAXED);
    }
    return finder ? finder() : NULL;
}
