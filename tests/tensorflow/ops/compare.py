"""Runs ops in TensorFlow and in Sluice on random arguments, and reports where they differ.

Each configuration is a graph of one op. One in five has a damaged input. For the others, Sluice
also runs TensorFlow's gradient nodes, and derives its own.
"""

import argparse
import collections
import importlib
import itertools
import json
import multiprocessing
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow.compat.v1 as tf
from dice import RECIPES, Builder, Dice
from recorded_cases import join_cases, write_case

FAMILIES = [
    "algebra",
    "arrays",
    "images",
    "networks",
    "numerics",
    "sequences",
    "signals",
    "sparse",
    "state",
    "text",
]
TOLERANCES = {"bfloat16": 6e-2, "float16": 1e-2, "float32": 1e-3, "complex64": 1e-3}

AGREE = "agree"
BOTH_REFUSE = "both refuse"
ONLY_TENSORFLOW_REFUSES = "only TensorFlow refuses"
REFUSED_DAMAGE = "only Sluice refuses a damaged input"
NO_ANSWER = "TensorFlow has no kernel, or crashes"
TENSORFLOW_IS_WRONG = "finite differences side with Sluice"
DIFFER = "DIFFER"

Verdict = tuple[str, str]  # One of the above, and the details.


class RefusalError(Exception):
    pass


def command(*words: str | Path) -> str:
    done = subprocess.run(words, capture_output=True, timeout=60, check=False)
    if done.returncode == 1:
        raise RefusalError(" ".join(done.stderr.decode(errors="replace").split()))
    done.check_returncode()
    return done.stdout.decode()


def run_in_sluice(sluice: str, graph: Path, names: list[str]) -> list[dict[str, Any]]:
    fetches = [word for name in dict.fromkeys(names) for word in ("--fetch", name)]
    results = json.loads(command(sluice, "run", graph, "--json", *fetches))["fetches"]
    return [results[name] for name in names]


def session() -> Any:
    """Without Grappler, so that TensorFlow runs the very ops that Sluice does."""
    config = tf.ConfigProto(intra_op_parallelism_threads=1, inter_op_parallelism_threads=-1)
    config.graph_options.rewrite_options.disable_meta_optimizer = True
    config.graph_options.optimizer_options.opt_level = tf.OptimizerOptions.L0
    return tf.Session(config=config)


def values_agree(found: list[Any], expected: Any, dtype: Any, tolerance: float) -> bool:
    if dtype == tf.string:
        return found == [each.decode(errors="replace") for each in expected.flat]
    if not (dtype.is_floating or dtype.is_complex):
        return found == [int(each) for each in expected.flat]
    wide = expected.astype(complex if dtype.is_complex else float).ravel()
    numbers = np.array(found, dtype=float).view(wide.dtype)
    scale = max(np.abs(wide[np.isfinite(wide)]).max(initial=0), 0.1)
    return np.allclose(numbers, wide, tolerance, tolerance * scale / 4, equal_nan=True)


def tolerance_for(tensors: list[Any]) -> float:
    """That of the least precise type among them and the graph's constants."""
    inputs = [op.outputs[0] for op in tensors[0].graph.get_operations() if op.type == "Const"]
    return max(TOLERANCES.get(x.dtype.name, 1e-6) for x in tensors + inputs)


def difference(
    found: list[dict[str, Any]], expected: list[Any], tensors: list[Any], tolerance: float = 0
) -> str:
    tolerance = max(tolerance, tolerance_for(tensors))
    for result, value, tensor in zip(found, expected, tensors, strict=True):
        value = np.array(value, dtype=object if tensor.dtype == tf.string else None)
        if result["dtype"] != tensor.dtype.base_dtype.name or result["shape"] != list(value.shape):
            return f"{tensor.name} is {result['dtype']}{result['shape']}, not {value.shape}"
        if not values_agree(result["values"], value, tensor.dtype.base_dtype, tolerance):
            return f"{tensor.name} is {result['values'][:8]}, not {value.ravel()[:8].tolist()}"
    return ""


