#!/usr/bin/env python3
"""Times loops that span two ranks, and prints Markdown tables.

First it measures what a message costs, on loops that do nothing else. Then it times the stacked
LSTM of examples/72_pipelined_lstm.cpp, with its gradient, beside what those costs predict. Every
rank has one thread, and all are on this machine. Times are the least of several medians.
"""

import argparse
import json
import tempfile
from dataclasses import dataclass
from pathlib import Path

from side_by_side import Command, flags, output, print_row

TRANSPORTS = {"shared memory": "vader", "TCP on loopback": "tcp"}
# Units, batch, steps and parallel_iterations.
LSTMS = [
    (256, 64, 50, 10),
    (256, 64, 50, 2),
    (256, 64, 50, 1),
    (128, 32, 100, 10),
    (64, 16, 100, 10),
    (16, 4, 100, 10),
]
# What crosses for each time step of the LSTM, forwards and backwards together.
LSTM_MESSAGES = 8
LSTM_ARRAYS = 2

# In each iteration x goes to task 1 and back, and the predicate follows it: three messages, of which
# the next iteration waits for two.
PING_PONG_TRIPS = 500
PING_PONG = f"""
start: float32[?] = Placeholder()
zero = Const() {{value = 0}}
first_i = Enter(zero) {{frame_name = "loop"}}
first_x = Enter(start) {{frame_name = "loop"}}
i = Merge(first_i, next_i)
x = Merge(first_x, next_x) on "/task:0"
trips = Const(^i) {{value = {PING_PONG_TRIPS}}}
one = Const(^i) {{value = 1}}
more = Less(i, trips)
route_i = Switch(i, more)
route_x = Switch(x, more)
up = AddV2(route_i:1, one)
there = Identity(route_x:1) on "/task:1"
next_i = NextIteration(up)
next_x = NextIteration(there)
result = Exit(route_x:0)
"""


@dataclass
class Bench:
    build: Path
    repeats: int

    def seconds(self, graph: Path, options: Command, transport: str | None = None) -> float:
        """The time of one run: in one process, or else on two ranks."""
        command: Command = [self.build / "sluice", "bench", graph, "--threads=1", "--json", *options]
        if transport:
            settings = ["plm isolated", "pml ob1", f"btl self,{transport}"]
            settings += ["oob_tcp_if_include lo", "btl_tcp_if_include lo"]
            mca = [word for setting in settings for word in ("--mca", *setting.split())]
            command = ["mpirun", "--allow-run-as-root", *mca, "-n", "2", *command, "--mpi"]
        return min(float(json.loads(output(command))["median_seconds"]) for _ in range(self.repeats))


@dataclass
class Costs:
    """Seconds for a message, with its share of the latency, and for each of its bytes."""

    message: float
    byte: float


def measure_costs(bench: Bench, graph: Path, transport: str) -> Costs:
    def iteration(floats: int) -> float:
        options = ["--random-feeds=0", f"--shape=start={floats}", "--target=result"]
        return bench.seconds(graph, options, transport) / PING_PONG_TRIPS

    floats = 16_384
    small = iteration(1)
    return Costs(small / 3, (iteration(floats) - small) / (2 * 4 * floats))


def time_lstm(bench: Bench, graph: Path, sizes: tuple[int, ...], costs: dict[str, Costs]) -> None:
    units, batch, steps, window = sizes
    output([bench.build / "examples" / "72_pipelined_lstm", graph, "2", *map(str, sizes)])
    fetches = flags("--fetch", ["loss", "slope0", "slope1"])
    alone = bench.seconds(graph, fetches)
    work = bench.seconds(graph, [*fetches, "--schedule=dataflow"])
    row = [alone * 1e3, work * 1e3]
    for name, transport in TRANSPORTS.items():
        cost = costs[name]
        talk = LSTM_MESSAGES * cost.message + LSTM_ARRAYS * 4 * units * batch * cost.byte
        predicted = (steps + 1) * (work / steps / min(2, window) + talk)
        measured = bench.seconds(graph, fetches, transport)
        row += [predicted * 1e3, measured * 1e3, alone / measured]
    print_row(" | ".join(map(str, sizes)), row)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="a build with the examples, such as build/check")
    parser.add_argument("--repeats", type=int, default=2)
    arguments = parser.parse_args()
    bench = Bench(arguments.build.resolve(), arguments.repeats)

    with tempfile.TemporaryDirectory() as folder:
        ping_pong = Path(folder, "ping_pong.txt")
        ping_pong.write_text(PING_PONG)
        print("| Transport | A message, µs | A kilobyte, µs |\n|---|--:|--:|")
        costs = {}
        for name, transport in TRANSPORTS.items():
            costs[name] = measure_costs(bench, ping_pong, transport)
            print_row(name, [costs[name].message * 1e6, costs[name].byte * 1e9])

        columns = ["Units", "Batch", "Steps", "Window", "One rank", "As dataflow"]
        for name in TRANSPORTS:
            columns += [f"{name}: model", "measured", "speed-up"]
        print("\n|", " | ".join(columns), "|\n" + "|--:" * len(columns) + "|")
        for sizes in LSTMS:
            time_lstm(bench, Path(folder, "lstm.pb"), sizes, costs)


if __name__ == "__main__":
    main()
