/* A CPython in some process, which may be this one. The agent uses this folder in a signal handler, so
 * nothing in it allocates, and every pointer is followed by the kernel: a bad one gives a failure, not a
 * crash. */
#pragma once
#include "python/layouts.h"

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>
#include <sys/uio.h>

#define PYTHON_LOOP_SYMBOL "_PyEval_EvalFrameDefault"

/* What a binary or a process exports. */
struct python_exports {
    uint64_t (*address_of)(const void *source, const char *name); /* 0 if it has none */
    uint32_t (*number_at)(const void *source, uint64_t address);
    const void *source;
};

enum python_build { PYTHON_ABSENT, PYTHON_READABLE, PYTHON_OTHER_VERSION, PYTHON_FREE_THREADED, PYTHON_PYPY };

struct python {
    struct python_layout layout;
    uint64_t runtime, code_type; /* addresses */
    uint32_t version;            /* as sys.hexversion; 0 if it is older than 3.10 */
};

enum python_build python_identify(const struct python_exports *exports, struct python *python);
/* Once its addresses are the process's: asks the runtime for the offsets that it tells itself. */
bool python_open(pid_t tid, struct python *python);

static inline struct iovec remote_bytes(uint64_t address, size_t size) {
    return (struct iovec){(void *)(uintptr_t)address, size}; // NOLINT(performance-no-int-to-ptr)
}

bool python_read(pid_t tid, uint64_t address, void *bytes, size_t size);
/* 0 if it cannot be read. */
uint64_t python_read_pointer(pid_t tid, uint64_t address);

/* The address of the lock that a thread state runs under. */
uint64_t python_gil_of(const struct python *python, pid_t tid, uint64_t thread_state);

struct python_gil {
    uint64_t last_holder; /* a thread state */
    bool is_locked;
};

struct python_gil python_read_gil(pid_t tid, uint64_t gil);

/* Goes through the thread states of all interpreters. All zeroes is the start. */
struct python_threads {
    uint64_t interpreter, thread_state;
    unsigned count;
};

bool python_next_thread(const struct python *python, pid_t tid, struct python_threads *threads);
