"""Pure Python, 20 frames deep. Prints how long its work took."""

import time


def step(value: int) -> int:
    return (value * 31 + 7) % 1009


def work(depth: int) -> int:
    return work(depth - 1) if depth else sum(step(value) for value in range(3_000_000))


start = time.perf_counter()
work(17)
print(f"seconds: {time.perf_counter() - start:.4f}")
