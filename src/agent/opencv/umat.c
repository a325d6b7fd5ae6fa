/* Notes that the program has cv::UMats of its own, and that one got memory. Neither is often seen in a
 * sample. OpenCV also keeps some for itself, as in CascadeClassifier, and those say nothing of what its user
 * wants. */
#include "agent/agent.h"
#include "agent/loaded.h"
#include "agent/opencv/opencv.h"

typedef void *allocator_finder(void);
typedef void *destructor(void *umat); /* on 32-bit ARM it returns its argument */
INTERPOSES allocator_finder whyslow_umat_allocator;
INTERPOSES destructor whyslow_destroy_umat;
OPENCV_SYMBOL(whyslow_umat_allocator, UMAT_ALLOCATOR);
OPENCV_SYMBOL(whyslow_destroy_umat, DESTROY_UMAT);

enum { KNOWN_CALLERS = 127 };

static allocator_finder *real_finder;
static destructor *real_destructor;
static uintptr_t callers_in_opencv[KNOWN_CALLERS];

void umat_on_unload(void) {
    __atomic_store_n(&real_finder, NULL, __ATOMIC_RELAXED);
    __atomic_store_n(&real_destructor, NULL, __ATOMIC_RELAXED);
}

void *whyslow_umat_allocator(void) {
    allocator_finder *finder = __atomic_load_n(&real_finder, __ATOMIC_RELAXED);
    if (!finder) {
        finder = (allocator_finder *)loaded_definition(UMAT_ALLOCATOR).address;
        __atomic_store_n(&real_finder, finder, __ATOMIC_RELAXED);
        struct channel *channel = agent.channel;
        if (channel)
            __atomic_store_n(&channel->has_filled_umat, true, __ATOMIC_RELAXED);
        /* Before OpenCV 4.5.1 it was inline, and so there is no telling whose they are. */
        if (channel && !loaded_definition(DESTROY_UMAT).address)
            __atomic_store_n(&channel->has_own_umat, true, __ATOMIC_RELAXED);
    }
    return finder ? finder() : NULL;
}

static bool is_in_opencv(uintptr_t caller) {
    uintptr_t *known = &callers_in_opencv[caller % KNOWN_CALLERS];
    if (__atomic_load_n(known, __ATOMIC_RELAXED) == caller)
        return true;
    if (!is_opencv_library(loaded_code_at(caller).file_name))
        return false;
    __atomic_store_n(known, caller, __ATOMIC_RELAXED);
    return true;
}

void *whyslow_destroy_umat(void *umat) {
    destructor *destroy = __atomic_load_n(&real_destructor, __ATOMIC_RELAXED);
    if (!destroy) {
        destroy = (destructor *)loaded_definition(DESTROY_UMAT).address;
        __atomic_store_n(&real_destructor, destroy, __ATOMIC_RELAXED);
    }
    struct channel *channel = agent.channel;
    if (channel && !__atomic_load_n(&channel->has_own_umat, __ATOMIC_RELAXED) &&
        !is_in_opencv((uintptr_t)__builtin_return_address(0)))
        __atomic_store_n(&channel->has_own_umat, true, __ATOMIC_RELAXED);
    return destroy ? destroy(umat) : umat;
}
