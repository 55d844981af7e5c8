#!/usr/bin/env python3
"""Times Sluice beside TensorFlow's executor, XLA, JAX and ONNX Runtime, and prints Markdown tables.

Install the peers first: peers/install.sh FOLDER. Times are median milliseconds for one run, after
loading and compiling. TensorFlow gets the better of its default and one-thread settings.
"""

import argparse
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

PEER_SCRIPTS = Path(__file__).parent / "peers"
# Their modules need NumPy, which only the peers have.
WORKLOADS = [
    name
    for file in ("workloads.py", "more_workloads.py", "hard_workloads.py")
    for name in re.findall(r"(?ms)^@workload\b.*?^def (\w+)", (PEER_SCRIPTS / file).read_text())
]

Command = Sequence[str | Path]


def output(command: Command) -> str:
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        sys.exit(f"{' '.join(map(str, command[:5]))} failed:\n{done.stderr[-1500:]}")
    return done.stdout


def seconds_and_megabytes(command: Command) -> tuple[float, float]:
    """The time that a process takes from start to end, and the most memory that it holds."""
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{' '.join(map(str, command[:5]))} failed")
    return time.perf_counter() - start, usage.ru_maxrss / 1024


def flags(flag: str, values: Iterable[str]) -> list[str]:
    return [word for value in values for word in (flag, value)]


def figure(number: float) -> str:
    return f"{number:.0f}" if number >= 100 else f"{number:.3g}"


def print_row(name: str, numbers: Iterable[float]) -> None:
    print("|", " | ".join([name, *map(figure, numbers)]), "|", flush=True)


def print_header(*columns: str) -> None:
    print("\n|", " | ".join(columns), "|")
    print("|---" + "|--:" * (len(columns) - 1) + "|")


def onnx_of(case: Path) -> Path:
    """Where a case's model is, if it has been converted."""
    return case.parent / "onnx" / f"{case.stem}.onnx"


@dataclass
class Contest:
    peers: Path
    sluice: Path
    folder: Path

    def peer(self, which: str, script: str, *words: str | Path) -> Command:
        return [self.peers / which / "bin/python", "-B", PEER_SCRIPTS / script, *words]

    def bench(self, *words: str | Path) -> float:
        report = json.loads(output([self.sluice, "bench", *words, "--json"]))
        return float(report["median_seconds"])

    def workload_in_peer(self, peer: str, name: str) -> str:
        which = "jax" if peer == "jax" else "tf"
        return output(self.peer(which, "run_workload.py", peer, name, self.folder))

    def workload_in_sluice(self, form: str, name: str) -> float:
        about = json.loads((self.folder / "about.json").read_text())
        graph, fetch = self.folder / f"{form}.pb", "out"
        if wrt := about["wrt"]:
            output([self.sluice, "grad", graph, "--of", "out", "--wrt", wrt, "-o", graph])
            fetch = f"grad/{wrt}"
        feeds = flags("--feed", (f"{feed}={self.folder / feed}.npy" for feed in about["feeds"]))
        seconds = self.bench(graph, *feeds, "--fetch", f"{fetch}={self.folder / 'got.npy'}")
        self.workload_in_peer("check", name)
        return seconds

    def workloads(self, names: Sequence[str]) -> None:
        ratios = ("TensorFlow / Sluice", "Best compiler / Sluice")
        print_header("Workload", "TensorFlow", "XLA", "JAX", "Sluice v1", "Functional", *ratios)
        for name in names:
            default, one_thread, xla, jax = (
                float(self.workload_in_peer(peer, name))
                for peer in ("tensorflow", "tensorflow-1-thread", "xla", "jax")
            )
            theirs = [min(default, one_thread), xla, jax]
            ours = [self.workload_in_sluice(form, name) for form in ("v1", "functional")]
            leads = [theirs[0] / max(ours), min(xla, jax) / max(ours)]
            print_row(name, [seconds * 1e3 for seconds in theirs + ours] + leads)

    def case_in_tensorflow(self, case: Path) -> float:
        return float(output(self.peer("tf", "run_case.py", "time", case, self.folder)))

    def case_in_onnx_runtime(self, case: Path) -> float:
        return float(output(self.peer("ort", "run_onnx.py", case, onnx_of(case), self.folder)))

    def case_arguments(self, case: Path) -> Command:
        """What tells Sluice to make a case's first run, once a peer has saved the feeds."""
        about = json.loads(case.read_text())
        run = about["runs"][0]
        feeds = (f"{name}={self.folder / str(i)}.npy" for i, name in enumerate(run["feeds"]))
        model = [case.parent / about["graph"]]
        if "checkpoint" in about:
            model += ["--checkpoint", case.parent / about["checkpoint"]]
        return [*model, *flags("--feed", feeds), *flags("--fetch", run["fetches"])]

    def models(self, cases: Sequence[Path], peer: str, seconds: Callable[[Path], float]) -> None:
        """Each time is the best of three rounds, in which the engines take turns."""
        print_header("Model", peer, "Sluice", f"{peer} / Sluice")
        for case in cases:
            rounds = [(seconds(case), self.bench(*self.case_arguments(case))) for _ in range(3)]
            theirs, ours = (min(times) for times in zip(*rounds, strict=True))
            print_row(case.stem, [theirs * 1e3, ours * 1e3, theirs / ours])

    def start_up(self, case: Path) -> None:
        self.case_in_tensorflow(case)
        commands: list[Command] = [
            self.peer("tf", "run_case.py", "once", case, self.folder),
            [self.sluice, "run", *self.case_arguments(case)],
        ]
        samples = [[seconds_and_megabytes(command) for _ in range(5)] for command in commands]
        print_header(f"One run of {case.stem}", "TensorFlow", "Sluice", "TensorFlow / Sluice")
        for column, (name, scale) in enumerate([("Process, ms", 1e3), ("Peak memory, MiB", 1)]):
            theirs, ours = (statistics.median(s[column] for s in side) for side in samples)
            print_row(name, [theirs * scale, ours * scale, theirs / ours])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peers", type=Path, help="the folder given to peers/install.sh")
    parser.add_argument("sluice", type=Path, help="the built command")
    parser.add_argument("--only", nargs="*", choices=WORKLOADS, default=WORKLOADS)
    parser.add_argument("--models", nargs="+", type=Path, default=[], help="conformance cases")
    parser.add_argument("--start-up", type=Path, help="a conformance case to time from cold")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        contest = Contest(options.peers, options.sluice.resolve(), Path(scratch))
        if options.only:
            contest.workloads(options.only)
        if options.models:
            contest.models(options.models, "TensorFlow", contest.case_in_tensorflow)
        if converted := [case for case in options.models if onnx_of(case).exists()]:
            contest.models(converted, "ONNX Runtime", contest.case_in_onnx_runtime)
        if options.start_up:
            contest.start_up(options.start_up)


if __name__ == "__main__":
    main()
