/* Stages from the timers that a program with a shared OpenCV has already: regions.c and timers.c. */
#pragma once
#include <stdbool.h>
#include <string.h>

#define GET_TICK_COUNT "_ZN2cv12getTickCountEv"
#define CONSTRUCT_REGION "_ZN2cv5utils5trace7details6RegionC1ERKNS3_21LocationStaticStorageE"
#define DESTROY_REGION "_ZN2cv5utils5trace7details6Region7destroyEv"
#define UMAT_ALLOCATOR "_ZN2cv4UMat15getStdAllocatorEv"
#define DESTROY_UMAT "_ZN2cv4UMatD1Ev"

/* Exports a function in a library's first version, but not as the default. The loader binds calls to such a
 * symbol and dlsym passes it over, so a program that asks whether OpenCV is there hears the truth. */
#define OPENCV_SYMBOL(function, symbol) __asm__(".symver " #function "," symbol "@WHYSLOW_UNLISTED")

static inline bool is_opencv_library(const char *file_name) {
    return !strncmp(file_name, "libopencv_", strlen("libopencv_"));
}

/* After a dlclose, which may have unloaded OpenCV or its callers. */
void regions_on_unload(void);
void timers_on_unload(void);
void umat_on_unload(void);
