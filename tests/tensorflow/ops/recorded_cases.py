"""Keeps configurations with TensorFlow's results, for tests/kernels/recorded_test.cpp.

A case is a graph with the nodes "found", an IdentityN of what to fetch, and "tolerance". Unless the
run must fail, it also has "expected", an IdentityN of constants.
"""

from pathlib import Path
from typing import Any

import tensorflow.compat.v1 as tf


def real_parts(tensors: list[Any]) -> list[Any]:
    return [tf.bitcast(x, x.dtype.real_dtype) if x.dtype.is_complex else x for x in tensors]


def write_case(path: Path, tensors: list[Any], values: list[Any] | None, tolerance: float) -> None:
    tf.raw_ops.IdentityN(input=real_parts(tensors), name="found")
    tf.constant(tolerance, tf.float64, name="tolerance")
    if values is not None:
        constants = [
            tf.constant(v, x.dtype.base_dtype) for v, x in zip(values, tensors, strict=True)
        ]
        tf.raw_ops.IdentityN(input=real_parts(constants), name="expected")
    path.write_bytes(tf.get_default_graph().as_graph_def().SerializeToString())


def join_cases(paths: list[Path]) -> bytes:
    """One GraphDef, in which each case's nodes are under its file's name."""
    joined = tf.GraphDef()
    for path in paths:
        graph = tf.GraphDef.FromString(path.read_bytes())
        for node in graph.node:
            node.name = f"{path.stem}/{node.name}"
            node.input[:] = [
                f"^{path.stem}/{name[1:]}" if name[0] == "^" else f"{path.stem}/{name}"
                for name in node.input
            ]
            node.attr.pop("_class", None)
        joined.node.extend(graph.node)
        joined.versions.CopyFrom(graph.versions)
    return bytes(joined.SerializeToString(deterministic=True))
