"""Marks the stages of a pipeline for whyslow. Without the profiler, tic and toc are a plain timer.

    with whyslow.stage("resize"): ...
    @whyslow.stage("decode")
    whyslow.tic("blur"); milliseconds = whyslow.toc()
    whyslow.frame()
"""

from __future__ import annotations

import ctypes
import functools
import os
import sys
import threading
import time
from collections.abc import AsyncGenerator, Awaitable, Callable, Generator, Iterator
from typing import TYPE_CHECKING, Any, TypeVar

__all__ = ["frame", "pause", "resume", "stage", "tic", "toc"]

if TYPE_CHECKING:
    _F = TypeVar("_F", bound=Callable[..., Any])
_LIBRARY = "libwhyslow-marks.so"
_Call = ctypes.c_uint64 * 2


def _library_folders() -> Iterator[str]:
    yield os.path.dirname(os.path.realpath(__file__))
    if os.path.exists("/proc/self/maps"):
        with open("/proc/self/maps", "rb") as maps:
            agents = [line for line in maps if line.endswith(b"/libwhyslow-agent.so\n")]
        yield from (os.path.dirname(os.fsdecode(line[line.index(b"/"):-1])) for line in agents[:1])
    for folder in os.get_exec_path():
        program = os.path.join(folder, "whyslow")
        if os.path.isabs(folder) and os.path.isfile(program):
            folder = os.path.dirname(os.path.realpath(program))
            yield from (folder, os.path.join(folder, "../lib/whyslow"))


def _load() -> ctypes.PyDLL | None:
    """As a PyDLL it keeps the GIL, so that marking a stage lets no other thread in."""
    for folder in _library_folders():
        try:
            return ctypes.PyDLL(os.path.join(folder, _LIBRARY))
        except OSError:
            continue
    return None


_marks = _load()


class _PerThread(threading.local):
    def __init__(self) -> None:
        self.tics: list[tuple[int, object]] = []


_thread = _PerThread()


def _encoded(name: str) -> bytes:
    if not isinstance(name, str):
        raise TypeError(f'a stage\'s name has to be a str, as in whyslow.stage("resize"), and not {type(name).__name__}')
    return name.encode("utf-8", "replace")


def _begin(name: bytes) -> object:
    if not _marks:
        return None
    call = _Call()
    _marks.whyslow_marks_begin(name, call)
    return call


def _end(call: object) -> None:
    if _marks:
        _marks.whyslow_marks_end(call)


class stage:
    """Times a `with` block, or each call of a function. A coroutine is timed to its end, and a generator by its steps."""

    __slots__ = ("_name", "_open")

    def __init__(self, name: str) -> None:
        self._name = _encoded(name)
        self._open: dict[int, list[object]] = {}  # by the block's frame, since threads and tasks may share one stage

    def __enter__(self) -> None:
        self._open.setdefault(id(sys._getframe(1)), []).append(_begin(self._name))

    def __exit__(self, *exception: object) -> None:
        # An ExitStack leaves from another frame than it entered from.
        for frame in id(sys._getframe(1)), *list(self._open)[-1:]:
            if calls := self._open.get(frame):
                _end(calls.pop())
                if not calls:
                    self._open.pop(frame, None)
                return

    def __call__(self, function: _F) -> _F:
        given: Any = function
        if isinstance(given, (staticmethod, classmethod)):
            wrapped: Any = type(given)(self(given.__func__))
        else:
            flags = getattr(getattr(given, "__code__", None), "co_flags", 0)
            wrap = next((wrap for flag, wrap in _WRAPPERS.items() if flags & flag), _wrap_function)
            wrapped = functools.wraps(given)(wrap(self._name, given))
        result: _F = wrapped
        return result


# Reports leave out the frames whose names start with "timed_".
def _wrap_function(name: bytes, function: Any) -> Callable[..., Any]:
    def timed_call(*args: Any, **kwargs: Any) -> Any:
        call = _begin(name)
        try:
            return function(*args, **kwargs)
        finally:
            _end(call)
    return timed_call


def _wrap_coroutine(name: bytes, function: Any) -> Callable[..., Awaitable[Any]]:
    async def timed_coroutine(*args: Any, **kwargs: Any) -> Any:
        call = _begin(name)
        try:
            return await function(*args, **kwargs)
        finally:
            _end(call)
    return timed_coroutine


def _wrap_generator(name: bytes, function: Any) -> Callable[..., Generator[Any, Any, Any]]:
    def timed_generator(*args: Any, **kwargs: Any) -> Generator[Any, Any, Any]:
        steps = function(*args, **kwargs)
        resume_with, value = steps.send, None
        while True:
            call = _begin(name)
            try:
                item = resume_with(value)
            except StopIteration as end:
                return end.value
            finally:
                _end(call)
            try:
                resume_with, value = steps.send, (yield item)
            except BaseException as error:
                resume_with, value = steps.throw, error
    return timed_generator


def _wrap_async_generator(name: bytes, function: Any) -> Callable[..., AsyncGenerator[Any, Any]]:
    async def timed_async_generator(*args: Any, **kwargs: Any) -> AsyncGenerator[Any, Any]:
        steps = function(*args, **kwargs)
        resume_with, value = steps.asend, None
        while True:
            call = _begin(name)
            try:
                item = await resume_with(value)
            except StopAsyncIteration:
                return
            finally:
                _end(call)
            try:
                resume_with, value = steps.asend, (yield item)
            except BaseException as error:
                resume_with, value = steps.athrow, error
    return timed_async_generator


# By their bits in co_flags. Importing inspect for those would take longer than all the rest.
_WRAPPERS: dict[int, Callable[[bytes, Any], Callable[..., Any]]] = {
    0x20: _wrap_generator, 0x80: _wrap_coroutine, 0x200: _wrap_async_generator}


def tic(name: str) -> None:
    """Starts a stage. Pairs nest, on each thread."""
    call = _begin(_encoded(name))
    _thread.tics.append((time.perf_counter_ns(), call))


def toc() -> float:
    """Ends the latest tic, and returns its milliseconds; 0 if there was none."""
    end = time.perf_counter_ns()
    if not _thread.tics:
        if _marks:
            _marks.whyslow_marks_lone_toc()
        return 0.0
    start, call = _thread.tics.pop()
    _end(call)
    return (end - start) / 1e6


def frame() -> None:
    """One iteration of the pipeline ends."""
    if _marks:
        _marks.whyslow_marks_frame()


def pause() -> None:
    """Pauses the whole recording, and returns once that is done."""
    if _marks:
        _marks.whyslow_marks_pause()


def resume() -> None:
    if _marks:
        _marks.whyslow_marks_resume()
