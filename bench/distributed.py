#!/usr/bin/env python3
"""Times loops that span two ranks, and prints Markdown tables.

First it measures what a message costs, on loops that do nothing else. Then it times the stacked
LSTM of examples/72_pipelined_lstm.cpp, with its gradient, beside what those costs predict. Every
rank has one thread, and all are on this machine. The runs that are compared take turns, and each
time is the least of its medians.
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
    (128, 256, 60, 10),
    (256, 64, 50, 10),
    (256, 64, 50, 1),
    (128, 32, 100, 10),
    (64, 16, 100, 10),
    (16, 4, 100, 10),
]
# What crosses for each time step of the LSTM, forwards and backwards together.
LSTM_MESSAGES = 8
LSTM_ARRAYS = 2

# In each iteration x goes to task 1 and back, and the predicate follows it: three messages, of
# which the next iteration waits for two.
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
    rounds: int

    def alone(self, graph: Path, options: Command, threads: int = 1) -> Command:
        return [self.build / "sluice", "bench", graph, f"--threads={threads}", "--json", *options]

    def on_two_ranks(self, graph: Path, options: Command, transport: str) -> Command:
        settings = ["plm isolated", "pml ob1", f"btl self,{TRANSPORTS[transport]}"]
        settings += ["oob_tcp_if_include lo", "btl_tcp_if_include lo"]
        mca = [word for setting in settings for word in ("--mca", *setting.split())]
        mpirun = ["mpirun", "--allow-run-as-root", *mca, "-n", "2"]
        return [*mpirun, *self.alone(graph, options), "--mpi"]

    def seconds(self, commands: list[Command]) -> list[float]:
        rounds = [
            [float(json.loads(output(command))["median_seconds"]) for command in commands]
            for _ in range(self.rounds)
        ]
        return [min(times) for times in zip(*rounds, strict=True)]


@dataclass
class Costs:
    """Seconds for a message, with its share of the latency, and for each of its bytes."""

    message: float
    byte: float


def measure_costs(bench: Bench, graph: Path, transport: str) -> Costs:
    def carrying(floats: int) -> Command:
        options = ["--random-feeds=0", f"--shape=start={floats}", "--target=result"]
        return bench.on_two_ranks(graph, options, transport)

    floats = 16_384
    small, large = bench.seconds([carrying(1), carrying(floats)])
    return Costs(small / PING_PONG_TRIPS / 3, (large - small) / PING_PONG_TRIPS / (2 * 4 * floats))


def time_lstm(bench: Bench, graph: Path, sizes: tuple[int, ...], costs: dict[str, Costs]) -> None:
    units, batch, steps, window = sizes
    output([bench.build / "examples" / "72_pipelined_lstm", graph, "2", *map(str, sizes)])
    fetches = flags("--fetch", ["loss", "slope0", "slope1"])
    alone, threaded, work, *shared = bench.seconds(
        [
            bench.alone(graph, fetches),
            bench.alone(graph, fetches, threads=2),
            bench.alone(graph, [*fetches, "--schedule=dataflow"]),
            *(bench.on_two_ranks(graph, fetches, transport) for transport in costs),
        ]
    )
    row = [alone * 1e3, threaded * 1e3, work * 1e3]
    for cost, measured in zip(costs.values(), shared, strict=True):
        talk = LSTM_MESSAGES * cost.message + LSTM_ARRAYS * 4 * units * batch * cost.byte
        predicted = (steps + 1) * (work / steps / min(2, window) + talk)
        row += [predicted * 1e3, measured * 1e3, alone / measured]
    print_row(" | ".join(map(str, sizes)), row)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="a build with the examples, such as build/check")
    parser.add_argument("--rounds", type=int, default=3, help="how often to time each run")
    parser.add_argument("--rows", type=int, nargs="+", default=range(len(LSTMS)), help="from 0")
    arguments = parser.parse_args()
    bench = Bench(arguments.build.resolve(), arguments.rounds)

    with tempfile.TemporaryDirectory() as folder:
        ping_pong = Path(folder, "ping_pong.txt")
        ping_pong.write_text(PING_PONG)
        print("| Transport | A message, µs | A kilobyte, µs |\n|---|--:|--:|")
        costs = {}
        for name in TRANSPORTS:
            costs[name] = measure_costs(bench, ping_pong, name)
            print_row(name, [costs[name].message * 1e6, costs[name].byte * 1e9])

        columns = ["Units", "Batch", "Steps", "Window", "One rank", "Two threads", "As dataflow"]
        for name in TRANSPORTS:
            columns += [f"{name}: model", "measured", "speed-up"]
        print("\n|", " | ".join(columns), "|\n" + "|--:" * len(columns) + "|")
        for row in arguments.rows:
            time_lstm(bench, Path(folder, "lstm.pb"), LSTMS[row], costs)


if __name__ == "__main__":
    main()