class Configuration:
    def __init__(self, sluice: str, op: str, seed: int, folder: Path) -> None:
        self.sluice, self.recipe = sluice, RECIPES[op]
        self.dice = Dice(f"{op} {seed}")
        self.builder = Builder(op, self.dice, spoils=seed % 5 == 4)
        self.path = folder / f"{op}_{seed}.pb"

    def verdicts(self) -> Iterator[tuple[str, Verdict]]:
        try:
            outputs = tf.nest.flatten(self.recipe.make(self.dice, self.builder))
        except (ValueError, TypeError, NotImplementedError, tf.errors.OpError) as error:
            yield "value", (NO_ANSWER, str(error))
            return
        verdict = self.compare(outputs)
        yield "value", verdict
        if verdict[0] in (AGREE, BOTH_REFUSE):
            expected = self.expected if verdict[0] == AGREE else None
            write_case(self.path.with_suffix(".case"), outputs, expected, tolerance_for(outputs))
        if verdict[0] == AGREE and self.recipe.differentiable and not self.builder.spoils:
            yield from self.gradient_verdicts(outputs)

    def save(self) -> None:
        self.path.write_bytes(tf.get_default_graph().as_graph_def().SerializeToString())

    def compare(self, tensors: list[Any]) -> Verdict:
        self.save()
        found: list[dict[str, Any]] | RefusalError
        try:
            found = run_in_sluice(self.sluice, self.path, [each.name for each in tensors])
        except RefusalError as error:
            found = error
        try:
            with session() as running:
                self.expected = running.run(tensors)
        except tf.errors.OpError as error:
            if re.search("No OpKernel|not available in GraphDef|CPU|only support", error.message):
                return NO_ANSWER, error.message
            refused = isinstance(found, RefusalError)
            reason = error.message.split("\n\t [[")[0].split("\n")[-1]
            return (BOTH_REFUSE if refused else ONLY_TENSORFLOW_REFUSES), reason
        if isinstance(found, RefusalError):
            return (REFUSED_DAMAGE if self.builder.spoils else DIFFER), str(found)
        details = difference(found, self.expected, tensors)
        return (DIFFER if details else AGREE), details

    def loss_of(self, outputs: list[Any]) -> Any:
        terms = [
            tf.cast(tf.real(tf.reduce_sum(output * self.dice.like(np.array(value)))), tf.float64)
            for output, value in zip(outputs, self.expected, strict=True)
            if is_inexact(output)
        ]
        return tf.add_n(terms)

    def gradient_verdicts(self, outputs: list[Any]) -> Iterator[tuple[str, Verdict]]:
        try:
            loss = self.loss_of(outputs)
            sources = list(filter(is_inexact, self.builder.inputs))
            pairs = zip(sources, tf.gradients(loss, sources), strict=True)
            gradients = {x.op.name: tf.convert_to_tensor(dx) for x, dx in pairs if dx is not None}
        except (LookupError, ValueError, TypeError, NotImplementedError):
            return  # TensorFlow has no gradient here.
        if not gradients:
            return
        verdict = self.compare(list(gradients.values()))
        yield "TensorFlow's gradient", verdict
        if verdict[0] in (AGREE, DIFFER):
            yield "own gradient", self.compare_own_gradient(loss, gradients)

    def compare_own_gradient(self, loss: Any, gradients: dict[str, Any]) -> Verdict:
        derived = self.path.with_suffix(".grad.pb")
        sources = [word for name in gradients for word in ("--wrt", name)]
        try:
            names = command(
                self.sluice, "grad", self.path, "--of", loss.name, *sources, "-o", derived
            )
            found = run_in_sluice(self.sluice, derived, names.split())
        except RefusalError as error:
            return DIFFER, str(error)
        details = difference(found, self.expected, list(gradients.values()))
        if not details:
            return AGREE, ""
        sources = [loss.graph.get_tensor_by_name(f"{name}:0") for name in gradients]
        slopes = [finite_differences(loss, source) for source in sources]
        details = difference(found, slopes, sources, 2e-2)
        return (DIFFER if details else TENSORFLOW_IS_WRONG), details


