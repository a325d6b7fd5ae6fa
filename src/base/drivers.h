#pragma once
#include "base/text.h"

/* By the name of a library's file. A loader opens these when a program first asks for a platform. */
static inline bool is_opencl_driver(const char *name) {
    return STARTS_WITH_ANY(name, "libpocl", "libnvidia-opencl", "libamdocl", "libigdrcl", "libintelocl",
                           "libcpu_device", "libMesaOpenCL", "libRusticlOpenCL", "libPVROCL");
}

static inline bool is_gl_driver(const char *name) {
    return ends_with(name, "_dri.so") ||
           STARTS_WITH_ANY(name, "libgallium", "libEGL_", "libnvidia-eglcore", "libmali", "libGLES_");
}
