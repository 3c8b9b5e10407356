"""What the Python peers share: the timing loops, and the exchange with `run.py`."""

import sys
from collections.abc import Callable
from time import perf_counter
from typing import Any

WARM_UP_STEPS = 5

# The timed seconds, and a number that depends on all the work.
Result = tuple[float, float]


def serve(run: Callable[[str], Result]) -> None:
    """Runs the workload that each line of input names, so that one slow import serves many."""
    for line in sys.stdin:
        print(*run(line.strip()), flush=True)


def time_call(work: Callable[[], float]) -> Result:
    start = perf_counter()
    check = work()
    return perf_counter() - start, check


def time_steps(count: int, step: Callable[[int], float]) -> Result:
    for i in range(WARM_UP_STEPS):
        step(i)
    return time_call(lambda: sum(step(WARM_UP_STEPS + i) for i in range(count)))


def time_products(count: int, a: Any, b: Any) -> Result:
    """Takes the matrices of any library."""

    def step(_: int) -> float:
        nonlocal b
        b = a @ b
        return float(abs(b[0]).mean())

    return time_steps(count, step)
