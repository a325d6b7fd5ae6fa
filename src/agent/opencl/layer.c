/* What a loader asks of a layer. */
#include "agent/opencl/layer.h"

#include <CL/cl_layer.h>
#include <string.h>

cl_icd_dispatch driver;

/* Newer loaders call this in place of clInitLayer. */
EXPORTED cl_int clInitLayerWithProperties(cl_uint count, const cl_icd_dispatch *target, cl_uint *own_count,
                                          const cl_icd_dispatch **own, const cl_properties *properties);

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
EXPORTED cl_int clGetLayerInfo(cl_layer_info what, size_t room, void *value, size_t *size) {
    static const cl_layer_api_version version = CL_LAYER_API_VERSION_100;
    static const char name[] = "whyslow";
    size_t needed = what == CL_LAYER_NAME ? sizeof name : sizeof version;
    if ((what != CL_LAYER_NAME && what != CL_LAYER_API_VERSION) || (value && room < needed))
        return CL_INVALID_VALUE;
    if (value)
        memcpy(value, what == CL_LAYER_NAME ? (const void *)name : &version, needed);
    if (size)
        *size = needed;
    return CL_SUCCESS;
}

/* The loader's table may be shorter than ours. It fills in the entries that we leave empty. */
// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
EXPORTED cl_int clInitLayer(cl_uint count, const cl_icd_dispatch *target, cl_uint *own_count,
                            const cl_icd_dispatch **own) {
    static cl_icd_dispatch watched;
    const cl_uint known = sizeof driver / sizeof(void *);
    KEEP_ERRNO;
    if (!target || !own_count || !own || !watch_start(API_OPENCL))
        return CL_INVALID_VALUE;
    *own_count = count < known ? count : known;
    memcpy(&driver, target, *own_count * sizeof(void *));
#define STAND_IN(name) watched.name = driver.name ? watched_##name : NULL;
    EACH_WATCHED(STAND_IN)
    *own = &watched;
    return CL_SUCCESS;
}

cl_int clInitLayerWithProperties(cl_uint count, const cl_icd_dispatch *target, cl_uint *own_count,
                                 const cl_icd_dispatch **own, const cl_properties *properties) {
    (void)properties;
    return clInitLayer(count, target, own_count, own);
}
