#!/usr/bin/env python3
"""Runs the pendulum of derivatives.cpp, and prints an SVG plot of its memory against its time."""

import argparse
import json
import math
import subprocess
from collections.abc import Iterator

WIDTH, HEIGHT, LEFT, BOTTOM = 560, 320, 64, 276
MOST_MILLISECONDS = 600
TICKS = {1e2: "100 B", 1e4: "10 kB", 1e6: "1 MB", 1e8: "100 MB"}


def measure(program: str) -> Iterator[tuple[str, float, float]]:
    """Yields a label, milliseconds and bytes for each way to differentiate."""
    flags = ["--benchmark_filter=pendulum_.*_mode/v1", "--benchmark_format=json"]
    report = subprocess.run([program, *flags], capture_output=True, check=True).stdout
    for run in json.loads(report)["benchmarks"]:
        count = run["name"].partition("snapshots:")[2].partition("/")[0]
        names = {"": "forward mode", "0": "whole history"}
        yield names.get(count) or f"{int(count):,} snapshots", run["real_time"], run["peak_bytes"]


def x_of(milliseconds: float) -> float:
    return LEFT + milliseconds / MOST_MILLISECONDS * (WIDTH - LEFT - 24)


def y_of(size: float) -> float:
    return BOTTOM - (math.log10(size) - 1.5) * 38


def text(x: float, y: float, words: str, anchor: str = "start") -> str:
    return f'<text x="{x:.0f}" y="{y + 4:.0f}" text-anchor="{anchor}">{words}</text>'


def axes() -> Iterator[str]:
    for size, label in TICKS.items():
        yield f'<path d="M{LEFT} {y_of(size):.0f}H{WIDTH - 24}" stroke="#ddd"/>'
        yield text(LEFT - 8, y_of(size), label, "end")
    for milliseconds in range(0, MOST_MILLISECONDS + 1, 100):
        yield text(x_of(milliseconds), BOTTOM + 12, str(milliseconds), "middle")
    yield f'<path d="M{LEFT} 16V{BOTTOM}H{WIDTH - 24}" stroke="#555" fill="none"/>'
    yield text(x_of(MOST_MILLISECONDS / 2), BOTTOM + 30, "milliseconds", "middle")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("benchmarks", help="the built sluice_benchmarks")
    points = list(measure(parser.parse_args().benchmarks))
    size = f'width="{WIDTH}" height="{HEIGHT}"'
    font = 'font-family="sans-serif" font-size="12"'
    print(f'<svg xmlns="http://www.w3.org/2000/svg" {size} {font}>')
    print(f'<rect {size} fill="white"/>', *axes(), sep="\n")
    for label, milliseconds, peak in points:
        x, y = x_of(milliseconds), y_of(peak)
        print(f'<circle cx="{x:.0f}" cy="{y:.0f}" r="4" fill="#1f6fb2"/>')
        # The points in the middle are close together, so one has its label on the other side.
        print(text(x - 8, y, label, "end") if label[:5] == "1,000" else text(x + 8, y, label))
    print("</svg>")


if __name__ == "__main__":
    main()
