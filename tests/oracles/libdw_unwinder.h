/* A second opinion: libdw's unwinder, on the same registers and stack bytes. */
#pragma once
#include "capture/capture.h"
#include "unwind/unwinder.h"

struct libdw_unwinder;

struct addresses {
    uint64_t *items;
    size_t count, capacity;
};

struct libdw_unwinder *libdw_unwinder_create(const struct capture *capture, uint64_t layout);
void libdw_unwinder_destroy(struct libdw_unwinder *unwinder);

/* Gives as many frames as libdw finds, innermost first. */
void libdw_unwind(struct libdw_unwinder *unwinder, const struct unwind_start *start,
                  struct addresses *frames);

/* A descriptor for the module's binary, or -1. */
int open_module(const struct capture_module *module);
