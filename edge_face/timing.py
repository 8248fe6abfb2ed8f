"""Times one function."""

import statistics
import timeit
from collections.abc import Callable

MIN_RUN_COUNT = 5


def measure_milliseconds(function: Callable[[], object], seconds: float = 0.25) -> float:
    """The median of the runs that fit in about `seconds`, after a warm-up."""
    timer = timeit.Timer(function)
    run_count = max(MIN_RUN_COUNT, int(seconds / min(timer.repeat(2, 1))))
    return statistics.median(timer.repeat(run_count, 1)) * 1000
