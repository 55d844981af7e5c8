#!/usr/bin/env python3
"""Holds the sluice command against recorded cases. README.md describes cases and checks."""

import argparse
import ast
import collections
import json
import math
import struct
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

Json = dict[str, Any]

NPY_TYPES = {
    "float32": ("<f4", "f"),
    "float64": ("<f8", "d"),
    "int32": ("<i4", "i"),
    "int64": ("<i8", "q"),
    "uint8": ("|u1", "B"),
    "bool": ("|b1", "?"),
}
TOLERANCE = {"float32": 1e-3, "float64": 1e-6}
CONTROL_OPS = {
    "v1": {
        "Switch",
        "Merge",
        "Enter",
        "Exit",
        "NextIteration",
        "LoopCond",
        "_SwitchN",
        "RefSwitch",
        "RefMerge",
        "RefEnter",
        "RefExit",
        "RefNextIteration",
    },
    "functional": {"If", "StatelessIf", "While", "StatelessWhile", "Case", "StatelessCase"},
}
OTHER_FORM = {"v1": "functional", "functional": "v1"}


class Failure(Exception):
    pass


def write_npy(path: Path, tensor: Json) -> None:
    descr, code = NPY_TYPES[tensor["dtype"]]
    header = repr({"descr": descr, "fortran_order": False, "shape": tuple(tensor["shape"])})
    header += " " * (-(len(header) + 11) % 64) + "\n"
    values = [float(v) if isinstance(v, str) else v for v in tensor["values"]]
    path.write_bytes(
        b"\x93NUMPY\x01\x00"
        + struct.pack("<H", len(header))
        + header.encode()
        + struct.pack(f"<{len(values)}{code}", *values)
    )


def read_npy(path: Path) -> Json:
    data = path.read_bytes()
    start = 10 + struct.unpack_from("<H", data, 8)[0]
    header = ast.literal_eval(data[10:start].decode())
    dtype, code = next((k, c) for k, (d, c) in NPY_TYPES.items() if d == header["descr"])
    values = struct.unpack(f"<{math.prod(header['shape'])}{code}", data[start:])
    return {"dtype": dtype, "shape": list(header["shape"]), "values": values}


def compare(name: str, got: Json, want: Json) -> None:
    for key in ("dtype", "shape"):
        if got[key] != want[key]:
            raise Failure(f"{name}: {key} {got[key]}, expected {want[key]}")
    expected = [float(v) if isinstance(v, str) else v for v in want["values"]]
    floor = 1e-3 + 0.05 * max((abs(v) for v in expected if math.isfinite(v)), default=0)
    tolerance = TOLERANCE.get(want["dtype"], 0)
    for i, (a, b) in enumerate(zip(got["values"], expected)):
        close = math.isfinite(b) and abs(a - b) <= tolerance * (abs(b) + floor)
        if not (close or a == b or (math.isnan(a) and math.isnan(b))):
            raise Failure(f"{name}[{i}] is {a}, expected {b}")


def submessages(data: bytes, wanted: int) -> Iterator[bytes]:
    """Yields the length-delimited fields numbered `wanted` of a protobuf message."""
    stream = iter(data)

    def varint() -> int | None:
        value = shift = 0
        for byte in stream:
            value |= (byte & 127) << shift
            shift += 7
            if byte < 128:
                return value
        return None

    while (key := varint()) is not None:
        if key & 7 == 0:
            varint()
            continue
        size = {1: 8, 5: 4}.get(key & 7) or varint()
        field = bytes(next(stream) for _ in range(size))
        if key >> 3 == wanted:
            yield field


def op_types(graph: Path) -> set[str]:
    data = graph.read_bytes()
    nodes = list(submessages(data, 1))
    nodes += [
        node
        for library in submessages(data, 2)
        for function in submessages(library, 1)
        for node in submessages(function, 3)
    ]
    return {op.decode() for node in nodes for op in submessages(node, 2)}


def flags(flag: str, values: Iterable[str]) -> list[str]:
    return [word for value in values for word in (flag, value)]


def under(prefix: str, name: str) -> str:
    return f"{prefix}/{name}".replace(":", "_")


