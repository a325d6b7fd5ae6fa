#include "python/runtime.h"

#include <string.h>
#include <sys/uio.h>

enum { VERSION_3_10 = 0x030a00f0, RELEASE_CANDIDATE = 0xc, MOST_THREADS = 20000, LARGEST_OFFSET = 1 << 20 };

static uint64_t address_of(const struct python_exports *exports, const char *name) {
    return exports->address_of(exports->source, name);
}

enum python_build python_identify(const struct python_exports *exports, struct python *python) {
    *python = (struct python){0};
    if (!address_of(exports, PYTHON_LOOP_SYMBOL))
        return address_of(exports, "pypy_main_startup") ? PYTHON_PYPY : PYTHON_ABSENT;
    /* 3.10 is the last that does not export its version, and the first with this function. */
    uint64_t version = address_of(exports, "Py_Version");
    python->version = version                              ? exports->number_at(exports->source, version)
                      : address_of(exports, "PyIter_Send") ? VERSION_3_10
                                                           : 0;
    if (address_of(exports, "_Py_DecRefShared"))
        return PYTHON_FREE_THREADED;
    const struct python_layout *layout = python_layout_of((python->version >> 16) - 0x300);
    python->runtime = address_of(exports, "_PyRuntime");
    python->code_type = address_of(exports, "PyCode_Type");
    if (!layout || (python->version >> 4 & 15) < RELEASE_CANDIDATE || !python->runtime || !python->code_type)
        return PYTHON_OTHER_VERSION;
    python->layout = *layout;
    return PYTHON_READABLE;
}

bool python_read(pid_t tid, uint64_t address, void *bytes, size_t size) {
    struct iovec to = {bytes, size}, from = remote_bytes(address, size);
    return process_vm_readv(tid, &to, 1, &from, 1, 0) == (ssize_t)size;
}

uint64_t python_read_pointer(pid_t tid, uint64_t address) {
    uint64_t pointer;
    return python_read(tid, address, &pointer, sizeof pointer) ? pointer : 0;
}

bool python_open(pid_t tid, struct python *python) {
    if (python->layout.minor < 13)
        return true;
    uint64_t told[128];
    if (!python_read(tid, python->runtime, told, sizeof told) || memcmp(told, "xdebugpy", 8) != 0)
        return false;
    struct python_layout layout = python->layout;
    uint32_t *fields[] = {&layout.shared.first_interpreter, &layout.shared.next_interpreter,
                          &layout.shared.first_thread,      &layout.shared.gil,
                          &layout.shared.collector,         &layout.shared.is_collecting};
    for (size_t i = 0; i < sizeof fields / sizeof *fields; i++) {
        uint64_t offset = told[*fields[i] / sizeof *told];
        if (offset > LARGEST_OFFSET)
            return false;
        *fields[i] = (uint32_t)offset;
    }
    python->layout = layout;
    return true;
}

uint64_t python_gil_of(const struct python *python, pid_t tid, uint64_t thread_state) {
    const struct python_layout *layout = &python->layout;
    if (layout->minor < 12)
        return python->runtime + layout->shared.gil;
    uint64_t interpreter = python_read_pointer(tid, thread_state + layout->thread.interpreter);
    return python_read_pointer(tid, interpreter + layout->shared.gil);
}

struct python_gil python_read_gil(pid_t tid, uint64_t gil) {
    uint64_t words[3];
    if (!python_read(tid, gil, words, sizeof words))
        return (struct python_gil){0};
    return (struct python_gil){words[PYTHON_GIL_HOLDER / 8], (uint32_t)words[PYTHON_GIL_IS_LOCKED / 8] == 1};
}

bool python_next_thread(const struct python *python, pid_t tid, struct python_threads *threads) {
    const struct python_layout *layout = &python->layout;
    if (threads->thread_state)
        threads->thread_state = python_read_pointer(tid, threads->thread_state + layout->thread.next);
    while (++threads->count < MOST_THREADS && !threads->thread_state) {
        threads->interpreter = python_read_pointer(
            tid, threads->interpreter ? threads->interpreter + layout->shared.next_interpreter
                                      : python->runtime + layout->shared.first_interpreter);
        if (!threads->interpreter)
            return false;
        threads->thread_state = python_read_pointer(tid, threads->interpreter + layout->shared.first_thread);
    }
    return threads->count < MOST_THREADS;
}
