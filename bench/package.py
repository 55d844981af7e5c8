"""Measures what the Python package adds to the library. Run it in the project's folder:

build/venv/bin/python bench/package.py build/check/bench/sluice_benchmarks
"""

import json
import statistics
import subprocess
import sys
import time
import timeit
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import sluice

ROUNDS = 9
CALLS = 20_000


def microseconds_in_cpp(program: str, name: str) -> float:
    """That of a PreparedRun, which looks nothing up; see calls.cpp."""
    flags = [f"--benchmark_filter=^call/{name}$", "--benchmark_format=json"]
    done = subprocess.run([program, *flags], capture_output=True, check=True)
    return float(json.loads(done.stdout)["benchmarks"][0]["real_time"]) / 1e3


def report_calls(program: str) -> None:
    power = sluice.load("tests/conformance/cases/programs/power.v1.pb")
    dense = sluice.load("tests/formats/models/keras")
    batch = np.zeros((100, 2), np.float32)
    calls: list[tuple[str, str, Callable[[], object]]] = [
        ("power", "run() on two numbers", lambda: power.run({"x": 1.5, "n": 3}, ["out0"])),
        ("dense", "run() on an array", lambda: dense.run({"x": batch}, ["output_0"])),
        ("dense", "its signature", lambda: dense(x=batch)),
    ]
    for name, title, call in calls:
        cpp = min(microseconds_in_cpp(program, name) for _ in range(3))
        ours = min(timeit.repeat(call, number=CALLS, repeat=ROUNDS)) / CALLS * 1e6
        print(f"{name}, {title}: {cpp:.2f} us in C++, {ours:.2f} in Python, {ours - cpp:.2f} more")


def report_import() -> None:
    script = "import numpy\nfrom time import time\nt = time()\nimport sluice\nprint(time() - t)"
    times = [float(subprocess.check_output([sys.executable, "-c", script])) for _ in range(ROUNDS)]
    print(f"import sluice, after NumPy: {statistics.median(times) * 1e3:.1f} ms")


def report_threads() -> None:
    def long_loop() -> Callable[[], object]:
        graph = sluice.Graph()
        start = (0, graph.placeholder("x", "float64", ()))
        _, y = sluice.while_loop(lambda i, _: i < 10**7, lambda i, v: (i + 1, sluice.cos(v)), start)
        model = sluice.Model(graph, threads=1)
        return lambda: model.run({"x": 0.0}, y)

    def seconds_on(threads: int) -> float:
        with ThreadPoolExecutor(threads) as pool:
            began = time.perf_counter()
            list(pool.map(lambda run: run(), runs))
            return time.perf_counter() - began

    runs = [long_loop(), long_loop()]
    one, two = (min(seconds_on(threads) for _ in range(ROUNDS)) for threads in (1, 2))
    print(f"two models: {one:.3f} s on one thread, {two:.3f} on two, {one / two:.2f} times as fast")


if __name__ == "__main__":
    report_calls(sys.argv[1])
    report_import()
    report_threads()