class Trial:
    """One case, tried in a scratch folder."""

    def __init__(self, path: Path, options: argparse.Namespace, scratch: Path) -> None:
        self.case, self.folder = json.loads(path.read_text()), path.parent
        self.options, self.scratch = options, scratch
        self.graph, self.runs = self.folder / self.case["graph"], self.case["runs"]
        self.loss = self.case.get("of", "loss")

    def call(self, *words: str | Path) -> subprocess.CompletedProcess[str]:
        try:
            return subprocess.run(
                [self.options.sluice, *map(str, words)],
                text=True,
                errors="replace",
                capture_output=True,
                timeout=self.options.timeout,
            )
        except subprocess.TimeoutExpired:
            raise Failure(f"{words[0]} gave no answer in {self.options.timeout} s") from None

    def succeed(self, *words: str | Path) -> None:
        done = self.call(*words)
        if done.returncode:
            raise Failure(f"{words[0]} exited {done.returncode}: {done.stderr.strip()[:300]}")

    def feed_files(self, run: Json) -> Iterator[tuple[str, Path]]:
        for i, (name, tensor) in enumerate(run["feeds"].items()):
            if "file" in tensor:
                yield name, self.folder / tensor["file"]
            else:
                write_npy(self.scratch / f"feed{i}.npy", tensor)
                yield name, self.scratch / f"feed{i}.npy"

    def run_words(self, graph: Path, run: Json, fetches: Iterable[str]) -> list[str | Path]:
        words = [
            "run",
            graph,
            *flags("--fetch", fetches),
            *flags("--init", self.case.get("init", [])),
        ]
        words += flags("--feed", (f"{name}={path}" for name, path in self.feed_files(run)))
        if "checkpoint" in self.case:
            words += ["--checkpoint", self.folder / self.case["checkpoint"]]
        return words + self.options.run_flags.split()

    def fetched(self, graph: Path, run: Json, names: Iterable[str]) -> Json:
        files = {name: self.scratch / f"fetch{i}.npy" for i, name in enumerate(names)}
        for path in files.values():
            path.unlink(missing_ok=True)
        if self.options.tensorflow:
            run_in_tensorflow(graph, self.case.get("init", []), dict(self.feed_files(run)), files)
        else:
            self.succeed(*self.run_words(graph, run, (f"{n}={p}" for n, p in files.items())))
        return {name: read_npy(path) for name, path in files.items()}

    def expect(self, graph: Path, run: Json, expected: Json) -> None:
        for name, got in self.fetched(graph, run, expected).items():
            want = expected[name]
            compare(name, got, read_npy(self.folder / want["file"]) if "file" in want else want)

    def expect_error(self, run: Json) -> None:
        done = self.call(*self.run_words(self.graph, run, run["fetch"]))
        if done.returncode != 1 or not any(word in done.stderr for word in run["error"]):
            raise Failure(
                f"expected exit 1 naming one of {run['error']}, "
                f"got exit {done.returncode}: {done.stderr.strip()[:200]}"
            )

    def expect_form(self, graph: Path, form: str) -> None:
        stray = form in OTHER_FORM and op_types(graph) & CONTROL_OPS[OTHER_FORM[form]]
        if stray:
            raise Failure(f"a {form} graph holds {sorted(stray)}")

    def converted(self, graph: Path, form: str) -> Path:
        names = {
            name
            for run in self.runs
            for key in ("feeds", "fetches", "first")
            for name in run.get(key, {})
        }
        names = {
            name.split(":")[0]
            for name in names | ({self.loss} if "first" in self.runs[0] else set())
        }
        out = self.scratch / f"{form}.pb"
        self.succeed(
            "convert",
            graph,
            "--to",
            form,
            "-o",
            out,
            *flags("--keep", sorted(names) + self.case.get("init", [])),
        )
        self.expect_form(out, form)
        return out

    def differentiated(self, graph: Path, target: str, prefix: str, *words: str) -> Path:
        out = self.scratch / f"{prefix}.pb"
        self.succeed(
            "grad",
            graph,
            "--of",
            target,
            *flags("--wrt", self.runs[0]["first"]),
            "--name",
            prefix,
            "-o",
            out,
            *words,
            *self.options.grad_flags.split(),
        )
        self.expect_form(out, self.case["form"])
        return out

    def expect_derivative(self, graph: Path, key: str, prefix: str) -> None:
        for run in self.runs:
            self.expect(graph, run, {under(prefix, name): t for name, t in run[key].items()})

    def run(self) -> None:
        for run in self.runs:
            if "error" not in run:
                self.expect(self.graph, run, run["fetches"])
            elif not self.options.tensorflow:
                self.expect_error(run)

    def convert(self) -> None:
        graph = self.graph
        for form in (OTHER_FORM[self.case["form"]], self.case["form"]):
            graph = self.converted(graph, form)
            for run in self.runs:
                self.expect(graph, run, run["fetches"])

    def grad(self) -> None:
        self.expect_derivative(self.differentiated(self.graph, self.loss, "d1"), "first", "d1")

    def grad2(self) -> None:
        first = self.differentiated(self.graph, self.loss, "d1")
        target = "d1/" + next(iter(self.runs[0]["first"]))
        self.expect_derivative(self.differentiated(first, target, "d2"), "second", "d2")

    def forward(self) -> None:
        """Each tangent has the sign of its derivative, so that nothing cancels."""
        graph = self.differentiated(self.graph, self.loss, "t", "--forward")
        result = under("t", self.loss)
        for run in self.runs:
            feeds, total = dict(run["feeds"]), 0.0
            for name, slope in run["first"].items():
                slopes = list(map(float, slope["values"]))
                tangent = [math.copysign(1 + i % 3, v) for i, v in enumerate(slopes)]
                feeds[under("t", name)] = slope | {"values": tangent}
                total += sum(a * b for a, b in zip(tangent, slopes))
            got = self.fetched(graph, {"feeds": feeds}, [result])[result]
            loosest = max((t["dtype"] for t in [got, *run["first"].values()]), key=TOLERANCE.get)
            scalar = {"dtype": loosest, "shape": []}
            compare(result, scalar | {"values": [sum(got["values"])]}, scalar | {"values": [total]})

    def jacobian(self) -> None:
        """The rows of the Jacobian of a gradient add up to the second derivatives."""
        source = next(iter(self.runs[0]["first"]))
        first = self.differentiated(self.graph, self.loss, "d1")
        graph = self.differentiated(first, "d1/" + source, "d2", "--jacobian")
        for run in self.runs:
            expected = {under("d2", name): t for name, t in run["second"].items()}
            for name, got in self.fetched(graph, run, expected).items():
                want, width = expected[name], math.prod(expected[name]["shape"])
                if got["shape"] != run["first"][source]["shape"] + want["shape"]:
                    raise Failure(f"{name} has the shape {got['shape']}")
                sums = [sum(got["values"][i::width]) for i in range(width)]
                compare(name, got | {"shape": want["shape"], "values": sums}, want)

    def convert_grad(self) -> None:
        self.case["form"] = OTHER_FORM[self.case["form"]]
        self.graph = self.converted(self.graph, self.case["form"])
        self.grad()


