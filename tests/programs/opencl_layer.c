/* A layer of the user's own, which says what it sees. */
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_layer.h>
#include <stdio.h>

static cl_icd_dispatch own;
static const cl_icd_dispatch *next;

static cl_command_queue create_queue(cl_context context, cl_device_id device,
                                     cl_command_queue_properties properties, cl_int *status) {
    printf("the user's layer sees a queue with %lu\n", properties);
    return next->clCreateCommandQueue(context, device, properties, status);
}

cl_int clGetLayerInfo(cl_layer_info param_name, size_t param_value_size, void *param_value,
                      size_t *param_value_size_ret) {
    if (param_name != CL_LAYER_API_VERSION || param_value_size < sizeof(cl_layer_api_version))
        return CL_INVALID_VALUE;
    *(cl_layer_api_version *)param_value = CL_LAYER_API_VERSION_100;
    if (param_value_size_ret)
        *param_value_size_ret = sizeof(cl_layer_api_version);
    return CL_SUCCESS;
}

cl_int clInitLayer(cl_uint num_entries, const cl_icd_dispatch *target_dispatch, cl_uint *num_entries_ret,
                   const cl_icd_dispatch **layer_dispatch_ret) {
    next = target_dispatch;
    own.clCreateCommandQueue = create_queue;
    *num_entries_ret = num_entries < sizeof own / sizeof(void *) ? num_entries : sizeof own / sizeof(void *);
    *layer_dispatch_ret = &own;
    return CL_SUCCESS;
}
