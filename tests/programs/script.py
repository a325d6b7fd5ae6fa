"""Scenes for any version of Python, which time themselves. LIBRARY SCENE [ARGUMENT…]"""

import ctypes
import gc
import os
import signal
import sys
import threading
import time
from collections import Counter

native = ctypes.CDLL(sys.argv[1])
for each in native.native_a, native.native_b:
    each.argtypes = [ctypes.c_double]
spent = Counter()


def timed(function, *arguments, clock=time.thread_time):
    start = clock()
    function(*arguments)
    spent[function.__name__] += clock() - start


def tell():
    os.write(1, "".join(f"truth {name} {seconds}\n" for name, seconds in spent.items()).encode())
    spent.clear()


def spin(seconds):
    end, total = time.thread_time() + seconds, 0
    while time.thread_time() < end:
        for value in range(3000):
            total = (total * 31 + value * value + (value >> 3)) % 1000003  # hot


def first():
    native.native_a(0.0007)


def second():
    native.native_b(0.0003)  # calls b


class Filter:
    def apply(self):
        spin(0.002)


def called_back():
    native.native_a(0.002)


def calls_native():
    native.calls_back(ctypes.CFUNCTYPE(None)(called_back))


def produce():
    while True:
        native.native_b(0.002)
        yield


def relay():
    yield from produce()


def consume(items):
    next(items)


async def inner():
    native.native_a(0.002)


async def outer():
    await inner()


def drive():
    try:
        outer().send(None)
    except StopIteration:
        pass


def naps():
    time.sleep(0.15)  # sleeps


def mixed():
    items = relay()
    for _ in range(45):
        for _ in range(5):
            timed(first)
            timed(second)
        timed(Filter().apply)
        timed(calls_native)
        timed(consume, items)
        timed(drive)
    naps()


def serving():
    print("ready", flush=True)
    thread = threading.Thread(target=time.sleep, args=[60], daemon=True)
    thread.start()
    while True:
        first(), second(), calls_native()


def leaf(value):
    return value + 1


def middle(value):
    return sum(map(leaf, (value, value)))


def churn():
    """Frames come and go as fast as they can."""
    end = time.thread_time() + 1
    while time.thread_time() < end:
        for value in range(1000):
            middle(value), next(each for each in (value,)), Filter()


def hog():
    spin(0.5)


def wants_a_turn():
    while hogging.is_alive():
        native.native_a(0.0005)  # comes back


def gil():
    global hogging
    hogging = threading.Thread(target=hog)
    hogging.start()
    wants_a_turn()


def builds():
    kept = [[] for _ in range(200_000)]
    end = time.thread_time() + 0.4
    while time.thread_time() < end:
        gc.collect()  # collects
    return kept


def garbage():
    gc.callbacks.append(lambda phase, _: spent.update({"collector": time.thread_time() * (-1) ** (phase == "start")}))
    builds()
    gc.callbacks.clear()


def sorts():
    values = [value * 7919 % 100003 for value in range(100_000)]
    end = time.thread_time() + 0.5
    while time.thread_time() < end:
        sorted(values)  # sorts


def in_child():
    timed(first_in_child)
    tell()


def first_in_child():
    spin(0.1), native.native_a(0.1)


def children():
    import multiprocessing
    for method in "fork", "spawn":
        child = multiprocessing.get_context(method).Process(target=in_child)
        child.start()
        child.join()
        assert child.exitcode == 0


def executes():
    """A pacer's signal would kill any of these."""
    import subprocess
    for turn in range(30):
        if not (child := os.fork()):
            spin(0.004 + turn / 2000)
            os.execv(sys.argv[3], [sys.argv[3], "shares"] if turn == 0 else ["true", "brief"])
        assert os.waitpid(child, 0)[1] == 0
        subprocess.run("true", check=True)


def descend(depth):
    return descend(depth - 1) if depth else timed(bottom)


def bottom():
    spin(0.3)


def deep():
    descend(sys.getrecursionlimit() - 12)


def generated():
    """Each function takes the memory of the one before."""
    for turn in range(400):
        letter = "ab"[turn % 2]
        space = {"native": native}
        source = f"def made_{letter}():\n    native.native_{letter}(0.001)\nmade_{letter}()"
        exec(compile(source, "<string>" if turn < 200 else f"/made/{letter}.py", "exec"), space)
        space.clear()


def named():
    sys.path.insert(0, sys.argv[3])
    timed(getattr(__import__("größe"), "计算𐐀"), spin)


def signals():
    caught = []
    for number in signal.SIGPROF, signal.SIGALRM, signal.SIGIO, signal.SIGURG:
        signal.signal(number, lambda number, _: caught.append(number))
    signal.setitimer(signal.ITIMER_PROF, 0.01, 0.01)
    spin(0.2)
    signal.setitimer(signal.ITIMER_PROF, 0)
    assert set(caught) == {signal.SIGPROF} and 10 < len(caught) < 30, caught
    libc = ctypes.CDLL(None)
    assert all(libc.usleep(50) == 0 and not spin(0) for _ in range(1000))
    import faulthandler
    faulthandler.enable()
    threading.Timer(0.1, os.kill, [os.getpid(), signal.SIGINT]).start()
    spin(10)


def deaf():
    """Blocks every signal behind the C library's back."""
    spin(0.1)
    ctypes.CDLL(None).syscall(14, 0, ctypes.byref(ctypes.c_uint64(2 ** 64 - 1 - (1 << signal.SIGIO - 1))), None, 8)
    spin(0.5)
    with open("/proc/self/status") as status:
        print(next(line for line in status if line.startswith("SigQ")).split()[1].split("/")[0], flush=True)
    os.execv(sys.argv[3], [sys.argv[3], "threads"])


def sandboxed():
    """Its filter kills for process_vm_readv."""
    import struct
    rules = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *rule) for rule in (
        (0x20, 0, 0, 0), (0x15, 0, 1, 310), (6, 0, 0, 0x80000000), (6, 0, 0, 0x7fff0000))))
    libc = ctypes.CDLL("libc.so.6")
    spin(0.05)
    assert libc.prctl(38, 1, 0, 0, 0) == libc.prctl(22, 2, struct.pack("HP", 4, ctypes.addressof(rules)), 0, 0) == 0
    spin(0.1)


class Lingers:
    def __del__(self):
        time.sleep(0.3)


def pooled():
    """One of its threads is in a collection all the while."""
    from concurrent.futures import ThreadPoolExecutor
    cycle = Lingers()
    cycle.itself = cycle
    del cycle
    with ThreadPoolExecutor(2) as pool:
        pool.submit(gc.collect)
        pool.submit(bottom).result()


def marks():
    import asyncio
    import whyslow

    @whyslow.stage("decorated")
    def decorated(seconds):
        native.native_a(seconds)

    @whyslow.stage("stepped")
    def stepped():
        for _ in range(2):
            native.native_b(0.001)
            assert (yield) is None

    @whyslow.stage("awaited")
    async def awaited():
        async for _ in Source().ticks():
            pass

    class Source:
        @whyslow.stage("ticked")
        @staticmethod
        async def ticks():
            yield await asyncio.sleep(0.002)

    for _ in range(30):
        with whyslow.stage("block ✓"):
            spin(0.002)
            decorated(0.003)
        for _ in stepped():
            time.sleep(0.001)
        asyncio.run(awaited())
        whyslow.tic("nap")
        time.sleep(0.002)
        spent["nap"] += whyslow.toc() / 1000
        whyslow.frame()
    assert decorated.__name__ == "decorated"


if __name__ == "__main__":
    globals()[sys.argv[2]]()
    tell()