def run_in_tensorflow(
    graph: Path, init: list[str], feeds: dict[str, Path], fetches: dict[str, Path]
) -> None:
    import numpy as np
    import tensorflow.compat.v1 as tf

    config = tf.ConfigProto(operation_timeout_in_ms=20000)
    config.graph_options.rewrite_options.disable_meta_optimizer = True
    config.graph_options.optimizer_options.opt_level = tf.OptimizerOptions.L0
    tensor = lambda name: name if ":" in name else name + ":0"
    try:
        with tf.Graph().as_default(), tf.Session(config=config) as session:
            tf.import_graph_def(tf.GraphDef.FromString(graph.read_bytes()), name="")
            for node in init:
                session.run(node)
            values = session.run(
                [tensor(n) for n in fetches], {tensor(n): np.load(p) for n, p in feeds.items()}
            )
    except Exception as error:
        raise Failure(f"TensorFlow: {error}"[:300]) from None
    for path, value in zip(fetches.values(), values):
        np.save(path, value)


def applicable(path: Path, options: argparse.Namespace) -> list[str]:
    case = json.loads(path.read_text())
    run = case["runs"][0]
    lone_file = case["graph"].endswith((".pb", ".pbtxt"))
    convertible = case["form"] in OTHER_FORM and lone_file
    holds = {
        "run": not options.tensorflow or case["graph"].endswith(".pb"),
        "convert": convertible,
        "grad": "first" in run,
        "grad2": "second" in run,
        "forward": "first" in run,
        "jacobian": "second" in run,
        "convert_grad": convertible and "first" in run,
    }
    return [
        check
        for check in options.checks.split(",")
        if holds[check] and case["form"] in options.forms.split(",")
    ]


def attempt(path: Path, check: str, options: argparse.Namespace) -> bool:
    with tempfile.TemporaryDirectory() as scratch:
        try:
            getattr(Trial(path, options, Path(scratch)), check)()
            return True
        except (Failure, OSError, struct.error) as failure:
            print(f"FAIL {check} {path.parent.name}/{path.stem}: {failure}", flush=True)
            return False


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sluice", help="the built command")
    parser.add_argument("cases", nargs="+", type=Path, help="case files, or folders of them")
    parser.add_argument("--checks", default="run,convert,grad,grad2,convert_grad,forward,jacobian")
    parser.add_argument(
        "--run-flags", default="", help='more words for "sluice run", as --run-flags="--threads 1"'
    )
    parser.add_argument("--grad-flags", default="", help='more words for "sluice grad"')
    parser.add_argument(
        "--forms", default="v1,functional,plain,raw", help="only the cases of these forms"
    )
    parser.add_argument(
        "--tensorflow", action="store_true", help="run the graphs in TensorFlow instead"
    )
    parser.add_argument("--timeout", type=float, default=60)
    options = parser.parse_args()
    paths = [p for c in options.cases for p in (sorted(c.rglob("*.json")) if c.is_dir() else [c])]
    jobs = [(path, check) for path in paths for check in applicable(path, options)]
    with ThreadPoolExecutor(2) as pool:
        passed = list(pool.map(lambda job: attempt(*job, options), jobs))
    counts = collections.Counter((check, ok) for (_, check), ok in zip(jobs, passed))
    for check in options.checks.split(","):
        print(f"{check}: {counts[check, True]} of {counts[check, True] + counts[check, False]}")
    print(f"{sum(passed)} passed, {len(passed) - sum(passed)} failed")
    return 0 if jobs and all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
