"""How every peer is timed."""

import statistics
import time
from collections.abc import Callable


def median_seconds(run: Callable[[], object], budget: float = 1.0) -> float:
    run()
    times: list[float] = []
    total = 0.0
    while len(times) < 3 or total < budget:
        start = time.perf_counter()
        run()
        times.append(time.perf_counter() - start)
        total += times[-1]
    return statistics.median(times)