def finite_differences(loss: Any, source: Any) -> Any:
    with session() as running:
        x = np.array(running.run(source))
        step = 1e-6 if source.dtype.real_dtype == tf.float64 else 1e-2
        slopes = np.zeros_like(x)
        for cell, direction in itertools.product(
            np.ndindex(x.shape), [1, 1j][: 1 + source.dtype.is_complex]
        ):
            change = np.zeros_like(x)
            change[cell] = direction * step
            rise = running.run(loss, {source: x + change}) - running.run(loss, {source: x - change})
            slopes[cell] += direction * rise / (2 * step)
        return slopes


def is_inexact(tensor: Any) -> bool:
    return bool(tensor.dtype.is_floating or tensor.dtype.is_complex)


def work(options: argparse.Namespace, op: str, seeds: range, pipe: Connection) -> None:
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stderr.fileno())
    for seed in seeds:
        try:
            with tf.Graph().as_default():
                pipe.send(list(Configuration(options.sluice, op, seed, options.folder).verdicts()))
        except Exception as error:  # Sluice has crashed or hung, or the recipe is wrong.
            pipe.send([("value", (DIFFER, repr(error)))])


def verdicts_on(options: argparse.Namespace, op: str) -> Iterator[tuple[int, str, Verdict]]:
    """TensorFlow aborts on some arguments, so it runs in a child, which is then replaced."""
    seed, end = options.first_seed, options.first_seed + options.count
    while seed < end:
        ours, theirs = multiprocessing.Pipe(duplex=False)
        child = multiprocessing.get_context("fork").Process(
            target=work, args=(options, op, range(seed, end), theirs)
        )
        child.start()
        theirs.close()
        try:
            while seed < end:
                if not ours.poll(90):
                    raise EOFError
                yield from ((seed, what, verdict) for what, verdict in ours.recv())
                seed += 1
        except EOFError:
            yield seed, "value", (NO_ANSWER, "it crashed or hung")
            seed += 1
        child.kill()
        child.join()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sluice", help="the command")
    parser.add_argument("--ops", default="", help="a regular expression for the ops to try")
    parser.add_argument("--families", nargs="+", choices=FAMILIES, default=FAMILIES)
    parser.add_argument("--count", type=int, default=20, help="configurations of each op")
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--folder", type=Path, help="where to keep the graphs")
    parser.add_argument("--refusals", action="store_true", help="print one-sided refusals too")
    parser.add_argument("--record", type=Path, help="a GraphDef for what both agree on")
    options = parser.parse_args()
    for family in options.families:
        importlib.import_module(family)
    shown = (
        [DIFFER, ONLY_TENSORFLOW_REFUSES, REFUSED_DAMAGE, TENSORFLOW_IS_WRONG]
        if options.refusals
        else [DIFFER]
    )
    counts: collections.Counter[tuple[str, str]] = collections.Counter()
    with tempfile.TemporaryDirectory() as scratch:
        options.folder = options.folder or Path(scratch)
        for op in filter(re.compile(options.ops).search, RECIPES):
            answered, details = False, ""
            for seed, what, (verdict, details) in verdicts_on(options, op):
                counts[what, verdict] += 1
                answered |= verdict == AGREE
                if verdict in shown:
                    print(f"{op} {seed}, {what}: {verdict}: {details[:300]}", flush=True)
            if not answered:
                print(f"{op}: no configuration gave values to compare: {details[:300]}", flush=True)
        if options.record:
            options.record.write_bytes(join_cases(sorted(options.folder.glob("*.case"))))
    for (what, verdict), count in sorted(counts.items()):
        print(f"{count:7} {what}: {verdict}")
    return int(any(verdict == DIFFER for _, verdict in counts))


if __name__ == "__main__":
    sys.exit(main())
