/* Compiled against one CPython's headers. Prints each field as we have it and as they do. */
#define Py_BUILD_CORE 1
#include <Python.h>

#include <frameobject.h>
#include <internal/pycore_interp.h>
#include <internal/pycore_runtime.h>
#if PY_MINOR_VERSION >= 14
#include <internal/pycore_interpframe.h>
#elif PY_MINOR_VERSION >= 11
#include <internal/pycore_frame.h>
#endif

#include "python/layouts.h"

#include <stddef.h>

static const struct python_layout *ours;
#define SHOW(name, our_value, their_value)                                                                   \
    printf("%s %zu %zu\n", name, (size_t)(our_value), (size_t)(their_value))
#define FIELD(member, type, theirs) SHOW(#member, ours->member, offsetof(type, theirs))
#define CONSTANT(name, theirs) SHOW(#name, name, theirs)

static void show_shared(void) {
#if PY_MINOR_VERSION >= 13
    FIELD(shared.first_interpreter, _PyRuntimeState, debug_offsets.runtime_state.interpreters_head);
    FIELD(shared.next_interpreter, _PyRuntimeState, debug_offsets.interpreter_state.next);
    FIELD(shared.first_thread, _PyRuntimeState, debug_offsets.interpreter_state.threads_head);
    FIELD(shared.gil, _PyRuntimeState, debug_offsets.interpreter_state.ceval_gil);
    FIELD(shared.collector, _PyRuntimeState, debug_offsets.interpreter_state.gc);
    FIELD(shared.is_collecting, _PyRuntimeState, debug_offsets.gc.collecting);
#else
    FIELD(shared.first_interpreter, _PyRuntimeState, interpreters.head);
    FIELD(shared.next_interpreter, PyInterpreterState, next);
#if PY_MINOR_VERSION == 10
    FIELD(shared.first_thread, PyInterpreterState, tstate_head);
#else
    FIELD(shared.first_thread, PyInterpreterState, threads.head);
#endif
#if PY_MINOR_VERSION == 12
    FIELD(shared.gil, PyInterpreterState, ceval.gil);
#else
    FIELD(shared.gil, _PyRuntimeState, ceval.gil);
#endif
    FIELD(shared.collector, PyInterpreterState, gc);
    FIELD(shared.is_collecting, struct _gc_runtime_state, collecting);
#endif
}

static void show_threads(void) {
    FIELD(thread.next, PyThreadState, next);
    FIELD(thread.interpreter, PyThreadState, interp);
#if PY_MINOR_VERSION == 10
    FIELD(thread.frame, PyThreadState, frame);
    FIELD(thread.call, PyThreadState, cframe);
    FIELD(call.previous, CFrame, previous);
#elif PY_MINOR_VERSION <= 12
    FIELD(thread.call, PyThreadState, cframe);
    FIELD(call.previous, _PyCFrame, previous);
    FIELD(call.frame, _PyCFrame, current_frame);
#else
    FIELD(thread.frame, PyThreadState, current_frame);
#endif
}

static void show_frames(void) {
#if PY_MINOR_VERSION == 10
    FIELD(frame.code, PyFrameObject, f_code);
    FIELD(frame.previous, PyFrameObject, f_back);
    FIELD(frame.instruction, PyFrameObject, f_lasti);
    FIELD(code.name, PyCodeObject, co_name);
#else
#if PY_MINOR_VERSION <= 12
    FIELD(frame.code, _PyInterpreterFrame, f_code);
    FIELD(frame.instruction, _PyInterpreterFrame, prev_instr);
#else
    FIELD(frame.code, _PyInterpreterFrame, f_executable);
    FIELD(frame.instruction, _PyInterpreterFrame, instr_ptr);
#endif
    FIELD(frame.previous, _PyInterpreterFrame, previous);
    FIELD(frame.owner, _PyInterpreterFrame, owner);
    FIELD(code.name, PyCodeObject, co_qualname);
    FIELD(code.first_traceable, PyCodeObject, _co_firsttraceable);
    FIELD(code.instructions, PyCodeObject, co_code_adaptive);
    CONSTANT(PYTHON_OWNED_BY_GENERATOR, FRAME_OWNED_BY_GENERATOR);
    CONSTANT(PYTHON_OWNED_BY_NATIVE_STACK, FRAME_OWNED_BY_FRAME_OBJECT + 1);
#endif
#if PY_MINOR_VERSION >= 12
    FIELD(code.serial, PyCodeObject, co_version);
#endif
    FIELD(code.file, PyCodeObject, co_filename);
    FIELD(code.first_line, PyCodeObject, co_firstlineno);
    FIELD(code.line_table, PyCodeObject, co_linetable);
}

static size_t state_bits(PyASCIIObject text) {
    return ((const uint8_t *)&text)[offsetof(PyASCIIObject, state)];
}

int main(void) {
    ours = python_layout_of(PY_MINOR_VERSION);
    show_shared();
    show_threads();
    show_frames();
    SHOW("text.ascii", ours->text.ascii, sizeof(PyASCIIObject));
    SHOW("text.other", ours->text.other, sizeof(PyCompactUnicodeObject));
    CONSTANT(PYTHON_OBJECT_TYPE, offsetof(PyObject, ob_type));
    CONSTANT(PYTHON_OBJECT_LENGTH, offsetof(PyVarObject, ob_size));
    CONSTANT(PYTHON_OBJECT_LENGTH, offsetof(PyASCIIObject, length));
    CONSTANT(PYTHON_BYTES_DATA, offsetof(PyBytesObject, ob_sval));
    CONSTANT(PYTHON_TEXT_STATE, offsetof(PyASCIIObject, state));
    SHOW("width", 1 << PYTHON_TEXT_WIDTH_SHIFT, state_bits((PyASCIIObject){.state.kind = 1}));
    CONSTANT(PYTHON_TEXT_IS_COMPACT, state_bits((PyASCIIObject){.state.compact = 1}));
    CONSTANT(PYTHON_TEXT_IS_ASCII, state_bits((PyASCIIObject){.state.ascii = 1}));
    CONSTANT(PYTHON_GIL_HOLDER, offsetof(struct _gil_runtime_state, last_holder));
    CONSTANT(PYTHON_GIL_IS_LOCKED, offsetof(struct _gil_runtime_state, locked));
    CONSTANT(PYTHON_GIL_SIZE, sizeof(struct _gil_runtime_state));
    return 0;
}
